"""The main job, on real releases: a pasted image is answered, and no conversation gets stuck."""

import json

import pytest

from dsh_patcher.dsh.client import Declined
from dsh_patcher.rehearsal.scripted import POINTER
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, TEXT_ROUTE, VISION_ANSWER, follow_pointer, picture
from dsh_patcher.waiting import wait_for
from tests import releases
from tests.machine import KEY, Machine, write

THIRD_PARTY_ADAPTER = """
import { writeFileSync } from 'node:fs'
export const inject = ['llm']
export function apply(ctx) {
  const info = { provider: 'third', id: 'text', name: 'Text', inputModalities: ['text'] }
  ctx.llm.registerAdapter(['third'], {
    providerInfo: (id) => ({ id, name: id }),
    providerRetryPolicy() {},
    listModels: async () => [info],
    resolveModel: async () => info,
    async *stream(request) {
      writeFileSync('request.json', JSON.stringify(request.messages))
      yield { type: 'finish', reason: { kind: 'stop' } }
    },
  })
}
"""


def refuses_paste(machine, route=DEEPSEEK_ROUTE):
    with pytest.raises(Declined, match="MODEL_DOES_NOT_SUPPORT_IMAGES"):
        machine.chat(route).say(picture())
    return True


def test_after_one_install_a_paste_is_answered_on_both_adapters(each_release):
    machine = each_release
    machine.add_route()
    machine.install()
    machine.boot()
    for first, second in ((DEEPSEEK_ROUTE, TEXT_ROUTE), (TEXT_ROUTE, DEEPSEEK_ROUTE)):
        chat = machine.chat(first)
        pasted, answered = chat.say(picture(), steps=(follow_pointer,))
        pointer = next(filter(POINTER.search, pasted.text.splitlines()))
        pointer = pointer[: pointer.index("]")]
        assert len(POINTER.search(pointer)[1]) == len("sha256:") + 64 and "deepseek_vision" in pointer
        assert answered.tool_results == [VISION_ANSWER]

        machine.client.select_model(chat.session, *second)
        assert pointer in chat.say()[-1].text
        assert chat.call(image_path=POINTER.search(pointer)[1][:15]) == VISION_ANSWER
    assert not any(request.images for request in machine.text.requests)

    asked = machine.vision.requests[0]
    assert len(asked.images) == 1 and asked.headers["authorization"] == f"Bearer {KEY}"
    assert asked.body["model"] == "qwen3.8-max" and asked.body["enable_thinking"] is False

    # The history kept the real image, and a model that declares image gets it.
    machine.client.select_model(chat.session, "bailian", "qwen3.8-max")
    seen = len(machine.vision.requests)
    machine.client.prompt(chat.session, "And now?")
    direct = wait_for(lambda: machine.vision.requests[seen:], 20, "the request")[0]
    assert direct.images == asked.images and pointer not in direct.text

    states = machine.states(code=0)
    assert states["paste"] == "on: by file patch" and states["running DSH"].startswith("up to date")


def test_without_the_plugin_a_patched_dsh_boots_and_behaves_as_stock(machine):
    machine.install()
    machine.home.plugin_dir.rename(machine.folder / "deleted")
    machine.boot()
    assert refuses_paste(machine)
    assert machine.chat(DEEPSEEK_ROUTE).say()
    assert machine.states(code=1)["plugin"].startswith("out of date")


def test_revert_turns_paste_off_at_once_and_running_conversations_go_on(machine):
    machine.install()
    machine.boot()
    chat = machine.chat(DEEPSEEK_ROUTE)
    assert machine.paste_works(chat)
    machine.run("--revert-patches")
    assert refuses_paste(machine)
    assert POINTER.search(chat.say()[-1].text)
    machine.dsh.stop()
    machine.boot()  # on stock files now
    assert refuses_paste(machine) and chat.call(image_path="latest") == VISION_ANSWER
    if machine.host.has("@deepseek-ai/dsh-host-apiproxy"):  # this DSH cannot go on with an image by itself
        assert "/compact" in machine.run("uninstall", code=1) and POINTER.search(chat.say()[-1].text)
    else:
        assert "/compact" not in machine.run("uninstall")


def test_after_a_revert_from_another_home_conversations_and_pastes_go_on(oldest):
    oldest.install()
    oldest.boot()
    chat = oldest.chat(DEEPSEEK_ROUTE)
    assert oldest.paste_works(chat)
    oldest.dsh.stop()
    oldest.run("revert", env={"DSH_HOME": oldest.folder / "another"})
    assert b"dsh-patcher" not in oldest.gate_file("dsh-llm-deepseek").read_bytes()
    oldest.boot()
    assert POINTER.search(chat.say()[-1].text) and oldest.paste_works(chat)


def test_on_an_old_dsh_another_plugins_adapter_gets_pointers_too(oldest):
    oldest.install()
    oldest.add_plugin("third", THIRD_PARTY_ADAPTER)
    oldest.boot()
    oldest.chat(("third", "text")).run_turn("Look", (picture(),), 30)
    sent = (oldest.workspace / "request.json").read_text()
    assert POINTER.search(sent) and '"type":"image"' not in sent


def test_a_running_dsh_takes_pastes_with_no_restart_and_stops_when_uninstalled(machine):
    machine.boot()
    assert refuses_paste(machine)
    said = machine.install("--restart")
    assert "Paste works" in said and "No restart is needed" in said and "Reload DSH's page" in said
    assert machine.dsh.process.poll() is None and machine.paste_works(machine.chat(DEEPSEEK_ROUTE))
    assert machine.states(code=0)["paste"].startswith("on: opened at run time")
    assert "Reload DSH's page" in machine.run("uninstall", "--force")
    wait_for(lambda: "deepseek_vision" not in json.dumps(machine.chat(DEEPSEEK_ROUTE).say()[0].body), 20, "the unload")
    assert refuses_paste(machine) and not machine.home.ours.exists()


@pytest.mark.parametrize(
    ("version", "cause"),
    [(0, "--no-patches"), (-1, "--no-patches"), (1, "upgrade"), (-1, "unknown gate"), (1, "read-only")],
)
def test_a_dsh_that_is_not_patched_is_opened_at_run_time(machine_with, version, cause):
    machine = machine_with(releases.VERSIONS[version])
    gate = machine.gate_file("dsh-api-session-controller" if version else "dsh-host-apiproxy")
    if cause == "unknown gate":
        write(gate, gate.read_text().replace("MODEL_DOES_NOT_SUPPORT_IMAGES", "RENAMED"))
    if cause == "read-only":
        gate.parent.chmod(0o555)
    stock = machine.snapshot()
    machine.install()
    if cause == "--no-patches":
        machine.run("install", cause)
        assert not [path for path in machine.snapshot() if path.name.endswith(".orig")]
    if cause == "upgrade":
        write(gate, stock[gate][0])
    else:
        assert machine.snapshot().items() >= stock.items()
    machine.boot()
    assert machine.paste_works(machine.chat(DEEPSEEK_ROUTE))
    assert machine.states(code=0)["paste"].startswith("on: opened at run time")
    assert "FAIL" not in machine.run("status", "--verbose")


def test_a_reworded_check_in_dshs_core_changes_nothing(newest):
    core = newest.gate_file("dsh-llm")
    check = 'modelInfo.inputModalities !== void 0 && !modelInfo.inputModalities.includes("image")'
    assert check in core.read_text()
    write(core, core.read_text().replace(check, 'modelInfo.inputModalities?.includes("image") === false'))
    assert newest.states("install", "--base-url", newest.vision.url, code=0)["pi-ai-adapter"].startswith("retired")
    newest.boot()
    assert newest.paste_reaches_vision() and newest.states(code=0)["paste"] == "on: by file patch"


def test_the_sealed_executable_takes_pastes_and_files(tmp_path):
    with Machine(releases.sealed_executable(releases.release(releases.NEWEST)), tmp_path / "user") as machine:
        machine.install()
        machine.boot()
        chat = machine.chat(DEEPSEEK_ROUTE)
        assert machine.paste_works(chat)
        assert "scaled" in chat.call(image_path=str(write(tmp_path / "big.png", picture(size=(2880, 1800)))))
        assert "run time" in machine.states(code=0, env={"PATH": "/usr/bin"})["paste"]


@pytest.mark.parametrize("style", ["prettier", "terser", "crlf"])
def test_a_reformatted_dsh_is_patched_and_runs(oldest, style):
    for package in ("dsh-llm", "dsh-llm-deepseek", "dsh-llm-pi-ai", "dsh-host-apiproxy"):
        path = oldest.gate_file(package)
        write(path, path.read_bytes().replace(b"\n", b"\r\n" if style == "crlf" else b"\n"))
        if style == "prettier":
            releases.run(
                releases.tools(),
                "prettier",
                "--write",
                "--with-node-modules",
                "--single-quote",
                path.name,
                cwd=path.parent,
            )
        if style == "terser":
            releases.run(releases.tools(), "terser", "--module", "--compress", "--mangle", "--output", path, path)
    reformatted = oldest.snapshot()
    oldest.add_route()
    oldest.install()
    oldest.boot()
    assert oldest.paste_works(oldest.chat(DEEPSEEK_ROUTE)) and oldest.paste_works(oldest.chat(TEXT_ROUTE))
    oldest.run("revert")
    assert oldest.snapshot().items() >= reformatted.items()
