"""Starts DSH after the stop, waits until it answers, and sets aside a failing row where that is safe."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import psutil

from dsh_patcher.dsh.processes import Server, listening, servers
from dsh_patcher.files.pids import alive
from dsh_patcher.files.transaction import replace_file
from dsh_patcher.redact import why_it_stopped
from dsh_patcher.refusal import Refusal
from dsh_patcher.restart.handover import Job
from dsh_patcher.restart.launch import stop
from dsh_patcher.restart.log import Log
from dsh_patcher.restart.outcome import overlay_file
from dsh_patcher.restart.rows import WEB_SERVER, Row, failures_in, in_words, mount
from dsh_patcher.restart.watch import Started, Watch

RESPAWN_WAIT = 3.0


class Startup:
    """Made while the old DSH still runs, to learn where it listens and which other DSH processes there are."""

    def __init__(self, job: Job, old: Server, progress: Callable[[str], None]) -> None:
        self.job, self.progress, self.log = job, progress, Log(job.home)
        self.process: psutil.Process | None = None  # the DSH that we started
        self.hide_keys = job.launch.secrets(job.home).hide
        self.set_aside: dict[str, str] = {}  # each row's error
        self.overlay = overlay_file(job.home, old.pid)
        ports = listening(old.process)
        own = [(host, port) for host, port in ports if job.forecast.before.port in (None, port)]
        self.had_port = bool(ports)
        # With several ports and no report, we cannot tell DSH's own from a plugin's.
        self.address: dict[str, Any] = {"host": own[0][0], "port": own[0][1]} if len(own) == 1 else {}
        self.launch = job.launch.with_port(self.address["port"]) if self.address else job.launch
        self.note_bystanders()

    def note_bystanders(self) -> None:
        self.bystanders = {server.process for server in servers(self.job.home.root, self.job.pattern)}

    def successors(self) -> list[Server]:
        found = [it for it in servers(self.job.home.root, self.job.pattern) if it.process not in self.bystanders]
        return [server for server in found if self.job.pattern or server.profile == self.job.home.profile]

    def run(self) -> Started:
        """Raises a Refusal with the cause if DSH stays down."""
        with suppress(Refusal):  # one failure may be chance
            return self._start()
        self.progress("DSH did not come up; trying again")
        while True:
            try:
                return self._start()
            except Refusal as refusal:
                printed = self.hide_keys(self.log.printed())
                failed, waiting = failures_in(printed, self.job.forecast.watched())
                cause = in_words(failed or waiting) or f"{refusal} ({why_it_stopped(printed)})"
                if not (rows := self._rows_to_set_aside(failed or waiting, cause)):
                    raise Refusal(cause) from None
                self.set_aside |= rows
                self.progress(f"DSH did not come up; setting aside {', '.join(rows)}")

    def _rows_to_set_aside(self, failures: dict[str, str], cause: str) -> dict[str, str]:
        """Only our own row, or a plugin that the old DSH did not run, so that no protection of the old one is lost."""
        if not (self.launch.args_at and self.address and self._web_server()):
            return {}  # DSH could not be held to its old address
        ours = [row.id for row in self.job.forecast.watched() if row.is_ours and row.id not in self.set_aside]
        new = [row.id for row in self.job.forecast.new_plugins() if row.id not in self.set_aside]
        if not failures:
            return dict.fromkeys(new or ours, f"only a suspect, as DSH named no row when {cause}")
        return {row_id: error for row_id, error in failures.items() if row_id in new + ours}

    def _web_server(self) -> Row | None:
        return next((row for row in self.job.forecast.rows if row.id == WEB_SERVER), None)

    def notice(self) -> str:
        rows = "; ".join(f"the row {row_id} is switched off ({error})" for row_id, error in self.set_aside.items())
        return (
            f"DSH did not come up as configured, so for this process alone {rows}. No file was changed. "
            "To return to normal, mend that (`dsh-patcher install` mends our own row), and restart again"
        )

    def _start(self) -> Started:
        """Starts DSH unless something else has."""
        launch, web = self.launch, self._web_server()
        if web and launch.args_at and (self.set_aside or web.config.get("port") == 0):
            entries: list[object] = [{"id": WEB_SERVER, "config": web.config | self.address}]  # as the old DSH had
            entries += [{"id": row_id, "disabled": True} for row_id in self.set_aside]
            entries += [mount("notice", {"text": self.notice()})] if self.set_aside else []
            replace_file(self.overlay, json.dumps(entries).encode())
            launch = launch.with_overlay(self.overlay)
        if not self.successors():
            with self.log.open() as output:
                self.process = launch.start(output)
        self.progress("waiting for DSH to answer")
        try:
            return self.watch()
        except Refusal:
            for process in filter(None, [*(server.process for server in self.successors()), self.process]):
                stop(process)
            raise
        finally:
            self.log.end_of_start()

    def watch(self) -> Started:
        return Watch(self.job.home, self._listening_successor, self._is_ready, self.had_port).run()

    def _is_ready(self, server: Server) -> bool:
        """Only our own DSH's output is seen, so one that something else started is taken to be ready."""
        return server.process != self.process or "dsh web: " in self.log.printed()

    def _listening_successor(self, waited: float) -> Server | None:
        """None while DSH is still starting. Raises a Refusal once it has exited."""
        self.log.hide_token()
        found = self.successors()
        others = [server for server in found if server.process != self.process]
        if self.process and 0 < len(others) < len(found):  # something else started DSH too, so ours gives way
            stop(self.process)
            found = others
        if not found and not (self.process and alive(self.process)):
            # DSH_RESTART_CMD may only hand the start on, and a script's DSH may be between two tries.
            was_dsh_itself = self.process and self.launch.args_at
            if was_dsh_itself or waited > RESPAWN_WAIT:
                raise Refusal("it exited")
        return next((server for server in found if listening(server.process) or not self.had_port), None)
