"""Images deep in a conversation's history: after compaction, restarts and forks, in subagents and in tool results."""

import sys
import uuid
from pathlib import Path

import pytest

from dsh_patcher.rehearsal.scripted import POINTER, Reply
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, TOOL, VISION_ANSWER, Chat, follow_pointer, picture
from dsh_patcher.waiting import wait_for
from tests import releases
from tests.machine import write


def paste(chat, png):
    return POINTER.findall(chat.say(png)[-1].text)[-1]


def restart(machine):
    machine.dsh.process.terminate()
    machine.dsh.process.wait(10)
    machine.boot()


def test_an_id_outlasts_compaction_a_restart_and_a_fork(machine):
    machine.install()
    machine.boot()
    chat = machine.chat(DEEPSEEK_ROUTE)
    pasted = paste(chat, picture())
    chat.say(steps=(lambda _: Reply("Padding. " * 2000),))
    chat.say()
    machine.slash_command(chat, "/compact")
    assert pasted in machine.text.requests[-1].text  # the summary's own request got the pointer
    assert pasted not in chat.say()[-1].text

    restart(machine)
    assert chat.call(image_path=pasted) == VISION_ANSWER
    fork = Chat(machine, machine.client.call("session.fork", sessionId=chat.session)["sessionId"])
    later = paste(chat, picture("later"))
    assert fork.call(image_path=pasted) == VISION_ANSWER
    assert "No image in this conversation" in fork.call(image_path=later)
    assert not any(request.images for request in machine.text.requests)


def test_a_subagent_looks_at_its_parents_image_and_takes_a_paste_of_its_own(machine):
    machine.install()
    machine.boot()
    chat = machine.chat(DEEPSEEK_ROUTE)
    pasted = paste(chat, picture())

    def model(request):
        is_child = "You are the child" in request.text and "Message " not in request.text
        if is_child and not request.tool_results:
            return Reply(tool=TOOL, arguments={"image_path": pasted})
        if not is_child and not request.tool_results:
            return Reply(tool="subagent", arguments={"description": "Look", "prompt": "You are the child"})
        return Reply("Done.")

    machine.text.script = model
    chat.say()
    wait_for(lambda: any(VISION_ANSWER in request.tool_results for request in machine.text.requests), 20, "the child")

    if machine.host.has("@deepseek-ai/dsh-api-session-controller"):  # older releases have no such gate
        child = next(each for each in machine.client.sessions() if each.get("origin") == "subagent")["sessionId"]
        address = {"parentSessionId": chat.session, "childSessionId": child, "mode": "continuable", "delivery": "queue"}
        content = machine.client.content("Here", picture("own"))
        machine.client.call("subagents.prompt", **address, requestId=str(uuid.uuid4()), content=content)
        wait_for(lambda: any({*POINTER.findall(it.text)} - {pasted} for it in machine.text.requests), 20, "a pointer")


@pytest.mark.parametrize(
    ("version", "options"), [(releases.OLDEST, []), (releases.NEWEST, []), (releases.NEWEST, ["--no-patches"])]
)
def test_a_screenshot_from_an_mcp_tool_arrives_as_a_pointer(machine_with, version, options):
    machine = machine_with(version)
    machine.install(*options)
    server = [str(Path(__file__).with_name("mcp_server.py")), str(write(machine.folder / "shot.png", picture()))]
    config = {"transport": "stdio", "serverName": "camera", "command": sys.executable, "args": server}
    machine.rows.append({"insert": [{"id": "camera", "name": "@deepseek-ai/dsh-mcp-client", "config": config}]})
    machine.boot()
    chat = machine.chat(DEEPSEEK_ROUTE)
    requests = chat.say(steps=(lambda _: Reply(tool="mcp__camera__screenshot"), follow_pointer))
    assert POINTER.search(requests[1].tool_results[0]) and requests[2].tool_results[1] == VISION_ANSWER
    assert not any(request.images for request in requests)
