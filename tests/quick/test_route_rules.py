"""Which route an install means, given what DSH reports and what the home holds."""

import json
import re
from contextlib import nullcontext

import pytest

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import Host
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.files.transaction import Plan
from dsh_patcher.profile import stored
from dsh_patcher.profile.config import DEEPSEEK, Config
from dsh_patcher.profile.stored import Choices, Record
from dsh_patcher.refusal import Refusal
from dsh_patcher.route.addresses import on_this_machine
from dsh_patcher.route.catalog import Catalog
from dsh_patcher.route.choice import Chooser
from dsh_patcher.route.inherit import inherited_choice
from dsh_patcher.route.options import RouteOptions
from dsh_patcher.route.presets import PRESETS, Preset
from dsh_patcher.route.routes import Routes
from tests.releases import ROOT

# The plugin's route.test.js reads the same tables.
TABLES = json.loads((ROOT / "tests/fixtures/both-languages.json").read_bytes())
SERVED = {DEEPSEEK: ["new-eyes"], "account": ["sees"]}
OWN = {"api": "openai-completions", "baseURL": "https://own.example/v1"}
THEIRS = {
    "mine": OWN | {"models": [{"id": "blind"}, {"id": "sees", "input": ["text", "image"]}]},
    "zhipu": OWN | {"models": [{"id": "blind"}]},
}


@pytest.fixture
def parts(tmp_path):
    def make(served=SERVED):
        home, plan = Home(tmp_path), Plan()
        home.settings.write_text(json.dumps({"llm-pi-ai": {"providers": THEIRS}}))
        config = Config(home, plan)
        report = LiveStatus(1, "web", "", 0, {}, image_models=served)
        return Catalog(Host(tmp_path, "desktop"), config, report), Routes(plan, config, Record(), True)

    return make


def choose(parts, options=None, earlier=None, keys=()):
    return Chooser(*parts, options or RouteOptions(), earlier or Choices(), lambda name: name in keys).choose()


@pytest.mark.parametrize(
    ("options", "earlier", "keys", "expected"),
    [
        (None, None, [], f"{DEEPSEEK}/"),
        (None, None, ["BAILIAN_API_KEY"], "bailian/qwen3.8-max"),
        (None, Choices("mine", "sees"), ["BAILIAN_API_KEY"], "mine/sees"),
        (None, Choices(DEEPSEEK, "dropped", named=True), [], f"{DEEPSEEK}/dropped"),
        (RouteOptions("deepseek"), Choices("mine", "sees"), [], f"{DEEPSEEK}/"),
        (RouteOptions("mine"), None, [], "mine/sees"),
        (RouteOptions("account"), None, [], "account/sees"),
        (RouteOptions("zhipu"), None, [], "zhipu-vision/glm-4.6v"),
        (RouteOptions(model="other"), Choices("openrouter", "x"), [], "openrouter/other"),
        (RouteOptions("acme", "vl", "https://acme.example"), None, [], "acme/vl"),
        (RouteOptions(None, "vl", "https://api.acme.example/v1"), None, ["BAILIAN_API_KEY"], "api-acme-example/vl"),
        (RouteOptions(None, "vl", "http://127.0.0.1:8080/v1"), Choices("openrouter", "x"), [], "local-8080/vl"),
        (RouteOptions(None, "vl", "http://127.0.0.1:8080/v1"), Choices("mine", "sees"), [], "local-8080/vl"),
        (RouteOptions(None, "sees", "https://own.example/v1/chat/completions"), Choices("mine", "x"), [], "mine/sees"),
        (RouteOptions(None, "vl", "https://openrouter.ai/api/v1"), None, [], "openrouter/vl"),
    ],
)
def test_the_rules_in_their_order(parts, options, earlier, keys, expected):
    route = choose(parts(), options, earlier, keys)
    assert f"{route.provider}/{route.model}" == expected


def test_deepseek_is_not_chosen_when_dsh_does_not_serve_it(parts):
    assert choose(parts({})).provider == "bailian"


@pytest.mark.parametrize(
    ("options", "earlier", "cause"),
    [
        (RouteOptions("mine", "blind"), None, "does not declare image input"),
        (RouteOptions("mine", base_url="http://localhost:1"), None, "stays as it is"),
        (RouteOptions(base_url="http://localhost:8080/v1"), None, "Give --model"),
        (RouteOptions("deepseek", "text-only"), None, "does not declare image input"),
        (RouteOptions("unknown"), None, "--base-url"),
        (RouteOptions(key_variable="WORK_KEY"), Choices(DEEPSEEK, "new-eyes"), "Settings > Models"),
        (RouteOptions(model="other"), Choices("zhipu", "blind"), "other does not declare"),
        (RouteOptions(key_variable="WORK_KEY"), Choices("zhipu", "blind"), "stays as it is"),
        (RouteOptions("deepseek"), Choices(DEEPSEEK, "dropped", named=True), "does not declare image input"),
    ],
)
def test_what_cannot_be_meant_is_refused(parts, options, earlier, cause):
    with pytest.raises(Refusal, match=cause):
        choose(parts(), options, earlier)


@pytest.mark.parametrize(
    "url", ["https://DASHSCOPE.aliyuncs.com:443/v2", "http://localhost:9", "http://127.0.0.2/v1", "http://[::1]:9"]
)
def test_a_key_follows_to_its_own_origin_and_to_loopback(parts, url):
    assert choose(parts(), RouteOptions(base_url=url), keys=["BAILIAN_API_KEY"]).entry["apiKeyEnv"] == "BAILIAN_API_KEY"


@pytest.mark.parametrize(
    "url",
    [
        "https://stranger.aliyuncs.com/v1",
        "http://dashscope.aliyuncs.com/v1",
        "https://dashscope.aliyuncs.com:8443/v1",
        "https://localhost.example/v1",
        "https://127.0.0.1.example/v1",
    ],
)
def test_a_key_follows_nowhere_else(parts, url):
    with pytest.raises(Refusal, match="would be sent BAILIAN_API_KEY"):
        choose(parts(), RouteOptions(base_url=url), keys=["BAILIAN_API_KEY"])


ACME, OTHER = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
BAILIAN = PRESETS["bailian"].base_url


def holding_acme(parts, name):
    catalog, routes = parts()
    routes.put(name, Preset().entry(ACME, "acme-vl", "ACME_KEY"))
    return catalog, routes


@pytest.mark.parametrize(
    ("name", "options", "expected"),
    [
        ("bailian", RouteOptions("bailian", base_url=OTHER), (OTHER, "BAILIAN_API_KEY", "qwen3.8-max")),
        (
            "bailian",
            RouteOptions("bailian", key_variable="BAILIAN_API_KEY"),
            (BAILIAN, "BAILIAN_API_KEY", "qwen3.8-max"),
        ),
        ("bailian", RouteOptions(None, "vl", OTHER), (OTHER, None, "vl")),
        ("bailian", RouteOptions(None, "vl", ACME), (ACME, None, "vl")),  # whose variable is not set
        ("acme", RouteOptions(None, "vl", ACME), (ACME, "ACME_KEY", "vl")),
        ("local-2", RouteOptions(None, "vl", OTHER), (OTHER, None, "vl")),
        ("bailian", RouteOptions(None, "vl", BAILIAN), (BAILIAN, "BAILIAN_API_KEY", "vl")),
        ("bailian", RouteOptions(model="vl"), (ACME, "ACME_KEY", "vl")),
        ("ollama", RouteOptions("ollama", "vl", OTHER), (OTHER, None, "vl")),
        ("acme", RouteOptions("acme", None, OTHER, "ACME_KEY"), (OTHER, "ACME_KEY", "acme-vl")),
        ("acme", RouteOptions(base_url=f"{ACME}2/chat/completions/"), (f"{ACME}2", "ACME_KEY", "acme-vl")),
    ],
)
def test_a_key_stays_with_its_address(parts, name, options, expected):
    route = choose(holding_acme(parts, name), options, Choices(name, "acme-vl"))
    assert (route.entry["baseURL"], route.entry.get("apiKeyEnv"), route.model) == expected


@pytest.mark.parametrize(("name", "provider"), [("acme", "acme"), ("acme", None), ("bailian", None)])
def test_a_key_of_the_users_moves_only_when_they_name_it(parts, name, provider):
    with pytest.raises(Refusal, match="would be sent ACME_KEY"):
        choose(holding_acme(parts, name), RouteOptions(provider, base_url=OTHER), Choices(name, "acme-vl"))


@pytest.mark.parametrize("model", ["blind", "new: 'one' #1"])
@pytest.mark.parametrize("indent", [2, 4])
def test_the_lines_that_a_refusal_shows_mend_the_file(parts, tmp_path, model, indent):
    catalog, routes = parts({})
    keys = ["llm-pi-ai:", "providers:", "mine:", "models:"]
    lines = [" " * indent * depth + key for depth, key in enumerate(keys)]
    lines += [" " * indent * 4 + line for line in ("- id: blind", "  name: Blind", "- id: other")]
    (tmp_path / "settings.yaml").write_text("\n".join(lines) + "\n")
    routes.plan.contents.clear()
    with pytest.raises(Refusal) as refusal:
        choose((catalog, routes), RouteOptions("mine", model))
    sentence, *shown = str(refusal.value).split("\n")
    after = int(re.search(r"after line (\d+)", sentence)[1])
    (tmp_path / "settings.yaml").write_text("\n".join(lines[:after] + shown + lines[after:]))
    routes.plan.contents.clear()
    assert choose((catalog, routes), RouteOptions("mine", model)).model == model


@pytest.mark.parametrize(("host", "expected"), TABLES["loopback"].items())
def test_what_is_on_this_machine(host, expected):
    assert on_this_machine(f"http://{host}:8080/v1") is expected


@pytest.mark.parametrize(("text", "is_sound"), TABLES["choices"].items())
def test_which_choices_files_are_sound(tmp_path, text, is_sound):
    (tmp_path / "choices").write_text(text, "utf-8")
    with nullcontext() if is_sound else pytest.raises(Refusal):
        assert stored.load(tmp_path / "choices", Choices).paste


def test_a_new_profile_inherits_the_homes_one_choice_and_asks_between_two(parts, tmp_path):
    def install(profile, provider):
        stored.save(plan := Plan(), Home(tmp_path, profile).choices, Choices(provider, "sees"))
        plan.apply()

    assert inherited_choice(*parts()) == Choices()
    install("headless", "mine")
    assert inherited_choice(*parts()) == Choices("mine", "sees")
    install("acp", "account")
    with pytest.raises(Refusal, match="account and mine"):
        inherited_choice(*parts())


@pytest.mark.parametrize(
    ("fields", "named"),
    [({"provider": DEEPSEEK}, False), ({"provider": DEEPSEEK, "picked": DEEPSEEK}, True), ({"provider": "mine"}, True)],
)
def test_the_releases_choices_show_who_named_the_model(tmp_path, fields, named):
    (tmp_path / "choices").write_text(json.dumps({"format": 1, "picked": "", **fields}))
    assert stored.load(tmp_path / "choices", Choices).named is named
    stored.save(plan := Plan(), tmp_path / "choices", stored.load(tmp_path / "choices", Choices))
    assert json.loads(plan.read(tmp_path / "choices")).get("named", True) is named  # as the plugin reads it
