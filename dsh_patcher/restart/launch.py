"""How a DSH was started, so that it can be started again in just that way; and how one is stopped."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import IO, Any

import psutil

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import Host
from dsh_patcher.dsh.processes import Server, script_in
from dsh_patcher.files.pids import alive
from dsh_patcher.profile import keys
from dsh_patcher.redact import Secrets
from dsh_patcher.refusal import Refusal
from dsh_patcher.restart.outcome import is_our_overlay
from dsh_patcher.waiting import wait_for

# DSH's launcher takes these only before the app's own options.
_LAUNCHER_OPTIONS = ("--profile", "--patch", "--from-default-profile")
# How those of Node's options begin that change the way in which modules are found or read.
_MODULE_HOOKS = ("-r", "--require", "--import", "--loader", "--experimental", "-C", "--conditions", "--preserve-sym")


def override(name: str, server: Server) -> str | None:
    """DSH hides the user's DSH_* variables from its agent, so they are read from DSH's own environment too."""
    return os.environ.get(name) or server.env.get(name)


def detached() -> dict[str, Any]:
    """Popen arguments for a process that outlives us."""
    if sys.platform == "win32":
        # A console with no window, which its children share. With no console at all, each of them would open a window.
        return {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
    return {"start_new_session": True}


@dataclass
class Launch:
    exe: str
    argv: list[str]
    cwd: str
    env: dict[str, str] = field(repr=False)
    args_at: int | None  # where DSH's own arguments begin; None for a command that is not DSH itself
    umask: int = -1  # -1 keeps ours
    priority: int | None = None

    @classmethod
    def of(cls, server: Server) -> "Launch":
        """As the process was started, less an earlier restart's overlay and the option that wipes the profile."""
        cwd = os.path.abspath(override("DSH_CWD", server) or server.cwd)  # noqa: PTH100
        args_at = server.entry_at + 1 if server.host else None
        launch = cls(server.exe, [*server.argv], cwd, server.env, args_at, priority=int(server.process.nice()))
        with suppress(OSError, IndexError):  # only Linux tells
            launch.umask = int(re.findall(r"Umask:\s*(\d+)", Path(f"/proc/{server.pid}/status").read_text())[0], 8)
        for span, name, value in reversed(launch._launcher_options()[0]) if args_at else []:
            if name == "--from-default-profile" or (name == "--patch" and is_our_overlay(Path(value))):
                del launch.argv[span]
        return launch

    def with_command(self, command: str | None) -> "Launch":
        if not command or not command.strip():
            return self
        try:
            argv = shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
        except ValueError as error:
            raise Refusal(f"DSH_RESTART_CMD cannot be split into words ({error}). Mend its quotes.") from None
        is_path = Path(argv[0]).name != argv[0]
        exe = str(Path(self.cwd, argv[0])) if is_path else shutil.which(argv[0], path=self.env.get("PATH")) or argv[0]
        launch = replace(self, exe=exe, argv=argv, args_at=None)
        if Host.at(Path(exe)):
            launch.args_at = 1
        elif launch.script and Host.at(Path(self.cwd, launch.script)):
            launch.args_at = argv.index(launch.script, 1) + 1
        return launch

    def with_port(self, port: int) -> "Launch":
        """Puts a port in place of `--port 0`, so that an open page finds the new DSH."""
        argv = [str(port) if pair == ("--port", "0") else pair[1] for pair in pairwise(["", *self.argv])]
        return replace(self, argv=[f"--port={port}" if word == "--port=0" else word for word in argv])

    def with_overlay(self, overlay: Path) -> "Launch":
        """The overlay comes after the user's own, and so overrides them."""
        end = self._launcher_options()[1]
        return replace(self, argv=[*self.argv[:end], "--patch", str(overlay), *self.argv[end:]])

    @property
    def runs_node(self) -> bool:
        return Path(self.exe).stem in ("node", "nodejs")

    @property
    def script(self) -> str:
        return script_in(self.argv, self.cwd) if self.runs_node else ""

    @property
    def has_module_hooks(self) -> bool:
        options = [*self.argv[: self.args_at], *self.env.get("NODE_OPTIONS", "").split()]
        return any(option.startswith(_MODULE_HOOKS) for option in options)

    def bare_program(self) -> list[str]:
        """DSH's program, with no option for Node but the loader that its source form needs."""
        entry = self.argv[1 : self.args_at][-1:]
        return [self.argv[0], *(["--import", "tsx/esm"] if self.script.endswith(".ts") else []), *entry]

    def overlays(self) -> list[str]:
        return [value for _, name, value in self._launcher_options()[0] if name == "--patch"]

    def app_options(self) -> list[str]:
        return self.argv[self._launcher_options()[1] :]

    def _launcher_options(self) -> tuple[list[tuple[slice, str, str]], int]:
        """The place in argv, the name and the value of each, and where they end."""
        assert self.args_at is not None
        options, at = [], self.args_at
        if at < len(self.argv) and not self.argv[at].startswith("-"):  # the profile, as in `dsh web`
            at += 1
        while at < len(self.argv) and self.argv[at].partition("=")[0] in _LAUNCHER_OPTIONS:
            span = slice(at, at + (1 if "=" in self.argv[at] else 2))
            name, _, value = "=".join(self.argv[span]).partition("=")
            options.append((span, name, value))
            at = span.stop
        return options, at

    def start(self, log: IO[bytes]) -> psutil.Popen:
        options = {"executable": self.exe, "cwd": self.cwd, "env": self.env, "umask": self.umask, **detached()}
        process = psutil.Popen(self.argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)
        with suppress(psutil.Error):  # only root may raise a priority
            process.nice(self.priority)
        return process

    def as_shell_command(self, home: Home) -> str:
        """For a person to start DSH by hand: in PowerShell on Windows, and in sh elsewhere."""
        # Each word is hidden by itself, so that none is taken for a key because of the one before it.
        words = list(map(self.secrets(home).hide, [self.cwd, str(home.root), self.exe, *self.argv[1:]]))
        if os.name == "nt":
            cwd, root, *command = ("'" + word.replace("'", "''") + "'" for word in words)
            return f"cd {cwd}; $env:DSH_HOME = {root}; & {' '.join(command)}"
        cwd, root, *command = map(shlex.quote, words)
        return f"cd {cwd} && DSH_HOME={root} {' '.join(command)}"

    def secrets(self, home: Home) -> Secrets:
        return keys.find_secrets(home, self.env, Path(self.cwd), self.overlays() if self.args_at else [])


def ends_within(process: psutil.Process, seconds: float) -> bool:
    with suppress(Refusal):
        return wait_for(lambda: not alive(process), seconds, "it to end")
    return False


def stop(process: psutil.Process) -> None:
    for signal in (process.terminate, process.kill):
        with suppress(psutil.NoSuchProcess):
            signal()
        if ends_within(process, 10):  # DSH gives itself five seconds
            return
    raise Refusal(f"pid {process.pid} survived SIGKILL, so no second DSH was started")
