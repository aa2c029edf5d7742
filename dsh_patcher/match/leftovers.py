"""Accounts for the rest: the shapes that no element was paired with, and any pixels that still differ."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from dsh_patcher.match import tolerances
from dsh_patcher.match.geometry import SIDES, Rect, sized, union
from dsh_patcher.match.layout import Element
from dsh_patcher.match.paint import describe_box, describe_fill, note_pictures
from dsh_patcher.match.pictures import LUMA, Array, as_hex, crop, find_same, levels, spread, unlike
from dsh_patcher.match.shadows import SHADOW_REACH
from dsh_patcher.match.shapes import ICON, Scene
from dsh_patcher.match.things import Difference, Measures, Thing, agree, in_design, in_page, place_of

_REACH = 24  # px, within which a shape of about the same size is the same shape
_CARRIED = 8  # px; how well a shape's place is known, if its neighbours moved
_FAINT_LEVELS, _MOST_SPECKS = 40, 12  # more shapes than this, so faint, are a pattern
_PIXEL_BLUR, _WORD_BLUR = 3, 9  # px; two renderers place letters differently, but agree on a word's colour
_JOINED = 8  # px around stray pixels, within which they are one region


class _Shape(NamedTuple):
    rect: Rect
    measures: Measures


def compare_shapes(
    page: Scene, design: Scene, things: list[Thing], missing: list[Difference], elements: list[Element]
) -> list[Difference]:
    """These are the page's pseudo-elements and backgrounds, and whatever the page lacks."""
    boxes, pictures = ([thing for thing in things if thing.role == role] for role in ("box", "picture"))
    absent_pictures = [each.page_rect for each in missing if each.element and each.element.is_picture]
    our_outlines = [box.page for box in boxes] + [each.page_rect for each in missing]
    ours = _unpaired(page, our_outlines, [picture.page for picture in pictures] + absent_pictures)
    theirs = _unpaired(design, [box.design for box in boxes], [picture.design for picture in pictures])
    theirs = [each for each in theirs if not _is_on_both(design, each.rect, page, in_page(each.rect, things))]

    differences = []
    for shape in ours:
        expected, holder = in_design(shape.rect, things), _holder(shape.rect, elements)
        if _is_on_both(page, shape.rect, design, expected):
            continue
        if twin := _twin(expected, theirs):
            theirs.remove(twin)
            differences.append(_compare_twins(holder, shape, expected, twin))
        else:
            differences.append(Difference(holder, shape.rect, expected, shape.measures, kind="missing"))
    for rect, measures in theirs:
        differences.append(Difference(None, in_page(rect, things), rect, design=measures, kind="added"))
    return [each for each in differences if each.page or each.design]


def _is_on_both(source: Scene, rect: Rect, target: Scene, expected: Rect) -> bool:
    """With the text or without, since a mark may have been painted out on one side only."""
    versions = (source.pixels, target.pixels), (source.picture.at_1x, target.picture.at_1x)
    return any(find_same(first, rect, second, expected, 2) for first, second in versions)


def _unpaired(scene: Scene, outlines: list[Rect], solids: list[Rect]) -> list[_Shape]:
    """A picture's boxes and other shapes, besides these boxes and whatever is in these pictures."""
    boxes = [box for box in scene.boxes if not any(map(box.rect.is_in, solids))]
    every_outline = outlines + [box.rect for box in boxes]
    shapes = scene.shapes(every_outline, solids)
    drawings = [shape for shape in shapes if not scene.has_text(shape)]
    found = []
    for box in boxes:
        is_in_drawing = any(box.rect.is_in(each) and box.rect.likeness(each) < 0.8 for each in drawings)
        if not is_in_drawing and not any(_is_part(box.rect, outline) for outline in outlines):
            found.append(_Shape(box.rect, describe_box(scene, box)))
    for shape in shapes:
        is_visible = spread(scene.pixels[shape.grown(2).slices()], 3).max() > tolerances.FILL * 2
        is_graded = levels(np.ptp(crop(scene.pixels, shape)[::8, ::8], axis=(0, 1))) > tolerances.GRADIENT * 2
        if (is_visible or is_graded) and not any(shape.likeness(outline) > 0.8 for outline in every_outline):
            is_small = min(shape.width, shape.height) <= ICON and shape in drawings
            looks = {"color": as_hex(scene.colour_of(shape))} if is_small else describe_fill(scene, shape)
            found.append(_Shape(shape, looks))
    photos = [outline for outline in outlines if not scene.box_at(outline).is_flat]
    return [_Shape(rect, looks | place_of(rect)) for rect, looks in _without_specks(scene, found, photos)]


def _is_part(box: Rect, whole: Rect) -> bool:
    """Such as the text's half of a card with a photo, or a row between two dividers."""
    shared_sides = sum(abs(box[side] - whole[side]) < 3 for side in SIDES)
    return box.likeness(whole) > 0.9 or (box.is_in(whole.grown(2)) and shared_sides > 2)


def _without_specks(scene: Scene, shapes: list[_Shape], photos: list[Rect]) -> list[_Shape]:
    """Faint shapes on a photo are part of it, and many others are one pattern."""

    def is_speck(rect: Rect) -> bool:
        is_line = max(rect.width, rect.height) > max(ICON, 20 * min(rect.width, rect.height))
        is_faint = np.ptp(crop(scene.pixels, rect.grown(2)) @ LUMA) < _FAINT_LEVELS
        return bool(is_faint) and not is_line and not scene.has_text(rect)

    clear = [shape for shape in shapes if not is_speck(shape.rect)]
    specks = [shape for shape in shapes if shape not in clear and not any(map(shape.rect.is_in, photos))]
    if len(specks) <= _MOST_SPECKS:
        return clear + specks
    pattern = f"a faint pattern on {as_hex(scene.backdrop(specks[0].rect))}"
    return [*clear, _Shape(union(speck.rect for speck in specks), {"background-image": pattern})]


def _twin(expected: Rect, shapes: list[_Shape]) -> _Shape | None:
    def nearness(shape: _Shape) -> float:
        return expected.grown(_REACH).likeness(shape.rect.grown(_REACH))

    as_large = (shape for shape in shapes if 0.4 < shape.rect.grown(1).area / expected.grown(1).area < 2.5)
    return max((shape for shape in as_large if nearness(shape) > 0.4), key=nearness, default=None)


def _compare_twins(holder: Element, ours: _Shape, expected: Rect, theirs: _Shape) -> Difference:
    difference = Difference(holder, ours.rect, theirs.rect, kind="shape")
    is_in_place = math.dist(expected.centre, theirs.rect.centre) < (2 if expected == ours.rect else _CARRIED)
    for name, value in theirs.measures.items():
        if not agree(name, ours.measures.get(name, "none"), value) and not (is_in_place and name in ("left", "top")):
            difference.note(name, ours.measures.get(name, "none"), value)
    return difference


def _holder(rect: Rect, elements: list[Element]) -> Element:
    holders = (element for element in reversed(elements) if rect.is_in(element.rect))
    return min(holders, key=lambda element: element.rect.area, default=elements[0])


def stray_pixels(
    page: Scene,
    design: Scene,
    listed: list[Difference],
    things: list[Thing],
    skipped: list[Rect],
    elements: list[Element],
) -> list[Difference]:
    """Where the pictures still differ, though nothing there was listed or has moved."""
    mask = _unlike(page, design, things, _PIXEL_BLUR)
    in_words = _unlike(page, design, things, _WORD_BLUR)
    for ink in design.texts:
        mask[ink.rect.grown(3).slices()] = in_words[ink.rect.grown(3).slices()]
    moved = [thing.difference for thing in things if max(abs(thing.moved(side)) for side in SIDES) > 1]
    for each in listed + moved:
        mask[each.page_rect.grown(SHADOW_REACH).slices()] = mask[each.design_rect.grown(SHADOW_REACH).slices()] = 0
    mask[:, :2] = mask[:, -2:] = mask[:2] = mask[-2:] = 0  # an export's edge can lie on half a pixel
    for rect in skipped:
        mask[rect.grown(2).slices()] = 0
    differences = []
    regions = cv2.connectedComponentsWithStats(cv2.dilate(mask, np.ones((2 * _JOINED + 1,) * 2)))[2][1:]
    for rect in (sized(*bounds[:4]) for bounds in regions.tolist()):
        if mask[rect.slices()].sum() >= tolerances.STRAY_PIXELS:
            differences.append(Difference(_holder(rect.grown(-_JOINED), elements), rect, rect, kind="changed"))
            note_pictures(differences[-1], crop(page.picture.at_1x, rect), crop(design.picture.at_1x, rect))
    return differences


def _unlike(page: Scene, design: Scene, things: list[Thing], blur: int) -> Array:
    shared = page.rect.cut_to(design.rect).slices()
    ours, theirs = (cv2.blur(scene.picture.at_1x[shared], (blur, blur)) for scene in (page, design))
    contrast = np.maximum(spread(ours, blur + 2), spread(theirs, blur + 2))
    tolerance = tolerances.STRAY + np.float32(tolerances.STRAY_SHARE) * contrast
    for picture in (thing for thing in things if thing.role == "picture" and thing.page.area > ICON**2):
        tolerance[picture.page.slices()] *= 2  # each renderer resamples in its own way
    return unlike(ours, theirs, tolerance).astype(np.uint8)
