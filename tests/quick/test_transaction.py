"""What a plan leaves behind when it fails."""

import errno
import os

import pytest

from dsh_patcher.dsh.home import Home
from dsh_patcher.files.transaction import Outdated, Plan
from dsh_patcher.lifecycle import carry_out
from dsh_patcher.refusal import Refusal
from tests.quick.desk import before_each_rename


def plan_for(folder, old=None):
    plan = Plan()
    for name in "abc":
        if old:
            (folder / name).write_bytes(old)
        plan.write(folder / name, b"new")
    return plan


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def refuse_renames(monkeypatch, *refused):
    def refuse(source, target):
        if (target.name, source.read_bytes()) in refused:
            raise OSError(errno.EIO, "Input/output error", str(source))

    before_each_rename(monkeypatch, refuse)


def test_an_undo_that_fails_is_reported_and_leaves_a_prefix_of_the_plan(tmp_path, monkeypatch):
    plan = plan_for(tmp_path, b"old")
    refuse_renames(monkeypatch, ("c", b"new"), ("b", b"old"))
    with pytest.raises(Refusal, match=r"c: Input/output error\.\n.*could not all be undone: .*b: Input/output"):
        plan.apply()
    assert contents(tmp_path) == {"a": b"new", "b": b"new", "c": b"old"}


def test_a_failure_among_new_files_leaves_no_file_draft_or_folder(tmp_path, monkeypatch):
    refuse_renames(monkeypatch, ("b", b"new"))
    with pytest.raises(OSError) as failure:
        plan_for(tmp_path / "new/folder").apply()
    assert failure.value.filename == str(tmp_path / "new/folder/b") and not contents(tmp_path)


def test_what_another_program_saved_meanwhile_is_kept_and_asks_for_a_new_plan(tmp_path, monkeypatch):
    def save(_, target):
        if target.name == "b":
            for name in "ac":
                (tmp_path / name).write_bytes(b"theirs")

    plan = plan_for(tmp_path, b"old")
    before_each_rename(monkeypatch, save)
    with pytest.raises(Outdated):
        plan.apply()
    assert contents(tmp_path) == {"a": b"theirs", "b": b"old", "c": b"theirs"}


@pytest.mark.parametrize("old", [None, b"old"])
def test_every_file_is_on_the_disk_before_it_gets_its_name(tmp_path, monkeypatch, old):
    synced, renamed = set(), []
    monkeypatch.setattr(os, "fsync", lambda file: synced.add(os.fstat(file).st_ino))

    def note(source, target):
        renamed.append((target.name, source.stat().st_ino in synced))
        synced.discard(source.stat().st_ino)

    before_each_rename(monkeypatch, note)
    plan_for(tmp_path, old).apply()
    assert renamed == [("a", True), ("b", True), ("c", True)]


def test_a_plan_is_made_again_when_another_program_saved_meanwhile(tmp_path):
    file, saves = tmp_path / "file", [b"theirs"]

    def make_plan():
        plan = Plan()
        plan.write(file, (plan.read(file) or b"") + b" and ours")
        if saves:
            file.write_bytes(saves.pop())
        return plan

    carry_out(Home(tmp_path), make_plan)
    assert file.read_bytes() == b"theirs and ours"


def test_a_discarded_file_goes_only_once_every_change_is_made(tmp_path, monkeypatch):
    (tmp_path / "large").write_bytes(b"kept")
    plan = plan_for(tmp_path)
    plan.discards.append(tmp_path / "large")
    with monkeypatch.context() as failing, pytest.raises(OSError):
        refuse_renames(failing, ("c", b"new"))
        plan.apply()
    assert contents(tmp_path) == {"large": b"kept"}
    plan.apply()
    assert set(contents(tmp_path)) == set("abc")
