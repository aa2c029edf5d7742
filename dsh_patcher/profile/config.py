"""DSH's YAML files in a home: reading their rows and routes, and planning edits to them."""

import codecs
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any

from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.dsh.host import SCOPE, read_manifest, resolve_package
from dsh_patcher.files import yamledit, yamltree
from dsh_patcher.files.locks import lock_for
from dsh_patcher.files.snapshot import Snapshot
from dsh_patcher.files.transaction import Plan
from dsh_patcher.files.yamledit import KeyPath, Receipt
from dsh_patcher.files.yamltree import YamlError, dig
from dsh_patcher.refusal import Refusal

ROUTES = "llm-pi-ai"
DEEPSEEK_ROW = "llm-deepseek"
DEEPSEEK = "deepseek-official"
DEEPSEEK_ACCOUNT = "deepseek-account"
DEEPSEEK_PROVIDERS = (DEEPSEEK, DEEPSEEK_ACCOUNT)
# DSH's client sends nothing without a credential, even to a server that wants none. It takes this header for one,
# and unlike Authorization it does not replace a key that the user enters later.
KEYLESS_HEADERS = {"cf-aig-authorization": "unused"}


@dataclass(frozen=True)
class ConfigFile:
    """A settings file (a mapping of sections) or a patch layer (a list of rows)."""

    path: Path
    is_layer: bool
    files: Snapshot = field(default_factory=Snapshot)
    lock: Path | None = None

    @property
    def text(self) -> str:
        if self.path.exists() and self.path.stat().st_size > yamltree.MAX_BYTES:
            raise Refusal(f"{self.path} is larger than the limit of 1 MiB. Make it smaller, then run this again.")
        content = self.files.read(self.path)
        if content is None:
            return "[]\n" if self.is_layer else ""
        try:
            return content.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = content.count(b"\n", 0, error.start) + 1
            raise Refusal(f"{self.path}, line {line}: not UTF-8. Save it as UTF-8, then run this again.") from None

    @property
    def data(self) -> Any:
        with self._naming_the_file():
            text = self.text
            root = yamltree.parse(text, not self.is_layer)
            if not self.is_layer:
                if lone := re.search("\r(?!\n)", text):  # DSH reads settings with a stricter parser than layers
                    raise YamlError(text, lone.start(), "a line ends in CR alone, where DSH needs LF or CRLF")
                if not isinstance(root.data, dict | None):
                    raise YamlError(text, root.start, "DSH needs a mapping of sections here")
                return root.data or {}
            if not isinstance(root.data, list):
                raise YamlError(text, root.start, "DSH needs a list of rows here; write [] for none")
            for entry in root.entries.values():
                if not isinstance(entry.value.data, dict):
                    raise YamlError(text, entry.start, "each row must be a mapping")
            return root.data

    def section_paths(self, name: str) -> list[KeyPath]:
        """Each place where this file configures a plugin."""
        if not self.is_layer:
            return [[name]] if name in self.data else []
        return [[index, "config"] for index, row in enumerate(self.data) if _is_for(row, name) and "config" in row]

    def section_path(self, name: str) -> KeyPath | None:
        """The place in force: a later row's config replaces an earlier one's whole."""
        return next(reversed(self.section_paths(name)), None)

    def section(self, name: str) -> Any:
        path = self.section_path(name)
        return dig(self.data, *path) if path else None

    @property
    def routes(self) -> dict[str, Any]:
        providers = dig(self.section(ROUTES), "providers")
        return providers if isinstance(providers, dict) else {}

    def inserted(self) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
        """The rows that this layer adds, those in groups too."""
        for index, patch in enumerate(self.data):
            yield from _rows([index, "insert"], patch.get("insert"))

    def add(self, plan: Plan, path: KeyPath, value: Any, secret_from: Path | None = None) -> Receipt:
        """A value that may hold a secret is kept out of a dry run, and this file takes the mode of its source."""
        with self._naming_the_file():
            text, receipt = yamledit.add(self.text, path, value)
        plan.write(self.path, self._encoded(text), self.lock, like=secret_from, shown=not secret_from)
        return receipt

    def remove(self, plan: Plan, path: KeyPath, receipt: Receipt) -> None:
        with self._naming_the_file():
            plan.write(self.path, self._encoded(yamledit.remove(self.text, path, receipt)), self.lock, shown=True)

    def how_to_add(self, path: KeyPath, value: Any) -> str:
        """Tells the user how to make an edit: by whole lines with their indent, where the file's style allows."""
        with suppress(YamlError):
            old, new = self.text.split("\n"), yamledit.add(self.text, path, value)[0].split("\n")
            edits = [edit for edit in SequenceMatcher(None, old, new).get_opcodes() if edit[0] != "equal"]
            if [edit[0] for edit in edits] == ["insert"]:
                _, line, _, start, end = edits[0]
                return "\n".join([f"add this after line {line} of {self.path}, with its indent:", *new[start:end]])
        keys = path[2:] if self.is_layer else path  # without the row's number
        return f"set {'.'.join(map(str, keys))} to {json.dumps(value)} in {self.path}."

    def _encoded(self, text: str) -> bytes:
        had_bom = (self.files.read(self.path) or b"").startswith(codecs.BOM_UTF8)
        return text.encode("utf-8-sig" if had_bom else "utf-8")

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except YamlError as error:
            raise Refusal(f"{self.path}, {error}. Mend that, then run this again.") from None


def _is_for(patch: dict[str, Any], row_id: str) -> bool:
    """DSH skips a patch whose name is not its row's. That only matters for the row that we write into."""
    return patch.get("id") == row_id and (row_id != ROUTES or patch.get("name") in (None, f"{SCOPE}dsh-{ROUTES}"))


def _rows(path: KeyPath, rows: Any) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    for index, row in enumerate(rows if isinstance(rows, list) else []):
        if isinstance(row, dict):
            yield [*path, index], row
            if row.get("group"):
                yield from _rows([*path, index, "config"], row.get("config"))


class Config:
    """The files that configure one profile."""

    def __init__(self, home: Home, files: Snapshot | None = None) -> None:
        """Give a plan as `files` to see them with its changes."""
        self.home = home
        self.files = files = files or Snapshot()
        profile_lock = lock_for(home.manifest)
        self.profile_patch = ConfigFile(home.profile_patch, True, files, profile_lock)
        self.home_patch = ConfigFile(home.home_patch, True, files, profile_lock)
        self.layers = [self.profile_patch, self.home_patch]
        moved = dig(self.from_layers("settings"), "path")
        settings = Path(moved) if isinstance(moved, str) and Path(moved).is_absolute() else home.settings
        self.settings = ConfigFile(settings, False, files, lock_for(settings))
        self.by_precedence = [self.settings, self.home_patch, self.profile_patch]
        # Where newer DSH leaves settings.yaml after moving its sections into the profile.
        self.imported = ConfigFile(Path(f"{home.settings}.imported"), False, files)

    def last_layer_with(self, name: str) -> ConfigFile | None:
        return next((layer for layer in reversed(self.layers) if layer.section_path(name)), None)

    def from_layers(self, name: str) -> Any:
        layer = self.last_layer_with(name)
        return layer.section(name) if layer else None

    def option(self, name: str, key: str) -> Any:
        return dig(self.settings.section(name), key) or dig(self.from_layers(name), key)

    def is_disabled(self, row_id: str) -> bool:
        return row_id in self._disabled_ids()

    def _disabled_ids(self) -> set[str]:
        rows = [row for layer in self.layers for _, row in layer.inserted()]
        rows += [patch for layer in self.layers for patch in layer.data]
        latest = {
            str(row["id"]): row["disabled"]
            for row in rows
            if "id" in row and "disabled" in row and _is_for(row, row["id"])
        }
        return {row_id for row_id, disabled in latest.items() if disabled is True}

    @property
    def routes(self) -> dict[str, Any]:
        """The routes in force: settings.yaml is merged over the last layer that has any."""
        layer = self.last_layer_with(ROUTES) or self.bundle_with_routes()
        routes = dict(layer.routes if layer else {})
        for name, route in self.settings.routes.items():
            are_mappings = isinstance(routes.get(name), dict) and isinstance(route, dict)
            routes[name] = routes[name] | route if are_mappings else route
        return routes

    def key_variable(self, provider: str) -> str | None:
        if provider == DEEPSEEK:
            return str(self.option(DEEPSEEK_ROW, "apiKeyEnv") or "DEEPSEEK_API_KEY")
        name = dig(self.routes, provider, "apiKeyEnv")
        return name if isinstance(name, str) else None

    @property
    def bundles(self) -> list[str]:
        manifest, content = self.home.manifest, self.files.read(self.home.manifest)
        if content and content.startswith(codecs.BOM_UTF8):
            raise Refusal(f"{manifest} begins with a BOM, which stops DSH's boot. Save it as UTF-8 without one.")
        try:
            names = dig(json.loads("{}" if content is None else content.decode()), "dsh", "profile", "bundles")
        except ValueError as error:
            raise Refusal(f"{manifest} is not valid JSON ({error}). Mend it, then run this again.") from None
        return [str(name) for name in names] if isinstance(names, list) else []

    def bundle_with_routes(self) -> ConfigFile | None:
        return next((layer for layer in self.bundle_layers() if layer.routes), None)

    def bundle_layers(self) -> Iterator[ConfigFile]:
        """Those of the bundles that the user added, the last bundle first."""
        for name in reversed(self.bundles):
            folder = None if name.startswith(SCOPE) else resolve_package(name, self.home.profile_dir)
            declared = dig(read_manifest(folder), "dsh", "bundle", "patch") if folder else None
            for file in declared if isinstance(declared, list) else [declared] if declared else []:
                yield ConfigFile(Path(str(folder), file), True, self.files)

    def other_plugins(self) -> list[str]:
        """The packages and files that the user mounted, as bundles or rows, other than ours and DSH's own."""
        disabled = self._disabled_ids()
        rows = [row for layer in self.layers for _, row in layer.inserted() if str(row.get("id", "")) not in disabled]
        names = [*self.bundles, *(str(row.get("name")) for row in rows)]
        return [name for name in names if name != PLUGIN and not name.startswith(SCOPE)]

    def serves_default_chat(self, provider: str) -> bool:
        """Whether the default chat model is on this provider, in any profile that reads its route."""
        readers = [self] if provider in self.profile_patch.routes else [self, *self.of_other_profiles()]
        return any(config.option("agent-default-model", "provider") == provider for config in readers)

    def of_other_profiles(self) -> list["Config"]:
        """The configs of the other profiles that have routes, installed or not. Unreadable ones are skipped."""
        configs = []
        for layer in sorted(set(self.home.root.glob("profiles/*/cordis.patch.yml")) - {self.home.profile_patch}):
            with suppress(Refusal, OSError):
                config = Config(Home(self.home.root, layer.parent.name))
                if config.routes:
                    configs.append(config)
        return configs

    def refuse_repeated_ids(self) -> None:
        seen: set[str] = set()
        for layer in self.layers:
            for path, row in layer.inserted():
                if len(path) == 3 and "id" in row and str(row["id"]) in seen:
                    line = layer.text.count("\n", 0, yamledit.node_at(yamltree.parse(layer.text), path).start) + 1
                    raise Refusal(f"{layer.path}, line {line}: a second row has the id {row['id']}. Remove one.")
                seen.add(str(row.get("id")))
