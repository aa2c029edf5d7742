"""A throwaway DSH home with a scripted text model and a scripted vision model."""

import io
import json
import os
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from dsh_patcher.dsh.child import Dsh
from dsh_patcher.dsh.client import Client
from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import Host
from dsh_patcher.redact import Secrets
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.scripted import POINTER, Endpoint, Reply, Request
from dsh_patcher.route.presets import Preset
from dsh_patcher.waiting import wait_for

TOOL = "deepseek_vision"
VISION_ANSWER = "The scripted vision model saw the picture."
TEXT_ROUTE = ("scripted", "text-only")
VISION_ROUTE = ("scripted-vision", "vision")
DEEPSEEK_ROUTE = ("deepseek-official", "deepseek-v4-pro")
# The only variables that the stage's DSH inherits, so it has none of the user's keys.
_INHERITED = ("PATH", "SYSTEMROOT", "COMSPEC", "PATHEXT", "LANG", "LD_LIBRARY_PATH")
# Rows to disable. Titles cost a request, and cannot be imported on some builds. The previewer slows the boot.
LEFT_OUT = [{"id": row, "disabled": True} for row in ("session-title-llm", "ui-sidebar-documentpreview")]

Step = Callable[[Request], Reply]


def picture(text: str = "DSH", size: tuple[int, int] = (480, 240), colour: str = "white") -> bytes:
    """A PNG with this text in its middle."""
    image = Image.new("RGB", size, colour)
    ImageDraw.Draw(image).text((size[0] / 2, size[1] / 2), text, "black", anchor="mm", font_size=min(size) / 2)
    image.save(png := io.BytesIO(), "PNG")
    return png.getvalue()


def follow_pointer(request: Request) -> Reply:
    """Calls the tool on the latest pointer, as a real model would."""
    if ids := POINTER.findall(request.text):
        return Reply(tool=TOOL, arguments={"image_path": ids[-1], "question": "What is this?"})
    return Reply("No image.")


class Stage(ExitStack):
    """Leaving it stops the endpoints and any DSH that it booted."""

    def __init__(self, host: Host, folder: Path) -> None:
        super().__init__()
        self.host, self.folder = host, folder
        self.home, self.workspace = Home(folder / ".dsh"), folder / "workspace"
        self.workspace.mkdir(parents=True)
        self.steps: list[Step] = []  # what the text model does next; with none left, it ends the turn
        self.text = self.enter_context(Endpoint(self._text_model, takes_images=False))
        self.vision = self.enter_context(Endpoint(lambda _: Reply(VISION_ANSWER), takes_images=True))
        self.env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {
            "HOME": str(folder),
            "USERPROFILE": str(folder),
            "DSH_HOME": str(self.home.root),
            "DSH_TELEMETRY_DISABLED": "1",
            "DEEPSEEK_API_KEY": "scripted",
            "DEEPSEEK_BASE_URL": self.text.url,
            "DEEPSEEK_SEARCH_BASE_URL": self.text.url,
        }
        if os.name == "nt":  # Windows has no defaults for these
            self.env |= dict.fromkeys(("TEMP", "TMP", "APPDATA", "LOCALAPPDATA"), str(folder))
        self.rows: list[dict[str, Any]] = [*LEFT_OUT]  # given to DSH as a --patch overlay
        self.secrets = Secrets()  # the user's, in a replica

    def _text_model(self, request: Request) -> Reply:
        return self.steps.pop(0)(request) if self.steps else Reply("".join(request.tool_results[-1:]) or "Done.")

    def scripted_routes(self) -> dict[str, Any]:
        text = Preset().entry(f"{self.text.url}/v1", TEXT_ROUTE[1], None) | {"models": [{"id": TEXT_ROUTE[1]}]}
        return {TEXT_ROUTE[0]: text, VISION_ROUTE[0]: Preset().entry(f"{self.vision.url}/v1", VISION_ROUTE[1], None)}

    def launcher(self, profile: str) -> list[str]:
        """Writes the overlay, and returns the command line that boots this profile with it."""
        self.home.root.mkdir(exist_ok=True)
        overlay = self.folder / "stage rows.json"
        overlay.write_text(json.dumps(self.rows))
        named = ["web"] if profile == "web" else ["--profile", profile]
        return [*self.host.command(), *named, "--patch", str(overlay)]

    def command(self, port: int = 0) -> list[str]:
        return [*self.launcher("web"), "--no-open", "--port", str(port)]

    @property
    def cwd(self) -> Path:
        """Where DSH starts. A checkout must start in its root, where it finds its TypeScript loader."""
        return self.host.path.parents[1] if self.host.kind == "checkout" else self.workspace

    def boot(self, command: list[str] | None = None, seconds: float = 60) -> Client:
        command = command or self.command()
        self.dsh = Dsh(command, self.cwd, self.env, self.folder / "dsh.log", self.secrets.hide)
        self.callback(self.dsh.stop)
        try:
            self.client = self.dsh.connect(seconds)
        except Refusal as refusal:
            if "unknown option '--no-open'" not in str(refusal):
                raise
            # The first releases open no browser, and reject the flag that asks for none.
            return self.boot([word for word in command if word != "--no-open"], seconds)
        return self.client

    def chat(self, route: tuple[str, str] = TEXT_ROUTE) -> "Chat":
        chat = Chat(self, self.client.new_session(self.workspace))
        self.client.select_model(chat.session, *route)
        return chat


@dataclass
class Chat:
    """One conversation on a stage."""

    stage: Stage
    session: str

    def say(self, *pngs: bytes, steps: tuple[Step, ...] = (), seconds: float = 30) -> list[Request]:
        """Sends one message, waits for the turn to end, and returns what the text model was sent during it."""
        stage, words = self.stage, f"Message {uuid.uuid4()}"
        stage.steps[:] = steps
        before = len(stage.text.requests)
        self.run_turn(words, pngs, seconds)
        requests = stage.text.requests[before:]
        if not any(words in request.text for request in requests):
            raise Refusal("The turn failed before anything reached the model.")
        return requests

    def run_turn(self, words: str, pngs: tuple[bytes, ...], seconds: float) -> None:
        self.stage.client.prompt(self.session, words, *pngs)
        # DSH counts as busy from the moment that it accepts a prompt.
        wait_for(lambda: not self.stage.client.is_busy(self.session), seconds, "the turn to end")

    def call(self, tool: str = TOOL, seconds: float = 30, **arguments: Any) -> str:
        """Has the text model call a tool, and returns the result that it was given."""
        requests = self.say(steps=(lambda _: Reply(tool=tool, arguments=arguments),), seconds=seconds)
        if len(requests) < 2:
            raise Refusal(f"The turn ended with no result from {tool}.")
        return requests[-1].tool_results[-1]
