"""Reads DSH's conversation logs. DSH saves a log before each call of a model or a tool, so it shows a running turn."""

import io
import json
import re
import time
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from dsh_patcher.dsh.processes import Server

STORE_ROW, CHECKPOINT_ROW = "session-persistence-jsonl", "session-checkpoint-policy"
_NAMES_A_ROW = re.compile(f"{STORE_ROW}|{CHECKPOINT_ROW}".encode())
_START_ROUNDING = 0.05  # seconds; a process's start is rounded down, and Node reads no overlay this soon after it
_BETWEEN_TURNS = 1.0  # seconds; a queued message begins its turn a moment before the log shows that


def overlays_may_move_logs(server: Server) -> bool:
    """Whether a --patch file of this DSH names a row that keeps the logs, or is no longer as DSH read it."""
    read_at = server.started + _START_ROUNDING
    try:
        return any(path.stat().st_mtime > read_at or _NAMES_A_ROW.search(path.read_bytes()) for path in server.overlays)
    except OSError:
        return True


def open_turns(folder: Path, since: float) -> dict[str, str] | None:
    """The conversations in a turn that began after that time, each with its folder. None if a log cannot be read.

    A turn that was open before then is one that an earlier DSH never finished.
    """
    busy = {}
    try:
        for log in folder.rglob("*.jsonl*"):
            if log.suffix != ".tmp" and (stat := log.stat()).st_mtime >= since:
                header, last = _header_and_last_turn_event(log, stat.st_size)
                if last and _is_running(last, since):
                    busy[header["id"]] = header.get("cwd", "")
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return busy


def _is_running(event: dict[str, Any], since: float) -> bool:
    at = float(event["time"]) / 1000
    return at >= since if event["type"] == "turn/start" else abs(time.time() - at) < _BETWEEN_TURNS


@lru_cache
def _header_and_last_turn_event(log: Path, _size: int) -> tuple[dict[str, Any], dict[str, Any] | None]:
    """A log only grows, so it is read once at each size."""
    rest = lines(log)
    header = json.loads(next(rest, b""))
    events = (json.loads(line) for line in rest if b'"turn/' in line)
    bounds = [event for event in events if event["type"] in ("turn/start", "turn/end")]
    return header, bounds[-1] if bounds else None


def lines(log: Path) -> Iterator[bytes]:
    """A header, and then the events, as JSON. Raises a ValueError if the log is damaged."""
    import zstandard

    with log.open("rb") as file:
        unpacked: Any = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
        try:
            yield from io.BufferedReader(unpacked) if log.suffix == ".zstd" else file
        except zstandard.ZstdError as error:
            raise ValueError(f"{log} is damaged: {error}") from None
