"""One run of match, from a page and a design to its result as data."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from playwright.sync_api import Error

from dsh_patcher.match.browser import Tab, open_browser
from dsh_patcher.match.drawing import draw
from dsh_patcher.match.pictures import Box, read_design, side_by_side
from dsh_patcher.match.search import Search
from dsh_patcher.refusal import Refusal


def match_page(
    url: str,
    design: Path,
    width: int | None,
    height: int | None,
    seconds: float,
    saved: list[Path],
    progress: Callable[[str], None],
) -> dict[str, Any]:
    """`saved` is empty, or names the files for the screenshot and for the two pictures side by side."""
    picture = read_design(design)
    with open_browser() as browser:
        try:
            progress("drawing the page")
            if not (drawn := draw(browser, url, picture, width, height)):
                raise Refusal(
                    f"{design} does not line up with {url}. Check that it shows this page, or give its --width."
                )
            drawing, first = drawn
            tab, search = drawing.tab, Search(drawing, first, seconds, progress)
            edits = search.run() if first.differences else []
            differences = [_with_element(tab, each) for each in search.current.differences]
            # Regions are for the screenshot of the page as it is, so each goes back to where its element was.
            origins = [tab.call("originOf", each["selector"]) for each in differences]
            for declaration, value in search.written.items():
                tab.call("setValue", declaration, value)
            for each, (left, top) in zip(differences, origins, strict=True):
                x, y = tab.call("originOf", each["selector"])
                each["region"][0] += round((x - left) * tab.scale)
                each["region"][1] += round((y - top) * tab.scale)
            described = [tab.call("describe", edit.declaration) | {"to": edit.value} for edit in edits]
        except Error as error:
            cause = error.message.splitlines()[0].removeprefix("Page.goto: ")[:200]
            raise Refusal(
                f"{url} could not be drawn ({cause}). Check that it opens in a browser, and stays on one page."
            ) from None
    if saved:
        places = [(Box(*edit.difference["box"]), Box(*edit.difference["otherBox"])) for edit in edits]
        places += [(Box(*each["region"]), Box(*each["design_region"])) for each in differences]
        saved[0].parent.mkdir(parents=True, exist_ok=True)
        saved[0].write_bytes(first.png)
        side_by_side(first.image, picture.image, places, tab.scale).save(saved[1], compress_level=1)
    assumed = [name for name, given in (("width", width), ("height", height)) if not given]
    return {
        "drawn": {"width": tab.width, "height": tab.height, "scale": tab.scale, "assumed": assumed},
        "edits": described,
        "differences": differences,
        "timed_out": search.timed_out,
        "not_loaded": tab.not_loaded,
    }


def _with_element(tab: Tab, difference: dict[str, Any]) -> dict[str, Any]:
    element = tab.call("elementAt", Box(*difference["box"]).times(1 / tab.scale))
    values = {name: difference[name] for name in ("kind", "by", "colours") if name in difference}
    return {**element, **values, "region": [*difference["box"]], "design_region": difference["otherBox"]}
