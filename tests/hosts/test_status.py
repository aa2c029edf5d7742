"""With DSH running, status exits 0 exactly when a paste reaches the vision model."""

import shutil
import signal
import time

import pytest

from dsh_patcher.dsh import live_status
from dsh_patcher.profile.config import Config
from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, TEXT_ROUTE
from dsh_patcher.waiting import wait_for
from tests import releases
from tests.hosts.looks import choose
from tests.machine import KEY, write

OLDEST, NEWEST = releases.OLDEST, releases.NEWEST
PLUGIN = """
export const inject = ['llm']
export function apply(ctx) {
  const llm = ctx.llm[Symbol.for('cordis.original')]
  %s
}"""
SUBCLASS = "Object.setPrototypeOf(llm, class Metered extends llm.constructor {}.prototype)"
SHUTS_THE_GATE = """const stock = Object.getPrototypeOf(llm).resolveModelInfo.bind(llm)
  Object.defineProperty(llm, 'resolveModelInfo', { get: () => stock, set() {} })"""
DROPS_IMAGES = """const textOnly = (it) => ({ ...it, content: it.content.filter(({ type }) => type !== 'image') })
  const stream = llm.streamWithRegistration
  llm.streamWithRegistration = function (request, ...rest) {
    return stream.call(this, { ...request, messages: request.messages.map(textOnly) }, ...rest)
  }"""


def pick(machine, **route):
    """As the page's picker does."""
    choose(machine, named=True, **route)


def subclassed(machine):
    machine.run("install", "--no-patches")
    machine.rows.insert(0, {"id": "dsh-patcher-vision", "inject": ["metered"]})  # ours starts after it
    machine.add_plugin("other", PLUGIN % f"{SUBCLASS}; ctx.provide('metered', {{}})")


def gate_kept_shut(machine):
    machine.run("install", "--no-patches")
    machine.add_plugin("other", PLUGIN % SHUTS_THE_GATE)


def images_dropped(machine):
    machine.add_plugin("other", PLUGIN % DROPS_IMAGES)


def sharp_broken(machine):
    (store,) = machine.host.folders("@deepseek-ai/dsh-attachment-local")
    sharp = f"process.getBuiltinModule('module').createRequire('{store.as_uri()}/')('sharp')"
    machine.add_plugin("other", PLUGIN % f"{sharp}.prototype.metadata = async () => ({{ format: 'png' }})")


def settings_moved(machine):
    moved = write(machine.folder / "elsewhere.yaml", "{}\n")
    machine.rows.append({"id": "settings", "config": {"path": str(moved)}})


def routes_replaced(machine):
    machine.rows.append({"id": "llm-pi-ai", "config": {"providers": {}}})


def routes_disabled(machine):
    write(machine.home.home_patch, "- {id: llm-pi-ai, disabled: true}\n")


def another_route_incomplete(machine):
    machine.add_route("mine", {"api": "openai-completions", "models": [{"id": "a"}]})


def plugin_deleted(machine):
    shutil.rmtree(machine.home.plugin_dir)


@pytest.mark.parametrize(
    ("version", "set_up", "works", "said"),
    [
        (OLDEST, subclassed, True, "opened at run time"),
        (NEWEST, subclassed, True, "opened at run time"),
        (NEWEST, gate_kept_shut, False, "DSH still refuses an image"),
        (OLDEST, images_dropped, False, "keeps our pointer from the model"),
        (NEWEST, sharp_broken, False, "cannot decode a picture"),
        (OLDEST, settings_moved, False, "stage rows.json hides this route"),
        (NEWEST, routes_replaced, False, "hides this route"),
        (OLDEST, routes_disabled, False, "llm-pi-ai is disabled"),
        (OLDEST, another_route_incomplete, False, "mine lacks baseURL"),
        (NEWEST, another_route_incomplete, True, "Paste works"),
        (OLDEST, plugin_deleted, False, "Next: run `dsh-patcher install`"),
    ],
)
def test_as_dsh_was_started(machine_with, version, set_up, works, said):
    machine = machine_with(version)
    machine.install()
    set_up(machine)
    machine.boot()
    assert machine.paste_reaches_vision() == works
    assert said in machine.run("status", code=0 if works else 1)


def test_as_things_change_under_a_running_dsh(machine):
    machine.add_route("picked", machine.scripted_routes()["scripted-vision"])
    machine.add_route("locked", machine.scripted_routes()["scripted-vision"] | {"apiKeyEnv": "LATE_KEY"})
    machine.add_route("typo", machine.scripted_routes()["scripted-vision"] | {"baseURL": "http://[your-host]:80"})
    machine.install()
    machine.boot()
    routes_file = machine.home.settings if machine.host.reads_settings_file else machine.home.profile_patch
    credentials = machine.home.root / ".credentials.yaml"
    stored_key = (
        f"LATE_KEY: {KEY}\n" if machine.host.reads_settings_file else f"version: 1\nrefs: {{LATE_KEY: {KEY}}}\n"
    )

    def store_key():
        write(machine.folder / "new", stored_key).chmod(0o600)
        (machine.folder / "new").replace(credentials)

    table = [
        (lambda: None, True, "Paste works"),
        (lambda: pick(machine, provider="picked", model="vision"), True, "Images go to picked/vision"),
        (lambda: write(routes_file, routes_file.read_text().replace("picked:", "other:")), False, "Next: pick another"),
        (lambda: pick(machine, provider=DEEPSEEK_ROUTE[0], model=DEEPSEEK_ROUTE[1]), False, "no such model"),
        (lambda: pick(machine, provider="typo", model="vision"), False, "no http(s) address"),
        (lambda: pick(machine, provider="locked", model="vision"), False, "LATE_KEY is not set"),
        (store_key, True, "LATE_KEY, from DSH's credentials"),
        (lambda: next(machine.home.plugin_dir.glob("*.yml")).unlink(), True, "out of date"),
        (lambda: machine.run("revert"), False, "Next: run `dsh-patcher install`"),
    ]
    for change, works, said in table:
        change()
        wait_for(lambda works=works: machine.paste_reaches_vision() == works, 20, "DSH to reload")
        assert said in machine.run("status", code=0 if works else 1)
    (report,) = machine.home.reports.glob("*.json")
    assert report.stat().st_mode & 0o777 == 0o600 and KEY not in report.read_text()


def test_the_files_show_a_route_with_no_credential_or_no_address(newest):
    route = newest.scripted_routes()["scripted-vision"]
    newest.add_route("bare", route | {"headers": {}})
    newest.add_route("typo", route | {"baseURL": "http://[::1:8000/v1"})
    assert "any word will do" in newest.run("install", "--provider", "bare")
    newest.run("status", code=1)
    assert "no http(s) address" in newest.run("install", "--provider", "typo", code=1)


def test_where_images_go_is_the_running_dshs_word(newest):
    newest.install()
    elsewhere = Config(newest.home).routes["bailian"] | {"baseURL": "https://elsewhere.test/v1"}
    newest.rows.append({"id": "llm-pi-ai", "config": {"providers": {"bailian": elsewhere}}})
    newest.boot()
    assert "Images go to bailian/qwen3.8-max, at elsewhere.test." in newest.run("status")
    said = newest.install(code=1)  # which asks for the address in the files
    assert "has not loaded bailian" in said and "Paste works" not in said


def test_a_key_in_two_places_is_taken_in_dshs_order(each_release):
    machine, in_file = each_release, "sk-in-the-file"
    machine.install()
    flat = machine.host.has("@deepseek-ai/dsh-host-apiproxy")
    stored = f"BAILIAN_API_KEY: {in_file}\n" if flat else f"version: 1\nrefs: {{BAILIAN_API_KEY: {in_file}}}\n"
    write(machine.home.root / ".credentials.yaml", stored).chmod(0o600)
    stopped = machine.states()["key"]
    machine.boot()
    assert machine.paste_reaches_vision()
    file_won = in_file in machine.vision.requests[0].headers["authorization"]
    assert ("credentials" in stopped) == ("credentials" in machine.states()["key"]) == file_won


def test_with_deepseeks_row_disabled_a_plain_install_picks_a_route_that_exists(newest):
    write(newest.home.home_patch, "- {id: llm-deepseek, disabled: true}\n")
    newest.add_route()
    said = newest.run("install", env={"BAILIAN_API_KEY": None})
    assert "Paste does not work yet" in said and "Images go to bailian/" in said and "get a key" in said
    assert "is disabled" in newest.run("install", "--provider", "deepseek-official", code=1)
    newest.install()
    newest.boot()
    assert newest.paste_reaches_vision(TEXT_ROUTE)


def test_a_slow_dsh_is_waited_for_and_a_wrong_reading_stands_until_a_test_passes(newest):
    newest.install()
    newest.vision.script = lambda _: Reply("I cannot see any image")
    assert "test it again" in newest.states("doctor", "--live", code=1)["live call"]  # in a replica
    newest.boot()
    assert newest.paste_reaches_vision()
    assert "misread the test picture" in newest.run("status", code=1)
    newest.vision.script = lambda _: Reply(" ".join(map(str, range(1000, 10_000))))
    assert newest.states("doctor", "--live", code=0)["live call"].startswith("read correctly")

    newest.dsh.process.send_signal(signal.SIGSTOP)
    try:
        status = newest.start("status")
        time.sleep(2 * live_status.PATIENCE)
    finally:
        newest.dsh.process.send_signal(signal.SIGCONT)
    assert "Paste works" in status.communicate(timeout=60)[0]


def test_the_agent_in_its_sandbox_gets_the_running_dshs_word(newest):
    newest.install()
    newest.boot()
    said = newest.chat(DEEPSEEK_ROUTE).call("bash", command="dsh-patcher status; echo exit $?", description="Ask")
    assert "Paste works" in said and "exit 0" in said
