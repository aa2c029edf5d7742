"""What a crowd of heavy calls costs DSH's other conversations."""

import random
import tempfile
import threading
import time
from pathlib import Path

from PIL import ExifTags, Image

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import TOOL, VISION_ANSWER, picture
from dsh_patcher.waiting import wait_for
from tests import releases
from tests.benchmarks.targets import MOST
from tests.machine import Machine, write


def photograph(path, size):
    """Progressive, and upright only once turned. Each makes sharp hold all of it in memory."""
    grain = Image.frombytes("RGB", (500, 375), random.Random(1).randbytes(500 * 375 * 3))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    grain.resize(size).save(path, exif=exif, progressive=True)


def text_model(together):
    """Looks at the file that it is told to. The crowd's calls wait for each other, so that they come at once."""

    def script(request):
        if request.tool_results:
            return Reply("Done.")
        name = request.text.partition("<file>")[2].partition("</file>")[0]
        if name != "small.png":
            together.wait(120)
        return Reply(tool=TOOL, arguments={"image_path": name})

    return script


def start(machine, session, name):
    machine.client.prompt(session, f"<file>{name}</file>")


def small_call(machine):
    session = machine.chat().session
    started = time.perf_counter()
    start(machine, session, "small.png")
    wait_for(lambda: not machine.client.is_busy(session), 300, "the small call")
    return time.perf_counter() - started


def crowd(machine, name, count):
    """The slowest small call in another conversation meanwhile, in seconds, and DSH's peak memory in MB."""
    sessions = [machine.chat().session for _ in range(count)]
    together = threading.Barrier(count + 1)
    machine.text.script = text_model(together)
    small_call(machine)  # the first one loads sharp
    machine.text.requests.clear()
    memory, finished, waits = [], threading.Event(), []

    def watch_memory():
        while not finished.wait(0.02):
            memory.append(machine.dsh.process.memory_info().rss / 1e6)

    threading.Thread(target=watch_memory, daemon=True).start()
    for session in sessions:
        start(machine, session, name)
    together.wait(120)  # starting this many turns keeps DSH busy by itself
    while not waits or any(item["running"] for item in machine.client.sessions()):
        waits.append(small_call(machine))
        time.sleep(1)
    finished.set()
    results = [result for request in machine.text.requests for result in request.tool_results]
    assert [result.endswith(VISION_ANSWER) for result in results] == [True] * (count + len(waits)), results
    return max(waits), max(memory)


def rows():
    found = []
    for version in (releases.OLDEST, releases.NEWEST):
        releases.release(version)
        with tempfile.TemporaryDirectory(dir=releases.CACHE, prefix="run-") as name:
            folder = Path(name)
            with Machine(releases.copy_of(version, folder / "dsh"), folder / "user") as machine:
                machine.add_route()
                machine.install()
                write(machine.workspace / "small.png", picture())
                photograph(machine.workspace / "phone.jpg", (4000, 3000))
                photograph(machine.workspace / "limit.jpg", (11_500, 8690))
                machine.boot()
                _, memory = crowd(machine, "limit.jpg", 6)
                wait, _ = crowd(machine, "phone.jpg", 20)
        figures = {
            "six 100-megapixel calls at once: peak memory, MB": memory,
            "twenty 12-megapixel calls at once: slowest small call, s": wait,
        }
        found += [(f"DSH {version}, {row}", figure, MOST[row]) for row, figure in figures.items()]
    return found
