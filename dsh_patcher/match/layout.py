"""What the page shows, as page/layout.js reads it. A list of four is by side, or by corner from the top left."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from dsh_patcher.match.geometry import OUTWARD, Rect, opposite


@dataclass(frozen=True)
class Font:
    family: str
    size: float
    weight: int
    slant: str
    spacing: float


@dataclass(eq=False)
class Element:
    index: int
    parent: "Element | None"
    selector: str
    rect: Rect
    is_picture: bool
    is_filled: bool  # with a colour, an image or a shadow
    fill: list[float]  # with an alpha, as every colour here
    is_broken: bool  # an image that did not load
    padding: list[float]
    borders: list[float]
    border_colours: list[list[float]]
    radii: list[float]
    font: Font
    ascent: float
    descent: float
    colour: list[float]
    line_height: float
    line_height_scales: bool  # with the font size
    align: str

    def lineage(self) -> Iterator["Element"]:
        """Itself, and then its ancestors."""
        element: Element | None = self
        while element:
            yield element
            element = element.parent

    def branch_from(self, other: "Element") -> Rect | None:
        """The rectangle of its outermost wrapper that does not hold the other."""
        shared = set(other.lineage())
        own = [each for each in self.lineage() if each not in shared]
        return own[-1].rect if own else None

    def border_rect(self, side: int) -> Rect:
        inner = self.rect[side] - OUTWARD[side] * self.borders[side]
        return Rect(*map(round, self.rect.with_side(opposite(side), inner)))


@dataclass(eq=False)
class Piece:
    """The text of one element on one line."""

    element: Element
    block: Element  # whose lines it is in
    text: str
    edges: list[float]  # where each character starts, and the last ends
    top: float
    bottom: float
    order: float = 0  # in the document, among the elements' indexes

    @property
    def rect(self) -> Rect:
        return Rect(min(self.edges), self.top, max(self.edges), self.bottom)

    @property
    def baseline(self) -> Rect:
        return self.rect._replace(top=self.top + self.element.ascent, bottom=self.top + self.element.ascent)


@dataclass
class Layout:
    elements: list[Element]
    pieces: list[Piece]
    width: float  # as far as it scrolls
    height: float


def parse_layout(data: dict[str, Any], origin: tuple[float, float] = (0, 0)) -> Layout:
    x, y = origin
    elements: list[Element] = []
    for index, each in enumerate(data["elements"]):
        parent = None if each["parent"] is None else elements[each["parent"]]
        parsed = {"parent": parent, "rect": Rect(*each["rect"]).moved(-x, -y), "font": Font(**each["font"])}
        elements.append(Element(index, **each | parsed))
    pieces = []
    for each in data["pieces"]:
        owners = {name: elements[each[name]] for name in ("element", "block")}
        place = {"edges": [edge - x for edge in each["edges"]], "top": each["top"] - y, "bottom": each["bottom"] - y}
        pieces.append(Piece(**each | owners | place))
    return Layout(elements, pieces, data["width"], data["height"])
