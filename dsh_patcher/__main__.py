import gc
import io
import os
import sys
from contextlib import suppress


def run() -> None:
    # Imports make many objects and little garbage, so the collector is kept from searching them, now and later.
    gc.disable()
    from dsh_patcher.cli import main

    gc.freeze()
    gc.enable()
    # Windows gives a pipe the local code page, while DSH's agent reads UTF-8. A console is not affected.
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        main()
    except SystemExit as end:
        # Skip Python's teardown, which frees every module and syntax tree, and takes a tenth of a first install.
        with suppress(OSError):
            sys.stdout.flush()
            sys.stderr.flush()
        os._exit(int(end.code or 0))


if __name__ == "__main__":
    run()
