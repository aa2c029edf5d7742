"""The checks before DSH is stopped. Each returns its problems."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.processes import Server, listening
from dsh_patcher.gates import anchors, patches
from dsh_patcher.gates.syntax import invalid_files
from dsh_patcher.profile.config import DEEPSEEK, Config
from dsh_patcher.report import Finding
from dsh_patcher.restart.launch import Launch
from dsh_patcher.restart.supervisors import supervisor_command
from dsh_patcher.restart.trial import Forecast, try_start


def check(home: Home, server: Server, launch: Launch, force: bool) -> tuple[list[Finding], Forecast]:
    """--force passes a doubt and any forecast, but never the certainty that DSH could not come back."""
    launch_problems, has_port = "; ".join(_launch_problems(server, launch)), bool(listening(server.process))
    # A script of the user's may do anything, so DSH is tried in the way that it was last started.
    tried = launch if launch.args_at else Launch.of(server)
    forecast = Forecast(problems="its launch is not known, so none could be tried")
    if has_port and not launch_problems and tried.args_at and shutil.which(tried.exe):
        forecast = try_start(home, tried, server)
    results = [
        ("launch", launch_problems, True),
        ("patched files", "; ".join(_broken_patches(server)), True),
        ("keys", "" if server.env else _keys_at_risk(home), False),
        ("supervisor", supervisor_command(server), server.pid == 1),
        ("port", "" if has_port else "it has none, so it may be running a task, which would run again", False),
    ]
    if has_port and not launch_problems:
        results.append(("trial start", forecast.problems, False))
    findings = []
    for subject, problem, is_certain in results:
        state = "checked" if not problem else "blocks the restart" if is_certain else "in doubt"
        findings.append(Finding(subject, state, problem, not problem or (None if force and not is_certain else False)))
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


def _keys_at_risk(home: Home) -> str:
    config = Config(home)
    names = {config.key_variable(provider) for provider in (DEEPSEEK, *config.routes)}
    return f"its environment reads as empty, so these could be lost: {', '.join(sorted(filter(None, names)))}"
