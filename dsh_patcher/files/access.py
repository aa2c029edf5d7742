"""Checks file permissions on each operating system."""

import os
import stat
import sys
import tempfile
from pathlib import Path


def writable(path: Path) -> bool:
    """Whether the file could be replaced by a rename."""
    if sys.platform == "win32":
        # os.access sees only the read-only attribute here, which on a folder means nothing.
        return os.access(path, os.W_OK) and can_create_in(path.parent)
    keeps_owner = os.geteuid() in (0, path.stat().st_uid)
    # The mode counts too, since root passes every access check.
    has_write_bits = path.parent.stat().st_mode & path.stat().st_mode & stat.S_IWUSR
    return bool(keeps_owner and has_write_bits and os.access(path.parent, os.W_OK))


def can_create_in(folder: Path) -> bool:
    """Tries to create a file that the system deletes even if we are killed. The folder need not exist yet."""
    folder = next((each for each in (folder, *folder.parents) if os.path.lexists(each)), folder)
    try:
        if sys.platform == "win32":
            # Before Python 3.13, tempfile takes "Access denied" for a name in use, and tries two billion others.
            scratch = folder / f".dsh-patcher-{os.urandom(8).hex()}"
            os.close(os.open(scratch, os.O_CREAT | os.O_EXCL | os.O_WRONLY | os.O_TEMPORARY))
        else:
            tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


def how_to_get_access() -> str:
    """A clause of advice for someone who may not write to a file."""
    if sys.platform == "win32":
        return 'use a terminal opened with "Run as administrator" if the folder needs one'
    return "use sudo if the folder is root's"


def is_link(path: Path) -> bool:
    """Whether it is a symbolic link, or a junction, which DSH and pnpm make on Windows in place of one."""
    if sys.platform == "win32" and os.path.lexists(path):
        return path.lstat().st_reparse_tag in (stat.IO_REPARSE_TAG_SYMLINK, stat.IO_REPARSE_TAG_MOUNT_POINT)
    return path.is_symlink()
