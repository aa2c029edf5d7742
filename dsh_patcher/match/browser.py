"""Chromium, and the tab that draws the user's page."""

import base64
import ipaddress
import json
import re
import shutil
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import cv2
import numpy as np
import psutil
from playwright.sync_api import Browser, Error, Response, sync_playwright
from playwright.sync_api import TimeoutError as TooSlow

from dsh_patcher.match.geometry import Rect
from dsh_patcher.match.pictures import Array
from dsh_patcher.refusal import Refusal

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "microsoft-edge")
_FLAGS = ["--disable-lcd-text"]  # a design's text has no coloured fringes
_LEAST_WAIT_S, _LONGEST_WAIT_S = 5, 86_400
_ANSWER_S = 30  # a page that takes this much longer than --timeout over one call is stuck
_NETWORK_IDLE_MS = 3000
# A capture resizes the window for a moment, at which the page's scripts might fold a menu for good.
_HIDE_RESIZES = "addEventListener('resize', (event) => event.isTrusted && event.stopImmediatePropagation(), true)"


@dataclass
class Source:
    url: str
    storage_state: Path | None
    timeout: float  # seconds


@contextmanager
def open_browser() -> Iterator[Browser]:
    """The first that starts of: a browser on PATH, Chrome or Edge in its usual place, and Playwright's own."""
    choices: list[dict[str, Any]] = [{"executable_path": path} for path in map(shutil.which, _PROGRAMS) if path]
    errors = []
    with sync_playwright() as playwright:
        for choice in [*choices, {"channel": "chrome"}, {"channel": "msedge"}, {}]:
            try:
                browser = playwright.chromium.launch(args=_FLAGS, **choice)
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


def is_loopback(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost" or host.endswith(".localhost")


class Tab:
    """The user's page, loaded and at rest, with the scripts of page/ beside it."""

    def __init__(self, browser: Browser, source: Source, width: int, height: int, scale: float, dark: bool) -> None:
        self.width, self.scale, self.is_dark = width, scale, dark
        self._wait_s = min(max(source.timeout, _LEAST_WAIT_S), _LONGEST_WAIT_S)
        self.page = browser.new_page(
            no_viewport=True,
            bypass_csp=True,
            color_scheme="dark" if dark else "light",
            storage_state=source.storage_state,
            ignore_https_errors=is_loopback(source.url),
        )
        self.page.add_init_script(_HIDE_RESIZES)
        self._session = self.page.context.new_cdp_session(self.page)
        self.resize(height)
        self.not_loaded: dict[str, str] = {}  # the kind of resource at each address
        self.page.on("response", self._note_response)
        self.page.on("requestfailed", lambda request: self.not_loaded.update({request.url: request.resource_type}))
        has_loaded = self._load(source.url)
        asked, shown = (urlsplit(url)._replace(query="", fragment="").geturl() for url in (source.url, self.page.url))
        self.redirected_to = None if asked.rstrip("/") == shown.rstrip("/") else shown  # a query may hold a token
        frame = self._send("Page.getFrameTree")["frameTree"]["frame"]["id"]
        self._world = self._send("Page.createIsolatedWorld", frameId=frame)["executionContextId"]
        # An isolated world cannot import modules, so they are joined into one script.
        modules = "\n".join(path.read_text("utf-8") for path in sorted(Path(__file__).parent.glob("page/*.js")))
        self._evaluate(re.sub(r"^import .*|^export ", "", modules, flags=re.MULTILINE))
        self.timed_out = not (self.call("settle", self._wait_s * 1000 * has_loaded) and has_loaded)

    def _note_response(self, response: Response) -> None:
        if response.status >= 400:
            self.not_loaded[response.url] = response.request.resource_type

    def _load(self, url: str) -> bool:
        """Whether the page finished loading. One that only waits for a picture or a font is taken as it is."""
        response = self.page.goto(url, timeout=self._wait_s * 1000, wait_until="domcontentloaded")
        if response and not response.ok:
            raise Error(f"HTTP {response.status}")
        try:
            self.page.wait_for_load_state("load", timeout=self._wait_s * 1000)
        except TooSlow:
            return False
        if not url.startswith("file:"):
            with suppress(TooSlow):  # an app may fetch its content after the load, or never stop fetching
                self.page.wait_for_load_state("networkidle", timeout=_NETWORK_IDLE_MS)
        return True

    def _send(self, method: str, **parameters: Any) -> dict[str, Any]:
        """A call into a page whose script never returns has no timeout. Killing the browser makes that call fail."""
        limit = self._wait_s + _ANSWER_S
        is_stuck = threading.Event()
        watchdog = threading.Timer(limit, _kill_browser, [is_stuck])
        watchdog.start()
        try:
            return self._session.send(method, parameters)
        except Error:
            if is_stuck.is_set():
                raise TooSlow(f"no answer in {limit:g} s") from None
            raise
        finally:
            watchdog.cancel()

    def _evaluate(self, expression: str, **options: bool) -> dict[str, Any]:
        answer = self._send("Runtime.evaluate", expression=expression, contextId=self._world, **options)
        if "exceptionDetails" in answer:
            raise Error(answer["result"].get("description", "a script failed"))
        return dict(answer["result"])

    def call(self, function: str, *arguments: Any) -> Any:
        """Calls a function that a module in page/ exports. The result comes as one string, which is far quicker."""
        expression = f"(async () => JSON.stringify(await {function}(...{json.dumps(arguments)}) ?? null))()"
        return json.loads(self._evaluate(expression, awaitPromise=True)["value"])

    def typeface_of(self, element: int) -> str:
        """The font that most of an element's text is really drawn in."""
        self._send("DOM.getDocument", depth=0)
        self._send("CSS.enable")
        node = self._send("DOM.requestNode", objectId=self._evaluate(f"elementAt({element})")["objectId"])
        fonts = self._send("CSS.getPlatformFontsForNode", **node)["fonts"]
        return str(max(fonts, key=lambda font: font["glyphCount"])["familyName"]) if fonts else "another font"

    def resize(self, height: int) -> None:
        self.height = height
        size = {"width": self.width, "height": height}
        self._send("Emulation.setDeviceMetricsOverride", **size, deviceScaleFactor=self.scale, mobile=False)

    def capture(self, rect: Rect) -> Array:
        clip = {"x": rect.left, "y": rect.top, "width": rect.width, "height": rect.height, "scale": 1}
        beyond = rect.bottom > self.height
        shot = self._send("Page.captureScreenshot", clip=clip, captureBeyondViewport=beyond, optimizeForSpeed=True)
        png = np.frombuffer(base64.b64decode(shot["data"]), np.uint8)
        return np.asarray(cv2.imdecode(png, cv2.IMREAD_COLOR_RGB))


def _kill_browser(is_stuck: threading.Event) -> None:
    is_stuck.set()
    for driver in psutil.Process().children():  # Playwright's own process, which started the browser
        for process in driver.children(recursive=True):
            with suppress(psutil.Error):
                process.kill()
