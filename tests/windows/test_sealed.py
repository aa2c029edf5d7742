"""A user of DeepSeek's Windows wheel, from the install to the uninstall. The tests share one DSH, in order."""

import json
import os
import pty
import shutil
import subprocess
from contextlib import suppress

import pytest

from dsh_patcher.rehearsal.stage import VISION_ANSWER, picture
from dsh_patcher.waiting import wait_for
from tests.machine import KEY
from tests.windows.wine import USER

pytestmark = pytest.mark.xdist_group("windows-sealed")


@pytest.fixture(scope="module")
def windows(open_windows):
    with open_windows() as opened:
        opened.add_route()
        opened.profile_before = opened.home.profile_patch.read_bytes()
        opened.install()
        opened.boot()
        yield opened


def test_a_paste_is_answered(windows):
    assert windows.paste_works(windows.chat())
    windows.run("status")


def test_the_launcher_is_seen_through_where_pipx_copies_it(windows):
    copy = windows.folder / ".local/bin/dsh.exe"
    copy.parent.mkdir(parents=True)
    shutil.copy(windows.shared / "dsh-venv/Scripts/dsh.exe", copy)
    found = json.loads(windows.run("status", "--json", "--host", copy))["host"]
    assert windows.prefix.linux_path(found) == windows.installation


def test_the_agent_can_read_a_chinese_user_name(windows):
    assert rf"C:\users\{USER}\.dsh" in windows.shell(windows.chat(), "dsh-patcher status no-such-profile")


def test_so_can_a_person_at_a_console(windows):
    screen, terminal = pty.openpty()
    command = windows.prefix.command(windows.scripts / "dsh-patcher.exe", "status", "no-such-profile")
    with subprocess.Popen(command, env=windows.env, stdin=terminal, stdout=terminal, stderr=terminal):
        os.close(terminal)
        shown = b""
        with suppress(OSError):  # the end of a terminal's output
            while chunk := os.read(screen, 4096):
                shown += chunk
    os.close(screen)
    assert all(character in shown.decode() for character in USER.split())


def test_a_path_in_quotes_as_explorer_copies_it_is_read(windows):
    image = windows.workspace / "截图 1.png"
    image.write_bytes(picture())
    quoted = f'"{windows.prefix.windows_path(image)}"'
    assert VISION_ANSWER in windows.chat().call(image_path=quoted, question="What is this?")


def test_a_variable_of_the_running_dsh_is_found_whatever_its_case(windows):
    code = (
        "import json; from dsh_patcher.dsh import home, processes\n"
        "[dsh] = processes.servers(home.Home.current().root)\n"
        "found = dsh.env['Bailian_Api_Key'], dsh.env.get('bailian_api_key'), json.loads(json.dumps(dsh.env))\n"
        f"print(found[:2] == ({KEY!r}, {KEY!r}), 'Path' in dsh.env, found[2] == dsh.env)"
    )
    assert windows.python(code).split() == ["True"] * 3


def test_the_provider_can_be_changed_again_and_again_while_dsh_rereads_its_files(windows):
    for number in range(6):
        windows.install("--provider", f"route{number}", "--model", "vision", "--api-key-env", "BAILIAN_API_KEY")
    assert "route5/vision" in windows.states(code=0)["route"]
    assert windows.paste_works(windows.chat())


def test_doctor_passes_and_leaves_nothing_behind(windows):
    temp = windows.folder / "AppData/Local/Temp"
    before, running = set(temp.iterdir()), windows.pids()
    windows.run("doctor")
    assert set(temp.iterdir()) == before and windows.pids() == running
    assert not list(windows.prefix.drives["C:"].glob("windows/temp/*"))


def test_uninstall_takes_everything_back_while_dsh_runs(windows):
    windows.run("uninstall")
    assert not windows.home.plugin_dir.exists()
    wait_for(lambda: not windows.home.ours.exists(), 30, "the plugin to remove its report")
    assert windows.home.profile_patch.read_bytes().startswith(windows.profile_before)
    assert "dsh-patcher" not in windows.home.profile_patch.read_text()
    assert windows.chat().say()
