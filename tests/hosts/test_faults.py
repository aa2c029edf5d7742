"""Kills, errors and runs that overlap."""

import errno
import itertools
import os
import shutil
import signal
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

from dsh_patcher import lifecycle
from dsh_patcher.dsh.client import Declined
from dsh_patcher.lifecycle import Options
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, TEXT_ROUTE, picture
from dsh_patcher.route.options import RouteOptions
from dsh_patcher.site import Site

OLD_GATES = ["dsh-llm-deepseek", "dsh-llm-pi-ai", "dsh-host-apiproxy", "dsh-mcp-client"]
NEW_GATES = ["dsh-api-session-controller", "dsh-subagent", "dsh-mcp-client", "dsh-acp"]
# Runs the installed command, and strikes just before its Nth rename or deletion. Of the plugin's many modules, which
# nothing reads until the manifest names their folder, every tenth counts.
SABOTEUR = """
import itertools, os, runpy, signal, sys
_, fault, remaining, *sys.argv = sys.argv
remaining = int(remaining)
modules = itertools.count()
def counts(path):
    if "/lib-" in path and os.path.lexists(path) and next(modules) % 10:
        return False
    if fault != "kill" and path.endswith(".lock"):  # with DSH's lock stuck, no undo could take it again
        return False
    return path.startswith(os.path.dirname(os.environ["HOME"])) and os.path.lexists(path)
def strike(event, args):
    global remaining
    if event in ("os.rename", "os.remove") and counts(str(args[0])):
        remaining -= 1
        if remaining == -1:
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(int(fault), os.strerror(int(fault)), args[0])
sys.addaudithook(strike)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


def sabotaged(fault, write_number):
    return {"wrapper": [sys.executable, "-c", SABOTEUR, str(fault), str(write_number)]}


def what_dsh_reads(machine):
    home = machine.home
    files = [home.settings, home.profile_patch, home.choices, home.plugin_dir / "package.json"]
    files += [folder / "index.js" for folder in machine.gate_folders()]
    return tuple(path.exists() and path.read_bytes() for path in files)


@contextmanager
def booted_copy(machine):
    real, copy = machine.home.root, machine.folder / "booted"
    shutil.copytree(real, copy, ignore=shutil.ignore_patterns("*.lock"))  # or each saved setting waits on a dead lock
    machine.env["DSH_HOME"] = str(copy)
    machine.boot()
    machine.env["DSH_HOME"] = str(real)
    yield
    machine.dsh.process.kill()
    machine.dsh.stop()
    shutil.rmtree(copy)


def no_conversation_sticks(machine):
    """A paste is refused outright, or it and the next turn both reach the model."""
    with booted_copy(machine):
        for route in (DEEPSEEK_ROUTE, TEXT_ROUTE):
            chat = machine.chat(route)
            with suppress(Declined):
                assert not chat.say(picture())[-1].images
            assert not chat.say()[-1].images


def test_after_a_kill_at_any_write_dsh_works_and_a_rerun_or_an_uninstall_finishes(machine):
    machine.add_route()
    site, url = Site(machine.home, machine.installation), machine.vision.url
    plans = {
        "install": lambda: lifecycle.plan_install(site, Options(RouteOptions("bailian", base_url=url))),
        "uninstall": lambda: lifecycle.plan_uninstall(site),
    }
    stock, booted = machine.snapshot(), set()
    machine.run("install", "--base-url", url, "--host", machine.installation)
    expected = {"uninstall": stock, "install": machine.snapshot()}
    # What an install is, stated apart from the code that makes one.
    changed = {path for path, state in expected["install"].items() if stock.get(path) != state}
    gates = OLD_GATES if machine.host.reads_settings_file else NEW_GATES
    assert {path for path in changed if not path.is_relative_to(machine.home.root)} == {
        Path(f"{machine.gate_file(package)}{suffix}") for package in gates for suffix in ("", ".dsh-patcher.orig")
    }
    assert changed >= {machine.home.profile_patch, machine.home.choices, machine.home.plugin_dir / "package.json"}
    with booted_copy(machine):
        assert machine.paste_reaches_vision()

    def finish(command):
        lifecycle.carry_out(machine.home, plans[command])
        assert machine.snapshot() == expected[command]

    for command, opposite, options in ("uninstall", "install", []), ("install", "uninstall", ["--base-url", url]):
        finish(opposite)
        for number in itertools.count():
            process = machine.start(command, *options, "--host", machine.installation, **sabotaged("kill", number))
            process.communicate()
            if process.returncode != -signal.SIGKILL:
                break
            if (state := what_dsh_reads(machine)) not in booted:
                booted.add(state)
                no_conversation_sticks(machine)
            if number % 2:
                finish(command)
            finish(opposite)
        assert process.returncode == 0 and number > 20


def test_an_error_at_a_write_is_undone_and_explained(oldest):
    oldest.add_route()
    before = oldest.snapshot()
    for code, number in (errno.EACCES, 0), (errno.ENOSPC, 15):
        assert f"{os.strerror(code)}. " in oldest.install(code=1, **sabotaged(code, number))
        assert oldest.snapshot() == before


def test_eight_installs_at_once_all_succeed_and_make_one(machine):
    machine.run("install")
    alone = machine.snapshot()
    machine.run("uninstall")
    runs = [machine.start("install") for _ in range(8)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0] * 8, outputs
    assert machine.snapshot() == alone
