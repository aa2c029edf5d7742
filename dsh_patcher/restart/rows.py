"""The rows that DSH would start with, and the ones that its output names as failed."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit
from urllib.request import url2pathname

from dsh_patcher import DATA
from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.dsh.host import SCOPE
from dsh_patcher.profile.config import ConfigFile

OUR_MODULES = (DATA / "vision/lib/status/restart").as_uri()
WEB_SERVER = "webserver"
WAITING = "waiting for service"  # as each release labels a row with no error of its own


@dataclass
class Row:
    id: str
    name: str
    entry: dict[str, Any] = field(repr=False)  # as DSH composed it
    default: dict[str, Any] | None = field(repr=False)  # as DSH ships it; None for a plugin of the user's, or ours

    @property
    def is_ours(self) -> bool:
        return self.name == PLUGIN

    @property
    def is_customised(self) -> bool:
        return self.entry != self.default

    @property
    def config(self) -> dict[str, Any]:
        return self.entry["config"] if isinstance(self.entry.get("config"), dict) else {}

    def nested(self, folder: Path) -> list[str]:
        """The user's plugins that this row lists, as an include or an agent preset does."""
        base, entries = f"{folder.as_uri()}/", self.config.get("plugins")
        if self.name == "cordis:include" and isinstance(path := self.config.get("path"), str):
            base = urljoin(base, path)
            entries = ConfigFile(Path(url2pathname(urlsplit(base).path)), is_layer=True).data
        names = [str(entry.get("name")) for entry in _flatten(entries) if not entry.get("disabled")]
        return [urljoin(base, name) if name.startswith(".") else name for name in names if not name.startswith(SCOPE)]


def rows_from(composed: Any, shipped: Any) -> list[Row]:
    """Takes DSH's dumps of all layers, and of its own bundles alone. A second row with one of its ids is the user's."""
    defaults = {(entry.get("id"), entry.get("name")): entry for entry in _flatten(shipped)}
    rows = []
    for entry in _flatten(composed):
        row_id, name = str(entry.get("id") or entry.get("name")), str(entry.get("name"))
        rows.append(Row(row_id, name, entry, defaults.pop((row_id, name), None)))
    return rows


def _flatten(entries: Any, disabled: Any = None) -> Iterator[dict[str, Any]]:
    """The rows of a group take its place, and its `disabled`."""
    for entry in entries if isinstance(entries, list) else []:
        if isinstance(entry, dict) and entry.get("group"):
            yield from _flatten(entry.get("config"), disabled or entry.get("disabled"))
        elif isinstance(entry, dict):
            yield entry | {"disabled": disabled} if disabled else entry


def mount(module: str, config: dict[str, Any]) -> dict[str, Any]:
    """An overlay's entry for one of our modules, from this package, so that it needs nothing installed in the home."""
    return {"insert": [{"id": f"dsh-patcher-restart-{module}", "name": f"{OUR_MODULES}/{module}.js", "config": config}]}


def failures_in(printed: str, rows: list[Row]) -> tuple[dict[str, str], dict[str, str]]:
    """Reads the list of rows that DSH prints after a bad boot, where no plugin of ours is left to report.

    Returns the rows with an error of their own, and those that only wait for a service.
    """
    failed: dict[str, str] = {}
    waiting: dict[str, str] = {}
    for row in rows:
        row_id, name = re.escape(row.id) if "id" in row.entry else r"\w+", re.escape(row.name)
        labels = (
            rf"(?:^|loader entry ){row_id} \({name}\): ",
            rf"^  {row_id}(?: \(required\))?\n +Package: {name}\n +",
            rf"^{name}: (?=pending \()",
        )
        # A rejected config has its causes on the lines that follow.
        if found := re.search(rf"(?:{'|'.join(labels)})(.*(?:\n +- .*)*)", printed.replace("\r\n", "\n"), re.M):
            (waiting if found[1].startswith(f"pending ({WAITING}") else failed)[row.id] = found[1]
    return failed, waiting


def in_words(failures: Mapping[str, str]) -> str:
    shown = islice(failures.items(), 5)
    return "; ".join(f"the row {row_id} does not start: {' '.join(error.split())[:400]}" for row_id, error in shown)
