"""Asks a running DSH whether it can chat, and which conversations are busy."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import httpx
import psutil

from dsh_patcher.dsh import live_status
from dsh_patcher.dsh.client import Client, Declined
from dsh_patcher.dsh.conversations import CHECKPOINT_ROW, STORE_ROW, open_turns, overlays_may_move_logs
from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import SCOPE
from dsh_patcher.dsh.processes import Server, listening
from dsh_patcher.files.yamltree import JS_EXPRESSION
from dsh_patcher.redact import LAUNCH_TOKEN
from dsh_patcher.refusal import Refusal
from dsh_patcher.restart.outcome import login_file
from dsh_patcher.restart.rows import Row

# In seconds.
BOOT_LIMIT = 90.0
SHORT_PATIENCE = 3.0  # for a question that will be asked again
LONG_PATIENCE = 15.0  # for one that will not, or that has gone unanswered


@dataclass
class Turns:
    """TurnFacts in vision/types/restart.d.ts."""

    starting: bool = False
    missing: list[str] = field(default_factory=list)
    preset_error: str = ""
    unserved: str = ""
    running: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    waiting: list[str] = field(default_factory=list)
    busy: dict[str, str] = field(default_factory=dict)
    port: int | None = None
    is_fresh: bool = True

    @classmethod
    def from_report(cls, facts: dict[str, Any], is_fresh: bool = True) -> "Turns":
        known = {name: fact for name, fact in facts.items() if name in cls.__annotations__}
        return cls(**known, preset_error=facts.get("presetError", ""), is_fresh=is_fresh)

    @property
    def problem(self) -> str:
        """Why DSH cannot chat, if it cannot."""
        return f"it runs without {', '.join(self.missing)}" if self.missing else self.preset_error


def reported(home: Home, server: Server, seconds: float = SHORT_PATIENCE) -> Turns | None:
    """What our plugin says, or last said."""
    report = live_status.ask(home, server.pid, seconds)
    return Turns.from_report(report.turns, report.answered) if report and "busy" in report.turns else None


def turns_of(home: Home, server: Server, seconds: float = SHORT_PATIENCE) -> Turns | None:
    """Without our plugin, DSH is asked for its conversations, as its page asks. None when a login keeps us out."""
    if turns := reported(home, server, seconds):
        return turns
    tokens = LAUNCH_TOKEN.findall(login_file(home).read_text()) if login_file(home).exists() else []
    for url in answering_urls(server, seconds):
        for login in [*(f"?token={token}" for token in tokens), ""]:
            try:
                with closing((client := Client(url + login)).http):
                    return Turns(busy={it["sessionId"]: it.get("cwd", "") for it in client.sessions() if it["running"]})
            except Declined:
                return Turns(missing=["the service for conversations"])
            except (Refusal, httpx.HTTPError, KeyError, TypeError):
                continue
    return None


def busy_conversations(home: Home, server: Server, rows: list[Row]) -> dict[str, str] | None:
    """Those in a turn, each with its folder. None when nothing shows whether there are any."""
    turns = reported(home, server, seconds=0)  # the plugin keeps this current, so only a quiet DSH is asked
    if not (turns and turns.busy):
        turns = turns_of(home, server)
    if turns and (turns.busy or (turns.is_fresh and not turns.missing)):
        return turns.busy
    logs = log_folder(home, server, rows)
    return open_turns(logs, server.started) if logs else None


def log_folder(home: Home, server: Server, rows: list[Row]) -> Path | None:
    """Where DSH keeps its conversation logs. None unless it is known to save them as each turn begins."""
    running = {row.name: row for row in rows if not row.entry.get("disabled")}
    store = running.get(f"{SCOPE}dsh-{STORE_ROW}")
    if not store or f"{SCOPE}dsh-{CHECKPOINT_ROW}" not in running or overlays_may_move_logs(server):
        return None
    root = store.config.get("root")
    if root == {JS_EXPRESSION: "dshHomePath('sessions')"}:
        return home.root / "sessions"
    return Path(root) if isinstance(root, str) and Path(root).is_absolute() else None


def answering_urls(server: Server, seconds: float) -> Iterator[str]:
    """Any response counts, a login page too."""
    for address, port in listening(server.process):
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        for scheme in ("http", "https"):
            url = httpx.URL(scheme=scheme, host=host, port=port, path="/")
            try:
                # The peer is known by the pid that owns the port, and a DSH that serves TLS is usually self-signed.
                yield str(httpx.head(url, trust_env=False, verify=False, timeout=seconds).url)
            except httpx.TimeoutException:
                break  # a server rejects the wrong scheme at once
            except httpx.HTTPError:
                continue


def running_commands(server: Server) -> dict[str, str]:
    """The conversations that have a command running, with its folder. DSH marks each command's environment."""
    found: dict[str, str] = {}
    for child in server.process.children(recursive=True):
        with suppress(psutil.Error, OSError):
            session = child.environ().get("DSH_SESSION_ID")
            if session and session != server.env.get("DSH_SESSION_ID") and child.pid != os.getpid():
                found.setdefault(session, child.cwd())
    return found


def named(conversations: dict[str, str]) -> str:
    return ", ".join(f"{session} (in {folder})" if folder else session for session, folder in conversations.items())
