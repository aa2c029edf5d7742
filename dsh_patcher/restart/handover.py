"""Starts the worker so that it outlives both the caller and DSH, and passes messages to it."""

import os
import pickle
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.plugin_requests import ask_plugin
from dsh_patcher.dsh.processes import Server
from dsh_patcher.files.transaction import make_folder, replace_file
from dsh_patcher.refusal import Refusal
from dsh_patcher.report import Finding, Report
from dsh_patcher.restart import health
from dsh_patcher.restart.launch import Launch, detached
from dsh_patcher.restart.supervisors import cgroup
from dsh_patcher.restart.trial import Forecast

READY = "ready"
ASKED_BY = "DSH_PATCHER_ASKED_BY"  # the conversation for which the plugin runs this command


@dataclass
class Job:
    home: Home
    pid: int
    created: float
    pattern: str | None
    launch: Launch
    forecast: Forecast
    delay: float | None
    timeout: float  # how long to wait for running turns
    force: bool
    caller: str | None  # the conversation whose agent asked


def give_order(home: Home, order: Literal["force", "cancel"]) -> None:
    """For a worker that has not yet stopped DSH."""
    replace_file(home.ours / f"restart.{order}", b"")


def take_order(home: Home, order: Literal["force", "cancel"]) -> bool:
    with suppress(OSError):
        (home.ours / f"restart.{order}").unlink()
        return True
    return False


def start_worker(job: Job) -> None:
    """The job, with DSH's environment in it, goes through a pipe and so touches no file or command line."""
    home, command = job.home, [sys.executable, "-P", "-m", "dsh_patcher.restart.worker"]
    # Newer DSH runs each command in a systemd scope, which it kills whole.
    if job.caller and cgroup("self") != cgroup(job.pid):
        if not shutil.which("systemd-run"):
            raise _use_a_terminal(home, job.pid, "this command's systemd scope ends with it")
        command = ["systemd-run", "--user", "--scope", "--quiet", "--collect", *command]
    make_folder(home.ours)
    env = {name: value for name, value in os.environ.items() if name not in ("DSH_SESSION_ID", ASKED_BY)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    worker = _spawn(command, {"env": env, "cwd": home.root.anchor, **pipes, **detached()})
    assert worker.stdin and worker.stdout
    with suppress(BrokenPipeError), worker.stdin:
        worker.stdin.write(pickle.dumps(job))
    said = ""
    for line in worker.stdout:
        if (said := line.decode(errors="replace").strip()) == READY:
            return
    raise _use_a_terminal(home, job.pid, f"the restart's worker could not start ({said})")


def _spawn(command: list[str], options: dict[str, Any]) -> "subprocess.Popen[bytes]":
    if sys.platform == "win32":
        # An SSH session, for one, ends its job whole, but lets a process leave it.
        with suppress(PermissionError):
            leaving = options["creationflags"] | subprocess.CREATE_BREAKAWAY_FROM_JOB
            return subprocess.Popen(command, **options | {"creationflags": leaving})
    return subprocess.Popen(command, **options)


def _use_a_terminal(home: Home, pid: int, cause: str) -> Refusal:
    where = f", with DSH_HOME set to {home.root}" if home.root != Path.home() / ".dsh" else ""
    return Refusal(
        f"DSH cannot be restarted from here, because {cause}. It was left running. "
        f"Run `dsh-patcher --restart --pid {pid}` in a terminal{where}."
    )


def restart_through_plugin(home: Home, server: Server, delay: float | None, force: bool) -> Report:
    """On Windows no process that the agent's command starts can outlive it. So the plugin runs this command again,
    outside that job, and its report is passed on. See vision/lib/status/restart/agent-request.js."""
    if any(os.environ.get(name) for name in ("DSH_RESTART_CMD", "DSH_CWD")):
        raise _use_a_terminal(home, server.pid, "on Windows the agent may not choose what is started, or where")
    if not health.reported(home, server):
        raise _use_a_terminal(home, server.pid, "on Windows that takes our plugin, which this DSH has not loaded")
    request = {"action": "restart", "delay": delay, "force": force, "session": os.environ.get("DSH_SESSION_ID")}
    if not (said := ask_plugin(home, server.pid, "restart", request, 600)):
        raise Refusal("Our plugin took the request and gave no answer. Check DSH with `dsh-patcher status`.")
    if "cause" in said:
        raise _use_a_terminal(home, server.pid, said["cause"])
    if "error" in said:
        raise Refusal(said["error"])
    return Report([Finding(**finding) for finding in said["findings"]], said["notes"])
