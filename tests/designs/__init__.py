"""Designs that no browser drew, for `match`. Each layout is drawn by satori and resvg, and also written as a page."""

import json
import shutil
from html import escape
from pathlib import Path

from PIL import Image

from tests import releases
from tests.designs.layouts import LAYOUTS

_PACKAGES = [
    "satori@0.64",
    "@resvg/resvg-js@2.6",
    *(f"@fontsource/{name}@5" for name in ("inter", "poppins", "karla", "noto-sans-sc")),
]
_UNITLESS = ("font-weight", "flex-grow")
WEIGHTS = (300, 400, 500, 600, 700)
FORMS = {"1x": (1, "png"), "2x": (2, "png"), "JPEG": (1, "jpg")}


def _tools():
    def fill(folder):
        (folder / "package.json").write_text("{}")
        releases.run(releases.tools(), "npm", "install", "--silent", "--no-package-lock", *_PACKAGES, cwd=folder)

    return releases.cached("design-tools", fill)


def _font_files(family):
    name = family.lower().replace(" ", "-")
    subset = "chinese-simplified" if name.endswith("-sc") else "latin"
    folder = _tools() / "node_modules/@fontsource" / name / "files"
    return {weight: folder / f"{name}-{subset}-{weight}-normal.woff" for weight in WEIGHTS}


def _css_value(name, value):
    return f"{value}px" if isinstance(value, int | float) and name not in _UNITLESS else str(value)


def export(name, form, folder):
    """Draws a layout in one of the FORMS, and returns the file."""
    layout, (scale, suffix) = LAYOUTS[name], FORMS[form]

    def element(node):
        kind, *children = node
        style = {_camel_case(key): _css_value(key, value) for key, value in layout.styles[kind].items()}
        inner = children[0] if children and isinstance(children[0], str) else [*map(element, children)]
        return {
            "type": "div",
            "props": {"style": {"display": "flex", "boxSizing": "border-box"} | style, "children": inner},
        }

    fonts = [
        {"name": layout.font, "weight": weight, "path": str(path)} for weight, path in _font_files(layout.font).items()
    ]
    png = folder / f"{name}-{form}.png"
    job = {"tree": element(layout.tree), "size": layout.size, "scale": scale, "fonts": fonts, "file": str(png)}
    script = Path(__file__).with_name("draw.mjs")
    releases.run(releases.tools(), "node", script, cwd=_tools(), input=json.dumps(job))
    if suffix == "jpg":
        Image.open(png).convert("RGB").save(png.with_suffix(".jpg"), quality=80)
    return png.with_suffix(f".{suffix}")


def _camel_case(name):
    first, *others = name.split("-")
    return first + "".join(map(str.title, others))


def write_page(name, file, changes=None):
    """Writes a layout as a page. `changes` replaces declarations, as {class: {property: value}}."""
    layout = LAYOUTS[name]
    rules = ["body { margin: 0 } div { display: flex; box-sizing: border-box }"]
    for weight, path in _font_files(layout.font).items():
        if not (file.parent / path.name).exists():
            shutil.copyfile(path, file.parent / path.name)
        rules.append(f"@font-face {{ font-family: '{layout.font}'; font-weight: {weight}; src: url({path.name}) }}")
    for kind, style in layout.styles.items():
        declarations = style | (changes or {}).get(kind, {})
        rules.append(
            f".{kind} {{ {'; '.join(f'{key}: {_css_value(key, value)}' for key, value in declarations.items())} }}"
        )

    def html(node):
        if isinstance(node, str):
            return escape(node)
        return f'<div class="{node[0]}">{"".join(map(html, node[1:]))}</div>'

    file.write_text(
        "<!doctype html><meta charset=utf-8><style>\n" + "\n".join(rules) + f"\n</style>{html(layout.tree)}"
    )
    return file
