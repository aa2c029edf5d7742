"""On Windows a file cannot be replaced or deleted while any program has it open, nor opened while it is replaced."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

Result = TypeVar("Result")

# DSH rereads a file after each change, and virus scanners read every new one.
_TIMEOUT = 3.0


def retry_if_in_use(action: Callable[[], Result]) -> Result:
    """Retries on Windows, which gives the same error for a file that is in use and for one that we may not touch."""
    deadline = time.monotonic() + _TIMEOUT
    while True:
        try:
            return action()
        except PermissionError as error:
            if sys.platform != "win32":
                raise
            if time.monotonic() > deadline:
                cause = "It is read-only, not yours, or kept open by another program"
                raise PermissionError(error.errno, cause, error.filename2 or error.filename) from error
        time.sleep(0.02)


def remove(path: Path) -> None:
    retry_if_in_use(lambda: path.unlink(missing_ok=True))
