"""Images and keys go where the user chose, and a route that they chat on stays."""

import json
import shutil

from dsh_patcher.profile.config import Config
from dsh_patcher.rehearsal.stage import picture
from dsh_patcher.waiting import wait_for
from tests.machine import KEY, write


def enter_key(machine, provider):
    """What DSH's Models page does: it stores the key, and names it in the route."""
    file = machine.home.settings if machine.host.reads_settings_file else machine.home.profile_patch
    text = file.read_text()
    indent = text[: text.index("baseURL:")].rpartition("\n")[2]
    write(file, text.replace("baseURL:", f"apiKeyEnv: {provider.upper()}_API_KEY\n{indent}baseURL:"))
    machine.env[f"{provider.upper()}_API_KEY"] = KEY


def test_a_local_choice_is_inherited_and_never_becomes_a_cloud_one(machine):
    machine.run("install", "--provider", "ollama", "--model", "mine")
    assert "Images go to ollama/mine, on this machine" in machine.run("install", "headless")
    assert "on this machine" in machine.install("--provider", "zhipu")
    assert "on this machine" in machine.run("install", "headless", "--provider", "zhipu")
    machine.run("uninstall", "headless")
    machine.run("uninstall")
    machine.run("install", "--provider", "ollama", "--model", "mine")
    for choices in machine.home.ours.glob("*.choices.json"):
        choices.unlink()
    assert "Images go to ollama/mine" in machine.run("install")
    shutil.rmtree(machine.home.ours)
    before = machine.snapshot()
    assert "--provider NAME" in machine.run("install", code=1) and machine.snapshot() == before
    assert "Images go to ollama/mine" in machine.run("install", "--provider", "ollama")


def test_a_route_that_the_user_chats_on_outlasts_a_switch_and_an_uninstall(machine):
    machine.install()
    machine.boot()
    chat = machine.chat(("bailian", "qwen3.8-max"))  # which DSH saves as the default
    machine.run("install", "--model", "another")
    machine.run("install", "--provider", "zhipu")
    assert "bailian serves your default chat model" in machine.run("uninstall")
    assert list(Config(machine.home).routes) == ["bailian"]
    machine.client.prompt(chat.session, "Still there?", picture())
    assert wait_for(lambda: machine.vision.requests, 20, "the turn")[0].body["model"] == "qwen3.8-max"


def test_a_key_that_is_entered_later_on_a_keyless_route_is_the_one_sent(machine):
    machine.install("--provider", "local", "--model", "vl")
    enter_key(machine, "local")
    machine.boot()
    assert machine.paste_reaches_vision() and machine.vision.requests[0].headers["authorization"] == f"Bearer {KEY}"


def test_a_lost_choice_is_asked_for_whatever_else_the_home_holds(newest):
    newest.add_route("mine", newest.scripted_routes()["scripted-vision"])
    newest.run("install", "--provider", "mine", "--route-only")
    newest.home.choices.unlink()
    assert "--provider NAME" in newest.run("install", code=1)

    newest.run("install", "headless", "--provider", "bailian")
    newest.run("install", "--provider", "mine")
    newest.home.choices.unlink()
    shutil.rmtree(newest.home.plugin_dir)
    assert "--provider NAME" in newest.run("install", code=1)


def test_another_profile_never_gets_the_cloud_address_of_a_route_that_the_user_made_local(newest):
    newest.run("install")
    layer = newest.home.profile_patch
    write(layer, layer.read_text().replace("https://dashscope.aliyuncs.com", newest.vision.url))
    assert "on this machine" in newest.run("status")
    assert "--provider NAME" in newest.run("install", "headless", code=1)


def test_where_routes_are_per_profile_each_may_have_its_own_address(newest):
    newest.install("--provider", "local", "--model", "vl")
    assert "Images go to local/vl" in newest.run("install", "headless", "--base-url", "http://127.0.0.1:9")


def test_a_route_that_another_profile_chats_on_outlasts_an_uninstall(oldest):
    oldest.install()
    default = "- {id: agent-default-model, config: {provider: bailian, model: qwen3.8-max}}\n"
    write(oldest.home.root / "profiles/headless/cordis.patch.yml", default)
    assert "bailian serves your default chat model" in oldest.run("uninstall")


def test_the_advice_for_a_model_of_dshs_catalog_keeps_the_rest_of_it(newest):
    newest.add_route("openrouter", {"apiKeyEnv": "OPENROUTER_API_KEY"})
    said = newest.run("install", "--provider", "openrouter", "--model", "brand/new", code=1)
    assert "a route of its own" in said and "- id:" not in said and len(said) < 1000


def test_a_route_is_read_whole_when_settings_add_only_its_key(oldest):
    route = {"api": "openai-completions", "baseURL": oldest.vision.url, "models": [{"id": "vl", "input": ["image"]}]}
    write(oldest.home.profile_patch, json.dumps([{"id": "llm-pi-ai", "config": {"providers": {"mine": route}}}]))
    oldest.add_route("mine", {"apiKeyEnv": "BAILIAN_API_KEY"})
    assert oldest.states("install", "--provider", "mine", code=0)["route"] == "mine/vl"
