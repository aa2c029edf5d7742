"""What is read on each page: the designed values, and the defects that replace some of them."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import NamedTuple

WIDTH, HEIGHT = 1200, 750
SHAPES = ("circle", "square", "triangle", "diamond", "hexagon")


class Form(StrEnum):
    NUMBER = auto()
    COLOUR = auto()
    WORD = auto()
    TEXT = auto()


class Level(StrEnum):
    EASY = auto()
    MEDIUM = auto()
    HARD = auto()
    DECOY = auto()


class Trait(NamedTuple):
    category: str
    form: Form
    wording: str
    words: tuple[str, ...] = ()


TRAITS = {
    "size": Trait("typography", Form.NUMBER, "font size in px"),
    "weight": Trait("typography", Form.WORD, "font weight", ("regular", "bold")),
    "gap": Trait("spacing", Form.NUMBER, "gap between neighbours in px"),
    "height": Trait("spacing", Form.NUMBER, "height in px"),
    "ink": Trait("colour", Form.COLOUR, "text colour in hex"),
    "fill": Trait("colour", Form.COLOUR, "fill colour in hex"),
    "shape": Trait("artwork", Form.WORD, "shape", SHAPES),
    "count": Trait("artwork", Form.NUMBER, "how many there are"),
    "radius": Trait("artwork", Form.NUMBER, "corner radius in px"),
    "text": Trait("copy", Form.TEXT, "exact text"),
}


@dataclass(frozen=True)
class Item:
    """One value for the model to read. Some have no defect, so that a question does not reveal where defects are."""

    element: str
    trait: str
    design: int | str
    defect: int | str | None = None
    level: Level = Level.DECOY

    @property
    def label(self) -> str:
        trait = TRAITS[self.trait]
        return f"{self.element}, {trait.wording}" + (f" ({' or '.join(trait.words)})" if trait.words else "")


# The first item of a page is the known fact: an answer that misreads it did not come from looking.
ITEMS = {
    "landing": (
        Item("brand name at the top left", "text", "Fernway"),
        Item("headline", "size", 54, 40, Level.EASY),
        Item("headline", "weight", "bold"),
        Item("line under the headline", "text", "Try it free for 30 days", "Try it free for 80 days", Level.HARD),
        Item("line under the headline", "size", 22),
        Item("button under the headline", "fill", "#2563eb", "#16a34a", Level.EASY),
        Item("button under the headline", "radius", 8, 16, Level.HARD),
        Item("button under the headline", "height", 52),
        Item("three feature cards", "gap", 24, 48, Level.MEDIUM),
        Item("feature card icons", "shape", "circle", "diamond", Level.MEDIUM),
        Item("feature card icons", "fill", "#f59e0b"),
        Item("logo at the top left", "shape", "hexagon"),
    ),
    "dashboard": (
        Item("brand name at the top left", "text", "Tallymoor"),
        Item("sidebar", "fill", "#0f172a", "#6b21a8", Level.EASY),
        Item("page title", "weight", "bold", "regular", Level.MEDIUM),
        Item("page title", "size", 30),
        Item("four summary cards", "gap", 20, 28, Level.HARD),
        Item("four summary cards", "radius", 10),
        Item("four summary cards", "height", 120),
        Item("figure in the first summary card", "text", "$48,210", "$48,120", Level.MEDIUM),
        Item("chart title", "text", "Revenue by month"),
        Item("chart bars", "count", 9, 6, Level.EASY),
        Item("chart bars", "fill", "#3b82f6", "#6366f1", Level.HARD),
        Item("logo at the top left", "shape", "diamond"),
    ),
    "list": (
        Item("brand name at the top left", "text", "Crewlark"),
        Item("page title", "text", "Team members", "All contacts", Level.EASY),
        Item("page title", "ink", "#0f172a"),
        Item("table rows", "height", 76, 56, Level.EASY),
        Item("table rows", "count", 6),
        Item("names in the first column", "size", 18, 15, Level.HARD),
        Item("names in the first column", "weight", "bold"),
        Item("avatars", "shape", "circle", "square", Level.MEDIUM),
        Item("status badges", "fill", "#bbf7d0", "#fde68a", Level.MEDIUM),
        Item("email addresses", "ink", "#475569", "#8391a7", Level.HARD),
        Item("button above the table", "text", "Invite someone"),
        Item("button above the table", "height", 44),
    ),
    "form": (
        Item("brand name at the top left", "text", "Parcelwick"),
        Item("form title", "size", 30, 42, Level.EASY),
        Item("form title", "text", "Where to?"),
        Item("field labels", "weight", "regular", "bold", Level.HARD),
        Item("field labels", "size", 15),
        Item("input boxes", "height", 44, 52, Level.HARD),
        Item("input boxes", "radius", 6),
        Item("progress dots above the title", "count", 4, 5, Level.MEDIUM),
        Item("progress dots above the title", "gap", 10),
        Item("submit button", "text", "Continue to payment", "Place order", Level.EASY),
        Item("submit button", "fill", "#0f766e"),
        Item("note under the submit button", "ink", "#64748b", "#dc2626", Level.MEDIUM),
    ),
}
PAGES = tuple(ITEMS)
DEFECTS = {page: tuple(item for item in items if item.defect is not None) for page, items in ITEMS.items()}
