"""Copies the plugin into a home and mounts it in a profile."""

import zlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from dsh_patcher import DATA
from dsh_patcher.dsh.apps import PROFILES_WITH_OWN_PLUGINS
from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.dsh.host import read_manifest, resolve_package
from dsh_patcher.files.access import is_link
from dsh_patcher.files.snapshot import read_file
from dsh_patcher.files.transaction import Plan
from dsh_patcher.files.yamledit import KeyPath, Receipt
from dsh_patcher.files.yamltree import JS_EXPRESSION
from dsh_patcher.profile.config import Config
from dsh_patcher.refusal import Refusal


def row(profile: str = "web") -> dict[str, object]:
    """The row that mounts the plugin. It disables itself if the files are gone, since older DSH would not boot."""
    manifest = f"'profiles/node_modules/{PLUGIN}/package.json'"
    if profile in PROFILES_WITH_OWN_PLUGINS:  # process.type is set inside Electron, where only the own copy loads
        manifest = f"process.type ? 'profiles/{profile}/node_modules/{PLUGIN}/package.json' : {manifest}"
    is_missing = f"!process.getBuiltinModule('fs').existsSync(dshHomePath({manifest}))"
    return {"id": PLUGIN, "name": PLUGIN, "disabled": {JS_EXPRESSION: is_missing}}


@cache
def _sources() -> dict[str, bytes]:
    source = DATA / "vision"
    paths = [*sorted(source.glob("lib/**/*.*")), *sorted(source.glob("*.js")), source / "cordis.patch.yml"]
    depth = len(source.parts)  # relative_to() would take longer than reading the files
    return {"/".join(path.parts[depth:]): path.read_bytes() for path in [*paths, source / "package.json"]}


@cache
def build() -> str:
    """The build that we install."""
    return _checksum(content for name, content in _sources().items() if name.startswith("lib/"))


def build_of(package: Path) -> str:
    """A checksum of the code in a copy of the plugin. vision/lib/host/build.js reports the same of what DSH loaded."""
    code = (package / str(read_manifest(package).get("main"))).parent
    return _checksum(path.read_bytes() for path in code.rglob("*") if path.is_file())


def _checksum(contents: Iterable[bytes]) -> str:
    return f"{sum(map(zlib.crc32, contents)) % 2**32:08x}"


@cache
def _wanted_files(folder: Path) -> dict[Path, bytes]:
    """Each build's code has its own folder and the manifest comes last, so DSH never loads half of an update."""
    code = f"lib-{build()}/"
    wanted = {folder / name.replace("lib/", code): content for name, content in _sources().items()}
    wanted[folder / "package.json"] = _sources()["package.json"].replace(b"./lib/", f"./{code}".encode())
    return wanted


def _own_copies(home: Home) -> list[Path]:
    """The copy in the profile's own node_modules, if an app needs one and `dsh plugin add` has not put one there.

    pnpm moves it away when it next changes the profile, so the shared copy is kept too.
    """
    is_pnpms = PLUGIN in (read_manifest(home.profile_dir).get("dependencies") or {})
    needed = home.profile in PROFILES_WITH_OWN_PLUGINS and not is_pnpms
    return [home.profile_dir / "node_modules" / PLUGIN] if needed else []


def plan_files(plan: Plan, home: Home) -> None:
    for folder in (home.plugin_dir, *_own_copies(home)):
        wanted = _wanted_files(folder)
        for path, content in wanted.items():
            plan.write(path, content)
        plan_remove_files(plan, folder, keep=set(wanted))


def is_current(home: Home) -> bool:
    copies = map(_wanted_files, (home.plugin_dir, *_own_copies(home)))
    return all(read_file(path) == content for wanted in copies for path, content in wanted.items())


def installed_version(home: Home) -> str | None:
    """The version of the copy that this profile would load, whoever put it there."""
    folder = resolve_package(PLUGIN, home.profile_dir)
    return str(read_manifest(folder).get("version")) if folder else None


def plan_remove_copies(plan: Plan, config: Config) -> None:
    """Removes this profile's own copy of the plugin, and with the last profile the shared one."""
    home = config.home
    if not has_users_row(config):  # a row without its files would stop the boot
        for folder in _own_copies(home) + ([] if home.other_profiles() else [home.plugin_dir]):
            plan_remove_files(plan, folder)


def plan_remove_files(plan: Plan, folder: Path, keep: set[Path] | None = None) -> None:
    # The manifest goes first: without it our row disables itself.
    paths = sorted(folder.rglob("*"), key=lambda path: path.name != "package.json")
    for link in filter(is_link, [folder, *filter(Path.is_dir, paths)]):
        raise Refusal(f"{link} is a link, where we keep files of our own. Remove it, then run this again.")
    for path in paths:
        if path.is_dir():
            plan.empty_folders.append(path)
        elif path not in (keep or ()):
            plan.write(path, None)
    plan.empty_folders.append(folder)


def is_mounted(config: Config) -> bool:
    return has_row(config) or mounted_by_user(config)


def will_load(config: Config) -> bool:
    """Whether the files mount a copy of the plugin that is there, and leave it switched on."""
    return is_mounted(config) and not config.is_disabled(PLUGIN) and installed_version(config.home) is not None


def mounted_by_user(config: Config) -> bool:
    return PLUGIN in config.bundles or has_users_row(config)


def has_users_row(config: Config) -> bool:
    """Whether a row names the plugin but has another id than ours, or stands in a group or another file."""
    naming_it = [row for layer in config.layers for _, row in layer.inserted() if row.get("name") == PLUGIN]
    return len(naming_it) > len(_our_rows(config))


def has_row(config: Config) -> bool:
    return bool(_our_rows(config))


def _our_rows(config: Config) -> list[KeyPath]:
    return [path for path, row in config.profile_patch.inserted() if row.get("id") == PLUGIN and len(path) == 3]


def plan_row(plan: Plan, config: Config, wanted: bool) -> None:
    """Adds or removes our row. In an app's profile, it replaces one that knows only the shared copy."""
    layer, ours = config.profile_patch, row(config.home.profile)
    is_outdated = ours != row() and any(each == row() for _, each in layer.inserted())
    while (is_outdated or not wanted) and has_row(config):
        layer.remove(plan, _our_rows(config)[0], Receipt())
    if wanted and not has_row(config):
        layer.add(plan, [len(layer.data), "insert", 0], ours)
