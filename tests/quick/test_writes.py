"""A file that we replace keeps its mode, owner and links, and is never written while another program may be."""

import errno
import os
import stat
import subprocess
import sys
import time
from pathlib import Path

import pytest

from dsh_patcher.dsh.home import Home
from dsh_patcher.files import locks
from dsh_patcher.files.access import can_create_in, writable
from dsh_patcher.files.transaction import Outdated, Plan, make_folder, replace_file
from dsh_patcher.lifecycle import carry_out
from dsh_patcher.refusal import Refusal
from tests.machine import write
from tests.quick.desk import as_root, before_each_rename

USER = 4321
NO_PROCESS = 999_999_999


def put(path, content, **options):
    plan = Plan()
    plan.write(path, content, **options)
    plan.apply()


def mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def owner(path):
    return path.stat().st_uid, path.stat().st_gid


def fail_at(monkeypatch, name, error):
    def fail(_, target):
        if target.name == name:
            raise error

    before_each_rename(monkeypatch, fail)


@pytest.fixture(autouse=True)
def careless_umask():
    earlier = os.umask(0)
    yield
    os.umask(earlier)


@pytest.mark.parametrize("replace", [put, replace_file])
@pytest.mark.parametrize("wanted", [0o600, 0o640, 0o755, 0o400], ids=oct)
def test_a_file_keeps_its_mode(tmp_path, replace, wanted):
    file = write(tmp_path / "file", "old")
    file.chmod(wanted)
    replace(file, b"new")
    assert (file.read_bytes(), mode(file)) == (b"new", wanted) and list(tmp_path.iterdir()) == [file]


def test_new_files_and_folders_are_private(tmp_path):
    put(tmp_path / "a/b/file", b"new")
    make_folder(tmp_path / "c/d")
    modes = {path.name: mode(path) for path in tmp_path.rglob("*")}
    assert modes == dict.fromkeys("abcd", 0o700) | {"file": 0o600}


@pytest.mark.parametrize("replace", [put, replace_file])
def test_a_copy_takes_the_mode_of_its_source(tmp_path, replace):
    source, copy = write(tmp_path / "source", "secret"), write(tmp_path / "copy", "")
    source.chmod(0o640)
    replace(copy, b"secret", like=source)
    assert mode(copy) == 0o640


def test_nobody_else_can_read_a_draft(tmp_path, monkeypatch):
    modes = []
    monkeypatch.setattr(os, "fsync", lambda file: modes.append(stat.S_IMODE(os.fstat(file).st_mode)))
    put(write(tmp_path / "file", "old"), b"new")
    assert modes == [0o600]


def test_a_link_stays_a_link_and_a_package_store_is_not_written_through(tmp_path):
    in_dotfiles, in_store = write(tmp_path / "dotfiles/file", "old"), write(tmp_path / "store/file", "old")
    (tmp_path / "soft").symlink_to(in_dotfiles)
    (tmp_path / "hard").hardlink_to(in_store)
    for name in ("soft", "hard"):
        put(tmp_path / name, b"new")
    assert (tmp_path / "soft").is_symlink() and (in_dotfiles.read_text(), in_store.read_text()) == ("new", "old")


def test_an_undo_keeps_a_link_to_a_file_that_was_not_there_yet(tmp_path, monkeypatch):
    (tmp_path / "link").symlink_to(tmp_path / "target")
    plan = Plan()
    for name in ("link", "last"):
        plan.write(tmp_path / name, b"new")
    fail_at(monkeypatch, "last", KeyboardInterrupt())
    with pytest.raises(KeyboardInterrupt):
        plan.apply()
    assert list(tmp_path.iterdir()) == [tmp_path / "link"]


@as_root
def test_under_sudo_files_folders_and_the_lock_are_the_users(tmp_path, monkeypatch):
    file, lock, lock_owners = write(tmp_path / "file", "old"), tmp_path / "profile/lock", []
    os.chown(tmp_path, USER, USER)
    os.chown(file, USER, 99)
    before_each_rename(monkeypatch, lambda *_: lock_owners.append(owner(lock)))
    put(file, b"new", lock=lock)
    put(tmp_path / "folder/new", b"new", lock=lock)
    assert owner(file) == (USER, 99)
    assert {owner(tmp_path / "folder"), owner(tmp_path / "folder/new"), *lock_owners} == {(USER, USER)}


@as_root
def test_a_file_whose_owner_we_could_not_keep_is_left_alone(tmp_path, monkeypatch):
    def forbidden(*_):
        raise PermissionError

    file = write(tmp_path / "file", "old")
    os.chown(file, USER, USER)
    assert writable(file)  # by root
    monkeypatch.setattr(os, "chown", forbidden)
    with pytest.raises(PermissionError, match=f"belongs to another user: '{file}'"):
        put(file, b"new")
    assert file.read_text() == "old" and list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(("file_mode", "folder_mode"), [(0o444, 0o755), (0o644, 0o555), (0o644, 0o755)], ids=oct)
def test_only_a_file_that_we_own_and_may_replace_is_writable(tmp_path, monkeypatch, file_mode, folder_mode):
    file = write(tmp_path / "file", "old")
    file.chmod(file_mode)
    tmp_path.chmod(folder_mode)
    assert writable(file) == ((file_mode, folder_mode) == (0o644, 0o755))
    monkeypatch.setattr(os, "geteuid", lambda: USER)
    assert not writable(file)


def test_a_folder_that_is_not_there_is_judged_by_the_nearest_one(tmp_path):
    assert can_create_in(tmp_path / "a/b") and not list(tmp_path.iterdir())
    assert not can_create_in(write(tmp_path / "file", "") / "a")


@pytest.mark.parametrize("error", [OSError(errno.EIO, "Input/output error"), KeyboardInterrupt()], ids=repr)
def test_an_error_or_an_interrupt_puts_back_what_was_changed_or_deleted(tmp_path, monkeypatch, error):
    changed, deleted = write(tmp_path / "changed", "old"), write(tmp_path / "deleted", "old")
    changed.chmod(0o640)
    plan = Plan()
    plan.write(changed, b"new")
    plan.write(deleted, None, like=changed)
    plan.write(tmp_path / "last", b"new")
    fail_at(monkeypatch, "last", error)
    with pytest.raises(type(error)):
        plan.apply()
    left = {path: (path.read_text(), mode(path)) for path in tmp_path.iterdir()}
    assert left == dict.fromkeys([changed, deleted], ("old", 0o640))


def test_a_write_that_is_interrupted_just_after_its_rename_is_undone_too(tmp_path, monkeypatch):
    rename, file = Path.replace, write(tmp_path / "file", "old")

    def rename_and_stop(source, target):
        if rename(source, target).read_text() == "new":
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", rename_and_stop)
    with pytest.raises(KeyboardInterrupt):
        put(file, b"new")
    assert file.read_text() == "old"


def test_a_write_that_does_not_read_back_is_no_success(tmp_path, monkeypatch):
    before_each_rename(monkeypatch, lambda source, _: source.write_bytes(b"ne"))
    with pytest.raises(Outdated, match="does not read back"):
        put(tmp_path / "file", b"new")


@pytest.mark.parametrize("free", range(0, 300, 100))
def test_a_disk_that_fills_up_leaves_no_half_written_file(fs, free):
    paths = [Path(fs.create_file(f"/home/{name}", contents="old").path) for name in "abc"]
    fs.set_disk_usage(9 + free)
    plan = Plan()
    for path in paths:
        plan.write(path, b"new" * 40, lock=Path(f"{path}.lock"))
    with pytest.raises(OSError, match="No space"):
        plan.apply()
    assert {path: path.read_text() for path in Path("/home").iterdir()} == dict.fromkeys(paths, "old")


def test_the_drafts_of_a_killed_run_are_removed_and_not_those_of_a_living_one(tmp_path):
    target = write(tmp_path / "dotfiles/file", "old")
    (tmp_path / "link").symlink_to(target)
    pids = (NO_PROCESS, os.getpid(), "notes")
    drafts = [write(target.with_name(f".0a0a0a.{pid}.dsh-patcher-tmp"), "") for pid in pids]
    put(tmp_path / "link", b"new")
    assert [draft.exists() for draft in drafts] == [False, True, True]


def test_a_write_and_its_undo_are_made_under_dshs_lock_which_is_then_freed(tmp_path, monkeypatch):
    file, lock, holders = write(tmp_path / "file", "old"), tmp_path / "file.lock", []
    plan = Plan()
    plan.write(file, b"new", lock)
    plan.write(tmp_path / "last", b"new", lock)
    fail_at(monkeypatch, "last", KeyboardInterrupt())
    before_each_rename(monkeypatch, lambda *_: holders.append(lock.read_text()))
    with pytest.raises(KeyboardInterrupt):
        plan.apply()
    assert holders == [f"{os.getpid()}\n"] * 3 and list(tmp_path.iterdir()) == [file]


def test_dshs_lock_is_waited_for_and_what_its_holder_saved_is_kept(tmp_path, monkeypatch):
    file, lock = write(tmp_path / "file", "old"), write(tmp_path / "file.lock", f"{os.getpid()}\n")

    def save_and_unlock(_):
        file.write_text("theirs")
        lock.unlink()

    monkeypatch.setattr(time, "sleep", save_and_unlock)
    with pytest.raises(Outdated):
        put(file, b"new", lock=lock)
    assert file.read_text() == "theirs"


def test_a_lock_that_stays_held_is_never_taken_away(tmp_path, monkeypatch):
    file, lock = write(tmp_path / "file", "old"), write(tmp_path / "file.lock", f"{os.getpid()}\n")
    monkeypatch.setattr(locks, "_TIMEOUT", 0.03)
    with pytest.raises(Refusal, match=r"file\.lock is held by a running program"):
        put(file, b"new", lock=lock)
    assert file.read_text() == "old" and lock.exists()


@pytest.mark.parametrize("holder", ["", "words", NO_PROCESS, os.getpid()], ids=["empty", "words", "gone", "pid reused"])
def test_a_dead_lock_is_cleared(tmp_path, holder):
    file, lock = tmp_path / "file", write(tmp_path / "file.lock", f"{holder}\n")
    os.utime(lock, (0, 0))
    put(file, b"new", lock=lock)
    assert list(tmp_path.iterdir()) == [file] and not locks.is_dead(lock)


def test_the_lock_of_a_process_that_has_ended_is_dead_before_its_parent_notices(tmp_path):
    with subprocess.Popen(["true"]) as ended:
        os.waitid(os.P_PID, ended.pid, os.WEXITED | os.WNOWAIT)
        assert locks.is_dead(write(tmp_path / "lock", f"{ended.pid}\n"))


def test_a_lock_whose_holder_is_about_to_write_its_pid_is_not_dead(tmp_path, monkeypatch):
    lock = write(tmp_path / "lock", "")
    made = lock.stat().st_mtime_ns

    def write_pid(_):
        lock.write_text(f"{os.getpid()}\n")
        os.utime(lock, ns=(made, made))

    monkeypatch.setattr(time, "time", lambda: made / 1e9 + 0.1)
    monkeypatch.setattr(time, "sleep", write_pid)
    assert not locks.is_dead(lock)


# For each home that it is given, it says whether it could take the lock at once.
ANOTHER_RUN = """
import sys, pathlib, fasteners
fasteners.InterProcessLock.__enter__ = lambda lock: print(lock.acquire(blocking=False), flush=True)
fasteners.InterProcessLock.__exit__ = lambda lock, *_: lock.acquired and lock.release()
from dsh_patcher.files.locks import exclusive
for home in sys.stdin:
    with exclusive(pathlib.Path(home.strip())):
        pass
"""


def test_a_run_plans_and_writes_while_no_other_can_for_that_home(tmp_path, monkeypatch):
    def note_if_free(name="home"):
        print(tmp_path / name, file=other.stdin, flush=True)
        was_free.append(other.stdout.readline() == "True\n")

    def make_plan():
        note_if_free()
        note_if_free("another home")
        plan = Plan()
        plan.write(tmp_path / "home/file", b"new")
        return plan

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    before_each_rename(monkeypatch, lambda *_: note_if_free())
    was_free, pipes = [], {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", ANOTHER_RUN], **pipes) as other:
        carry_out(Home(tmp_path / "home"), make_plan)
        note_if_free()
    assert was_free == [False, True, False, True]


def test_a_file_that_keeps_changing_ends_in_an_error(tmp_path):
    file = write(tmp_path / "file", "")

    def make_plan():
        plan = Plan()
        plan.write(file, b"ours")
        file.write_text(file.read_text() + ".")
        return plan

    with pytest.raises(Outdated, match="keeps being changed"):
        carry_out(Home(tmp_path), make_plan)
