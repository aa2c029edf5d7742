"""Finding, patching and reverting gates, in a checkout made of our own fixtures."""

import random
import re
import shutil
from pathlib import Path

import pytest
from ast_grep_py import SgRoot

from dsh_patcher.dsh import apps
from dsh_patcher.dsh.host import Host
from dsh_patcher.files.transaction import Plan
from dsh_patcher.gates import anchors, patches
from dsh_patcher.gates.patches import BACKUP, State
from dsh_patcher.gates.syntax import invalid_files
from dsh_patcher.refusal import Refusal
from tests import releases
from tests.checkout import sources, write_checkout
from tests.machine import write

PROXY, PI_AI, MCP = (
    f"packages/group/{file}"
    for file in ("host-apiproxy/src/api-proxy.ts", "llm-pi-ai/src/adapter.ts", "mcp-client/src/tools.ts")
)
SECOND_PI_AI_GATE = "class Twin { async *stream(o) { if (!o.input.includes('image')) throw o } }\n"


@pytest.fixture
def checkout(tmp_path):
    return write_checkout(tmp_path)


def survey(checkout):
    return patches.survey(Host(checkout / "apps/cli", "checkout", str(releases.tools() / "node")))


def install(checkout):
    found, plan = survey(checkout), Plan()
    assert not found.obstacles
    patches.plan_patches(plan, found)
    plan.apply()
    return plan.changes


def revert(checkout):
    patches.plan_revert(plan := Plan(), Host.at(checkout))
    plan.apply()


def states(checkout):
    return {gate.anchor.name: gate.state for gate in survey(checkout).gates}


def edit(path, old, new):
    code = path.read_text("utf-8")
    assert old in code
    write(path, code.replace(old, new, 1))


def without_types(code):
    """The fixtures as a build would leave them."""
    root = SgRoot(code, "typescript").root()
    typed = root.find_all(any=[{"kind": "type_annotation"}, {"kind": "accessibility_modifier"}])
    return root.commit_edits([node.replace("") for node in typed])


def build(checkout):
    for path, code in sources(checkout).items():
        write(path.parents[1] / "lib/index.js", without_types(code))


def reformatted(code, chance):
    """The same program, with other quotes, spacing, comments, local names and line ends."""
    code = re.sub(r"//.*", "", code)
    code = code.replace("facts", chance.choice(["facts", "e", "$info", "données", "𠮷"]))
    if chance.random() < 0.5:
        code = re.sub(r"""("[^"\n]*")|'([^'"\n]*)'""", lambda string: string[1] or f'"{string[2]}"', code)
    gaps = ["", " ", "\n\t", "  ", " /* 注 😀 */ "]
    code = re.sub(r"(?<=&&) |(?<=\|\|) |(?<=,) |(?<= if) ", lambda _: chance.choice(gaps), code)
    code = re.sub(r"(?m)^ +", chance.choice(["", "\t", r"\g<0>\g<0>"]), code)
    return chance.choice(["", "\ufeff", "// 😀\n"]) + code.replace("\n", chance.choice(["\n", "\r\n"]))


@pytest.mark.parametrize("seed", range(8))
def test_revert_undoes_install_and_a_second_install_changes_nothing(checkout, seed):
    chance = random.Random(seed)
    if seed % 2:
        write_checkout(checkout, "later-gates.ts")
    build(checkout)
    for path, code in sources(checkout).items():
        write(path, reformatted(code, chance))
    stock = sources(checkout)

    edited = [change.path for change in install(checkout) if change.before]
    assert {path.suffix for path in edited} == {".ts", ".js"}
    assert set(states(checkout).values()) <= {State.PATCHED, State.RETIRED}
    for path in edited:
        patched = path.read_bytes().decode()
        assert anchors.strip(patched) == stock[path] != patched
        assert Path(f"{path}{BACKUP}").read_bytes().decode() == stock[path]
        # A rerun trusts the markers. Finding the gates again must give the same text.
        marked = [anchor for anchor in anchors.load_anchors() if anchor.is_in(patched)]
        insertions = [each for anchor in marked for each in anchor.insertions(anchors.strip(patched), path.suffix)]
        assert anchors.insert(anchors.strip(patched), insertions) == patched
    assert not install(checkout)

    revert(checkout)
    assert sources(checkout) == stock


def test_a_near_miss_is_never_patched(checkout):
    install(checkout)
    assert "admits(模型)" in (checkout / PROXY).read_text("utf-8")
    for code in sources(checkout).values():
        assert "dsh-patcher" not in code.partition("// near miss")[2]


def test_adapters_are_patched_before_the_gate_that_lets_an_image_in(checkout):
    edited = [change.path for change in install(checkout) if change.before]
    assert edited.index(checkout / PI_AI) < edited.index(checkout / PROXY)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("!entry.input", "!entry.accepts", "nothing has its shape"),
        ("export class Relay", SECOND_PI_AI_GATE + "export class Relay", "2 places have its shape"),
    ],
)
def test_a_missing_or_ambiguous_gate_is_an_obstacle(checkout, old, new, cause):
    edit(checkout / PI_AI, old, new)
    (obstacle,) = survey(checkout).obstacles
    assert "anchor pi-ai-adapter" in obstacle and cause in obstacle
    assert states(checkout)["pi-ai-adapter"] is State.NOT_RECOGNISED


def test_an_optional_gate_that_is_not_recognised_is_left_out_alone(checkout):
    edit(checkout / MCP, "includes", "has")
    assert checkout / MCP not in [change.path for change in install(checkout)]
    assert states(checkout)["mcp-images"] is State.NOT_RECOGNISED and survey(checkout).admission_patched


def test_code_that_would_not_parse_is_an_obstacle(checkout):
    build(checkout)
    edit(checkout / "packages/group/llm-pi-ai/lib/index.js", "export class Relay", "let twice, twice\nclass Relay")
    (obstacle,) = survey(checkout).obstacles
    assert "would not parse" in obstacle


def test_a_folder_that_is_not_writable_is_an_obstacle(checkout):
    (checkout / PI_AI).parent.chmod(0o555)
    (obstacle,) = survey(checkout).obstacles
    assert "is not writable" in obstacle


def test_revert_keeps_other_edits_needs_no_backup_and_never_restores_a_stale_one(checkout):
    edited, upgraded, bare = (checkout / file for file in (PROXY, PI_AI, MCP))
    stock = sources(checkout)
    install(checkout)
    write(edited, edited.read_bytes() + b"// another tool\n")
    write(upgraded, stock[upgraded] + "// a later release\n")
    Path(f"{bare}{BACKUP}").unlink()
    revert(checkout)
    changes = {edited: stock[edited] + "// another tool\n", upgraded: stock[upgraded] + "// a later release\n"}
    assert sources(checkout) == stock | changes


def test_markers_of_older_anchors_and_altered_ones_are_replaced(checkout):
    install(checkout)
    patched = sources(checkout)
    edit(checkout / PROXY, "?.admits(", "?.old(")
    edit(checkout / MCP, "async", "/*dsh-patcher[long-gone 00000000*/void 0;/*]dsh-patcher*/async")
    assert states(checkout)["apiproxy-admission"] is State.NOT_PATCHED
    install(checkout)
    assert sources(checkout) == patched


def test_a_marker_without_its_partner_is_refused(checkout):
    install(checkout)
    edit(checkout / PROXY, "/*]dsh-patcher*/", "")
    with pytest.raises(Refusal, match=r"api-proxy\.ts: one of our markers has lost its partner"):
        revert(checkout)


def test_the_files_of_an_app_are_not_patched(checkout):
    found = patches.survey(Host(checkout / "apps/cli", "checkout", app=apps.DESKTOP))
    assert found.obstacles == ["the desktop app cannot be edited"] and not found.wanted


def test_a_dsh_with_no_gate_that_we_know_is_an_obstacle(checkout):
    shutil.rmtree((checkout / PROXY).parents[1])
    assert "no package for either anchor, apiproxy-admission" in survey(checkout).obstacles[-1]


def test_another_patchers_edit_is_refused_with_the_way_back(checkout):
    backup = write(Path(f"{checkout / PROXY}.dsh-design-qa-orig"), (checkout / PROXY).read_bytes())
    for file in (PROXY, "packages/group/llm-deepseek/src/serialize.ts"):
        write(checkout / file, "// DSH-DESIGN-QA-PATCH\n")
    with pytest.raises(Refusal) as refusal:
        survey(checkout)
    assert f"mv {backup} {checkout / PROXY}\n" in str(refusal.value)
    assert "serialize.ts has no backup" in str(refusal.value)


@pytest.mark.parametrize("name", ["index.ts", "index.js"])
def test_with_no_node_an_edit_may_add_no_syntax_error(name):
    def is_invalid(code, inserted):
        return bool(invalid_files(None, {Path(name): f"{code}/*dsh-patcher[any 0*/{inserted}/*]dsh-patcher*/"}))

    assert is_invalid("f()", ")) }") and not is_invalid("f()", ";") and not is_invalid("f()) }\ng()", ";")


def test_a_syntax_check_that_did_not_run_is_no_pass_and_loads_none_of_the_users_code(tmp_path, monkeypatch):
    monkeypatch.setenv("NODE_OPTIONS", f"--require {write(tmp_path / 'hook.cjs', 'process.exit(3)')}")
    assert invalid_files(str(releases.tools() / "node"), {Path("a.js"): "throw 1", Path("b.js"): ")"}) == [Path("b.js")]
    with pytest.raises(Refusal, match="could not check the patched code"):
        invalid_files(shutil.which("true"), {Path("a.js"): ""})


def test_a_backup_has_the_mode_of_its_file_and_a_marker_or_a_backup_alone_is_a_trace(checkout):
    host, gate = Host.at(checkout), checkout / PROXY
    gate.chmod(0o754)
    assert not patches.has_traces(host)
    install(checkout)
    assert Path(f"{gate}{BACKUP}").stat().st_mode == gate.stat().st_mode
    for backup in checkout.rglob(f"*{BACKUP}"):
        backup.unlink()
    assert patches.has_traces(host)
    revert(checkout)
    write(Path(f"{gate}{BACKUP}"), "")
    assert patches.has_traces(host)


def test_only_a_core_that_is_seen_to_swap_images_counts_as_doing_so(tmp_path):
    early, later, unknown = (write_checkout(tmp_path / name) for name in "abc")
    write_checkout(later, "later-gates.ts")
    shutil.rmtree(unknown / "packages/group/llm")
    stale = write_checkout(tmp_path / "stale", "later-gates.ts")
    write(stale / "packages/group/llm/lib/index.js", "// built before the upgrade\n")
    found = [patches.makes_placeholders(Host.at(each)) for each in (early, later, unknown, stale)]
    assert found == [False, True, False, False]
