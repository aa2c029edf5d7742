"""Draws named elements with Pillow. Where pages.py lists a trait of an element, that value is used."""

from collections import defaultdict
from collections.abc import Collection
from io import BytesIO
from typing import Any

from PIL import Image, ImageDraw, ImageFont

from dsh_patcher.evaluation.pages import HEIGHT, ITEMS, WIDTH, Item

SCALE = 2  # Pillow does not smooth the edges of shapes, so draw large and shrink
INK, MUTED, LINE, PAPER = "#0f172a", "#64748b", "#dbe2ea", "#f6f8fb"
SIDES_AND_TURN = {"square": (4, 0), "triangle": (3, 0), "diamond": (4, 45), "hexagon": (6, 0), "circle": (64, 0)}


class Canvas:
    def __init__(self, page: str, defects: Collection[Item]) -> None:
        self.traits: dict[str, dict[str, Any]] = defaultdict(dict)
        for item in ITEMS[page]:
            self.traits[item.element][item.trait] = item.defect if item in defects else item.design
        self.bounds: dict[str, list[tuple[float, ...]]] = defaultdict(list)
        self.image = Image.new("RGB", (WIDTH * SCALE, HEIGHT * SCALE), PAPER)
        self._pen = ImageDraw.Draw(self.image)

    def box(self, x: float, y: float, width: float, name: str = "", **style: Any) -> None:
        style = {"fill": "white", "radius": 0, "border": None, **style, **self.traits[name]}
        right, bottom = x + width, y + style["height"]
        corners = (x * SCALE, y * SCALE, right * SCALE - 1, bottom * SCALE - 1)
        self._pen.rounded_rectangle(corners, style["radius"] * SCALE, style["fill"], style["border"], SCALE)
        self.bounds[name].append((x, y, right, bottom))

    def text(self, x: float, y: float, name: str = "", anchor: str = "lm", **style: Any) -> None:
        style = {"size": 16, "ink": INK, "weight": "regular", **style, **self.traits[name]}
        font = ImageFont.load_default(style["size"] * SCALE)
        stroke = style["size"] * SCALE / 36 if style["weight"] == "bold" else 0  # the bundled font has no bold face
        at = (x * SCALE, y * SCALE)
        self._pen.text(at, style["text"], style["ink"], font, anchor, stroke_width=stroke)
        self.bounds[name].append(tuple(edge / SCALE for edge in self._pen.textbbox(at, style["text"], font, anchor)))

    def icon(self, x: float, y: float, reach: float, name: str = "", **style: Any) -> None:
        style = {"shape": "circle", **style, **self.traits[name]}
        sides, turn = SIDES_AND_TURN[style["shape"]]
        self._pen.regular_polygon((x * SCALE, y * SCALE, reach * SCALE), sides, turn, style["fill"])
        self.bounds[name].append((x - reach, y - reach, x + reach, y + reach))

    def button(self, x: float, y: float, width: float, name: str = "", **style: Any) -> None:
        style = {"height": 44, "radius": 8, "ink": "white", "size": 17, **style, **self.traits[name]}
        self.box(x, y, width, name, **style)
        self.text(x + width / 2, y + style["height"] / 2, name, "mm", **style)

    def png(self) -> bytes:
        buffer = BytesIO()
        self.image.reduce(SCALE).save(buffer, "PNG")
        return buffer.getvalue()
