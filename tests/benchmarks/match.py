"""How well `match` gives a design's values, and how quickly: python -m tests.benchmarks.match [SEED]

Our own layouts are drawn by a renderer that is no browser, and the published templates by Chromium. The defects are
made in the page, so the design's value is known.
"""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import psutil
from PIL import Image, ImageColor

from dsh_patcher.match import run
from dsh_patcher.match.browser import Source
from dsh_patcher.match.drawing import Wishes
from dsh_patcher.match.ocr import read_lines
from tests import designs, pages
from tests.designs.layouts import LAYOUTS
from tests.machine import COMMAND
from tests.matching import offline
from tests.pages import templates

TEMPLATES = ("post", "item", "pricing", "landing", "personal", "shop")
DEFECTS_PER_DESIGN = 4
LENGTHS = ("margin-top", "margin-left", "gap", "padding", "width", "height", "border-radius", "line-height")
STYLES = ("font-size", "font-weight", "color", "background-color", "border-radius")
CLOSE = {"font-size": 0.5, "font-weight": 100, "background-color": 5, "color": 16, "letter-spacing": 0.25}  # else 1.5
JPEG_TEXT_COLOUR = 32
UNPAINTED = ("page", "list")  # a defect in these shows in another element
# A defect in these shows as a gap, which changes by as much.
AS_GAP = {"margin-top": "gap-above", "margin-left": "gap-left", "gap": "gap-", "padding": "padding-"}
# Marks one element of a template for each property, and returns its value there.
PICK = """([name, along]) => {
  const hasText = (each) => [...each.childNodes].some((node) => node.nodeType === 3 && node.data.trim().length > 5)
  const isFilled = (each) => each.matches('.btn:not([class*=outline]), .card-header, footer[class*=bg-]')
  const suits = name === 'background-color' || name === 'border-radius' ? isFilled : hasText
  const isBlock = (each) => getComputedStyle(each).display === 'block' && each.matches('h1, h2, h3, h5, p')
  const all = [...document.querySelectorAll('body *')].filter((each) => each.checkVisibility() && suits(each))
    .filter((each) => !each.closest('.disabled, .text-gradient'))  // what shows is not the value in their CSS
    .filter((each) => (name !== 'margin-bottom' || isBlock(each) && each.nextElementSibling))
    .filter((each) => name !== 'border-radius' || each.matches('.btn:not(.input-group *)'))
  const element = all[Math.floor(along * all.length)]
  const path = (each) => each.parentElement
    ? `${path(each.parentElement)} > :nth-child(${[...each.parentElement.children].indexOf(each) + 1})` : ':root'
  return element && [path(element), getComputedStyle(element).getPropertyValue(name)]
}"""


class Defect(NamedTuple):
    kind: str  # the class of its elements, or nothing
    name: str
    right: object
    wrong: object


class Case(NamedTuple):
    group: str
    page: Path
    design: Path
    defects: list[Defect]


def spoiled(name, value, chance):
    if name.endswith("color"):
        colour = ImageColor.getrgb(value)
        step = (48 if name == "color" else 20) * (-1 if sum(colour) > 382 else 1)
        return "#" + bytes(min(255, max(0, level + step + chance.randint(-8, 8))) for level in colour).hex()
    if name == "font-weight":
        return 400 if value >= 600 else 700
    steps = {"font-size": (2, 3, 4), "letter-spacing": (1,), "width": (12, 20), "line-height": (4, 6)}.get(
        name, (6, 8, 12)
    )
    step = chance.choice(steps)
    return (
        value - step if value - step >= (11 if name == "font-size" else 0) and chance.random() < 0.5 else value + step
    )


def defects_of(layout, names, chance):
    """Every declaration with one number or colour, spoiled."""
    found = []
    for kind, style in layout.styles.items():
        for name in (
            name for name in names if name in style and (kind, name[:1]) not in (("page", "w"), ("page", "h"))
        ):
            value = style[name]
            if name == "line-height" and kind == "about":  # the only text of several lines
                right = int(value.removesuffix("px"))
                found.append(Defect(kind, name, right, spoiled(name, right, chance)))
            elif name == "border-radius" and 2 * value == style.get("width"):  # a larger one would draw the same
                found.append(Defect(kind, name, value, 4))
            elif isinstance(value, int) or name.endswith("color"):
                found.append(Defect(kind, name, value, spoiled(name, value, chance)))
    return found


def own_cases(folder, chance):
    for name, layout in LAYOUTS.items():
        for form in designs.FORMS:
            design = designs.export(name, form, folder)
            singles = defects_of(layout, sorted({*LENGTHS, *STYLES, "letter-spacing"}), chance)
            draft = defects_of(layout, (*STYLES, "margin-top", "padding", "gap"), chance)
            sets = [
                [],
                chance.sample(draft, len(draft) // 2),
                *([each] for each in chance.sample(singles, DEFECTS_PER_DESIGN)),
            ]
            for number, defects in enumerate(sets):
                changes = {}
                for each in defects:
                    changes.setdefault(each.kind, {})[each.name] = each.wrong
                yield Case(
                    "Own layouts",
                    designs.write_page(name, folder / f"{name}-{form}-{number}.html", changes),
                    design,
                    defects,
                )


def template_cases(folder, chance):
    cases = []
    with pages.open_chromium() as browser:
        for name in TEMPLATES:
            original = templates.path_of(name)
            page = shutil.copytree(original.parent, folder / name) / original.name
            for form, (scale, suffix) in designs.FORMS.items():
                tab = templates.open_page(browser, page, scale=scale)
                design = folder / f"template-{name}-{form}.{suffix}"
                tab.screenshot(path=design, full_page=True, **({"quality": 80} if suffix == "jpg" else {}))
                cases.append(Case("Templates", page, design, []))
                for css in chance.sample((*STYLES, "margin-bottom"), DEFECTS_PER_DESIGN // 2):
                    if picked := tab.evaluate(PICK, [css, chance.random()]):
                        cases.append(spoiled_template(page, design, css, *picked, chance))
                tab.close()
    return cases


def spoiled_template(page, design, name, selector, value, chance):
    if name.endswith("color"):
        *colour, alpha = [*map(float, value[value.index("(") + 1 : -1].split(",")), 1][:4]
        if alpha < 1:  # what shows is not the value in the CSS
            return None
        right = "#" + bytes(map(int, colour)).hex()
    else:
        right = float(value.removesuffix("px"))
    wrong = right + 12 if name == "margin-bottom" else spoiled(name, right, chance)
    unit = "" if name.endswith(("color", "weight")) else "px"
    file = page.with_name(f"{design.stem}-{name}.html")
    style = f"<style>{selector} {{ {name}: {wrong}{unit} !important }}</style></head>"
    file.write_text(page.read_text("utf-8").replace("</head>", style), "utf-8")
    return Case(
        "Templates", file, design, [Defect("", "margin-top" if name == "margin-bottom" else name, right, wrong)]
    )


def is_given(defect, differences, is_jpeg):
    """Whether a line about the defect's element has the design's value. A gap is said of whatever follows it."""
    most = JPEG_TEXT_COLOUR if is_jpeg and defect.name == "color" else CLOSE.get(defect.name, 1.5)
    for each in differences:
        is_its = not defect.kind or f".{defect.kind}" in each["selector"] or defect.kind in UNPAINTED
        for name, value in each["design"].items():
            if defect.name in AS_GAP:
                if (
                    name.startswith(AS_GAP[defect.name])
                    and abs(value - each["page"][name] - defect.right + defect.wrong) <= most
                ):
                    return True
            elif name == defect.name and is_its and distance(value, defect.right) <= most:
                return True
    return False


def distance(first, second):
    if isinstance(first, str):
        return max(abs(one - other) for one, other in zip(*map(ImageColor.getrgb, (first, second)), strict=True))
    return abs(first - second)


def differences_of(case):
    """In this process, so that OCR reads each design once."""
    with patch.object(run, "read_lines", lambda pixels: lines_of(case.design)):
        return run.run_match(Source(case.page.as_uri(), None, 45), case.design, Wishes(), [])["differences"]


@cache
def lines_of(design):
    return read_lines(run.read_design(design).pixels)


def outcomes(case, differences):
    """Each of a case's trials, as its row in the table and whether it passed."""
    is_jpeg = case.design.suffix == ".jpg"
    if not case.defects:
        yield "a right page exits 0", not differences
    elif len(case.defects) == 1:
        given = is_given(case.defects[0], differences, is_jpeg)
        yield "one defect gets the design's value", given
        yield "the same, in six lines or fewer", given and len(differences) <= 6
    else:
        for defect in (each for each in case.defects if each.name in STYLES):
            yield "a draft's sizes, weights, colours and radii are given", is_given(defect, differences, is_jpeg)


def timed(page, design):
    """The command's seconds, and the peak memory of all its processes in GB."""
    started, peak = time.perf_counter(), 0
    process = psutil.Popen([COMMAND, "match", page, design], stdout=subprocess.DEVNULL)
    while process.poll() is None:
        try:
            peak = max(peak, sum(each.memory_full_info().pss for each in [process, *process.children(recursive=True)]))
        except psutil.Error:
            continue
        time.sleep(0.25)
    return time.perf_counter() - started, peak / 1e9


def speed_rows(folder):
    page, design = folder / "pricing-JPEG-1.html", folder / "pricing-JPEG.jpg"  # a draft
    seconds, memory = zip(*(timed(page, design) for _ in range(5)), strict=True)
    yield "match: a 1440x1000 design, median seconds", statistics.median(seconds), 5
    yield "match: the same, peak GB", max(memory), 1.5
    head, body = page.read_text("utf-8").split("</style>")
    (folder / "long.html").write_text(f"{head}</style>{body * 10}", "utf-8")
    one, long = Image.open(folder / "pricing-JPEG.png"), Image.new("RGB", (1440, 10_000))
    for screen in range(10):
        long.paste(one, (0, 1000 * screen))
    long.save(folder / "long.jpg", quality=80)
    yield (
        "match: ten times the length, in times that",
        timed(folder / "long.html", folder / "long.jpg")[0] / statistics.median(seconds),
        10,
    )


def rows(seed=2):
    with tempfile.TemporaryDirectory() as name, patch.dict(os.environ, offline(folder := Path(name))):
        chance, trials = random.Random(seed), {}
        for case in filter(None, [*own_cases(folder, chance), *template_cases(folder, chance)]):
            for row, passed in outcomes(case, differences_of(case)):
                trials.setdefault((case.group, row), []).append(passed)
        for (group, row), passes in trials.items():
            most = 0.05 if row.startswith(("a right", "one defect")) else 0.1
            yield (
                f"match, {group}: {row}, {sum(passes)} of {len(passes)}; missed",
                passes.count(False) / len(passes),
                most,
            )
        yield from speed_rows(folder)


if __name__ == "__main__":
    for row in rows(*map(int, sys.argv[1:])):
        print("{:<100}{:>8.3f}  at most {}".format(*row), flush=True)
