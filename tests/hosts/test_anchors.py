"""The patch engine on a source checkout made of our own fixtures, and on the files of real releases."""

from pathlib import Path

import pytest

from dsh_patcher.gates import anchors
from dsh_patcher.gates.patches import BACKUP
from tests import releases
from tests.checkout import sources, write_checkout
from tests.machine import write


@pytest.fixture
def checkout(oldest):
    folder = write_checkout(oldest.folder / "checkout")
    oldest.env["DSH_REPO"] = str(folder)
    return folder


def test_a_checkout_is_patched_in_both_forms_and_never_at_a_near_miss(oldest, checkout):
    built = write(
        checkout / "packages/group/host-apiproxy/lib/index.js", oldest.gate_file("dsh-host-apiproxy").read_bytes()
    )
    stock = sources(checkout)
    states = oldest.states("install", code=0)
    assert {states[name] for name in states if name.endswith("(src)")} == {"patched"}
    assert states["apiproxy-admission"] == states["apiproxy-admission (src)"] == "patched"
    for path, code in stock.items():
        patched = path.read_text("utf-8")
        assert anchors.strip(patched) == code and anchors.syntax_errors(patched, path.suffix) == 0
        assert "dsh-patcher" not in patched.partition("// near miss")[2]
    assert "admits(模型)" in (built.parents[1] / "src/api-proxy.ts").read_text("utf-8")
    oldest.run("revert")
    assert sources(checkout) == stock


def test_a_dsh_with_one_bad_gate_gets_no_patch_at_all(oldest):
    gate = oldest.gate_file("dsh-llm-pi-ai")
    write(gate, gate.read_text().replace("!model.input", "!model.accepts"))
    before = oldest.snapshot()
    states = oldest.states("install", code=0)
    assert "at run time by the plugin; anchor pi-ai-adapter in @deepseek-ai/dsh-llm-pi-ai 0.1.0-rc.8" in states["paste"]
    assert {path: it for path, it in oldest.snapshot().items() if not path.is_relative_to(oldest.home.root)} == before
    assert states["pi-ai-adapter"].startswith("not recognised")


def test_a_patch_keeps_the_original_and_leaves_the_package_store_alone(oldest):
    gate = oldest.gate_file("dsh-host-apiproxy")
    in_store = releases.release(releases.OLDEST) / gate.relative_to(oldest.installation)
    assert gate.samefile(in_store)
    oldest.install()
    assert b"dsh-patcher" in gate.read_bytes() and b"dsh-patcher" not in in_store.read_bytes()
    assert Path(f"{gate}{BACKUP}").read_bytes() == in_store.read_bytes()
