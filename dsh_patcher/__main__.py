import io
import sys

from dsh_patcher.cli import main


def run() -> None:
    # Windows gives a pipe the local code page, while DSH's agent reads UTF-8. A console is not affected.
    encoding = "utf-8" if sys.platform == "win32" else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    main()


if __name__ == "__main__":
    run()
