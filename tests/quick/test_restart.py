"""The parts of a restart that need no DSH."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import psutil
import pytest

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.processes import Server
from dsh_patcher.dsh.trial_homes import remove_old_trial_homes
from dsh_patcher.redact import Secrets
from dsh_patcher.restart import health
from dsh_patcher.restart.handover import Job
from dsh_patcher.restart.health import Turns
from dsh_patcher.restart.launch import Launch
from dsh_patcher.restart.outcome import State, last_restart, overlay_file
from dsh_patcher.restart.rows import OUR_MODULES, failures_in, rows_from
from dsh_patcher.restart.startup import Startup
from dsh_patcher.restart.supervisors import supervisor_command
from dsh_patcher.restart.trial import Forecast
from dsh_patcher.restart.trial_config import TrialConfig
from dsh_patcher.restart.worker import Restart

WEB = {"id": "webserver", "name": "@deepseek-ai/web", "config": {"host": "127.0.0.1", "port": 3080}}


@pytest.fixture
def home(tmp_path):
    home = Home(tmp_path / ".dsh")
    home.ours.mkdir(parents=True)
    return home


def put(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def server_with(args="web", **env):
    argv = ["node", "bin.js", *args.split()]
    return Server(psutil.Process(), 1, "node", argv, "/", env, SimpleNamespace(), 1)


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ("web --port 1", "web --patch new --port 1"),
        ("--profile=web --patch a --patch=b --no-open", "--profile=web --patch a --patch=b --patch new --no-open"),
        ("web --patch a --patch {ours} --port 1", "web --patch a --patch new --port 1"),
        ("mine --from-default-profile web --patch={ours}", "mine --patch new"),
    ],
)
def test_an_overlay_goes_last_and_what_was_for_one_start_is_dropped(given, wanted):
    server = server_with(given.format(ours=overlay_file(Home(Path("/home")), 7)))
    assert Launch.of(server).with_overlay(Path("new")).argv[2:] == wanted.split()


@pytest.mark.parametrize(
    ("given", "wanted"),
    [("--port 0", "--port 81"), ("--port=0 --no-open", "--port=81 --no-open"), ("--port 080 0", "--port 080 0")],
)
def test_only_port_0_becomes_the_port_that_dsh_had(given, wanted):
    assert Launch.of(server_with(given)).with_port(81).argv[2:] == wanted.split()


def job_for(home, forecast=None, timeout=0.3):
    return Job(home, 0, 0, None, Launch.of(server_with()), forecast or Forecast(), None, timeout, False, None)


def test_at_the_deadline_the_restart_is_given_up_and_not_the_busy_turn(home, monkeypatch):
    monkeypatch.setattr(health, "reported", lambda *_, **__: Turns(busy={"talk": "/work"}))
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as dsh:
        restart = Restart(job_for(home), replace(server_with(), process=psutil.Process(dsh.pid)))
        monkeypatch.setattr(restart, "stop_old", lambda: pytest.fail("DSH was stopped in the middle of a turn"))
        restart.run()
        dsh.communicate(b"\n")
    assert last_restart(home).state is State.NOT_BEGUN and "still busy: talk (in /work)" in last_restart(home).detail


@pytest.mark.parametrize(
    ("ran", "failing", "set_aside"),
    [
        ({"old": "a"}, "new", ["new"]),
        ({"old": "a", "notice": f"{OUR_MODULES}/notice.js"}, "new", ["new"]),  # after an earlier rescue
        ({"old": "a"}, "ours", ["ours"]),
        ({"old": "a"}, "old", []),
        ({"old": "a"}, "webserver", []),
        ({"old": "a"}, None, ["new"]),  # DSH named no row
        ({"old": "a", "new": "b"}, None, ["ours"]),
        ({"old": "a", "renamed": "b"}, "new", []),
        ({"old": "a", "replaced": "c"}, "new", []),
        ({"old": "a", "new": "@deepseek-ai/stock"}, "new", []),
        ({}, "new", []),  # the old DSH made no report
    ],
)
def test_only_our_row_or_one_that_did_not_run_is_set_aside(home, ran, failing, set_aside):
    plugins = [{"id": "old", "name": "a"}, {"id": "new", "name": "b"}, {"id": "ours", "name": "dsh-patcher-vision"}]
    forecast = Forecast(Turns(running=ran), rows_from([WEB, *plugins], [WEB]))
    startup = Startup(job_for(home, forecast), server_with(), print)
    startup.address = WEB["config"]
    assert list(startup._rows_to_set_aside({failing: "error"} if failing else {}, "it exited")) == set_aside


def trial_gets(config, default=None, cwd="/"):
    stock = {"id": "row", "name": "@deepseek-ai/row", "config": default}
    rows = rows_from([stock | {"config": config}, {"id": "mine", "name": "my-plugin"}], [stock])
    overlay = TrialConfig(rows, str(cwd), Secrets(["known-to-be-a-key"]).hide).overlay()
    assert "my-plugin" not in json.dumps(overlay)
    return overlay[0].get("config")


def test_a_trial_gets_no_code_and_no_path_of_the_users(tmp_path):
    own = {"root": {"__jsExpr": "dshHomePath('data')"}, "plugins": [{"name": "@deepseek-ai/tool"}]}
    put(tmp_path / "data/log")
    for root in (str(tmp_path), str(tmp_path / "new"), "data", "~/data", "../data", {"__jsExpr": "mine()"}):
        theirs = {"root": root, "other": [{"deep": root}], "plugins": [{"name": "x"}], "packages": ["my-plugin"]}
        assert trial_gets(theirs | {"size": "10MB"}, own, tmp_path) == own | {"size": "10MB"}
    assert trial_gets({"__jsExpr": "mine()"}, own) == own


def test_a_trial_gets_no_key_but_its_shape():
    route = {
        "headers": {"X-Any": "ab-12"},
        "apiKeyEnv": "NAME",
        "maxTokensField": "max_tokens",
        "note": "known-to-be-a-key",
    }
    route["baseURL"] = "https://me:pw@host/v1?api_key=abc&v=1"
    assert trial_gets({"providers": [route]})["providers"][0] == {
        "headers": {"X-Any": "XX-XX"},
        "apiKeyEnv": "XXXX",
        "maxTokensField": "max_tokens",
        "note": "[hidden]",
        "baseURL": "https://[hidden]@host/v1?api_key=[hidden]&v=1",
    }


def test_a_trial_listens_only_on_a_free_port_of_this_machine():
    for host in ("0.0.0.0", "192.168.1.2", "::", {"__jsExpr": "mine()"}):
        rows = rows_from([WEB | {"config": {"host": host, "port": 80}}], [WEB])
        assert TrialConfig(rows, "/", str).overlay()[0]["config"] == {"host": "127.0.0.1", "port": 0}


def test_a_row_that_waits_is_told_from_one_that_has_failed():
    rows = rows_from([{"id": each, "name": f"pkg-{each}"} for each in ("a", "ba")], [])
    printed = "a (pkg-a): pending (waiting for service: x)\n  ba (required)\n    Package: pkg-ba\n    Error: no\n"
    assert failures_in(printed, rows) == ({"ba": "Error: no"}, {"a": "pending (waiting for service: x)"})


def test_only_the_trial_homes_of_ended_runs_are_removed(home):
    with subprocess.Popen([sys.executable, "-c", ""]) as ended:
        pass
    left = [put(folder / f".dsh.dsh-patcher-trial-{ended.pid}/.env") for folder in (home.root.parent, home.ours)]
    kept = [put(home.root.parent / f".dsh.dsh-patcher-trial-{name}/.env") for name in (os.getpid(), "notes")]
    remove_old_trial_homes(home)
    assert not any(path.parent.exists() for path in left) and all(path.exists() for path in kept)


@pytest.mark.parametrize("later_fields", [{}, {"notice": "", "log": "restart.log", "log_limit": 1}])
def test_the_record_of_each_release_is_read(home, later_fields):
    record = {"state": "rescued", "detail": "why", "worker": os.getpid(), "stopped": 2, "pid": 3, "port": 4, "time": 5}
    put(home.ours / "restart.json", json.dumps(record | later_fields))
    assert (last_restart(home).state, last_restart(home).port) == (State.RESCUED, 4)


def test_launchd_is_known_by_its_variable():
    advice = supervisor_command(server_with(XPC_SERVICE_NAME="com.example.dsh"))
    assert "launchctl kickstart -k gui/$(id -u)/com.example.dsh" in advice
