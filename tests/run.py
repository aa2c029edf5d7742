"""Sets up .cache/venv with nothing but Python, then runs the tests, or `demo` or `benchmark`.

python3 tests/run.py [demo | benchmark | PYTEST ARGUMENTS]
python3 tests/run.py tests/quick     the tests that need no DSH

The demo is for Linux, macOS and Windows. The tests and the benchmark are for Linux.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".cache" / "venv"
WINDOWS = sys.platform == "win32"
PYTHON = VENV / ("Scripts/python.exe" if WINDOWS else "bin/python")


def set_up():
    project, installed = (ROOT / "pyproject.toml").read_bytes(), VENV / "installed.toml"
    if not installed.exists() or installed.read_bytes() != project:
        print(f"Setting up {VENV.relative_to(ROOT)} ...", file=sys.stderr)
        venv.create(VENV, with_pip=True, symlinks=not WINDOWS)
        install = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", ".[dev]"]
        subprocess.run(install, cwd=ROOT, check=True)
        # Python 3.11 reads this file in the local code page, and would not start in a folder with a Chinese name.
        for pointer in VENV.glob("**/site-packages/*dsh_patcher*.pth"):
            pointer.write_text(os.path.relpath(ROOT, pointer.parent))
        installed.write_bytes(project)


def python_arguments(args):
    if args[:1] in (["demo"], ["benchmark"]):
        return ["-X", "utf8", "-m", f"tests.{args[0]}", *args[1:]]
    workers = (os.cpu_count() or 1) + 1  # one more than the cores, since many tests wait for DSH
    return ["-m", "pytest", "-n", str(workers), "--dist", "loadgroup", *args]


if __name__ == "__main__":
    set_up()
    sys.exit(subprocess.run([PYTHON, *python_arguments(sys.argv[1:])], cwd=ROOT).returncode)
