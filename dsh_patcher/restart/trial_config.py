"""What a trial start gets of the user's config: plain values for DSH's own rows, and nothing else.

Its profile has only DSH's own bundles, so no plugin, group, include or preset of the user's has to be switched off.
"""

import os
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_patcher.dsh.host import SCOPE
from dsh_patcher.files.access import can_create_in
from dsh_patcher.files.yamltree import JS_EXPRESSION
from dsh_patcher.redact import mask_config
from dsh_patcher.restart.rows import WEB_SERVER, Row


@dataclass
class TrialConfig:
    rows: list[Row]
    cwd: str
    hide_keys: Callable[[str], str]

    def overlay(self) -> list[dict[str, Any]]:
        entries = [self._entry(row, row.default) for row in self.rows if row.default]
        # Of two rows with one id, older DSH rejects both and newer DSH takes the second. An empty row stands for it.
        uses = Counter(row.entry.get("id") for row in self.rows)
        repeated = [row.id for row in self.rows if not row.default and uses[row.id] > 1]
        return [*entries, {"insert": [{"id": each, "name": "cordis:none", "disabled": True} for each in repeated]}]

    def _entry(self, row: Row, default: dict[str, Any]) -> dict[str, Any]:
        entry = self._safe_fields({name: row.entry.get(name) for name in ("id", "disabled", "inject")}, default)
        config = row.entry.get("config")
        if isinstance(config, dict) and JS_EXPRESSION not in config:
            entry["config"] = self._safe_fields(config, default.get("config") or {})
        else:
            entry |= self._safe_fields({"config": config}, default)
        if isinstance(entry.get("config"), dict):
            entry["config"] = entry["config"] | _isolation(row.id, entry["config"])
        return entry

    def _safe_fields(self, fields: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
        """Each field has the user's value, with any key masked, if that is safe to try, and else its default."""
        safe: dict[str, Any] = {}
        for name, value in fields.items():
            default = defaults.get(name)
            lists_plugins = SCOPE in str(default)  # as an agent preset does
            if value != default and not lists_plugins and self._is_plain(value):
                safe |= mask_config({name: value}, self.hide_keys)
            elif default is not None:
                safe[name] = default
        return safe

    def _is_plain(self, value: Any) -> bool:
        """Whether it holds no code, no name of a user's plugin, and no path at which the user may have data."""
        if isinstance(value, dict):
            return JS_EXPRESSION not in value and all(map(self._is_plain, value.values()))
        if isinstance(value, list):
            return all(map(self._is_plain, value))
        if not isinstance(value, str) or not value:
            return True
        is_path = value.startswith(("~", ".", "file:")) or os.path.exists(Path(self.cwd, value))  # noqa: PTH110
        is_new_folder = Path(value).is_absolute() and can_create_in(Path(value))
        return not (is_path or is_new_folder or any(row.name == value for row in self.rows if not row.default))


def _isolation(row_id: str, config: dict[str, Any]) -> dict[str, Any]:
    """No browser, and a free port on loopback. A malformed host or port stays, so that DSH rejects it now."""
    if row_id != WEB_SERVER:
        return {"openBrowser": False} if row_id == "web-runtime" else {}
    host, port = config.get("host"), config.get("port")
    address: dict[str, Any] = {}
    if isinstance(host, dict) or re.fullmatch(r"[\d.]+|.*:.*", str(host)):  # an expression, or an IP address
        address["host"] = "127.0.0.1"
    if isinstance(port, dict) or port in range(1 << 16):
        address["port"] = 0
    return address
