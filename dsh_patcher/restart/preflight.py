"""The checks before DSH is stopped."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.processes import Server, listening
from dsh_patcher.gates import anchors, patches
from dsh_patcher.gates.syntax import invalid_files
from dsh_patcher.report import Finding
from dsh_patcher.restart import health
from dsh_patcher.restart.launch import Launch
from dsh_patcher.restart.supervisors import supervisor_command
from dsh_patcher.restart.trial import Forecast, try_start

UNSEEN_TURNS = (
    "neither DSH nor its conversation logs show whether a turn is running. "
    "If DSH's page shows none, run `dsh-patcher --restart --force`"
)


def check(home: Home, server: Server, launch: Launch, force: bool) -> tuple[list[Finding], Forecast]:
    """--force passes a doubt and any forecast, but never the certainty that DSH could not come back."""
    findings, forecast = [], Forecast(problems="its command is not DSH's own, so no start could be tried")

    def add(subject: str, problem: str, is_certain: bool = False) -> None:
        if not problem:
            findings.append(Finding(subject, "checked"))
        elif is_certain:
            findings.append(Finding(subject, "blocks the restart", problem, False))
        else:
            findings.append(Finding(subject, "in doubt", problem, None if force else False))

    launch_problems, has_port = "; ".join(_launch_problems(server, launch)), listening(server.process)
    add("launch", launch_problems, is_certain=True)
    add("patched files", "; ".join(_broken_patches(server)), is_certain=True)
    add("keys", "" if server.env else "its environment reads as empty, so the keys in it could be lost")
    add("supervisor", supervisor_command(server), is_certain=server.pid == 1)
    add("port", "" if has_port else "it listens on none, so it may be running a task, which a restart would run again")
    if has_port and not launch_problems:
        # A script of the user's may do anything, so DSH is tried in the way that it was last started.
        tried = launch if launch.args_at else Launch.of(server)
        if tried.args_at and shutil.which(tried.exe):
            forecast = try_start(home, tried, server)
        add("trial start", forecast.problems)
        logs = health.log_folder(home, server, forecast.rows)
        add("turns", "" if logs or health.turns_of(home, server, health.LONG_PATIENCE) else UNSEEN_TURNS)
    return findings, forecast


def _launch_problems(server: Server, launch: Launch) -> Iterator[str]:
    if hasattr(os, "geteuid") and server.process.uids().effective != os.geteuid():
        yield f"DSH runs as {server.process.username()} and would come back as someone else; run this as that user"
    if not server.cwd:
        yield "the system hides how DSH was started; use an administrator's terminal if one started it"
    if not Path(launch.cwd).is_dir():
        yield f"its folder {launch.cwd} is gone; set DSH_CWD"
    if not shutil.which(launch.exe):
        yield f"its executable {launch.exe} is gone; set DSH_RESTART_CMD"
    elif launch.runs_node and not Path(launch.cwd, launch.script).is_file():
        yield "its entry file is gone, or its command line was overwritten; set DSH_RESTART_CMD"


def _broken_patches(server: Server) -> Iterator[str]:
    """A trial start loads only some of these files, and Node's error would not name the file."""
    paths = patches.gate_files(server.host) if server.host else {}
    codes = {path: path.read_bytes().decode(errors="replace") for path in paths}
    patched = {path: code for path, code in codes.items() if anchors.marked_anchors(code)}
    for path in invalid_files(shutil.which(server.exe) if server.entry_at else None, patched):
        yield f"{path} does not parse; run `dsh-patcher --revert-patches`, or reinstall DSH"
