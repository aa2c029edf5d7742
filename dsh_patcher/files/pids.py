"""Tells whether the process that left a lock or a file behind is still there."""

import sys

import psutil

# Start times are rounded, except on Windows, which can give a dead process's id to the very next one.
_ROUNDING = 0.1 if sys.platform == "win32" else 2.0


def alive(process: psutil.Process) -> bool:
    """A zombie counts as gone, and a process that we may not examine counts as alive."""
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
    except (psutil.AccessDenied, OSError):
        return psutil.pid_exists(process.pid)


def alive_since(pid: int, moment: float) -> bool:
    """Whether the pid still belongs to a process that existed at that moment."""
    try:
        process = psutil.Process(pid)
        return alive(process) and process.create_time() < moment + _ROUNDING
    except (psutil.NoSuchProcess, ValueError, OverflowError):
        return False
    except (psutil.AccessDenied, OSError):
        return psutil.pid_exists(pid)
