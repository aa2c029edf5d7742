"""What the tests of restart share."""

import json
import re
import socket

import pytest

from dsh_patcher.dsh.client import Client
from dsh_patcher.dsh.processes import servers
from dsh_patcher.files.pids import alive
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE
from dsh_patcher.restart.outcome import State, last_restart, login_file
from dsh_patcher.waiting import wait_for
from tests.machine import write

FULL_ACCESS = {"DSH_PERMISSION_MODE": "danger-full-access"}


@pytest.fixture(autouse=True)
def stop_successors(machine_with, scratch):
    """A restarted DSH is no child of ours. It is known by the test's own home, and stopped by pid."""
    yield
    for home in scratch.glob("*/.dsh"):
        if (home / "dsh-patcher/restart.json").exists():
            for server in servers(home):
                server.process.kill()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def only_dsh(machine):
    (server,) = servers(machine.home.root)
    return server


def verdict(machine):
    return wait_for(lambda: (it := last_restart(machine.home)).state != State.UNDER_WAY and it, 150, "the verdict")


def reconnect(machine):
    login, port = login_file(machine.home), last_restart(machine.home).port
    machine.client = Client(login.read_text() if login.exists() else f"http://127.0.0.1:{port}")


def chats(machine):
    """Has a turn with the one DSH that runs, restarted or not, and returns what its model was sent."""
    if only_dsh(machine).pid != machine.dsh.process.pid and last_restart(machine.home).port:
        reconnect(machine)
    return machine.chat(DEEPSEEK_ROUTE).say()[-1].text


def agent_runs(machine, command):
    return machine.chat(DEEPSEEK_ROUTE).call("bash", seconds=120, command=command, description="Run it")


def add_plugin(machine, body, row_id="odd"):
    """Mounts it for the next start, and returns its file. `fs` and `here`, the user's folder, are given."""
    file = machine.folder / f"plugins/{row_id}.mjs"
    write(file, f"import fs from 'node:fs'\nconst here = {json.dumps(str(machine.folder))}\n{body}")
    machine.rows.append({"insert": [{"id": row_id, "name": str(file)}]})
    return file


def set_rows(machine, *rows):
    """In the overlay, which DSH reads only as it starts."""
    write(machine.folder / "stage rows.json", json.dumps([*machine.rows, *rows]))


def refusal(machine, **options):
    """The findings of a restart that is refused, and that leaves DSH and the user's files as they were."""
    before = users_files(machine)
    states = machine.states("--restart", code=1, **options)
    assert alive(machine.dsh.process) and users_files(machine) == before
    return states


def advised_command(said):
    return re.search("Start it with `(.*)`", said)[1]


def users_files(machine):
    """All but DSH's data and ours, which a running DSH may be replacing just now."""
    files = machine.snapshot("sessions", "storages", "logs", "dsh-patcher", "vision-trace.jsonl")
    return files, sorted(machine.folder.glob(".dsh*"))
