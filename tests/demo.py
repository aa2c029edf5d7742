"""A paste refused, the install, the paste answered and the revert, on a throwaway real DSH. It runs on any system."""

import os
import sysconfig
import tempfile
from dataclasses import replace
from pathlib import Path

from dsh_patcher.dsh.client import Declined
from dsh_patcher.dsh.host import Host
from dsh_patcher.rehearsal.scripted import POINTER
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, VISION_ANSWER, Stage, follow_pointer, picture
from tests import releases

COMMAND = Path(sysconfig.get_path("scripts"), "dsh-patcher")


def paste(stage):
    """Whether the vision model's answer came back."""
    stage.boot(seconds=180)
    print(f"\n> paste an image to {DEEPSEEK_ROUTE[1]}")
    try:
        requests = stage.chat(DEEPSEEK_ROUTE).say(picture(), steps=(follow_pointer,), seconds=90)
    except Declined as refusal:
        print("DSH refused:", refusal)
        return False
    finally:
        stage.dsh.stop()
    print("the model was sent:", *filter(POINTER.search, requests[0].text.splitlines()))
    print("deepseek_vision answered:", requests[-1].tool_results[-1])
    return VISION_ANSWER in requests[-1].tool_results[-1]


def show(stage, *args):
    print("\n$ dsh-patcher", *args)
    # Named, so that a DSH of your own is never the one that is patched.
    print(releases.run(None, COMMAND, *args, "--host", stage.host.path, env=stage.env, cwd=stage.workspace), end="")


def demonstrate(folder):
    node = releases.node()
    host = replace(Host.at(releases.copy_of(releases.NEWEST, folder)), running_node=str(node))
    print(f"DSH {releases.NEWEST} is real. Both models are scripted endpoints on loopback, so nothing is spent.")
    with Stage(host, folder / "user") as stage:
        stage.env |= {"PATH": f"{node.parent}{os.pathsep}{os.environ['PATH']}", "BAILIAN_API_KEY": "scripted"}
        answered = [paste(stage)]
        show(stage, "install", "--base-url", f"{stage.vision.url}/v1")
        answered.append(paste(stage))
        show(stage, "--revert-patches")
        answered.append(paste(stage))
    return answered == [False, True, False]


if __name__ == "__main__":
    releases.CACHE.mkdir(exist_ok=True)
    # On the cache's disk, for hard links.
    with tempfile.TemporaryDirectory(dir=releases.long_form(releases.CACHE)) as scratch:
        if not demonstrate(releases.CACHE / Path(scratch).name):
            raise SystemExit("\nThe demo failed: only the second paste should have been answered.")
