"""A command changes only the home and profile that the user meant, and takes nothing from a plugin that stays."""

import json
import os
import shutil

import psutil
import pytest
from click.testing import CliRunner

from dsh_patcher import cli
from dsh_patcher.commands import uninstall
from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.dsh.host import Host
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.dsh.processes import Server
from dsh_patcher.profile import plugin
from dsh_patcher.profile.config import Config
from dsh_patcher.report import Report
from dsh_patcher.site import Site
from tests.machine import write

HOLDS_IMAGE = '{"data":{"content":[{"type":"image","attachment":{}}]}}'


@pytest.fixture
def serve(desk, monkeypatch):
    """Lets this process stand for a DSH that serves a page, in a terminal that has no DSH_HOME."""

    def start(home):
        env = {"HOME": str(desk.folder), "DSH_HOME": str(home.root)}
        argv = ["node", "bin.js", "--profile", home.profile]
        server = Server(psutil.Process(), 0, "node", argv, str(desk.folder), env, Host.at(desk.checkout), 1)
        monkeypatch.delenv("DSH_HOME")
        monkeypatch.setattr("dsh_patcher.site.all_servers", lambda: [server])
        monkeypatch.setattr("dsh_patcher.site.listening", lambda _: [("127.0.0.1", 1)])
        monkeypatch.setattr("dsh_patcher.commands.install._RELOAD_SECONDS", 0)

    return start


@pytest.fixture
def restarted(monkeypatch):
    homes = []
    monkeypatch.setattr(cli, "_restart", lambda home, *_: homes.append(home.root) or Report())
    return homes


def install_in(desk, monkeypatch, home):
    with monkeypatch.context() as patch:
        patch.setenv("DSH_HOME", str(home.root))
        write(home.manifest, "{}")
        desk.run("install", home.profile)
    return home


def add_plugin(home):
    """What `dsh plugin add` leaves."""
    write(home.manifest, json.dumps({"dependencies": {PLUGIN: "*"}, "dsh": {"profile": {"bundles": [PLUGIN]}}}))
    write(home.profile_dir / "node_modules" / PLUGIN / "package.json", json.dumps({"name": PLUGIN, "version": "0"}))


def remove_plugin(home):
    write(home.manifest, "{}")
    shutil.rmtree(home.profile_dir / "node_modules")


def restart(*args):
    return CliRunner().invoke(cli.main, ["--restart", *args], catch_exceptions=False)


@pytest.mark.parametrize(("folder", "profile"), [("other", "web"), (".dsh", "mine")])
def test_when_one_dsh_runs_and_another_is_installed_a_change_lists_both(
    desk, monkeypatch, serve, restarted, folder, profile
):
    desk.run("install")
    running = install_in(desk, monkeypatch, Home(desk.folder / folder, profile))
    pid = str(os.getpid())
    serve(running)
    for command, *options in (
        ["uninstall"],
        ["uninstall", "--dry-run"],
        ["revert"],
        ["install", "--restart"],
        ["install", "--no-patches"],
        ["install", "--provider", "zhipu"],
    ):
        _, running_one, installed_one = desk.refuses(command, *options).splitlines()
        assert f"pid {pid}" in running_one and f"dsh-patcher {command} {profile} " in running_one
        assert (f"DSH_HOME={running.root} " in running_one) == (folder == "other")
        assert str(desk.home.root) in installed_one and f"`dsh-patcher {command} web " in installed_one
    assert f"`dsh-patcher --restart --pid {pid}`" in restart().output and restarted == []

    assert restart("--pid", pid).exit_code == 0 and restarted == [running.root]
    assert f"the profile {profile} in" in desk.run("status", code=1)
    assert "nothing changed" in desk.run("install")
    desk.run("uninstall", "web")
    assert running.choices.exists() and not desk.home.choices.exists()
    assert restart().exit_code == 0 and restarted == [running.root] * 2
    desk.run("uninstall")
    assert not running.choices.exists()


@pytest.mark.parametrize("set_up", [lambda desk: desk.run("install", "headless"), lambda desk: add_plugin(desk.home)])
def test_any_install_in_the_usual_home_keeps_the_plugin_from_being_mounted_elsewhere(desk, serve, set_up):
    set_up(desk)
    serve(Home(desk.folder / "other"))
    assert "another is installed" in desk.refuses("install")


def test_advice_for_web_names_it_while_another_dsh_would_be_taken(desk, serve):
    serve(Home(desk.folder / "other"))
    assert "Next: run `dsh-patcher install web " in desk.run("status", "web", code=1)


def test_the_agent_means_its_own_profile_even_while_web_runs(desk, monkeypatch, serve):
    serve(desk.home)
    monkeypatch.setenv("DSH_SHELL", "1")
    monkeypatch.setenv("DSH_PROFILE", "headless")
    assert Site.pick(None).home.profile == "headless" and Site.pick("web").home.profile == "web"


def test_options_that_would_apply_to_nothing_are_refused(desk):
    desk.run("install")
    assert "the profile web has none" in desk.refuses("install", "--disallow", "bailian")
    desk.run("install", "--allow", "bailian")
    assert "the same provider" in desk.run("install", "--allow", "bailian", "--disallow", "bailian", code=2)
    write(Home(desk.home.root, "desktop").manifest, "{}")
    for command in ("install", "status", "doctor", "eval", "revert", "uninstall"):
        assert "Leave --host out" in desk.refuses(command, "desktop")
    desk.run("install", "headless")
    desk.checkout = desk.folder / "nothing"
    assert "holds no DSH" in desk.refuses("uninstall")


def test_revert_names_the_profiles_whose_paste_it_turned_off(desk):
    assert "paste" not in desk.run("revert").replace(str(desk.folder), "")
    desk.run("install")
    desk.run("install", "headless")
    assert "off: in the profile headless, web;" in desk.run("revert", "headless")


def test_a_choice_and_its_route_live_as_long_as_a_plugin_that_the_user_added(desk):
    add_plugin(desk.home)
    desk.run("install", "--provider", "zhipu")
    desk.run("install", "--provider", "bailian")
    desk.run("install", "--provider", "ollama", "--allow", "zhipu")
    original = write(desk.home.ours / "originals/picture", "pixels")
    assert "ollama serves the plugin" in desk.run("uninstall")
    assert desk.choices()["provider"] == "ollama" and list(desk.routes()) == ["zhipu", "ollama"]
    assert original.exists() and not desk.patched()

    desk.run("install", "headless")
    desk.run("uninstall", "headless")
    assert desk.choices()["provider"] == "ollama" and not desk.patched()
    remove_plugin(desk.home)
    desk.run("uninstall")
    assert not desk.home.ours.exists() and not desk.routes() and not desk.home.plugin_dir.exists()


@pytest.mark.parametrize("unloads", [True, False])
def test_a_choice_goes_only_after_the_running_dsh_has_unloaded_the_plugin(desk, monkeypatch, unloads):
    desk.run("install", "--provider", "ollama")
    had_choice = []

    def ask_running(_):
        had_choice.append(desk.home.choices.exists() and "ollama" in desk.routes())
        has_unloaded = unloads and not plugin.has_row(Config(desk.home))
        return [] if has_unloaded else [LiveStatus(1, "web", "", 0, {})]

    monkeypatch.setattr(Site, "ask_running", ask_running)
    monkeypatch.setattr(uninstall, "UNLOAD_SECONDS", 0)
    assert f"delete {desk.home.choices}" in desk.run("uninstall", "--dry-run")
    assert ("has not unloaded" in desk.run("uninstall")) != unloads and all(had_choice)
    assert desk.home.choices.exists() == desk.home.plugin_dir.exists() == ("ollama" in desk.routes()) != unloads


def test_uninstall_leaves_what_a_profile_with_no_stored_choice_uses(desk):
    write(desk.home.profile_patch, f"- insert: [{{id: eyes, name: {PLUGIN}}}]\n")
    desk.run("install", "headless")
    original = write(desk.home.ours / "originals/picture", "pixels")
    assert "installed for the profile web" in desk.run("uninstall", "headless")
    assert original.exists() and (desk.home.plugin_dir / "package.json").exists() and not desk.patched()


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("sessions/work/b/session.jsonl", HOLDS_IMAGE),
        ("sessions/work/b/session.jsonl.zstd", "damaged"),
        ("cordis.patch.yml", "- {id: session-persistence-jsonl, config: {root: /elsewhere}}"),
    ],
)
def test_an_old_dsh_keeps_the_plugin_while_a_conversation_may_hold_an_image(desk, file, content):
    desk.downgrade().run("install")
    write(desk.home.root / "sessions/work/a/session.jsonl", json.dumps({"type": "text", "text": HOLDS_IMAGE}))
    assert "conversation" not in desk.run("uninstall").replace(str(desk.folder), "")
    desk.run("install")
    desk.run("install", "headless")
    write(desk.home.root / file, content)
    for options in ([], ["--dry-run"], ["headless"]):
        said = desk.refuses("uninstall", *options)
        assert "/compact" in said and " --force`" in said and "dsh-patcher revert" in said
    said = desk.run("uninstall", "--force")
    assert "run `dsh-patcher install " in said and "pick a vision model" not in said and not desk.home.choices.exists()


@pytest.mark.parametrize(("provider", "is_local"), [("ollama", True), ("bailian", False)])
def test_a_later_dsh_needs_no_plugin_for_its_images_but_no_longer_keeps_them_local(desk, provider, is_local):
    desk.run("install", "--provider", provider)
    write(desk.home.root / "sessions/work/a/session.jsonl", HOLDS_IMAGE)
    write(desk.home.root / "attachments/v1/objects/ab/abcd", "pixels")
    assert ("Nothing keeps images on this machine" in desk.run("uninstall")) == is_local
    assert not desk.home.ours.exists()
