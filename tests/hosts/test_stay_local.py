"""With a vision model on this machine, no image goes to a hosted chat model. A proxy on loopback plays the internet."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import pytest

from dsh_patcher.rehearsal.scripted import POINTER
from dsh_patcher.rehearsal.stage import VISION_ANSWER, follow_pointer, picture
from dsh_patcher.route.presets import Preset
from tests import releases
from tests.hosts.looks import RESOLVER, choosing
from tests.machine import oldest_and_newest, write

HOSTED, LOCAL = ("hosted", "eyes"), ("local", "eyes")


class Proxy(ThreadingTCPServer):
    """Connects every client to one endpoint of ours, whichever host it asks for, and keeps what it sent."""

    daemon_threads = True

    def __init__(self, endpoint):
        super().__init__(("127.0.0.1", 0), Relay)
        self.endpoint, self.sent = endpoint, bytearray()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class Relay(BaseRequestHandler):
    def handle(self):
        with socket.create_connection(self.server.endpoint.server_address) as upstream, suppress(OSError):
            threading.Thread(target=self.pass_back, args=(upstream,), daemon=True).start()
            while data := self.request.recv(65536):
                self.server.sent += data
                if data.startswith(b"CONNECT "):
                    self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                else:
                    upstream.sendall(data)

    def pass_back(self, upstream):
        with suppress(OSError):
            while data := upstream.recv(65536):
                self.request.sendall(data)
            self.request.shutdown(socket.SHUT_WR)


@pytest.fixture(scope="module", params=oldest_and_newest("stay-local"))
def booted(request, open_machine):
    with open_machine(request.param) as machine, Proxy(machine.text) as proxy:
        machine.proxy, machine.version, machine.text.takes_images = proxy, request.param, True
        machine.add_route("hosted", Preset().entry("http://chat.test/v1", "eyes", None))
        machine.add_route("hosted-vision", Preset().entry("http://vision.test/v1", "eyes", None))
        machine.add_route("local", Preset().entry(f"{machine.text.url}/v1", "eyes", None))
        machine.install()
        machine.add_plugin("resolver", RESOLVER)
        machine.env |= {"DEEPSEEK_BASE_URL": "http://deepseek.test", "NODE_USE_ENV_PROXY": "1", "NO_PROXY": "127.0.0.1"}
        machine.env["HTTP_PROXY"] = f"http://127.0.0.1:{proxy.server_address[1]}"
        machine.boot()
        # DeepSeek's default model takes images in later releases.
        machine.seeing = HOSTED if request.param == releases.OLDEST else ("deepseek-official", "deepseek-flash")
        yield machine


def image_left(dsh):
    """Whether one has passed the proxy since the last time of asking, inline or as an upload."""
    sent, dsh.proxy.sent = dsh.proxy.sent, bytearray()
    assert b".test" in sent
    return any(sign in sent for sign in (b"iVBORw0KGgo", b"\x89PNG", b"image_url", b'"base64"', b"/files"))


def test_a_paste_a_file_and_a_compaction_reach_only_the_vision_model(dsh):
    chat = dsh.chat(dsh.seeing)
    assert chat.say(picture("A"), steps=(follow_pointer,))[-1].tool_results == [VISION_ANSWER]
    write(dsh.workspace / "shot.png", picture("B"))
    (attachment,) = POINTER.findall(chat.call("read_image", file_path="shot.png"))
    assert chat.call(image_path=attachment) == VISION_ANSWER
    assert [len(request.images) for request in dsh.vision.requests] == [1, 1]
    with choosing(dsh, mode="describe"):
        assert "as a vision model described it" in chat.say(picture("C"))[0].text
    before = len(dsh.text.requests)
    dsh.slash_command(chat, "/compact")
    assert POINTER.search(dsh.text.requests[before].text)
    assert not image_left(dsh)
    said = dsh.run("status")
    assert "on this machine" in said and "default chat model" not in said


def test_a_local_chat_model_sees_and_its_history_stays_here_after_a_switch(dsh):
    chat = dsh.chat(LOCAL)
    assert chat.say(picture())[0].images
    assert "The default chat model, local/eyes, gets images itself." in dsh.run("status")
    dsh.client.select_model(chat.session, *HOSTED)
    assert POINTER.search(chat.say()[0].text)
    with choosing(dsh, "deleted/eyes"):
        assert POINTER.search(chat.say()[0].text)
    assert not image_left(dsh)


def test_an_allowed_look_and_a_hosted_vision_model_send_images_out(dsh):
    chat = dsh.chat(dsh.seeing)
    chat.say(picture())
    assert not image_left(dsh)
    with choosing(dsh, allow=["hosted-vision"]):
        chat.call(image_path="latest", model="hosted-vision/eyes")
    assert image_left(dsh)
    with choosing(dsh, "hosted-vision/eyes"):
        assert chat.say()[0].images and image_left(dsh)
        assert f"The default chat model, {'/'.join(dsh.seeing)}, gets images itself." in dsh.run("status")
