"""One installation of DSH: its packages, and the command that starts it."""

import json
import os
import shutil
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from dsh_patcher.dsh import apps, sealed
from dsh_patcher.dsh.apps import App
from dsh_patcher.refusal import Refusal

SCOPE = "@deepseek-ai/"
CLI = SCOPE + "dsh"
# DSH resolves a row's package from the bundle that lists it.
_BUNDLES = (SCOPE + "dsh-base", SCOPE + "dsh-web-app")


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / "package.json").read_bytes())
    except (OSError, ValueError):
        return {}
    return manifest if isinstance(manifest, dict) else {}


def resolve_package(name: str, start: Path) -> Path | None:
    """Node's own look-up: the nearest node_modules, with links followed."""
    for folder in chain([start], start.parents):
        if os.access(f"{folder}/node_modules/{name}/package.json", os.F_OK):
            return (folder / "node_modules" / name).resolve()
    return None


@dataclass(frozen=True)
class Host:
    """The kind "desktop" is an app's DSH whose files cannot be read, as in an asar archive, or were not found."""

    path: Path  # the CLI package's folder, the sealed executable, or whatever stands for the app
    kind: Literal["package", "checkout", "sealed", "desktop"]
    running_node: str | None = field(default=None, compare=False)
    app: App | None = field(default=None, compare=False)  # the desktop app that owns these files
    _resolved: dict[str, list[Path]] = field(default_factory=dict, compare=False, repr=False)  # folders() caches here

    @classmethod
    def at(cls, path: Path) -> "Host | None":
        """The DSH that a path names: an entry file, a package, a folder that holds one, or a checkout."""
        path = path.resolve()
        if path.name.startswith(sealed.NAME_PREFIX) and path.is_file():
            return cls(path, "sealed", app=apps.by_files(path))
        folders = [path, path / "apps/cli", path / "node_modules" / CLI, path / "lib/node_modules" / CLI]
        for folder in [path.parent.parent] if path.name in ("bin.js", "bin.ts") else folders:
            if read_manifest(folder).get("name") == CLI:
                folder = folder.resolve()
                in_checkout = folder.parts[-2:] == ("apps", "cli") and (folder.parents[1] / "packages").is_dir()
                return cls(folder, "checkout" if in_checkout else "package", app=apps.by_files(folder))
        return None

    def __str__(self) -> str:
        if self.kind == "desktop":
            return f"inside {(self.app or apps.DESKTOP).name}"
        return f"{self.version(CLI)} ({self.app.name if self.app else self.kind}) at {self.path}"

    @property
    def is_unpacked(self) -> bool:
        return self.kind in ("package", "checkout")

    @property
    def editable(self) -> bool:
        """Whether we may patch it."""
        return self.is_unpacked and self.app is None

    @property
    def reads_settings_file(self) -> bool:
        """Whether it keeps settings in settings.yaml. Later releases keep them in the profile's rows."""
        return self.has(SCOPE + "dsh-settings-file")

    @property
    def node(self) -> str | None:
        return self.running_node or shutil.which("node")

    def folders(self, package: str) -> list[Path]:
        """Every copy of a package that this installation can load."""
        if not self.is_unpacked:
            return []
        if package == CLI:
            return [self.path]
        if package in self._workspace:
            return [self._workspace[package]]
        if package not in self._resolved:
            copies = (resolve_package(package, root) for root in self._lookup_roots)
            self._resolved[package] = list(dict.fromkeys(filter(None, copies)))
        return self._resolved[package]

    def read(self, package: str, file: str) -> bytes | None:
        if self.kind == "sealed":
            return self._archive.read(f"node_modules/{package}/{file}")
        paths = (folder / file for folder in self.folders(package))
        return next((path.read_bytes() for path in paths if path.is_file()), None)

    def version(self, package: str) -> str:
        return str(json.loads(self.read(package, "package.json") or "{}").get("version", "of unknown version"))

    def has(self, package: str) -> bool:
        return bool(self.folders(package)) or self.read(package, "package.json") is not None

    def replaced_since(self, moment: float) -> bool:
        """Whether DSH was upgraded after that time. An upgrade replaces the package's folder."""
        return self.is_unpacked and self.path.stat().st_mtime > moment

    def command(self) -> list[str]:
        """The start of a command line that runs this DSH."""
        if self.kind == "sealed":
            return [str(self.path)]
        if self.kind == "desktop":
            raise Refusal(f"The DSH {self} can be started only by that app. Name another DSH with --host PATH.")
        if self.node is None:
            raise Refusal(f"There is no `node` on PATH to start {self.path} with. Put DSH's Node on PATH.")
        if self.kind == "checkout" and not (self.path / "lib/bin.js").exists():
            return [self.node, "--import", "tsx/esm", str(self.path / "src/bin.ts")]
        return [self.node, str(self.path / "lib/bin.js")]

    @cached_property
    def _lookup_roots(self) -> list[Path]:
        """The folders that DSH resolves its packages from."""
        bundles = [folder for name in _BUNDLES if (folder := resolve_package(name, self.path))]
        adapter = self._workspace.get(SCOPE + "dsh-llm-pi-ai")
        return [self.path, *bundles, *([adapter] if adapter else [])]

    @cached_property
    def _workspace(self) -> dict[str, Path]:
        """A checkout's packages, by name."""
        folders = self.path.parents[1].glob("packages/*/*") if self.kind == "checkout" else []
        return {read_manifest(folder).get("name", ""): folder for folder in folders}

    @cached_property
    def _archive(self) -> sealed.Archive:
        return sealed.Archive(self.path)
