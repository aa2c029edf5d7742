"""One run of match, from a page and a design to its result as data."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Browser, Error

from dsh_patcher.match.browser import Measurer, Tab, killing_browser_after, open_browser
from dsh_patcher.match.drawing import USUAL_HEIGHT, Drawing, Screenshot, likely_widths
from dsh_patcher.match.pictures import jpeg_settings, read_design, side_by_side
from dsh_patcher.match.search import Search
from dsh_patcher.refusal import Refusal

_DRAWING_SECONDS = 120  # allowed before and after the search
# Shares of the page's words that the design has. Photos grow with the window, so a wrong width can line up too.
_SURELY_RIGHT_WIDTH = 0.5
_ABOUT_AS_MANY = 0.1


@dataclass
class Run:
    url: str
    design: Path
    saved: list[Path]  # empty, or the files for the screenshot and for the two pictures side by side
    width: int | None
    height: int | None
    timeout: float
    progress: Callable[[str], None]

    def result(self) -> dict[str, Any]:
        design = read_design(self.design)
        try:
            with open_browser() as browser, killing_browser_after(self.timeout + _DRAWING_SECONDS):
                return self._search(*self._draw(browser, design))
        except Error as error:
            cause = error.message.splitlines()[0].removeprefix("Page.goto: ")[:200]
            raise Refusal(f"{self.url} could not be drawn ({cause}). Check that it opens in a browser.") from None

    def _draw(self, browser: Browser, design: Image.Image) -> tuple[Drawing, Screenshot]:
        """Draws the page at each likely width, and takes the first at which the design has the most of its words."""
        measurer = Measurer(browser, self.design.read_bytes())
        settings = jpeg_settings(self.design)
        drawn: list[tuple[Drawing, Screenshot]] = []
        for width in [self.width] if self.width else likely_widths(design.width):
            self.progress(f"drawing the page at {width} px")
            tab = Tab(browser, self.url, width, self.height or USUAL_HEIGHT, design.width / width)
            drawing = Drawing(tab, design, settings, measurer)
            drawn.append((drawing, first := drawing.first_screenshot(self.height)))
            if first.likeness >= _SURELY_RIGHT_WIDTH:
                break
        most = max(first.likeness for _, first in drawn)
        best = next(each for each in drawn if each[1].likeness >= most - _ABOUT_AS_MANY)
        for other in drawn:
            if other is not best:
                other[0].tab.page.close()
        return best

    def _search(self, drawing: Drawing, first: Screenshot) -> dict[str, Any]:
        tab, search = drawing.tab, Search(drawing, first, self.timeout, self.progress)
        edits = search.run()
        if not search.current.is_aligned:
            raise Refusal(
                f"{self.design} does not line up with {self.url}. Check that it shows this page, or its --width."
            )
        found = [edit.difference for edit in edits] + search.current.differences
        elements = [drawing.element_at(each) for each in found]
        for edit in edits:
            tab.call("setValue", edit.declaration, None)
        differences = [_as_first_drawn(tab, *pair) for pair in zip(found, elements, strict=True)]
        if self.saved:
            places = [(each["region"], each["design_region"]) for each in differences]
            self.saved[0].parent.mkdir(parents=True, exist_ok=True)
            self.saved[0].write_bytes(first.png)
            side_by_side(first.image, drawing.design, places, tab.scale).save(self.saved[1], compress_level=1)
        return {
            "drawn": {"width": tab.width, "height": tab.height, "scale": tab.scale},
            "edits": [tab.call("describe", edit.declaration) | {"to": edit.value} for edit in edits],
            "differences": differences[len(edits) :],
            "timed_out": search.timed_out,
            "not_loaded": tab.not_loaded[:20],
        }


def _as_first_drawn(tab: Tab, difference: dict[str, Any], element: dict[str, Any]) -> dict[str, Any]:
    """A difference with its element. Its region is for the page as it is, so it moves back with that element."""
    (x, y, *size), (edited_x, edited_y) = difference["box"], element["origin"]
    first_x, first_y = tab.call("originOf", element["selector"])
    region = [x + round((first_x - edited_x) * tab.scale), y + round((first_y - edited_y) * tab.scale), *size]
    values = {name: value for name, value in difference.items() if name in ("kind", "by", "colours")}
    named = {"selector": element["selector"], "text": element["text"]}
    return {**named, **values, "region": region, "design_region": difference["otherBox"]}
