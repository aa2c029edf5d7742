"""Reading a DSH's command line, and processes that the system will not show."""

import os
import time

import psutil
import pytest

from dsh_patcher.dsh import processes
from dsh_patcher.dsh.processes import Server
from dsh_patcher.files.pids import alive, alive_since


@pytest.mark.parametrize(
    ("args", "profile"),
    [
        (["web", "--port", "0"], "web"),
        (["acp"], "acp"),
        (["headless", "explain", "--profile", "web"], "headless"),
        (["--profile", "headless", "web"], "headless"),
        (["--patch", "web", "--profile=mine"], "mine"),
    ],
)
def test_the_profile_is_read_as_dsh_reads_it(args, profile):
    assert Server(psutil.Process(), 0, "node", ["node", "bin.js", *args], "/", {}, None, 1).profile == profile


@pytest.mark.parametrize(("flag", "dsh_is_child"), [("--type=utility", True), ("--helper", False)])
def test_of_a_parent_and_its_child_only_one_is_dsh(monkeypatch, flag, dsh_is_child):
    child = Server(psutil.Process(), os.getppid(), "app", ["app", flag], "/", {}, None, 2)
    parent = Server(psutil.Process(os.getppid()), 0, "app", ["app"], "/", {}, None, 1)
    monkeypatch.setattr(processes, "_dsh_in", {child.pid: child, parent.pid: parent}.get)
    assert processes.all_servers() == [child if dsh_is_child else parent]


@pytest.mark.parametrize("error", [OSError(87, "The parameter is incorrect"), psutil.AccessDenied()])
def test_a_process_that_cannot_be_examined_is_not_taken_for_dead(monkeypatch, error):
    def fail(*_):
        raise error

    process = psutil.Process()
    monkeypatch.setattr(psutil.Process, "status", fail)
    assert alive(process)
    monkeypatch.setattr(psutil.Process, "create_time", fail)
    assert alive_since(os.getpid(), time.time())
