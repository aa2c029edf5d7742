"""Finds the keys that DSH would use, and where it would get them, without asking DSH. Values stay in memory."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import Host
from dsh_patcher.dsh.processes import Server
from dsh_patcher.files.yamltree import JS_EXPRESSION, dig
from dsh_patcher.profile.config import Config, ConfigFile
from dsh_patcher.redact import SECRET_VARIABLE, Secrets
from dsh_patcher.refusal import Refusal

_CREDENTIAL_FIELD = re.compile("(authorization|cookie|key|token|secret|password)$", re.I)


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


def find_secrets(home: Home, env: Mapping[str, str], cwd: Path, overlays: Iterable[str] = ()) -> Secrets:
    """All that a DSH with this environment, folder and --patch files uses as a key, whatever it is called."""
    values, variables, unsure = [], {"DEEPSEEK_API_KEY"}, []
    with suppress(Refusal, OSError):
        values += [str(value) for value in stored_keys(home).values() if value]
    for path, text in _texts_in_config(home, [Path(cwd, name) for name in overlays]):
        is_credential = any(map(_CREDENTIAL_FIELD.search, path[-2:] if path[-1] == JS_EXPRESSION else path[-1:]))
        if path[-1] == "apiKeyEnv":
            variables.add(text)
        elif path[-1] == JS_EXPRESSION and (is_credential or "headers" in path):
            variables.update(re.findall(r"process\.env\W+(\w+)", text))
        elif is_credential and ("headers" in path or "records" in path):
            values.append(re.sub("^(Bearer|Basic) ", "", text))
        elif is_credential or "records" in path:  # a login's record holds more than its token
            unsure.append(text)
    for place in (env, read_env_file(home.root), read_env_file(cwd)):
        values += [value for name, value in place.items() if value and name in variables]
        # DSH's client finds the variables of its own catalog, such as GEMINI_API_KEY, with no route to name them.
        unsure += [value for name, value in place.items() if value and SECRET_VARIABLE.search(name)]
    values += filter(_could_be_a_key, unsure)
    return Secrets({value.strip() for value in values if not _is_a_path(value)}, variables)


def _texts_in_config(home: Home, overlays: list[Path]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each string in the files that DSH reads, with the names that lead to it. A damaged file gives none."""
    files = [credentials(home), *(ConfigFile(path, True) for path in [home.profile_patch, home.home_patch, *overlays])]
    with suppress(Refusal, OSError):
        config = Config(home)
        files += [config.settings, config.imported]
        files += config.bundle_layers()
    for file in files:
        with suppress(Refusal, OSError):
            yield from _texts_in(file.data, (file.path.name,))


def _texts_in(data: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], str]]:
    if isinstance(data, str):
        yield path, data
    elif isinstance(data, dict | list):
        for name, item in data.items() if isinstance(data, dict) else enumerate(data):
            yield from _texts_in(item, (*path, str(name)))


def _could_be_a_key(value: str) -> bool:
    """Whether it looks generated: long, with a digit, and neither prose nor an address."""
    return len(value) >= 16 and bool(re.search(r"\d", value)) and not re.search(r"\s|://", value)


def _is_a_path(value: str) -> bool:
    """A credential may name the file that holds the key. A key may begin with a slash, but not with a real folder."""
    path = Path(value)
    return path.is_absolute() and len(path.parts) > 2 and os.path.isdir(Path(*path.parts[:2]))  # noqa: PTH112
