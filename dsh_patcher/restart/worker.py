"""The detached process that waits for running turns, stops DSH and starts it again. Its job comes on standard input."""

import os
import pickle
import re
import sys
import time
from contextlib import suppress

import psutil

from dsh_patcher.dsh.plugin_requests import ask_plugin
from dsh_patcher.dsh.processes import Server, listening, servers
from dsh_patcher.files import locks
from dsh_patcher.files.pids import alive
from dsh_patcher.refusal import Refusal
from dsh_patcher.restart import handover, health, preflight
from dsh_patcher.restart.handover import Job
from dsh_patcher.restart.health import BOOT_LIMIT, Turns
from dsh_patcher.restart.launch import ends_within, stop
from dsh_patcher.restart.outcome import Outcome, State, last_restart, log_file, overlays_of
from dsh_patcher.restart.rows import failures_in, in_words
from dsh_patcher.restart.startup import RESPAWN_WAIT, Startup
from dsh_patcher.restart.supervisors import began_a_sleep, leading_wrappers
from dsh_patcher.restart.watch import Started

_CALLER_WAIT = 5.0  # with --force, for the turn that asked for the restart


class Restart:
    def __init__(self, job: Job, old: Server) -> None:
        self.job, self.home, self.old = job, job.home, old
        self.startup = Startup(job, old, lambda step: self.report(State.UNDER_WAY, step))
        self.wrappers = leading_wrappers(old.process.parents())
        earlier = last_restart(self.home)
        self.log = earlier.log if earlier else ""  # the old DSH's, until it is stopped
        self.command = ""  # how to start DSH by hand, once it is stopped

    def report(self, state: State, detail: str, server: Server | None = None, advice: str = "") -> None:
        """The advice is added as it is, since a command in it has to work."""
        detail = self.startup.hide_keys(detail) + advice
        outcome = Outcome(state, detail, os.getpid(), self.old.pid, log=self.log, command=self.command)
        if server:
            ports = [port for _, port in listening(server.process)]
            # A plugin may listen too, so the port in DSH's ready line comes first.
            announced = [port for port in ports if re.search(rf"dsh web: \S+:{port}\b", self.startup.log.printed())]
            outcome.pid, outcome.port = server.pid, next(iter(announced or ports), None)
        if state in (State.NOT_BEGUN, State.DEGRADED):
            outcome.notice = f"The last `dsh-patcher --restart` ended as {state}: {detail}."
        with suppress(OSError):  # a full disk must not keep DSH from being started
            outcome.save(self.home)

    def run(self) -> None:
        try:
            self.wait_until_it_is_safe()
        except Refusal as reason:
            return self.report(State.NOT_BEGUN, f"DSH was left running, because {reason}", self.old)
        except psutil.NoSuchProcess:  # it has ended by itself, and is wanted back all the same
            pass
        try:
            self.stop_old()
            self.wait_for_wrappers()
            self.give_verdict(self.startup.run())
            self.give_way_to_wrappers()
        except (Refusal, OSError, psutil.Error) as error:
            if alive(self.old.process) or self.startup.successors():
                return self.report(State.FAILED, f"DSH is running, but the restart failed: {error}")
            self.startup.overlay.unlink(missing_ok=True)
            advice = f"Its output is in {log_file(self.home)}. Start it with `{self.command}`, and the keys it had"
            self.report(State.FAILED, f"DSH is down: {error}. ", advice=advice)

    def wait_until_it_is_safe(self) -> None:
        job, begin = self.job, time.monotonic() + (self.job.delay or 0)
        while time.monotonic() < begin:
            self.take_orders()
            time.sleep(0.05)
        deadline = time.monotonic() + job.timeout
        if self.wait_for_turns(deadline) or job.delay:
            self.report(State.UNDER_WAY, "checking again, since files may have changed meanwhile")
            findings, job.forecast = preflight.check(self.home, self.old, job.launch, job.force)
            if problems := [finding.detail for finding in findings if finding.ok is False]:
                raise Refusal("; ".join(problems))
            job.caller = None
            self.wait_for_turns(deadline)

    def wait_for_turns(self, deadline: float) -> bool:
        """Tells whether there was anything to wait for. At the deadline it gives up the restart, and never a turn."""
        began, shown = time.monotonic(), None
        while (busy := self.busy(waits_for_caller=time.monotonic() - began < _CALLER_WAIT)) != {}:
            if time.monotonic() > deadline and not self.job.force:
                if busy is None:
                    raise Refusal(f"after {self.job.timeout:g} s {preflight.UNSEEN_TURNS}")
                raise Refusal(
                    f"after {self.job.timeout:g} s these conversations are still busy: {health.named(busy)}. "
                    "Run this again when they are done, or with --force to cut them off"
                )
            awaited = f"the turns in {health.named(busy)}" if busy else "DSH to show whether a turn is running"
            if awaited != shown:
                shown, left = awaited, max(deadline - time.monotonic(), 0)
                self.report(State.UNDER_WAY, f"waiting up to {left:.0f} s for {awaited}")
            time.sleep(0.2)
        return shown is not None

    def busy(self, waits_for_caller: bool) -> dict[str, str] | None:
        """The conversations to wait for, or None if they cannot be seen. --force leaves the caller's, for a moment."""
        self.take_orders()
        job = self.job
        if not alive(self.old.process) or (job.force and not (job.caller and waits_for_caller)):
            return {}
        busy = health.busy_conversations(self.home, self.old, job.forecast.rows)
        if job.force and busy:
            return {session: folder for session, folder in busy.items() if session == job.caller}
        return busy

    def take_orders(self) -> None:
        self.job.force |= handover.take_order(self.home, "force")
        if handover.take_order(self.home, "cancel"):
            raise Refusal("the restart was cancelled")

    def stop_old(self) -> None:
        if alive(self.old.process):  # or else a DSH that has appeared meanwhile is its successor
            self.startup.note_bystanders()
        self.startup.log.clear()
        self.log = str(self.startup.log.path)
        self.command = self.startup.launch.as_shell_command(self.home)
        self.report(State.UNDER_WAY, f"stopping pid {self.old.pid}")
        if sys.platform == "win32":  # which has no SIGTERM: our plugin raises it, or else DSH gets a second to save
            if has_plugin := health.reported(self.home, self.old):
                with suppress(Refusal):
                    ask_plugin(self.home, self.old.pid, "restart", {"action": "stop"}, 0)
            ends_within(self.old.process, 6 if has_plugin else 1)
        stop(self.old.process)
        with suppress(OSError):
            for lock in self.home.writer_locks:  # a kill can leave them
                locks.clear_if_dead(lock)
            for overlay in overlays_of(self.old):
                overlay.unlink()

    def wait_for_wrappers(self) -> None:
        """A script that outlives DSH may be about to start it again."""
        stopped = time.time()
        while (living := list(filter(alive, self.wrappers))) and not self.startup.successors():
            if time.time() - stopped > (BOOT_LIMIT if began_a_sleep(living[0], stopped) else RESPAWN_WAIT):
                return
            time.sleep(0.01)

    def give_verdict(self, started: Started, if_healthy: str = "DSH can chat") -> None:
        server, turns = started.server, started.turns
        state, detail = State.HEALTHY, if_healthy
        if not started.answers:
            state, detail = State.FAILED, f"DSH has started, but does not answer. See {log_file(self.home)}"
        elif problems := self.problems(turns or Turns()):
            state, detail = State.DEGRADED, f"DSH runs, but {problems}"
        elif self.startup.set_aside and overlays_of(server):
            state, detail = State.RESCUED, self.startup.notice()
        elif turns is None:
            state, detail = State.UNCONFIRMED, "DSH answers, but we could not ask it whether it can chat"
        self.report(state, detail, server)

    def problems(self, turns: Turns) -> str:
        """Our plugin, if it is there, knows which rows run. The log has the fuller errors."""
        forecast, startup = self.job.forecast, self.startup
        rows = [row for row in forecast.watched() if row.id not in startup.set_aside and row.id not in turns.running]
        failed, waiting = failures_in(startup.hide_keys(startup.log.printed()), rows)
        failed = {row.id: turns.failed[row.id] for row in rows if row.id in turns.failed} | failed
        lost = {row.id: "it ran before" for row in rows if turns.running and row.id in forecast.before.running}
        cannot_chat = turns.problem
        if turns.unserved not in ("", forecast.before.unserved):
            cannot_chat = cannot_chat or f"it does not serve {turns.unserved}, the provider of your default model"
        elif forecast.trial and not turns.running:
            cannot_chat = cannot_chat or forecast.trial.preset_error
        problems = [in_words(failed or lost | waiting), cannot_chat and f"it cannot chat: {cannot_chat}"]
        return "; ".join(filter(None, problems))

    def give_way_to_wrappers(self) -> None:
        """A script can wait in ways that we cannot see, and start a second DSH after the verdict."""
        deadline, ours = time.monotonic() + BOOT_LIMIT, self.startup.process
        while ours and alive(ours) and any(map(alive, self.wrappers)) and time.monotonic() < deadline:
            with suppress(psutil.Error):
                others = [server.process for server in self.startup.successors() if server.process != ours]
                if any(set(self.wrappers) & set(process.parents()) for process in others):
                    stop(ours)
                    self.give_verdict(self.startup.watch(), "its script started it again, and ours gave way")
            time.sleep(0.1)


def main() -> None:
    job: Job = pickle.load(sys.stdin.buffer)
    found = [server for server in servers(job.home.root, job.pattern) if server.pid == job.pid]
    if not found or abs(found[0].process.create_time() - job.created) > 1:
        sys.exit("DSH has ended meanwhile")
    restart = Restart(job, found[0])
    for stale in ("force", "cancel"):
        handover.take_order(job.home, stale)
    Outcome(State.UNDER_WAY, f"about to stop pid {job.pid}", os.getpid(), job.pid, log=restart.log).save(job.home)
    print(handover.READY, flush=True)
    restart.run()


if __name__ == "__main__":
    main()
