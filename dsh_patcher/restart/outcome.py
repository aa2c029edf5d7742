"""The state of the latest restart, which the worker writes and everything else reads."""

import json
import sys
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.processes import Server, listening, servers
from dsh_patcher.dsh.sandbox import called_by_agent
from dsh_patcher.files.pids import alive_since
from dsh_patcher.files.snapshot import read_file
from dsh_patcher.files.transaction import replace_file
from dsh_patcher.report import Report

_OVERLAYS = "set-aside-*.json"


class State(StrEnum):
    UNDER_WAY = "under way"
    HEALTHY = "healthy"
    UNCONFIRMED = "unconfirmed"  # it answers, but could not be asked whether it can chat
    DEGRADED = "degraded"  # it answers, but a row did not start or it cannot chat
    RESCUED = "rescued"  # it can chat, with a row set aside
    NOT_BEGUN = "not begun"
    FAILED = "failed"


def log_file(home: Home) -> Path:
    return home.ours / "restart.log"


def login_file(home: Home) -> Path:
    return home.ours / "login-url"


def overlay_file(home: Home, stopped: int) -> Path:
    """Sets rows aside, and fixes the address, for the DSH that follows the one with this pid."""
    return home.ours / _OVERLAYS.replace("*", str(stopped))


def is_our_overlay(path: Path) -> bool:
    return path.match(f"dsh-patcher/{_OVERLAYS}")


def overlays_of(server: Server) -> list[Path]:
    return [path for path in map(Path, server.option("--patch")) if is_our_overlay(path)]


@dataclass
class Outcome:
    state: State
    detail: str
    worker: int
    stopped: int  # the old DSH's pid
    pid: int | None = None
    port: int | None = None
    time: float = field(default_factory=time.time)
    notice: str = ""  # which our plugin gives to the agent of the DSH with that pid
    log: str = ""  # which our plugin keeps small
    command: str = ""  # what starts DSH by hand; empty until the stop

    @property
    def ok(self) -> bool | None:
        return None if self.state is State.UNCONFIRMED else self.state is State.HEALTHY

    def save(self, home: Home) -> None:
        replace_file(home.ours / "restart.json", json.dumps(asdict(self)).encode())

    def summary(self) -> str:
        where = (f"; pid {self.pid}" if self.pid else "") + (f", port {self.port}" if self.port else "")
        return f"{self.detail}{where} ({time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(self.time))})"

    def login_note(self, home: Home) -> list[str]:
        """The address with DSH's launch token, for a person at a terminal and no one else."""
        if not (self.port and self.pid and alive_since(self.pid, self.time) and login_file(home).exists()):
            return []
        if called_by_agent() or not sys.stdout.isatty():
            return ["If DSH's page asks to log in, run `dsh-patcher status` in a terminal for the address."]
        return [f"Open {login_file(home).read_text()}"]


def last_restart(home: Home) -> Outcome | None:
    outcome = _read(home)
    if outcome and outcome.state is State.UNDER_WAY and not alive_since(outcome.worker, outcome.time):
        outcome = _read(home)  # it may have written its verdict just before it ended
        if outcome and outcome.state is State.UNDER_WAY:
            detail = f"the restart's worker ended at the step: {outcome.detail}"
            if outcome.command:
                may_run = any(it.pid != outcome.stopped or listening(it.process) for it in servers(home.root))
                detail = f"DSH {'may be' if may_run else 'is'} down: {detail}. Start it with `{outcome.command}`"
            return replace(outcome, state=State.FAILED, detail=detail)
    return outcome


def _read(home: Home) -> Outcome | None:
    try:
        stored = json.loads(read_file(home.ours / "restart.json") or b"")
        stored.pop("log_limit", None)  # from release 0.2.0
        return Outcome(**stored | {"state": State(stored["state"])})
    except (ValueError, TypeError, KeyError, AttributeError):
        return None


def report_last_restart(home: Home) -> Report:
    """The lines that `status` shows. None of them decides whether paste works."""
    report = Report()
    if restart := last_restart(home):
        report.add("last restart", restart.state, restart.summary(), None)
        report.notes += restart.login_note(home)
    for server in servers(home.root) if any(home.ours.glob(_OVERLAYS)) else []:
        for overlay in overlays_of(server):
            with suppress(FileNotFoundError, KeyError):  # one that only fixes the address has no notice
                notice = json.loads(overlay.read_bytes())[-1]["insert"][0]["config"]["text"]
                report.add("set aside", f"in pid {server.pid}", notice, None)
    return report
