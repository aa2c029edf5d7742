"""Talks to a stage's DSH as an editor does: by the Agent Client Protocol, on its standard input and output."""

import base64
import itertools
import json
import subprocess
import threading
from contextlib import suppress
from typing import Any

from dsh_patcher.dsh.client import Declined
from dsh_patcher.redact import why_it_stopped
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.stage import TEXT_ROUTE, Chat, Stage

_INVALID_PARAMS = -32602


class AcpChat(Chat):
    """Starts DSH on the scripted text-only model, with one conversation."""

    def __init__(self, stage: Stage, seconds: float) -> None:
        stage.rows.append({"id": "acp", "config": {"provider": TEXT_ROUTE[0], "model": TEXT_ROUTE[1]}})
        self.stage, self._ids, self._log = stage, itertools.count(), stage.folder / "dsh.log"
        with self._log.open("wb") as log:
            pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": log}
            self.process = subprocess.Popen(stage.launcher("acp"), cwd=stage.cwd, env=stage.env, **pipes)
        stage.enter_context(self.process)
        stage.callback(self.process.kill)
        self._call("initialize", seconds, protocolVersion=1, clientCapabilities={})
        self.session = self._call("session/new", seconds, cwd=str(stage.workspace), mcpServers=[])["sessionId"]

    def run_turn(self, words: str, pngs: tuple[bytes, ...], seconds: float) -> None:
        images = [{"type": "image", "mimeType": "image/png", "data": base64.b64encode(png).decode()} for png in pngs]
        self._call("session/prompt", seconds, sessionId=self.session, prompt=[*images, {"type": "text", "text": words}])

    def _call(self, method: str, seconds: float, **params: Any) -> Any:
        assert self.process.stdin and self.process.stdout
        request = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        timeout = threading.Timer(seconds, self.process.kill)
        timeout.start()
        try:
            with suppress(OSError):  # if DSH has ended, the read below reports why
                self.process.stdin.write(json.dumps(request).encode() + b"\n")
                self.process.stdin.flush()
            messages = (json.loads(line) for line in self.process.stdout if line.startswith(b"{"))
            reply = next((each for each in messages if each.get("id") == request["id"] and "method" not in each), None)
        finally:
            timeout.cancel()
        if reply is None:
            cause = why_it_stopped(self.stage.secrets.hide(self._log.read_text("utf-8", errors="replace")))
            raise Refusal(f"DSH stopped, or did not answer {method} in {seconds:g} s: {cause}")
        if error := reply.get("error"):
            raise (Declined if error["code"] == _INVALID_PARAMS else Refusal)(error["message"])
        return reply["result"]
