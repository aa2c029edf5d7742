"""Finds where DSH would get an API key from, for when no DSH can be asked. Values stay in memory."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import Host
from dsh_patcher.dsh.processes import Server
from dsh_patcher.files.yamltree import dig
from dsh_patcher.profile.config import ConfigFile


@dataclass(frozen=True)
class Key:
    source: Literal["file", "env", "env file", "shell"]  # DSH's own names, and "shell" for this command's environment
    value: str = field(repr=False)


def credentials(home: Home) -> ConfigFile:
    return ConfigFile(home.root / ".credentials.yaml", False)


def stored_keys(home: Home) -> dict[str, Any]:
    """Under `refs` in a versioned file, and at the top of an older one."""
    stored = credentials(home).data
    refs = stored.get("refs") if "version" in stored else stored
    return refs if isinstance(refs, dict) else {}


def is_signed_in(home: Home) -> bool:
    """Whether DSH holds a login for a DeepSeek account."""
    return bool(dig(credentials(home).data, "records", "deepseek-account-platform/default"))


def read_env_file(folder: Path) -> dict[str, str | None]:
    with suppress(OSError), (folder / ".env").open(encoding="utf-8-sig", errors="replace") as stream:
        from dotenv import dotenv_values

        return dotenv_values(stream=stream, interpolate=False)
    return {}


def find_key(variable: str, home: Home, host: Host, running: list[Server]) -> Key | None:
    """In DSH's order. An agent's shell is stripped of keys, so the running DSH's environment counts, and not ours."""
    in_shell = Key("shell", os.environ.get(variable, ""))
    inherited = [Key("env", server.env.get(variable, "")) for server in running] or [in_shell]
    stored = [Key("file", str(stored_keys(home).get(variable) or ""))]
    # The releases that read settings.yaml let the environment win.
    for key in inherited + stored if host.reads_settings_file else stored + inherited:
        if key.value:
            return key
    for folder in [*([Path(server.cwd) for server in running] or [Path.cwd()]), home.root]:
        if value := read_env_file(folder).get(variable):
            return Key("env file", value)
    return in_shell if in_shell.value else None
