"""Runs the benchmarks, or those that are named. Exits 1 when a target is missed.

python3 tests/run.py benchmark [commands] [measure] [crowd] [match]
"""

import importlib
import sys

if __name__ == "__main__":
    missed = False
    for topic in sys.argv[1:] or ["commands", "measure", "crowd", "match"]:
        for name, figure, most in importlib.import_module(f"tests.benchmarks.{topic}").rows():
            print(f"{name:<80}{figure:>8.3f}  at most {most:<5}{'ok' if figure <= most else 'MISSED'}", flush=True)
            missed = missed or figure > most
    sys.exit(missed)
