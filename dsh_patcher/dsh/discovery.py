"""Decides which installation of DSH serves a profile."""

import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from dsh_patcher.dsh import apps, managers, sealed
from dsh_patcher.dsh.home import Home, user_environment
from dsh_patcher.dsh.host import CLI, Host, resolve_package
from dsh_patcher.dsh.processes import Server, of_home
from dsh_patcher.refusal import Refusal

_SHIM_TARGET = r"""["']([^"'\n]*bin\.[jt]s)["']|([^"'\s]*bin\.[jt]s)"""
_SHIM_FOLDER = r"^(\$basedir\w*|%~?dp0%?)"
_RUNS_ELECTRON = re.compile(r"app\.asar|\.app/Contents|ELECTRON_RUN_AS_NODE")
_MAX_SHIM_CHARS = 8192
_MAX_LAUNCHER_BYTES = 1 << 18  # on Windows a Python command is a small program with its script at the end
_WINDOWS_PYTHON = re.compile(r'#!"?([A-Za-z]:/[^"\n]+python\.exe)')
_SITE_PACKAGES = ("lib/*/*-packages", "Lib/site-packages", "site-packages")


class NoHost(Refusal):
    pass


def find_host(home: Home, everywhere: list[Server], named: Path | None, remembered: str | None = None) -> Host:
    """An app's profile has the app's DSH. Any other has the one that is named, else runs, else is installed.

    `everywhere` is the running DSH of every home: they show which Node a copy runs on, and whether an app owns it.
    """
    running = of_home(everywhere, home.root)
    serving = [each for each in running if each.profile == home.profile]
    if not serving and (closed_app := apps.by_profile(home.root, home.profile)):
        return Host(home.profile_dir, "desktop", app=closed_app)
    hosts = (
        _distinct(each.host for each in serving if each.app)
        or _distinct([named_host(named)])
        or _distinct(each.host for each in serving)
        or _distinct(each.host for each in running if not each.app)
        or _distinct([_host_of(Path(remembered)) if remembered else None])
        or _installed(home)
        or _distinct(each.host for each in running)
    )
    if not hosts:
        raise NoHost(
            "No DSH was found: none runs for this home, and there is none on PATH, in this folder or in the package "
            "managers' folders. Start DSH or open its desktop app and run this again, or name it with --host PATH."
        )
    if len(hosts) > 1:
        listed = "".join(f"\n  {host}" for host in hosts)
        raise Refusal(f"Several copies of DSH could serve {home.root}. Pick one with --host PATH:{listed}")
    known = _distinct(each.host for each in everywhere if each.app) + _distinct(each.host for each in running)
    return next((host for host in known if host == hosts[0]), hosts[0])


def named_host(option: Path | None) -> Host | None:
    """The DSH that --host or DSH_REPO names."""
    source, path = ("--host", option) if option else ("DSH_REPO", os.environ.get("DSH_REPO"))
    if not path:
        return None
    if host := _host_of(Path(os.path.expanduser(path))):  # noqa: PTH111
        return host
    raise Refusal(f"{source} names {path}, which holds no DSH. Name its `dsh` command, package or checkout.")


def _installed(home: Home) -> list[Host]:
    """Prefers the copies on PATH and in this folder to those in the package managers' folders."""
    commands = [
        Path(command)
        for folder in os.get_exec_path()
        for name in ("dsh", "dsh.cmd", "dsh.ps1")
        if (command := shutil.which(name, path=folder))
    ]
    native = [command for command in commands if not _belongs_to_windows(command)]
    in_this_folder = Host.at(resolve_package(CLI, Path.cwd()) or Path.cwd())
    near = _distinct([_host_of(native[0]) if native else None, in_this_folder])
    # This link names the copy that last booted the home. It counts only while a package manager still has that copy.
    last_booted = _distinct([Host.at(home.root / "profiles")])
    if near and last_booted in ([], near):
        return near
    folders = list(managers.folders(user_environment()))
    if node := shutil.which("node"):
        folders += Path(node).resolve().parents[:2]
    managed = _distinct(Host.at(folder) for folder in folders if not _belongs_to_windows(folder))
    if near:
        return _distinct([*near, *(host for host in last_booted if host in managed)])
    return managed or last_booted or _distinct(map(_host_of, [*commands[:1], *folders]))


def _belongs_to_windows(path: Path) -> bool:
    """WSL has Windows' folders on its PATH. Only on Windows does npm write a .cmd shim beside a command."""
    return os.name != "nt" and ("AppData" in path.parts or os.access(path.parent / "dsh.cmd", os.F_OK))


def _host_of(path: Path) -> Host | None:
    """Like Host.at, but also follows the shims that package managers and apps put on PATH."""
    host = Host.at(path)
    if host or not path.is_file():
        return host
    with path.open("rb") as file:
        script = file.read(_MAX_LAUNCHER_BYTES).decode(errors="surrogateescape").replace("\\", "/")
    path = path.resolve()
    if "deepseek_harness_runtime" in script:
        targets = _sealed_behind(path, script)
    else:
        words = (quoted or bare for quoted, bare in re.findall(_SHIM_TARGET, script[:_MAX_SHIM_CHARS]))
        targets = [path.parent / re.sub(_SHIM_FOLDER, "./", word) for word in words]
    with suppress(OSError, ValueError):  # a script's words need not be valid paths
        host = next(filter(None, map(Host.at, targets)), None)
    app = apps.by_files(path) or (apps.DESKTOP if _RUNS_ELECTRON.search(script) else None)
    if host:
        return replace(host, app=host.app or app)
    return Host(path, "desktop", app=app) if app else None


def _sealed_behind(launcher: Path, script: str) -> list[Path]:
    """The executable in DeepSeek's wheel. On Windows pipx and uv copy its launcher, which still names their Python."""
    pythons = [Path(python) for python in _WINDOWS_PYTHON.findall(script)]
    for prefix in (command.parent.parent for command in (launcher, *pythons)):
        patterns = (f"{folder}/*/runtime/{sealed.NAME_PREFIX}*" for folder in _SITE_PACKAGES)
        if programs := [program for pattern in patterns for program in prefix.glob(pattern)]:
            return [min(programs, key=lambda program: len(program.name))]  # its helpers add a suffix
    return []


def _distinct(hosts: Iterable[Host | None]) -> list[Host]:
    return list(dict.fromkeys(host for host in hosts if host))
