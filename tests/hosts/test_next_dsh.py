"""The newest DSH, altered as upstream's upgrade guides say that the next ones will be."""

from dsh_patcher.rehearsal.stage import VISION_ANSWER, picture
from dsh_patcher.route.presets import Preset
from tests.hosts.looks import choose, noise, saved, shown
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
