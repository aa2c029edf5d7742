"""A paste refused, the install, the paste answered and the revert, on a throwaway real DSH."""

import re
import tempfile
from pathlib import Path

from dsh_patcher.rehearsal.driver import Declined
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, follow_pointer, picture
from tests import releases
from tests.machine import Machine


def paste(machine):
    machine.boot()
    print(f"\n> paste an image to {DEEPSEEK_ROUTE[1]}")
    try:
        requests = machine.chat(DEEPSEEK_ROUTE).say(picture(), steps=(follow_pointer,))
        print("the model was sent:", re.search(r"\[Image attachment.*?\]", requests[0].text)[0])
        print("deepseek_vision answered:", requests[-1].tool_results[-1])
        return True
    except Declined as refusal:
        print("DSH refused:", refusal)
        return False
    finally:
        machine.dsh.stop()


def show(machine, *args):
    print("\n$ dsh-patcher", *args)
    print(machine.run(*args), end="")


if __name__ == "__main__":
    releases.release(releases.OLDEST)
    print(f"DSH {releases.OLDEST} is real. Both models are scripted endpoints on loopback, so nothing is spent.")
    with (
        tempfile.TemporaryDirectory(dir=releases.CACHE) as folder,
        Machine(releases.copy_of(releases.OLDEST, Path(folder)), Path(folder, "user")) as machine,
    ):
        answered = [paste(machine)]
        show(machine, "install", "--base-url", f"{machine.vision.url}/v1")
        answered.append(paste(machine))
        show(machine, "--revert-patches")
        answered.append(paste(machine))
    raise SystemExit(answered != [False, True, False])
