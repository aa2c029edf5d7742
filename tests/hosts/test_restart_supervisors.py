"""Restarting a DSH that something else started, and may start again."""

import os
import shlex

from dsh_patcher.files.pids import alive
from dsh_patcher.restart.outcome import last_restart, log_file
from dsh_patcher.waiting import wait_for
from tests import releases
from tests.hosts.restarting import FULL_ACCESS, add_plugin, agent_runs, free_port, only_dsh
from tests.hosts.restarting import stop_successors as stop_successors
from tests.machine import write


def test_under_a_service_manager_its_command_is_printed_instead(oldest):
    oldest.env |= {"INVOCATION_ID": "1", "MANAGERPID": "2"}
    oldest.boot()
    said = oldest.run("--restart", code=1)
    assert "systemctl --user restart" in said and "--force" in said and alive(oldest.dsh.process)


def test_under_real_pm2_its_command_is_printed_instead(oldest, tmp_path):
    _, target, *args = oldest.command()
    entry = tmp_path / "dsh"  # pm2 takes a path with a space for a shell command
    entry.symlink_to(target)
    env = oldest.env | {"PM2_HOME": str(tmp_path), "PM2_DISABLE_VERSION_CHECK": "true", "PM2_DISCRETE_MODE": "true"}
    releases.run(
        releases.tools(), "pm2", "start", entry, "--name", "my-dsh", "--interpreter", "node", "--", *args, env=env
    )
    try:
        wait_for(lambda: "pm2 restart my-dsh" in oldest.run("--restart", code=1), 60, "the advice")
    finally:
        releases.run(releases.tools(), "pm2", "kill", env=env)


def test_a_containers_main_process_is_not_stopped_even_by_force(oldest):
    oldest.env |= FULL_ACCESS
    container = ["bwrap", "--dev-bind", "/", "/", "--unshare-pid", "--as-pid-1", "--proc", "/proc", "--die-with-parent"]
    oldest.boot([str(releases.tools() / "bwrap"), *container[1:], *oldest.command()])
    result = agent_runs(oldest, "dsh-patcher --restart --force; echo exit $?")
    assert "docker restart" in result and "exit 1" in result


def test_a_wrapper_that_respawns_dsh_is_left_to_do_so(oldest):
    launch = shlex.join(oldest.command(free_port()))
    script = write(oldest.folder / "keep.sh", f"for round in 1 2; do {launch}; sleep 4; done\n")
    oldest.boot(["/bin/sh", str(script)])
    old = only_dsh(oldest)
    oldest.run("--restart")
    new = only_dsh(oldest)
    assert new.pid != old.pid and new.process.ppid() == oldest.dsh.process.pid
    assert log_file(oldest.home).read_text() == ""


def test_ours_gives_way_to_a_script_that_respawns_dsh_after_the_verdict(oldest):
    launch, go = shlex.join(oldest.command()), oldest.folder / "go"
    os.mkfifo(go)
    oldest.boot(["/bin/sh", str(write(oldest.folder / "keep.sh", f"{launch}; read _ < '{go}'; {launch}; true\n"))])
    oldest.run("--restart")
    go.write_text("\n")
    wait_for(lambda: "gave way" in last_restart(oldest.home).detail, 90, "the handover")
    assert only_dsh(oldest).parent == oldest.dsh.process.pid


def test_under_a_launcher_the_server_is_restarted_and_one_that_hangs_is_killed(oldest):
    add_plugin(oldest, "export function apply() { process.prependListener('SIGTERM', () => { for (;;); }) }")
    oldest.boot([str(releases.tools() / "npm"), "exec", "--offline", "--call", shlex.join(oldest.command())])
    old = only_dsh(oldest)
    oldest.run("--restart")
    assert only_dsh(oldest).argv[:-1] == old.argv[:-1] and not alive(old.process)
