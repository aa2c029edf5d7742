"""Works down the page, drawing edits for each difference, and keeps those that the pixels prove."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from PIL import Image, ImageStat

from dsh_patcher.match.drawing import Drawing, Screenshot
from dsh_patcher.match.pictures import Box, changed_area, error, grey

# Shares of a difference's error that an edit leaves.
_CURED = 0.1  # no other edit is looked for
_PROVEN = 0.35  # the most that an offered edit leaves, with the later edits in place
_PROGRESS = 0.8  # the search goes on from it, since a second defect may be in the same place
_PAINT_KINDS = ("background", "fill", "ink", "corners")
_PAGE_WIDE_KINDS = ("background", "font", "scrollbar", "cutOff", "extra")

Proposal = dict[str, Any]  # from page/proposals.js


@dataclass
class Edit:
    declaration: int
    value: str
    difference: dict[str, Any]
    window: Box  # the part of the page that it is judged on
    error_before: float
    error_after: float


class Search:
    def __init__(self, drawing: Drawing, first: Screenshot, seconds: float, progress: Callable[[str], None]) -> None:
        self.drawing, self.tab, self.first, self.progress = drawing, drawing.tab, first, progress
        self.current = first
        self.edits: list[Edit] = []
        self.written: dict[int, str] = {}  # each edited declaration's first value
        self.deadline, self.timed_out = time.monotonic() + seconds, False

    def run(self) -> list[Edit]:
        """The proven edits. The page is left with those in place, and `current` is its screenshot."""
        self.tab.call("readRules", self.tab.sources())
        self._note_landmarks()
        tried: set[tuple[Box, float]] = set()  # a place is tried again only once its pixels have changed
        while not self._out_of_time():
            places = ((each, self._window(each)) for each in self.current.differences)
            untried = ((each, box) for each, box in places if (box, self._error(self.current, box)) not in tried)
            if not (found := next(untried, None)):
                break
            difference, window = found
            tried.add((window, self._error(self.current, window)))
            self.progress(f"trying edits at y={window.y}; {len(self.current.differences)} differences left")
            self._cure(difference, window)
        return self._keep_proven()

    def _out_of_time(self) -> bool:
        self.timed_out = bool(self.current.differences) and time.monotonic() > self.deadline
        return self.timed_out

    def _note_landmarks(self) -> None:
        if self.current.differences:
            self.tab.call("setPicture", "page", *grey(self.current.image, self.tab.scale))

    def _window(self, difference: dict[str, Any]) -> Box:
        """A difference's place in both pictures, with a margin. Its sides are even, to be whole pixels at 1.5x."""
        boxes = [Box(*difference[name]).times(1 / self.tab.scale).corners for name in ("box", "otherBox")]
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        left, top = (max(0, min(sides) - 8) // 2 * 2 for sides in (lefts, tops))
        right, bottom = min(max(rights) + 8, self.tab.width), min(max(bottoms) + 8, top + 1200)
        return Box(left, top, max(2, (right - left) // 2 * 2), max(2, (bottom - top) // 2 * 2))

    def _crop(self, image: Image.Image, window: Box) -> Image.Image:
        return image.crop(window.times(self.tab.scale).corners)

    def _error(self, screenshot: Screenshot, window: Box) -> float:
        return error(self._crop(screenshot.image, window), self._crop(self.drawing.design, window))

    def _cure(self, difference: dict[str, Any], window: Box) -> None:
        """Puts in place the best edit that makes nothing else worse, if there is one."""
        before, partial = self._error(self.current, window), []
        for add in (False, True):
            proposals = self.tab.call("propose", window, add) if before and not self._out_of_time() else []
            for proposal in sorted(proposals, key=lambda each: _priority(each, difference["kind"])):
                if self._out_of_time():
                    return
                after, value = self._best_value(proposal, window, before)
                edit = Edit(proposal["id"], value, difference, window, before, after)
                if after > before * _CURED:
                    partial.append(edit)
                elif self._accept(edit):
                    return
        for edit in sorted(partial, key=lambda each: each.error_after)[:2]:
            if edit.error_after < before * _PROGRESS and self._accept(edit):
                return

    def _best_value(self, proposal: Proposal, window: Box, before: float) -> tuple[float, str]:
        wanted = self._crop(self.drawing.design, window)

        @cache
        def draw(value: str) -> Image.Image:
            previous = self.tab.call("setValue", proposal["id"], value)
            image = self.tab.capture(window)
            self.tab.call("setValue", proposal["id"], previous)
            return image.crop((0, 0, *wanted.size))

        if proposal.get("colour"):
            return _solve_colour(draw, wanted, before, **proposal["colour"])
        return _descend(cache(lambda value: error(draw(value), wanted)), proposal, before)

    def _accept(self, edit: Edit) -> bool:
        """Draws the whole page with an edit, and keeps the edit unless it spoils a place that was better."""
        previous = self.tab.call("setValue", edit.declaration, edit.value)
        after = self.drawing.screenshot()
        known = [self._window(each) for each in self.current.differences]
        new = [box for box in map(self._window, after.differences) if not any(map(box.touches, known))]
        if after.verdict == "unaligned" or any(
            self._error(after, box) > 2 * self._error(self.current, box) for box in new
        ):
            self.tab.call("setValue", edit.declaration, previous)
            return False
        self.written.setdefault(edit.declaration, previous)
        self.edits.append(edit)
        self.current = after
        self._note_landmarks()
        return True

    def _keep_proven(self) -> list[Edit]:
        """Takes back each edit that left its difference, or that only makes room for content that differs."""
        left = [each for each in self.current.differences if each["kind"] not in _PAGE_WIDE_KINDS]
        boxes = [Box(*each["otherBox"]).times(1 / self.tab.scale) for each in left]

        def is_proven(edit: Edit) -> bool:
            seams = [Box(*seam) for seam in self.tab.call("seams", edit.declaration, edit.window)] if boxes else []
            removed = self._error(self.current, edit.window) <= edit.error_before * _PROVEN
            return removed and not any(seam.touches(box) for seam in seams for box in boxes)

        unproven = {edit.declaration for edit in self.edits if not is_proven(edit)}
        last = {edit.declaration: edit for edit in self.edits if edit.declaration not in unproven}
        for declaration in unproven:
            self.tab.call("setValue", declaration, self.written[declaration])
        if unproven:
            self.current = self.drawing.screenshot() if last else self.first
        return [edit for edit in last.values() if edit.value != self.written[edit.declaration]]


def _priority(proposal: Proposal, kind: str) -> tuple[bool, bool]:
    """What the kind of difference suggests comes first. Nothing is ruled out, since the kind may be wrong."""
    is_radius = "radius" in proposal["property"]
    return proposal["moves"] == (kind in _PAINT_KINDS), not proposal["moves"] and is_radius != (kind == "corners")


def _descend(score: Callable[[str], float], proposal: Proposal, before: float) -> tuple[float, str]:
    """Walks along a proposal's values while the error falls, in ever shorter strides."""
    values, best = proposal["values"], proposal["start"]
    stride = 1 if proposal["moves"] else max(1, len(values) // 8)
    while stride and score(values[best]):
        around = [index for index in (best, best - stride, best + stride) if 0 <= index < len(values)]
        step = min(around, key=lambda index: score(values[index]))
        if step == best and score(values[best]) >= before and stride < 4:
            break
        best, stride = step, stride // 2 if step == best else stride
    return score(values[best]), values[best]


def _solve_colour(
    draw: Callable[[str], Image.Image], wanted: Image.Image, before: float, rgb: list[int], template: str
) -> tuple[float, str]:
    """Finds the colour that gives the design's mean colour where it is painted, by Newton's method.

    That holds for thin text and translucent fills too, whose own colour is in no pixel.
    """

    def written(colour: list[int]) -> str:
        return template.replace("<hex>", f"#{bytes(colour).hex()}").replace("<rgb>", ", ".join(map(str, colour)))

    steps = [96 if level < 128 else -96 for level in rgb]
    start, moved = draw(written(rgb)), draw(written([level + step for level, step in zip(rgb, steps, strict=True)]))
    mask = changed_area(start, moved)
    goal, at_start, at_moved = (ImageStat.Stat(image, mask).sum for image in (wanted, start, moved))
    slopes = [(at_moved[i] - at_start[i]) / steps[i] for i in range(3)]
    best = (error(start, wanted), written(rgb))
    for _ in range(4 if all(slopes) else 0):
        now = ImageStat.Stat(draw(written(rgb)), mask).sum
        rgb = [min(255, max(0, round(rgb[i] + (goal[i] - now[i]) / slopes[i]))) for i in range(3)]
        best = min(best, (error(draw(written(rgb)), wanted), written(rgb)))
        if not 0 < best[0] < before * _PROGRESS:
            break
    return best
