"""The caller's side of a restart: pick the process, check, hand over to the worker, and wait if we may."""

import os
import re
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

import psutil

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.processes import Server, listening, servers
from dsh_patcher.dsh.sandbox import called_by_agent, refuse_if_sandboxed
from dsh_patcher.files import locks
from dsh_patcher.refusal import Refusal
from dsh_patcher.report import Finding, Report
from dsh_patcher.restart import handover, health, preflight
from dsh_patcher.restart.handover import ASKED_BY, Job
from dsh_patcher.restart.launch import Launch, override
from dsh_patcher.restart.outcome import Outcome, State, last_restart


def restart(home: Home, pid: int | None, delay: float | None, force: bool, progress: Callable[[str], None]) -> Report:
    refuse_if_sandboxed(home.root, "--restart")
    pattern, caller = os.environ.get("DSH_PROCESS_PATTERN"), _calling_conversation(home)
    if sys.platform == "win32" and caller and ASKED_BY not in os.environ and not _under_way(home):
        return handover.restart_through_plugin(home, _pick(home, pid, pattern), delay, force)

    with locks.exclusive(home.root):
        try:
            if earlier := _under_way(home):
                report = _join(home, earlier, pid, pattern, force)
            else:
                progress("checking that DSH can start again")
                report = _begin(home, _pick(home, pid, pattern), pattern, delay, force)
        except psutil.Error as error:
            raise Refusal(f"DSH ended or could not be read during the checks ({error}). Run this again.") from None
    if not report.ok:
        return report
    if caller:
        report.add("restart", "scheduled", "DSH stops once this turn has ended; the outcome is not known yet", None)
        report.notes.append("End your turn now. Once DSH is back, `dsh-patcher status` shows the outcome and the port.")
        return report
    try:
        outcome = _follow(home, progress)
    except KeyboardInterrupt:
        if not earlier:
            handover.give_order(home, "cancel")  # heeded only before the stop
        raise
    report.add("restart", outcome.state, outcome.summary(), outcome.ok)
    report.notes += outcome.login_note(home)
    report.data |= {"pid": outcome.pid, "port": outcome.port}
    return report


def _calling_conversation(home: Home) -> str | None:
    """None for a caller outside DSH. DSH's own terminal is inside it, though it belongs to no conversation."""
    if ASKED_BY in os.environ:
        return os.environ[ASKED_BY]
    above_us = psutil.Process().parents()
    if called_by_agent() or any(server.process in above_us for server in servers(home.root)):
        return os.environ.get("DSH_SESSION_ID", "unknown")
    return None


def _under_way(home: Home) -> Outcome | None:
    outcome = last_restart(home)
    return outcome if outcome and outcome.state is State.UNDER_WAY else None


def _begin(home: Home, server: Server, pattern: str | None, delay: float | None, force: bool) -> Report:
    home = replace(home, profile=server.profile if server.host else home.profile)
    launch = Launch.of(server).with_command(override("DSH_RESTART_CMD", server))
    timeout, caller = override("DSH_RESTART_WAIT", server) or "90", _calling_conversation(home)
    if not re.fullmatch(r"\d*\.?\d+", timeout.strip()):
        raise Refusal(f"DSH_RESTART_WAIT is {timeout!r}. Set it to a number of seconds, such as 300.")
    findings, forecast = preflight.check(home, server, launch, force)
    report = Report([Finding("process", str(server)), *findings])
    if not report.ok:
        report.notes.append("DSH was left running. Mend that, then run this again. --force overrides a doubt.")
        return report
    created = server.process.create_time()
    job = Job(home, server.pid, created, pattern, launch, forecast, delay, float(timeout), force, caller)
    report.notes += _notes_on_work(job, server)
    handover.start_worker(job)
    return report


def _notes_on_work(job: Job, server: Server) -> Iterator[str]:
    commands = health.running_commands(server)
    busy = health.busy_conversations(job.home, server, job.forecast.rows) or {}
    if others := {session: folder for session, folder in busy.items() if session != job.caller}:
        if job.force:
            yield f"--force cuts off the turns in {health.named(others)}."
        elif job.caller:
            yield f"It also waits up to {job.timeout:g} s for {health.named(others)}, and else leaves DSH running."
    if background := {session: folder for session, folder in commands.items() if session not in busy}:
        yield f"Background commands end with DSH: those of {health.named(background)}."


def _follow(home: Home, progress: Callable[[str], None]) -> Outcome:
    shown = None
    while (outcome := last_restart(home)) and outcome.state is State.UNDER_WAY:
        if outcome.detail != shown:
            progress(shown := outcome.detail)
        time.sleep(0.05)
    if outcome is None:
        raise Refusal(f"The restart's record vanished from {home.ours}. Check DSH with `dsh-patcher status`.")
    return outcome


def _join(home: Home, under_way: Outcome, pid: int | None, pattern: str | None, force: bool) -> Report:
    with suppress(Refusal):  # there is no DSH to pick between the stop and the start
        wanted = _pick(home, pid, pattern).process
        if wanted.pid != under_way.stopped and wanted.create_time() < psutil.Process(under_way.worker).create_time():
            other = f"A restart of another DSH, pid {under_way.stopped}, is under way. Run this again after it."
            return Report([Finding("restart", State.NOT_BEGUN, other, False)])
    if force:
        handover.give_order(home, "force")
    return Report(notes=["A restart was already under way, so no second one was begun."])


def _pick(home: Home, pid: int | None, pattern: str | None) -> Server:
    found = servers(home.root, pattern)
    if not found:
        raise Refusal(
            f"No DSH is running for {home.root}, or none whose launch this user may read. Start it as you usually do; "
            "if it does run, set DSH_PROCESS_PATTERN to a part of its command line."
        )
    chosen = [server for server in found if not server.app] or found
    if pid is not None:
        chosen = [server for server in found if server.pid == pid]
    elif called_by_agent() and not pattern and (port := urlsplit(os.environ.get("DSH_WEB_URL", "")).port):
        chosen = [server for server in found if port in [each for _, each in listening(server.process)]]
    if len(chosen) != 1:
        lead = "Several DSH processes run" if chosen else "The process that --pid or DSH_WEB_URL names is not a DSH"
        raise Refusal(f"{lead} for {home.root}. Pick one with --pid:" + "".join(f"\n  {each}" for each in found))
    if app := chosen[0].app:
        raise Refusal(f"This DSH belongs to {app.name}, so it was left running. Quit the app and open it again.")
    return chosen[0]
