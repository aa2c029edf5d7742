"""A DSH installed by npm, whose files we patch. The tests share it, in order."""

import pytest

from dsh_patcher.dsh.client import Declined
from dsh_patcher.rehearsal.stage import picture

pytestmark = pytest.mark.xdist_group("windows-unpacked")


@pytest.fixture(scope="module")
def windows(open_windows):
    with open_windows(unpacked=True) as opened:
        opened.add_route()
        opened.stock = gate_files(opened)
        yield opened


def gate_files(windows):
    return {path: path.read_bytes() for folder in windows.gate_folders() for path in folder.glob("*.*")}


def test_a_folder_that_cannot_be_written_is_noticed_before_anything_is_patched(windows):
    folder = windows.gate_file("dsh-api-session-controller").parent
    folder.chmod(0o555)
    try:
        said = windows.install("--json", seconds=60)
    finally:
        folder.chmod(0o755)
    assert "not writable" in said and "sudo" not in said
    assert gate_files(windows) == windows.stock


def test_the_files_are_patched_and_a_paste_is_answered(windows):
    windows.install()
    gate = windows.gate_file("dsh-api-session-controller")
    assert gate.read_bytes() != windows.stock[gate]
    assert (windows.shared / "dsh" / gate.relative_to(windows.installation)).read_bytes() == windows.stock[gate]
    windows.boot()
    assert windows.paste_works(windows.chat())
    windows.run("status")


def test_revert_puts_every_byte_back_while_dsh_runs(windows):
    windows.run("--revert-patches")
    assert gate_files(windows) == windows.stock
    with pytest.raises(Declined):
        windows.chat().say(picture())
