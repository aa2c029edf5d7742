"""Measures a few words by their ink. Moments are used, since blur and a subpixel move leave them alone."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from dsh_patcher.match.geometry import LEFT, RIGHT, Rect, sized
from dsh_patcher.match.pictures import LUMA, Array, Picture, crop, largest_channel, main_colour

_FAINTEST = 8  # levels between text and its background
_SOLID, _NOISE = 0.3, 0.06  # shares of the strongest ink
_SAME_SHARES, _SAME_COLOUR = {"width": 0.005, "height": 0.02, "area": 0.03}, 6  # the last in levels
_UNIFORM_SPREAD = 12**0.5  # a bar's length over its standard deviation


@dataclass
class Ink:
    rect: Rect
    cover: Array  # the ink's strength in each of the picture's pixels there, from 0 to 1
    centre: tuple[float, float]
    width: float  # of a bar with the same spread, as is the height
    height: float
    area: float  # of the strokes, whatever their colour
    background: Array
    contrast: Array  # of the average stroke, which is less than the text colour's where strokes are thin
    is_underlined: bool

    def misfit(self, other: "Ink") -> float:
        """Under 1 if the two are the same words, drawn alike."""
        shares = [abs(getattr(other, name) / getattr(self, name) - 1) / most for name, most in _SAME_SHARES.items()]
        colours = self.background + self.contrast, other.background + other.contrast
        return float(max(*shares, np.abs(colours[0] - colours[1]).max() / _SAME_COLOUR))


def read_ink(picture: Picture, rough: Rect) -> Ink | None:
    """The ink in a rough box, without the specks of its neighbours. None if there is none."""
    scale, margin = picture.scale, 1 + round(picture.scale)
    box = Rect(*map(round, rough.times(scale))).grown(margin)
    if min(box.width, box.height) < 2 * margin + 2:
        return None
    pixels = crop(picture.pixels, box)
    background = _background(pixels[margin:-margin, margin:-margin])
    difference = pixels - background
    strength = _strength(difference, margin)
    strongest = float(np.percentile(strength[margin:-margin, margin:-margin], 99.5))
    if strongest < _FAINTEST:
        return None
    # What is broader than any stroke is a picture or another box behind the text.
    behind = cv2.morphologyEx(strength, cv2.MORPH_OPEN, np.ones((len(strength) // 2,) * 2))
    strength -= np.where(behind > 2 * _NOISE * strongest, behind, 0)
    letters, is_underlined = _letters(strength > _SOLID * strongest)
    if not letters.any():
        return None
    cover = np.where((cv2.dilate(letters, np.ones((3, 3))) > 0) & (strength > _NOISE * strongest), strength, 0)
    mass, squares = float(cover.sum()), float((cover**2).sum())
    around = cv2.dilate(letters, np.ones((5, 5))) > 0  # a JPEG smears the hue this far
    hue = difference[around].sum(axis=0) / max(1, strength[around].sum())
    (x, width), (y, height) = _moments(cover.sum(axis=0)), _moments(cover.sum(axis=1))
    tight = sized(*cv2.boundingRect(letters)).grown(1)
    return Ink(
        rect=tight.moved(*box[:2]).times(1 / scale),
        cover=crop(cover, tight) / strongest,
        centre=((box.left + x) / scale, (box.top + y) / scale),
        width=width / scale,
        height=height / scale,
        area=mass**2 / squares / scale**2,
        background=background,
        contrast=hue * squares / mass,
        is_underlined=is_underlined,
    )


def between_letters(picture: Picture, rough: Rect) -> Rect:
    """A rough box, with each end moved to the widest gap that is near it, so that it cuts no letter."""
    reach = rough.height / 4
    for side in (LEFT, RIGHT):
        window = Rect(rough[side] - reach, rough.top + reach, rough[side] + reach, rough.bottom - reach)
        brightness = crop(picture.pixels, window.times(picture.scale)) @ LUMA
        inked = np.abs(brightness - np.median(brightness)).max(axis=0)
        is_empty = (inked <= max(_FAINTEST, _SOLID * inked.max())).astype(np.uint8)
        room = cv2.distanceTransform(np.pad(is_empty, 1)[None], cv2.DIST_C, 3)[0, 1:-1]
        if room.any():
            rough = rough.with_side(side, window.left + (room.argmax() + 0.5) / picture.scale)
    return rough


def _background(pixels: Array) -> Array:
    """The colour just above and below the letters. The box's own rim may lie outside a small button."""
    middle = pixels[:, pixels.shape[1] // 8 : 1 + 7 * pixels.shape[1] // 8]
    middles, contrast = np.median(middle, axis=1), np.ptp(middle, axis=1).max(axis=1)
    inked = np.flatnonzero(contrast >= contrast.max() / 2)
    start, end = max(0, inked[0] - len(inked) // 4 - 1), inked[-1] + len(inked) // 4 + 2
    beside = np.concatenate([middles[start : inked[0]], middles[inked[-1] + 1 : end], middles[inked[[0, -1]]]])
    colour = np.median(beside, axis=0)
    is_common = (largest_channel(np.abs(pixels - colour)) < 2 * _FAINTEST).mean() > 0.15
    return np.asarray(colour) if is_common else main_colour(pixels)  # lines that are set solid leave no free row


def _strength(difference: Array, margin: int) -> Array:
    """How far each pixel lies towards the ink's colour. Brightness is the sharper sign, where there is enough of it."""
    middle = difference[len(difference) // 4 : -len(difference) // 4, margin:-margin].reshape(-1, 3)
    towards = (middle * np.abs(middle).max(axis=1, keepdims=True)).sum(axis=0)
    towards /= np.abs(towards).max() or 1
    brightness = float(towards @ LUMA)
    return np.asarray(difference @ (LUMA / brightness if abs(brightness) > 0.3 else towards / (towards @ towards or 1)))


def _letters(solid: Array) -> tuple[Array, bool]:
    """Drops what reaches in from outside the box, and an underline, and says whether there was one."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(solid.astype(np.uint8))
    rows, columns = solid.shape
    left, top, width, height = stats[:, :4].T
    is_cut = (top == 0) | (top + height == rows)
    is_aside = (top + height < 0.3 * rows) | (top > 0.7 * rows)
    is_beside = ((left == 0) | (left + width == columns)) & ((width < 0.3 * rows) | (width == columns))
    is_letter = ~(is_cut & is_aside | is_beside | (height == rows))
    is_letter[0] = False
    letters = is_letter[labels].astype(np.uint8)
    underline = _underline_row(letters)
    if underline:
        letters[underline - 1 :] = 0
    return letters, bool(underline)


def _underline_row(letters: Array) -> int | None:
    """A long stroke low down, with little above it. The feet of Chinese characters can join into one too."""
    _, top, width, height = cv2.boundingRect(letters)
    shares = letters.sum(axis=1) / max(1, width)
    strokes = cv2.morphologyEx(letters, cv2.MORPH_OPEN, np.ones((1, 1 + 3 * height // 2)))
    rows = np.flatnonzero(strokes.any(axis=1) & (shares > 0.8))
    if 0 < len(rows) < height / 4 and rows[0] > top + 0.7 * height and shares[rows[0] - 2 : rows[0]].min() < 0.15:
        return int(rows[0])
    return None


def _moments(profile: Array) -> tuple[float, float]:
    places = np.arange(len(profile)) + 0.5
    centre = np.average(places, weights=profile)
    return float(centre), float((np.average((places - centre) ** 2, weights=profile) + 1e-3) ** 0.5 * _UNIFORM_SPREAD)


def resemblance(first: Ink, second: Ink) -> list[float]:
    """The correlation of two inks, laid one on the other, for each stretch of a few letters."""
    rows, columns = first.cover.shape
    scale, slack = columns / first.rect.width, 2 + rows // 16
    stretch = np.array([second.width / first.width, second.height / first.height])
    # From the first's pixels, at twice their resolution, to the second's.
    corner = np.subtract(first.rect[:2], first.centre) * scale + (0.5 - slack) / 2
    start = corner * stretch + np.subtract(second.centre, second.rect[:2]) * scale - 0.5
    size = 2 * columns + 2 * slack, 2 * rows + 2 * slack
    laid = cv2.warpAffine(
        second.cover, np.c_[np.diag(stretch / 2), start], size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    )
    one = cv2.resize(first.cover, None, fx=2, fy=2)
    cuts = np.linspace(0, 2 * columns, 1 + max(1, round(columns / rows / 1.5))).astype(int)
    return [
        float(cv2.matchTemplate(laid[:, left : right + 2 * slack], one[:, left:right], cv2.TM_CCOEFF_NORMED).max())
        for left, right in pairwise(cuts)
        if one[:, left:right].max() > _SOLID
    ] or [0]
