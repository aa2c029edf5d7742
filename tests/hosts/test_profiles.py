"""Several profiles in one home, headless and ACP among them, and upgrades of DSH under them."""

import json
import re
import shlex
from dataclasses import replace
from pathlib import Path

import pytest

from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.profile.config import Config
from dsh_patcher.rehearsal.acp import AcpChat
from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, TOOL, VISION_ANSWER, follow_pointer, picture
from dsh_patcher.waiting import wait_for
from tests import plugin_package, releases
from tests.hosts.looks import choose
from tests.machine import write
from tests.plugin_package import dsh_plugin

NO_KEY = {"BAILIAN_API_KEY": None}


def pastes_by_acp(machine):
    machine.steps[:] = [follow_pointer]
    sdk = machine.host.folders("@agentclientprotocol/sdk")[0] / "dist/acp.js"
    client = [Path(__file__).with_name("acp_client.mjs"), sdk, write(machine.folder / "shot.png", picture())]
    printed = releases.run(None, machine.host.node, *client, *machine.launcher("acp"), env=machine.env, cwd=machine.cwd)
    return json.loads(printed)


def looks_headless(machine):
    shot = write(machine.workspace / "shot.png", picture())
    machine.steps[:] = [lambda _: Reply(tool=TOOL, arguments={"image_path": shot.name})]
    machine.rows.append(
        {"id": "agent-default-model", "config": dict(zip(("provider", "model"), DEEPSEEK_ROUTE, strict=True))}
    )
    printed = releases.run(
        None, *machine.launcher("headless"), "What is in shot.png?", env=machine.env, cwd=machine.cwd
    )
    return VISION_ANSWER in printed


@pytest.mark.parametrize(
    ("version", "options"),
    [
        (releases.VERSIONS[1], []),
        (releases.VERSIONS[2], []),
        (releases.NEWEST, []),
        (releases.NEWEST, ["--no-patches"]),
    ],
)
def test_an_editor_pastes_by_acp(machine_with, version, options):
    machine = machine_with(version)
    machine.install("acp", *options)
    assert (b"dsh-patcher" in machine.gate_file("dsh-acp").read_bytes()) == (not options)
    assert pastes_by_acp(machine) == {"offered": True, "said": VISION_ANSWER}
    assert not any(request.images for request in machine.text.requests)


def test_doctor_tries_acp_itself_and_after_a_revert_acp_refuses_as_stock(newest):
    newest.install("acp")
    assert newest.states("doctor", "acp", code=0)["next turn fine"] == "seen"
    newest.run("revert", "acp")
    assert newest.states("doctor", "acp", code=1)["admitted"].startswith("broke: on ACP")
    assert pastes_by_acp(newest)["offered"] is False

    newest.home = replace(newest.home, profile="acp")
    newest.add_route()
    AcpChat(newest, seconds=60)
    assert "Next: start DSH again from the program that runs it" in newest.run("install", "acp")
    newest.run("status", "acp", code=1)
    assert "has not unloaded" in newest.run("uninstall", "acp") and newest.home.choices.exists()


@pytest.mark.one_host
def test_profiles_share_the_patches_until_the_last_is_uninstalled(machine):
    before = machine.snapshot()
    machine.run("install")
    machine.run("install", "headless")
    assert "see `dsh-patcher status headless`" in machine.states()["other profiles"]
    machine.run("uninstall")
    machine.states("status", "headless", code=0)
    assert machine.states(code=1)["plugin"].startswith("not mounted")
    machine.run("uninstall", "headless")
    assert machine.snapshot() == before


def test_with_one_home_installed_and_another_running_nothing_is_done_until_one_is_named(oldest):
    usual, other = oldest.home, Home(oldest.folder / "other home")
    oldest.install()
    oldest.home, oldest.env["DSH_HOME"] = other, str(other.root)
    oldest.install()
    oldest.boot()
    shot = write(oldest.workspace / "shot.png", picture())  # a look at a file leaves no image in the conversation
    assert oldest.chat(DEEPSEEK_ROUTE).call(image_path=shot.name) == VISION_ANSWER
    del oldest.env["DSH_HOME"]
    assert f"--pid {oldest.dsh.process.pid}`" in oldest.run("--restart", code=1)
    for_running, for_installed = re.findall("`(.+)`", oldest.run("uninstall", code=1))
    assert other.choices.exists() and for_installed == "dsh-patcher uninstall web"
    releases.run(None, "sh", "-c", for_running, env=oldest.env, cwd=oldest.workspace)
    assert usual.choices.exists() and not other.ours.exists()


def test_a_plugin_that_outlives_uninstall_keeps_its_local_model_and_is_never_mounted_again(newest, tmp_path):
    dsh_plugin(newest, "add", plugin_package.tarball(tmp_path))
    newest.install("--model", "vl")
    newest.boot()
    assert "stays" in newest.run("uninstall")
    assert newest.paste_works(newest.chat(DEEPSEEK_ROUTE))

    newest.run("install")
    newest.dsh.stop()
    dsh_plugin(newest, "remove", PLUGIN)
    newest.run("install", "headless")
    assert PLUGIN not in newest.home.profile_patch.read_text()
    newest.run("uninstall", "headless")
    newest.run("uninstall")
    assert not newest.home.ours.exists() and not Config(newest.home).routes


def test_profiles_that_share_a_route_keep_each_others_model_and_address(oldest):
    oldest.install("--provider", "bailian", "--model", "a")
    oldest.install("headless", "--model", "b")
    assert "uses the route bailian too" in oldest.run("install", "headless", "--base-url", "http://127.0.0.1:9", code=1)
    assert oldest.states(code=0)["route"] == "bailian/a" and "nothing changed" in oldest.run("install")
    assert oldest.states("status", "headless", code=0)["route"] == "bailian/b"


def test_advice_carries_the_profile_and_the_host_and_works_as_given(oldest):
    (oldest.bin / "dsh").unlink()
    said = oldest.run("status", "headless", "--host", oldest.installation, code=1)
    command, *arguments = shlex.split(said.partition("Next: run `")[2].partition("`")[0])
    assert (command, arguments) == ("dsh-patcher", ["install", "headless", "--host", str(oldest.installation)])
    oldest.run(*arguments)
    oldest.run("status", "headless")


@pytest.mark.parametrize("boots_first", [True, False])
def test_one_install_after_an_upgrade_leaves_every_profile_working(oldest, newest, boots_first):
    oldest.add_route()
    oldest.run("install", "--provider", "ollama", "--base-url", newest.vision.url)
    assert "Images go to ollama/" in oldest.run("install", "headless")
    assert boots_first or looks_headless(oldest)
    oldest.move_to(newest)
    if boots_first:  # which imports settings.yaml into that profile alone
        newest.boot()
        wait_for(lambda: "ollama" in newest.home.profile_patch.read_text(), 20, "the import")
        newest.dsh.stop()
    newest.run("install")
    assert looks_headless(newest)
    newest.boot()
    assert newest.paste_reaches_vision() and "nothing changed" in newest.run("install", "headless")


def test_a_model_that_we_chose_is_chosen_again_after_an_upgrade_and_a_named_one_never(machine_with, newest):
    old, dropped = machine_with(releases.VERSIONS[1]), "deepseek-v4-flash-vision-exp"
    old.run("install", env=NO_KEY)
    choose(old, model=dropped)  # as 0.2.0 stored it
    old.run("install", "headless", "--model", dropped)
    old.move_to(newest).text.takes_images = True
    assert dropped not in newest.run("status")
    newest.boot()  # before any install, the plugin itself chooses again
    assert newest.states(code=0)["route"].startswith("deepseek-official/deepseek-flash: in place of")
    newest.chat(DEEPSEEK_ROUTE).say(picture(), steps=(follow_pointer,))
    assert [request.body["model"] for request in newest.text.requests if request.images] == ["deepseek-flash"]
    choose(newest, named=True)
    assert dropped in newest.states(code=1)["route"]
