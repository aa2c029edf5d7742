"""Puts what is measured of a box or a picture under CSS's names, and compares the two sides."""

import math
from statistics import median

import cv2
import numpy as np

from dsh_patcher.match import tolerances
from dsh_patcher.match.boxes import Box, read_radii
from dsh_patcher.match.geometry import AXES, SIDE_NAMES, SIDES, Rect, opposite
from dsh_patcher.match.layout import Element
from dsh_patcher.match.pictures import Array, Picture, as_hex, blended, crop, levels, spread
from dsh_patcher.match.shadows import fit_shadow, shade_around
from dsh_patcher.match.shapes import ICON, Scene
from dsh_patcher.match.things import Difference, Measures, px

_CORNER_NAMES = ("top-left", "top-right", "bottom-right", "bottom-left")


def describe_box(scene: Scene, box: Box) -> Measures:
    measures: Measures = {"background-color": as_hex(box.fill)} if box.is_flat else describe_fill(scene, box.inner)
    bordered = [side for side in SIDES if box.edges[side].border is not None]
    for side in bordered:
        name = "border" if len(bordered) == 4 else f"border-{SIDE_NAMES[side]}"
        measures.setdefault(f"{name}-width", px(box.edges[side].width))
        measures.setdefault(f"{name}-color", as_hex(np.asarray(box.edges[side].border)))
    radii = [0 if math.isnan(radius) else px(radius) for radius in _radii(scene, box)]
    if not _are_even(radii):
        measures |= {
            f"border-{name}-radius": radius for name, radius in zip(_CORNER_NAMES, radii, strict=True) if radius
        }
    elif any(radii):
        measures["border-radius"] = px(float(np.median(radii)))
    if (shadow := fit_shadow(_shades(scene, box))[0]) != "none":
        measures["box-shadow"] = shadow
    return measures


def describe_fill(scene: Scene, rect: Rect) -> Measures:
    """A gradient by its ends, or a picture by its average colour."""
    pixels = scene.pixels[rect.slices()]
    ends = _ends(scene, rect)
    if not pixels.size or (spread(pixels, 3) > 6).mean() > 0.15:
        return {"background-image": f"a picture, {as_hex(np.mean(ends, axis=0))} on average"}
    axis = int(levels(ends[1] - ends[3]) > levels(ends[0] - ends[2]))
    colours = ", ".join(map(as_hex, ends[axis::2]))
    return {"background-image": f"linear-gradient(to {SIDE_NAMES[axis + 2]}, {colours})"}


def _ends(scene: Scene, rect: Rect) -> list[Array]:
    """By side, the colour just inside it."""
    inside = rect.grown(-min(3, rect.width / 4, rect.height / 4))
    strips = [inside.with_side(opposite(side), inside.grown(-1)[side]) for side in SIDES]
    return [np.median(crop(scene.pixels, strip), axis=(0, 1)) for strip in strips]


def _shades(scene: Scene, box: Box) -> Array:
    return shade_around(scene.pixels, box.rect, scene.backdrop(box.rect))


def _radii(scene: Scene, box: Box) -> list[float]:
    border = min(edge.width for edge in box.edges)
    radii = read_radii(scene.pixels, box.inner if border else box.rect, box.fill if border and box.is_flat else None)
    is_seen = [box.edges[corner].step and box.edges[(corner + 1) % 4].step for corner in range(4)]
    return [radius and radius + border if seen else math.nan for radius, seen in zip(radii, is_seen, strict=True)]


def compare_paint(difference: Difference, element: Element, page: Scene, ours: Box, design: Scene, theirs: Box) -> None:
    if ours.is_flat and theirs.is_flat:
        compare_fill(difference, [element], ours.fill, theirs.fill, design)
    elif levels(np.subtract(_ends(page, ours.inner), _ends(design, theirs.inner))).max() > tolerances.GRADIENT:
        for measures, scene, box in ((difference.page, page, ours), (difference.design, design, theirs)):
            measures |= {"background-color": as_hex(box.fill)} if box.is_flat else describe_fill(scene, box.inner)
    _compare_borders(difference, element, ours, theirs, design.picture)
    compare_radii(difference, element, _radii(page, ours), _radii(design, theirs))
    shades = _shades(page, ours), _shades(design, theirs)
    if np.nan_to_num(np.abs(shades[0] - shades[1])).max() < tolerances.SHADOW:
        return
    (our_css, our_shades), (their_css, their_shades) = map(fit_shadow, shades)
    gaps = np.abs(our_shades - their_shades)[~np.isnan(shades[0] + shades[1])]
    if gaps.max() > tolerances.SHADOW + our_shades.max() / 5:
        difference.note("box-shadow", our_css, their_css)
        difference.approximate.add("box-shadow")


def compare_fill(difference: Difference, elements: list[Element], ours: Array, theirs: Array, design: Scene) -> None:
    """The page's value is the one in its CSS, if that is what shows."""
    written = (np.array(each.fill[:3]) for each in elements if levels(each.fill[:3] - ours) <= tolerances.FILL)
    shown = next(written, ours)
    hue = tolerances.JPEG_FILL_HUE if design.picture.jpeg else 1
    if min(levels(ours - theirs, hue), levels(shown - theirs, hue)) > tolerances.FILL:
        difference.note("background-color", as_hex(shown), as_hex(theirs))


def _compare_borders(difference: Difference, element: Element, ours: Box, theirs: Box, picture: Picture) -> None:
    """One line serves for all four sides if they change alike."""
    changes: dict[str, dict[int, tuple[object, object]]] = {"width": {}, "color": {}}
    for side, our, their in zip(SIDES, ours.edges, theirs.edges, strict=True):
        written = element.borders[side]
        # A hard shadow reads as more border, on both sides alike.
        width = max(0, their.width - max(0, our.width - written))
        if their.step and min(abs(width - written), abs(their.width - our.width)) > tolerances.BORDER + our.width / 8:
            changes["width"][side] = px(written, 0.5), px(width)
        if their.border is not None:
            shown = blended(element.border_colours[side], ours.fill)
            gaps = [picture.stroke_gap(their.border, each) for each in (shown, our.border) if each is not None]
            if min(gaps) > tolerances.LINE_COLOUR if written else side in changes["width"]:
                changes["color"][side] = as_hex(shown) if written else "none", as_hex(their.border)
    for name, by_side in changes.items():
        for side, values in by_side.items():
            difference.note(f"border-{name}" if len(by_side) > 2 else f"border-{SIDE_NAMES[side]}-{name}", *values)


def compare_radii(difference: Difference, element: Element, ours: list[float], theirs: list[float]) -> None:
    """A radius must differ both from the CSS and from the page's pixels, since a parent may cut the corner."""
    shown = [corner for corner in range(4) if not math.isnan(theirs[corner] + ours[corner])]
    radii = {f"border-{_CORNER_NAMES[at]}-radius": (element.radii[at], ours[at], theirs[at]) for at in shown}
    readings = [theirs[corner] for corner in shown]
    if len(shown) > 1 and len(set(element.radii)) == 1 and _are_even(readings):
        radii = {"border-radius": (element.radii[0], median(ours[corner] for corner in shown), median(readings))}
    our_most, their_most = (min(rect.width, rect.height) / 2 for rect in (difference.page_rect, difference.design_rect))
    for name, (written, our, their) in radii.items():
        allowed = tolerances.RADIUS * (1 if name == "border-radius" else 2) + written / 20
        slack = their_most / 3 if element.is_picture else 2  # a photo's own edges mislead
        is_fully_round = written > our_most - 2 and their > their_most - slack
        if min(abs(their - our), abs(their - written)) > allowed and not is_fully_round:
            difference.note(name, px(written, 0.5), px(their))


def _are_even(radii: list[float]) -> bool:
    """One round corner of four may be misread, as where a shadow or a neighbour touches it."""
    usual = median(radii)
    odd = [radius for radius in radii if abs(radius - usual) > 2 * tolerances.RADIUS + usual / 10]
    return not odd or (len(odd) == 1 and len(radii) == 4 and 0 not in radii)


def compare_colour(difference: Difference, name: str, page: Scene, ours: Rect, design: Scene, theirs: Rect) -> None:
    """Of a line or an icon."""
    colours = page.colour_of(ours), design.colour_of(theirs)
    if design.picture.stroke_gap(*colours) > tolerances.LINE_COLOUR:
        difference.note(name, *map(as_hex, colours))


def compare_content(
    difference: Difference, page: Scene, ours: Rect, design: Scene, theirs: Rect, is_same: bool
) -> None:
    """A picture that is known to be the same is compared by its colour alone."""
    if is_same and max(ours.width, ours.height) <= ICON:
        return compare_colour(difference, "color", page, ours, design, theirs)
    size = [1 if is_same else max(2, min(16, round(ours.length(axis) / 4))) for axis in AXES]
    pixels = crop(page.pixels, ours), crop(design.pixels, theirs)
    first, second = (cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in pixels)
    if levels(first - second, 0.5).mean() > tolerances.PICTURE:
        note_pictures(difference, first, second)


def note_pictures(difference: Difference, ours: Array, theirs: Array) -> None:
    difference.note("picture", *(f"{as_hex(pixels.mean(axis=(0, 1)))} on average" for pixels in (ours, theirs)))
