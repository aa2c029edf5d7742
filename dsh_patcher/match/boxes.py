"""Measures a box in a picture: its edges, fill, borders and corners.

Each side is read from its profile, the median along it, in which text and a JPEG's noise vanish.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from dsh_patcher.match import tolerances
from dsh_patcher.match.geometry import BOTTOM, LEFT, OUTWARD, RIGHT, SIDES, TOP, Rect
from dsh_patcher.match.ink import Ink
from dsh_patcher.match.pictures import Array, Picture, crop, levels, main_colour, spread

FAINTEST_EDGE = 2.5  # levels from one pixel to the next
_JPEG_HUE = 0.15  # a JPEG smears hue over several pixels, so brightness places an edge
_RINGING, _MOST_RINGING = 0.12, 14  # a JPEG's noise, as a share of the contrast near it, and in levels
_SLACK = 3  # px, by which a rough side may be off
_THICKEST_BORDER, _CORNER = 12, 48  # px
_FLAT_SHARE = 0.4  # of a box, that has its fill


@dataclass
class Edge:
    inner: float
    outer: float  # beyond the border, if there is one
    step: float  # in levels
    border: Array | None = None  # its colour

    @property
    def width(self) -> float:
        return abs(self.outer - self.inner)


@dataclass
class Box:
    edges: list[Edge]
    fill: Array
    is_flat: bool

    @property
    def rect(self) -> Rect:
        return Rect(*(edge.outer for edge in self.edges))

    @property
    def inner(self) -> Rect:
        return Rect(*(edge.inner for edge in self.edges))


class Surface:
    """A picture at 1x with its text painted out, and the levels by which each pixel may be off."""

    def __init__(self, picture: Picture, texts: list[Ink]) -> None:
        self.pixels = picture.at_1x.copy()
        for ink in texts:
            rect = ink.rect.grown(0.5)
            if ink.is_underlined:
                rect = rect._replace(bottom=rect.bottom + rect.height / 3)
            self.pixels[rect.slices()] = ink.background
        self.picture, self.texts, self.rect = picture, texts, picture.rect
        self.hue = _JPEG_HUE if picture.jpeg else 1
        self.faintest_border = 9 if picture.jpeg else 8  # levels
        ringing = spread(picture.at_1x, 15) * np.float32(_RINGING / picture.scale * bool(picture.jpeg))
        self.noise = np.minimum(_MOST_RINGING, ringing).astype(np.uint8)

    def steps(self, rect: Rect, side: int, start: float, end: float) -> Array:
        """The change from each colour of a profile to the next, or 0 where that is no more than noise."""
        steps = levels(np.diff(profile(self.pixels, rect, side, start, end), axis=0), self.hue)
        noise = profile(self.noise, rect, side, start, end)[1:]
        return np.where(steps >= np.maximum(FAINTEST_EDGE, noise), steps, 0)


def profile(pixels: Array, rect: Rect, side: int, start: float, end: float) -> Array:
    """The colours across a side, from `start` to `end` px outside it, along its middle."""
    axis, place, outward = side % 2, round(rect[side]), OUTWARD[side]
    near, far = sorted((place + outward * round(start), place + outward * round(max(end, start + 2))))
    trim = min(0.4 * (rect[3 - axis] - rect[1 - axis]), (rect[axis + 2] - rect[axis]) / 2, _CORNER)
    strip = rect.grown(-trim).with_side(axis, near).with_side(axis + 2, far)
    colours = crop(pixels, strip)
    colours = colours.swapaxes(0, 1) if axis else colours
    return np.asarray(np.median(colours[:: 1 + len(colours) // 64], axis=0)[::outward])


def read_box(surface: Surface, inner: Rect, holes: Sequence[Rect], backdrop: Array) -> Box:
    """`inner` is within a few px of the inside of its borders, `holes` are what it holds, and it lies on `backdrop`."""
    core = inner.grown(-min(_SLACK, inner.width / 3, inner.height / 3)).cut_to(surface.rect.grown(-1))
    x, y = np.meshgrid(np.linspace(core.left, core.right, 48), np.linspace(core.top, core.bottom, 48))
    is_bare = np.ones(x.shape, bool)
    for left, top, right, bottom in (hole.grown(1) for hole in holes):
        is_bare &= (x < left) | (x > right) | (y < top) | (y > bottom)
    rows, columns = y.clip(0, surface.rect.bottom - 1).astype(int), x.clip(0, surface.rect.right - 1).astype(int)
    inside = surface.pixels[rows, columns][is_bare | (is_bare.sum() < 48)].astype(np.float32)
    fill = main_colour(inside)
    is_flat = bool((levels(inside - fill, surface.hue) <= tolerances.FILL).mean() > _FLAT_SHARE)
    beyond = inner.grown(_THICKEST_BORDER + 2)
    corners = [crop(surface.pixels, Rect(x, y, x, y))[0, 0] for x in beyond[::2] for y in beyond[1::2]]
    edges = [_read_edge(surface, inner, side, np.array([backdrop, *corners])) for side in SIDES]
    return Box(edges, fill if is_flat else np.median(inside, axis=0), is_flat)


def _read_edge(surface: Surface, inner: Rect, side: int, surroundings: Array) -> Edge:
    slack = max(1, min(_SLACK, int(inner[side % 2 + 2] - inner[side % 2]) // 2))
    span = inner, side, -slack, _SLACK + _THICKEST_BORDER + 4
    colours, steps = profile(surface.pixels, *span), surface.steps(*span)
    steepest = float(steps[: slack + _SLACK].max())
    if not steepest:
        return Edge(inner[side], inner[side], 0)

    def place(pixel: float) -> float:
        return round(inner[side]) + OUTWARD[side] * (pixel - slack)

    least = steepest / (3 if surface.picture.jpeg else 8)
    first = int(np.argmax(steps >= least)) + 1  # the first pixel that is not the fill
    fill, blend, beyond = colours[first - 1 : first + 2]
    start: float = first
    if steps[first] > steps[first - 1] / 8 and _is_between(blend, fill, beyond, surface.hue):
        start, first = first + steps[first] / (steps[first - 1] + steps[first]), first + 1  # the edge is in this pixel
    ends = np.flatnonzero(steps[first : first + _THICKEST_BORDER] >= max(surface.faintest_border, steepest / 6))
    if len(ends):
        width = int(ends[0]) + 1
        border, after = colours[first + (width - 1) // 2], steps[first + width :][:2]
        is_gap = width > 1 and levels(border - surroundings, surface.hue).min() < 2 * tolerances.FILL
        is_shadow = after.min() > steps[first + width - 1] / 4
        if not is_gap and not is_shadow and levels(border - fill, surface.hue) >= surface.faintest_border:
            return Edge(place(start), place(start + width), steepest, border)
    return Edge(place(start), place(start), steepest)


def _is_between(blend: Array, first: Array, second: Array, hue: float) -> bool:
    detour = levels(blend - first, hue) + levels(second - blend, hue)
    return bool((blend - first) @ (second - blend) > 0 and detour < 1.15 * levels(second - first, hue))


def read_radii(pixels: Array, rect: Rect, colour: Array | None = None) -> list[float]:
    """By corner, the arc across which the colour changes most. If the inside has one colour, the arc bounds that."""
    radii = np.arange(0, min(rect.width, rect.height, 400) / 2 + 0.5, 0.5, dtype=np.float32)[:, None]
    angles = np.radians(np.arange(15, 76, 6, dtype=np.float32))
    found = []
    for across, down in ((LEFT, TOP), (RIGHT, TOP), (RIGHT, BOTTOM), (LEFT, BOTTOM)):
        samples = []
        for offset in (-0.6, 0.6 if colour is None else 0.4):  # a thin border ends soon
            x = rect[across] + OUTWARD[across] * ((radii + offset) * np.cos(angles) - radii) - 0.5
            y = rect[down] + OUTWARD[down] * ((radii + offset) * np.sin(angles) - radii) - 0.5
            around = Rect(*np.floor([x.min(), y.min(), x.max() + 2, y.max() + 2]).tolist())
            maps = (x - around.left).astype(np.float32), (y - around.top).astype(np.float32)
            samples.append(cv2.remap(crop(pixels, around), *maps, cv2.INTER_LINEAR))
        inside, outside = samples
        if colour is None:
            change = levels(outside - inside, 0.3)
        else:
            change = levels(outside - colour, 0.3) - levels(inside - colour, 0.3)
        scores = np.sort(change, axis=1)[:, 1:-2].mean(axis=1)
        radius = float(radii[scores.argmax(), 0]) if scores.max() > 1 else math.nan
        found.append(0 if radius < 2 else radius)
    return found


def find_inner(
    design: Surface, content: Rect, limit: Rect, page: list[tuple[float, float]], otherwise: Rect
) -> Rect | None:
    """The inside of the box around some content. A side that is not seen is taken from `otherwise`.

    By side, `page` has the distance from the page's content to its edge, and that edge's step, or 0 if it has none.
    """
    inner, seen = content, []
    for side in (LEFT, RIGHT, TOP, BOTTOM):
        places = _edges_beyond(design, inner, side, limit[side], *page[side]) if page[side][1] else []
        if LEFT in seen and RIGHT in seen:  # something wide inside the box has an edge too
            places = [each for each in places if not _sides_go_on(design, inner.with_side(side, each), side)] or places
        seen += [side] * bool(places)
        inner = inner.with_side(side, places[0] if places else otherwise[side])
    return inner if seen else None


def _edges_beyond(
    design: Surface, rect: Rect, side: int, limit: float, page_inset: float, page_step: float
) -> list[int]:
    """From the nearest outwards. Those that are far fainter than the page's edge count only if there is no other."""
    start = round(min(_SLACK, page_inset - 2))
    steps = design.steps(rect, side, start, (limit - rect[side]) * OUTWARD[side] + _SLACK)
    is_edge = steps > cv2.dilate(steps, np.ones((7, 1)))[:, 0] / 8
    is_clear = is_edge & (steps > min(page_step, design.faintest_border) / 2)
    found = np.flatnonzero(is_clear if is_clear.any() else is_edge)
    found = found[np.diff(found, prepend=-np.inf) > _THICKEST_BORDER / 2]  # a border has two
    return [round(rect[side]) + OUTWARD[side] * (start + 1 + int(at)) for at in found]


def _sides_go_on(surface: Surface, inner: Rect, side: int) -> bool:
    """Whether a box's left and right edges run on past a place that might be its top or bottom."""
    near, far = sorted(inner[side] + OUTWARD[side] * distance for distance in (-6, 10))
    for top in np.arange(near, far, 4):
        for each in (LEFT, RIGHT):
            rows = inner._replace(top=top, bottom=top + 4)
            if not surface.steps(rows, each, -1, 2).any():
                return False
    return True
