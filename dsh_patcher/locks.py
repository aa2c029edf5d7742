"""Keeps our own runs apart, and keeps DSH's writer out of a file while we replace it."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dsh_patcher.processes import alive_since
from dsh_patcher.report import Refusal

_PATIENCE = 10.0
_WRITING_ITS_PID = 2.0  # a lock that stays empty for longer lost its holder just after being made


@contextmanager
def exclusive(home: Path) -> Iterator[None]:
    """One dsh-patcher at a time for a home. The system frees this lock when its holder dies."""
    if sys.platform == "win32":
        import msvcrt
        import tempfile

        descriptor = os.open(Path(tempfile.gettempdir(), "dsh-patcher.lock"), os.O_CREAT | os.O_RDWR)
        while True:
            with suppress(OSError):  # each try gives up after ten seconds
                msvcrt.locking(descriptor, msvcrt.LK_LOCK, 1)
                break
    else:
        import fcntl

        # A folder above the home: it is there before the first install and after the last uninstall.
        descriptor = os.open(next(folder for folder in home.parents if os.access(folder, os.R_OK)), os.O_RDONLY)
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield
    finally:
        os.close(descriptor)


def lock_for(file: Path) -> Path:
    return file.with_name(file.name + ".lock")


@contextmanager
def writer_lock(lock: Path) -> Iterator[None]:
    """DSH's protocol: a sibling file made with exclusive create, holding the pid."""
    deadline = time.monotonic() + _PATIENCE
    while True:
        try:
            file = lock.open("xb")
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise Refusal(f"{lock} is held by a running program. Let it finish, then run this again.") from None
            clear_if_dead(lock)
            time.sleep(0.02)
    try:
        with file:
            file.write(b"%d\n" % os.getpid())
        yield
    finally:
        lock.unlink(missing_ok=True)


def clear_if_dead(lock: Path) -> None:
    """Older DSH never clears a dead lock, and cannot save its settings while one is there."""
    with suppress(FileNotFoundError):
        made = lock.stat().st_mtime
        while not (holder := lock.read_bytes().strip()) and 0 <= time.time() - made < _WRITING_ITS_PID:
            time.sleep(0.05)
        if not (holder.isdigit() and alive_since(int(holder), made)) and lock.stat().st_mtime == made:
            lock.unlink()
