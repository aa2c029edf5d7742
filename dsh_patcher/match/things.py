"""What is found in both pictures, and what is reported of it."""

from dataclasses import dataclass, field
from typing import Any, Literal

from PIL import ImageColor

from dsh_patcher.match import tolerances
from dsh_patcher.match.geometry import Rect, carried
from dsh_patcher.match.layout import Element

Measures = dict[str, Any]  # under CSS's names; lengths in CSS px, and colours as hex
_FINE = {"font-size": tolerances.FONT_SIZE, "letter-spacing": tolerances.LETTER_SPACING, "line-height": 0.5}  # px


@dataclass
class Difference:
    element: Element | None
    page_rect: Rect
    design_rect: Rect
    page: Measures = field(default_factory=dict)
    design: Measures = field(default_factory=dict)
    kind: str = ""  # empty if the measures say it all
    text: str = ""
    approximate: set[str] = field(default_factory=set)  # the names of the design's measures that are rough
    near: dict[str, str] | None = None  # for what is only in the design: the nearest `text`, and its `side` of that
    alike: list["Difference"] = field(default_factory=list)  # the others that differ in the same way

    def note(self, name: str, page: Any, design: Any) -> None:
        self.page[name], self.design[name] = page, design


@dataclass(eq=False)
class Thing:
    """A block of text, a box or a picture, with its place on both sides."""

    role: Literal["text", "box", "picture"]
    difference: Difference  # its measures may stay empty
    page_ink: Rect  # what is drawn, which is less than a text's line boxes or an icon's frame
    design_ink: Rect
    order: float | None = None  # in the document, for text, which may come after its element's children

    @property
    def page(self) -> Rect:
        return self.difference.page_rect

    @property
    def design(self) -> Rect:
        return self.difference.design_rect

    @property
    def element(self) -> Element:
        assert self.difference.element
        return self.difference.element

    def moved(self, side: int) -> float:
        return self.design[side] - self.page[side]

    def centre_moved(self, axis: int) -> float:
        return self.design.centre[axis] - self.page.centre[axis]

    def growth(self, axis: int) -> float:
        return self.design.length(axis) - self.page.length(axis)


def in_design(rect: Rect, things: list[Thing]) -> Rect:
    """Where a part of the page would be in the design."""
    return carried(rect, [(thing.page_ink, thing.design_ink) for thing in _guides(things)])


def in_page(rect: Rect, things: list[Thing]) -> Rect:
    return carried(rect, [(thing.design_ink, thing.page_ink) for thing in _guides(things)])


def _guides(things: list[Thing]) -> list[Thing]:
    """Text is surest, since an icon or a line may have been taken for its twin."""
    return [thing for thing in things if thing.role == "text"] or things


def place_of(rect: Rect) -> Measures:
    return {"left": px(rect.left), "top": px(rect.top), "width": px(rect.width), "height": px(rect.height)}


def px(length: float, step: float = 1) -> float:
    """A length with no more digits than it was measured to."""
    rounded = round(round(float(length) / step) * step, 2)
    return int(rounded) if rounded == int(rounded) else rounded


def agree(name: str, first: Any, second: Any) -> bool:
    """Whether two values of a measure could both be readings of one."""
    if name.endswith("color") and "none" not in (first, second):
        most = tolerances.FILL if name == "background-color" else tolerances.TEXT_COLOUR
        return all(
            abs(one - other) <= most for one, other in zip(*map(ImageColor.getrgb, (first, second)), strict=True)
        )
    if isinstance(first, int | float) and isinstance(second, int | float):
        return abs(first - second) <= _FINE.get(name, 1)
    return bool(first == second)
