"""Says each shift once, where it arises: as a padding, a size, or the gap to a neighbour.

Something that moved only as far as its parent or a neighbour did was carried along, and is not listed.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from dsh_patcher.match import tolerances
from dsh_patcher.match.geometry import ACROSS, AXES, BOTTOM, DOWN, LEFT, OUTWARD, RIGHT, SIDE_NAMES, TOP, union
from dsh_patcher.match.things import Difference, Thing, px

_GAP_NAMES, _SIZE_NAMES = ("gap-left", "gap-above"), ("width", "height")
_NEIGHBOURS = 40  # how far back in the document a neighbour is looked for
_Children = dict[Thing, list[Thing]]


def compare_spacing(things: list[Thing], root: Thing) -> None:
    """Adds to the things' differences."""
    boxes = sorted((thing for thing in things if thing.role == "box"), key=lambda box: box.page.area)
    children: _Children = defaultdict(list)
    for thing in sorted(things, key=lambda thing: (thing.order or thing.element.index, thing.page.top)):
        larger = boxes[boxes.index(thing) + 1 :] if thing.role == "box" else boxes
        parents = (box for box in larger if thing.page_ink.is_in(box.page) and thing.design_ink.is_in(box.design))
        children[next(parents, root)].append(thing)
    for axis in AXES:
        for parent, siblings in children.items():
            _compare_gaps(parent, siblings, axis)
            follows = _height_follows if axis == DOWN else _width_follows
            for thing in siblings:
                if thing.role != "text" and not follows(thing, parent, children):
                    _note_size(thing, axis)
        if axis == ACROSS or not _fits_content(root, children, axis):
            _note_size(root, axis)


def first_drift(things: list[Thing]) -> list[Difference]:
    """Gaps that are each near enough can add up. The first thing that is out of place shows where."""
    for thing in sorted(things, key=lambda thing: thing.page.top):
        drift = replace(thing.difference, page={}, design={})
        for axis in AXES:
            if min(abs(thing.moved(axis)), abs(thing.moved(axis + 2))) > tolerances.DRIFT:
                drift.note(SIDE_NAMES[axis], px(thing.page[axis]), px(thing.design[axis]))
        if drift.design:
            return [drift]
    return []


def _same(first: float, second: float) -> bool:
    return abs(first - second) <= tolerances.GAP


def _group(things: list[Thing]) -> Thing:
    page, design = union(thing.page for thing in things), union(thing.design for thing in things)
    return Thing("box", Difference(None, page, design), page, design)


def _is_at_padding(parent: Thing, content: Thing, side: int) -> bool:
    inset = (parent.page[side] - content.page[side]) * OUTWARD[side]
    element = parent.element
    return element.parent is not None and _same(inset, element.padding[side] + element.borders[side])


def _is_centred(thing: Thing, parent: Thing, axis: int) -> bool:
    """On both sides."""
    in_page = _same(thing.page.centre[axis], parent.page.centre[axis])
    return in_page and _same(thing.centre_moved(axis), parent.centre_moved(axis))


def _compare_paddings(parent: Thing, content: Thing, axis: int) -> list[Thing]:
    """For each end of the axis, what the children go by: the content if that padding differs, or else the parent."""
    more = {side: (parent.moved(side) - content.moved(side)) * OUTWARD[side] for side in (axis, axis + 2)}
    # Text ends where its words do, so the far side counts only if the box grew with it, or both sides changed alike.
    has_far_side = _same(*more.values()) or (axis == DOWN and not _same(parent.growth(axis), 0))
    guides = []
    for side, change in more.items():
        padding = parent.element.padding[side]
        counts = (side == axis or has_far_side) and _is_at_padding(parent, content, side)
        if differs := counts and not _same(change, 0) and padding + change > -1:
            parent.difference.note(f"padding-{SIDE_NAMES[side]}", px(padding, 0.5), px(padding + change))
        guides.append(content if differs else parent)
    return guides


def _compare_gaps(parent: Thing, siblings: list[Thing], axis: int) -> None:
    content = _group(siblings)
    start, end = _compare_paddings(parent, content, axis)
    hugs = all(_is_at_padding(parent, content, side) for side in (axis, axis + 2))
    has_room = not hugs or _same(parent.growth(axis), 0)
    for at, thing in enumerate(siblings):
        if _same(thing.moved(axis), start.moved(axis)):
            continue
        earlier = siblings[max(0, at - _NEIGHBOURS) : at]
        before = _neighbour_before(thing, earlier, axis)
        # Lines of text end where their words do, so what is beside them may go by their start instead.
        sides = (LEFT, RIGHT) if axis == ACROSS else (BOTTOM,)
        if before and any(_same(thing.moved(axis), before.moved(side)) for side in sides):
            continue
        if any(_stays_aligned(thing, other, axis) for other in earlier):
            continue
        if has_room and any(_is_anchored(group, parent, end, axis) for group in _groups_led_by(thing, siblings, axis)):
            continue
        has_overtaken = before and before.design.centre[axis] > thing.design.centre[axis]
        if has_overtaken and not _same(thing.moved(axis), 0):
            thing.difference.note(SIDE_NAMES[axis], px(thing.page[axis]), px(thing.design[axis]))
        else:
            other, side = (before, axis + 2) if before else (parent, axis)
            gaps = thing.page[axis] - other.page[side], thing.design[axis] - other.design[side]
            if not _same(*gaps):
                thing.difference.note(_GAP_NAMES[axis], *map(px, gaps))


def _neighbour_before(thing: Thing, earlier: list[Thing], axis: int) -> Thing | None:
    """The nearest that the layout puts above it, or left of it. One in another column or row does not count."""
    for other in sorted(earlier, key=lambda other: -other.page[axis + 2]):
        if other.page_ink[axis + 2] <= thing.page_ink[axis] + 2:
            first = other.element.branch_from(thing.element) or other.page
            second = thing.element.branch_from(other.element) or thing.page
            is_in_line = first.overlaps_on(DOWN, second) == (axis == ACROSS)
            if (is_in_line or thing.page.overlaps_on(1 - axis, other.page)) and first.centre[axis] < second[axis]:
                return other
    return None


def _stays_aligned(thing: Thing, other: Thing, axis: int) -> bool:
    """Whether it keeps its place beside another, in a row or a column."""
    end = axis + 2
    return thing.page.overlaps_on(axis, other.page) and (
        _same(thing.moved(axis), other.moved(axis))
        or _same(thing.centre_moved(axis), other.centre_moved(axis))
        or (_same(thing.page[end], other.page[end]) and _same(thing.moved(end), other.moved(end)))
    )


def _groups_led_by(thing: Thing, siblings: list[Thing], axis: int) -> Iterator[Thing]:
    """Itself, and what each of its wrappers holds, as long as it comes first there."""
    yield thing
    for wrapper in thing.element.lineage():
        group = _group([each for each in siblings if each is thing or each.page_ink.is_in(wrapper.rect)])
        if not _same(group.page[axis], thing.page[axis]):
            return
        yield group


def _is_anchored(group: Thing, parent: Thing, end: Thing, axis: int) -> bool:
    """Whether it moved because it is centred, or set to the right, and it or its parent has another size."""
    keeps_centre = _same(group.centre_moved(axis), parent.centre_moved(axis))
    if axis == ACROSS:
        is_on_right = group.page.centre[axis] > parent.page.centre[axis]
        return keeps_centre or (is_on_right and _same(group.moved(RIGHT), end.moved(RIGHT)))
    if _same(parent.growth(axis), 0):
        return keeps_centre and not _same(group.growth(axis), 0)
    return _is_centred(group, parent, axis) and parent.element.parent is not None


def _note_size(thing: Thing, axis: int) -> None:
    if abs(thing.growth(axis)) > tolerances.LENGTH:
        thing.difference.note(_SIZE_NAMES[axis], px(thing.page.length(axis)), px(thing.design.length(axis)))


def _fits_content(box: Thing, children: _Children, axis: int) -> bool:
    """Whether its far side moved with its content, and not just as far because that is centred."""
    if box not in children:
        return False
    content = _group(children[box])
    is_centred = _same(box.centre_moved(axis), content.centre_moved(axis))
    keeps_end = _same(box.moved(axis + 2), content.moved(axis + 2))
    return keeps_end and not (is_centred and not _same(box.growth(axis), content.growth(axis)))


def _height_follows(thing: Thing, parent: Thing, children: _Children) -> bool:
    """From its content, or from that of a neighbour which stretches the row."""

    def is_level(other: Thing) -> bool:
        return all(
            _same(other.page[at], thing.page[at]) and _same(other.moved(at), thing.moved(at)) for at in (TOP, BOTTOM)
        )

    return any(is_level(other) and _fits_content(other, children, DOWN) for other in children[parent])


def _width_follows(thing: Thing, parent: Thing, children: _Children) -> bool:
    """From the parent that it fills, or from the one line of text that it holds."""
    content = _group(children[parent])
    fills = all(_is_at_padding(parent, thing, at) and _same(thing.moved(at), content.moved(at)) for at in (LEFT, RIGHT))
    if fills and _is_centred(thing, parent, ACROSS):
        return True
    return _fits_content(thing, children, ACROSS) and all(
        each.role == "text" and each.page.height < 2 * each.element.line_height for each in children[thing]
    )
