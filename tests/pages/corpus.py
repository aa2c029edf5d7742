"""Renders the templates as designs, and as pages with one seeded defect each."""

import json
import zlib

from PIL import Image, ImageChops

from tests.pages import templates

SPOIL = (templates.HERE / "defects.js").read_text().partition("export ")[2]
TUNING = [*templates.TUNING, *templates.HELD_OUT]  # `measure` was changed for all of these
HELD_OUT = ["freelancer", "blog", "grayscale", "shop"]
KINDS = [
    *("digit", "word", "ink", "fill", "borderColour", "size", "weight", "spacing"),
    *("lineHeight", "margin", "padding", "border", "radius", "hidden", "removed", "photo"),
]
# The design's scale and format. The page is always a PNG at 1x.
CONDITIONS = {"1x": (1, "png"), "2x": (2, "png"), "1.5x": (1.5, "png"), "2x JPEG": (2, "jpg"), "1x JPEG": (1, "jpg")}
VISIBLE = 4  # levels of 255 by which some pixel must change


class Corpus:
    """Renders into a folder, and reuses what is there."""

    def __init__(self, browser, folder):
        self.browser, self.folder = browser, folder

    def render(self, name, scale=1, width=1280, css="", script="null", argument=None):
        """The picture of a template after some CSS and a script, and what the script returned."""
        path = self.folder / f"{name}-{width}-{scale}x-{zlib.crc32(repr((css, script, argument)).encode()):x}.png"
        returned = path.with_suffix(".json")
        if not returned.exists():
            with templates.open_page(self.browser, templates.path_of(name), width, scale=scale) as tab:
                tab.add_style_tag(content=css or " ")
                value = tab.evaluate(script, argument)
                tab.screenshot(path=path, full_page=True)
            returned.write_text(json.dumps(value))
        return path, json.loads(returned.read_text())

    def design(self, name, condition="1x", width=1280):
        scale, suffix = CONDITIONS[condition]
        path, _ = self.render(name, scale, width)
        saved = path.with_suffix(f".{suffix}")
        if not saved.exists():
            Image.open(path).convert("RGB").save(saved, quality=80)
        return saved

    def spoiled(self, name, kind, seed=0):
        """The page's picture and its defect, or None if the defect cannot be seen or suits no element."""
        argument = {"kind": kind, "seed": zlib.crc32(f"{name}{kind}{seed}".encode())}
        path, defect = self.render(name, script=SPOIL, argument=argument)
        return (path, defect) if defect and is_visible(self.design(name), path) else None


def is_visible(design, page):
    one, other = (Image.open(path).convert("RGB") for path in (design, page))
    return one.size != other.size or max(most for _, most in ImageChops.difference(one, other).getextrema()) >= VISIBLE
