"""Renders the templates as designs and as pages with one seeded defect, and judges what `measure` says."""

import json
import subprocess
import zlib

from PIL import Image, ImageChops

from tests import releases
from tests.pages import templates

SPOIL = (templates.HERE / "defects.js").read_text().partition("export ")[2]
BY_EYE = (templates.HERE / "by-eye.js").read_text().partition("export ")[2]
HELD_OUT = ["post", "item", "casual", "age"]  # a page that the method is changed for leaves this list
TUNING = [name for name in templates.TEMPLATES | templates.FURTHER if name not in HELD_OUT]
KINDS = [
    *("digit", "word", "ink", "fill", "borderColour", "size", "weight", "spacing"),
    *("lineHeight", "margin", "padding", "border", "radius", "hidden", "removed", "photo"),
]
# The design's scale and format. The page is always a PNG at 1x.
CONDITIONS = {"1x": (1, "png"), "2x": (2, "png"), "1.5x": (1.5, "png"), "2x JPEG": (2, "jpg"), "1x JPEG": (1, "jpg")}
NEAR, NEXT = 8, 64  # px from its element within which a line must lie, and a shift must begin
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
            source = templates.HERE / name if name.endswith(".html") else templates.path_of(name)
            with templates.open_page(self.browser, source, width, scale=scale) as tab:
                tab.add_style_tag(content=f"video {{ visibility: hidden }} {css}")  # no two pictures catch one frame
                value = tab.evaluate(script, argument)
                tab.screenshot(path=path, full_page=True)
            returned.write_text(json.dumps(value))
        return path, json.loads(returned.read_text())

    def design(self, name, condition="1x", width=1280):
        scale, suffix = CONDITIONS[condition]
        path, _ = self.render(name, scale, width)
        return saved_as(path, suffix)

    def by_eye(self, name, seed=1):
        """The page with most of its lengths and colours a little off."""
        return self.render(name, script=BY_EYE, argument=zlib.crc32(f"{name}{seed}".encode()))[0]

    def moved_cards(self):
        """Six cards, and a JPEG of them on another background, 160 px away and with wider gaps."""
        css = "body { background: #f5f5f5 } main { gap: 56px; padding: 280px 0 0 260px }"
        return self.design("cards.html"), saved_as(self.render("cards.html", css=css)[0], "jpg")

    def spoiled(self, name, kind, seed=0):
        """The page's picture and its defect, or None if the defect cannot be seen or suits no element."""
        argument = {"kind": kind, "seed": zlib.crc32(f"{name}{kind}{seed}".encode())}
        path, defect = self.render(name, script=SPOIL, argument=argument)
        return (path, defect) if defect and is_visible(self.design(name), path) else None


def saved_as(path, suffix):
    if not (saved := path.with_suffix(f".{suffix}")).exists():
        Image.open(path).convert("RGB").save(saved, quality=80)
    return saved


def is_visible(design, page):
    one, other = (Image.open(path).convert("RGB") for path in (design, page))
    return one.size != other.size or max(most for _, most in ImageChops.difference(one, other).getextrema()) >= VISIBLE


def measure(pairs):
    """The comparison of each pair of files, with its text and times."""
    return run_script("measure.js", pairs)


def run_script(name, pairs, *arguments):
    command = [releases.tools() / "node", templates.HERE / name, releases.release(releases.NEWEST), *arguments]
    return json.loads(subprocess.check_output(command, input=json.dumps(pairs, default=str), text=True))


def finds(result, defect):
    """Whether a line lies on the spoiled element, or a shift begins at it. The page is the first picture."""

    def touches(one, other, reach):
        return all(-one[axis + 2] - reach < one[axis] - other[axis] < other[axis + 2] + reach for axis in (0, 1))

    places = [defect[side] for side in ("box", "otherBox") if defect[side][3]]  # a removed element has no box
    return any(
        touches(box, place, NEXT if each["kind"] == "shift" else NEAR)
        for each in result["differences"]
        for box in [each["box"], *each.get("repeats", [])]
        for place in places
    )


def invents_colour(result, defect):
    return "colours" not in defect and any("colours" in each for each in result["differences"])


def colour_error(result, defect):
    """In levels of 255, for the difference that comes closest. None if no colour was given, or none is known."""

    def levels(colours):
        return bytes.fromhex("".join(colours).replace("#", ""))

    wanted = levels(reversed(defect.get("colours", [])))
    given = [levels(each["colours"]) for each in result["differences"] if wanted and "colours" in each]
    return min((max(abs(a - b) for a, b in zip(wanted, one, strict=True)) for one in given), default=None)
