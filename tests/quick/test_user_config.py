"""The user's config keeps its bytes and its providers, or is refused with nothing written."""

import json
import os
import stat

import pytest

from dsh_patcher.dsh.home import Home
from tests.config_forms import LAYERS, MINE, SETTINGS
from tests.machine import KEY, write
from tests.quick.desk import as_root, before_each_rename

LAYER = "profiles/web/cordis.patch.yml"


def test_a_file_keeps_its_bom_line_ends_mode_and_link(desk):
    text = "\ufeff" + LAYERS["own-providers"].replace("\n", "\r\n")
    target = write(desk.folder / "dotfiles/dsh.yaml", text)
    target.chmod(0o640)
    desk.home.profile_dir.mkdir(parents=True)
    desk.home.profile_patch.symlink_to(target)
    before = desk.snapshot()
    desk.run("install")
    assert target.read_bytes().startswith(text.encode()) and list(desk.routes()) == ["mine", "bailian"]
    desk.run("uninstall")
    assert desk.snapshot() == before


def test_each_config_file_is_written_under_the_lock_that_dsh_takes_for_it(desk, monkeypatch):
    locks = {"settings.yaml": "settings.yaml.lock", "cordis.patch.yml": "profiles/web/package.json.lock"}
    held = set()

    def note(_, target):
        if target.name in locks and not target.is_relative_to(desk.home.plugin_dir):
            lock = desk.home.root / locks[target.name]
            held.add((target.name, lock.exists() and lock.read_text()))

    write(desk.downgrade().home.settings, "a: 1\n")
    before_each_rename(monkeypatch, note)
    desk.run("install")
    desk.run("uninstall")
    assert held == {(name, f"{os.getpid()}\n") for name in locks}


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("settings.yaml", f"a: 1\nb: [{KEY}\nc: 2\n", "line 3: not valid YAML"),
        ("settings.yaml", "a:\r  b: 1\r", "line 1: a line ends in CR alone"),
        ("settings.yaml", "- a\n", "line 1: DSH needs a mapping"),
        ("settings.yaml", "a: 1\n# 中文\n".encode("gbk"), "line 2: not UTF-8"),
        ("settings.yaml", "a: 1\n".encode("utf-16"), "line 1: not UTF-8"),
        ("settings.yaml", "# padding\n" * 110_000, "limit of 1 MiB"),
        (LAYER, "# only a comment\n", "line 2: DSH needs a list"),
        (LAYER, "- {id: a}\n- text\n", "line 2: each row must be a mapping"),
        (LAYER, "- id: !env A\n", "line 1: a tag that DSH does not know"),
        ("cordis.patch.yml", "- insert:\n  - {id: a, name: x}\n  - {id: a, name: y}\n", "line 3: a second row"),
        ("profiles/web/package.json", "{", "not valid JSON"),
        ("profiles/web/package.json", "\ufeff{}", "begins with a BOM"),
        ("dsh-patcher/web.choices.json", '{"format": 2}', "a newer dsh-patcher"),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "bytes",
)
def test_what_dsh_rejects_is_refused_with_file_line_and_cause(desk, file, content, cause):
    path = write(desk.downgrade().home.root / file, content)
    said = desk.refuses("install")
    assert str(path) in said and cause in said


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{id: llm-pi-ai, config: {providers: !!js mine()}}", "computes its routes with !!js"),
        ("{id: llm-pi-ai, config: !!js mine()}", "computes its routes with !!js"),
        ("{id: llm-pi-ai, disabled: true}", "is disabled"),
    ],
)
def test_a_place_that_cannot_take_a_route_is_refused(desk, row, cause):
    write(desk.home.profile_patch, f"- {row}\n")
    assert cause in desk.refuses("install")


def test_the_providers_of_a_bundle_are_never_hidden(desk):
    bundle = desk.home.profile_dir / "node_modules/company"
    write(desk.home.manifest, json.dumps({"dsh": {"profile": {"bundles": ["company"]}}}))
    write(bundle / "package.json", '{"dsh": {"bundle": {"patch": "rows.yml"}}}')
    write(bundle / "rows.yml", LAYERS["own-providers"])
    assert f"{bundle / 'rows.yml'} supplies routes that a row of ours would hide" in desk.refuses("install")


@pytest.mark.parametrize("file", [LAYER, "cordis.patch.yml"])
def test_our_route_joins_the_row_that_is_in_force(desk, file):
    write(desk.home.profile_patch, "- {id: llm-pi-ai, config: {providers: {hidden: {}}}}\n")
    layer = write(desk.home.root / file, LAYERS["two-provider-rows"])
    before = desk.snapshot()
    desk.run("install")
    assert list(desk.routes()) == ["mine", "bailian"] and "bailian" in layer.read_text()
    desk.run("uninstall")
    assert desk.snapshot() == before


@pytest.mark.parametrize("above", [True, False])
def test_a_row_that_the_user_adds_later_is_joined_and_not_hidden(desk, above):
    desk.run("install")
    ours, theirs = desk.home.profile_patch.read_text(), LAYERS["own-providers"]
    ignored = "- {id: llm-pi-ai, name: wrong, config: {}}\n"
    write(desk.home.profile_patch, (theirs + ours if above else ours + theirs) + ignored)
    desk.run("install")
    assert list(desk.routes()) == ["mine", "bailian"]
    desk.run("uninstall")
    assert desk.home.profile_patch.read_text() == theirs + ignored


def test_a_users_provider_with_our_name_is_never_overwritten_or_removed(desk):
    write(desk.home.profile_patch, LAYERS["own-providers"].replace("mine", "bailian"))
    before, theirs = desk.snapshot(), desk.routes()["bailian"]
    desk.run("install")
    assert desk.routes()["bailian"] == theirs and desk.choices()["provider"] == "bailian-vision"
    desk.run("uninstall")
    assert desk.snapshot() == before


def test_a_route_of_ours_stays_once_the_user_has_edited_it_or_chats_on_it(desk):
    for provider in ("bailian", "openrouter", "ollama"):
        desk.run("install", "--provider", provider)
    chat = "- {id: agent-default-model, config: {provider: openrouter}}\n"
    write(desk.home.profile_patch, desk.home.profile_patch.read_text().replace("11434", "11435") + chat)
    desk.run("install")
    desk.run("uninstall")
    assert list(desk.routes()) == ["openrouter", "ollama"] and "11435" in desk.routes()["ollama"]["baseURL"]


def test_a_route_that_another_profile_uses_is_neither_moved_nor_removed(desk):
    desk.downgrade()
    for profile in ("web", "headless"):
        desk.run("install", profile)
    assert "uses the route bailian too" in desk.refuses("install", "--base-url", "http://127.0.0.1:9/v1")
    desk.run("uninstall")
    assert list(desk.routes("headless")) == ["bailian"]


def test_a_route_goes_into_the_settings_file_that_dsh_reads(desk):
    moved = write(desk.downgrade().folder / "elsewhere.yaml", SETTINGS["plain"])
    write(desk.home.home_patch, "- {id: settings, config: {path: elsewhere.yaml}}\n")
    assert "moves settings.yaml" in desk.refuses("install")
    write(desk.home.home_patch, f"- {{id: settings, config: {{path: '{moved}'}}}}\n")
    desk.run("install")
    assert "bailian" in moved.read_text() and not desk.home.settings.exists()


def test_a_dry_run_shows_no_secret_that_stands_beside_our_entry(desk):
    write(desk.downgrade().home.settings, f"llm-pi-ai: {{providers: {{mine: {{headers: {{X-Key: {KEY}}}}}}}}}\n")
    assert "bailian" in desk.run("install", "--dry-run")  # every run checks its output for the key


def test_a_provider_that_is_copied_to_another_profile_stays_private(desk):
    route = MINE.replace("{id: plain}]", f"{{id: sees, input: [text, image]}}], headers: {{X-Key: {KEY}}}")
    desk.run("install", "headless")
    write(desk.home.settings, f"llm-pi-ai: {{providers: {{mine: {route}}}}}\n").chmod(0o600)
    write(desk.home.profile_patch, "[]\n").chmod(0o644)
    desk.run("install", "--provider", "mine", "--dry-run")
    desk.run("install", "--provider", "mine")
    layer = Home(desk.home.root).profile_patch
    assert KEY in layer.read_text() and stat.S_IMODE(layer.stat().st_mode) == 0o600
    assert KEY not in desk.home.record.read_text()


@pytest.mark.parametrize("args", [["--api-key-env", KEY], ["--base-url", f"https://me:{KEY}@127.0.0.1"]])
def test_a_key_that_is_given_by_mistake_is_not_stored_or_repeated(desk, args):
    desk.run("install", *args, code=2)
    assert not desk.home.root.exists()


@as_root
def test_under_sudo_the_users_files_stay_the_users(desk):
    write(desk.downgrade().home.settings, SETTINGS["plain"])
    for path in (desk.home.root, desk.home.settings):
        os.chown(path, 4321, 4321)
    desk.run("install")
    assert {(path.stat().st_uid, path.stat().st_gid) for path in desk.home.root.rglob("*")} == {(4321, 4321)}
