"""Starts and stops a DSH as our own child process."""

import re
import subprocess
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
    """A DSH process that we started, and so may signal."""

    def __init__(self, command: list[str], cwd: Path, env: dict[str, str], log: Path) -> None:
        self.log, self._env = log, env
        with log.open("wb") as output:
            self.process = psutil.Popen(
                command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )

    def connect(self, seconds: float = 60) -> Client:
        def ready_line() -> re.Match[str] | None:
            printed = self.log.read_text("utf-8", errors="replace")
            if self.process.poll() is not None:
                raise Refusal(f"DSH stopped: {why_it_stopped(printed, self._env)}")
            return re.search(r"dsh web: (http\S+)\s", printed)

        try:
            return Client(wait_for(ready_line, seconds, "DSH to boot")[1])
        except httpx.HTTPError as error:
            with suppress(psutil.TimeoutExpired):
                self.process.wait(2)
            ready_line()
            raise Refusal(f"DSH said that it was ready, but does not answer: {error}") from error

    def stop(self) -> None:
        end_with_children(self.process, grace=1)


def end_with_children(process: psutil.Popen, grace: float) -> None:
    """Gently at first, so that a plugin lets go of what it took. Windows cannot delete a folder that a child uses."""
    children = []
    with suppress(psutil.Error):  # Windows denies access to a process that is already ending
        children = process.children(recursive=True)
        process.terminate()
        process.wait(grace)
    for each in (process, *children):
        with suppress(psutil.Error):
            each.kill()
    process.wait()
    with suppress(Refusal):
        wait_for(lambda: not any(map(alive, children)), 5, "DSH's children to end")
