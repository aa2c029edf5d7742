"""How often `match` restores a spoiled page, and how fast: python -m tests.benchmarks.match [--tuning] [--each N]

Each case copies a published template, spoils its files, runs the command, makes the edits in the files that they name,
and draws the page again. The design is the template as it was published.
"""

import argparse
import io
import random
import re
import shutil
import statistics
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from PIL import Image, ImageChops

from tests import pages, releases
from tests.matching import apply_edits, match_json, offline, with_style
from tests.pages import templates

CONDITIONS = ["1x", "2x", "five", "JPEG", "unhinted", "right", "word"]
# Further pages, beside those of templates.py.
OWN_TEMPLATES = {
    "cards": ("startbootstrap-sb-admin-2", "4.1.4", "cards.html"),
    "business": ("startbootstrap-modern-business", "5.0.7", "dist/index.html"),
    "portfolio": ("startbootstrap-stylish-portfolio", "6.0.6", "dist/index.html"),
    "company": ("startbootstrap-small-business", "5.0.6", "dist/index.html"),
    "journal": ("startbootstrap-blog-home", "5.0.9", "dist/index.html"),
}
HELD_OUT = ["portfolio", "company", "journal"]  # docs/measurements.md says how far that holds
TUNING = [name for name in templates.TEMPLATES | OWN_TEMPLATES if name not in HELD_OUT]
TIMEOUT = 45  # the command's default
FORMS = ["attribute", "class rule", "extra rule", "class rule", "extra class rule"]
SPACES = [f"{kind}-{side}" for kind in ("margin", "padding") for side in ("top", "bottom", "left")]
# For each family of defect: what it overrides on one element, and which written declarations it spoils in a rule.
FAMILIES = {
    "spacing": (SPACES, r"margin|padding|gap|gutter|spacer"),
    "font size": (["font-size"], r"font-size"),
    "colour": (["color", "background-color"], r"color$|-bg$|^background$"),
    "radius": (["border-radius"], r"radius"),
    "weight": (["font-weight"], r"font-weight"),
    "size": (["width", "height"], r"^(max-|min-)?(width|height)"),
    "line height": (["line-height"], r"line-height"),
    "border": (["border-top-width", "border-color"], r"^border(-top|-bottom)?(-width)?$|border-width"),
    "letter spacing": (["letter-spacing"], r"letter-spacing"),
}
# The visible elements on which a property shows: each one's tag, its place among such tags, its value and its classes.
SPOILABLE = """(property) => [...document.body.querySelectorAll(':not(svg *)')].filter((element) => {
  const style = getComputedStyle(element)
  const hasText = [...element.childNodes].some((node) => node.nodeType === 3 && node.data.trim())
  const isFilled = style.backgroundColor.startsWith('rgb(')
  if (!element.checkVisibility({ opacityProperty: true, visibilityProperty: true }) || !(element.offsetHeight > 1))
    return false
  if (/^(font|line|letter|color)/.test(property)) return hasText
  if (/^(background|border-radius|width|height)/.test(property)) return isFilled || element.matches('img')
  return property.startsWith('border') ? style.borderTopWidth !== '0px' : style.display !== 'inline'
}).map((element) => [
  element.localName,
  [...document.getElementsByTagName(element.localName)].indexOf(element),
  getComputedStyle(element).getPropertyValue(property),
  [...element.classList].map((name) => '.' + CSS.escape(name)).join(''),
])"""
VALUE = re.compile(r"#[0-9a-f]{6}\b|#[0-9a-f]{3}\b|rgb\(\d+, \d+, \d+\)|(?<![\w.-])(-?\d*\.?\d+)(px|rem|em|)(?![\w%.])")


@dataclass
class Defect:
    property: str
    right: str
    wrong: str
    form: str


def spoiled(value, name, rng):
    """A value with one of its numbers or colours changed, in its own unit. None if it has neither."""
    value = "0px" if value == "normal" and name == "letter-spacing" else value
    tokens = [] if re.search(r"var\(|url\(|rgba\(", value) else list(VALUE.finditer(value))
    if not tokens:
        return None
    token = rng.choice(tokens)
    if not token[1]:
        levels = Image.new("RGB", (1, 1), token[0]).getpixel((0, 0))
        new = "#" + bytes(level + rng.randint(12, 60) * (1 if level < 128 else -1) for level in levels).hex()
    elif "weight" in name:
        new = "400" if float(token[1]) > 500 else "700"
    else:
        number, unit = float(token[1]), token[2] or ("px" if token[1] == "0" else "")
        steps = (
            [1, 2]
            if re.search("letter|border(?!.*radius)", name)
            else [2, 3, 4]
            if "font" in name
            else [4, 6, 8, 12, 16, 24]
        )
        step = rng.choice(steps) / (1 if unit == "px" else 16) if unit else rng.choice([0.2, 0.3, 0.5])
        new = f"{number - step if number > 2 * step and rng.random() < 0.5 else number + step:g}{unit}"
    return value[: token.start()] + new + value[token.end() :]


def path_of(name):
    if name not in OWN_TEMPLATES:
        return templates.path_of(name)
    package, version, page = OWN_TEMPLATES[name]
    return releases.npm_package(package, version) / page


def screenshot(tab):
    return Image.open(io.BytesIO(tab.screenshot(full_page=True))).convert("RGB")


@cache
def published(browser, name, form="1x"):
    with templates.open_page(browser, path_of(name), scale=2 if form == "2x" else 1) as tab:
        if form == "unhinted":
            tab.add_style_tag(content="* { text-rendering: geometricPrecision }")
        return screenshot(tab)


class Site:
    """A copy of a template, to spoil."""

    def __init__(self, browser, name, folder, rng):
        self.rng, self.folder = rng, folder
        original = path_of(name)
        shutil.copytree(
            original.parent, folder, ignore=shutil.ignore_patterns("*.map", "libs", "flags", "payments", "svgs")
        )
        self.html = folder / original.name
        self.tab = templates.open_page(browser, self.html)

    def load(self):
        self.tab.goto(self.html.as_uri())
        self.tab.add_style_tag(content=templates.STILL)

    def draw(self):
        self.load()
        return screenshot(self.tab)

    def spoil(self, family, form, before):
        """Writes one visible defect into the files, and returns it with the page's new picture."""
        for _ in range(6):
            found = self._in_rule(family) if form == "class rule" else self._on_element(family, form)
            if not found:
                family = self.rng.choice(list(FAMILIES))
                continue
            defect, path, text = found
            old = path.read_text("utf-8")
            path.write_text(text, "utf-8")
            after = self.draw()
            if after.width == before.width and is_visible(before, after):
                return defect, after
            path.write_text(old, "utf-8")
            self.load()
        return self.spoil("spacing", "attribute", before)

    def _on_element(self, family, form):
        name = self.rng.choice(FAMILIES[family][0])
        if not (choices := self.tab.evaluate(SPOILABLE, name)):
            return None
        tag, index, right, classes = self.rng.choice(choices)
        html = self.html.read_text("utf-8")
        starts = [each.start() for each in re.finditer(rf"(?s)<!--.*?-->|<({tag})[\s>]", html) if each[1]]
        if not (wrong := spoiled(right, name, self.rng)) or index >= len(starts):
            return None
        if form == "attribute":
            html = with_style(html, starts[index], f"{name}: {wrong} !important")
        elif form == "extra class rule" and classes:
            html = html.replace("</head>", f"<style>{classes} {{ {name}: {wrong} !important }}</style>\n</head>")
        else:
            mark, at = f"data-n{self.rng.randrange(10**6)}", starts[index] + len(tag) + 1
            html = f"{html[:at]} {mark}{html[at:]}"
            html = html.replace("</head>", f"<style>[{mark}] {{ {name}: {wrong} !important }}</style>\n</head>")
        return Defect(name, right, wrong, form), self.html, html

    def _in_rule(self, family):
        """Spoils a declaration of a class rule that Chromium says is in use."""
        session, sheets = self.tab.context.new_cdp_session(self.tab), {}
        session.on(
            "CSS.styleSheetAdded",
            lambda event: sheets.update({event["header"]["styleSheetId"]: event["header"]["sourceURL"]}),
        )
        for command in ("DOM.enable", "CSS.enable", "CSS.startRuleUsageTracking"):
            session.send(command)
        choices, texts = [], {}
        for used in session.send("CSS.stopRuleUsageTracking")["ruleUsage"]:
            url = sheets[used["styleSheetId"]]
            if not url.endswith(".css") or not url.startswith("file:"):
                continue
            if url not in texts:
                texts[url] = session.send("CSS.getStyleSheetText", {"styleSheetId": used["styleSheetId"]})["text"]
            rule = texts[url][int(used["startOffset"]) : int(used["endOffset"])]
            for each in (
                re.finditer(r"(?<=[{;])\s*([\w-]+)\s*:\s*([^;}]+)", rule) if re.match(r"[^{@]*\.[^{]*\{", rule) else []
            ):
                if re.search(FAMILIES[family][1], each[1]) and spoiled(each[2], each[1], self.rng):
                    choices.append((url, int(used["startOffset"]) + each.start(2), each[1], each[2]))
        session.detach()
        if not choices:
            return None
        url, at, name, right = self.rng.choice(sorted(choices))
        wrong = spoiled(right, name, self.rng)
        text = texts[url][:at] + wrong + texts[url][at + len(right) :]
        return Defect(name, right, wrong, "class rule"), self.folder / url.split(f"/{self.folder.name}/")[1], text

    def change_word(self, before):
        html = self.html.read_text("utf-8")
        words = [
            each for each in re.finditer(r"\b[A-Za-z]{4,}\b(?=[^<>]*</)", html) if each.start() > html.find("<body")
        ]
        while True:
            word, other = self.rng.choice(words), self.rng.choice(["Lamp", "Everything considered", "Harbour"])
            self.html.write_text(html[: word.start()] + other + html[word.end() :], "utf-8")
            if is_visible(before, self.draw()):
                return Defect("word", word[0], other, "text")


def is_visible(first, second):
    """Whether the size differs, or at least 30 pixels do by 8 levels."""
    return first.size != second.size or sum(ImageChops.difference(first, second).convert("L").histogram()[8:]) >= 30


def is_close(edit, defect):
    """Whether an edit names the defect's property, with a value within 1 px or 4 levels of the right one."""

    def numbers(value):
        for token in VALUE.finditer(value.replace("normal", "0px")):
            if token[1]:
                yield float(token[1]) * (1 if token[2] == "px" or float(token[1]) >= 100 else 16)
            else:
                yield from (level / 4 for level in Image.new("RGB", (1, 1), token[0]).getpixel((0, 0)))

    found, right = list(numbers(edit["to"])), list(numbers(defect.right))
    near = len(found) == len(right) and all(abs(a - b) <= 1 for a, b in zip(found, right, strict=True))
    return edit["property"] == defect.property and near


def make_case(browser, name, condition, seed, folder):
    """A spoiled site, its design's file and its defects."""
    rng = random.Random(f"{name} {condition} {seed}")
    site = Site(browser, name, folder / "site", rng)
    right = picture = published(browser, name)
    form = rng.choice(["1x", "2x", "JPEG", "unhinted"]) if condition in ("right", "word") else condition
    design = folder / ("design.jpg" if form == "JPEG" else "design.png")
    (published(browser, name, form) if form in ("2x", "unhinted") else right).save(design, quality=80, compress_level=1)
    defects = [site.change_word(right)] if condition == "word" else []
    for _ in range({"five": 5, "right": 0, "word": 0}.get(condition, 1)):
        defect, picture = site.spoil(rng.choice([*FAMILIES, "spacing", "colour"]), rng.choice(FORMS), picture)
        defects.append(defect)
    return site, design, defects


def run_case(browser, name, condition, seed, folder):
    site, design, defects = make_case(browser, name, condition, seed, folder)
    right = published(browser, name)
    started = time.monotonic()
    result = match_json(site.folder, site.html.name, design, env=offline(folder), timeout=TIMEOUT)
    seconds, edits = time.monotonic() - started, result.get("edits", [])
    apply_edits(site.folder, edits)
    # Chromium now and then draws the same files a little differently, so a mismatch is drawn once more.
    restored = bool(edits) and (site.draw() == right or site.draw() == published.__wrapped__(browser, name))
    site.tab.close()
    close = [edit for edit in edits if any(is_close(edit, defect) for defect in defects)]
    if restored:  # then a value in another unit, such as 1.5 for 30px, is right too
        close = [edit for edit in edits if any(edit["property"] == defect.property for defect in defects)]
    wrong = 0 if restored else len(edits) - len(close)
    good = {"right": not edits, "word": not edits, "JPEG": bool(close), "unhinted": bool(close)}.get(
        condition, restored
    )
    print(f"{'ok  ' if good else 'MISS'} {name} {condition} {seed}: {seconds:.1f} s, {wrong} wrong", flush=True)
    if not good or wrong:
        print("    ", defects, [(edit["selector"], edit["property"], edit["from"], edit["to"]) for edit in edits])
        print("    ", result.get("error") or result["differences"][:2], flush=True)
    return {"condition": condition, "good": good, "edits": len(edits), "wrong": wrong, "seconds": seconds}


def run_cases(names, each):
    with pages.open_chromium() as browser:
        for seed in range(each):
            for name in names:
                for condition in CONDITIONS:
                    with tempfile.TemporaryDirectory() as folder:
                        yield run_case(browser, name, condition, seed, Path(folder))


def rows(names=HELD_OUT, each=4):
    """Name, figure and the most that is allowed."""
    cases = list(run_cases(names, each))

    def missed(title, *conditions):
        some = [case for case in cases if case["condition"] in conditions]
        count = sum(not case["good"] for case in some)
        return f"match, {title}: {count} of {len(some)}", count / len(some)

    wrong, edits = (sum(case[name] for case in cases) for name in ("wrong", "edits"))
    return [
        (*missed("one defect at 1x or 2x, not restored to the pixel", "1x", "2x"), 0.08),
        (f"match, wrong edits: {wrong} of {edits}", wrong / edits, 0.02),
        (*missed("five defects, not restored in one run", "five"), 0.334),
        (*missed("JPEG or unhinted, not within 1 px or 4 levels", "JPEG", "unhinted"), 0.2),
        (*missed("right page or changed word, given an edit", "right", "word"), 0),
        (
            "match, one defect at 1x: median, s",
            statistics.median(case["seconds"] for case in cases if case["condition"] == "1x"),
            5,
        ),
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--tuning", action="store_true", help="use the templates that match was tuned on")
    parser.add_argument("--each", type=int, default=4, help="cases for each template and condition")
    options = parser.parse_args()
    table = rows(TUNING if options.tuning else HELD_OUT, options.each)
    print("\n| | Figure | At most |\n|---|---|---|")
    for title, figure, most in table:
        print(f"| {title} | {figure:.3f} | {most} |")
