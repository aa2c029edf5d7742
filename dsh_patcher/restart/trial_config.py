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
        config = self._merge(row.entry.get("config"), default.get("config") or {})
        if row.id == WEB_SERVER and isinstance(config, dict):
            config |= _on_loopback(row.config)
        if row.id == "web-runtime" and isinstance(config, dict):
            config["openBrowser"] = False
        fields = {name: self._pick(row.entry.get(name), default.get(name)) for name in ("disabled", "inject")}
        return {"id": row.id} | {name: it for name, it in (fields | {"config": config}).items() if it is not None}

    def _merge(self, config: Any, default: dict[str, Any]) -> Any:
        if not isinstance(config, dict) or JS_EXPRESSION in config:
            return self._pick(config, default or None)
        picked = {name: self._pick({name: it}, {name: default.get(name)})[name] for name, it in config.items()}
        return {name: value for name, value in picked.items() if value is not None}

    def _pick(self, value: Any, default: Any) -> Any:
        """The user's value, with its keys masked, if it is safe to try. A default that names packages lists plugins."""
        if value == default or SCOPE in str(default) or not self._is_plain(value):
            return default
        return mask_config(value, self.hide_keys)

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


def _on_loopback(config: dict[str, Any]) -> dict[str, Any]:
    """A free port of this machine. A malformed host or port stays, so that DSH rejects it now and not later."""
    host, port = config.get("host"), config.get("port")
    address: dict[str, Any] = {}
    if isinstance(host, dict) or re.fullmatch(r"[\d.]+|.*:.*", str(host)):  # an expression, or an IP address
        address["host"] = "127.0.0.1"
    if isinstance(port, dict) or port in range(1 << 16):
        address["port"] = 0
    return address
