"""Restarting real hosts, from a terminal and from their own agent."""

import os
import shlex
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import psutil
import pytest

from dsh_patcher.dsh.conversations import open_turns
from dsh_patcher.dsh.processes import servers
from dsh_patcher.files.pids import alive
from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE
from dsh_patcher.restart.outcome import State, last_restart, log_file
from dsh_patcher.waiting import wait_for
from tests import releases
from tests.hosts.restarting import FULL_ACCESS, add_plugin, agent_runs, chats, free_port, only_dsh, reconnect, verdict
from tests.hosts.restarting import stop_successors as stop_successors
from tests.machine import KEY

# Prints more than the log may hold, once the file `shout` is there.
SHOUTER = """export function apply() {
  setInterval(() => {
    if (!fs.existsSync(`${here}/shout`)) return
    console.log('noise '.repeat(400_000), 'last words')
    fs.rmSync(`${here}/shout`)
  }, 100).unref()
}"""


def log_is_kept_small(machine):
    (machine.folder / "shout").touch()
    wait_for(lambda: not (machine.folder / "shout").exists(), 30, "the noise")
    wait_for(lambda: 0 < log_file(machine.home).stat().st_size <= 1 << 20, 30, "the log to be cut")
    return log_file(machine.home).read_text().endswith("last words\n")


def test_the_agent_installs_and_restarts_and_a_paste_works_with_keys_that_only_dsh_had(machine):
    machine.env |= FULL_ACCESS | {"ODD": "a b\n=é"}
    add_plugin(machine, SHOUTER)
    node, *rest = machine.command()
    umask = os.umask(0o027)
    machine.boot([node, "--max-old-space-size=999", "--dns-result-order", "ipv4first", *rest])
    os.umask(umask)
    old = only_dsh(machine)
    command = f"dsh-patcher install --base-url {machine.vision.url}; dsh-patcher --restart"

    def slow_last_words(_):
        time.sleep(6)  # longer than any fixed wait
        return Reply("Back soon.")

    steps = (lambda _: Reply(tool="bash", arguments={"command": command, "description": "Run it"}), slow_last_words)
    result = machine.chat(DEEPSEEK_ROUTE).say(steps=steps, seconds=120)[-1].tool_results[-1]
    assert "scheduled" in result and alive(old.process), result

    outcome = verdict(machine)
    new = only_dsh(machine)
    assert (outcome.state, outcome.pid) == ("healthy", new.pid) and not alive(old.process)
    assert outcome.port == machine.client.port and old.argv[-2:] == ["--port", "0"]
    assert (new.exe, new.argv, new.cwd, new.env) == (old.exe, [*old.argv[:-1], str(outcome.port)], old.cwd, old.env)
    assert "Umask:\t0027" in Path(f"/proc/{new.pid}/status").read_text()
    reconnect(machine)
    assert machine.paste_works(machine.chat(DEEPSEEK_ROUTE))
    assert machine.vision.requests[0].headers["authorization"] == f"Bearer {KEY}"

    status = agent_runs(machine, "dsh-patcher status; echo exit $?")
    assert f"port {outcome.port}" in status and "exit 0" in status
    token = machine.client.url.partition("token=")[2] or "no token on this release"
    assert token not in status + log_file(machine.home).read_text()
    assert log_file(machine.home).stat().st_mode & 0o777 == 0o600
    ours = [path for path in machine.home.ours.rglob("*") if path.suffix != ".tmp"]  # DSH is replacing its report
    assert not any(KEY in path.read_text() for path in ours if path.is_file())
    assert log_is_kept_small(machine)


def test_in_the_sandbox_restart_and_install_are_refused_and_dsh_lives(machine):
    machine.boot()
    for workspace in (machine.workspace, machine.folder):  # the second holds the home, and so makes it writable
        machine.workspace = workspace
        result = agent_runs(machine, "dsh-patcher --restart --force; echo exit $?; dsh-patcher install; echo exit $?")
        assert result.count("sandboxed") == result.count("approve wider access") == result.count("exit 1") == 2, result
    assert alive(machine.dsh.process) and not machine.home.ours.exists()


def test_a_long_command_in_another_conversation_is_waited_for_and_only_force_cuts_it_off(oldest):
    machine = oldest
    machine.env |= FULL_ACCESS
    machine.install()
    machine.boot()
    chat, began = machine.chat(DEEPSEEK_ROUTE), machine.workspace / "began"
    command = "touch began; while [ -e began ]; do sleep 0.1; done"
    arguments = {"command": command, "description": "Wait", "timeoutMs": 300_000}
    machine.steps.append(lambda _: Reply(tool="bash", arguments=arguments))
    machine.client.prompt(chat.session, "Work")
    wait_for(began.exists, 60, "the command")

    said = machine.run("--restart", code=1, env={"DSH_RESTART_WAIT": 1})
    assert "waiting up to 1 s" in said and f"still busy: {chat.session} (in {machine.workspace})" in said
    assert machine.client.is_busy(chat.session)
    assert "ended as not begun" in chats(machine)

    waiting = machine.start("--restart")
    wait_for(lambda: last_restart(machine.home).detail.startswith("waiting up to"), 90, "the wait")
    assert "already under way" in machine.run("--restart", "--force")
    assert "healthy" in waiting.communicate()[0] and began.exists() and chats(machine)
    began.unlink()


def test_without_our_plugin_and_behind_a_login_a_turn_that_is_being_answered_is_waited_for(newest):
    newest.boot()
    chat, asked, may_answer = newest.chat(DEEPSEEK_ROUTE), threading.Event(), threading.Event()
    newest.steps.append(lambda _: (asked.set(), may_answer.wait(300), Reply("The whole answer."))[-1])
    newest.client.prompt(chat.session, "Think")
    assert asked.wait(60)

    restart = newest.start("--restart")
    assert any(f"for the turns in {chat.session}" in line for line in restart.stdout)
    assert newest.client.is_busy(chat.session)
    may_answer.set()
    assert "healthy" in restart.communicate()[0]
    reconnect(newest)
    assert "The whole answer." in chat.say()[-1].text


@pytest.mark.parametrize("version", releases.VERSIONS[:-1])  # the test above shows it on the newest
def test_the_log_of_each_release_shows_whether_a_turn_is_running(machine_with, version):
    machine, seen = machine_with(version), []
    machine.boot()
    chat, since = machine.chat(DEEPSEEK_ROUTE), only_dsh(machine).started
    logs = machine.home.root / "sessions"
    assert open_turns(logs, since) == {}
    chat.say(steps=(lambda _: seen.append(open_turns(logs, since)) or Reply("Done."),))
    assert seen == [{chat.session: str(machine.workspace)}]
    wait_for(lambda: open_turns(logs, since) == {}, 30, "the log to show the turn's end")


def test_two_restarts_make_one_and_no_bystander_is_touched(oldest, newest):
    oldest.boot()
    newest.boot()
    mentions = subprocess.Popen(
        [sys.executable, "-c", "input()", *oldest.command()], env=oldest.env, stdin=subprocess.PIPE
    )
    caller = {"BAILIAN_API_KEY": None, "ONLY_THE_CALLERS": "1"}
    runs = [oldest.start("--restart", env=caller), oldest.start("restart", env=caller)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0, 0], outputs
    assert all(f"pid {only_dsh(oldest).pid}" in output and "... waiting" in output for output in outputs), outputs
    assert "".join(outputs).count("already under way") == 1 and log_file(oldest.home).read_text().count("dsh web:") == 1
    assert only_dsh(oldest).env == oldest.env
    assert alive(newest.dsh.process) and mentions.poll() is None
    mentions.communicate(b"\n")


def test_with_none_it_says_so_with_several_it_lists_them_and_a_delay_can_be_cancelled(oldest):
    assert "No DSH is running" in oldest.run("--restart", code=1)
    oldest.boot()
    first = oldest.dsh.process
    oldest.boot()
    second = oldest.dsh.process
    listed = oldest.run("--restart", code=1)
    assert f"pid {first.pid}" in listed and f"pid {second.pid}" in listed
    assert "is not a DSH" in oldest.run("--restart", "--pid", psutil.Process().pid, code=1)
    assert "number of seconds" in oldest.run("--restart", "--pid", first.pid, code=1, env={"DSH_RESTART_WAIT": "1m"})

    delayed = oldest.start("--restart", "--pid", first.pid, "--delay", 300)
    assert any("about to stop" in line for line in delayed.stdout)
    assert "restart of another DSH" in oldest.run("--restart", "--pid", second.pid, code=1)
    delayed.terminate()
    assert "cancelled" in verdict(oldest).detail and delayed.wait() != 0

    oldest.run("--restart", "--delay", 0, env={"DSH_SHELL": 1, "DSH_WEB_URL": oldest.client.url})
    assert verdict(oldest).state == State.HEALTHY
    assert alive(first) and not alive(second) and len(servers(oldest.home.root)) == 2


def test_a_launch_that_is_gone_is_refused_and_the_overrides_replace_it(oldest):
    node = shutil.copy(oldest.host.node, oldest.folder / "node")
    oldest.env["LD_LIBRARY_PATH"] = str(releases.tools().with_name("lib"))
    oldest.boot([str(node), str(oldest.bin / "dsh"), *oldest.command()[2:]])
    (oldest.bin / "dsh").unlink()
    assert "entry file is gone" in oldest.run("--restart", "--force", code=1)
    node.unlink()
    assert "its executable" in oldest.run("--restart", "--force", code=1) and alive(oldest.dsh.process)

    port = free_port()
    overrides = {"DSH_CWD": oldest.bin, "DSH_RESTART_CMD": shlex.join(oldest.command(port))}
    assert "No DSH" in oldest.run("--restart", code=1, env=overrides | {"DSH_PROCESS_PATTERN": "nothing like it"})
    assert f"port {port}" in oldest.run("--restart", env=overrides | {"DSH_PROCESS_PATTERN": "stage rows"})
    assert only_dsh(oldest).cwd == str(oldest.bin)
