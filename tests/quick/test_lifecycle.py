"""Install, revert and uninstall: what each leaves, and that DSH works wherever one is interrupted."""

import errno
import json
import os
import re
import socket
from pathlib import Path

import pytest

from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.files.yamltree import JS_EXPRESSION
from dsh_patcher.gates import patches
from dsh_patcher.gates.anchors import marked_anchors
from dsh_patcher.gates.patches import BACKUP
from dsh_patcher.profile import stored
from dsh_patcher.profile.config import Config
from dsh_patcher.profile.stored import Record
from tests import releases
from tests.checkout import sources, write_checkout
from tests.machine import KEY, write
from tests.quick.desk import before_each_rename

ADMISSION = {"host-apiproxy"}
ADAPTERS = {"llm-deepseek", "llm-pi-ai"}
PI_AI, MCP = "llm-pi-ai/src/adapter.ts", "mcp-client/src/tools.ts"


def edit(path, old, new):
    assert old in path.read_text("utf-8")
    write(path, path.read_text("utf-8").replace(old, new, 1))


def test_a_dry_run_writes_nothing_a_rerun_changes_nothing_and_uninstall_leaves_nothing(desk):
    stock = desk.snapshot()
    assert "apiKeyEnv: BAILIAN_API_KEY" in desk.run("install", "--dry-run") and desk.snapshot() == stock
    desk.run("install")
    installed = desk.snapshot()
    assert not any(KEY.encode() in (content or b"") for content, _ in installed.values())
    for args in (["install"], ["revert", "--dry-run"], ["uninstall", "--dry-run"]):
        desk.run(*args)
        assert desk.snapshot() == installed
    desk.run("uninstall")
    assert desk.snapshot() == stock


def test_uninstall_deletes_what_the_plugin_stored_and_nothing_of_the_users(desk):
    home = desk.home
    for name in ("sessions/log", "profiles/web/package.json", "profiles/node_modules/other/package.json"):
        write(home.root / name, "{}")
    write(home.profile_patch, "[]\n")
    write(home.home_patch, "[]\n")
    before = desk.snapshot()
    desk.run("install")
    for name in ("originals/a.clean", "files/a.png", "descriptions/a", "web.failures.json", "../vision-trace.jsonl"):
        write(home.ours / name, "{}")
    desk.run("uninstall")
    assert desk.snapshot() == before


def test_a_patch_file_that_we_made_stays_once_dsh_needs_it_or_the_user_has_written_in_it(desk):
    desk.run("install")
    write(desk.home.manifest, "{}")
    desk.run("uninstall")
    assert desk.home.profile_patch.read_text() == "[]\n"  # an empty one would stop the boot

    desk.run("install", "headless")
    layer = Home(desk.home.root, "headless").profile_patch
    write(layer, layer.read_text() + "- {id: mine}\n")
    desk.run("uninstall", "headless")
    assert layer.read_text() == "- {id: mine}\n"


def test_a_link_in_place_of_the_plugins_folder_is_not_emptied(desk):
    write(desk.folder / "my-fork/package.json", "{}")
    desk.home.plugin_dir.parent.mkdir(parents=True)
    desk.home.plugin_dir.symlink_to(desk.folder / "my-fork")
    assert "is a link" in desk.refuses("install")


OBSTACLES = {
    "missing": lambda gate: edit(gate, "!entry.input", "!entry.accepts"),
    "ambiguous": lambda gate: write(gate, gate.read_bytes() * 2),
    "read-only": lambda gate: gate.chmod(0o444),
    "file is gone": lambda gate: gate.unlink(),
}


@pytest.mark.parametrize("obstacle", OBSTACLES)
def test_with_one_gate_that_cannot_be_patched_no_file_of_dshs_is_edited(desk, obstacle):
    OBSTACLES[obstacle](desk.downgrade().gate(PI_AI))
    stock = sources(desk.checkout)
    assert "pi-ai-adapter" in desk.run("install")
    assert sources(desk.checkout) == stock


def test_when_an_upgrade_moves_one_gate_the_other_patches_are_taken_out(desk):
    stock = desk.downgrade().gate(PI_AI).read_text("utf-8")
    desk.run("install")
    assert desk.patched() >= ADMISSION | ADAPTERS
    write(desk.gate(PI_AI), stock.replace("!entry.input", "!entry.accepts"))
    desk.run("install")
    assert not desk.patched()


def test_only_an_optional_gate_is_left_out_alone(desk):
    edit(desk.downgrade().gate(MCP), "includes", "has")
    desk.run("install")
    assert desk.patched() == ADMISSION | ADAPTERS


def test_no_patches_takes_them_out_and_holds_for_every_profile(desk):
    desk.run("install")
    for args in (["--no-patches"], [], ["headless"]):
        desk.run("install", *args)
        assert not desk.patched()


def test_revert_closes_paste_in_every_profile_and_needs_no_readable_config(desk):
    stock = sources(desk.checkout)
    for profile in ("web", "headless"):
        desk.run("install", profile)
    write(desk.home.profile_patch, "- [broken")
    desk.run("revert")
    assert sources(desk.checkout) == stock
    assert (desk.choices("web")["paste"], desk.choices("headless")["paste"]) == (False, False)
    desk.run("install", "headless")
    assert desk.choices("headless")["paste"] and desk.patched()


def test_revert_reaches_every_installation_that_was_patched(desk):
    desk.run("install")
    earlier, desk.checkout = desk.checkout, write_checkout(desk.folder / "another")
    desk.run("install")
    desk.run("revert")
    assert not desk.patched() and "dsh-patcher" not in "".join(sources(earlier).values())


def test_uninstall_of_one_profile_leaves_what_another_needs(desk):
    desk.run("install", "headless")
    alone = desk.snapshot()
    desk.run("install", "web")
    desk.run("uninstall", "web")
    assert {path for path, _ in alone.items() - desk.snapshot().items()} <= {desk.home.record}
    assert PLUGIN not in desk.home.profile_patch.read_text() and not desk.home.choices.exists()


def test_a_row_of_the_users_own_never_loses_the_plugins_files(desk):
    write(desk.home.home_patch, f"- insert: [{{id: g, group: true, config: [{{id: eyes, name: {PLUGIN}}}]}}]\n")
    desk.run("install")
    assert PLUGIN not in desk.home.profile_patch.read_text()  # a second row would mount it twice
    desk.run("uninstall")
    assert (desk.home.plugin_dir / "package.json").exists()


def test_only_the_user_allows_another_provider_and_can_take_that_back(desk):
    desk.run("install")
    assert desk.choices()["allow"] == []
    desk.refuses("install", "--allow", KEY)
    desk.run("install", "--allow", "deepseek-official")
    assert "deepseek-official without asking" in desk.run("install")
    desk.refuses("install", "--disallow", "mistyped")
    desk.run("install", "--disallow", "deepseek-official")
    assert desk.choices()["allow"] == []


def check_that_dsh_would_work(desk):
    """What must hold after each single write, since a kill can come at any of them."""
    home, patched = desk.home, desk.patched()
    assert patched >= ADAPTERS or not patched & ADMISSION, "an image could get in, and reach an adapter that refuses it"
    manifest = home.plugin_dir / "package.json"
    if manifest.exists():
        entry = home.plugin_dir / json.loads(manifest.read_bytes())["main"]
        assert count_files(entry.parent) == count_files(releases.ROOT / "vision/lib"), "half a plugin"
    if home.profile_patch.exists() and PLUGIN in home.profile_patch.read_text():
        assert manifest.exists() and home.choices.exists(), "the row is there without its code or the user's choice"
    record = stored.load(home.record, Record)
    assert record.hosts or not patched, "an uninstall would not find the patches"
    assert record.routes or not desk.routes(), "an uninstall would take our route for the user's"


def count_files(folder):
    return sum(len(files) for _, _, files in os.walk(folder))


def after_each_write(monkeypatch, action):
    """Calls the action once a file has been replaced or deleted. The plugin's many modules count only now and then."""

    def watching(change):
        def watched(path, *target, **options):
            changed, existed = target[0] if target else path, path.exists()
            change(path, *target, **options)
            is_module = "/lib-" in str(changed) and changed.name != "index.js"
            if existed and not is_module and not changed.name.endswith((".lock", "-tmp")):
                action()

        return watched

    for name in ("replace", "unlink"):
        monkeypatch.setattr(Path, name, watching(getattr(Path, name)))


def test_dsh_works_after_each_single_write(desk, monkeypatch):
    states = []

    def check():
        check_that_dsh_would_work(desk)
        states.append(len(desk.patched()))

    desk.downgrade()
    after_each_write(monkeypatch, check)
    for command in ("install", "revert", "install", "uninstall"):
        desk.run(command)
    assert set(states) == set(range(5))


def test_an_update_of_the_plugin_leaves_the_old_build_whole_until_the_new_one_is(desk, monkeypatch):
    desk.downgrade().run("install")
    manifest = desk.home.plugin_dir / "package.json"
    (build,) = desk.home.plugin_dir.glob("lib-*")
    build.rename(build.with_name("lib-old"))
    write(manifest, manifest.read_text().replace(build.name, "lib-old"))
    after_each_write(monkeypatch, lambda: check_that_dsh_would_work(desk))
    desk.run("install")
    assert list(desk.home.plugin_dir.glob("lib-*")) == [build]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("finish", ["install", "uninstall"])
def test_a_rerun_or_an_uninstall_finishes_a_run_that_was_killed_among_the_gates(desk, monkeypatch, finish):
    def kill():
        if len(desk.patched()) == 1:
            raise Killed

    expected = {"uninstall": desk.snapshot()}
    desk.run("install")
    expected["install"] = desk.snapshot()
    desk.run("uninstall")
    with monkeypatch.context() as dying, pytest.raises(Killed):
        after_each_write(dying, kill)
        dying.setattr("dsh_patcher.files.transaction._undo", lambda *_: None)
        desk.run("install")
    desk.run(finish)
    assert desk.snapshot() == expected[finish]


def test_an_error_at_the_last_write_is_undone_and_explained(desk, monkeypatch):
    def fill_the_disk(_, target):
        if target.name.endswith(BACKUP) and desk.patched():
            raise OSError(errno.ENOSPC, "No space left on device")

    before_each_rename(monkeypatch, fill_the_disk)
    assert f"{BACKUP}: No space left on device. Free some" in desk.refuses("install")


def test_install_clears_a_dead_lock_even_with_nothing_to_write(desk):
    desk.downgrade().run("install")
    locks = [write(lock, "999999999\n") for lock in desk.home.writer_locks]
    assert f"{locks[0]} is there" in desk.run("status")
    desk.run("install")
    assert not any(map(Path.exists, locks))


def test_patches_are_taken_out_once_the_core_proves_them_needless(desk):
    desk.downgrade().run("install")
    write_checkout(desk.checkout, "later-gates.ts")
    patches._proves.cache_clear()  # a real run has a process of its own
    assert "retired: DSH's core" in desk.run("install", "--verbose")
    marked = set().union(*map(marked_anchors, sources(desk.checkout).values()))
    assert marked == {"apiproxy-admission", "session-admission", "subagent-admission", "mcp-images"}
    assert not list(desk.checkout.glob(f"packages/*/llm*/src/*{BACKUP}"))


def test_revert_says_when_a_build_has_copied_our_code_without_its_markers(desk):
    desk.downgrade().run("install")
    write(desk.gate("mcp-client/lib/index.js"), re.sub(r"/\*.*?\*/", "", desk.gate(MCP).read_text()))
    assert "needs a rebuild" in desk.run("revert")


def test_install_status_and_uninstall_contact_nobody(desk, monkeypatch):
    contacted = []
    for owner, name in (socket, "getaddrinfo"), (socket.socket, "connect"), (socket.socket, "sendto"):
        monkeypatch.setattr(owner, name, lambda *args, **_: contacted.append(args) or [])
    for command in ("install", "status", "revert", "uninstall"):
        desk.run(command)
    assert not contacted


def test_our_row_switches_itself_off_once_the_plugins_files_are_gone(desk):
    def is_disabled():
        ((_, row),) = Config(desk.home).profile_patch.inserted()
        code = f"const dshHomePath = (name) => process.argv[1] + '/' + name; {row['disabled'][JS_EXPRESSION]}"
        return json.loads(releases.run(None, releases.tools() / "node", "--print", code, desk.home.root))

    desk.run("install")
    assert not is_disabled()
    (desk.home.plugin_dir / "package.json").unlink()
    assert is_disabled()


def test_a_revert_that_leaves_a_patch_is_no_success(desk, monkeypatch):
    desk.run("install")
    monkeypatch.setattr(patches, "plan_revert", lambda *_: None)
    assert "still patched" in desk.run("revert", code=1)


def test_uninstall_takes_out_our_row_and_no_other_plugins(desk):
    theirs = "- insert:\n  - {id: mine, name: my-plugin}\n"
    write(desk.home.profile_patch, theirs)
    desk.run("install")
    assert PLUGIN in desk.home.profile_patch.read_text()
    desk.run("uninstall")
    assert desk.home.profile_patch.read_text() == theirs


def test_a_model_that_the_user_named_stays_named_and_a_new_profile_inherits_a_local_choice(desk):
    desk.run("install", "--provider", "ollama", "--model", "eyes")
    desk.run("install")
    desk.run("install", "headless")
    for profile in ("web", "headless"):
        assert desk.choices(profile).items() >= {"provider": "ollama", "model": "eyes", "named": True}.items()
    desk.run("install", "--provider", "bailian")
    assert not desk.choices()["named"] and desk.choices()["host"] == str(desk.checkout)


def test_route_only_mounts_nothing_at_a_later_run_either(desk):
    for args in (["--route-only"], []):
        desk.run("install", *args)
        assert PLUGIN not in desk.home.profile_patch.read_text() and "bailian" in desk.routes()


def test_revert_closes_paste_for_a_plugin_that_the_user_added_alone(desk):
    write(desk.home.manifest, json.dumps({"dsh": {"profile": {"bundles": [PLUGIN]}}}))
    desk.run("revert")
    assert desk.choices()["paste"] is False
