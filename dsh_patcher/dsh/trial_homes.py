"""Removes the temporary homes that killed trial starts left behind."""

import glob
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from dsh_patcher.dsh.home import Home
from dsh_patcher.files.pids import alive_since

TRIAL_PREFIX = "dsh-patcher-trial-"  # followed by the pid of the command that made the folder


def remove_old_trial_homes(home: Home) -> None:
    """Release 0.2.0 made them beside the home or in our folder, with links to the user's key files."""
    beside = f"{glob.escape(home.root.name)}.{TRIAL_PREFIX}*"
    in_temp = Path(tempfile.gettempdir()).glob(f"{TRIAL_PREFIX}*")
    for folder in [*home.root.parent.glob(beside), *home.ours.glob(beside), *in_temp]:
        with suppress(OSError, ValueError):
            pid = int(folder.name.rpartition(TRIAL_PREFIX)[2].partition("-")[0])
            if not alive_since(pid, folder.stat().st_mtime):
                shutil.rmtree(folder)  # which follows no link or junction
