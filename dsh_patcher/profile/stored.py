"""The two JSON files that we keep in a home. Every later release must read them."""

import json
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any, TypeVar

from dsh_patcher.files.snapshot import Snapshot, read_file
from dsh_patcher.files.transaction import Plan
from dsh_patcher.profile.legacy import upgrade_choices
from dsh_patcher.refusal import Refusal

FORMAT = 1


@dataclass
class Choices:
    """What the user chose for one profile. The plugin reads it at each use, and the page's picker writes it."""

    provider: str = ""
    model: str = ""  # empty when the plugin is to pick it
    named: bool = True  # by the user. The plugin replaces any other model once DSH has dropped it.
    allow: list[str] = field(default_factory=list)  # other providers that may get images without asking
    mode: str = "tool"
    paste: bool = True
    patches: bool = True
    row: bool = True
    uninstalled: bool = False  # the file stays only for a plugin that outlived `uninstall`
    host: str = ""
    python: str = ""  # on Windows, where the plugin starts the agent's restart with it
    max_tokens: int = 4000
    timeout: int = 0  # seconds; 0 leaves it to the plugin


@dataclass
class Record:
    """What we added to a home, where the files themselves cannot show that it was us. Paths are relative to it."""

    created: list[str] = field(default_factory=list)
    routes: list[dict[str, Any]] = field(default_factory=list)  # file, name, entry, kept, replaced
    hosts: list[str] = field(default_factory=list)


Stored = TypeVar("Stored", Choices, Record)


def load(path: Path, kind: type[Stored], files: Snapshot | None = None, upgrade: bool = True) -> Stored:
    content, blank = files.read(path) if files else read_file(path), kind()
    if content is None:
        return blank
    try:
        data = {**json.loads(content.decode("utf-8-sig"))}
        if data.get("format", FORMAT) != FORMAT:
            raise Refusal(f"{path} was written by a newer dsh-patcher. Upgrade dsh-patcher.")
        data = upgrade_choices(data) if kind is Choices and upgrade else data
        values = {each.name: data[each.name] for each in fields(kind) if each.name in data}
        for name, value in values.items():
            if type(value) is not type(getattr(blank, name)) or (name == "allow" and set(map(type, value)) - {str}):
                raise ValueError(f"{name} has the wrong type")
        if not all({"file", "name", "entry", "kept", "replaced"} <= set(route) for route in values.get("routes", [])):
            raise ValueError("a route lacks a field")
    except (ValueError, TypeError) as error:
        raise Refusal(f"{path} is damaged ({error}). Mend it or delete it, then run this again.") from None
    return kind(**values)


def save(plan: Plan, path: Path, value: Stored) -> None:
    """Writes only if the file says something else to the plugin, which knows no old formats."""
    if plan.read(path) is None or load(path, type(value), plan, upgrade=False) != value:
        plan.write(path, json.dumps({"format": FORMAT, **asdict(value)}, indent=2).encode() + b"\n")
