"""One run of match, from a page and a design to its result as data."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from playwright.sync_api import Error
from playwright.sync_api import TimeoutError as TooSlow

from dsh_patcher.match.browser import Source, open_browser
from dsh_patcher.match.causes import causes_of
from dsh_patcher.match.compare import Ignored, compare
from dsh_patcher.match.drawing import Drawing, Specimens, Wishes, draw
from dsh_patcher.match.geometry import Rect
from dsh_patcher.match.listing import as_data, save_pictures, with_alike
from dsh_patcher.match.ocr import Line, read_lines
from dsh_patcher.match.pictures import like_design, read_design
from dsh_patcher.refusal import Refusal


def run_match(source: Source, design_file: Path, wishes: Wishes, saved: list[Path]) -> dict[str, Any]:
    """`saved` is empty, or the files for the screenshot and for the two pictures side by side."""
    design = read_design(design_file)
    for region in wishes.ignored_regions:
        if not region.cut_to(design.rect).area:
            size = f"{design.rect.width}x{design.rect.height}"
            raise Refusal(
                f"A region of --ignore is outside the design, which is {size}. Give x,y,width,height in its pixels."
            )
    try:
        with ThreadPoolExecutor(1) as thread:
            lines = thread.submit(read_lines, design.pixels)
            with open_browser() as browser:
                drawing = draw(browser, source, design, lines.result, wishes)
                return _result(drawing, lines.result(), source, wishes, saved)
    except TooSlow:
        raise Refusal(
            f"{source.url} did not load or answer within the time limit. Check that it opens in a browser, "
            "or raise --timeout."
        ) from None
    except Error as error:
        cause = error.message.splitlines()[0].removeprefix("Page.goto: ")[:200]
        raise Refusal(f"{source.url} could not be drawn ({cause}). Check that it opens in a browser.") from None


def _result(drawing: Drawing, lines: list[Line], source: Source, wishes: Wishes, saved: list[Path]) -> dict[str, Any]:
    tab, design, layout, page = drawing.tab, drawing.design, drawing.layout(), drawing.picture()
    lines = [line.times(1 / tab.scale) for line in lines]
    ignored = _ignored(drawing, wishes.ignored_selectors, wishes.ignored_regions)
    comparison = compare(layout, like_design(page, design), lines, design, Specimens(drawing), ignored)
    if tab.redirected_to and comparison.paired_share < 0.5:
        raise Refusal(
            f"{source.url} redirected to {tab.redirected_to}, which is not the page in the design. If that is a login, "
            "pass a saved one with --storage-state FILE. If it is the page, give that address."
        )
    causes = causes_of(comparison, layout, drawing, page.rect)
    differences = [as_data(each, tab.scale) for each in causes + with_alike(comparison.differences)]
    if saved:
        save_pictures(page, design, differences, saved)
    return {
        "drawn": {"width": tab.width, "height": tab.height, "scale": tab.scale, "dark": tab.is_dark},
        "differences": differences,
        "timed_out": tab.timed_out,
        "not_loaded": [address[:200] for address in tab.not_loaded][:20],
    }


def _ignored(drawing: Drawing, selectors: list[str], regions: list[Rect]) -> Ignored:
    ignored, frame = Ignored(in_design=[region.times(1 / drawing.tab.scale) for region in regions]), drawing.frame()
    for selector in selectors:
        if not (rects := drawing.tab.call("rectsOf", selector)):
            raise Refusal(f"--ignore {selector} finds nothing that is drawn. Give a CSS selector, or x,y,width,height.")
        ignored.in_page += [Rect(*rect).moved(-frame.left, -frame.top) for rect in rects]
    return ignored
