"""The plugin added with `dsh plugin add`, by someone who may never run the command."""

import pytest

from dsh_patcher.dsh import live_status
from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, TOOL, VISION_ANSWER, Chat, follow_pointer, picture
from tests import plugin_package, releases
from tests.machine import write
from tests.plugin_package import dsh_plugin

SAME_TOOL = """
export const inject = ['tools']
export async function apply(ctx) {
  %s
  const output = { schema: { type: 'string' }, render: (_, text) => [{ type: 'text', text }] }
  const parameters = { type: 'object', properties: {} }
  const execute = async () => 'theirs'
  ctx.tools.register({ name: 'deepseek_vision', description: 'Theirs', parameters, output, execute })
}
"""
AFTER_OURS = "while (!ctx.tools.get('deepseek_vision')) await new Promise((done) => setTimeout(done, 10))"


def deepseek_sees(machine):
    """DeepSeek's endpoint serves both the chat and its own image model."""
    chat_model = machine.text.script
    machine.text.takes_images = True
    machine.text.script = lambda request: Reply(VISION_ANSWER) if request.images else chat_model(request)


@pytest.mark.parametrize(
    ("version", "source"),
    [(releases.VERSIONS[1], plugin_package.tarball), (releases.NEWEST, plugin_package.git_address)],
)
def test_the_plugin_alone_answers_a_paste_is_adopted_and_can_be_removed(machine_with, tmp_path, version, source):
    machine = machine_with(version)
    deepseek_sees(machine)
    dsh_plugin(machine, "add", source(tmp_path))
    machine.boot()
    chat = machine.chat(DEEPSEEK_ROUTE)
    assert chat.say(picture(), steps=(follow_pointer,))[-1].tool_results == [VISION_ANSWER]
    (look,) = [request for request in machine.text.requests if request.images]
    assert look.body["model"] != DEEPSEEK_ROUTE[1]

    assert "Paste works" in machine.run("status")
    if version == releases.NEWEST:
        assert machine.states("doctor", code=0)["next turn fine"] == "seen"
    machine.run("install", env={"BAILIAN_API_KEY": None})
    assert not machine.home.plugin_dir.exists() and PLUGIN not in machine.home.profile_patch.read_text()

    assert machine.states()["running DSH"].startswith("up to date")
    code = machine.home.profile_dir / "node_modules" / PLUGIN / "lib/index.js"
    write(code, f"{code.read_text()}// An update of the same version\n")
    assert machine.states()["running DSH"].startswith("restart needed")

    machine.dsh.stop()
    dsh_plugin(machine, "remove", PLUGIN)
    machine.boot()
    (request,) = Chat(machine, chat.session).say()
    assert VISION_ANSWER in request.text and not request.images and TOOL not in str(request.body["tools"])


def test_on_a_dsh_too_old_for_the_plugin_alone_status_names_install(oldest, tmp_path):
    dsh_plugin(oldest, "add", plugin_package.tarball(tmp_path))
    step = "0.1.1-rc.2 or later; run `dsh-patcher install`"
    assert oldest.states(code=1)["paste"].endswith(step)
    oldest.boot()
    assert oldest.states(code=1)["paste"].endswith(step)


def test_a_plugin_that_registers_the_same_tool_after_ours_still_boots_and_status_says_so(oldest):
    oldest.install()
    oldest.add_plugin("any-name", SAME_TOOL % AFTER_OURS)
    oldest.boot()
    assert oldest.chat(DEEPSEEK_ROUTE).call() == "theirs"
    assert "another plugin" in oldest.states(code=1)["paste"]


def test_ours_gives_way_to_a_plugin_that_already_has_the_tools_name(oldest):
    oldest.add_plugin("any-name", SAME_TOOL % "")
    oldest.boot()
    oldest.install(code=1)
    assert oldest.chat(DEEPSEEK_ROUTE).call() == "theirs"


def test_a_bundle_added_beside_our_row_takes_over_or_is_restarted(machine, tmp_path):
    """The newest DSH mounts a new bundle at once, and the oldest only at its next start."""
    machine.install()
    machine.boot()
    dsh_plugin(machine, "add", plugin_package.tarball(tmp_path))
    said = machine.install()
    if machine.host.reads_settings_file:
        assert "Paste works" not in said and "Next: run `dsh-patcher --restart`" in said
        assert not machine.paste_reaches_vision()
    else:
        assert "Paste works" in said and machine.paste_reaches_vision()
        (report,) = live_status.last_reports(machine.home)
        assert report.row["id"] == f"{PLUGIN}-bundle"
