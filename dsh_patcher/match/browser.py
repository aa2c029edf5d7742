"""Chromium: one tab that draws the user's page, and one of our own that measures."""

import base64
import json
import re
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
from playwright.sync_api import Browser, Error, Response, Route, sync_playwright

from dsh_patcher import DATA
from dsh_patcher.match.pictures import Box
from dsh_patcher.refusal import Refusal

_HERE = Path(__file__).parent
_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_LOAD_TIMEOUT_MS = 20_000
# After a partial repaint a curve is smoothed a little differently, which would look like the work of an edit.
_REPAINT_WHOLE_TILES = "--disable-partial-raster"
# A capture resizes the window for a moment, at which the page's scripts might fold a menu for good.
_HIDE_RESIZES = "addEventListener('resize', (event) => event.isTrusted && event.stopImmediatePropagation(), true)"


@contextmanager
def open_browser() -> Iterator[Browser]:
    """The first that starts of: a browser on PATH, Chrome or Edge in its usual place, and Playwright's own."""
    choices: list[dict[str, Any]] = [{"executable_path": path} for path in map(shutil.which, _PROGRAMS) if path]
    errors = []
    with sync_playwright() as playwright:
        for choice in [*choices, {"channel": "chrome"}, {"channel": "msedge"}, {}]:
            try:
                browser = playwright.chromium.launch(args=[_REPAINT_WHOLE_TILES], **choice)
            except Error as error:
                errors.append(error.message.splitlines()[0])
                continue
            with browser:
                yield browser
            return
    cause = f"{choices[0]['executable_path']} did not start ({errors[0]})" if choices else "No browser was found"
    raise Refusal(
        f'{cause}. Install Chrome, Edge or Chromium, or run: "{sys.executable}" -m playwright install chromium'
    )


@contextmanager
def killing_browser_after(seconds: float) -> Iterator[None]:
    """A call into a page whose script never returns has no timeout. Killing the browser makes that call fail."""

    def kill() -> None:
        for driver in psutil.Process().children():  # Playwright's own process, which started the browser
            for process in driver.children(recursive=True):
                with suppress(psutil.Error):
                    process.kill()

    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), kill)  # --timeout may be inf
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


class Tab:
    """The user's page, loaded and at rest, with the scripts of page/ beside it."""

    def __init__(self, browser: Browser, url: str, width: int, height: int, scale: float) -> None:
        self.width, self.scale = width, scale
        self.page = browser.new_page(no_viewport=True, bypass_csp=True)
        self.page.add_init_script(_HIDE_RESIZES)
        self._session = self.page.context.new_cdp_session(self.page)
        self.resize(height)
        self._responses: list[Response] = []
        self.not_loaded: list[str] = []
        self.page.on("response", lambda response: self._responses.append(response))
        self.page.on("requestfailed", lambda request: self.not_loaded.append(request.url[:200]))
        response = self.page.goto(url, timeout=_LOAD_TIMEOUT_MS)
        if response and not response.ok:
            raise Error(f"HTTP {response.status}")
        if not url.startswith("file:"):
            with suppress(Error):  # an app may fetch its content after the load, or never stop fetching
                self.page.wait_for_load_state("networkidle", timeout=3000)
        frame = self._session.send("Page.getFrameTree")["frameTree"]["frame"]["id"]
        self._world = self._session.send("Page.createIsolatedWorld", {"frameId": frame})["executionContextId"]
        # An isolated world cannot import modules, so they are joined into one script.
        modules = "\n".join(path.read_text("utf-8") for path in sorted(_HERE.glob("page/*.js")))
        script = re.sub(r"^import .*|^export ", "", modules, flags=re.MULTILINE)
        self._session.send("Runtime.evaluate", {"expression": script, "contextId": self._world})
        self.call("settle")

    def call(self, function: str, *arguments: Any) -> Any:
        """Calls a function that a module in page/ exports."""
        expression = f"{function}(...{json.dumps(arguments)})"
        options = {"contextId": self._world, "awaitPromise": True, "returnByValue": True}
        answer = self._session.send("Runtime.evaluate", {"expression": expression, **options})
        if "exceptionDetails" in answer:
            raise Error(answer["result"].get("description", "a script failed"))
        return answer["result"].get("value")

    @contextmanager
    def trying(self, declaration: int, value: str | None) -> Iterator[None]:
        """Gives a declaration a value for a while. None is the one that its author wrote."""
        previous = self.call("setValue", declaration, value)
        yield
        self.call("setValue", declaration, previous)

    def resize(self, height: int) -> None:
        self.height = height
        metrics = {"width": self.width, "height": height, "deviceScaleFactor": self.scale, "mobile": False}
        self._session.send("Emulation.setDeviceMetricsOverride", metrics)

    def sources(self) -> dict[str, str]:
        """The text of the page and of its stylesheets, but for those of other hosts, which the user cannot edit."""
        return {
            response.url: response.body().decode("utf-8-sig", "replace").replace("\r\n", "\n")
            for response in self._responses
            if response.ok
            and response.request.resource_type in ("document", "stylesheet")
            and urlsplit(response.url).hostname == urlsplit(self.page.url).hostname
        }

    def capture(self, box: Box) -> bytes:
        """A PNG of as much of a box as the page reaches."""
        clip = box._asdict() | {"height": max(1, min(box.height, self.call("pageHeight") - box.y)), "scale": 1}
        options = {"clip": clip, "captureBeyondViewport": True, "optimizeForSpeed": True}
        return base64.b64decode(self._session.send("Page.captureScreenshot", options)["data"])


class Measurer:
    """Runs the plugin's measure/. Its page is served from memory, so the user's page never sees the design."""

    def __init__(self, browser: Browser, design: bytes) -> None:
        self._pictures = {"/design": design}
        self._page = browser.new_page()
        self._page.route("**/*", self._serve)
        self._page.goto("http://match.localhost/")

    def _serve(self, route: Route) -> None:
        path = urlsplit(route.request.url).path
        if path.endswith(".js"):
            route.fulfill(path=_HERE / "compare.js" if path == "/compare.js" else DATA / path[1:])
        else:
            route.fulfill(body=self._pictures.get(path, b""), content_type="text/html")

    def compare(self, png: bytes) -> dict[str, Any]:
        """A Comparison, as in vision/types/measure.d.ts, with the screenshot first and the design second."""
        self._pictures["/screenshot"] = png
        text = self._page.evaluate("import('/compare.js').then((module) => module.compareScreenshot())")
        return dict(json.loads(text))
