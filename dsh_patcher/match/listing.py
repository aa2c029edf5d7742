"""The list of differences as the user gets it: alike ones joined, as data, and numbered on a picture."""

import io
import os
from pathlib import Path
from typing import Any

from PIL import Image, ImageDraw

from dsh_patcher.match.geometry import Rect
from dsh_patcher.match.pictures import Picture
from dsh_patcher.match.things import Difference, Measures, agree

_MARK = "#e6007e"
_PLACE = ("left", "top")


def with_alike(differences: list[Difference]) -> list[Difference]:
    """Elements of one name that differ in one way are one entry. So are shapes that differ only in their place."""
    entries: list[Difference] = []
    for each in differences:
        if first := next((entry for entry in entries if _are_alike(entry, each)), None):
            first.alike.append(each)
        else:
            entries.append(each)
    return entries


def _are_alike(first: Difference, second: Difference) -> bool:
    skipped = _PLACE if first.kind in ("added", "missing") else ()
    sides = (first.page, second.page), (first.design, second.design)
    return (first.kind, _selector(first)) == (second.kind, _selector(second)) and all(
        _agree(*side, skipped) for side in sides
    )


def _agree(first: Measures, second: Measures, skipped: tuple[str, ...]) -> bool:
    return first.keys() == second.keys() and all(
        agree(name, first[name], second[name]) for name in first if name not in skipped
    )


def _selector(difference: Difference) -> str:
    return difference.element.selector if difference.element else ""


def as_data(difference: Difference, scale: float) -> dict[str, Any]:
    def region(rect: Rect) -> list[int]:
        left, top, right, bottom = (max(0, round(side * scale)) for side in rect)
        return [left, top, max(1, right - left), max(1, bottom - top)]

    def place(each: Difference) -> dict[str, Any]:
        regions = {"region": region(each.page_rect), "design_region": region(each.design_rect)}
        return {"selector": _selector(each), "text": each.text[:60], **regions}

    page, design = difference.page, difference.design
    data = place(difference) | {"kind": difference.kind or _kind(design), "page": page, "design": design}
    if data["kind"] == "shift":
        steps = [
            sum(design[name] - page[name] for name in names if name in design)
            for names in (("gap-left", "left"), ("gap-above", "top"))
        ]
        data["by"] = [round(step * scale) for step in steps]
    if data["kind"] in ("fill", "ink"):
        data["colours"] = [*page.values(), *design.values()]
    approximate = sorted(difference.approximate & design.keys())
    return data | {"approximate": approximate, "near": difference.near, "alike": [*map(place, difference.alike)]}


def _kind(measures: Measures) -> str:
    if measures.keys() <= {"gap-left", "gap-above", *_PLACE}:
        return "shift"
    if all(name.endswith("radius") for name in measures):
        return "corners"
    return {"background-color": "fill", "color": "ink"}.get(" ".join(measures), "changed")


def save_pictures(page: Picture, design: Picture, differences: list[dict[str, Any]], paths: list[Path]) -> None:
    """Each is put in place by a rename, so that a link in the folder is never written through."""
    paths[0].parent.mkdir(parents=True, exist_ok=True)
    screenshot = Image.fromarray(page.pixels)
    for path, image in zip(paths, (screenshot, _side_by_side(screenshot, design, differences)), strict=True):
        image.save(png := io.BytesIO(), "PNG", compress_level=1)
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            with draft.open("xb") as file:
                file.write(png.getvalue())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def _side_by_side(page: Image.Image, design: Picture, differences: list[dict[str, Any]]) -> Image.Image:
    """The page on the left and the design on the right, with each difference boxed and numbered on both."""
    scale, shown = design.scale, Image.fromarray(design.pixels)
    right = page.width + round(24 * scale)
    sheet = Image.new("RGB", (right + shown.width, max(page.height, shown.height)), "#808080")
    sheet.paste(page)
    sheet.paste(shown, (right, 0))
    pen, size = ImageDraw.Draw(sheet), round(22 * scale)
    for number, each in enumerate(differences, 1):
        for start, (left, top, width, height) in ((0, each["region"]), (right, each["design_region"])):
            frame = Rect(left, top, left + width, top + height).moved(start, 0).grown(size / 6)
            pen.rectangle(frame, outline=_MARK, width=round(1.5 * scale))
            x, y = min(frame.right + size / 2, sheet.width - size), max(frame.top, size / 2)
            pen.circle((x, y), size / 2, _MARK)
            pen.text((x, y), str(number), "white", font_size=size * 0.7, anchor="mm")
    return sheet
