"""Copies the plugin into a home and mounts it in a profile."""

import re
import zlib
from functools import cache
from pathlib import Path
from typing import Any

from dsh_patcher import DATA
from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.dsh.host import read_manifest, resolve_package
from dsh_patcher.files.access import is_link
from dsh_patcher.files.snapshot import read_file
from dsh_patcher.files.transaction import Plan
from dsh_patcher.files.yamledit import KeyPath, Receipt
from dsh_patcher.files.yamltree import JS_EXPRESSION
from dsh_patcher.profile.config import Config
from dsh_patcher.refusal import Refusal

# These register deepseek_vision too, and a tool registered twice stops the boot.
_SAME_TOOL = re.compile(r"dsh-design-qa|dsh-deepseek-vision")


def row(home: Home) -> dict[str, Any]:
    """The row that mounts the plugin. It disables itself if the files are gone, since older DSH would not boot."""
    return _row_for(home, home.plugin_dir)


def _row_for(home: Home, folder: Path) -> dict[str, Any]:
    manifest = (folder / "package.json").relative_to(home.root).as_posix()
    is_missing = f"!process.getBuiltinModule('fs').existsSync(dshHomePath('{manifest}'))"
    return {"id": PLUGIN, "name": PLUGIN, "disabled": {JS_EXPRESSION: is_missing}}


@cache
def _sources() -> dict[str, bytes]:
    source = DATA / "vision"
    paths = [*sorted(source.glob("lib/**/*.*")), *sorted(source.glob("*.js")), source / "cordis.patch.yml"]
    return {path.relative_to(source).as_posix(): path.read_bytes() for path in [*paths, source / "package.json"]}


@cache
def build() -> str:
    return f"{zlib.crc32(b''.join(_sources().values())):08x}"


def plan_files(plan: Plan, home: Home) -> None:
    """Copies the plugin. Each build has its own folder and the manifest comes last, so DSH never loads half of one."""
    if _is_dependency(home):
        return
    wanted = _wanted_files(home)
    for path, content in wanted.items():
        plan.write(path, content)
    plan_remove_files(plan, home.plugin_dir, keep=set(wanted))


def installed_version(home: Home) -> str | None:
    """The version of the copy that this profile would load, whoever put it there."""
    folder = resolve_package(PLUGIN, home.profile_dir)
    return str(read_manifest(folder).get("version")) if folder else None


def is_current(home: Home) -> bool:
    return all(read_file(path) == content for path, content in _wanted_files(home).items())


@cache
def _wanted_files(home: Home) -> dict[Path, bytes]:
    folder = f"lib-{build()}/"
    wanted = {home.plugin_dir / name.replace("lib/", folder): content for name, content in _sources().items()}
    manifest = home.plugin_dir / "package.json"
    wanted[manifest] = wanted[manifest].replace(b"./lib/", f"./{folder}".encode())
    return wanted


def plan_remove_copies(plan: Plan, config: Config) -> None:
    """Removes this profile's own copy of the plugin, and with the last profile the shared one."""
    home = config.home
    if has_users_row(config):  # a row without its files would stop the boot
        return
    if home.plugin_dir != home.shared_plugin_dir and not _is_dependency(home):
        plan_remove_files(plan, home.plugin_dir)
    if not home.other_profiles():
        plan_remove_files(plan, home.shared_plugin_dir)


def _is_dependency(home: Home) -> bool:
    """Whether `dsh plugin add` has put the plugin in the folder where install would. Those files are pnpm's."""
    dependencies = read_manifest(home.profile_dir).get("dependencies") or {}
    return home.plugin_dir != home.shared_plugin_dir and PLUGIN in dependencies


def plan_remove_files(plan: Plan, folder: Path, keep: set[Path] | None = None) -> None:
    # The manifest goes first: without it our row switches itself off.
    paths = sorted(folder.rglob("*"), key=lambda path: path.name != "package.json")
    for link in filter(is_link, [folder, *filter(Path.is_dir, paths)]):
        raise Refusal(f"{link} is a link, where we keep files of our own. Remove it, then run this again.")
    for path in paths:
        if path.is_dir():
            plan.empty_folders.append(path)
        elif path not in (keep or ()):
            plan.write(path, None)
    plan.empty_folders.append(folder)


def mounted_by_user(config: Config) -> bool:
    return PLUGIN in config.bundles or has_users_row(config)


def has_users_row(config: Config) -> bool:
    """A row that names the plugin, but has another id than ours, or stands in a group or another file."""
    naming_it = [row for layer in config.layers for _, row in layer.inserted() if row.get("name") == PLUGIN]
    return len(naming_it) > len(_our_rows(config))


def has_row(config: Config) -> bool:
    return bool(_our_rows(config))


def _our_rows(config: Config) -> list[KeyPath]:
    return [path for path, row in config.profile_patch.inserted() if row.get("id") == PLUGIN and len(path) == 3]


def plan_row(plan: Plan, config: Config, wanted: bool) -> None:
    """Adds or removes our row. One that still looks for the plugin in another folder is replaced."""
    layer, home = config.profile_patch, config.home
    shared_row = _row_for(home, home.shared_plugin_dir)
    has_moved = row(home) != shared_row and shared_row in [each for _, each in layer.inserted()]
    while (has_moved or not wanted) and has_row(config):
        layer.remove(plan, _our_rows(config)[0], Receipt())
    if wanted and not has_row(config):
        layer.add(plan, [len(layer.data), "insert", 0], row(home))


def refuse_same_tool(config: Config) -> None:
    for name in filter(_SAME_TOOL.search, config.other_plugins()):
        raise Refusal(
            f"The plugin {name} registers deepseek_vision too, and DSH would not boot with both. Run `dsh plugin "
            f"--profile {config.home.profile} remove {name}`, or delete its row from {config.profile_patch.path}."
        )
