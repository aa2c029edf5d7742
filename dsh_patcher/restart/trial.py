"""Asks the installed DSH whether it could start now, by starting it on a copy of the home's config."""

import json
import re
import subprocess
import time
from dataclasses import dataclass, field
from typing import Any

from dsh_patcher.dsh.child import end_with_children
from dsh_patcher.dsh.home import Home
from dsh_patcher.files import yamltree
from dsh_patcher.profile.config import DEEPSEEK, Config
from dsh_patcher.redact import why_it_stopped
from dsh_patcher.refusal import Refusal
from dsh_patcher.restart import apart
from dsh_patcher.restart.health import BOOT_LIMIT, SETTLE, Turns
from dsh_patcher.restart.launch import Launch, detached
from dsh_patcher.restart.rows import (
    Row,
    failures_in,
    in_words,
    is_held,
    is_waiting,
    mount,
    rows_from,
)
from dsh_patcher.restart.trial_home import trial_home

_MARKER = "dsh-patcher trial: "
_MOST_BOOTS = 5


class Undecided(Refusal):
    """The trial showed neither that DSH can start nor that it cannot."""


@dataclass
class Forecast:
    """What the trial learnt, for the real start."""

    rows: dict[str, Row] = field(default_factory=dict)
    set_aside: dict[str, str] = field(default_factory=dict)  # rows that are known to fail, with their errors
    tolerated: list[str] = field(default_factory=list)  # rows that fail, and that DSH and the user do without


@dataclass
class _Boot:
    printed: str
    turns: Turns | None  # None when DSH ended
    unloadable: list[str]
    failures: dict[str, str]  # those that matter


def try_start(home: Home, launch: Launch, before: Turns | None, chats_now: bool) -> Forecast:
    """Raises a Refusal with the fault. `before` is the running DSH's report, when it makes one."""
    with trial_home(home) as copy:
        return _Trial(home, copy, apart.launch_on(copy, launch), before).run(chats_now)


def try_layers(home: Home, launch: Launch) -> None:
    """Only has DSH compose them, for a profile whose start would run a task."""
    with trial_home(home) as copy:
        _Trial(home, copy, apart.launch_on(copy, launch), None)


class _Trial:
    def __init__(self, home: Home, copy: Home, launch: Launch, before: Turns | None) -> None:
        self.home, self.copy, self.launch, self.before = home, copy, launch, before
        composed = self._dump([*launch.launcher_words(), "--dump-config"])
        defaults = self._dump([*launch.argv[: launch.args_at], "--profile", home.profile, "--dump-default-config"])
        self.rows = rows_from(home, composed, defaults, before.running if before else {})
        # These can be set aside if they fail, so they need not run beside their copies in the running DSH.
        self.left_out = {row.id for row in self.rows.values() if row.added and not row.vital}
        self.set_aside: dict[str, str] = {}

    def run(self, chats_now: bool) -> Forecast:
        tried_again = False
        held: set[str] = set()
        for _ in range(_MOST_BOOTS):
            boot = self._boot(held)
            failures = boot.failures
            named = [self.rows[row_id] for row_id, error in failures.items() if not is_waiting(error)]
            if boot.turns and not boot.turns.is_broken and not failures:
                if not boot.unloadable:
                    self._doubt_its_turns(boot.turns)
                    idle = self.before.stalled if self.before else []
                    return Forecast(self.rows, self.set_aside, [*boot.turns.stalled, *idle])
                self.left_out -= set(boot.unloadable)  # DSH itself shows whether it minds
            elif clashing := {row.id for row in named if row.added and is_held(failures[row.id])}:
                held |= clashing
            elif held and not named and (waiting := self._started(held) & set(failures)):
                held |= waiting  # for a row that is held
            elif not (named or boot.turns) and is_held(self._last_words(boot)):
                # No row is named. It is one that was started, or one that was only imported, or one with no id.
                suspects = self._started(held) or self.left_out - held
                if not suspects:
                    return Forecast(self.rows, self.set_aside)
                self._try_each_alone(held)
                held |= suspects
            elif self.left_out and not named and (failures or boot.turns):
                for row_id in self.left_out:  # something waits for one of them
                    self.rows[row_id].vital = not self.rows[row_id].is_ours
                self.left_out.clear()
            elif not chats_now and (resets := [row for row in named if row.can_be_set_aside and not row.added]):
                # A refusal would leave the user with a DSH that may be unable to chat.
                self.set_aside |= {row.id: failures[row.id] for row in resets}
            elif not tried_again and (not named or any(row.added and row.vital for row in named)):
                tried_again = True  # it may have been chance
            else:
                break
        raise Refusal(self._explain(boot))

    def _doubt_its_turns(self, turns: Turns) -> None:
        """Every row starts. A later release may have renamed a service, and the user may chat on another model."""
        before = self.before or Turns()
        if lost := [service for service in turns.missing if service not in before.missing]:
            raise Undecided(f"DSH starts without {', '.join(lost)}, so it may be unable to chat. Is a row disabled?")
        is_new = turns.unserved not in ("", before.unserved)
        # A provider that is in no config file may be that of a plugin which the trial left out.
        if is_new and turns.unserved in (DEEPSEEK, *Config(self.home).routes):
            raise Undecided(f"DSH starts without {turns.unserved}, which serves your default model. Check its config")

    def _started(self, held: set[str]) -> set[str]:
        """The user's plugins that a boot starts."""
        return {row.id for row in self.rows.values() if row.added} - self.left_out - held

    def _try_each_alone(self, held: set[str]) -> None:
        """One of them ended the boot over a port or a lock, unnamed. That must not hide a fault in another."""
        started = self._started(held)
        for row_id in started if len(started) > 1 else []:
            boot = self._boot(held | started - {row_id})
            error = boot.failures.get(row_id)
            if error and not (is_waiting(error) or is_held(error)):
                raise Refusal(self._explain(boot))

    def _last_words(self, boot: _Boot) -> str:
        return why_it_stopped(boot.printed, self.launch.env)

    def _that_matter(self, turns: Turns, failures: dict[str, str]) -> dict[str, str]:
        """Newer DSH runs on when rows fail. That is a fault when a turn needs one, or the user would lose one."""
        if self.before:
            lost = [row_id for row_id in turns.stalled if row_id in self.before.running]
            fresh = [row_id for row_id in turns.stalled if row_id not in self.before.stalled]
        else:
            lost, fresh = [], turns.stalled
        matter = [row.id for row in self.rows.values() if row.id in lost or (row.id in fresh and row.vital)]
        if turns.is_broken:
            matter += [row_id for row_id in failures if self._user_touched(row_id)] or list(failures)
        if turns.starting:  # a row that is still waiting, perhaps for a lock, has not failed
            matter = [row_id for row_id in matter if row_id in failures]
        return {row_id: failures.get(row_id, "pending, waiting for another row") for row_id in matter}

    def _failures(self, printed: str) -> dict[str, str]:
        """Less those of DSH's own optional rows, which some builds never start."""
        ran = self.before.running if self.before else {}
        watched = {name: row for name, row in self.rows.items() if row.vital or name in ran or self._user_touched(name)}
        return failures_in(printed, watched)

    def _user_touched(self, row_id: str) -> bool:
        return self.rows[row_id].added or self.rows[row_id].config != self.rows[row_id].default

    def _explain(self, boot: _Boot) -> str:
        if boot.failures:
            cause = in_words(boot.failures)
        elif boot.turns:
            cause = f"DSH starts without {', '.join(boot.turns.missing)}, so it cannot chat"
        else:
            cause = f"DSH ends as it starts: {self._last_words(boot)}"
        if any(self.rows[row_id].is_ours for row_id in boot.failures):
            cause += f"; `dsh-patcher install {self.home.profile}` mends ours"
        return self._about_the_home(cause)

    def _about_the_home(self, text: str) -> str:
        text = text.replace(self.copy.root.as_uri(), self.home.root.as_uri())
        return text.replace(str(self.copy.root), str(self.home.root))

    def _dump(self, argv: list[str]) -> Any:
        options = {"executable": self.launch.exe, "cwd": self.launch.cwd, "env": self.launch.env, **detached()}
        try:
            dump = subprocess.run(argv, stdin=subprocess.DEVNULL, capture_output=True, timeout=BOOT_LIMIT, **options)
        except subprocess.TimeoutExpired:
            raise Undecided(f"DSH did not compose its layers in {BOOT_LIMIT:.0f} s") from None
        if dump.returncode:
            cause = why_it_stopped((dump.stdout + dump.stderr).decode(errors="replace"), self.launch.env)
            raise Refusal(self._about_the_home(f"DSH ends as it starts: {cause}"))
        try:
            return yamltree.parse(dump.stdout.decode(errors="replace")).data
        except yamltree.YamlError:
            return []  # the boot still tells, though no row can then be named

    def _overlay(self, held: set[str]) -> list[dict[str, Any]]:
        entries = [{"id": row_id, "disabled": True} for row_id in self.left_out | held]
        entries += [self.rows[row_id].set_aside() for row_id in self.set_aside]
        entries += apart.entries(self.copy, [row for row in self.rows.values() if row.id not in self.set_aside])
        settle = SETTLE if self._started(held) else 0.1
        probe = {"leftOut": sorted(self.left_out - held), "settleMs": settle * 1000, "marker": _MARKER}
        return [*entries, mount("trial", probe)]

    def _boot(self, held: set[str]) -> _Boot:
        overlay, log = self.copy.root / "trial.json", self.copy.root / "trial.log"
        overlay.write_text(json.dumps(self._overlay(held)))
        with log.open("wb") as output:
            process = self.launch.with_overlay(overlay).start(output, stdin=subprocess.PIPE)
        deadline = time.monotonic() + BOOT_LIMIT
        try:
            while time.monotonic() < deadline:
                ended = process.poll() is not None
                printed = log.read_text("utf-8", "replace")
                if said := re.search(rf"^{_MARKER}(.*)\n", printed, re.M):
                    facts = json.loads(said[1])
                    turns = Turns(**facts["turns"])
                    failures = self._that_matter(turns, self._failures(printed))
                    return _Boot(printed, turns, facts["unloadable"], failures)
                if ended:
                    return _Boot(printed, None, [], self._failures(printed))
                time.sleep(0.05)
            raise Undecided(f"a trial start of DSH did not finish in {BOOT_LIMIT:.0f} s")
        finally:
            end_with_children(process, grace=2)
            process.stdin.close()
