"""The commands' speed and memory, as ratios to the cold boot of the oldest DSH in the same run."""

import os
import socket
import statistics
import sys
import tempfile
import time
import timeit
from pathlib import Path

import httpx

from dsh_patcher.dsh.child import Dsh
from dsh_patcher.dsh.processes import servers
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, picture
from dsh_patcher.restart.launch import stop
from tests import releases
from tests.benchmarks.targets import MOST
from tests.config_forms import mine
from tests.machine import Machine, write

ROUNDS = 15
IN_BOOTS = ("first install", "rerun", "restart downtime", "whole restart less its watch")
WATCH_SECONDS = 3  # for which restart watches the new DSH, however fast the machine is


def answers(http, port):
    try:
        return "__DSH_" in http.get(f"http://127.0.0.1:{port}/").text
    except httpx.HTTPError:
        return False


def wait_until(http, port, up):
    deadline = time.perf_counter() + 60
    while answers(http, port) != up:
        assert time.perf_counter() < deadline
        time.sleep(0.01)
    return time.perf_counter()


def timed(machine, *args):
    """Seconds, and the peak memory in MB of the command or of any child of it."""
    started = time.perf_counter()
    process = machine.start(*args, env={"BAILIAN_API_KEY": None})  # as most users run it
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, process.stdout.read()
    return time.perf_counter() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def one_round(machine, http):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    figures = {}
    figures["first install"], figures["memory"] = timed(machine, "install")
    figures["rerun"], _ = timed(machine, "install")

    started = time.perf_counter()
    dsh = Dsh(machine.command(port), machine.workspace, machine.env, machine.folder / "dsh.log")
    figures["boot"] = wait_until(http, port, True) - started
    dsh.connect()
    asked, restart = time.perf_counter(), machine.start("--restart")
    stopped = wait_until(http, port, False)
    figures["restart downtime"] = wait_until(http, port, True) - stopped
    assert restart.wait() == 0
    figures["whole restart"] = time.perf_counter() - asked
    figures["whole restart less its watch"] = figures["whole restart"] - WATCH_SECONDS
    for server in servers(machine.home.root):
        stop(server.process)
    dsh.stop()
    machine.run("uninstall")

    for routes in (20, 200):
        text = "".join(mine("    ").replace("mine", f"route{index}") for index in range(routes))
        write(machine.home.settings, "llm-pi-ai:\n  providers:\n" + text)
        figures[f"{routes} routes"], _ = timed(machine, "install")
        machine.run("uninstall")
    machine.home.settings.unlink()
    return figures


def call_times(machine):
    """Seconds for a turn that calls the tool, after 20 turns and after 200, with an image in every tenth."""
    machine.install()
    machine.boot()
    times = []
    for turns in (20, 200):
        chat = machine.chat(DEEPSEEK_ROUTE)
        for turn in range(turns):
            chat.say(*[picture(str(turn))] * (turn % 10 == 0))
        times.append(
            statistics.median(timeit.repeat(lambda chat=chat: chat.call(image_path="latest"), number=1, repeat=ROUNDS))
        )
    return times


def rows():
    """Name, figure and the most that is allowed."""
    releases.release(releases.OLDEST)
    with (
        tempfile.TemporaryDirectory(dir=releases.CACHE) as folder,
        Machine(releases.copy_of(releases.OLDEST, Path(folder)), Path(folder, "user")) as machine,
        httpx.Client(trust_env=False, timeout=1) as http,
    ):
        rounds = [one_round(machine, http) for _ in range(ROUNDS)]
        short, long = call_times(machine)
    median = {name: statistics.median(each[name] for each in rounds) for name in rounds[0]}
    print(f"Medians of {ROUNDS} rounds. DSH {releases.OLDEST} boots in {median['boot']:.2f} s.")
    print(f"A restart takes {median['whole restart']:.2f} s in all.")
    # Each is divided by the boot of its own round, since a shared machine's speed drifts from one to the next.
    ratio = {name: statistics.median(each[name] / each["boot"] for each in rounds) for name in IN_BOOTS}
    others = {
        "peak memory of a first install, MB": max(each["memory"] for each in rounds),
        "install with 200 routes / with 20": median["200 routes"] / median["20 routes"],
        "a call after 200 turns / after 20": long / short,
    }
    times = [(f"{name} ({median[name]:.2f} s) / boot", ratio[name], MOST[name]) for name in IN_BOOTS]
    return times + [(name, figure, MOST[name]) for name, figure in others.items()]
