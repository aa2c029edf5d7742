"""Atomic writes: a temporary file, then a rename. A hard link into a package store is never written through."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from dsh_patcher.files.pids import alive_since
from dsh_patcher.files.sharing import remove, retry_if_in_use

_SUFFIX = ".dsh-patcher-tmp"


class Draft(NamedTuple):
    """A temporary file that holds another file's next content."""

    temporary: Path
    path: Path
    like: Path | None  # the file whose mode and owner it takes

    def sync(self) -> None:
        """Call this before publish, or a power cut could leave the file empty."""
        with retry_if_in_use(lambda: self.temporary.open("r+b", buffering=0)) as file:
            os.fsync(file.fileno())

    def publish(self) -> None:
        copy_owner(self.temporary, self.like or self.path.parent)
        if self.like and sys.platform != "win32":
            if self.path.exists() and self.temporary.stat().st_uid != self.path.stat().st_uid:
                raise PermissionError(errno.EACCES, "It belongs to another user", str(self.path))
            self.temporary.chmod(stat.S_IMODE(self.like.stat().st_mode))
        retry_if_in_use(lambda: self.temporary.replace(self.path))


@contextmanager
def drafted(path: Path, content: bytes, like: Path | None = None) -> Iterator[Draft]:
    """Writes the draft beside the file. It is removed afterwards, unless it was published."""
    if path.is_symlink():  # a link into dotfiles stays a link
        path = path.resolve()
    if like is None and path.exists():
        like = path
    # A short name, since Windows stops at paths of 260 characters and pnpm's come close.
    temporary = path.with_name(f".{os.urandom(3).hex()}.{os.getpid()}{_SUFFIX}")
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            if sys.platform == "win32" and like:
                from dsh_patcher.files import windows

                windows.copy_access(like, temporary)
            file.write(content)
            file.flush()
            if sys.platform == "linux":
                with suppress(OSError):  # starts the write to disk now, which makes the later fsyncs quick
                    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        yield Draft(temporary, path, like)
    finally:
        remove(temporary)


def clear_leftovers(folder: Path) -> None:
    """Removes the drafts of runs that were killed."""
    for leftover in folder.glob(f".*{_SUFFIX}"):
        with suppress(OSError, ValueError):
            if not alive_since(int(leftover.name.split(".")[-2]), leftover.stat().st_mtime):
                leftover.unlink()


def copy_owner(path: Path, like: Path) -> None:
    """Gives a file the owner of another, so that the user's files stay theirs under sudo."""
    if sys.platform != "win32":
        wanted, now = like.stat(), path.stat()
        if (wanted.st_uid, wanted.st_gid) != (now.st_uid, now.st_gid):
            with suppress(PermissionError):  # only root can give a file away
                os.chown(path, wanted.st_uid, wanted.st_gid)
