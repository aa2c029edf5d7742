"""Draws the page as the design was drawn. A picture states neither its scale, its window nor its colour scheme."""

import base64
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from statistics import median

import cv2
import numpy as np
from playwright.sync_api import Browser

from dsh_patcher.match import tolerances
from dsh_patcher.match.browser import Source, Tab
from dsh_patcher.match.geometry import LEFT, TOP, Rect, sized
from dsh_patcher.match.ink import read_ink
from dsh_patcher.match.layout import Font, Layout, Piece, parse_layout
from dsh_patcher.match.ocr import Line
from dsh_patcher.match.pairing import PageText, pair_lines
from dsh_patcher.match.pictures import LUMA, Array, Picture, as_hex, crop, levels, like_design, main_colour
from dsh_patcher.match.shapes import Scene
from dsh_patcher.match.texts import ink_of
from dsh_patcher.match.typography import Specimen
from dsh_patcher.refusal import Refusal

_USUAL_WIDTHS = (320, 360, 375, 390, 393, 402, 412, 414, 428, 430, 768, 834, 1024, 1200, 1280, 1366, 1440, 1512, 1920)
_USUAL_HEIGHTS = (800, 720, 900, 768, 1024, 1080, 1000, 960, 600, 844, 812, 667, 852, 932, 896, 640)
_WINDOW = 1280, 800  # if the design does not show it
_ONE_SCREEN = 1200  # px; a design no higher than this probably shows the whole window
_USUAL_LINE = 20  # px, the height of OCR's box around body text
_REGION = re.compile(r"\[?\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*\]?")
_SYSTEM_FONT = re.compile(r'"?(-apple-system|BlinkMacSystemFont|Segoe UI|SFMono-Regular|ui-[a-z-]+|Times.*|Arial)"?')
_UNHINTED = "* { text-rendering: geometricPrecision !important }"


@dataclass
class Wishes:
    """The command's options."""

    width: int | None = None
    height: int | None = None
    element: str | None = None
    ignore: Sequence[str] = ()

    @property
    def ignored_regions(self) -> list[Rect]:
        """In the design's own pixels."""
        return [sized(*map(int, found.groups())) for found in map(_REGION.fullmatch, self.ignore) if found]

    @property
    def ignored_selectors(self) -> list[str]:
        return [each for each in self.ignore if not _REGION.fullmatch(each)]


@dataclass
class Drawing:
    tab: Tab
    design: Picture
    element: str | None
    margins: Rect = field(default=Rect(0, 0, 0, 0))  # the room that the design has for a shadow, or for a status bar
    is_hinted: bool = True

    def frame(self) -> Rect:
        """The part of the page that the design shows."""
        if not self.element:
            longest = 2 * self.design.rect.height + 4000  # some pages never end
            return Rect(0, self.margins.top, self.tab.width, min(longest, self.tab.call("pageHeight")))
        if not (rects := self.tab.call("rectsOf", self.element)):
            raise Refusal(f"--element {self.element} finds nothing that is drawn. Give a CSS selector, such as .card.")
        return Rect(*(round(side + margin) for side, margin in zip(rects[0], self.margins, strict=True)))

    def layout(self) -> Layout:
        frame = self.frame()
        return parse_layout(self.tab.call("readLayout", frame.bottom), frame[:2])

    def picture(self, height: float = math.inf) -> Picture:
        frame = self.frame()
        on_page = frame.cut_to(Rect(0, 0, math.inf, frame.top + height))
        left, top = (round((on_page[side] - frame[side]) * self.tab.scale) for side in (LEFT, TOP))
        pixels = cv2.copyMakeBorder(self.tab.capture(on_page), top, 0, left, 0, cv2.BORDER_REPLICATE)
        if top and not self.element:
            pixels[:top] = crop(self.design.pixels, Rect(0, 0, pixels.shape[1], top))  # the status bar
        return Picture(pixels, self.tab.scale)


def draw(browser: Browser, source: Source, design: Picture, lines: Callable[[], list[Line]], wishes: Wishes) -> Drawing:
    """`lines` waits for OCR, which runs while the page loads."""
    design_width = design.pixels.shape[1]

    def opened(scale: float, dark: bool) -> Drawing:
        scaled = replace(design, scale=scale)
        width = wishes.width or (_WINDOW[0] if wishes.element else round(design_width / scale))
        fills_window = scaled.rect.height <= _ONE_SCREEN and not wishes.element
        height = wishes.height or (int(scaled.rect.height) if fills_window else _WINDOW[1])
        return Drawing(Tab(browser, source, width, height, scale, dark), scaled, wishes.element)

    is_given = wishes.width and not wishes.element
    drawing = opened(design_width / (wishes.width or 1) if is_given else _likeliest_scale(design_width, None), False)
    if not is_given and (scale := _likeliest_scale(design_width, _growth(drawing, lines()))) != drawing.tab.scale:
        drawing.tab.page.close()
        drawing = opened(scale, False)
    if np.median(drawing.design.at_1x[::8, ::8] @ LUMA) < 110:
        drawing = min(drawing, opened(drawing.tab.scale, True), key=_colour_misfit)
    scaled_lines = [line.times(1 / drawing.tab.scale) for line in lines()]
    if wishes.element:
        drawing.margins = _margins(drawing.design, scaled_lines)
        drawing.tab.call("showAlone", wishes.element, as_hex(_backdrop(design, drawing.margins)))
    else:
        _fit_status_bar(
            drawing, scaled_lines, [region.times(1 / drawing.tab.scale) for region in wishes.ignored_regions]
        )
        if not wishes.height:
            _fit_height(drawing, _landmarks(drawing, scaled_lines))
    _fit_hinting(drawing, scaled_lines)
    return drawing


def _landmarks(drawing: Drawing, lines: list[Line]) -> list[tuple[Piece, Line]]:
    """Words that are on one line on both sides."""
    text = PageText(drawing.layout().pieces)
    found = [(text.parts(pair.span), pair.line) for pair in pair_lines(lines, text, exactly=True)[0]]
    return [(parts[0], line) for parts, line in found if len(parts) == 1 and len(line.text) > 3]


def _growth(drawing: Drawing, lines: list[Line]) -> float | None:
    """How many times larger the design's text is than the page's, or than usual text."""
    ratios = [(line.rect.width - line.rect.height / 3) / piece.rect.width for piece, line in _landmarks(drawing, lines)]
    if ratios:
        return median(ratios)
    return float(np.percentile([line.rect.height for line in lines], 25)) / _USUAL_LINE if lines else None


def _likeliest_scale(design_width: int, growth: float | None) -> float:
    def cost(scale: float) -> float:
        width = design_width / scale
        oddness = 0.35 * (width not in _USUAL_WIDTHS) + 0.5 * (width > 2560) + 0.15 * (scale == 1.5) + 0.01 * scale
        return oddness + 0.3 * (width != int(width)) + (abs(math.log(growth / scale)) if growth else 0)

    return min((1, 2, 3, 4, 1.5), key=cost)


def _colour_misfit(drawing: Drawing) -> float:
    pictures = replace(drawing, element=None).picture(_ONE_SCREEN), drawing.design
    ours, theirs = (np.percentile(each.at_1x[:_ONE_SCREEN:8, ::8], (25, 50, 75), axis=(0, 1)) for each in pictures)
    return float(np.abs(ours - theirs).sum())


def _margins(design: Picture, lines: list[Line]) -> Rect:
    """An export of a component leaves room for its shadow."""
    boxes = [box.rect for box in Scene(design, []).boxes]
    holders = [
        box
        for box in boxes
        if box.area > design.rect.area / 3 and all(line.rect.grown(-4).is_in(box) for line in lines)
    ]
    box = max(holders, key=lambda box: box.area, default=design.rect)
    return Rect(*(round(whole - side) for whole, side in zip(design.rect, box, strict=True)))


def _backdrop(design: Picture, margins: Rect) -> Array:
    """What a component lies on. It shows in a margin or beyond a round corner, or else only through the component."""
    corner, edge = design.pixels[0, [0, design.pixels.shape[1] // 2]].astype(float)
    return np.asarray(corner) if any(margins) or levels(corner - edge) > tolerances.FILL else main_colour(design.pixels)


def _fit_status_bar(drawing: Drawing, lines: list[Line], ignored: list[Rect]) -> None:
    """An ignored band across the top may be outside the page, which then starts below it."""
    whole = drawing.design.rect
    bar = max((round(each.bottom) for each in ignored if each.top < 1 and each.width > 0.9 * whole.width), default=0)
    if bar and (landmarks := _landmarks(drawing, lines)):
        piece, line = min(landmarks, key=lambda landmark: landmark[0].top)
        if line.rect.centre[1] - piece.rect.centre[1] > bar / 2:
            drawing.margins = Rect(0, -bar, 0, 0)
            drawing.tab.resize(drawing.tab.height - bar * (drawing.tab.height == whole.height))


def _fit_height(drawing: Drawing, landmarks: list[tuple[Piece, Line]]) -> None:
    """Leaves the first guess unless a usual window fits far better, since a height can also hide a wrong margin."""
    tab, first = drawing.tab, drawing.tab.height
    first_tops = tab.call("topsOfElements")

    def misfit(height: int) -> float:
        tab.resize(height)
        moves = np.subtract(tab.call("topsOfElements"), first_tops)
        errors = [piece.rect.centre[1] + moves[piece.element.index] - line.rect.centre[1] for piece, line in landmarks]
        errors.append(drawing.frame().height - drawing.design.rect.height)
        return float(np.mean(np.clip(np.abs(errors) - 3, 0, 200)))

    best, least = first, misfit(first)
    if least > 0.5 and any(misfit(height) != least for height in (600, 1080)):
        misfits = {height: misfit(height) for height in _USUAL_HEIGHTS if height <= drawing.design.rect.height}
        best = min([first, *misfits], key=lambda height: least / 2 if height == first else misfits[height])
    tab.resize(best)


def _fit_hinting(drawing: Drawing, lines: list[Line]) -> None:
    """A design tool draws letters as they are, but a screenshot may have them fitted to the pixels."""
    top_lines = [line for line in lines if line.rect.bottom < _ONE_SCREEN]

    def misfit() -> float:
        picture, errors = like_design(drawing.picture(_ONE_SCREEN), drawing.design), []
        for piece, line in _landmarks(drawing, top_lines)[:16]:
            ours, theirs = read_ink(picture, piece.rect), ink_of(line, piece, picture, drawing.design)
            if ours and theirs:
                errors.append(max(ours.misfit(theirs), 0.02))
        return float(np.percentile(errors, 25)) if errors else math.inf

    if (hinted := misfit()) > 0.2:
        drawing.tab.call("addStyle", _UNHINTED)
        drawing.is_hinted = misfit() >= 1.5 * hinted
        if drawing.is_hinted:
            drawing.tab.call("removeStyle")


class Specimens:
    """The browser as a typesetter."""

    def __init__(self, drawing: Drawing) -> None:
        self._tab, self.scale, self.is_hinted = drawing.tab, drawing.tab.scale, drawing.is_hinted
        self.draw = cache(self._draw)
        self.weights = cache(self._weights)

    def _draw(self, text: str, font: Font, phase: float = 0) -> Specimen | None:
        drawn = self._tab.call("drawSpecimen", text, asdict(font), self.scale, phase)
        cover = np.frombuffer(base64.b64decode(drawn["bytes"]), np.uint8).reshape(-1, drawn["width"], 1)
        whole = Rect(0, 0, *cover.shape[1::-1]).times(1 / self.scale)
        ink = read_ink(Picture(cover.repeat(3, axis=2), self.scale), whole)
        return Specimen(ink, drawn["advance"], tuple(drawn["origin"])) if ink else None

    def has_failed(self, family: str) -> bool:
        """Whether the first choice is absent. That is usual only for the browser's and the systems' own fonts."""
        first = family.split(",")[0]
        return not self._tab.call("hasFamily", first) and not _SYSTEM_FONT.fullmatch(first)

    def _weights(self, family: str) -> list[int]:
        """The browser makes a bold for a font that has none."""
        declared = self._tab.call("weightsOf", family) or [*range(100, 1000, 100)]
        return [*declared, 700] if max(declared) < 600 else declared
