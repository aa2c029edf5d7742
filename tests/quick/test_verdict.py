"""`status` says "Paste works" only on the word of the running DSH, and never while one part of it does not."""

import json
import os
import time

import pytest

from dsh_patcher.dsh import live_status
from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.site import Site
from tests.machine import write
from tests.quick.test_status import PASTE, ROUTE
from tests.quick.test_status import dsh as dsh

FAULTS = [
    ({"paste": {}, "chat": {}, "route": {}}, "did not start"),
    ({"turns": {"missing": ["agents"]}}, "did not start"),
    ({"turns": {"presetError": "it is broken"}}, "no conversation can open: it is broken"),
    ({"paste": PASTE | {"on": False}}, "it is turned off"),
    ({"paste": PASTE | {"admitted": False}}, "DSH still refuses an image"),
    ({"paste": PASTE | {"offered": False}}, "off when the editor connected"),
    ({"paste": PASTE | {"modelGets": "image"}}, "keeps our pointer from the model"),
    ({"paste": PASTE | {"modelGets": "nothing"}}, "keeps our pointer from the model"),
    ({"tool": False}, "has its own deepseek_vision"),
    ({"route": {"provider": "", "model": "", "problem": "NOT_CHOSEN"}}, "there is no vision model"),
    ({"route": ROUTE | {"problem": "NO_PROVIDER"}}, "has not loaded ollama"),
    ({"route": {"provider": "gone", "model": "", "problem": "NO_PROVIDER"}}, "does not have the provider gone"),
    ({"route": ROUTE | {"problem": "NO_MODEL"}}, "no such model that takes images"),
    ({"route": ROUTE | {"problem": "NO_IMAGE_INPUT"}}, "no such model that takes images"),
    ({"route": {"provider": "mine", "model": "eyes", "address": "null"}}, "is no http(s) address"),
    ({"route": ROUTE | {"problem": "NO_KEY"}}, "the key of ollama is blank"),
    ({"route": ROUTE | {"problem": "NO_KEY"}, "key": {"variable": "MY_KEY"}}, "MY_KEY is not set"),
    ({"route": ROUTE | {"problem": "NO_KEY"}, "key": {"variable": "BAILIAN_API_KEY"}}, "not in the running DSH"),
    ({"route": {"provider": "deepseek-account", "model": "", "problem": "SIGNED_OUT"}}, "no DeepSeek account"),
    ({"route": ROUTE | {"lastFailure": "AUTH"}}, "ollama refused the key"),
    ({"route": ROUTE | {"lastFailure": "QUOTA"}}, "the last look failed with QUOTA"),
]


def test_each_fault_that_dsh_reports_fails_the_verdict_and_is_named(desk, dsh):
    sound = dsh.report
    assert "Paste works" in desk.run("status")
    for fault, cause in FAULTS:
        dsh.report = sound._replace(**fault)
        said = desk.run("status", code=1)
        assert "Paste works" not in said and cause in said.partition("Paste does not work yet")[2], fault


def test_install_does_not_say_it_while_the_last_look_has_failed_and_fails_while_a_paste_is_refused(desk, dsh):
    sound = dsh.report
    assert "Paste works" in desk.run("install")
    dsh.report = sound._replace(route=ROUTE | {"lastFailure": "AUTH"})
    assert "Paste does not work yet" in desk.run("install")
    dsh.report = sound._replace(paste=PASTE | {"admitted": False})
    assert "Paste does not work yet" in desk.run("install", code=1)


def test_describe_mode_needs_our_own_swap_but_no_tool(desk, dsh):
    write(desk.home.choices, json.dumps(desk.choices() | {"mode": "describe"}))
    dsh.report = dsh.report._replace(tool=False)
    assert "Paste works" in desk.run("status")
    dsh.report = dsh.report._replace(paste=PASTE | {"modelGets": "placeholder"})
    desk.run("status", code=1)


def test_a_dsh_without_the_plugin_is_not_vouched_for_by_the_files(desk, dsh, monkeypatch):
    monkeypatch.setattr(Site, "ask_running", lambda _: [])
    monkeypatch.setattr(type(dsh.server), "started", 0)
    assert "Paste could not be checked" in desk.run("status", code=1)


def test_with_no_dsh_running_the_verdict_says_that_it_could_not_ask(desk):
    for command in ("install", "status"):
        said = desk.run(command)
        assert "Paste works" not in said and "so it could not be asked" in said


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        (PLUGIN, "another", "this profile lacks the plugin"),
        ("- insert:", "- {id: llm-pi-ai, disabled: true}\n- insert:", "its row llm-pi-ai is disabled"),
        ("bailian:", "renamed:", "does not have the provider bailian"),
        ("https://", "ftp://", "is no http(s) address"),
        ("/v1", "/v1/chat/completions", "which DSH adds itself"),
        ("image", "audio", "no such model that takes images"),
        ("BAILIAN_API_KEY", "ANOTHER_KEY", "ANOTHER_KEY is not set"),
    ],
    ids=["row gone", "routes disabled", "route gone", "bad address", "whole endpoint", "text only", "no key"],
)
def test_a_fault_that_the_files_show_fails_the_verdict(desk, old, new, cause):
    desk.run("install")
    write(desk.home.profile_patch, desk.home.profile_patch.read_text().replace(old, new))
    assert cause in desk.run("status", code=1)


def test_paste_is_off_after_a_revert_and_while_the_plugin_is_damaged_or_disabled(desk):
    desk.run("install")
    desk.run("revert")
    assert "it is turned off" in desk.run("status", code=1)
    desk.run("install")
    next(desk.home.plugin_dir.glob("lib-*/index.js")).unlink()
    assert "old or missing" in desk.run("status", code=1)
    write(desk.home.home_patch, f"- {{id: {PLUGIN}, disabled: true}}\n")
    assert "switched off" in desk.run("install", code=1)


def put_report(home, seconds_from_now, pid=None, **fields):
    report = {"profile": "web", "build": "", "turns": {}, "time": (time.time() + seconds_from_now) * 1000, **fields}
    return write(home.reports / f"{pid or os.getpid()}.json", json.dumps(report))


def test_only_a_report_that_was_written_after_the_question_is_an_answer(tmp_path, monkeypatch):
    home = Home(tmp_path)
    file = put_report(home, -0.01, tool=True)
    assert not live_status.ask(home, os.getpid(), seconds=0.01).answered

    def answer_if_touched(_):
        if file.stat().st_mtime:
            put_report(home, 0.01, tool=False)

    os.utime(file, (0, 0))
    monkeypatch.setattr(time, "sleep", answer_if_touched)
    report = live_status.ask(home, os.getpid(), seconds=30)
    assert (report.answered, report.tool) == (True, False)


@pytest.mark.parametrize(("pid", "age"), [(999_999_999, -60), (os.getpid(), 1e9)], ids=["gone", "pid reused"])
def test_the_report_of_a_killed_dsh_does_not_count(tmp_path, pid, age):
    file = put_report(Home(tmp_path), -age, pid)
    assert live_status.ask(Home(tmp_path), pid) is None and not file.exists()


def test_the_report_of_another_profile_does_not_count(desk):
    put_report(desk.home, 60, profile="headless")
    assert not Site(desk.home).ask_running() and Site(Home(desk.home.root, "headless")).ask_running()
