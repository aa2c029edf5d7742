"""What `status` makes of a report, and what it says of the default chat model."""

import json
import shutil
import subprocess
import time
from types import SimpleNamespace

import psutil
import pytest

from dsh_patcher.commands import running
from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.dsh.host import Host
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.dsh.processes import Server
from dsh_patcher.profile import plugin
from dsh_patcher.site import Site
from tests import releases
from tests.machine import write

ADDRESS = "http://localhost:11434/v1"
PASTE = {"on": True, "patched": True, "admitted": True, "modelGets": "pointer"}
ROUTE = {"provider": "ollama", "model": "eyes", "address": "http://localhost:11434"}


@pytest.fixture
def dsh(desk, monkeypatch):
    """An install with a process beside it, which gives each of `earlier` in turn and then `report`."""
    desk.run("install", "--provider", "ollama", "--model", "eyes")
    me, host = psutil.Process(), Host.at(desk.checkout)
    server = Server(me, 0, "node", ["node", "bin.js", "web"], str(desk.folder), {}, host, 1)
    chat = {"provider": "deepseek-official", "model": "flash", "getsImages": False}
    report = LiveStatus(me.pid, "web", plugin.build(), 0, {}, row={"id": PLUGIN, "name": PLUGIN}, tool=True)
    dsh = SimpleNamespace(server=server, earlier=[], report=report._replace(paste=PASTE, route=ROUTE, chat=chat))
    monkeypatch.setattr(Server, "started", time.time() + 1)
    monkeypatch.setattr(Site, "running_this_profile", [server])
    monkeypatch.setattr(Site, "ask_running", lambda _: dsh.earlier.pop(0) if dsh.earlier else [dsh.report])
    assert "up to date" in desk.run("status")
    return dsh


def test_both_languages_give_a_copy_the_same_build(desk):
    desk.run("install")
    (module,) = desk.home.plugin_dir.glob("lib-*/host/build.js")
    code = f"console.log((await import('{module.as_uri()}')).BUILD)"
    loaded = subprocess.check_output([releases.tools() / "node", "--input-type=module", "-e", code], text=True)
    assert loaded.strip() == plugin.build_of(desk.home.plugin_dir) == plugin.build()


def test_code_that_changed_on_disk_needs_a_restart_wherever_it_was_loaded_from(desk, dsh):
    copy = shutil.copytree(desk.home.plugin_dir, desk.home.profile_dir / "node_modules" / PLUGIN)
    assert "up to date" in desk.run("status")
    write(next(copy.glob("lib-*/paste/paste.js")), "// An update\n")
    assert "restart needed" in desk.run("status")
    dsh.report = dsh.report._replace(row={"id": "mine", "name": "./index.js"}, folder=str(desk.home.plugin_dir))
    assert "up to date" in desk.run("status")


@pytest.mark.parametrize(
    "change", [(f"id: {PLUGIN}", "id: another"), (ADDRESS, "http://localhost:8080/v1")], ids=["row", "route"]
)
def test_a_report_of_other_config_counts_only_if_an_overlay_has_that_config(desk, dsh, change):
    loaded = desk.home.profile_patch.read_text()
    write(desk.home.profile_patch, loaded.replace(*change))
    said = desk.run("status", code=1)
    assert "has not loaded the config that is on disk" in said and "Paste works" not in said
    dsh.server.argv += ["--patch", str(write(desk.folder / "overlay.yml", loaded))]
    assert "Paste works" in desk.run("status")


def test_a_dsh_that_is_slow_or_booting_is_asked_again_until_the_deadline(desk, dsh, monkeypatch):
    silent, booting = dsh.report._replace(answered=False), dsh.report._replace(turns={"starting": True}, paste={})
    dsh.earlier = [[], [booting], [silent]]
    assert "Paste works" in desk.run("status")
    dsh.report = silent
    monkeypatch.setattr(running, "PATIENCE", 0.2)
    assert "Paste could not be checked" in desk.run("status", code=1)


@pytest.mark.parametrize(
    ("found", "step"),
    [
        ({"route": ROUTE | {"lastFailure": "MISREAD"}}, "test it again with `dsh-patcher doctor"),
        ({"paste": PASTE | {"decodingError": "no autoOrient"}}, "install DSH again"),
    ],
)
def test_a_wrong_reading_or_a_broken_decoder_is_a_failure_with_a_step(desk, dsh, found, step):
    dsh.report = dsh.report._replace(**found)
    said = desk.run("status", code=1)
    assert "Paste does not work yet" in said and step in said.splitlines()[-1]


def test_a_dsh_that_cannot_keep_images_local_is_not_said_to(desk, dsh):
    assert "default chat model" not in desk.run("status")
    for report in (dsh.report._replace(chat={}), dsh.report._replace(paste=PASTE | {"modelGets": "placeholder"})):
        dsh.report = report
        assert "gets images itself if it takes them" in desk.run("status")


def test_the_files_name_the_default_chat_model_unless_it_gets_no_image(desk):
    named = "The default chat model, deepseek-official"
    assert named in desk.run("install")
    assert named not in desk.run("install", "--provider", "ollama", "--model", "eyes")
    for model, gets_images in (("eyes", True), ("blind", False)):
        default = {"id": "agent-default-model", "config": {"provider": "ollama", "model": model}}
        write(desk.home.home_patch, json.dumps([default]))
        assert (f"The default chat model, ollama/{model}" in desk.run("status")) == gets_images
