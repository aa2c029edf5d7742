"""Draws the page as the design was drawn: at its width and scale, in a window of its height, with its kind of text."""

import io
from dataclasses import dataclass
from typing import Any

from PIL import Image
from playwright.sync_api import Browser

from dsh_patcher.match.browser import Measurer, Tab
from dsh_patcher.match.pictures import Box, Design, grey

_USUAL_WIDTHS = (
    320,
    360,
    375,
    390,
    393,
    402,
    412,
    414,
    428,
    430,
    768,
    820,
    834,
    1024,
    1200,
    1280,
    1366,
    1440,
    1512,
    1536,
    1728,
    1920,
)
_USUAL_HEIGHTS = (800, 720, 900, 768, 1024, 1080, 1000, 960, 600, 667, 812, 844, 852, 932)


@dataclass
class Screenshot:
    png: bytes
    image: Image.Image
    verdict: str
    differences: list[dict[str, Any]]  # from the top down


class Drawing:
    """A page beside its design. Boxes are in CSS pixels, but for those of `differences`, which are in the pictures'."""

    def __init__(self, tab: Tab, design: Design, measurer: Measurer) -> None:
        self.tab, self.design, self._measurer = tab, design.image, measurer
        self.hinted = True

    def _capture(self) -> tuple[bytes, Image.Image]:
        tallest = 2 * round(self.design.height / self.tab.scale) + 2000  # some pages never end
        png = self.tab.capture_png(Box(0, 0, self.tab.width, min(self.tab.call("pageHeight"), tallest)))
        return png, Image.open(io.BytesIO(png)).convert("RGB")

    def screenshot(self, captured: tuple[bytes, Image.Image] | None = None) -> Screenshot:
        png, image = captured or self._capture()
        if image.size == self.design.size and image.tobytes() == self.design.tobytes():
            return Screenshot(png, image, "identical", [])
        comparison = self._measurer.compare(png)
        verdict = comparison["verdict"] if abs(comparison["scale"] - 1) < 0.01 else "unaligned"
        return Screenshot(png, image, verdict, sorted(comparison["differences"], key=lambda each: each["box"][1]))

    def first_screenshot(self, infer_height: bool) -> Screenshot:
        """Takes the window height and the hinting that fit the design best, since a picture states neither."""
        tab, captured = self.tab, self._capture()
        tab.call("setPicture", "design", grey(self.design, tab.scale))
        tab.call("setPicture", "page", grey(captured[1], tab.scale))
        first_height = tab.height
        if infer_height:
            tab.resize(self._best_height())
        hinted_misfit = tab.call("misfit")
        tab.call("setHinting", False)
        self.hinted = tab.call("misfit") >= hinted_misfit - 1
        tab.call("setHinting", self.hinted)
        return self.screenshot(captured if self.hinted and tab.height == first_height else None)

    def _best_height(self) -> int:
        tab, design_height = self.tab, round(self.design.height / self.tab.scale)

        def layout(height: int) -> tuple[float, int]:
            tab.resize(height)
            return tab.call("misfit"), tab.call("pageHeight")

        usual, taller = _USUAL_HEIGHTS[0], _USUAL_HEIGHTS[0] + 400
        (misfit, page_height), (taller_misfit, taller_page_height) = layout(usual), layout(taller)
        growth = (taller_page_height - page_height) / (taller - usual)
        if not growth and misfit == taller_misfit and page_height > usual:
            return usual
        misfits = {height: layout(height)[0] for height in _USUAL_HEIGHTS}
        if design_height <= 1440:  # the page may be no longer than its window
            misfits = {design_height: layout(design_height)[0]} | misfits
        # Any height that gives the design's length might hide a wrong margin, so it counts only if everything fits.
        exact = round(usual + (design_height - page_height) / growth) if growth else usual
        if 300 <= exact <= 2400 and exact not in misfits and layout(exact)[0] < min(1, *misfits.values()):
            return exact
        return min(misfits, key=misfits.__getitem__)


def likely_widths(design_width: int) -> list[int]:
    """The design's width in CSS pixels at each usual scale, the likeliest first."""
    widths = [int(design_width / scale) for scale in (1, 2, 3, 1.5) if design_width % scale == 0]
    widths = [width for width in widths if width >= 320] or [design_width]
    return sorted(widths, key=lambda width: (width not in _USUAL_WIDTHS, width > 1920))


def draw(
    browser: Browser, url: str, design: Design, width: int | None, height: int | None
) -> tuple[Drawing, Screenshot] | None:
    """None if the page cannot be aligned with the design at any likely width."""
    measurer = Measurer(browser, design)
    for each in [width] if width else likely_widths(design.image.width):
        tab = Tab(browser, url, each, height or _USUAL_HEIGHTS[0], design.image.width / each)
        drawing = Drawing(tab, design, measurer)
        screenshot = drawing.first_screenshot(infer_height=not height)
        if screenshot.verdict != "unaligned":
            return drawing, screenshot
        tab.page.close()
    return None
