"""Finds the running DSH processes: those of the `dsh` command, and those inside desktop apps."""

import os
import re
import sys
import time
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise, permutations
from pathlib import Path
from typing import Any

import psutil

from dsh_patcher.dsh import apps, sealed
from dsh_patcher.dsh.apps import App
from dsh_patcher.dsh.home import home_named_by
from dsh_patcher.dsh.host import CLI, Host, resolve_package
from dsh_patcher.files.pids import alive

_RUNTIMES = ("node", "bun", "electron", sealed.NAME_PREFIX)
_ENTRY_NAME = re.compile(r"(^|[/\\])dsh([/\\]lib[/\\]bin\.js)?$")
_NODE_FLAGS_WITH_FILE = {"-r", "--require", "--import", "--loader", "--experimental-loader", "--env-file"}
_NODE_FLAGS_WITHOUT_SCRIPT = {"-e", "--eval", "-p", "--print", "-c", "--check", "--watch"}
_EMBEDDING_API = "runProfile"  # the function by which a program runs DSH inside itself
_MAX_SCRIPT_BYTES = 1 << 18
_READ_ATTEMPTS = 4


class Environment(dict[str, str]):
    """Variables whose names ignore case, as on Windows, where psutil gives them in upper case."""

    def __getitem__(self, name: str) -> str:
        return super().__getitem__(name.upper())

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).upper())

    def get(self, name: str, default: Any = None) -> Any:
        return super().get(name.upper(), default)


@dataclass
class Server:
    """A running DSH. Its psutil.Process remembers the start time, so a reused pid is never signalled."""

    process: psutil.Process
    parent: int
    exe: str
    argv: list[str]
    cwd: str  # this and env are empty if the system does not let us read them
    env: dict[str, str] = field(repr=False)
    host: Host | None
    entry_at: int  # argv[entry_at] is the entry file, and DSH's own arguments follow
    app: App | None = None  # the desktop app that started it, and that alone may restart it

    @property
    def pid(self) -> int:
        return self.process.pid

    @property
    def started(self) -> float:
        if sys.platform != "linux":
            return self.process.create_time()
        # psutil adds the boot time, which Linux rounds down to a whole second. Use the exact one.
        boot_time = time.time() - time.clock_gettime(time.CLOCK_BOOTTIME)
        return self.process.create_time() - psutil.boot_time() + boot_time

    @property
    def script(self) -> str:
        return _word(self.argv, self.entry_at)

    @property
    def args(self) -> list[str]:
        return self.argv[self.entry_at + 1 :]

    @property
    def is_embedded(self) -> bool:
        """Whether an app runs DSH inside its own process. Its command line then has no entry file of DSH's."""
        return self.app is not None and not self.script

    def option(self, name: str) -> list[str]:
        """Every value that the command line gives to this option."""
        words = [part for word in self.args for part in (word.split("=", 1) if word.startswith("--") else [word])]
        return [value for flag, value in pairwise(words) if flag == name]

    @property
    def overlays(self) -> list[Path]:
        return [Path(self.cwd, name) for name in self.option("--patch")]

    @property
    def home(self) -> Path | None:
        return home_named_by(self.env, Path(self.cwd)) if self.cwd else None

    @property
    def profile(self) -> str:
        """`dsh NAME ...` is short for `dsh --profile NAME ...`, and what follows may be a prompt."""
        if self.args and not self.args[0].startswith("-"):
            return self.args[0]
        return next(iter(self.option("--profile")), self.app.profile if self.app else "web")

    def __str__(self) -> str:
        ports = ", ".join(str(port) for _, port in listening(self.process)) or "none"
        owner = f", in {self.app.name}" if self.app else ""
        return f"pid {self.pid} (profile {self.profile}, port {ports}{owner})"


def listening(process: psutil.Process) -> list[tuple[str, int]]:
    with suppress(psutil.Error, OSError):
        sockets = process.net_connections("tcp")
        return [(each.laddr.ip, each.laddr.port) for each in sockets if each.status == psutil.CONN_LISTEN]
    return []


def servers(home: Path, pattern: str | None = None) -> list[Server]:
    """The home's DSH processes; or, given a pattern, its processes whose command line holds that text."""
    return of_home(all_servers(pattern), home)


def of_home(found: list[Server], home: Path) -> list[Server]:
    """A process that cannot be read, as when an administrator started it, is counted: it may be this home's."""
    return [server for server in found if server.home in (None, home)]


def all_servers(pattern: str | None = None) -> list[Server]:
    """The DSH processes of every home."""
    found = []
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):  # psutil lets some of Windows' errors through
            if server := _matching(pid, pattern) if pattern else _dsh_in(pid):
                found.append(server)
    extra = set()
    for parent, child in permutations(found, 2):
        if child.parent == parent.pid and child.home in (None, parent.home):
            # The child is DSH if the parent only launched it, or is Electron, which runs DSH in a utility process.
            # Otherwise the child is a helper, which the sealed executable runs as a copy of itself.
            is_launcher = pattern or (parent.app and not listening(parent.process))
            if is_launcher or "--type=utility" in " ".join(child.argv):
                extra.add(parent.pid)
                child.app = child.app or parent.app
                child.host = child.host and replace(child.host, app=child.app or child.host.app)
            else:
                extra.add(child.pid)
    return [server for server in found if server.pid not in extra]


def _matching(pid: int, pattern: str) -> Server | None:
    process = psutil.Process(pid)
    if pid == os.getpid() or pattern not in " ".join(process.cmdline()):
        return None
    server = _dsh_in(pid) or _read(process)  # the first also finds the app that owns it
    return server if _is_serving(server) or listening(process) else None


def _dsh_in(pid: int) -> Server | None:
    # This runs for every process, and on Linux a psutil.Process costs ten times as much as reading the link.
    program = os.readlink(f"/proc/{pid}/exe") if sys.platform == "linux" else psutil.Process(pid).exe()  # noqa: PTH115
    is_runtime = os.path.basename(program).lower().startswith(_RUNTIMES)  # noqa: PTH119
    if not (is_runtime or (program and apps.electron_resources(program) and listening(psutil.Process(pid)))):
        return None
    server = _read(psutil.Process(pid))
    if server.host:
        return server if _is_serving(server) else None
    found = _with_unreadable_entry(server) or _embedded(server)
    return found if found and listening(server.process) else None


def _is_serving(server: Server) -> bool:
    """Whether it is DSH, and not one of DSH's commands that end without booting a profile."""
    one_shot = server.args[:1] == ["plugin"] or any(arg.startswith("--dump-") for arg in server.args)
    return server.host is not None and not one_shot


def _with_unreadable_entry(server: Server) -> Server | None:
    """The process, if it names DSH's entry file, and that is inside an app's archive or was removed by an upgrade."""
    entry = Path(server.cwd, server.script)
    if not _ENTRY_NAME.search(server.script) or entry.exists():
        return None
    app = server.app or apps.by_files(entry)
    return replace(server, host=Host(Path(server.exe), "desktop", app=app)) if app else server


def _embedded(server: Server) -> Server | None:
    """The process as an app's DSH, if it runs DSH inside itself and not by DSH's command."""
    script, resources = Path(server.cwd, server.script), apps.electron_resources(server.exe)
    unreadable = Host(Path(server.exe), "desktop", app=apps.by_files(script))
    if script.match(apps.OFFICIAL_COMMAND):  # the user started this one, on the app's files
        return replace(server, host=unreadable)
    host, app = None, apps.by_launch(server.script, {})
    if _calls_embedding_api(script) or _EMBEDDING_API in " ".join(server.argv):
        host, app = Host.at(resolve_package(CLI, script.parent) or script), app or unreadable.app or apps.DESKTOP
    elif resources and not script.is_file():  # Electron's own processes name no script
        host, owner = Host.at(resources / "app"), apps.by_files(resources / "app")
        # Every Electron app has `app` or `app.asar`. One with a home of its own is known by that, and gives it only to
        # its DSH, though its main process may listen too.
        is_dsh = server.home and server.home.match(owner.home) if owner and owner.home else host
        app = owner if is_dsh else app
    if app and server.home and (server.home / "profiles" / app.profile).is_dir():
        return replace(server, host=replace(host or unreadable, app=app), entry_at=len(server.argv), app=app)
    return None


def _calls_embedding_api(script: Path) -> bool:
    is_small_file = script.is_file() and script.stat().st_size < _MAX_SCRIPT_BYTES
    return is_small_file and _EMBEDDING_API.encode() in script.read_bytes()


def script_in(argv: list[str], cwd: str) -> str:
    """The file that a Node command line runs, as it is written there, or nothing."""
    return _word(argv, _script_index(argv, cwd))


def _word(argv: list[str], index: int) -> str:
    return argv[index] if index < len(argv) else ""


def _script_index(argv: list[str], cwd: str) -> int:
    """The index of the first word after Node's own flags and their values."""
    at = 1
    while _word(argv, at).startswith("-") and argv[at] not in _NODE_FLAGS_WITHOUT_SCRIPT:
        flag, after = argv[at], _word(argv, at + 1)
        is_file = _ENTRY_NAME.search(after) or os.path.isfile(Path(cwd, after)) or "app.asar" in after  # noqa: PTH113
        takes_value = flag in _NODE_FLAGS_WITH_FILE or not ("=" in flag or after.startswith("-") or is_file)
        at += 2 if takes_value else 1
    return at


def _read(process: psutil.Process) -> Server:
    """The process with its launch. Its host is set only if it runs DSH's own entry file."""
    exe = process.exe()
    argv, cwd, env = _launch_of(process)
    parent = process.parent()  # not ppid: Windows keeps a dead parent's id, which another process may have by now
    is_sealed = Path(exe).name.startswith(sealed.NAME_PREFIX)
    at = 0 if is_sealed else _script_index(argv, cwd)
    app = apps.by_launch(_word(argv, at), env)
    if app and app.script and _word(argv, at + 1).endswith("bin.js"):  # the app's script passes on to DSH's entry
        at += 1
    entry = Path(exe) if is_sealed else Path(cwd, _word(argv, at))
    if env.get("pm_exec_path") and parent and "PM2" in parent.name():
        entry = Path(env["pm_exec_path"])  # pm2 loads it from a script of its own, and rewrites the command line
    server = Server(process, parent.pid if parent else 0, exe, argv, cwd, env, None, at, app)
    if os.path.isfile(entry) and (host := Host.at(entry)):  # noqa: PTH113
        server.app = app or (apps.DESKTOP if server.profile == apps.DESKTOP.profile else None)
        server.host = replace(host, running_node=None if is_sealed else exe, app=server.app or host.app)
    return server


def _launch_of(process: psutil.Process) -> tuple[list[str], str, dict[str, str]]:
    """Its command line, folder and environment. For a process of our user, what cannot be read comes back empty."""
    argv = []
    for _ in range(_READ_ATTEMPTS):  # reading a process fails now and then, above all as it starts or ends
        try:
            argv = process.cmdline()
            cwd, env = process.cwd(), process.environ()
        except (psutil.AccessDenied, OSError):
            if process.username() != psutil.Process().username():
                raise
        else:
            if cwd:
                return argv, cwd, Environment(env) if sys.platform == "win32" else env
        time.sleep(0.05)
    if not alive(process):
        raise psutil.NoSuchProcess(process.pid)
    return argv, "", {}
