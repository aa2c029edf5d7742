"""Polling with a timeout."""

import time
from collections.abc import Callable
from typing import TypeVar

from dsh_patcher.refusal import Refusal

Found = TypeVar("Found")


def wait_for(look: Callable[[], Found | None], seconds: float, what: str) -> Found:
    deadline = time.monotonic() + seconds
    while not (found := look()):
        if time.monotonic() > deadline:
            raise Refusal(f"Waited {seconds:g} s for {what}")
        time.sleep(0.02)
    return found
