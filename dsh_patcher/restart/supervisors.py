"""Recognises what else would start or stop DSH."""

import re
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

import psutil

from dsh_patcher.dsh.processes import Server

_SHELLS = ("sh", "bash", "dash", "zsh", "ksh", "ash", "fish", "cmd.exe", "powershell.exe", "pwsh", "pwsh.exe")
_LAUNCHERS = ("npm", "npx", "pnpm", "yarn", "tsx", "bunx")


def cgroup(pid: int | str) -> str:
    """The process's systemd unit path, or nothing."""
    with suppress(OSError):
        groups = Path(f"/proc/{pid}/cgroup").read_text()
        return "".join(re.findall(r"^\d+:(?:name=systemd)?:(/.*\.(?:service|scope))$", groups, re.M)[:1])
    return ""


def supervisor_command(server: Server) -> str:
    """Who owns the process and how to restart it there, when someone does."""
    env, parents = server.env, server.process.parents()
    if "pm_id" in env:
        return f"pm2 owns it; run `pm2 restart {env.get('name') or env['pm_id']}`"
    if "SUPERVISOR_PROCESS_NAME" in env:
        return f"supervisord owns it; run `supervisorctl restart {env['SUPERVISOR_PROCESS_NAME']}`"
    label = env.get("XPC_SERVICE_NAME", "0")
    if label != "0" and not label.startswith("application."):
        return f"launchd owns it; run `launchctl kickstart -k gui/$(id -u)/{label}`"
    if _is_systemd_service(server, parents):
        unit = cgroup(server.pid)
        scope = "--user " if "/user@" in unit or "MANAGERPID" in env else ""
        return f"systemd owns it; run `systemctl {scope}restart {Path(unit).name or 'ITS-UNIT'}`"
    if server.pid == 1 or _ends_its_container(parents):
        return "it is its container's main process; run `docker restart ITS-CONTAINER` (or the like) from outside"
    return ""


def _is_systemd_service(server: Server, parents: list[psutil.Process]) -> bool:
    # Terminals and editors that systemd started pass these variables on to whatever is run in them.
    if "INVOCATION_ID" not in server.env or cgroup(server.pid).endswith(".scope") or server.process.terminal():
        return False
    main = server.env.get("SYSTEMD_EXEC_PID", str(server.pid))
    return main in [str(each.pid) for each in (server.process, *leading_wrappers(parents))]


def _ends_its_container(parents: list[psutil.Process]) -> bool:
    """Process 1 only waits for DSH."""
    if not parents or parents[-1].pid != 1 or leading_wrappers(parents[:-1]) != parents[:-1]:
        return False
    init = parents[-1]
    waits = _is_wrapper(init) or re.search(r"tini|dumb-init|docker-init|catatonit", init.name())
    return bool(waits) and len(init.children()) == 1


def _is_wrapper(process: psutil.Process) -> bool:
    """A script or a package manager's launcher, and not a shell that a person types in."""
    with suppress(psutil.Error):
        program, *args = process.cmdline() or [""]
        if Path(program).name in _SHELLS:
            return any(not arg.startswith("-") for arg in args)
        return any(Path(word).stem in _LAUNCHERS for word in [*program.split()[:1], *args[:1]])
    return False


def leading_wrappers(parents: list[psutil.Process]) -> list[psutil.Process]:
    return list(takewhile(_is_wrapper, parents))


def began_a_sleep(script: psutil.Process, since: float) -> bool:
    with suppress(psutil.Error):
        return any(child.name() == "sleep" and child.create_time() > since - 1 for child in script.children())
    return False
