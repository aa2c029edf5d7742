"""Rectangles, in CSS pixels unless a name says otherwise."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

SIDES = LEFT, TOP, RIGHT, BOTTOM = range(4)  # a side's index in a Rect
SIDE_NAMES = ("left", "top", "right", "bottom")
OUTWARD = (-1, -1, 1, 1)
AXES = ACROSS, DOWN = range(2)  # an axis starts at the side of its own number, and ends at the side two further on


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def area(self) -> float:
        return max(0, self.width) * max(0, self.height)

    @property
    def centre(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def length(self, axis: int) -> float:
        return self[axis + 2] - self[axis]

    def moved(self, across: float, down: float) -> "Rect":
        return Rect(self.left + across, self.top + down, self.right + across, self.bottom + down)

    def grown(self, by: float) -> "Rect":
        return Rect(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def times(self, factor: float) -> "Rect":
        return Rect(*(side * factor for side in self))

    def with_side(self, side: int, place: float) -> "Rect":
        return self._replace(**{SIDE_NAMES[side]: place})

    def cut_to(self, other: "Rect") -> "Rect":
        return Rect(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def share_in(self, other: "Rect") -> float:
        return self.cut_to(other).area / (self.area or 1)

    def is_in(self, other: "Rect") -> bool:
        return self.top <= other.bottom and other.top <= self.bottom and self.share_in(other.grown(1)) > 0.9

    def likeness(self, other: "Rect") -> float:
        """The intersection over the union."""
        shared = self.cut_to(other).area
        return shared / (self.area + other.area - shared or 1)

    def overlaps_on(self, axis: int, other: "Rect") -> bool:
        return min(self[axis + 2], other[axis + 2]) - max(self[axis], other[axis]) > 1

    def distance(self, other: "Rect") -> float:
        shared = self.cut_to(other)
        return max(0, -shared.width) + max(0, -shared.height)

    def slices(self) -> tuple[slice, slice]:
        """The rows and columns of an array, to the nearest pixel."""
        left, top, right, bottom = (max(0, round(side)) for side in self)
        return slice(top, bottom), slice(left, right)


def opposite(side: int) -> int:
    return (side + 2) % 4


def sized(left: float, top: float, width: float, height: float) -> Rect:
    return Rect(float(left), float(top), float(left + width), float(top + height))


def union(rects: Iterable[Rect]) -> Rect:
    lefts, tops, rights, bottoms = zip(*rects, strict=True)
    return Rect(min(lefts), min(tops), max(rights), max(bottoms))


def carried(rect: Rect, moves: Sequence[tuple[Rect, Rect]]) -> Rect:
    """Where a rectangle would be, had it moved as its nearest neighbour did. Each move is from and to."""
    if not moves:
        return rect
    start, end = min(moves, key=lambda move: rect.distance(move[0]) + abs(rect.left - move[0].left) / 8)
    return rect.moved(end.left - start.left, end.top - start.top)
