"""Words the differences that `match` found, one to a line."""

import json
import re
from typing import Any

_Difference = dict[str, Any]
_MOST_LINES, _MOST_CHARACTERS, _MOST_PLACES = 60, 12_000, 12
_SAID_FIRST = ("text", "lines", "left", "top", "width", "height")
_SPOKEN = {"gap-above": "gap above", "gap-left": "gap left", "longest-line": "longest line"}


def numbered(differences: list[_Difference], scale: float, in_full: bool) -> list[str]:
    lines: list[str] = []
    for number, difference in enumerate(differences, 1):
        if not in_full and (number > _MOST_LINES or len("".join(lines)) > _MOST_CHARACTERS):
            top = round(difference["design_region"][1] / scale)
            return [*lines, f"{len(differences) - len(lines)} more, from y={top} down, were cut. -v lists them all."]
        lines.append(f"{number}. {_cause(difference) or _line(difference, scale)}")
    return lines


def _cause(difference: _Difference) -> str | None:
    kind, page, design = difference["kind"], difference["page"], difference["design"]
    if kind == "notLoaded":
        return f"These did not load: {_some([_quoted(address[-80:]) for address in page['addresses']], 4)}."
    if kind == "overflow":
        widest = _name(difference)
        return f"The page is {page['width']} px wide in a window of {design['width']}. {widest} reaches furthest."
    if kind != "font":
        return None
    drawn = _one_line(page["font-family"])
    if design["font-family"]:
        return f"The font {_one_line(design['font-family'])} did not load, so the page is drawn in {drawn}."
    names = [*dict.fromkeys(map(_name, [difference, *difference["alike"]]))]
    return f"The design has another typeface than {drawn}, in {_some(names, 3)}. Sizes there are rough."


def _line(difference: _Difference, scale: float) -> str:
    kind, page, design = difference["kind"], difference["page"], difference["design"]
    alike = f" ({len(difference['alike']) + 1} alike)" if difference["alike"] else ""
    if kind == "added":
        return f"only in the design{alike}   {_description(difference, design, 'design_region', scale)}"
    label = _name(difference) + (alike or (difference["text"] and f" {_quoted(difference['text'], 40)}"))
    if kind == "missing":
        return f"{label}   only in the page   {_description(difference, page, 'region', scale)}"
    changes = "; ".join(
        f"{_SPOKEN.get(name, name)} {_value(name, page)} -> {_rough(difference, name)}{_value(name, design)}"
        for name in page | design
    )
    if kind == "shape":
        changes = f"a shape in it: {changes}"
    zoom = f"   region={difference['region']}" if kind == "shape" or "picture" in design else ""
    return f"{label}   {changes}{zoom}"


def _description(difference: _Difference, measures: dict[str, Any], region: str, scale: float) -> str:
    """Something that is on one side only: what it is, where, and how it looks."""
    regions = [[round(length / scale) for length in each[region]] for each in (difference, *difference["alike"])]
    places = _some([f"{x},{y}" for x, y, *_ in regions], _MOST_PLACES, " and ")
    if "text" in measures:
        what = f"text {_value('lines' if 'lines' in measures else 'text', measures)}"
    else:
        what = "a box" if any(name.startswith("background") for name in measures) else "a shape"
    parts = [f"{what}, {regions[0][2]}x{regions[0][3]} at {places}"]
    parts += [f"{name} {_rough(difference, name)}{measures[name]}" for name in measures if name not in _SAID_FIRST]
    if near := difference["near"]:
        parts.append(f"{near['side']} {_quoted(near['text'], 40)}")
    return "; ".join(parts) + ("" if "text" in measures else f"   region={difference[region]}")


def _some(items: list[str], most: int, between: str = ", ") -> str:
    return between.join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def _rough(difference: _Difference, name: str) -> str:
    return "about " if name in difference["approximate"] else ""


def _value(name: str, measures: dict[str, Any]) -> str:
    value = measures.get(name, "none")
    if name in ("text", "lines"):
        return _quoted(" | ".join(value) if name == "lines" else value, 600)
    return str(value)


def _name(difference: _Difference) -> str:
    """Without CSS's escapes, as the classes stand in the source."""
    return _one_line(re.sub(r"\\3(\d) |\\(.)", r"\1\2", difference["selector"]))


def _quoted(text: str, most: int = 160) -> str:
    return json.dumps(_one_line(text, most), ensure_ascii=False)


def _one_line(text: str, most: int = 160) -> str:
    """Text from the page or the design, bounded, and with nothing that could start a line or drive a terminal."""
    printable = " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())
    return printable if len(printable) <= most else f"{printable[: most - 3]}..."
