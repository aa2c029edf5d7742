"""What counts as a secret, and where one is hidden."""

import json

import pytest

from dsh_patcher.dsh.home import Home
from dsh_patcher.profile.keys import find_secrets
from dsh_patcher.redact import Secrets
from tests.releases import ROOT

TABLE = json.loads((ROOT / "tests/fixtures/both-languages.json").read_bytes())["secrets"]
KEY = "an-odd-value-with-no-digit"
GENERATED = "AIzaSyD4x9Qm27LkPw0"


def route(fields):
    return "- id: llm-pi-ai\n  config:\n    providers:\n      mine:\n        " + fields + "\n"


def secrets_with(folder, files, env):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return find_secrets(Home(folder), env, folder / "cwd", ["overlay.yml"])


@pytest.mark.parametrize("row", TABLE, ids=lambda row: ascii(row["text"]))
def test_keys_are_hidden_as_the_plugin_hides_them(row):
    assert Secrets([row["secret"]]).hide(row["text"]) == row.get("shown", row["text"])


@pytest.mark.parametrize(
    "files",
    [
        {"profiles/web/cordis.patch.yml": route("apiKeyEnv: ODD")},
        {"cordis.patch.yml": route("headers: {X-Mine: !!js process.env.ODD}")},
        {"cordis.patch.yml": route("""headers: {X-Mine: !!js "'Bearer ' + process.env['ODD']"}""")},
        {"cwd/overlay.yml": route("apiKeyEnv: ODD"), "cordis.patch.yml": "[damaged"},
        {"settings.yaml": "llm-deepseek: {apiKeyEnv: ODD}", ".credentials.yaml": "[damaged"},
    ],
)
def test_a_variable_that_a_route_names_is_a_secret_whatever_it_is_called(tmp_path, files):
    secrets = secrets_with(tmp_path, files, {"ODD": KEY})
    assert secrets.hide(f"got {KEY}") == "got [hidden]" and KEY not in repr(secrets)
    assert secrets.withholds("ODD", "word") and secrets.withholds("COPY", f"--with {KEY}")
    assert not secrets.withholds("PATH", "/usr/bin")


@pytest.mark.parametrize(
    ("files", "secret"),
    [
        ({".credentials.yaml": f"ZHIPU_SK: {KEY}"}, KEY),
        ({".credentials.yaml": f"version: 1\nrefs: {{ZHIPU_SK: {KEY}}}"}, KEY),
        ({".credentials.yaml": f"version: 1\nrecords: {{a/b: {{kind: api-key, key: {KEY}}}}}"}, KEY),
        ({".credentials.yaml": f"version: 1\nrecords: {{a/b: {{payload: {{access: {GENERATED}}}}}}}"}, GENERATED),
        ({"cordis.patch.yml": route("apiKeyEnv: ODD"), "cwd/.env": f"ODD={KEY}"}, KEY),
        ({"cordis.patch.yml": route(f"headers: {{Authorization: Bearer {KEY}}}")}, KEY),
        ({".env": f"DEEPSEEK_API_KEY={KEY}"}, KEY),
        ({".env": f"GEMINI_API_KEY={GENERATED}"}, GENERATED),
    ],
)
def test_a_stored_key_is_a_secret(tmp_path, files, secret):
    assert secrets_with(tmp_path, files, {}).hide(f"got {secret}") == "got [hidden]"


def test_a_name_alone_makes_no_secret(tmp_path):
    env = {"MAX_TOKENS": "4000", "KEY_STYLE": "openai-completions", "KEYCLOAK": "https://login.example:8443"}
    env["TOKEN_CACHE"] = str(tmp_path / "cache-2027")
    files = {
        "cordis.patch.yml": route("headers: {X-Title: DeepSeek Harness}"),
        ".credentials.yaml": f"GOOGLE_APPLICATION_CREDENTIALS: {tmp_path / 'google.json'}",
    }
    text = f"the key {' '.join(env.values())} /Applications/DeepSeek Harness.app"
    assert secrets_with(tmp_path, files, env).hide(text) == text
