"""What could not be seen is said to be unknown, with a step that settles it."""

import json
import os
import shutil
import time
from dataclasses import replace

import pytest

from dsh_patcher import __version__
from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.restart import health
from dsh_patcher.site import Site
from tests.machine import write
from tests.quick.test_restart_turns import STOCK
from tests.quick.test_status import ROUTE
from tests.quick.test_status import dsh as dsh
from tests.quick.test_what_is_meant import add_plugin

MOVES_LOGS = "- {id: session-persistence-jsonl, config: {root: /elsewhere}}"
SPOILERS = {
    "moves them": lambda overlay: write(overlay, MOVES_LOGS),
    "was edited": lambda overlay: os.utime(overlay, (time.time() + 60,) * 2),
    "is gone": lambda overlay: overlay.unlink(),
}


@pytest.mark.parametrize("spoil", SPOILERS.values(), ids=SPOILERS)
def test_the_logs_show_nothing_of_a_dsh_whose_overlay_may_have_moved_them(desk, dsh, monkeypatch, spoil):
    overlay = write(desk.folder / "overlay.yml", "[]")
    dsh.server.argv += ["--patch", overlay.name]
    monkeypatch.setattr(type(dsh.server), "started", overlay.stat().st_mtime - 0.01)  # Linux rounds it down
    monkeypatch.setattr(health, "turns_of", lambda *_: None)
    monkeypatch.setattr(Site, "ask_running", lambda _: [])
    desk.downgrade()
    assert health.busy_conversations(desk.home, dsh.server, STOCK) == {}
    desk.run("uninstall", "--dry-run")
    spoil(overlay)
    assert health.busy_conversations(desk.home, dsh.server, STOCK) is None
    assert "may hold one" in desk.refuses("uninstall")
    assert health.busy_conversations(desk.home, replace(dsh.server, argv=["node", "bin.js"]), STOCK) == {}


def test_stored_images_with_no_log_in_sight_may_be_in_a_conversation(desk):
    desk.downgrade().run("install")
    write(desk.home.root / "attachments/v1/objects/ab/abcd", "pixels")
    assert "may hold one" in desk.refuses("uninstall")


def test_a_copy_too_old_to_name_its_build_is_to_be_updated_and_only_then_restarted(desk, dsh):
    add_plugin(desk.home)
    dsh.report = dsh.report._replace(build="source", row={}, chat={})
    said = desk.run("install", "--restart")
    assert "No restart is needed" in said and "add the plugin again" in said.splitlines()[-1]
    assert "restart needed" not in desk.run("status")
    copy = desk.home.profile_dir / "node_modules" / PLUGIN
    shutil.copytree(desk.home.plugin_dir, copy, dirs_exist_ok=True)
    assert json.loads((copy / "package.json").read_text())["version"] == __version__
    assert "--restart" in desk.run("status").splitlines()[-1]


def test_a_refusal_with_no_known_cause_is_neither_a_failure_nor_a_success(desk, dsh):
    dsh.report = dsh.report._replace(route=ROUTE | {"lastFailure": "IN_DOUBT"})
    said = desk.run("status")
    assert "Paste works" not in said and "doctor" in said.splitlines()[-1] and "--live" in said.splitlines()[-1]


@pytest.mark.parametrize("config", ["{provider: !!js pick(), model: eyes}", "{provider: bailian, model: !!js pick()}"])
def test_a_default_chat_model_that_the_config_computes_may_get_images(desk, config):
    write(desk.home.home_patch, f"- id: agent-default-model\n  config: {config}\n")
    said = desk.run("install")
    assert "which your config computes, gets images itself if it takes them" in said and "pick()" not in said
