"""Sends a request to our plugin in a running DSH, as a file in the home. vision/lib/status/requests.js serves it."""

import json
from contextlib import suppress
from typing import Any

from dsh_patcher.dsh.home import Home
from dsh_patcher.files.transaction import replace_file
from dsh_patcher.refusal import Refusal
from dsh_patcher.waiting import wait_for

_TAKE_SECONDS = 30  # the request stays in place, so a slow DSH still finds it


def ask_plugin(home: Home, pid: int, kind: str, request: dict[str, Any], seconds: float) -> dict[str, Any] | None:
    """The answer, or None if none came in time. Refuses if the request is not taken."""
    asked, answer = (home.ours / f"{kind}-{pid}.{suffix}" for suffix in ("request", "answer"))
    answer.unlink(missing_ok=True)
    replace_file(asked, json.dumps(request).encode())
    try:
        wait_for(lambda: not asked.exists(), _TAKE_SECONDS, "our plugin to take a request. Is it up to date?")
        with suppress(Refusal):
            wait_for(answer.exists, seconds, "its answer")
            return dict(json.loads(answer.read_bytes()))
        return None
    finally:
        asked.unlink(missing_ok=True)
        answer.unlink(missing_ok=True)
