"""Finds the size, weight, spacing and colour of a design's words, by drawing the same words in the page's font."""

import math
from dataclasses import dataclass, replace
from statistics import median
from typing import Protocol

import numpy as np

from dsh_patcher.match.ink import Ink, resemblance
from dsh_patcher.match.layout import Font
from dsh_patcher.match.pictures import LUMA, Array

SAME_TYPEFACE = 0.935  # the least resemblance of the same words in one typeface
_SQUEEZED = 0.025, 0.03  # em of negative spacing that hint at a narrower typeface, and the resemblance that it costs
_BETTER_READING = 0.08  # the resemblance by which OCR's words must beat the page's, where they differ most
_AREA_PER_WEIGHT = 0.0011  # strokes gain about 11% with each 100 of weight
_AREA_POWER = 1.6  # and grow with the size by this power, since a thin stroke still takes a pixel
# The usual error of each measure, as a share of it, and in the design's pixels.
_HEIGHT_ERROR, _WIDTH_ERROR, _AREA_ERROR = (0.012, 0.12), (0.003, 0.4), 0.04
_HINTING = 0.4  # px, which hinting adds to the error of a height
_BLUR = 0.5  # px of font size; an export may thicken small text by so much of its area
_BRIGHTNESS_ERROR = 8  # levels
_LACKING_WEIGHT = 180  # strokes that are this far from the nearest weight have one that the page did not load
# What a departure from the page's style, or from usual values, must gain in squared errors.
_COST = {"colour": 3, "size": 2, "odd size": 4, "weight": 2.5, "odd weight": 0.3, "no spacing": 2, "spacing": 5}


@dataclass
class Specimen:
    ink: Ink
    advance: float
    origin: tuple[float, float]  # the start of its baseline

    def origin_at(self, ink: Ink) -> tuple[float, float]:
        """The start of the baseline of the same words elsewhere."""
        return ink.centre[0] - self.ink.centre[0] + self.origin[0], ink.centre[1] - self.ink.centre[1] + self.origin[1]


class Typesetter(Protocol):
    scale: float
    is_hinted: bool  # whether the design's letters were fitted to its pixels, which changes their height

    def draw(self, text: str, font: Font, phase: float = 0) -> Specimen | None: ...

    def has_failed(self, family: str) -> bool: ...

    def weights(self, family: str) -> list[int]: ...


@dataclass
class Fit:
    font: Font
    colour: Array
    unblurred: Array  # the colour, if strokes that are thicker than the font's were blurred
    resemblance: float  # of the letters' shapes
    has_weight: bool = True  # if not, the page has no such weight of the font, and it is an estimate


def fit_font(
    text: str, ink: Ink, font: Font, colour: Array | None, typesetter: Typesetter, other_typeface: bool = False
) -> Fit | None:
    """The likeliest style, starting from the page's, which has no `colour` if the page lacks these words.

    In another typeface, widths say nothing.
    """
    if not (first := typesetter.draw(text, font)):
        return None
    ratio = ink.height / first.ink.height
    start = font if abs(ratio - 1) < 0.05 else _resized(font, min(400, max(4, round(font.size * ratio))))
    second = typesetter.draw(text, start) or first
    phase = round(second.origin_at(ink)[1] * typesetter.scale * 4) % 4 / 4
    rough_weight = font.weight + math.log(ink.area / second.ink.area) / _AREA_PER_WEIGHT
    nearest = sorted(typesetter.weights(font.family), key=lambda weight: abs(weight - rough_weight))[:4]
    candidates = []
    for weight in dict.fromkeys([font.weight, *nearest]):
        if specimen := typesetter.draw(text, drawn := replace(start, weight=weight), phase):
            styles = _candidates(len(text), ink, specimen.ink, drawn, font, typesetter, other_typeface)
            colour_cost = _colour_cost(_colour(ink, specimen.ink), colour)
            for cost, style in styles:
                departures = _COST["size"] * (style.size != font.size) + _COST["weight"] * (weight != font.weight)
                candidates.append((cost + colour_cost + (0 if colour is None else departures), style))
    best = min(candidates, key=lambda each: each[0], default=(0, start))[1]
    final = (typesetter.draw(text, best, phase) or second).ink
    surplus = math.log(ink.area / final.area) / _AREA_PER_WEIGHT
    estimate = min(900, max(100, best.weight + int(round(surplus, -2))))
    has_weight = abs(surplus) < _LACKING_WEIGHT or estimate == best.weight
    best = best if has_weight else replace(best, weight=estimate)
    colour = _colour(ink, final)
    unblurred = ink.background + (colour - ink.background) * min(1.2, max(1, ink.area / final.area))
    is_squeezed = best.spacing < min(font.spacing, 0) - _SQUEEZED[0] * best.size
    likeness = median(resemblance(ink, final)) - _SQUEEZED[1] * is_squeezed
    return Fit(best, in_gamut(colour), in_gamut(unblurred), likeness, has_weight)


def _colour(ink: Ink, specimen: Ink) -> Array:
    """Thin strokes never reach the text's colour. The specimen, which is white on black, shows by how much."""
    return np.asarray(ink.background + ink.contrast * 255 / specimen.contrast[0])


def _colour_cost(needed: Array, page: Array | None) -> float:
    """A lighter weight needs a stronger colour, which may be not the page's, or none that exists."""
    brightness = float(needed @ LUMA)
    impossible = (max(0, -brightness, brightness - 255) / _BRIGHTNESS_ERROR) ** 2
    other = 0 if page is None else ((brightness - float(page @ LUMA)) / _BRIGHTNESS_ERROR) ** 2
    return impossible + min(_COST["colour"], other)


def in_gamut(colour: Array) -> Array:
    """Gives up hue, which is the less certain, and keeps the brightness."""
    brightness = float(np.clip(colour @ LUMA, 0, 255))
    hue = colour - colour @ LUMA
    room = np.where(hue > 0, 255 - brightness, brightness) + _BRIGHTNESS_ERROR
    return np.asarray((brightness + hue * min(1, (room / (np.abs(hue) + 1e-6)).min())).clip(0, 255))


def _resized(font: Font, size: float) -> Font:
    return replace(font, size=size, spacing=font.spacing * size / font.size)


def _candidates(
    letters: int, ink: Ink, specimen: Ink, drawn: Font, page: Font, typesetter: Typesetter, other_typeface: bool
) -> list[tuple[float, Font]]:
    """Styles of one weight, each with its cost. A size and a spacing can give one width, so the height decides."""
    gaps = math.sqrt(letters**2 - 1)  # how much a spacing of 1 px widens the ink
    width_per_px = (specimen.width - gaps * drawn.spacing) / drawn.size
    by_height = drawn.size * ink.height / specimen.height
    by_width = [(ink.width - gaps * spacing) / width_per_px for spacing in (drawn.spacing, 0)]
    sizes = {page.size, round(by_height), *(round(size, digits) for size in by_width for digits in (0, 1))}
    in_pixels = _HEIGHT_ERROR[1] + (_HINTING if typesetter.is_hinted else 0)
    height_error = _HEIGHT_ERROR[0] + in_pixels / (ink.height * typesetter.scale)
    width_error = _WIDTH_ERROR[0] * ink.width + _WIDTH_ERROR[1] / typesetter.scale
    found = []
    for size in sorted(size for size in sizes if 0.7 < size / by_height < 1.4):
        cost = ((by_height / size - 1) / height_error) ** 2
        surplus = math.log(ink.area / specimen.area / (size / drawn.size) ** _AREA_POWER)
        cost += (surplus / (_AREA_ERROR + (surplus > 0) * _BLUR / size)) ** 2
        cost += _COST["odd size"] * (size not in (page.size, round(size)))
        cost += _COST["odd weight"] * (drawn.weight not in (400, 700))
        spare = ink.width - width_per_px * size
        spacings = [(_COST["spacing"], spare / (gaps or math.inf))]
        if not other_typeface:
            spacings += [(0, page.spacing), (0, _resized(page, size).spacing), (_COST["no spacing"], 0)]
        for departure, spacing in spacings:
            misfit = 0 if other_typeface else ((spare - gaps * spacing) / width_error) ** 2
            found.append((cost + departure + misfit, replace(drawn, size=size, spacing=spacing)))
    return found


def true_words(read: str, written: str, ink: Ink, font: Font, typesetter: Typesetter) -> str:
    """OCR mistakes letters, so its words count only if they look more like the design than the page's do."""
    font = _resized(font, max(4, round(ink.height * 1.2)))
    specimens = [typesetter.draw(text, font) for text in (read, written)]
    as_read, as_written = (resemblance(ink, each.ink) if each else [0] for each in specimens)
    gains = [first - second for first, second in zip(as_read, as_written, strict=False)]
    at = int(np.argmax(gains))
    least = min(_BETTER_READING, 0.01 + (1 - as_written[at]) / 3)  # where the font is right, less shows as much
    return read if min(gains[at], sum(gains) * 2) > least else written
