"""Two locks: one between our own runs, and DSH's own, which stops it from saving a file while we replace it."""

import os
import tempfile
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fasteners import InterProcessLock

from dsh_patcher.files.pids import alive_since
from dsh_patcher.files.sharing import remove, retry_if_in_use
from dsh_patcher.refusal import Refusal

_TIMEOUT = 10.0
_EMPTY_LOCK_TIMEOUT = 2.0  # if a lock stays empty for longer, its holder died before writing its pid


@contextmanager
def exclusive(home: Path) -> Iterator[None]:
    """One dsh-patcher at a time for a home. The system frees this lock when its holder dies."""
    # Outside the home, which is not there before the first install or after the last uninstall.
    user = os.geteuid() if hasattr(os, "geteuid") else ""
    name = zlib.crc32(os.fsencode(os.path.normcase(home)))
    with InterProcessLock(Path(tempfile.gettempdir(), f"dsh-patcher-{user}-{name:08x}.lock")):
        yield


def lock_for(file: Path) -> Path:
    return file.with_name(file.name + ".lock")


@contextmanager
def writer_lock(lock: Path) -> Iterator[None]:
    """Takes a lock in DSH's way: it creates the file exclusively, and writes its pid there."""
    deadline = time.monotonic() + _TIMEOUT
    while True:
        try:
            file = retry_if_in_use(lambda: lock.open("xb"))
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
        remove(lock)


def clear_if_dead(lock: Path) -> None:
    """Older DSH never clears a dead lock, and cannot save its settings while one is there."""
    if is_dead(lock):
        remove(lock)


def is_dead(lock: Path) -> bool:
    """Whether the lock exists, and the process that took it is gone."""
    with suppress(FileNotFoundError):
        made = retry_if_in_use(lock.stat).st_mtime
        holder = retry_if_in_use(lock.read_bytes).strip()
        while not holder and 0 <= time.time() - made < _EMPTY_LOCK_TIMEOUT:
            time.sleep(0.05)
            holder = retry_if_in_use(lock.read_bytes).strip()
        return not (holder.isdigit() and alive_since(int(holder), made)) and retry_if_in_use(lock.stat).st_mtime == made
    return False
