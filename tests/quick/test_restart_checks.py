"""What stops a restart before DSH is stopped, what the trial start is given, and what counts as a success."""

import io
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from dsh_patcher.dsh import apps
from dsh_patcher.dsh.host import Host
from dsh_patcher.dsh.processes import Server
from dsh_patcher.refusal import Refusal
from dsh_patcher.restart import command, handover, health, preflight, trial
from dsh_patcher.restart.handover import Job
from dsh_patcher.restart.health import Turns
from dsh_patcher.restart.launch import Launch
from dsh_patcher.restart.outcome import Outcome, State, last_restart
from dsh_patcher.restart.rows import rows_from
from dsh_patcher.restart.trial import Forecast, try_start
from dsh_patcher.restart.trial_config import TrialConfig
from dsh_patcher.restart.watch import Started
from dsh_patcher.restart.worker import Restart, main
from tests.machine import KEY, write

WEB = {"id": "webserver", "name": "@deepseek-ai/web", "config": {"host": "0.0.0.0", "port": 3080}}
CORE = {"id": "core", "name": "@deepseek-ai/core", "config": {"size": 1}}
MINE = {"id": "mine", "name": "my-plugin", "config": {"folder": "my-notes"}}
RUNNING = {"core": CORE["name"], "mine": MINE["name"]}


@pytest.fixture
def server(desk):
    """An idle child of this test, described as a DSH would be."""
    node = write(desk.folder / "bin/node", "")
    node.chmod(0o755)
    argv = ["node", str(write(desk.checkout / "apps/cli/lib/bin.js", "")), "web"]
    with subprocess.Popen([shutil.which("cat", path=os.defpath)], stdin=subprocess.PIPE) as child:
        env = {"DSH_HOME": str(desk.home.root)}
        yield Server(psutil.Process(child.pid), 0, str(node), argv, str(desk.folder), env, Host.at(desk.checkout), 1)


@pytest.fixture
def restart(desk, server, monkeypatch):
    """Runs the command on a DSH that passes every check. The worker only writes down `outcome`."""

    def start_worker(job):
        restart.jobs.append(job)
        Outcome(restart.outcome, "", os.getpid(), server.pid).save(desk.home)

    def restart(force=False):
        report = command.restart(desk.home, None, None, force, lambda _: None)
        return report.ok, {finding.subject for finding in report.findings if finding.ok is False}

    restart.jobs, restart.outcome, restart.forecast = [], State.HEALTHY, Forecast()
    desk.home.ours.mkdir(parents=True)
    monkeypatch.setattr(command, "servers", lambda *_: [server])
    monkeypatch.setattr(handover, "start_worker", start_worker)
    monkeypatch.setattr(health, "turns_of", lambda *_: Turns())
    monkeypatch.setattr(preflight, "listening", lambda _: [("127.0.0.1", 9)])
    monkeypatch.setattr(preflight, "supervisor_command", lambda _: "")
    monkeypatch.setattr(preflight, "try_start", lambda *_: restart.forecast)
    return restart


@pytest.mark.parametrize("doubt", ["keys", "supervisor", "port", "trial start"])
def test_a_doubt_leaves_dsh_running_unless_the_user_forces_it(restart, server, monkeypatch, doubt):
    if doubt == "keys":
        server.env.clear()
    if doubt == "supervisor":
        monkeypatch.setattr(preflight, "supervisor_command", lambda _: "systemd runs it")
    if doubt == "port":
        monkeypatch.setattr(preflight, "listening", lambda _: [])
    if doubt == "trial start":
        restart.forecast.problems = "a row does not start"
    assert restart() == (False, {doubt}) and not restart.jobs
    assert restart(force=True) == (True, set()) and len(restart.jobs) == 1


@pytest.mark.parametrize("obstacle", ["folder", "executable", "entry file", "hidden", "another user", "broken patch"])
def test_not_even_force_stops_a_dsh_that_could_not_come_back(desk, restart, server, monkeypatch, obstacle):
    if obstacle == "folder":
        server.cwd += "/gone"
    if obstacle == "executable":
        Path(server.exe).unlink()
    if obstacle == "entry file":
        Path(server.script).unlink()
    if obstacle == "hidden":
        server.cwd = ""
    if obstacle == "another user":
        monkeypatch.setattr(os, "geteuid", lambda: 4321)
    if obstacle == "broken patch":
        write(desk.gate("subagent/src/continuation.ts"), "f(/*dsh-patcher[any 0*/)) }/*]dsh-patcher*/)")
    assert restart(force=True) == (False, {"patched files" if obstacle == "broken patch" else "launch"})
    assert not restart.jobs


@pytest.mark.parametrize("state", sorted(set(State) - {State.UNDER_WAY}))
def test_a_restart_succeeds_only_for_a_dsh_that_answers_and_runs_as_configured(restart, state):
    restart.outcome = state
    assert restart()[0] == (state in (State.HEALTHY, State.UNCONFIRMED))


@pytest.fixture
def worker(desk, server):
    desk.home.ours.mkdir(parents=True)
    forecast = Forecast(Turns(running=RUNNING), rows_from([WEB, CORE, MINE], [WEB, CORE]))
    return Restart(Job(desk.home, server.pid, 0, None, Launch.of(server), forecast, None, 60, False, None), server)


@pytest.mark.parametrize(
    ("answers", "turns", "state"),
    [
        (True, Turns(running=RUNNING), State.HEALTHY),
        (False, None, State.FAILED),
        (True, None, State.UNCONFIRMED),
        (True, Turns(running={"core": CORE["name"]}), State.DEGRADED),  # a plugin that ran is gone
        (True, Turns(failed={"mine": "Error"}), State.DEGRADED),
        (True, Turns(running=RUNNING, missing=["llm"]), State.DEGRADED),
        (True, Turns(running=RUNNING, preset_error="broken"), State.DEGRADED),
        (True, Turns(running=RUNNING, unserved="my-provider"), State.DEGRADED),
    ],
)
def test_the_new_dsh_is_healthy_only_if_it_can_chat_and_runs_what_the_old_one_did(
    worker, server, answers, turns, state
):
    worker.give_verdict(Started(server, answers, turns))
    assert last_restart(worker.home).state is state


def test_a_dsh_that_stays_down_is_reported_with_the_command_that_starts_it(worker, server, monkeypatch):
    def fail():
        raise Refusal(f"it exited, quoting {KEY}")

    monkeypatch.setattr(health, "busy_conversations", lambda *_: {})
    monkeypatch.setattr(worker.startup, "run", fail)
    worker.wrappers = []
    worker.run()
    outcome = last_restart(worker.home)
    assert outcome.state is State.FAILED and "DSH is down" in outcome.detail and "bin.js web" in outcome.detail
    assert KEY not in outcome.detail


@pytest.mark.parametrize("meanwhile", ["nothing", "a file broke", "cancel"])
def test_turns_are_waited_for_also_one_that_begins_during_the_second_check(worker, monkeypatch, meanwhile):
    def check(*_):
        seen.append("check")
        if meanwhile == "cancel":
            handover.give_order(worker.home, "cancel")
        return [SimpleNamespace(ok=meanwhile != "a file broke", detail="it broke")], worker.job.forecast

    def busy(*_):
        seen.append(turn := turns.pop(0))
        return {turn: ""} if turn != "idle" else {}

    seen, turns = [], ["first", "idle", "second", "idle"]
    monkeypatch.setattr(preflight, "check", check)
    monkeypatch.setattr(health, "busy_conversations", busy)
    monkeypatch.setattr("time.sleep", lambda _: None)
    if meanwhile == "nothing":
        worker.wait_until_it_is_safe()
        assert seen == ["first", "idle", "check", "second", "idle"]
    else:
        with pytest.raises(Refusal, match=r"it broke|cancelled"):
            worker.wait_until_it_is_safe()


@pytest.fixture
def tried(desk, server, monkeypatch):
    """Runs a trial start in which no program is run. It notes what each would get, and prints what `dsh` holds."""
    dsh = SimpleNamespace(runs=[], rows=[WEB, CORE, MINE], report={}, printed="", dump_error="")

    def run(argv, env, timeout, **_):
        assert 0 < timeout < 600
        home = Path(env["DSH_HOME"])
        files = {path: path.read_text() for path in home.parent.rglob("*") if path.is_file()}
        dsh.runs.append(SimpleNamespace(argv=argv, env=env, files=files, home=home))
        if "--dump-config" in argv:
            rows = (
                dsh.rows if home.name == "compose" else [row for row in (WEB, CORE) if row in dsh.rows or row is CORE]
            )
            return subprocess.CompletedProcess(argv, bool(dsh.dump_error), json.dumps(rows), dsh.dump_error)
        report = "" if dsh.report is None else f"dsh-patcher trial: {json.dumps(dsh.report)}\n"
        return subprocess.CompletedProcess(argv, 0, report, dsh.printed)

    monkeypatch.setattr(trial.subprocess, "run", run)
    dsh.start = lambda: try_start(desk.home, Launch.of(server), server)
    return dsh


def test_a_trial_gets_no_key_no_option_of_nodes_and_no_way_into_the_real_home(desk, server, tried):
    stored = "0123456789abcdef0123"
    write(desk.home.root / ".credentials.yaml", f"ZHIPU_SK: {stored}\n").chmod(0o600)
    write(desk.home.profile_patch, "- {id: llm-pi-ai, config: {providers: {mine: {apiKeyEnv: GATEWAY}}}}\n")
    withheld = {"DEEPSEEK_API_KEY": KEY, "GATEWAY": "word", "db_password": "pw", "COPY": stored, "NODE_OPTIONS": "-r x"}
    server.env |= withheld | {"HOME": str(desk.folder), "TMPDIR": str(desk.folder), "LANG": "C"}
    server.argv[1:1] = ["--import", "./my-hook.js"]
    server.entry_at += 2
    tried.rows[1] = CORE | {"config": {"size": 2, "apiKey": "hush", "env": ["hush"], "note": stored}}
    before = desk.snapshot()

    assert tried.start().problems == "" and len(tried.runs) == 3
    for run in tried.runs:
        assert not withheld.keys() & run.env.keys() and "./my-hook.js" not in run.argv
        assert (run.env["LANG"], run.env["DSH_TELEMETRY_DISABLED"]) == ("C", "1")
        assert {run.env["HOME"], run.env["TMPDIR"]} == {str(run.home.parent)} and desk.folder not in run.home.parents
        assert not any(secret in text for secret in (KEY, stored, "hush") for text in run.files.values())
        assert not run.home.exists()
    assert desk.snapshot() == before


def test_a_trial_boots_only_dshs_own_bundles_and_rows(desk, server, tried):
    bundles = ["@deepseek-ai/dsh-base", "my-bundle", "@deepseek-ai/added-by-me"]
    write(desk.home.manifest, json.dumps({"dsh": {"profile": {"bundles": bundles}}, "dependencies": {bundles[2]: "1"}}))
    layer, overlay = write(desk.home.home_patch, "[]"), write(desk.folder / "overlay.yml", "[]")
    server.argv += ["--patch", str(overlay), "--port", "3080"]
    tried.start()

    (composing,) = [run for run in tried.runs if run.home.name == "compose"]
    (booting,) = [run for run in tried.runs if "--dump-config" not in run.argv]
    assert {str(layer), str(overlay)} <= set(composing.argv) and "--patch" not in booting.argv
    assert (
        json.loads(booting.files[booting.home / "profiles/web/package.json"])["dsh"]["profile"]["bundles"]
        == bundles[:1]
    )
    *entries, reporter = json.loads(booting.files[booting.home / "cordis.patch.yml"])
    assert "my-" not in json.dumps(entries) and entries[0]["config"] == {"host": "127.0.0.1", "port": 0}
    assert [each["name"] for each in reporter["insert"][0]["config"]["plugins"]] == [
        "my-plugin"
    ]  # to be parsed, and not run


def test_an_app_with_no_page_is_not_booted_since_that_would_run_its_task(tried):
    tried.rows.remove(WEB)
    assert tried.start().problems == "" and all("--dump-config" in run.argv for run in tried.runs)


@pytest.mark.parametrize(
    ("found", "problem"),
    [
        ({"report": {"failed": {"mine": f"Error at {KEY}"}}}, "the row mine does not start: Error at [hidden]"),
        ({"report": {"presetError": "the preset is broken"}}, "the preset is broken"),
        ({"report": None, "printed": f"TypeError: {KEY}\nBye"}, "DSH ends as it starts: TypeError: [hidden]"),
        ({"report": None, "printed": "mine (my-plugin): bad config\n"}, "the row mine does not start: bad config"),
        ({"dump_error": f"Error: bad {KEY}"}, "DSH ends as it starts: Error: bad [hidden]"),
        ({"report": {"missing": ["llm"]}, "rows": [WEB, CORE]}, "DSH cannot chat, as it runs without llm"),
        ({"report": {"missing": ["llm"]}, "rows": [WEB, CORE, MINE | {"id": "core"}]}, "replaces DSH's own row"),
        ({"report": {"failed": {"mine": "Error"}}, "rows": [WEB, CORE, MINE | {"disabled": True}]}, ""),
        ({"report": {"missing": ["llm"]}}, ""),  # the user's plugin may supply it
        ({"report": {"failed": {"core": "Error"}}}, ""),  # some builds never start some of DSH's own rows
    ],
)
def test_what_the_trial_finds_counts_against_the_restart(tried, found, problem):
    vars(tried).update(found)
    problems = tried.start().problems
    assert problem in problems and bool(problems) == bool(problem)


def test_a_trial_that_could_not_be_made_and_a_key_file_that_dsh_rejects_are_problems(desk, tried, monkeypatch):
    def hang(argv, **_):
        raise subprocess.TimeoutExpired(argv, 90)

    write(desk.home.root / ".credentials.yaml", "{}").chmod(0o640)
    assert "chmod 600" in tried.start().problems
    monkeypatch.setattr(trial.subprocess, "run", hang)
    assert "could not be made" in tried.start().problems


def test_a_plugin_that_fails_in_the_running_dsh_is_a_problem(tried, monkeypatch):
    monkeypatch.setattr(health, "reported", lambda *_: Turns(failed={"mine": "Error"}))
    assert "the row mine does not start: Error (in the running DSH)" in tried.start().problems


def test_only_the_one_dsh_that_is_meant_is_restarted_and_never_an_apps(restart, server, monkeypatch):
    server.app = apps.DESKTOP
    with pytest.raises(Refusal, match="belongs to the desktop app"):
        restart(force=True)
    server.app = None
    monkeypatch.setattr(command, "servers", lambda *_: [server, server])
    with pytest.raises(Refusal, match="Pick one with --pid"):
        restart(force=True)
    assert not restart.jobs


def test_dsh_is_not_restarted_from_inside_its_sandbox(restart, monkeypatch):
    monkeypatch.setenv("DSH_SHELL", "1")
    monkeypatch.setattr("dsh_patcher.dsh.sandbox.can_create_in", lambda _: False)
    with pytest.raises(Refusal, match="sandboxed"):
        restart(force=True)


def test_the_new_dsh_has_the_old_ones_folder_and_keys_and_none_of_ours(desk):
    launch = Launch("/bin/sh", ["sh", "-c", 'echo "$PWD $MY_KEY $BAILIAN_API_KEY."'], "/", {"MY_KEY": "its"}, 1)
    with (desk.folder / "log").open("wb") as log:
        launch.start(log).wait()
    assert (desk.folder / "log").read_text() == "/ its .\n"


def test_a_dsh_with_a_row_set_aside_is_not_called_healthy(worker, server):
    worker.startup.set_aside = {"new": "Error"}
    server.argv += ["--patch", str(worker.startup.overlay)]
    worker.give_verdict(Started(server, True, Turns(running=RUNNING)))
    assert last_restart(worker.home).state is State.RESCUED and "the row new" in last_restart(worker.home).detail


def test_a_script_of_the_users_is_never_run_as_a_trial(desk, restart, server, monkeypatch):
    tried = []
    monkeypatch.setattr(preflight, "try_start", lambda _, launch, __: tried.append(launch.argv) or Forecast())
    monkeypatch.setenv("DSH_RESTART_CMD", "/bin/sh my-start.sh")
    assert restart() == (True, set()) and tried == [server.argv]
    server.host = None  # nothing shows how DSH itself is started
    assert restart() == (False, {"trial start"}) and len(tried) == 1


def test_a_trial_opens_no_browser():
    runtime = {"id": "web-runtime", "name": "@deepseek-ai/runtime", "config": {"openBrowser": True}}
    assert TrialConfig(rows_from([runtime], [runtime]), "/", str).overlay()[0]["config"] == {"openBrowser": False}


@pytest.mark.parametrize(("other_pid", "seconds_earlier"), [(0, 0), (1, 0), (0, 5)], ids=["same", "gone", "pid reused"])
def test_the_worker_restarts_only_the_very_process_that_was_checked(worker, monkeypatch, other_pid, seconds_earlier):
    job, restarted = worker.job, []
    job.pid, job.created = job.pid + other_pid, worker.old.process.create_time() - seconds_earlier
    handover.give_order(job.home, "force")  # left by an earlier restart
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(pickle.dumps(job))))
    monkeypatch.setattr("dsh_patcher.restart.worker.servers", lambda *_: [worker.old])
    monkeypatch.setattr(Restart, "run", lambda restart: restarted.append(restart.old))
    if other_pid or seconds_earlier:
        with pytest.raises(SystemExit, match="DSH has ended"):
            main()
    else:
        main()
        assert restarted == [worker.old] and not handover.take_order(job.home, "force")
        assert last_restart(job.home).state is State.UNDER_WAY


def test_force_waits_only_for_the_turn_that_asked_and_only_for_a_moment(worker, monkeypatch):
    turns = {"asking": "", "other": ""}
    monkeypatch.setattr(health, "busy_conversations", lambda *_: turns)
    worker.job.caller = "asking"
    assert worker.busy(waits_for_caller=False) == turns
    handover.give_order(worker.home, "force")
    assert worker.busy(waits_for_caller=True) == {"asking": ""} and worker.busy(waits_for_caller=False) == {}


def test_a_dsh_that_could_not_be_stopped_is_not_said_to_be_down_or_started_twice(worker, monkeypatch):
    def fail(_):
        raise Refusal("it survived")

    monkeypatch.setattr(health, "busy_conversations", lambda *_: {})
    monkeypatch.setattr("dsh_patcher.restart.worker.stop", fail)
    monkeypatch.setattr(worker.startup, "run", lambda: pytest.fail("a second DSH"))
    worker.run()
    outcome = last_restart(worker.home)
    assert (outcome.state, outcome.detail) == (State.FAILED, "DSH is running, but the restart failed: it survived")
