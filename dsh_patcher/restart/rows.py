"""The rows that DSH would start with, and which of them a restart may set aside."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from urllib.request import url2pathname

from dsh_patcher import DATA
from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.dsh.host import SCOPE, resolve_package

WEB_SERVER = "webserver"
ANY_LOCAL_PORT = {"host": "127.0.0.1", "port": 0}
# A guard is a row that may limit what the agent does or who logs in. No plugin declares that, so any sign of it counts.
_GUARD_NAME = re.compile(r"auth|login|passw|guard|sandbox|permi|approv|policy|hook|secur|allow|deny|access", re.I)
_GUARD_USE = re.compile(
    r"tools/(pre-)?execute|agent/pre-step|fs/\w+-intent|\.(guard|restrict)\(|approval|sandbox|permissionPresets"
    r"|webServer|remoteAccess|connection/request|ctx\.connection|['\"]connection['\"]"
)
# Of DSH's own rows, these also hold limits, or decide where keys and conversations go.
_VITAL = re.compile(r"llm|settings|credentials|connection|web(server|-|$)|tools$|.*preset|fs-|session-persistence")
_SCRIPTS = (".js", ".mjs", ".cjs", ".ts")
_RELATIVE_SCRIPT = re.compile(r"""['"](\.\.?/[^'"\n]+\.[mc]?[jt]s)['"]""")
_MOST_SCRIPTS = 200
# What a plugin says when another copy of it holds its port or its lock.
_HELD = re.compile(
    r"EADDRINUSE|EEXIST|EAGAIN|BUSY|\bE?lock|already (running|started|open|exists)|in use|another|\bheld\b"
    r"|\b(listen|bind)\b|\u5360\u7528",  # the last is Chinese for "in use"
    re.I,
)


@dataclass
class Row:
    id: str
    name: str
    added: bool  # by the user, a bundle of theirs or us; the others are DSH's own
    vital: bool  # never set aside
    config: Any = field(repr=False)
    default: Any = field(repr=False)  # the config without the user's layers

    @property
    def is_ours(self) -> bool:
        return self.name == PLUGIN

    @property
    def can_be_set_aside(self) -> bool:
        return not self.vital and (self.added or self.config != self.default)

    def set_aside(self) -> dict[str, Any]:
        """An overlay's entry. DSH needs its own rows, so those only go back to their default config."""
        return {"id": self.id, "disabled": True} if self.added else {"id": self.id, "config": self.default or {}}

    def with_config(self, **values: Any) -> dict[str, Any]:
        """An overlay's entry. Its config replaces the row's whole, so the other values are repeated."""
        return {"id": self.id, "config": (self.config if isinstance(self.config, dict) else {}) | values}


def rows_from(home: Home, composed: Any, defaults: Any, running: Mapping[str, list[str]]) -> dict[str, Row]:
    """Takes the two dumps that DSH makes of its layers, and what each row uses in the running DSH."""
    shipped = {entry["id"]: entry for entry in _switchable(defaults)}
    rows = {}
    for entry in _switchable(composed):  # of two with one id the later counts, as in DSH
        row_id, name = entry["id"], str(entry.get("name"))
        if entry.get("disabled") is True:
            continue
        added = row_id not in shipped or not name.startswith((SCOPE, "cordis:"))
        if added:
            vital = name != PLUGIN and _may_guard(home, entry, running.get(row_id, []))
        else:
            vital = bool(_GUARD_NAME.search(row_id) or _VITAL.match(row_id))
        rows[row_id] = Row(row_id, name, added, vital, entry.get("config"), shipped.get(row_id, {}).get("config"))
    return rows


def _switchable(entries: Any) -> Iterator[dict[str, Any]]:
    """The rows that an overlay can name, those in groups too."""
    for entry in entries if isinstance(entries, list) else []:
        if isinstance(entry, dict) and entry.get("group"):
            yield from _switchable(entry.get("config"))
        elif isinstance(entry, dict) and isinstance(entry.get("id"), str):
            yield entry


def _may_guard(home: Home, entry: dict[str, Any], uses: list[str]) -> bool:
    name = str(entry.get("name"))
    if _GUARD_NAME.search(f"{entry['id']} {Path(name).name}") or name.endswith("include"):  # which holds unseen rows
        return True
    return any(map(_GUARD_USE.search, [json.dumps([uses, entry.get("inject")]), *_code_of(home, name)]))


def _code_of(home: Home, name: str) -> Iterator[str]:
    """A plugin's package, or its file and all that it imports by path. DSH's own packages are not read."""
    with suppress(OSError):
        if name.startswith(("file:", ".")) or Path(name).is_absolute():
            files = [home.profile_dir / (url2pathname(urlsplit(name).path) if name.startswith("file:") else name)]
            for file in islice(files, _MOST_SCRIPTS):  # the list grows as it is read
                yield (code := file.read_text("utf-8", "replace"))
                named = {(file.parent / path).resolve() for path in _RELATIVE_SCRIPT.findall(code)}
                files += filter(Path.is_file, named - set(files))
        elif not name.startswith((SCOPE, "cordis:")):
            package = resolve_package("/".join(name.split("/")[: 2 if name.startswith("@") else 1]), home.profile_dir)
            for file in islice(_scripts_in(package), _MOST_SCRIPTS) if package else []:
                yield file.read_text("utf-8", "replace")


def _scripts_in(package: Path) -> Iterator[Path]:
    for folder, subfolders, files in os.walk(package):
        subfolders[:] = [name for name in subfolders if name not in ("node_modules", ".git")]
        yield from (Path(folder, name) for name in files if name.endswith(_SCRIPTS))


def mount(module: str, config: dict[str, Any]) -> dict[str, Any]:
    """An overlay's entry for one of our modules, from this package, so that it needs nothing installed in the home."""
    name = (DATA / "vision/lib/status/restart" / f"{module}.js").as_uri()
    return {"insert": [{"id": f"dsh-patcher-restart-{module}", "name": name, "config": config}]}


def failures_in(printed: str, rows: Mapping[str, Row]) -> dict[str, str]:
    """The error of each row that DSH's output names. Rows that only wait for another count when none has failed."""
    found = {}
    for row in rows.values():
        row_id, name = re.escape(row.id), re.escape(row.name)
        labels = (
            rf"(?:^|loader entry ){row_id} \(.*?\): ",
            rf"^  {row_id}(?: \(required\))?\n +Package: .*\n +",
            rf"^{name}: ",
        )
        # A rejected config has its causes on the lines that follow.
        if match := re.search(rf"(?:{'|'.join(labels)})(.*(?:\n +- .*)*)", printed.replace("\r\n", "\n"), re.M):
            found[row.id] = " ".join(match[1].split())[:400]
    return {row_id: error for row_id, error in found.items() if not is_waiting(error)} or found


def is_waiting(error: str) -> bool:
    return error.startswith("pending")


def is_held(error: str) -> bool:
    without_names = re.sub(r"\S*[/\\]\S*|'[^']*'", "", error)
    return bool(_HELD.search(without_names)) and not re.search(r"(Syntax|Type|Reference)Error|is not ", error)


def in_words(failures: Mapping[str, str]) -> str:
    return "; ".join(f"the row {row_id} does not start: {error}" for row_id, error in islice(failures.items(), 5))
