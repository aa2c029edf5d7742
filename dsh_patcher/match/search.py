"""Works down the page, drawing edits for each difference, and keeps those that the pixels prove."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import product
from typing import Any

from PIL import Image, ImageStat

from dsh_patcher.match.drawing import Drawing, Screenshot
from dsh_patcher.match.pictures import (
    Box,
    changed_area,
    decode,
    error,
    first_above_noise,
    first_unequal,
    share_left,
    worst_spot,
)

# Shares of the error that an edit may leave in the pixels that it changes.
_CURED = 0.1  # no other edit is looked for
_PROVEN = 0.35  # it is offered, judged with the later edits in place
_PROGRESS = 0.75  # the search goes on from it, since a second defect may be in the same place
_PAGE_WIDE_KINDS = ("background", "font", "scrollbar", "cutOff", "extra")

Draw = Callable[[str], Image.Image]  # captures the place of a difference, with a declaration at this value


@dataclass
class Edit:
    declaration: int
    value: str
    difference: dict[str, Any]
    element: dict[str, Any]  # the one at the difference
    before: Image.Image  # the place of the difference, without the edit
    left_fewer: bool = False  # whether the page had fewer differences with it


class Search:
    def __init__(self, drawing: Drawing, first: Screenshot, seconds: float, progress: Callable[[str], None]) -> None:
        self.drawing, self.tab, self.progress = drawing, drawing.tab, progress
        self.first = self.current = first
        self.edits: list[Edit] = []
        self.written: dict[int, str] = {}  # each edited declaration's first value
        self.deadline, self.timed_out = time.monotonic() + seconds, False

    def run(self) -> list[Edit]:
        """The proven edits. The page is left with those in place, and `current` is its screenshot."""
        if not self.current.differences and not self._speck():
            return []
        self.tab.call("readRules", self.tab.sources())
        tried: set[tuple[Box, float]] = set()  # a place is tried again only once its pixels have changed
        waiting = [*self.current.differences]
        while waiting and not self._out_of_time():
            difference = self._located(waiting.pop(0))
            place = self._place(difference)
            if (state := (place, self._error(self.current, place))) not in tried:
                tried.add(state)
                self.progress(f"{len(self.current.differences)} differences left; trying edits at y={place.y}")
                if self._cure(difference, place):
                    waiting = [*self.current.differences]
        while not self.current.differences and (speck := self._speck()) and self._cure(speck, self._place(speck)):
            pass
        return self._keep_proven()

    def _speck(self) -> dict[str, Any] | None:
        """The first place that is too faint for `measure`, on a page that otherwise fits. It is never listed.

        `most_left` is the share of its error that an edit may leave.
        """
        pictures, rows = (self.current.image, self.drawing.design), round(64 * self.tab.scale)
        (box, share), most_left = first_unequal(*pictures, 2, rows), 0.01
        if share >= 0.01:
            (box, share), most_left = first_above_noise(*pictures, rows), 0.2
            if box and box.width * box.height < 40:
                return None  # a few pixels of a JPEG prove nothing
        if not box or share >= 0.01:
            return None
        return {"kind": "changed", "box": box, "otherBox": box, "most_left": most_left}

    def _located(self, difference: dict[str, Any]) -> dict[str, Any]:
        """Several defects in text can look like another font, which has no place. The first is then at the top."""
        if difference["kind"] != "font":
            return difference
        box, _ = first_unequal(self.current.image, self.drawing.design, 64, round(64 * self.tab.scale))
        return {"kind": "changed", "box": box, "otherBox": box} if box else difference

    def _out_of_time(self) -> bool:
        self.timed_out = time.monotonic() > self.deadline
        return self.timed_out

    def _place(self, difference: dict[str, Any]) -> Box:
        """A difference's box in both pictures, with a margin. Its sides are even, to be whole pixels at 1.5x."""
        boxes = [Box(*difference[name]).times(1 / self.tab.scale).corners for name in ("box", "otherBox")]
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        left, top = (max(0, min(sides) - 8) // 2 * 2 for sides in (lefts, tops))
        right, bottom = min(max(rights) + 8, self.tab.width), min(max(bottoms) + 8, top + 1200)
        return Box(left, top, max(2, (right - left) // 2 * 2), max(2, (bottom - top) // 2 * 2))

    def _crop(self, image: Image.Image, place: Box) -> Image.Image:
        return image.crop(place.times(self.tab.scale).corners)

    def _error(self, screenshot: Screenshot, place: Box) -> float:
        return error(self._crop(screenshot.image, place), self._crop(self.drawing.design, place))

    def _cure(self, difference: dict[str, Any], place: Box) -> bool:
        """Puts in place the best edit that makes nothing else worse, if there is one."""
        before, wanted = self._crop(self.current.image, place), self._crop(self.drawing.design, place)
        error_before, partial = error(before, wanted), []
        if not error_before:
            return False
        self.drawing.note_landmarks(self.current.png, self.current.image)
        element = self.drawing.element_at(difference)
        focus = place
        if difference["kind"] == "changed" and place.height > 100:  # it may hold many elements, and several defects
            column, row = worst_spot(before, wanted, round(16 * self.tab.scale))
            focus = Box(place.x + 16 * column, place.y + 16 * row, 16, 16)
        self.tab.call("propose", place, focus, difference["kind"], len(self.current.differences) > 3)
        while not self._out_of_time() and (proposal := self.tab.call("nextProposal")):
            draw = self._drawer(proposal["declaration"], place, wanted)
            solve = _solve_colour if "rgb" in proposal else _descend
            value = solve(proposal, draw, before, wanted)
            edit = Edit(proposal["declaration"], value, difference, element, before)
            share, error_after = share_left(before, draw(value), wanted), error(draw(value), wanted)
            if share > difference.get("most_left", math.inf):
                continue
            if share <= _CURED and error_after < error_before / 2:
                if self._accept(edit):
                    return True
            elif share <= _CURED or (share <= _PROGRESS and error_after < error_before * 0.9):
                partial.append((error_after * (1 + proposal["rank"] / 10), edit))  # a likelier edit wins a near tie
        return any(self._accept(edit) for _, edit in sorted(partial, key=lambda each: each[0])[:2])

    def _drawer(self, declaration: int, place: Box, wanted: Image.Image) -> Draw:
        @cache
        def draw(value: str) -> Image.Image:
            previous = self.tab.call("setValue", declaration, value)
            image = decode(self.tab.capture(place))
            self.tab.call("setValue", declaration, previous)
            return image.crop((0, 0, *wanted.size))

        return draw

    def _accept(self, edit: Edit) -> bool:
        """Draws the whole page with an edit, and keeps the edit unless it spoils a place that was better."""
        previous = self.tab.call("setValue", edit.declaration, edit.value)
        after = self.drawing.screenshot()
        known = [self._place(each) for each in self.current.differences]
        new = [place for place in map(self._place, after.differences) if not any(map(place.overlap, known))]
        spoils = any(self._error(after, place) > 2 * self._error(self.current, place) for place in new)
        if spoils or not after.is_aligned:
            self.tab.call("setValue", edit.declaration, previous)
            return False
        self.written.setdefault(edit.declaration, previous)
        edit.left_fewer = _count(after) < _count(self.current)
        self.edits.append(edit)
        self.current = after
        return True

    def _keep_proven(self) -> list[Edit]:
        """Takes back each edit that left its difference, or that only makes room for content that differs."""
        left = [each for each in self.current.differences if each["kind"] not in _PAGE_WIDE_KINDS]
        boxes = [Box(*each["otherBox"]).times(1 / self.tab.scale) for each in left]

        has_other_font = any(each["kind"] == "font" for each in self.current.differences)

        def is_proven(edit: Edit) -> bool:
            place = self._place(edit.difference)
            after, wanted = self._crop(self.current.image, place), self._crop(self.drawing.design, place)
            gaps = [Box(*gap) for gap in self.tab.call("changedGaps", edit.declaration, place)] if left else []
            remains = any(place.overlap(self._place(each)) > 0.3 for each in left)
            is_beside_other = any(gap.overlap(box) for gap in gaps for box in boxes)
            removed = share_left(edit.before, after, wanted) <= _PROVEN and not remains
            return removed and not is_beside_other and (edit.left_fewer or not (left or has_other_font))

        unproven = {edit.declaration for edit in self.edits if not is_proven(edit)}
        last = {edit.declaration: edit for edit in self.edits if edit.declaration not in unproven}
        for declaration in unproven:
            self.tab.call("setValue", declaration, self.written[declaration])
        if unproven:
            self.current = self.drawing.screenshot() if last else self.first
        return [edit for edit in last.values() if edit.value != self.written[edit.declaration]]


def _count(screenshot: Screenshot) -> float:
    """How many places differ. Another font hides the other differences, so it counts for more than any number."""
    return sum(
        math.inf if each["kind"] == "font" else 1 + len(each.get("repeats", ())) for each in screenshot.differences
    )


def _descend(proposal: dict[str, Any], draw: Draw, before: Image.Image, wanted: Image.Image) -> str:
    """Walks along a proposal's values while the error falls, in ever shorter strides."""
    values: list[str] = [proposal["template"].replace("<number>", str(number)) for number in proposal["numbers"]]
    score = cache(lambda index: error(draw(values[index]), wanted))
    best, stride = int(proposal["start"]), int(proposal["stride"])
    if proposal.get("isEstimate") and share_left(before, draw(values[best]), wanted) > _PROGRESS:
        return values[best]  # layout has picked this value, so its neighbours will do no better
    while stride and score(best):
        around = [best, max(best - stride, 0), min(best + stride, len(values) - 1)]
        if len(set(map(score, around))) == 1 and stride > 2:
            break  # it does not show here
        step = min(around, key=score)
        best, stride = step, stride // 2 if step == best else stride
    return values[best]


def _solve_colour(proposal: dict[str, Any], draw: Draw, before: Image.Image, wanted: Image.Image) -> str:
    """Finds the colour that gives the design's mean colour where it is painted, by Newton's method.

    That holds for thin text and translucent fills too, whose own colour is in no pixel.
    """
    rgb: list[int] = proposal["rgb"]
    template: str = proposal["template"]

    def written(colour: list[int]) -> str:
        return template.replace("<hex>", f"#{bytes(colour).hex()}").replace("<rgb>", ", ".join(map(str, colour)))

    steps = [96 if level < 128 else -96 for level in rgb]
    start, moved = draw(written(rgb)), draw(written([rgb[i] + steps[i] for i in range(3)]))
    mask = changed_area(start, moved)
    goal, at_start, at_moved = (ImageStat.Stat(image, mask).sum for image in (wanted, start, moved))
    slopes = [(at_moved[i] - at_start[i]) / steps[i] for i in range(3)]
    best = (error(start, wanted), rgb)
    for _ in range(4 if all(slopes) else 0):
        now = ImageStat.Stat(draw(written(rgb)), mask).sum
        rgb = [min(255, max(0, round(rgb[i] + (goal[i] - now[i]) / slopes[i]))) for i in range(3)]
        best = min(best, (error(draw(written(rgb)), wanted), rgb))
        if not best[0] or share_left(before, draw(written(best[1])), wanted) > _PROGRESS:
            break
    for channel, step in product(range(3), (-1, 1)):  # rounding can leave a channel one level out
        if 0 < best[0] < error(before, wanted) / 200 and 0 <= best[1][channel] + step <= 255:
            rgb = [level + step * (i == channel) for i, level in enumerate(best[1])]
            best = min(best, (error(draw(written(rgb)), wanted), rgb))
    return written(best[1])
