"""Finds one of the page's pictures or icons in the design, at any size."""

import math

import cv2
import numpy as np

from dsh_patcher.match.geometry import OUTWARD, SIDES, Rect, sized
from dsh_patcher.match.pictures import LUMA, Array, crop, levels, main_colour
from dsh_patcher.match.shapes import Scene

_SAME_PICTURE = 0.8  # the least correlation of one picture at two sizes
_ROUGH, _FINE = 40, 160  # px a side, to which a picture is shrunk for each of the two searches
_INK_LEVELS = 10
_SMALLEST_PHOTO, _CROP_REACH = 24, 12  # px


def drawn_part(page: Scene, frame: Rect) -> tuple[Rect, bool]:
    """What a picture draws within its frame, and whether it fills that as a photo does."""
    around = crop(page.pixels, frame.grown(2))
    backdrop = main_colour(np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]]))
    inked = (levels(around[2:-2, 2:-2] - backdrop, 0.5) > _INK_LEVELS).astype(np.uint8)
    drawn = sized(*cv2.boundingRect(inked)).moved(round(frame.left), round(frame.top))
    is_large = min(drawn.width, drawn.height) > _SMALLEST_PHOTO
    return drawn, bool(is_large and drawn.likeness(frame) > 0.95 and inked.mean() > 0.75)


def find_resized(page: Scene, ours: Rect, design: Scene, window: Rect) -> Rect | None:
    """From half to double its size. Correlation is used, which a change of colour leaves alone."""
    template = crop(page.pixels, ours.grown(1)) @ LUMA
    found = _best_fit(template, design, window, np.geomspace(0.5, 2, 29), _ROUGH) if template.std() > 1 else None
    if found:
        growths = np.linspace(0.97, 1.03, 13) * found.width / template.shape[1]
        found = _best_fit(template, design, found.grown(4 + found.width / 20), growths, _FINE) or found
    return found and found.grown(-found.width / template.shape[1])


def _best_fit(template: Array, design: Scene, window: Rect, growths: Array, detail: int) -> Rect | None:
    shrink = min(1, detail / math.sqrt(template.size))
    window = Rect(*map(round, window.cut_to(design.rect)))
    if min(window.width, window.height) * shrink < 1:
        return None
    around = cv2.resize(crop(design.pixels, window) @ LUMA, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    best, found = _SAME_PICTURE, None
    for growth in growths:
        width, height = (round(length * growth * shrink) for length in template.shape[::-1])
        if 6 <= width <= around.shape[1] and 6 <= height <= around.shape[0]:
            scaled = cv2.resize(template, (width, height), interpolation=cv2.INTER_AREA)
            _, score, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(around, scaled, cv2.TM_CCOEFF_NORMED))
            if score > best:
                best, found = score, sized(x, y, width, height).times(1 / shrink).moved(window.left, window.top)
    return found


def to_own_edges(design: Scene, photo: Rect, shapes: list[Rect]) -> Rect:
    """The design may cut a photo differently, so its edges count for more than its content."""
    shape = max(shapes, key=photo.likeness, default=photo)
    if shape.likeness(photo) > 0.7 and not all(edge.step for edge in design.box_at(photo).edges):
        photo = shape
    for side in SIDES:
        if (steps := design.steps(photo, side, -_CROP_REACH, _CROP_REACH)).any():
            photo = photo.with_side(side, round(photo[side]) + OUTWARD[side] * (int(steps.argmax()) + 1 - _CROP_REACH))
    return photo
