"""Finds the page's boxes, lines and pictures in the design: a box by what it holds, and anything else by its look."""

import math
from statistics import median

import numpy as np

from dsh_patcher.match import images, tolerances
from dsh_patcher.match.boxes import Box, find_inner, read_radii
from dsh_patcher.match.geometry import AXES, OUTWARD, SIDE_NAMES, SIDES, Rect, opposite, union
from dsh_patcher.match.layout import Element
from dsh_patcher.match.paint import compare_colour, compare_content, compare_fill, compare_paint, compare_radii
from dsh_patcher.match.pictures import as_hex, crop, find_same, levels
from dsh_patcher.match.shapes import ICON, Scene
from dsh_patcher.match.things import Difference, Measures, Thing, in_design, px

_REACH = 64  # px from where its neighbours suggest, within which something is looked for
_BLURRED_EDGE = 12  # levels; a JPEG moves a fainter edge by a pixel or two
_THIN = 6  # px, the thickest line
_MOST_UNLIKE = 1.5  # the sum of the logarithms by which two shapes' sides differ, and of their distance in reaches
_Rule = tuple[Element, int, Rect]  # a border along one side, such as a divider


class Finder:
    def __init__(self, page: Scene, design: Scene, things: list[Thing]) -> None:
        self.page, self.design, self.things = page, design, things
        self.missing: list[Difference] = []  # only in the page
        outlines = [box.rect for box in design.boxes]
        self._shapes = outlines + design.shapes(outlines, [])

    def find_all(self, elements: list[Element]) -> None:
        """From the inside out, since what a box holds shows where it is."""
        shown = [each for each in elements[1:] if each.rect.cut_to(self.page.rect).area >= 1]
        rules: list[_Rule] = []
        for element in sorted(shown, key=lambda each: (each.rect.area, -each.index)):
            bordered = [side for side in SIDES if element.borders[side] and element.border_colours[side][3]]
            if element.is_picture:
                self._find_picture(element)
            elif not ((element.is_filled or len(bordered) > 2) and self._find_box(element, len(bordered))):
                rules += [(element, side, element.border_rect(side)) for side in bordered]
        for rule in _joined(rules):
            self._find_rule(*rule)

    def _note_missing(self, element: Element | None, rect: Rect, looks: Measures) -> None:
        self.missing.append(Difference(element, rect, in_design(rect, self.things), looks, kind="missing"))

    def _find_box(self, element: Element, borders: int) -> bool:
        """False if the page does not show it as a box."""
        rect = element.rect.cut_to(self.page.rect)
        inner = Rect(*(rect[side] - OUTWARD[side] * element.borders[side] for side in SIDES))
        contents = [thing for thing in self.things if thing.page_ink.is_in(rect)]
        covers = [thing for thing in contents if thing.role != "text"]
        ours = self.page.box_at(inner, [thing.page_ink for thing in covers])
        if sum(edge.step > 0 for edge in ours.edges) <= borders < 3:
            return False
        if any(thing.page_ink.likeness(rect) > 0.98 for thing in covers):
            return True  # a wrapper
        if contents:
            found = self._unchanged(contents, inner) or self._around(contents, inner, ours)
        else:
            found = self._alike(rect, ours)
        if not found:
            backdrop = self.design.backdrop(in_design(rect, self.things).grown(-3))
            if min(rect.width, rect.height) < ICON or levels(ours.fill - backdrop) > tolerances.FILL:
                self._note_missing(element, rect, {"background-color": as_hex(ours.fill)})
            return True

        theirs = self.design.box_at(found, [thing.design_ink for thing in covers])
        # Both sides are measured alike, so their difference is surer than either.
        place = Rect(*(rect[side] + theirs.rect[side] - ours.rect[side] for side in SIDES))
        expected = rect.moved(*_usual_move(contents)) if contents else place
        for side, edge in enumerate(theirs.edges):
            if self.design.picture.jpeg and 0 < edge.step < _BLURRED_EDGE and abs(place[side] - expected[side]) < 3:
                place = place.with_side(side, expected[side])
        difference = Difference(element, rect, place)
        if min(rect.width, rect.height) > _THIN:
            compare_paint(difference, element, self.page, ours, self.design, theirs)
        elif covers:
            compare_fill(difference, [element], ours.fill, theirs.fill, self.design)
        else:
            compare_colour(difference, "background-color", self.page, rect, self.design, place)
        for inside in covers:
            if inside.role == "box" and inside.design.likeness(place) > 0.95 > inside.page.likeness(rect):
                self.things.remove(inside)  # the design has one box where the page has two
                fill = self.page.box_at(inside.page).fill
                self._note_missing(inside.difference.element, inside.page, {"background-color": as_hex(fill)})
        self.things.append(Thing("box" if contents or ours.is_flat else "picture", difference, rect, place))
        return True

    def _is_open(self, rect: Rect, side: int) -> bool:
        return abs(rect[side] - self.page.rect[side]) < 1

    def _unchanged(self, contents: list[Thing], inner: Rect) -> Rect | None:
        """Where it is if it only moved with its contents, and has the same pixels all round."""
        move = _usual_move(contents)
        places = []
        for side in SIDES:
            strip = inner.with_side(opposite(side), inner[side]).grown(2)
            if not (same := find_same(self.page.pixels, strip, self.design.pixels, strip.moved(*move), 1)):
                return None
            moved = inner[side] + same[side] - round(strip[side])
            places.append(self.design.rect[side] if self._is_open(inner, side) else moved)
        return Rect(*places)

    def _around(self, contents: list[Thing], inner: Rect, ours: Box) -> Rect | None:
        """Looks outwards from its contents, as far as the things that are outside it in the page."""
        held, content = union(each.page_ink for each in contents), union(each.design_ink for each in contents)
        outside = [thing.design_ink for thing in self.things if thing.page_ink.share_in(inner) < 0.05]
        limits, edges, otherwise = [], [], []
        for side in SIDES:
            facing = [rect[opposite(side)] for rect in outside if rect.overlaps_on(1 - side % 2, content)]
            beyond = [place for place in facing if (place - content[side]) * OUTWARD[side] > -2]
            limits.append(
                min(beyond, key=lambda place: place * OUTWARD[side], default=self.design.rect.grown(-3)[side])
            )
            is_shown = ours.edges[side].step > 0
            edges.append(((inner[side] - held[side]) * OUTWARD[side], ours.edges[side].step))
            reaches_edge = self._is_open(inner, side) or (is_shown and not beyond)
            otherwise.append(self.design.rect[side] if reaches_edge else content[side] + inner[side] - held[side])
        return find_inner(self.design, content, Rect(*limits), edges, Rect(*otherwise))

    def _alike(self, rect: Rect, ours: Box) -> Rect | None:
        if same := self._same(rect, _REACH):
            return ours.inner.moved(same.left - round(rect.left), same.top - round(rect.top))
        shape = self._nearest_shape(rect)
        if box := next((box for box in self.design.boxes if box.rect == shape), None):
            return box.inner
        expected = in_design(rect, self.things)
        core = Rect(*expected.centre, *expected.centre).grown(1)
        has_colour = levels(crop(self.design.pixels, core) - ours.fill, self.design.hue).max() < tolerances.FILL
        if has_colour and min(rect.width, rect.height) < 2 * _THIN:  # a bar makes one shape with its track
            edges = [(rect.length(side % 2) / 2, ours.edges[side].step) for side in SIDES]
            found = find_inner(self.design, core, expected.grown(_REACH), edges, expected)
            if found and found.likeness(expected) > 0.4:
                return found
        return shape

    def _same(self, rect: Rect, reach: float) -> Rect | None:
        found = find_same(self.page.pixels, rect, self.design.pixels, in_design(rect, self.things), reach)
        if found and min(rect.width, rect.height) <= _THIN:  # a line of another length differs only at its ends
            for x, y in (rect[:2], rect[2:]):
                end = Rect(x, y, x, y).grown(_THIN)
                if not find_same(
                    self.page.pixels,
                    end,
                    self.design.pixels,
                    end.moved(found.left - rect.left, found.top - rect.top),
                    1,
                ):
                    return None
        return found if found and not self._is_taken(found) else None

    def _is_taken(self, shape: Rect) -> bool:
        return any(
            each.role != "text" and each.design_ink.grown(1).likeness(shape.grown(1)) > 0.7 for each in self.things
        )

    def _nearest_shape(self, rect: Rect) -> Rect | None:
        """The design's shape of about this size and place that nothing else has taken."""
        expected = in_design(rect, self.things).grown(2)
        reach = _REACH + max(rect.width, rect.height) / 2

        def unlikeness(shape: Rect) -> float:
            growths = shape.grown(2).width / expected.width, shape.grown(2).height / expected.height
            return sum(abs(math.log(growth)) for growth in growths) + math.dist(shape.centre, expected.centre) / reach

        near = sorted((shape for shape in self._shapes if unlikeness(shape) < _MOST_UNLIKE), key=unlikeness)
        return next((shape for shape in near if not self._is_taken(shape)), None)

    def _find_rule(self, element: Element, side: int, rect: Rect) -> None:
        width, name = element.borders[side], f"border-{SIDE_NAMES[side]}"
        across = crop(self.page.pixels, rect.grown(2)).mean(axis=side % 2)
        if not rect.area or np.ptp(across, axis=0).max() < 2 * tolerances.FILL:
            return
        if not (found := self._same(rect, _REACH / 4) or self._nearest_shape(rect)):
            looks = {f"{name}-width": px(width), f"{name}-color": as_hex(self.page.colour_of(rect))}
            return self._note_missing(element, rect, looks)
        difference = Difference(element, rect, found)
        if abs((thickness := found.length(side % 2)) - width) > 1:
            difference.note(f"{name}-width", px(width), px(thickness))
        compare_colour(difference, f"{name}-color", self.page, rect, self.design, found)
        self.things.append(Thing("picture", difference, rect, found))

    def _resized(self, ours: Rect) -> Rect | None:
        """Close by first, since the next row may have the same icon."""
        for reach in (_REACH / 8, _REACH):
            window = in_design(ours, self.things).grown(reach + max(ours.width, ours.height) / 2)
            if (found := images.find_resized(self.page, ours, self.design, window)) and not self._is_taken(found):
                return found
        return None

    def _find_picture(self, element: Element) -> None:
        frame = element.rect.cut_to(self.page.rect)
        ours, is_photo = images.drawn_part(self.page, frame)
        if not ours.area or any(thing.page_ink.is_in(ours) for thing in self.things):
            return  # it shows nothing, or is a backdrop
        difference = Difference(element, frame, frame)
        if not (found := self._same(ours, _REACH)):
            resized = None if element.is_broken else self._resized(ours)
            if resized and is_photo:
                resized = images.to_own_edges(self.design, resized, self._shapes)
            if not (found := resized or self._nearest_shape(ours)):
                return self._note_missing(element, frame, {})
            compare_content(difference, self.page, ours, self.design, found, is_same=bool(resized))
        growths = found.width / ours.width, found.height / ours.height
        difference.design_rect = Rect(*(found[at] + (frame[at] - ours[at]) * growths[at % 2] for at in SIDES))
        theirs = self.design.box_at(found)
        if is_photo and all(edge.step for edge in theirs.edges):
            radii = read_radii(self.page.pixels, ours), read_radii(self.design.pixels, theirs.inner)
            compare_radii(difference, element, *radii)
        self.things.append(Thing("picture", difference, ours, found))


def _usual_move(things: list[Thing]) -> list[float]:
    return [median(each.design_ink.centre[axis] - each.page_ink.centre[axis] for each in things) for axis in AXES]


def _joined(rules: list[_Rule]) -> list[_Rule]:
    """The borders of a table's cells make one line."""
    lines: list[_Rule] = []
    for element, side, rect in sorted(rules, key=lambda rule: (rule[1] % 2, rule[2][rule[1] % 2], rule[2])):
        if lines and lines[-1][1] % 2 == side % 2 and lines[-1][2].distance(rect) <= 1:
            lines[-1] = *lines[-1][:2], union([lines[-1][2], rect])
        else:
            lines.append((element, side, rect))
    return lines
