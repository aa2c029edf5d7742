"""Renders the templates as designs and as pages with one seeded defect, and judges what `measure` says."""

import json
import subprocess
import zlib

from PIL import Image, ImageChops

from tests import releases
from tests.pages import templates

SPOIL = (templates.HERE / "defects.js").read_text().partition("export ")[2]
HELD_OUT = ["post", "item", "casual", "age"]  # a page that the method is changed for leaves this list
TUNING = [name for name in templates.TEMPLATES | templates.FURTHER if name not in HELD_OUT]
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


def measure(pairs, pixelmatch=None):
    """The comparison of each pair of files, with its text and times."""
    command = [releases.tools() / "node", templates.HERE / "measure.js", releases.release(releases.NEWEST)]
    command += [pixelmatch] if pixelmatch else []
    return json.loads(subprocess.check_output(command, input=json.dumps(pairs, default=str), text=True))


def finds(result, defect):
    """Whether a difference lies on the spoiled element, or says that content moved. The page is the first picture."""

    def touches(one, other):
        return all(-one[axis + 2] - 8 < one[axis] - other[axis] < other[axis + 2] + 8 for axis in (0, 1))

    differences = result["differences"]
    boxes = [box for each in differences for box in [each["box"], *each.get("repeats", [])]]
    moved = any(each["kind"] in ("shift", "extra", "cutOff") for each in differences)
    return moved or any(touches(box, defect[side]) for box in boxes for side in ("box", "otherBox"))


def invents_colour(result, defect):
    return "colours" not in defect and any("colours" in each for each in result["differences"])


def colour_error(result, defect):
    """In levels of 255, for the difference that comes closest. None if no colour was given, or none is known."""

    def levels(colours):
        return bytes.fromhex("".join(colours).replace("#", ""))

    wanted = levels(reversed(defect.get("colours", [])))
    given = [levels(each["colours"]) for each in result["differences"] if wanted and "colours" in each]
    return min((max(abs(a - b) for a, b in zip(wanted, one, strict=True)) for one in given), default=None)
