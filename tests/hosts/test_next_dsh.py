"""The newest DSH, altered as upstream's upgrade guides say that the next ones will be."""

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import TOOL, VISION_ANSWER, picture
from dsh_patcher.route.presets import Preset
from dsh_patcher.waiting import wait_for
from tests.hosts.looks import DEEPSEEK_REFUSES, choose, noise, saved, shown
from tests.machine import write


def alter(path, *replacements):
    code = path.read_text()
    for old, new in replacements:
        assert old in code, old
        code = code.replace(old, new)
    write(path, code)


def test_an_image_target_whose_byte_limit_has_a_new_name(newest):
    target = "this.registration(provider).adapter.imageRequestTarget(provider, model, image)"
    renamed = "(({ maxBytes, ...size }) => ({ ...size, maxImageBytes: 10 * maxBytes, imageTargetBytes: maxBytes }))"
    alter(newest.gate_file("dsh-llm"), (target, f"{renamed}({target})"))
    newest.add_route()
    newest.add_route(
        "tight", Preset().entry(f"{newest.vision.url}/v1", "eyes", None) | {"requestImageMaxBytes": 90_000}
    )
    newest.install()
    choose(newest, provider="tight", model="eyes")
    newest.boot()
    chat = newest.chat()
    shown(chat, saved(chat, "noise.png", noise((320, 320))))
    # DSH sent a file of its store as it is, and did not have to compress it again.
    in_store = [path.read_bytes() for path in newest.home.root.glob("attachments/**/objects/*/*")]
    assert newest.vision.requests[-1].images[0] in in_store


def test_code_mode_that_lists_only_run_code(newest):
    registry = newest.gate_file("dsh-tools")
    newest.callback(write, registry, registry.read_bytes())
    only_run_code = 'get(name, scope) { if (name === "run_code") return this.lookUp(name, scope) }'
    alter(registry, ("\tget(name, scope) {", f"{only_run_code} lookUp(name, scope) {{"), ("this.get(", "this.lookUp("))
    newest.add_route()
    newest.install()
    newest.rows.append({"id": "tools", "config": {"mode": "ptc"}})
    newest.boot()
    write(newest.workspace / "a.png", picture())
    code = """
    const refusal = await tools.read_image({ file_path: 'a.png' }).catch(String)
    return refusal + (await tools.deepseek_vision({ image_path: 'a.png' })).answer
    """
    result = newest.chat().call("run_code", code=code, description="Look")
    assert "call deepseek_vision with image_path=" in result and VISION_ANSWER in result
    assert "Paste works" in newest.run("status")


def test_a_task_that_comes_from_the_parent_agent_and_a_refusal_with_a_code_of_its_own(newest):
    from_parent = 'source: { kind: "agent-message", form: "relay", senderSessionId: parent.id },'
    alter(newest.gate_file("dsh-subagent"), ('source: { kind: "user" },', from_parent))
    refused = 'case "refusal": throw new LlmError("In new words", "CONTENT_REFUSED"); case "end_turn":'
    alter(newest.gate_file("dsh-llm-deepseek"), ('case "end_turn":', refused))
    newest.add_route()
    newest.run("install", "--provider", "deepseek")
    newest.env["DEEPSEEK_BASE_URL"] = newest.vision.url
    newest.vision.script = lambda _: DEEPSEEK_REFUSES
    newest.boot()
    chat, url, results = newest.chat(), f"{newest.vision.url}/a.png", []

    def model(request):
        done = request.tool_results
        if "Message " in request.text:
            task = {"description": "Look", "prompt": f"Look at {url}"}
            return Reply("Done.") if done else Reply(tool="subagent", arguments=task)
        if len(done) < 2:
            return Reply(tool=TOOL, arguments={"image_path": ["latest", url][len(done)]})
        results.extend(done)
        return Reply("Done.")

    newest.text.script = model
    chat.say(picture())
    of_the_parents_image, of_the_address = wait_for(lambda: results, 60, "the subagent")
    assert "refused the content" in of_the_parents_image and len(newest.vision.requests) == 1
    assert of_the_address.endswith("(code: NOT_APPROVED)")  # the task is not the user's words
