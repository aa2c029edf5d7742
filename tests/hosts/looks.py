"""What the tests of the tool share: images, scripted replies, and ways to change the choices."""

import base64
import io
import json
import random
import uuid
from contextlib import contextmanager

from PIL import Image

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import TOOL, VISION_ANSWER
from dsh_patcher.waiting import wait_for
from tests.machine import write

QUICK_RETRIES = {"retryPolicy": {"mode": "normal", "maxRetries": 2, "backoff": {"initialDelayMs": 10}}}
# How DeepSeek refuses an image's content, in an HTTP 200.
DEEPSEEK_REFUSES = Reply(
    body='event: message_start\ndata: {"type": "message_start", "message": {"content": [], "usage": {}}}\n\n'
    'event: message_delta\ndata: {"type": "message_delta", "delta": {"stop_reason": "refusal"}}\n\n'
)


def encoded(image, kind="PNG", **options):
    image.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def opened(request):
    return [Image.open(io.BytesIO(image)) for image in request.images]


def shown(chat, image_path, **arguments):
    """The images that a successful call sent. Its result is left in `chat.result`."""
    chat.result = chat.call(image_path=image_path, **arguments)
    assert chat.result.endswith(VISION_ANSWER), chat.result
    return opened(chat.stage.vision.requests[-1])


def saved(chat, name, image, **options):
    image.save(chat.stage.workspace / name, **options)
    return name


def paste(chat, data, kind="png", name="pasted"):
    """As the page does it, with a type and a file name."""
    client = chat.stage.client
    image = {"type": "image", "mediaType": f"image/{kind}", "data": base64.b64encode(data).decode(), "name": name}
    identity = {"requestId": str(uuid.uuid4())} if "token=" in client.url else {}
    client.call("session.prompt", sessionId=chat.session, mode="queue", content=[image], **identity)
    wait_until_idle(chat)


def noise(size):
    return Image.frombytes("RGB", size, random.Random(1).randbytes(size[0] * size[1] * 3))


def choose(machine, **choices):
    write(machine.home.choices, json.dumps(json.loads(machine.home.choices.read_text()) | choices))


def afresh(machine):
    machine.vision.script = lambda _: Reply(VISION_ANSWER)
    machine.vision.requests.clear()
    return machine


@contextmanager
def choosing(machine, route="", **choices):
    """The plugin reads its choices at each use."""
    before = machine.home.choices.read_text()
    if route:
        choices["provider"], _, choices["model"] = route.partition("/")
    choose(machine, **choices)
    try:
        yield
    finally:
        write(machine.home.choices, before)


def in_order(*replies):
    """A script that gives these replies, and then answers."""
    left = list(replies)
    return lambda _: left.pop(0) if left else Reply(VISION_ANSWER)


def refusal(status, message, code=None, **more):
    return Reply(status=status, body=json.dumps({"error": {"code": code, "message": message}}), **more)


def wait_until_idle(chat):
    wait_for(lambda: not chat.stage.client.is_busy(chat.session), 60, "the turn to end")


def call_after(chat, words, **arguments):
    """The user writes these words, and the chat model calls the tool. Returns its result."""
    chat.stage.steps[:] = [lambda _: Reply(tool=TOOL, arguments=arguments)]
    chat.stage.client.prompt(chat.session, words)
    wait_until_idle(chat)
    return chat.stage.text.requests[-1].tool_results[-1]


RECORDER = """
import { writeFileSync } from 'node:fs'
export function apply(ctx) {
  ctx.on('session/event', (_, { type, data }) => {
    if (type === 'tool/result') writeFileSync(new URL('result.json', import.meta.url), JSON.stringify(data))
  })
}
"""


def stored(machine):
    """What the last call left in its conversation's log. The machine needs `add_plugin("recorder", RECORDER)`."""
    return json.loads((machine.folder / "recorder/result.json").read_text())["meta"]["deepseekVision"]


def trace(machine):
    return [json.loads(line) for line in machine.home.trace.read_text().splitlines()]


# It stands in for DNS, and ends any connection by name before it could leave loopback.
RESOLVER = """
import dns from 'node:dns'
import net from 'node:net'
const NAMES = { 'clash.test': '198.18.0.7', 'inward.test': '127.0.0.1', localhost: '127.0.0.1' }
export function apply() {
  dns.promises.lookup = async (name) => {
    const address = net.isIP(name) ? name : NAMES[name]
    if (!address) throw Object.assign(new Error(name), { code: 'ENOTFOUND' })
    return [{ address, family: net.isIP(address) }]
  }
  dns.lookup = (name, options, done = options) =>
    dns.promises.lookup(name).then(([one]) => (options.all ? done(null, [one]) : done(null, one.address, 4)), done)
  const connect = net.Socket.prototype.connect
  net.Socket.prototype.connect = function (...args) {
    this.on('lookup', (error, address) => error || address.startsWith('127.') || this.destroy(new Error(address)))
    return connect.apply(this, args)
  }
}
"""
