"""A restart stops DSH only once a fact shows it idle, and takes a slow DSH for a live one."""

import json
import subprocess
import sys
import time
from dataclasses import replace
from types import SimpleNamespace

import psutil
import pytest
import zstandard

from dsh_patcher.dsh import sandbox
from dsh_patcher.dsh.conversations import open_turns
from dsh_patcher.refusal import Refusal
from dsh_patcher.restart import health, preflight, watch
from dsh_patcher.restart.health import Turns
from dsh_patcher.restart.launch import Launch
from dsh_patcher.restart.outcome import State, last_restart
from dsh_patcher.restart.rows import rows_from
from dsh_patcher.restart.trial import Forecast
from dsh_patcher.restart.worker import Restart
from tests.quick.test_restart import home as home
from tests.quick.test_restart import job_for, put, server_with

STORE = {
    "name": "@deepseek-ai/dsh-session-persistence-jsonl",
    "config": {"root": {"__jsExpr": "dshHomePath('sessions')"}},
}
CHECKPOINTS = {"name": "@deepseek-ai/dsh-session-checkpoint-policy"}
STOCK = rows_from([STORE, CHECKPOINTS], [])
BUSY = {"talk": "/work"}


def write_log(folder, events, name="session.v4.jsonl.zstd"):
    """As DSH does, with a frame for each batch. An event is its type, and how many seconds ago it was."""
    records = [{"type": "session", "id": "talk", "cwd": "/work"}]
    records += [{"type": kind, "time": (time.time() - ago) * 1000, "quotes": "turn/end"} for kind, ago in events]
    pack = zstandard.compress if name.endswith(".zstd") else bytes
    log = put(folder / "--work--/talk" / name)
    log.write_bytes(b"".join(pack(json.dumps(record).encode() + b"\n") for record in records))
    return log


@pytest.mark.parametrize("name", ["session.jsonl", "session.v4.jsonl.zstd"])
@pytest.mark.parametrize(
    ("events", "busy"),
    [
        ([], {}),
        ([("turn/start", 9), ("user/message", 9)], BUSY),
        ([("turn/start", 9), ("turn/end", 8), ("session/title", 7)], {}),
        ([("turn/start", 9), ("turn/end", 8), ("turn/start", 7)], BUSY),
        ([("turn/start", 500)], {}),  # an earlier DSH was killed in it
    ],
)
def test_a_log_shows_an_open_turn(tmp_path, name, events, busy):
    write_log(tmp_path, events, name)
    assert open_turns(tmp_path, since=time.time() - 60) == busy


def test_a_turn_that_has_only_just_ended_may_be_followed_by_a_queued_one(tmp_path, monkeypatch):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now)
    write_log(tmp_path, [("turn/start", 9), ("turn/end", 0.1)])
    assert open_turns(tmp_path, since=0) == BUSY


@pytest.mark.parametrize("content", [b"", b"not zstd", zstandard.compress(b'{}\n{"type": "turn/sta')])
def test_a_log_that_cannot_be_read_shows_nothing_unless_this_dsh_never_wrote_to_it(tmp_path, content):
    write_log(tmp_path, []).write_bytes(content)
    assert open_turns(tmp_path, since=0) is None
    assert open_turns(tmp_path, since=time.time() + 60) == {}


def test_the_logs_count_only_where_dsh_is_known_to_save_them(home):
    def folder(*entries):
        return health.log_folder(home, server_with(), rows_from(list(entries), []))

    assert folder(STORE, CHECKPOINTS) == home.root / "sessions"
    assert folder(STORE | {"config": {"root": str(home.ours)}}, CHECKPOINTS) == home.ours
    assert folder(STORE | {"config": {"root": {"__jsExpr": "mine()"}}}, CHECKPOINTS) is None
    assert folder(STORE, CHECKPOINTS | {"disabled": True}) is folder(STORE) is folder(CHECKPOINTS) is None


@pytest.mark.parametrize("said", [None, Turns(is_fresh=False), Turns(missing=["the service for conversations"])])
def test_silence_is_not_idleness(home, monkeypatch, said):
    monkeypatch.setattr(health, "turns_of", lambda *_: said)
    assert health.busy_conversations(home, server_with(), []) is None
    assert health.busy_conversations(home, server_with(), STOCK) == {}
    write_log(home.root / "sessions", [("turn/start", 0)])
    assert health.busy_conversations(home, server_with(), STOCK) == BUSY


@pytest.mark.parametrize(("rows", "force", "ok"), [([], False, False), ([], True, None), (STOCK, False, True)])
def test_turns_that_cannot_be_seen_are_a_doubt_that_force_passes(home, monkeypatch, rows, force, ok):
    monkeypatch.setattr(preflight, "listening", lambda _: [("127.0.0.1", 1)])
    monkeypatch.setattr(preflight, "try_start", lambda *_: Forecast(rows=rows))
    monkeypatch.setattr(health, "turns_of", lambda *_: None)
    server = replace(server_with(), host=None)
    findings, _ = preflight.check(home, server, Launch(sys.executable, ["dsh"], "/", {}, 1), force)
    (turns,) = [finding for finding in findings if finding.subject == "turns"]
    assert turns.ok is ok and ("--force" in turns.detail) == (not rows)


def test_a_dsh_that_never_shows_its_turns_is_left_running(home, monkeypatch):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as dsh:
        restart = Restart(job_for(home, timeout=0), replace(server_with(), process=psutil.Process(dsh.pid)))
        monkeypatch.setattr(restart, "stop_old", lambda: pytest.fail("DSH was stopped, though it may be in a turn"))
        restart.run()
        dsh.communicate(b"\n")
    assert last_restart(home).state is State.NOT_BEGUN and "--force" in last_restart(home).detail


@pytest.fixture
def watched(home, monkeypatch):
    """Watches a DSH on a clock of the test's own. Each trait of that DSH is a function of the seconds so far."""
    clock, server = SimpleNamespace(now=0.0), server_with()

    def sleep(seconds):
        clock.now += seconds

    def run(listens=lambda _: True, ready=lambda _: True, delay=lambda _: 0, turns=lambda _: Turns()):
        def answering_urls(_, patience):
            needed = delay(clock.now)
            sleep(min(needed, patience))
            return ["http://127.0.0.1"] if needed <= patience else []

        monkeypatch.setattr(watch, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
        monkeypatch.setattr(health, "answering_urls", answering_urls)
        monkeypatch.setattr(health, "turns_of", lambda *_: turns(clock.now))
        started = watch.Watch(home, lambda now: listens(now) and server, lambda _: ready(clock.now), True).run()
        return started.answers, bool(started.turns), clock.now

    return run


@pytest.mark.parametrize(
    ("traits", "answers", "was_asked", "between"),
    [
        ({}, True, True, (3, 4)),
        ({"delay": lambda _: 10}, True, True, (13, 40)),  # slow at every request
        ({"delay": lambda now: 999 if now < 70 else 0}, True, True, (70, 90)),  # stalled for a while
        ({"delay": lambda _: 999}, False, False, (90, 110)),  # frozen
        ({"turns": lambda now: Turns(is_fresh=now > 60)}, True, True, (60, 61)),  # our plugin is slow
        ({"turns": lambda now: Turns(starting=now < 60)}, True, True, (60, 61)),
        ({"turns": lambda _: None}, True, False, (15, 20)),  # a login keeps us out
        ({"ready": lambda now: now > 20}, True, True, (23, 24)),
        ({"ready": lambda _: False}, True, True, (30, 31)),
        ({"ready": lambda now: now > 40, "turns": lambda now: Turns(starting=now < 40)}, True, True, (43, 44)),
        ({"listens": lambda now: not 2 < now < 10}, True, True, (13, 14)),  # it ended, and a script started it again
    ],
)
def test_a_dsh_is_asked_once_it_has_stayed_up_and_until_it_answers(watched, traits, answers, was_asked, between):
    *outcome, seconds = watched(**traits)
    assert outcome == [answers, was_asked] and between[0] <= seconds <= between[1]


@pytest.mark.parametrize("listens", [lambda _: False, lambda now: now % 4 < 2])
def test_a_dsh_that_never_stays_up_is_given_up(watched, listens):
    with pytest.raises(Refusal, match="did not listen in 90 s"):
        watched(listens=listens)


@pytest.mark.parametrize(("sandbox_exec", "is_free"), [("exit 0", True), ("exit 71", False), (None, False)])
def test_on_macos_the_agents_shell_is_free_only_if_it_can_start_a_sandbox(home, monkeypatch, sandbox_exec, is_free):
    if sandbox_exec:
        put(home.root / "bin/sandbox-exec", f"#!/bin/sh\n{sandbox_exec}\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(home.root / "bin"))
    monkeypatch.setenv("DSH_SHELL", "1")
    monkeypatch.setattr(sandbox, "sys", SimpleNamespace(platform="darwin"))
    if is_free:
        sandbox.refuse_if_sandboxed(home.root, "--restart")
    else:
        with pytest.raises(Refusal, match="sandboxed"):
            sandbox.refuse_if_sandboxed(home.root, "--restart")


def test_no_short_word_is_hidden_in_the_command_that_starts_dsh(home):
    launch = Launch(
        "node", ["node", "bin.js", "--patch", "key", "--port", "4000"], "/", {"DEEPSEEK_API_KEY": "4000"}, 2
    )
    assert launch.as_shell_command(home).endswith("--patch key --port 4000")
