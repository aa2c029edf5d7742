"""A model endpoint on loopback that answers from a script, in both wire formats that DSH speaks."""

import base64
import json
import re
import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

POINTER = re.compile(r"attachment[= ](sha256:[0-9a-f]+)")


@dataclass
class Request:
    body: dict[str, Any]
    headers: dict[str, str] = field(repr=False)
    path: str = ""

    @property
    def images(self) -> list[bytes]:
        parts = [part for part in _parts(self.body["messages"]) if part.get("type") in ("image", "image_url")]
        encoded = (part.get("image_url", {}).get("url") or part["source"].get("data", "") for part in parts)
        return [base64.b64decode(each.rpartition(",")[2]) for each in encoded]

    @property
    def text(self) -> str:
        return _text(self.body["messages"])

    @property
    def tool_results(self) -> list[str]:
        parts = _parts(self.body["messages"])
        return [_text(part["content"]) for part in parts if "tool_call_id" in part or "tool_use_id" in part]


@dataclass
class Reply:
    text: str = ""
    tool: str | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    status: int = 200
    truncated: bool = False
    thinking: str = ""  # in OpenAI's format only
    usage: tuple[int, int] | None = None  # input and output tokens
    headers: dict[str, str] = field(default_factory=dict)
    body: str | None = None  # the raw response body, in place of one made from the fields above


class Endpoint(ThreadingHTTPServer):
    """Answers each request by the script. If text-only, it rejects images, as a real one does."""

    def __init__(self, script: Callable[[Request], Reply], takes_images: bool) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script, self.takes_images = script, takes_images
        self.requests: list[Request] = []
        self.uploads: list[bytes] = []  # the forms posted to DeepSeek's Files API
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def server_close(self) -> None:
        self.shutdown()
        super().server_close()


class _Handler(BaseHTTPRequestHandler):
    server: Endpoint

    def do_POST(self) -> None:
        content = self.rfile.read(int(self.headers.get("content-length", 0)))
        if self.path.endswith("/files"):
            self.server.uploads.append(content)  # it gets a 404, so that DSH puts the image in the request itself
        if not self.path.endswith(("/chat/completions", "/messages")):
            return self.send_error(404)
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(json.loads(content), headers, self.path)
        self.server.requests.append(request)
        refused = request.images and not self.server.takes_images
        reply = Reply("this model takes text only", status=400) if refused else self.server.script(request)
        if reply.status != 200:
            kind, payload = "application/json", json.dumps({"error": {"message": reply.text}})
        else:
            events = _anthropic(reply) if self.path.endswith("/messages") else _openai(reply)
            kind, payload = "text/event-stream", "".join(events)
        with suppress(ConnectionError):  # DSH hangs up on a cancelled call
            self.send_response(reply.status)
            for name, value in ({"content-type": kind} | reply.headers).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write((payload if reply.body is None else reply.body).encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _openai(reply: Reply) -> Iterator[str]:
    delta: dict[str, Any] = {"role": "assistant", "content": reply.text}
    if reply.thinking:
        delta["reasoning_content"] = reply.thinking
    if reply.tool:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        delta["tool_calls"] = [{"index": 0, "id": uuid.uuid4().hex, "type": "function", "function": function}]
    finish = "tool_calls" if reply.tool else "length" if reply.truncated else "stop"
    for choice in ({"delta": delta}, {"delta": {}, "finish_reason": finish}):
        yield f"data: {json.dumps({'id': 'scripted', 'choices': [{'index': 0, **choice}]})}\n\n"
    if reply.usage:
        usage = {"prompt_tokens": reply.usage[0], "completion_tokens": reply.usage[1]}
        yield f"data: {json.dumps({'id': 'scripted', 'choices': [], 'usage': usage})}\n\n"
    yield "data: [DONE]\n\n"


def _anthropic(reply: Reply) -> Iterator[str]:
    block: dict[str, Any] = {"type": "text", "text": ""}
    delta = {"type": "text_delta", "text": reply.text}
    if reply.tool:
        block = {"type": "tool_use", "id": uuid.uuid4().hex, "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.arguments)}
    finish = "tool_use" if reply.tool else "max_tokens" if reply.truncated else "end_turn"
    input_tokens, output_tokens = reply.usage or (1, 1)
    usage = {"input_tokens": input_tokens, "output_tokens": output_tokens}
    events: dict[str, dict[str, Any]] = {
        "message_start": {"message": {"id": "scripted", "role": "assistant", "content": [], "usage": usage}},
        "content_block_start": {"index": 0, "content_block": block},
        "content_block_delta": {"index": 0, "delta": delta},
        "content_block_stop": {"index": 0},
        "message_delta": {"delta": {"stop_reason": finish}, "usage": usage},
        "message_stop": {},
    }
    for kind, event in events.items():
        yield f"event: {kind}\ndata: {json.dumps({'type': kind, **event})}\n\n"


def _parts(content: Any) -> Iterator[dict[str, Any]]:
    """Messages and their parts, at any depth."""
    for part in content if isinstance(content, list) else []:
        yield part
        yield from _parts(part.get("content"))


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    texts = (part.get("text") or part.get("content") for part in _parts(content))
    return "\n".join(text for text in texts if isinstance(text, str))
