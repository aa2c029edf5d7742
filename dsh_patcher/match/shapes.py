"""Divides a picture, once its text is painted out, into flat boxes and the other shapes that are left."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import cv2
import numpy as np

from dsh_patcher.match.boxes import FAINTEST_EDGE, Box, Surface, read_box
from dsh_patcher.match.geometry import SIDES, Rect, sized
from dsh_patcher.match.pictures import Array, crop, largest_channel, main_colour, spread
from dsh_patcher.match.shadows import SHADOW_REACH

ICON = 64  # px, the largest picture that is taken to have one colour
_FLAT = 2  # levels, within which pixels are one colour
_RIM = 4  # px at the left and right edges, which is more than a border takes
_MOST_COLOURS = 48
_SMALLEST_BOX, _SMALLEST_SHAPE, _JOINED = 10, 16, 5  # px a side, px of outline, and px between the parts of a shape
_FAINTEST_SHAPE = 7  # levels
_SMALLEST_GRADIENT, _WINDOW = 81, 33  # px a side, and px over which its colour changes


class Scene(Surface):
    @property
    def _rim(self) -> Array:
        return np.concatenate([self.pixels[:, :_RIM], self.pixels[:, -_RIM:]])

    @cached_property
    def background(self) -> Array:
        """The commonest colour at the left and right edges."""
        return main_colour(self._rim)

    @property
    def has_flat_background(self) -> bool:
        return bool((largest_channel(np.abs(self._rim - self.background)) <= _FLAT).mean() > 0.25)

    @cached_property
    def _regions(self) -> list[tuple[Rect, Array]]:
        return sorted(_flat_regions(self.pixels, self.noise), key=lambda region: region[0].area)

    def has_text(self, rect: Rect) -> bool:
        return any(ink.rect.is_in(rect) for ink in self.texts)

    def backdrop(self, rect: Rect) -> Array:
        around = (fill for region, fill in self._regions if rect.is_in(region) and rect.likeness(region) < 0.8)
        return next(around, self.background)

    def box_at(self, inner: Rect, holes: Sequence[Rect] = ()) -> Box:
        return read_box(self, inner, holes, self.backdrop(inner))

    @cached_property
    def boxes(self) -> list[Box]:
        """Each has an edge all round, unlike a band of a gradient, and is not the background between two others."""
        found: list[Box] = []
        for region, colour in self._regions:
            box = replace(self.box_at(region), fill=colour, is_flat=True)
            is_open = [abs(region[side] - self.rect[side]) < 1 for side in SIDES]
            is_closed = all(is_open[side] or box.edges[side].step >= FAINTEST_EDGE for side in SIDES)
            is_bordered = all(edge.border is not None for edge in box.edges)
            is_new = not any(box.rect.likeness(other.rect) > 0.85 for other in found[-8:])  # a JPEG has several shades
            if is_new and is_closed and (is_bordered or np.abs(box.fill - self.backdrop(region)).max() > _FLAT):
                found.append(box)
        return found

    @cached_property
    def _edges(self) -> Array:
        brightness, *hues = cv2.split(
            cv2.morphologyEx(cv2.cvtColor(self.pixels, cv2.COLOR_RGB2YCrCb), cv2.MORPH_GRADIENT, np.ones((3, 3)))
        )
        steps = np.maximum(brightness, np.maximum(*hues) // (1 if self.hue == 1 else 3))
        return np.asarray(steps > _FAINTEST_SHAPE + 2.5 * self.noise, np.uint8)

    @cached_property
    def _gradients(self) -> Array:
        """Wide areas whose colour keeps changing, but which may have no edge. A box's shadow is not one."""
        varies = np.asarray(spread(self.pixels, _WINDOW) > 1, np.uint8)
        for box in self.boxes:
            if box.rect.area < self.rect.area / 2:
                varies[box.rect.grown(SHADOW_REACH).slices()] = 0
        return varies

    def shapes(self, outlines: list[Rect], solids: list[Rect]) -> list[Rect]:
        """What is drawn besides these boxes' outlines, and besides all that is in the solids."""
        mask = self._gradients.copy()
        for rect in outlines:
            mask[rect.grown(SHADOW_REACH).slices()] = 0
        cores = cv2.erode(mask, np.ones((_SMALLEST_GRADIENT + _WINDOW,) * 2))
        mask = self._edges | cv2.dilate(cores, np.ones((_SMALLEST_GRADIENT,) * 2))
        for rect in outlines:
            _clear_outline(mask, rect)
        for rect in solids:
            mask[rect.grown(3).slices()] = 0
        joined = cv2.morphologyEx(mask, cv2.MORPH_CLOSE, np.ones((_JOINED, _JOINED)))
        stats = cv2.connectedComponentsWithStats(joined)[2][1:]
        found: list[Rect] = []
        wholes: list[Rect] = []  # what lies in a picture is part of it, unlike what lies in a frame
        for *bounds, area in sorted(stats.tolist(), key=lambda each: -each[2] * each[3]):
            rect = sized(*bounds)
            rect = Rect(*(rect[side] if rect[side] == self.rect[side] else rect.grown(-1)[side] for side in SIDES))
            if area >= _SMALLEST_SHAPE and rect.area and not any(rect.is_in(whole) for whole in wholes):
                found.append(rect)
                if area > rect.area / 8:
                    wholes.append(rect)
        return found

    def colour_of(self, rect: Rect) -> Array:
        """Of a small shape: what stands out most from its surroundings."""
        colours = crop(self.pixels, rect).reshape(-1, 3)
        strength = np.abs(
            colours - main_colour(crop(self.pixels, rect.grown(4 + min(rect.width, rect.height) / 3)))
        ).max(axis=1)
        return np.asarray(np.median(colours[strength >= 0.8 * np.percentile(strength, 95)], axis=0))


def _flat_regions(pixels: Array, noise: Array) -> list[tuple[Rect, Array]]:
    """The connected areas of one colour whose outline is that of a box, with any radius."""
    smooth = cv2.medianBlur(pixels, 3)
    is_flat = spread(smooth, 5) <= _FLAT + noise // 2
    rows, columns = (2 * places for places in np.nonzero(is_flat[::2, ::2]))
    samples = smooth[rows, columns].astype(np.int16)
    allowed = _FLAT + noise
    regions = []
    for _ in range(_MOST_COLOURS):
        if len(samples) < _SMALLEST_BOX:
            break
        colour = main_colour(samples)
        has_colour = largest_channel(np.abs(samples - colour.astype(np.int16))) <= allowed[rows, columns]
        if not has_colour.any():
            break
        xs, ys = columns[has_colour], rows[has_colour]
        window = Rect(xs.min(), ys.min(), xs.max(), ys.max()).grown(12).slices()
        mask = np.asarray(largest_channel(cv2.absdiff(pixels[window], np.r_[colour, 0])) <= allowed[window], np.uint8)
        offset = window[1].start, window[0].start
        outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE, offset=offset)
        for outline, (*_, parent) in zip(outlines, nesting[0] if outlines else [], strict=True):
            if parent < 0 and _is_box(outline):
                regions.append((sized(*cv2.boundingRect(outline)), colour))
        rows, columns, samples = rows[~has_colour], columns[~has_colour], samples[~has_colour]
    return regions


def _is_box(outline: Array) -> bool:
    width, height = (length - 1 for length in cv2.boundingRect(outline)[2:])
    if min(width, height) < _SMALLEST_BOX:
        return False
    hull = cv2.contourArea(cv2.convexHull(outline))
    corners = 0.27 * min(width, height) ** 2  # a little more than full rounding takes
    return width * height - hull < corners and cv2.contourArea(outline) > 0.85 * hull


def _clear_outline(mask: Array, rect: Rect) -> None:
    """Takes out the edges that belong to a box: those that lie along its sides, or round its corners."""
    window = rect.grown(_JOINED).slices()
    part = mask[window]
    if not part.size:
        return
    inside = np.zeros_like(part)
    inside[rect.grown(-_JOINED + 1).moved(-window[1].start, -window[0].start).slices()] = 1
    part &= inside
    _, labels, stats, _ = cv2.connectedComponentsWithStats(part)
    bounds = Rect(0, 0, *part.shape[::-1]).grown(-2 * _JOINED)
    for label, (*sides, area) in enumerate(stats[1:].tolist(), 1):
        arc = sized(*sides)
        is_at = [abs(arc[side] - bounds[side]) <= 2 for side in SIDES]
        if (is_at[0] or is_at[2]) and (is_at[1] or is_at[3]) and area < 6 * (arc.width + arc.height):
            part[arc.slices()][labels[arc.slices()] == label] = 0
