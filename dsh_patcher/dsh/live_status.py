"""Asks a running DSH what is in force. The plugin answers in a small file, one for each process."""

import json
import os
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from dsh_patcher.dsh.home import Home
from dsh_patcher.files.pids import alive_since
from dsh_patcher.files.snapshot import read_file

PATIENCE = 2.0  # seconds for one question. A DSH that misses it may only be slow, so ask again.


class LiveStatus(NamedTuple):
    """vision/lib/status/report.js writes it. Until DSH's core services have started, it ends at `row`."""

    pid: int
    profile: str
    build: str
    time: float
    turns: dict[str, Any]
    folder: str = ""  # the package that the plugin was loaded from
    row: Mapping[str, str] = {}  # the id and name of the row that mounted it
    tool: bool = False
    paste: Mapping[str, Any] = {}  # on, offered, patched, admitted, modelGets; any decodingError
    chat: Mapping[str, Any] = {}  # the default chat model: provider, model, getsImages
    route: Mapping[str, str] = {}  # provider and model; address, addressHash, problem and lastFailure if it has them
    key: Mapping[str, str] = {}  # the route's variable if it names one, and its source if it is set
    image_models: Mapping[str, list[str] | None] = {}  # for every provider that DSH serves; None if slow to list
    answered: bool = True  # False when the process was asked and stayed silent, so that the rest is old

    @property
    def loaded(self) -> bool:
        return bool(self.paste)

    def has_address(self, url: str) -> bool:
        """The report gives only the origin in the clear. Before 0.3.0 it gave no hash of the rest."""
        if "addressHash" not in self.route:
            return url.lower().startswith(self.route["address"])
        import hashlib  # it loads OpenSSL, which a rerun of install seldom needs

        return self.route["addressHash"] == hashlib.sha256(url.encode()).hexdigest()


def ask(home: Home, pid: int, seconds: float = PATIENCE) -> LiveStatus | None:
    """Touches the file, which makes the plugin rewrite it. None when the process has not loaded the plugin."""
    path, asked = home.reports / f"{pid}.json", time.time()
    report = _read(path)
    if report and not alive_since(pid, report.time):
        with suppress(OSError):
            path.unlink()  # a killed process left it
        return None
    while report and report.time < asked:
        if time.time() > asked + seconds:
            return report._replace(answered=False)
        try:
            os.utime(path)
        except OSError:  # DSH's sandbox cannot ask, and the plugin keeps the file current by itself
            break
        time.sleep(0.05)
        report = _read(path)
    return report


def last_reports(home: Home) -> list[LiveStatus]:
    """As the plugin last wrote them, the newest last. Some may be those of killed processes."""
    reports = filter(None, map(_read, home.reports.glob("*.json")))
    return sorted(reports, key=lambda report: report.time)


def _read(path: Path) -> LiveStatus | None:
    try:
        data = json.loads(read_file(path) or b"")
        data |= {"pid": int(path.stem), "time": data["time"] / 1000, "image_models": data.get("imageModels", {})}
        return LiveStatus(**{name: data[name] for name in LiveStatus._fields if name in data})
    except (OSError, ValueError, KeyError, TypeError):
        return None
