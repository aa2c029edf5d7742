"""Works down the page, drawing edits for each difference, and keeps those that the pixels prove."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import product
from typing import Any

from PIL import Image, ImageStat

from dsh_patcher.match.drawing import Drawing, Screenshot
from dsh_patcher.match.pictures import Box, changed_area, decode, error, first_unequal, share_left

# Shares of the error that an edit may leave in the pixels that it changes.
_CURED = 0.1  # no other edit is looked for
_PROVEN = 0.35  # it is offered, judged with the other edits in place
_PROGRESS = 0.75  # values near it are tried
_STRAY_ATTRIBUTE, _WRITTEN, _ADDED = 0, 1, 3  # as RANK in page/variations.js
_ONE_GAP = 1.1  # mending a gap gains more than this, and fitting one landmark by chance gains less
_WHOLE_PAGE = math.inf  # the count of differences when the font differs throughout
_PAGE_WIDE_KINDS = ("background", "scrollbar", "cutOff", "extra")

Draw = Callable[[str], Image.Image]  # captures the place of a difference, with a declaration at this value


@dataclass
class Edit:
    declaration: int
    value: str
    difference: dict[str, Any]  # the first place that it changes


class Search:
    def __init__(self, drawing: Drawing, first: Screenshot, seconds: float, progress: Callable[[str], None]) -> None:
        self.drawing, self.tab, self.progress = drawing, drawing.tab, progress
        self.first = self.current = first
        self.values: dict[int, str] = {}  # of the declarations that are edited
        self.visited = [self.values]  # so that edits cannot undo each other for ever
        self.helped: dict[int, float] = {}  # how many differences a declaration's edit removed, if any
        self.failed: set[tuple[Box, float]] = set()  # a place is tried again only once its pixels have changed
        self.deadline, self.timed_out = time.monotonic() + seconds, False

    def run(self) -> list[Edit]:
        """The proven edits. The page is left with those in place, and `current` is its screenshot."""
        if waiting := self._differences():
            self.tab.call("readRules", self.tab.sources())
        while waiting and not self._out_of_time():
            drift = self._drift(difference := waiting.pop(0))
            place = self._place(difference, drift)
            before, wanted = self._crop(self.current.image, place), self._crop(self.drawing.design, place, drift)
            if (state := (place, error(before, wanted))) in self.failed:
                continue
            self.progress(f"{len(waiting) + 1} differences left; trying edits at y={place.y}")
            if state[1] and self._cure(difference, place, before, wanted):
                waiting = self._differences()
            else:
                self.failed.add(state)
        return self._keep_proven()

    def _differences(self) -> list[dict[str, Any]]:
        """What `measure` lists, after the first unequal pixels if it passed over those as too faint.

        Several defects in text can look like another font, which has no place.
        """
        listed = [each for each in self.current.differences if each["kind"] != "font"]
        if listed and not self.current.is_exact:
            return listed
        speck = self._first_unequal(self.current.like_design, self.drawing.design, self.current.is_exact)
        return [speck, *listed] if speck and (not listed or speck["box"].y < listed[0]["box"][1] - 64) else listed

    def _first_unequal(self, one: Image.Image, other: Image.Image, is_exact: bool) -> dict[str, Any] | None:
        box = first_unequal(one, other, is_exact, round(64 * self.tab.scale))
        if not box or (box.width * box.height < 40 and not is_exact):  # a few pixels of a JPEG prove nothing
            return None
        return {"kind": "changed", "box": box, "otherBox": box}

    def _out_of_time(self) -> bool:
        self.timed_out = time.monotonic() > self.deadline
        return self.timed_out

    def _drift(self, difference: dict[str, Any]) -> int:
        """How much lower the design has a place, because of shifts above it that no edit has explained."""
        above = [each for each in self.current.differences if each["box"][1] < difference["box"][1]]
        if not any("by" in each and each["by"][1] for each in above):
            return 0
        return _offset(difference)[1] - int(difference.get("by", (0, 0))[1])

    def _place(self, difference: dict[str, Any], drift: int = 0) -> Box:
        """A difference's box in both pictures, with a margin. Its sides are even, to be whole pixels at 1.5x."""
        both = Box(*difference["box"]), Box(*difference["otherBox"]).moved(0, -drift)
        boxes = [box.times(1 / self.tab.scale).corners for box in both]
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        left, top = (max(0, min(sides) - 8) // 2 * 2 for sides in (lefts, tops))
        right, bottom = min(max(rights) + 8, self.tab.width), min(max(bottoms) + 8, top + 1200)
        return Box(left, top, max(2, (right - left) // 2 * 2), max(2, (bottom - top) // 2 * 2))

    def _crop(self, image: Image.Image, place: Box, drift: int = 0) -> Image.Image:
        return image.crop(place.times(self.tab.scale).moved(0, drift).corners)

    def _cure(self, difference: dict[str, Any], place: Box, before: Image.Image, wanted: Image.Image) -> bool:
        """Puts in place the best edit that makes nothing else worse, if there is one."""
        error_before, part_cures = error(before, wanted), []
        self.drawing.note_landmarks(self.current.png, self.current.image)
        may_be_noise = not self.current.differences and not self.current.is_exact
        self.tab.call("propose", place, difference["kind"], len(self.failed) < 2 and not may_be_noise)
        while not self._out_of_time() and (proposals := self.tab.call("nextProposals")) is not None:
            moves = []  # these mend the layout, though a second defect keeps this place from fitting
            for proposal in self._with_ties_drawn(proposals):
                draw = self._drawer(declaration := proposal["declaration"], place, wanted)
                value = (_solve_colour if "rgb" in proposal else _descend)(proposal, draw, before, wanted)
                share, left = share_left(before, draw(value), wanted), error(draw(value), wanted) / error_before
                if not self.current.differences and share > (0.01 if self.current.is_exact else 0.2):
                    continue  # what is too faint for `measure` may be noise
                gain, rank = proposal.get("gain", 0), proposal["rank"]
                if (share <= _CURED and left < 0.5) or (rank == _STRAY_ATTRIBUTE and gain > _ONE_GAP):
                    if self._accept(declaration, value):
                        return True
                elif rank < _ADDED and gain > (0.3 if rank < _WRITTEN else _ONE_GAP):
                    moves.append((declaration, _values(proposal)[proposal["start"]]))
                elif share <= (_PROVEN if rank < _ADDED else _CURED) and left < 0.9:
                    part_cures.append((left + rank / 10, declaration, value))
            if any(self._accept(*move) for move in moves[:2]):
                return True
        return any(self._accept(declaration, value) for _, declaration, value in sorted(part_cures)[:2])

    def _with_ties_drawn(self, proposals: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """A border moves things just as padding does. If the two lead, the whole page's pixels put them in order."""
        tied = [each for each in proposals if "gain" in each and abs(each["gain"] - proposals[0]["gain"]) < 0.01]
        if len({each["property"].startswith("border") for each in tied}) < 2:
            return proposals

        def page_error(proposal: dict[str, Any]) -> float:
            with self.tab.trying(proposal["declaration"], _values(proposal)[proposal["start"]]):
                page = decode(self.drawing.capture())
            return error(page.crop((0, 0, *self.drawing.design.size)), self.drawing.design)

        return sorted(tied[:3], key=page_error) + [each for each in proposals if each not in tied[:3]]

    def _drawer(self, declaration: int, place: Box, wanted: Image.Image) -> Draw:
        @cache
        def draw(value: str) -> Image.Image:
            with self.tab.trying(declaration, value):
                return decode(self.tab.capture(place)).crop((0, 0, *wanted.size))

        return draw

    def _accept(self, declaration: int, value: str) -> bool:
        """Draws the whole page with an edit, and keeps the edit unless it spoils a place that was better."""
        if (values := self.values | {declaration: value}) in self.visited:
            return False
        with self.tab.trying(declaration, value):
            after = self.drawing.screenshot()
        if not after.is_aligned or any(self._is_spoiled(each, after) for each in after.differences):
            return False
        self.tab.call("setValue", declaration, value)
        if _count(after) < _count(self.current):
            self.helped[declaration] = _count(self.current) - _count(after)
        self.visited.append(values)
        self.values, self.current = values, after
        return True

    def _is_spoiled(self, difference: dict[str, Any], after: Screenshot) -> bool:
        """Whether a difference is much worse than before. One that was there already may have moved with the edit."""
        if difference["kind"] == "font":  # which stands for the whole page, and hides all else
            return not self.current.has_other_font
        box = Box(*difference["box"])
        target = box.moved(*_offset(difference))
        wanted = self.drawing.design.crop(target.corners)
        offsets = [_offset(each) for each in self.current.differences if target.overlap(Box(*each["otherBox"]))]
        earlier = [box, *(target.moved(-right, -down) for right, down in offsets)]
        was = max(error(self.current.image.crop(each.corners), wanted) for each in earlier)
        return error(after.image.crop(box.corners), wanted) > 2 * was

    def _keep_proven(self) -> list[Edit]:
        """Takes back the edits that are not proven, and proves the rest again, since they may have leaned on those."""
        edits = [edit for each in self.values.items() if (edit := self._proven(*each))]
        if len(edits) == len(self.values):
            return sorted(edits, key=lambda edit: edit.difference["box"].y)
        for declaration in self.values.keys() - {edit.declaration for edit in edits}:
            self.tab.call("setValue", declaration, None)
        self.values = {edit.declaration: edit.value for edit in edits}
        self.current = self.drawing.screenshot() if edits else self.first
        return self._keep_proven()

    def _proven(self, declaration: int, value: str) -> Edit | None:
        """Draws the page with every edit but this one, which must cure the first place that it changes.

        One that only makes room for content that differs is not proven.
        """
        with self.tab.trying(declaration, None):
            without = self.first.image if len(self.values) == 1 else decode(self.drawing.capture())
        if not (difference := self._first_unequal(without, self.current.image, True)):
            return None
        place = self._place(difference)
        before, after = self._crop(without, place), self._crop(self.current.image, place)
        drifts = {0, *(_offset(each)[1] for each in self.current.differences)}
        wanted = min((self._crop(self.drawing.design, place, drift) for drift in drifts), key=partial(error, after))
        # Noise in the design can hide how much an edit did, which must not cost a fitting page its edit.
        is_certain = declaration in self.helped and not self.current.differences
        if not is_certain and share_left(before, after, wanted) > _PROVEN:
            return None
        left = [self._place(each) for each in self.current.differences if each["kind"] not in _PAGE_WIDE_KINDS]
        if left and self.helped.get(declaration) != _WHOLE_PAGE:  # an edit of all text is beside every difference
            gaps = [Box(*gap) for gap in self.tab.call("changedGaps", declaration, place)]
            is_beside = any(place.overlap(each) > 0.3 or any(map(each.overlap, gaps)) for each in left)
            if is_beside or declaration not in self.helped:
                return None
        return Edit(declaration, value, difference)


def _offset(difference: dict[str, Any]) -> tuple[int, int]:
    """From its place in the page to its place in the design."""
    (x, y, *_), (other_x, other_y, *_) = difference["box"], difference["otherBox"]
    return other_x - x, other_y - y


def _count(screenshot: Screenshot) -> float:
    if screenshot.has_other_font:
        return _WHOLE_PAGE
    return sum(1 + len(each.get("repeats", ())) for each in screenshot.differences)


def _values(proposal: dict[str, Any]) -> list[str]:
    return [proposal["template"].replace("<number>", str(number)) for number in proposal["numbers"]]


def _descend(proposal: dict[str, Any], draw: Draw, before: Image.Image, wanted: Image.Image) -> str:
    """Walks along a proposal's values while the error falls, in ever shorter strides."""
    values = _values(proposal)
    score = cache(lambda index: error(draw(values[index]), wanted))
    best, stride = int(proposal["start"]), int(proposal.get("stride", 0))
    if share_left(before, draw(values[best]), wanted) > (_PROGRESS if "gain" in proposal else 1):
        return values[best]  # this one does no good, so its neighbours will do none
    while stride and score(best):
        around = [best, max(best - stride, 0), min(best + stride, len(values) - 1)]
        if len(set(map(score, around))) == 1 and stride > 2:
            break  # it does not show here
        step = min(around, key=score)
        if step == best:
            stride = min(1, stride - 1) if best == proposal["start"] else stride // 2
        best = step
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
