"""Follows a DSH from its start until it has stayed up and has said how it is."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.processes import Server
from dsh_patcher.files.pids import alive
from dsh_patcher.refusal import Refusal
from dsh_patcher.restart import health
from dsh_patcher.restart.health import BOOT_LIMIT, LONG_PATIENCE, SHORT_PATIENCE, Turns


class Phase(Enum):
    STARTING = auto()  # no DSH listens yet
    BOOTING = auto()  # it listens, but has not printed its ready line, and may still give up
    SETTLING = auto()  # it has printed that line, and some faults end it just afterwards
    ASKING = auto()  # it has stayed up, and is asked until it answers
    ASKING_UNANNOUNCED = auto()  # the same, but with no ready line so far: that can be switched off


# The most seconds that each phase lasts.
LIMITS = {
    Phase.STARTING: BOOT_LIMIT,
    Phase.BOOTING: 30.0,
    Phase.SETTLING: 3.0,
    Phase.ASKING: BOOT_LIMIT,
    Phase.ASKING_UNANNOUNCED: 60.0,
}


@dataclass
class Started:
    server: Server
    answers: bool = False
    turns: Turns | None = None  # what it says of itself after its boot, if it could be asked


@dataclass
class Watch:
    home: Home
    find: Callable[[float], Server | None]  # the DSH that listens; it is given the seconds so far, and may refuse
    is_ready: Callable[[Server], bool]
    has_port: bool

    def run(self) -> Started:
        """Raises a Refusal if DSH stays down. Another process, such as a script's next try, begins the phases anew."""
        began, started = time.monotonic(), None
        self._enter(Phase.STARTING)
        while True:
            waited = time.monotonic() - began
            server = self.find(waited)
            if not server:
                started = None
                self._enter(Phase.STARTING)
                if waited > LIMITS[Phase.STARTING]:
                    raise Refusal(f"it did not listen in {LIMITS[Phase.STARTING]:.0f} s")
            elif not started or started.server.process != server.process:
                started = Started(server)
                self._enter(Phase.BOOTING)
            elif self._advance(started) and alive(server.process):
                return started
            time.sleep(0.1)

    def _enter(self, phase: Phase) -> None:
        self._phase, self._entered = phase, time.monotonic()

    def _advance(self, started: Started) -> bool:
        """Takes one step, and tells whether the watch is over."""
        spent = time.monotonic() - self._entered
        is_overdue = spent > LIMITS[self._phase]
        match self._phase:
            case Phase.BOOTING | Phase.ASKING_UNANNOUNCED if self.is_ready(started.server):
                self._enter(Phase.SETTLING)
            case Phase.BOOTING if is_overdue:
                self._enter(Phase.ASKING_UNANNOUNCED)
            case Phase.SETTLING if is_overdue:
                self._enter(Phase.ASKING)
            case Phase.ASKING | Phase.ASKING_UNANNOUNCED:
                return is_overdue or self._ask(started, spent)
        return False

    def _ask(self, started: Started, spent: float) -> bool:
        """Tells whether there is no more to learn. A slow DSH gets longer for each try."""
        patience = min(max(spent, SHORT_PATIENCE), LONG_PATIENCE)
        started.answers = any(health.answering_urls(started.server, patience))
        if self.has_port and not started.answers:
            return False
        turns = health.turns_of(self.home, started.server, patience)
        if not turns:  # a login keeps us out, unless our plugin has yet to load
            return started.answers and self._phase is Phase.ASKING and spent > LONG_PATIENCE
        if turns.is_fresh and not turns.starting:
            started.answers, started.turns = True, turns
        return bool(started.turns)
