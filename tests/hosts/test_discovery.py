"""Finding DSH where each package manager puts it, and among the processes."""

import json
import subprocess

import psutil
import pytest

from dsh_patcher.dsh.processes import servers
from dsh_patcher.waiting import wait_for
from tests import releases
from tests.machine import write

ENTRY = f"{releases.CLI}/lib/bin.js"


def found(machine, *args, **options):
    return json.loads(machine.run("status", "--json", *args, code=1, **options)).get("host")


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


@pytest.fixture
def off_path(oldest):
    (oldest.bin / "dsh").unlink()
    return oldest


def test_dsh_is_found_with_no_command_on_path(off_path):
    assert "--host PATH" in off_path.run("status", code=1)
    link(off_path.folder / ".cache/pnpm/dlx/0123abcd/pkg" / releases.CLI, off_path.host.path)
    assert found(off_path) == str(off_path.host.path)


@pytest.mark.parametrize(
    ("name", "script"),
    [
        ("dsh.cmd", '@ECHO off\r\n"%_prog%"  "%dp0%\\..\\a b\\node_modules\\@deepseek-ai\\dsh\\lib\\bin.js" %*\r\n'),
        ("dsh.ps1", f'& "node$exe"  "$basedir/../a b/{ENTRY}" $args\n'),
        ("dsh", f'#!/bin/sh\nexec node FOLDER/plain/{ENTRY} "$@"\n'),
    ],
)
def test_a_shim_on_path_is_seen_through(off_path, tmp_path, name, script):
    for folder in (off_path.folder / "a b", tmp_path / "plain"):
        link(folder / releases.CLI, off_path.host.path)
    write(off_path.bin / name, script.replace("FOLDER", str(tmp_path))).chmod(0o755)
    assert found(off_path) == str(off_path.host.path)


def test_pnpms_own_shim_is_seen_through(off_path):
    path = f"{off_path.installation / 'node_modules/.bin'}:{off_path.env['PATH']}"
    assert found(off_path, env={"PATH": path}) == str(off_path.host.path)


def test_a_link_from_before_an_upgrade_loses_to_path_and_path_to_the_copy_that_runs(oldest, newest):
    link(newest.home.root / "profiles" / releases.CLI, oldest.host.path)
    assert found(newest) == str(newest.host.path)
    oldest.boot()
    assert found(oldest, env={"PATH": newest.env["PATH"]}) == str(oldest.host.path)
    assert found(newest) == str(newest.host.path)  # that DSH runs for another home


def test_several_copies_are_listed_and_the_one_named_is_remembered(off_path, newest):
    for name, machine in (("a", off_path), ("b", newest)):
        link(off_path.folder / ".npm/_npx" / name / releases.CLI, machine.host.path)
    listed = off_path.run("install", code=1)
    assert "--host PATH" in listed and releases.OLDEST in listed and releases.NEWEST in listed
    assert "holds no DSH" in off_path.run("install", "--host", off_path.workspace, code=1)
    off_path.run("install", "--host", newest.installation / ENTRY)
    assert releases.NEWEST in off_path.states(code=0)["dsh"]


def test_uninstall_cleans_the_home_after_dsh_itself_is_gone(oldest):
    oldest.install()
    away = oldest.installation.rename(oldest.installation.with_name("away"))
    try:
        oldest.run("uninstall")
    finally:
        away.rename(oldest.installation)
    assert not oldest.home.root.exists()


@pytest.mark.parametrize(
    ("args", "profile"),
    [(["acp"], "acp"), (["--profile", "acp"], "acp"), (["headless", "explain", "web"], "headless")],
)
def test_a_dsh_with_no_page_is_found_with_its_profile(newest, args, profile):
    options = {"env": newest.env, "cwd": newest.workspace, "stdin": subprocess.PIPE}
    with subprocess.Popen([newest.bin / "dsh", *args], **options) as dsh:
        try:
            wait_for((newest.home.root / "profiles" / profile).exists, 60, "DSH to make the profile")
            assert [(each.pid, each.profile) for each in servers(newest.home.root)] == [(dsh.pid, profile)]
        finally:
            dsh.kill()


def test_a_dsh_that_the_system_will_not_show_is_not_taken_for_stopped(oldest, monkeypatch):
    oldest.boot()
    pid, read = oldest.dsh.process.pid, psutil.Process.environ
    errors = [OSError(998, "Invalid access to memory location")]

    def environ(process):
        if process.pid == pid and errors:
            raise errors.pop()
        return read(process)

    monkeypatch.setattr(psutil.Process, "environ", environ)
    assert [(each.pid, each.env["HOME"]) for each in servers(oldest.home.root)] == [(pid, oldest.env["HOME"])]
    errors += [psutil.AccessDenied()] * 10
    assert [(each.pid, each.env) for each in servers(oldest.home.root)] == [(pid, {})]
