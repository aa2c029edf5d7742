"""The commands as a user meets them."""

import json
import os
import shutil
import sys
import venv
from pathlib import Path

import pytest

from dsh_patcher import DATA, __version__
from dsh_patcher.profile.config import Config
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, picture
from tests import releases
from tests.machine import KEY, write

NO_KEY = {"BAILIAN_API_KEY": None}
OWN = {"api": "openai-completions", "baseURL": "http://127.0.0.1:9/v1", "apiKeyEnv": "MY_KEY"}


def routes(machine):
    return Config(machine.home).routes


def test_dry_run_install_rerun_and_uninstall_on_a_home_where_dsh_never_ran(each_release):
    machine = each_release
    before = machine.snapshot()
    diff = machine.run("install", "--dry-run")
    assert "+ /*dsh-patcher[" in diff and "apiKeyEnv: BAILIAN_API_KEY" in diff and machine.snapshot() == before
    assert machine.states(code=1)["paste"].startswith("off")

    machine.run("install", "--provider", "zhipu", "--mode", "describe", env={"ZHIPU_API_KEY": KEY})
    installed = machine.snapshot()
    assert not any(KEY.encode() in (content or b"") for content, _ in installed.values())
    assert "nothing changed" in machine.run("install") and machine.snapshot() == installed
    assert machine.states(code=0, env={"ZHIPU_API_KEY": KEY})["route"] == "zhipu/glm-4.6v: describe mode"
    assert machine.states(code=1)["key"].startswith("missing: ZHIPU_API_KEY")

    machine.run("uninstall")
    assert machine.snapshot() == before and not machine.home.root.exists()


@pytest.mark.parametrize("version", releases.VERSIONS)
def test_with_no_bailian_key_deepseeks_image_model_is_left_to_the_plugin(machine_with, version):
    machine, route = machine_with(version), "bailian/qwen3.8-max" if version == releases.OLDEST else "deepseek-official"
    states = machine.states("install", code=0, env=NO_KEY)
    assert states["route"] == route and ("get a key at" in states["key"]) == route.startswith("bailian")
    assert machine.states("install")["route"] == route  # a key that appears later changes no choice


@pytest.mark.parametrize(
    ("file", "content"),
    [
        (".credentials.yaml", "version: 1\nrefs:\n  BAILIAN_API_KEY: {}\n"),
        (".env", "\ufeffexport BAILIAN_API_KEY='{}'\r\n"),
    ],
)
def test_a_key_in_one_of_dshs_files_selects_bailian(newest, file, content):
    write(newest.home.root / file, content.format(KEY))
    assert newest.states("install", env=NO_KEY)["key"].startswith("available: BAILIAN_API_KEY")
    route = routes(newest)["bailian"]
    assert route["baseURL"] == "https://dashscope.aliyuncs.com/compatible-mode/v1"
    efforts = {"off": None, "high": "high"}
    limits = {"contextWindow": 262144, "maxTokens": 8192}
    assert route["models"] == [{"id": "qwen3.8-max", "input": ["text", "image"], **limits, "reasoningEfforts": efforts}]


def test_a_route_that_dsh_has_is_picked_if_it_declares_image_and_outlives_uninstall(machine):
    machine.add_route("mine", OWN | {"models": [{"id": "blind"}, {"id": "sees", "input": ["text", "image"]}]})
    machine.add_route("anthropic", {"apiKeyEnv": "ANTHROPIC_API_KEY"})
    before = machine.snapshot()
    assert "  input: [text, image]" in machine.run("install", "--provider", "mine", "--model", "blind", code=1)
    assert "stays as it is" in machine.run("install", "--provider", "mine", "--base-url", "http://127.0.0.1:8", code=1)
    assert "--base-url" in machine.run("install", "--provider", "unheard-of", "--model", "x", code=1)
    assert "does not declare" in machine.run(
        "install", "--provider", DEEPSEEK_ROUTE[0], "--model", DEEPSEEK_ROUTE[1], code=1
    )
    assert machine.snapshot() == before
    assert machine.states("install", "--provider", "mine", "--model", "sees")["route"] == "mine/sees"
    assert machine.states("install", "--provider", "anthropic")["route"].startswith("anthropic/claude")
    machine.run("uninstall")
    assert machine.snapshot() == before


def test_uninstall_removes_every_route_of_ours_and_one_that_the_user_edited_stays(machine):
    write(machine.home.settings, "llm-pi-ai: {}  # none yet\n")
    before = machine.snapshot()
    machine.install()
    hostile = "a: b #\\\"'{[ !!js $(x) 模型"
    machine.run("install", "--model", hostile)
    assert routes(machine)["bailian"]["baseURL"].startswith(machine.vision.url)
    assert routes(machine)["bailian"]["models"][0]["id"] == hostile
    machine.run("install", "--provider", "ollama")
    assert list(routes(machine)) == ["bailian", "ollama"]
    machine.run("uninstall")
    assert machine.snapshot() == before

    machine.run("install", "--provider", "ollama")
    for path in (machine.home.settings, machine.home.profile_patch):
        write(path, path.read_text().replace("11434", "11435"))
    machine.run("install")
    machine.run("uninstall")
    assert "11435" in routes(machine)["ollama"]["baseURL"]


@pytest.mark.parametrize("args", [["--base-url", "http://["], ["--provider", "a: b"], ["--nonsense"]])
def test_wrong_usage_exits_2_and_writes_nothing(oldest, args):
    oldest.run("install", *args, code=2)
    assert not oldest.home.root.exists()


def test_version_help_json_errors_and_profile_names(oldest):
    assert __version__ in oldest.run("--version") and "Examples:" in oldest.run("--help")
    assert "no profile" in json.loads(oldest.run("install", "typo", "--json", code=1))["error"]
    assert "not a profile name" in oldest.run("install", "../up", code=1)
    assert json.loads(oldest.run("--json", "--revert-patches"))["changed"] == []
    write(oldest.home.choices, '{"format": 2}')
    assert "newer dsh-patcher" in oldest.run("install", code=1)


def test_a_first_install_says_in_a_few_lines_what_works_and_what_is_next(oldest):
    assert oldest.run("install").splitlines() == [
        "Installed.",
        "Paste is set up, as far as the files show. DSH is not running, so it could not be asked.",
        "Images go to bailian/qwen3.8-max, at dashscope.aliyuncs.com.",
        "Next: start DSH and paste an image, or prove it first with `dsh-patcher doctor`.",
    ]
    assert "Next: get a key at" in oldest.run("install", env=NO_KEY)
    assert "apiproxy-admission" in oldest.run("install", "--verbose") and "apiproxy" not in oldest.run("status")


def test_an_install_that_does_not_read_back_as_working_fails(oldest):
    write(oldest.home.home_patch, "- {id: dsh-patcher-vision, disabled: true}\n")
    said = oldest.install(code=1)
    assert "FAIL plugin" in said and "apiproxy-admission" in said and "Next: enable the row" in said


def test_the_plugin_added_as_a_bundle_boots_beside_our_row_which_install_then_takes_out(machine):
    machine.install()
    bundle = shutil.copytree(DATA / "vision", machine.folder / "vision")
    releases.run(
        releases.tools(), *machine.host.command(), "plugin", "--profile", "web", "add", bundle, env=machine.env
    )
    machine.boot()
    assert machine.paste_works(machine.chat(DEEPSEEK_ROUTE))
    machine.dsh.stop()
    machine.run("install")
    assert "dsh-patcher-vision" not in machine.home.profile_patch.read_text()
    machine.boot()
    chat = machine.chat(DEEPSEEK_ROUTE)
    assert machine.paste_works(chat) and "scaled" in chat.call(
        image_path=str(write(machine.folder / "big", picture(size=(2500, 2000))))
    )
    machine.states(code=0)


def test_a_row_of_the_users_own_gets_the_plugins_files_and_never_loses_them(oldest):
    row = "{id: eyes, name: dsh-patcher-vision}"
    write(oldest.home.home_patch, f"- insert: [{{id: g, name: 'cordis:group', group: true, config: [{row}]}}]\n")
    oldest.install()
    assert not oldest.home.profile_patch.exists() and "it stays" in oldest.run("uninstall")
    assert oldest.boot()


def test_under_sudo_the_home_is_the_callers(oldest):
    env = {"SUDO_USER": "nobody", "HOME": Path("~root").expanduser(), "DSH_HOME": None}
    assert json.loads(oldest.run("status", "--json", code=1, env=env))["home"] == str(
        Path("~nobody/.dsh").expanduser().resolve()
    )


def test_the_desktop_profile_is_installed_without_touching_any_dsh(newest):
    write(newest.home.root / "profiles/desktop/package.json", "{}")
    before = newest.snapshot()
    assert "the desktop app cannot be edited" in newest.states("install", "desktop", code=0)["paste"]
    assert newest.snapshot().items() > before.items()


def test_a_key_follows_no_new_address_unasked_and_an_address_outlasts_a_deleted_route(oldest):
    assert "would be sent BAILIAN_API_KEY" in oldest.run("install", "--base-url", "https://acme.example/v1", code=1)
    assert "needs a key" in oldest.install("--provider", "openai", "--model", "vl", code=1)
    oldest.install()
    oldest.home.settings.unlink()
    oldest.run("install", "--model", "other")
    assert routes(oldest)["bailian"]["baseURL"].startswith(oldest.vision.url)


def test_uninstall_takes_a_mistyped_profile_for_none_and_a_gbk_env_file_stops_nothing(oldest):
    write(oldest.workspace / ".env", "# 配置\nA=1\n".encode("gbk"))
    oldest.run("install", env=NO_KEY)
    assert "no profile" in oldest.run("uninstall", "wbe", code=1) and oldest.home.choices.exists()


def test_a_keyless_server_gets_a_route_of_its_own_and_no_advice_to_get_a_key(oldest):
    said = oldest.install("--model", "vl")
    name = f"local-{oldest.vision.server_port}"
    assert f"Images go to {name}/vl, on this machine" in said and "key" not in said
    assert list(routes(oldest)) == [name] and "apiKeyEnv" not in routes(oldest)[name]
    assert "nothing changed" in oldest.install("--model", "vl")


def test_an_install_that_patches_nothing_says_why_in_one_line(newest):
    gate = newest.gate_file("dsh-api-session-controller")
    write(gate, gate.read_text().replace("inputModalities", "inputKinds"))
    (line,) = [line for line in newest.install().splitlines() if line.startswith("Nothing in DSH was patched")]
    assert "session-admission" in line and "Nothing in DSH" not in newest.install("--no-patches")


def test_uninstall_deletes_stored_pictures_without_reading_them(oldest):
    oldest.install()
    picture_file = write(oldest.home.ours / "originals/large", b"")
    os.truncate(picture_file, 2 << 30)
    assert f"delete {picture_file}" in oldest.run("uninstall", "--dry-run", wrapper=["prlimit", f"--as={1 << 30}"])
    oldest.run("uninstall", wrapper=["prlimit", f"--as={1 << 30}"])
    assert not oldest.home.root.exists()


def test_route_only_adds_no_row(oldest):
    oldest.install("--route-only")
    oldest.run("install")
    assert "bailian" in routes(oldest) and not oldest.home.profile_patch.exists()


def test_a_wheel_and_a_git_url_work_outside_the_checkout(oldest, tmp_path):
    pip = [sys.executable, "-m", "pip"]
    releases.run(releases.tools(), *pip, "wheel", "--no-deps", "-w", tmp_path, f"git+{releases.ROOT.as_uri()}")
    venv.create(tmp_path / "venv", symlinks=True)
    releases.run(releases.tools(), *pip, "--python", tmp_path / "venv/bin/python", "install", *tmp_path.glob("*.whl"))
    releases.run(
        releases.tools(),
        tmp_path / "venv/bin/dsh-patcher",
        "install",
        "--base-url",
        oldest.vision.url,
        env=oldest.env,
        cwd=tmp_path,
    )
    shutil.rmtree(tmp_path / "venv")  # the plugin outlives our Python environment
    oldest.boot()
    assert oldest.paste_works(oldest.chat(DEEPSEEK_ROUTE))
