"""What a release stored is read whole by every later one. These literals never change; a new format adds its own."""

import io
import subprocess
import sys
import tarfile

import pytest

from dsh_patcher.profile.config import Config
from tests import releases
from tests.hosts.restarting import only_dsh, reconnect, stop_successors  # noqa: F401
from tests.hosts.test_routes import enter_key
from tests.machine import KEY, write

COMMITS = {"0.1.0": "cb0dd9c", "0.2.0": "0340efe"}

SETTINGS = "llm-pi-ai:\n  providers:{}\n"
ROUTE = '\n    old: {api: openai-completions, baseURL: "http://127.0.0.1:9", models: [{id: vl, input: [text, image]}]}'
ROW = "- insert:\n    - id: dsh-patcher-vision\n      name: dsh-patcher-vision\n"
MARKED = "/*dsh-patcher[model-switch 0a1b2c3d*/void 0;/*]dsh-patcher*/"
CHOICES = """{"format": 1, "provider": "old", "model": "vl", "picked": "", "mode": "describe", "paste": true,
  "patches": true, "row": true, "host": "", "max_tokens": 900, "timeout": 7}"""
RECORD = """{"format": 1, "created": ["profiles", "profiles/node_modules", "profiles/web",
  "profiles/web/cordis.patch.yml"], "hosts": [],
  "routes": [{"file": "settings.yaml", "name": "old", "kept": 2, "replaced": ": ~", "entry":
    {"api": "openai-completions", "baseURL": "http://127.0.0.1:9", "models": [{"id": "vl", "input": ["text", "image"]}]}
  }]}"""


def test_format_1_is_upgraded_in_place_and_uninstalled_whole(oldest):
    home, gate = oldest.home, oldest.gate_file("dsh-host-apiproxy")
    write(home.settings, SETTINGS.format(" ~"))
    write(gate, gate.read_text())
    before = oldest.snapshot()
    stored = {
        home.settings: SETTINGS.format(ROUTE),
        home.profile_patch: ROW,
        home.choices: CHOICES,
        home.record: RECORD,
    }
    for path, text in (
        stored | {gate: MARKED + gate.read_text(), home.plugin_dir / "lib-0a1b2c3d/index.js": ""}
    ).items():
        write(path, text)

    assert oldest.states("install", code=0)["route"] == "old/vl: describe mode"
    assert home.choices.read_text() == CHOICES and not (home.plugin_dir / "lib-0a1b2c3d").exists()
    oldest.run("uninstall")
    assert oldest.snapshot() == before


def command_of(version, scratch):
    """Runs the command as it was released, from this repository's history."""
    commit = COMMITS[version]
    archive = subprocess.run(["git", "archive", commit], cwd=releases.ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder := scratch / commit, filter="data")
    return lambda machine, *args: releases.run(
        None, sys.executable, "-m", "dsh_patcher", *args, env=machine.env, cwd=folder
    )


@pytest.fixture(scope="module")
def released(scratch):
    return command_of("0.1.0", scratch)


def test_another_servers_key_that_0_2_0_stored_under_a_presets_name_stays_with_that_server(newest, scratch):
    before = newest.snapshot()
    acme = ["--base-url", f"{newest.text.url}/v1/chat/completions", "--model", "acme-vl", "--api-key-env", "ACME_KEY"]
    command_of("0.2.0", scratch)(newest, "install", *acme)
    assert "get a key at" not in newest.run("install")
    assert Config(newest.home).routes["bailian"]["baseURL"] == f"{newest.text.url}/v1"
    newest.run("uninstall")
    assert newest.snapshot() == before

    command_of("0.2.0", scratch)(newest, "install", *acme)
    newest.env["ACME_KEY"] = "acmes-own-key"
    newest.install("--provider", "bailian")
    newest.boot()
    assert newest.paste_reaches_vision()
    (look,) = newest.vision.requests
    assert (look.body["model"], look.headers["authorization"]) == ("qwen3.8-max", f"Bearer {KEY}")


def test_an_install_by_the_release_is_upgraded_and_uninstalled_whole(machine, released):
    machine.add_route()
    before = machine.snapshot()
    for profile in ("web", "headless"):
        released(machine, "install", profile, "--provider", "local", "--model", "vl", "--base-url", machine.vision.url)
    assert b"Bearer unused" in machine.home.record.read_bytes()
    assert "Installed." in machine.run("install") and "nothing changed" in machine.run("install", "headless")
    machine.run("uninstall", "headless")
    machine.run("uninstall")
    assert machine.snapshot() == before


def test_a_dsh_that_runs_the_release_is_restarted_once_and_a_key_entered_on_its_keyless_route_wins(machine, released):
    released(machine, "install", "--provider", "local", "--model", "vl", "--base-url", machine.vision.url)
    enter_key(machine, "local")
    machine.boot()
    assert machine.paste_reaches_vision() and machine.vision.requests[-1].headers["authorization"] == "Bearer unused"
    assert "Next: run `dsh-patcher --restart`" in machine.run("install")
    assert (
        "No restart is needed" in machine.run("install", "headless", "--restart") and machine.dsh.process.poll() is None
    )
    assert "Paste works" in machine.run("install", "--restart")
    restarted = only_dsh(machine).pid
    assert "No restart is needed" in machine.run("install", "--restart")
    assert only_dsh(machine).pid == restarted != machine.dsh.process.pid
    reconnect(machine)
    assert machine.paste_reaches_vision() and machine.vision.requests[-1].headers["authorization"] == f"Bearer {KEY}"
    machine.run("status")
