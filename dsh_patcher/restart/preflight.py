"""Everything that can be known to go wrong, found before DSH is stopped."""

import os
import re
import shutil
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

from dsh_patcher import anchors, catalog, keys, patches
from dsh_patcher.config import Config, ConfigFile
from dsh_patcher.home import PLUGIN, Home
from dsh_patcher.host import SCOPE, resolve_package
from dsh_patcher.processes import Server, listening
from dsh_patcher.redact import redact
from dsh_patcher.report import Finding, Refusal
from dsh_patcher.restart.launch import Launch
from dsh_patcher.restart.supervisors import supervisor_command
from dsh_patcher.syntax import invalid_files
from dsh_patcher.transaction import Plan

DOUBT = "in doubt"
_DUMP_SECONDS = 60


def check(home: Home, server: Server, launch: Launch, force: bool) -> list[Finding]:
    """One finding a check. --force passes a doubt, but never the certainty that DSH could not come back."""
    certain: dict[str, Callable[[], Iterator[str]]] = {
        "launch": lambda: _launch(server, launch),
        "settings": lambda: _settings(home, server),
        "layers": lambda: _layers(home, server, launch),
        "patched files": lambda: _patched_files(server),
    }
    doubtful: dict[str, Callable[[], Iterator[str]]] = {
        "keys": lambda: _keys(home, server),
        "supervisor": lambda: filter(None, [supervisor_command(server)]),
        "port": lambda: iter([] if listening(server.process) else ["it listens on none, so its health cannot be told"]),
    }
    findings = []
    for subject, run in {**certain, **doubtful}.items():
        try:
            problems = redact("; ".join(run()), server.env)
        except (Refusal, OSError) as error:
            problems = str(error)
        if not problems:
            findings.append(Finding(subject, "checked"))
        elif subject in certain or (subject == "supervisor" and server.pid == 1):
            findings.append(Finding(subject, "blocks the restart", problems, False))
        else:
            findings.append(Finding(subject, DOUBT, problems, None if force else False))
    return findings


def _launch(server: Server, launch: Launch) -> Iterator[str]:
    if hasattr(os, "geteuid") and server.process.uids().effective != os.geteuid():
        yield f"DSH runs as {server.process.username()} and would come back as someone else; run this as that user"
    if not Path(launch.cwd).is_dir():
        yield f"its folder {launch.cwd} is gone; set DSH_CWD"
    if not shutil.which(launch.exe):
        yield f"its executable {launch.exe} is gone; set DSH_RESTART_CMD"
    elif Path(launch.exe).stem == "node":
        version = subprocess.run([launch.exe, "--version"], capture_output=True, text=True).stdout.strip()
        major, minor = map(int, [*re.findall(r"\d+", version), "0", "0"][:2])
        if not (major >= 24 or (major == 22 and minor >= 19)):
            yield f"{launch.exe} is Node {version}, and DSH needs 22.19 or a later 22, or 24 and later"
    if launch.argv == server.argv and not _names_its_entry(server, launch):
        yield "its command line was overwritten, or names no entry file from its folder; set DSH_RESTART_CMD"


def _names_its_entry(server: Server, launch: Launch) -> bool:
    return not server.entry_at or Path(launch.cwd, *server.argv[server.entry_at :][:1]).is_file()


def _settings(home: Home, server: Server) -> Iterator[str]:
    config = Config(Plan(), home)
    for file in (config.settings, keys.credentials(home)):
        try:
            file.data  # noqa: B018
        except Refusal as refusal:
            yield str(refusal)


def _layers(home: Home, server: Server, launch: Launch) -> Iterator[str]:
    config = Config(Plan(), home)
    overlays = [ConfigFile(config.plan, Path(launch.cwd, name), True) for name in server.option("--patch")]
    for layer in (*config.layers, *overlays):
        for _, row in layer.inserted():
            if (
                not row.get("disabled")
                and not config.is_disabled(row.get("id", ""))
                and not _resolves(home, server, layer, str(row.get("name")))
            ):
                yield f"{layer.path} mounts {row.get('name')}, which is not there"
    if not (
        server.host and shutil.which(server.exe) and Path(launch.cwd).is_dir() and _names_its_entry(server, launch)
    ):
        return
    # DSH itself composes the layers, with the same Node flags and overlays.
    flags = [flag for flag in server.argv[1 : server.entry_at + 1] if not flag.startswith("--inspect")]
    command = [
        server.exe,
        *flags,
        "--profile",
        home.profile,
        *(f"--patch={each.path}" for each in overlays),
        "--dump-config",
    ]
    try:
        dump = subprocess.run(command, cwd=launch.cwd, env=launch.env, capture_output=True, timeout=_DUMP_SECONDS)
    except subprocess.TimeoutExpired:
        yield f"DSH did not compose its layers in {_DUMP_SECONDS} s"
        return
    if dump.returncode:
        errors = re.findall(r"^\w*Error.*|^error.*", dump.stderr.decode(errors="replace"), re.M)
        yield f"DSH cannot compose them: {errors[0] if errors else f'exit status {dump.returncode}'}"
    ids = re.findall(r"^- id: (.+)$", dump.stdout.decode(errors="replace"), re.M)
    for twice in sorted({each for each in ids if ids.count(each) > 1}):
        yield f"two rows have the id {twice}; remove one from a cordis.patch.yml"


def _resolves(home: Home, server: Server, layer: ConfigFile, name: str) -> bool:
    if name.startswith(".") or Path(name).is_absolute():
        return any((folder / name).exists() for folder in (layer.path.parent, home.profile_dir))
    if ":" in name or (name.startswith(SCOPE) and not (server.host and server.host.editable)):
        return True  # built in, or inside a sealed executable: left to DSH
    package = "/".join(name.split("/")[: 2 if name.startswith("@") else 1])
    return bool(
        resolve_package(package, home.profile_dir) or (package != PLUGIN and server.host and server.host.has(package))
    )


def _patched_files(server: Server) -> Iterator[str]:
    if server.host:
        files = {path: path.read_bytes().decode(errors="replace") for path in patches.gate_files(server.host)}
        marked = {path: code for path, code in files.items() if anchors.marked_anchors(code)}
        node = server.exe if shutil.which(server.exe) else None
        for path in invalid_files(node, marked):
            yield f"{path} does not parse; run `dsh-patcher --revert-patches`, or reinstall DSH"


def _keys(home: Home, server: Server) -> Iterator[str]:
    if not server.env:
        config = Config(Plan(), home)
        names = {catalog.key_variable(config, provider) for provider in (catalog.DEEPSEEK, *config.routes)}
        yield f"its environment reads as empty, so these could be lost: {', '.join(sorted(filter(None, names)))}"
