"""Tells whether we were called by DSH's agent, and whether we run in its sandbox."""

import os
import re
import subprocess
import sys
from pathlib import Path

from dsh_patcher.dsh.processes import servers
from dsh_patcher.files.access import can_create_in
from dsh_patcher.refusal import Refusal


def called_by_agent() -> bool:
    return "DSH_SHELL" in os.environ


def refuse_if_sandboxed(home: Path, command: str) -> None:
    if called_by_agent() and (not can_create_in(home) or _is_confined(home)):
        raise Refusal(
            f"This shell is sandboxed by DSH, so `dsh-patcher {command}` cannot work from here, and nothing was "
            "changed. Ask the user to approve wider access for this command (the shell tool's sandbox_permissions), "
            "or to run it in a terminal."
        )


def _is_confined(home: Path) -> bool:
    """Whether we are more confined than DSH is. A home in the workspace or temp folder is writable even then."""
    if sys.platform == "win32":
        from dsh_patcher.files import windows

        return windows.is_restricted()
    if sys.platform == "darwin":
        return not _can_start_a_sandbox()
    ours = _confinement("self")
    return ours is not None and all(_confinement(str(server.pid)) != ours for server in servers(home))


def _can_start_a_sandbox() -> bool:
    """macOS refuses a second Seatbelt profile to a process that has one, so only a free shell can do this."""
    command = ["sandbox-exec", "-p", "(version 1) (allow default) (deny file-write*)", "true"]
    try:
        return subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 0
    except OSError:
        return False


def _confinement(pid: str) -> Path | None:
    """The mount namespace of a process that has given up new privileges, as bubblewrap and Landlock both do."""
    try:
        confined = re.search(r"NoNewPrivs:\s*1", Path("/proc", pid, "status").read_text())
        return Path("/proc", pid, "ns/mnt").readlink() if confined else None
    except OSError:
        return None
