"""Calls DSH's RPC interface, as its web page does."""

import base64
import uuid
from pathlib import Path
from typing import Any

import httpx

from dsh_patcher.refusal import Refusal


class Declined(Refusal):
    """DSH answered a call with a refusal."""


class Client:
    """Never call select_model on a real home: DSH also saves that model as the user's default."""

    def __init__(self, url: str) -> None:
        self.url = url
        self.port = httpx.URL(url).port
        self._has_login = "token=" in url  # the release that added the login also changed the calls' format
        self.http = httpx.Client(base_url=url.split("/?")[0], trust_env=False, verify=False, timeout=60)
        self.http.get(url)  # which trades the token for a cookie

    def call(self, method: str, **request: Any) -> Any:
        return self.raw(method, {"args": {"request": request}} if self._has_login else request)

    def raw(self, method: str, payload: Any, channel: str = "api") -> Any:
        """A call whose payload is sent as it is. A plugin serves its calls on a channel of its own."""
        method = method.replace(".", "/") if self._has_login else method
        body = {"type": "client-request", "rpcId": uuid.uuid4().hex, "method": method, "payload": payload}
        try:
            result = self.http.post(f"/{channel}/{method}", json=body).raise_for_status().json()["result"]
        except (httpx.HTTPError, ValueError, KeyError) as error:
            raise Refusal(f"DSH did not take the call {method}: {error}") from error
        if not result["ok"]:
            raise Declined(f"{result['error'].get('message')} {result['error'].get('details', '')}".strip())
        return result.get("value")

    def new_session(self, folder: Path) -> str:
        return str(self.call("session.create", cwd=str(folder))["sessionId"])

    def select_model(self, session: str, provider: str, model: str) -> None:
        self.call("session.selectModel", sessionId=session, provider=provider, model=model)

    @staticmethod
    def content(text: str, *pngs: bytes) -> list[dict[str, str]]:
        images = [{"type": "image", "mediaType": "image/png", "data": base64.b64encode(png).decode()} for png in pngs]
        return [*images, {"type": "text", "text": text}]

    def prompt(self, session: str, text: str, *pngs: bytes) -> None:
        identity = {"requestId": str(uuid.uuid4())} if self._has_login else {}
        self.call("session.prompt", sessionId=session, mode="queue", content=self.content(text, *pngs), **identity)

    def sessions(self) -> list[dict[str, Any]]:
        return list(self.raw("session.list", {"args": {"_request": {}}} if self._has_login else {})["items"])

    def is_busy(self, session: str) -> bool:
        return any(item["sessionId"] == session and item["running"] for item in self.sessions())
