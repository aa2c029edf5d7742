"""Asks a running DSH whether it can chat, and who is at work in it."""

import os
from contextlib import closing, suppress
from dataclasses import dataclass, field, fields

import httpx
import psutil

from dsh_patcher.dsh import live_status
from dsh_patcher.dsh.client import Client, Declined
from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.processes import Server, listening
from dsh_patcher.redact import LAUNCH_TOKEN
from dsh_patcher.refusal import Refusal
from dsh_patcher.restart.outcome import login_file

BOOT_LIMIT = 90.0
SETTLE = 3.0  # some faults end DSH just after its ready line


@dataclass
class Turns:
    """TurnFacts in vision/types/restart.d.ts."""

    starting: bool = False
    missing: list[str] = field(default_factory=list)
    unserved: str = ""
    running: dict[str, list[str]] = field(default_factory=dict)
    stalled: list[str] = field(default_factory=list)
    busy: dict[str, str] = field(default_factory=dict)
    is_fresh: bool = True

    @property
    def is_broken(self) -> bool:
        # With every row running, a missing service is one that a later release has renamed.
        return bool(self.missing and self.stalled)


def reported(home: Home, server: Server, seconds: float = live_status.PATIENCE) -> Turns | None:
    """What our plugin says, or last said, when this DSH has a build of it that reports."""
    report = live_status.ask(home, server.pid, seconds)
    if report is None or "busy" not in report.turns:
        return None
    known = {each.name for each in fields(Turns)}
    return Turns(**{name: fact for name, fact in report.turns.items() if name in known}, is_fresh=report.answered)


def asked(home: Home, server: Server) -> Turns | None:
    """What DSH says when asked for its conversations, as its page asks. None when a login keeps us out."""
    tokens = LAUNCH_TOKEN.findall(login_file(home).read_text()) if login_file(home).exists() else []
    for address, port in listening(server.process):
        # The peer is known by the pid that owns the port, and a DSH that serves TLS is usually self-signed.
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address, address)
        for scheme in ("http", "https"):
            url = str(httpx.URL(scheme=scheme, host=host, port=port, path="/"))
            try:
                httpx.head(url, trust_env=False, verify=False, timeout=3)  # the client would wait a minute
            except httpx.HTTPError:
                continue
            for login in [*(f"?token={token}" for token in tokens), ""]:
                if turns := _conversations(url + login):
                    return turns
    return None


def _conversations(url: str) -> Turns | None:
    try:
        client = Client(url)
        with closing(client.http):
            sessions = client.sessions()
        return Turns(busy={each["sessionId"]: each.get("cwd", "") for each in sessions if each["running"]})
    except Declined:
        return Turns(missing=["the service for conversations"])
    except (Refusal, httpx.HTTPError, KeyError, TypeError):
        return None


def turns_of(home: Home, server: Server) -> Turns | None:
    return reported(home, server) or asked(home, server)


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
