"""Which route an install means, given what DSH reports and what the home holds."""

import json

import pytest

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import Host
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.files.transaction import Plan
from dsh_patcher.profile import stored
from dsh_patcher.profile.config import DEEPSEEK, Config
from dsh_patcher.profile.stored import Choices, Record
from dsh_patcher.refusal import Refusal
from dsh_patcher.route.catalog import Catalog
from dsh_patcher.route.choice import Chooser
from dsh_patcher.route.inherit import homes_choice
from dsh_patcher.route.options import RouteOptions
from dsh_patcher.route.routes import Routes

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
        report = LiveStatus(1, "web", "", 0, {}, True, {}, {}, {}, served)
        return Catalog(Host(tmp_path, "desktop"), config, report), Routes(plan, config, Record(), True)

    return make


def choose(parts, wish=None, earlier=None, keys=()):
    return Chooser(*parts, wish or RouteOptions(), earlier or Choices(), lambda name: name in keys).choose()


@pytest.mark.parametrize(
    ("wish", "earlier", "keys", "expected"),
    [
        (None, None, [], f"{DEEPSEEK}/new-eyes"),
        (None, None, ["BAILIAN_API_KEY"], "bailian/qwen3.8-max"),
        (None, Choices("mine", "sees"), ["BAILIAN_API_KEY"], "mine/sees"),
        (None, Choices(DEEPSEEK, "dropped", named=False), [], f"{DEEPSEEK}/new-eyes"),
        (None, Choices(DEEPSEEK, "dropped", named=True), [], f"{DEEPSEEK}/dropped"),
        (RouteOptions("deepseek"), Choices("mine", "sees"), [], f"{DEEPSEEK}/new-eyes"),
        (RouteOptions("mine"), None, [], "mine/sees"),
        (RouteOptions("account"), None, [], "account/sees"),
        (RouteOptions("zhipu"), None, [], "zhipu-vision/glm-4.6v"),
        (RouteOptions(model="other"), Choices("openrouter", "x"), [], "openrouter/other"),
        (RouteOptions("acme", "vl", "https://acme.example"), None, [], "acme/vl"),
    ],
)
def test_the_rules_in_their_order(parts, wish, earlier, keys, expected):
    route = choose(parts(), wish, earlier, keys)
    assert f"{route.provider}/{route.model}" == expected


def test_deepseek_is_not_chosen_when_dsh_does_not_serve_it(parts):
    assert choose(parts({})).provider == "bailian"


@pytest.mark.parametrize(
    ("wish", "earlier", "cause"),
    [
        (RouteOptions("mine", "blind"), None, "does not declare image input"),
        (RouteOptions("mine", base_url="http://localhost:1"), None, "stays as it is"),
        (RouteOptions("unknown"), None, "--base-url"),
        (RouteOptions(key_variable="WORK_KEY"), Choices(DEEPSEEK, "new-eyes"), "Settings > Models"),
        (RouteOptions(model="other"), Choices("zhipu", "blind"), "is not listed"),
        (RouteOptions(key_variable="WORK_KEY"), Choices("zhipu", "blind"), "stays as it is"),
        (RouteOptions("deepseek"), Choices(DEEPSEEK, "dropped", named=True), "does not declare image input"),
    ],
)
def test_what_cannot_be_meant_is_refused(parts, wish, earlier, cause):
    with pytest.raises(Refusal, match=cause):
        choose(parts(), wish, earlier)


@pytest.mark.parametrize(
    "url", ["https://DASHSCOPE.aliyuncs.com:443/v2", "http://localhost:9", "http://127.0.0.2/v1", "http://[::1]:9"]
)
def test_a_key_follows_to_its_own_origin_and_to_loopback(parts, url):
    assert choose(parts(), RouteOptions(base_url=url)).entry["apiKeyEnv"] == "BAILIAN_API_KEY"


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
        choose(parts(), RouteOptions(base_url=url))


def test_a_new_profile_inherits_the_homes_one_choice_and_asks_between_two(parts, tmp_path):
    def install(profile, provider):
        stored.save(plan := Plan(), Home(tmp_path, profile).choices, Choices(provider, "sees"))
        plan.apply()

    assert homes_choice(*parts()) == Choices()
    install("headless", "mine")
    assert homes_choice(*parts()) == Choices("mine", "sees")
    install("acp", "account")
    with pytest.raises(Refusal, match="account and mine"):
        homes_choice(*parts())


@pytest.mark.parametrize(
    ("fields", "named"),
    [({"provider": DEEPSEEK}, False), ({"provider": DEEPSEEK, "picked": DEEPSEEK}, True), ({"provider": "mine"}, True)],
)
def test_the_releases_choices_show_who_named_the_model(tmp_path, fields, named):
    (tmp_path / "choices").write_text(json.dumps({"format": 1, "picked": "", **fields}))
    assert stored.load(tmp_path / "choices", Choices).named is named
