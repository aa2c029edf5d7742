"""DSH in the desktop apps, on stand-ins, and the rule that picks the running DSH."""

import json
import re
import shutil

import pytest

from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.dsh.processes import servers
from dsh_patcher.files.pids import alive
from dsh_patcher.profile import plugin
from dsh_patcher.profile.config import Config
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.paste import STEPS
from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, TOOL
from tests import releases
from tests.hosts import stand_ins
from tests.machine import KEY, write

DRAWS_4821 = """
import crypto from 'node:crypto'
import { syncBuiltinESMExports } from 'node:module'
crypto.randomInt = () => 4821
syncBuiltinESMExports()
"""


def gates(machine):
    return {path: path.read_bytes() for folder in machine.gate_folders() for path in folder.iterdir() if path.is_file()}


@pytest.mark.parametrize(
    ("open_app", "name", "proven"),
    [
        (stand_ins.official, "DeepSeek's desktop app", ()),
        (stand_ins.anywhere_labs, "anywhere-labs", ()),
        (stand_ins.dataelement, "dataelement", ()),
        (stand_ins.dataelement_on_macos, "dataelement", ()),
        (stand_ins.tauri, "Tauri", STEPS),
    ],
)
def test_an_app_goes_from_nothing_to_an_answered_paste(newest, open_app, name, proven):
    dsh, stock = open_app(newest), gates(newest)
    if not proven:
        assert newest.states("doctor", code=1)["running plugin"].startswith("not found")
    said = newest.install("--restart")
    assert name in said.splitlines()[0] and f"profile {newest.home.profile} " in said and "Paste works" in said
    assert newest.paste_works(newest.chat(DEEPSEEK_ROUTE))
    states = newest.states("doctor", code=0)
    assert [step for step in STEPS if states.get(step) == "seen"] == list(proven)
    assert proven or states["running plugin"].startswith("asked")
    assert "open it again" in newest.run("restart", "--force", code=1)
    (server,) = servers(newest.home.root)
    by_pattern = {"DSH_PROCESS_PATTERN": max(server.argv, key=len), "DSH_HOME": newest.home.root}
    assert "open it again" in newest.run("restart", "--force", code=1, env=by_pattern)
    assert alive(dsh.process) and gates(newest) == stock
    assert newest.home.installed_profiles() == [newest.home]


def add_another_plugin(machine):
    """pnpm then clears every folder that it did not put in the profile's node_modules."""
    write(machine.folder / "other/package.json", '{"name": "other", "version": "1.0.0"}')
    write(machine.home.profile_dir / "pnpm-workspace.yaml", "nodeLinker: hoisted")  # as DSH sets up a profile
    releases.run(None, "pnpm", "add", f"file:{machine.folder}/other", env=machine.env, cwd=machine.home.profile_dir)
    assert not (machine.home.profile_dir / "node_modules" / PLUGIN).exists()


def test_the_official_app_keeps_the_plugin_through_pnpm_and_doctor_believes_only_the_running_one(newest):
    stand_ins.make_profile(newest, "desktop")
    newest.install("desktop")
    add_another_plugin(newest)
    assert "Start it" in newest.states("doctor", "desktop", code=1)["running plugin"]
    newest.env["NODE_OPTIONS"] = f"--import {write(newest.folder / 'number.mjs', DRAWS_4821).as_uri()}"
    stand_ins.official(newest)
    assert "was not called" in newest.run("doctor") and newest.vision.requests == []
    newest.vision.script = lambda _: Reply("It says 4,821.")
    assert newest.states("doctor", "--live", code=0)["live call"].startswith("read correctly")
    newest.vision.script = lambda _: Reply(f"no such key {KEY}", status=401)
    assert "no such key" in newest.states("doctor", "--live", code=1)["live call"]
    newest.run("revert")
    assert newest.states("doctor", code=1)["paste"].startswith("off")


def test_a_closed_apps_profile_or_home_is_set_up_without_patching_the_dsh_on_path(newest):
    stock = gates(newest)
    write(Home(newest.home.root, "tauri").manifest, "{}")
    assert "`dsh-patcher install tauri`" in newest.install("--no-patches")
    newest.run("uninstall")
    newest.install("tauri")
    assert "installed for the profile tauri" in newest.run("uninstall")
    newest.install(env={"DSH_HOME": newest.folder / "Library/Application Support/dsh-desktop/harness"})
    assert gates(newest) == stock
    newest.install()
    assert gates(newest) != stock and "nothing changed" in newest.run("install", "tauri")


def test_the_manuals_removal_by_hand_leaves_the_tauri_app_able_to_start(newest):
    stand_ins.make_profile(newest, "tauri")
    newest.install("tauri")
    shutil.rmtree(newest.home.plugin_dir)
    with pytest.raises(Refusal, match="UNRESOLVED"):
        stand_ins.tauri(newest)
    row = re.search(r"```yaml\n(.*?)```", (releases.ROOT / "docs/upgrade.md").read_text("utf-8"), re.S)[1]
    write(newest.home.profile_patch, newest.home.profile_patch.read_text().replace(row, ""))
    stand_ins.tauri(newest)
    assert TOOL not in json.dumps(newest.chat(DEEPSEEK_ROUTE).say()[0].body)


def test_the_desktop_row_of_an_earlier_release_is_replaced_and_uninstall_leaves_nothing(newest):
    desktop = Home(newest.home.root, "desktop")
    write(desktop.manifest, "{}")
    write(desktop.profile_patch, "[]\n")
    before = newest.snapshot()
    write(desktop.profile_patch, json.dumps([{"insert": [plugin.row("web")]}]) + "\n")
    newest.install("desktop")
    assert [row for _, row in Config(desktop).profile_patch.inserted()] == [plugin.row("desktop")]
    assert len(json.loads(desktop.record.read_bytes())["created"]) == 2  # the two node_modules
    newest.run("uninstall", "desktop")
    assert newest.snapshot() == before


def test_web_wins_while_it_runs_and_several_others_are_listed(newest):
    def taken(*args, **options):
        report = json.loads(newest.run("status", "--json", *args, code=1, **options))
        return report["home"], report["profile"]

    web, usual, stock = newest.home, str(newest.home.root), gates(newest)
    newest.install(env={"DSH_HOME": newest.folder / "earlier"})  # an earlier release patched an app's files too
    stand_ins.older_dataelement(newest, stand_ins.SPAWNS_DSH)
    elsewhere = str(newest.home.root)
    assert taken() == (elsewhere, "web")
    dsh = ("--host", newest.installation)
    assert taken("web", *dsh) == taken(*dsh, env={"DSH_HOME": usual}) == (usual, "web")
    other_user = newest.folder / "another user"
    assert taken(*dsh, env={"HOME": other_user}) == (str(other_user / ".dsh"), "web")

    assert gates(newest) != stock and "Nothing in DSH was patched" in newest.install() and gates(newest) == stock

    newest.home = web
    tauri = stand_ins.tauri(newest)
    listed = newest.run("install", code=1)
    assert f"pid {tauri.process.pid}" in listed and "profile tauri" in listed and elsewhere in listed
    assert not web.ours.exists() and taken(env={"DSH_HOME": usual}) == (usual, "tauri")
    newest.boot()
    assert taken() == (usual, "web")
