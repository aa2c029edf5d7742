"""Starts and stops a DSH as our own child process."""

import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from dsh_patcher.dsh.client import Client
from dsh_patcher.files.pids import alive
from dsh_patcher.redact import why_it_stopped
from dsh_patcher.refusal import Refusal
from dsh_patcher.waiting import wait_for


class Dsh:
    def __init__(
        self, command: list[str], cwd: Path, env: dict[str, str], log: Path, hide_keys: Callable[[str], str] = str
    ) -> None:
        self.log, self._hide_keys = log, hide_keys
        with log.open("wb") as out:
            self.process = psutil.Popen(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=out, stderr=out)

    def connect(self, seconds: float = 60) -> Client:
        try:
            return Client(wait_for(self._ready_line, seconds, "DSH to boot")[1])
        except httpx.HTTPError as error:
            with suppress(psutil.TimeoutExpired):
                self.process.wait(2)
            self._ready_line()  # which raises the better message, if DSH has ended
            raise Refusal(f"DSH said that it was ready, but does not answer: {error}") from error

    def _ready_line(self) -> re.Match[str] | None:
        printed = self.log.read_text("utf-8", errors="replace")
        if self.process.poll() is not None:
            raise Refusal(f"DSH stopped: {why_it_stopped(self._hide_keys(printed))}")
        return re.search(r"dsh web: (http\S+)\s", printed)

    def stop(self) -> None:
        """Ends its children too, since Windows cannot delete a folder that one of them uses."""
        children = []
        with suppress(psutil.Error):  # Windows denies access to a process that is already ending
            children = self.process.children(recursive=True)
            self.process.terminate()
            self.process.wait(1)
        for each in (self.process, *children):
            with suppress(psutil.Error):
                each.kill()
        self.process.wait()
        with suppress(Refusal):
            wait_for(lambda: not any(map(alive, children)), 5, "DSH's children to end")
