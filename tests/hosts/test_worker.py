"""measure's worker thread, in the sealed executable, which has its own Node and its own module loader."""

import json
import shutil

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import TOOL, VISION_ANSWER, picture
from dsh_patcher.waiting import wait_for
from tests import releases
from tests.hosts.looks import wait_until_idle
from tests.machine import Machine, write

NEVER_ENDS_AT_777_PX = """
export function compare(first, ...rest) {
  if (first.width === 777) process.getBuiltinModule('fs').writeFileSync(STARTED, '')
  while (first.width === 777);
  return realCompare(first, ...rest)
}
function realCompare("""


def test_an_endless_measure_holds_up_no_look_and_ends_on_a_cancel_also_after_an_upgrade(tmp_path):
    with Machine(releases.sealed_executable(releases.release(releases.NEWEST)), tmp_path / "user") as machine:
        machine.add_route()
        machine.install()
        (index,), started = machine.home.plugin_dir.glob("lib-*/measure/index.js"), tmp_path / "started"
        endless = NEVER_ENDS_AT_777_PX.replace("STARTED", json.dumps(str(started)))
        write(index, index.read_text().replace("export function compare(", endless))
        machine.boot()
        slow, quick = machine.chat(), machine.chat()
        write(machine.workspace / "slow.png", picture(size=(777, 100)))
        write(machine.workspace / "tiny.png", picture())
        assert quick.call(image_path="tiny.png") == VISION_ANSWER  # so the plugin has loaded
        shutil.rmtree(index.parents[1])

        arguments = {"image_path": "slow.png", "compare_with": ["tiny.png"], "measure": True}
        machine.steps[:] = [lambda _: Reply(tool=TOOL, arguments=arguments)]
        machine.client.prompt(slow.session, "Measure.")
        wait_for(started.exists, 60, "the measure to start")
        assert quick.call(image_path="tiny.png", compare_with=["tiny.png"], region=[0, 0, 99, 99]).endswith(
            VISION_ANSWER
        )
        assert machine.client.is_busy(slow.session)
        machine.client.call("session.cancel", sessionId=slow.session)
        wait_until_idle(slow)
        assert "identical" in slow.call(**arguments | {"image_path": "tiny.png"})
