"""`measure` on pages that Chromium rendered: by itself for its accuracy, and through the tool on real hosts."""

import re
import time

import pytest
from PIL import Image

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import TOOL
from dsh_patcher.waiting import wait_for
from tests import pages, releases
from tests.machine import Machine

pytestmark = pytest.mark.xdist_group("measure")


@pytest.fixture(scope="module")
def studio(browser, tmp_path_factory):
    return pages.Studio(browser, tmp_path_factory.mktemp("pages"))


def scores(cases):
    results = pages.measure([(case.design, case.screenshot) for case in cases])
    return [pages.score(case, result["text"]) for case, result in zip(cases, results, strict=True)]


def lines_for(first, second):
    return pages.reports(pages.measure([(first, second)])[0]["text"])


@pytest.mark.parametrize(("condition", "share", "strays"), [("1x", 1, 1), ("half scale", 0.9, 3), ("JPEG", 0.9, 3)])
def test_defects_are_found_and_faithful_copies_pass(studio, condition, share, strays):
    names = pages.TUNING + pages.HELD_OUT
    faithful = scores([studio.case(name, condition) for name in names])
    assert max(len(lines) for _, lines in faithful) <= strays, faithful
    spoilt = [studio.case(name, condition, pages.MIXED[index % 3], index % 3 + 1) for index, name in enumerate(names)]
    found = [each for defects, _ in scores(spoilt) for each in defects]
    assert {defect["kind"] for defect, _ in found} == set(pages.KINDS)
    missed = [defect for defect, lines in found if not lines]
    assert len(found) - len(missed) >= share * len(found), missed
    for defect, lines in found:
        if lines and defect["kind"] == "tint":
            assert pages.colour_error(lines, defect) <= (3 if condition == "JPEG" else 0), (defect, lines)


LAYOUTS = {
    "two columns move apart": (
        "console",
        "#left .panel { margin-top: 28px } #right .panel:nth-child(3) { margin-top: 46px }",
        [r"shift=\[0, 12\] at x=\d+, y=10\d:", r"shift=\[0, 30\] at x=8\d\d, y=17\d:"],
    ),
    "a row is missing": (
        "dashboard",
        ".order:nth-child(3) { display: none }",
        [r"shift=\[0, -45\]", r"region=\[2\d\d, 3[56]\d, 9\d\d, \d\d\] only in image 1"],
    ),
    "every row is taller": ("dashboard", ".order + .order { margin-top: 4px }", [r"shift=\[0, 4\].* again at"]),
    "the end is missing": ("pricing", ".end { display: none }", [r"region=\[0, 7\d\d, 1280, 1\d\d\] only in image 1"]),
    "a photo is swapped for its neighbour": (
        "shop",
        ".item:nth-child(2) rect { filter: url(#hills) }",
        [r"region=\[3\d\d, 3\d\d, 2\d\d, 1\d\d\]"],
    ),
    "a word changes on a new background": (
        "dashboard",
        "html { background: #e0f0e0 } #title { font-weight: normal }",
        ["fill colour differs: #f3f4f6 in image 1, #e0f0e0 in image 2", r"region=\[2\d\d, \d\d, 2\d\d, \d\d\] text or"],
    ),
    "text changes colour": ("dashboard", "#title { color: #2f3947 }", ["#1f2937 in image 1, #2f3947 in image 2"]),
    "a border changes colour": (
        "settings",
        "output:first-of-type { border-color: #8c959f }",
        ["line colour differs: #afb8c1 in image 1, #8c959f in image 2"],
    ),
    "a bar is shorter": ("settings", "figure div { width: 380px }", ["#0969da in image 1, #eaeef2 in image 2"]),
    "two buttons, one above the other": (
        "booking",
        "section + section a { border-radius: 12px }",
        [r"region=\[880, 2\d\d, 112, \d\d\] corners", r"region=\[880, 4\d\d, 112, \d\d\] corners"],
    ),
    "four corners": ("phone", "#leave { border-radius: 4px }", [r"region=\[1\d, 43\d, 3\d\d, \d\d\] corners"]),
}


@pytest.mark.parametrize(("page", "css", "patterns"), LAYOUTS.values(), ids=LAYOUTS)
def test_one_change_is_said_once(studio, page, css, patterns):
    lines = lines_for(studio.render(page, "design", 1)[0], studio.render(page, "copy", 1, css=css)[0])
    assert len(lines) == len(patterns) and all(re.search(pattern, "\n".join(lines)) for pattern in patterns), lines


def test_a_heading_that_lost_its_weight_is_found_across_scales(studio):
    regular, _ = studio.render("invoices", "copy", 1, css="h1 { font-weight: normal }")
    (line,) = lines_for(studio.render("invoices", "design", 2)[0], regular)
    assert re.match(r"region=\[12\d, \d\d, 2\d\d, \d\d\] text or shape", line)


def test_a_wider_window_is_a_shift_and_no_change_of_scale(studio):
    lines = lines_for(
        studio.render("pricing", "design", 1)[0], studio.render("pricing", "copy", 1, size=(1440, 720))[0]
    )
    assert [line.partition(" at ")[0] for line in lines] == ["shift=[80, 0]"]


def test_unrelated_pictures_cannot_be_aligned(studio, tmp_path):
    Image.new("RGB", (1280, 720), "white").save(blank := tmp_path / "blank.png")
    designs = [studio.render(name, "design", 1)[0] for name in ("dashboard", "console", "pricing", "phone")]
    results = pages.measure(list(zip(designs, [*designs[1:], blank], strict=True)))
    assert all("cannot be aligned" in result["text"] and not result["differences"] for result in results), results


def test_a_gap_is_measured_on_a_page_of_bare_boxes(tmp_path):
    for name, lower in (("design", 0), ("page", 12)):
        page = Image.new("RGB", (600, 400), "white")
        for colour, box in (
            ("#222", (0, 0, 600, 50)),
            ("#38f", (30, 80, 280, 200)),
            ("#e44", (30, 240 + lower, 570, 300 + lower)),
        ):
            page.paste(colour, box)
        page.save(tmp_path / f"{name}.png")
    (line,) = lines_for(tmp_path / "design.png", tmp_path / "page.png")
    assert "shift=[0, 12]" in line


def test_a_call_that_has_begun_can_be_cancelled(studio):
    case = studio.case("shop", "half scale")
    assert pages.measure([(case.design, case.screenshot, 50)])[0].get("cancelled")


@pytest.fixture(scope="module", params=["oldest", "sealed"])
def dsh(request, open_machine, tmp_path_factory):
    """The newest release runs as its sealed executable, which has its own Node and its own way to load sharp."""
    if request.param == "oldest":
        opened = open_machine(releases.OLDEST, "measure")
    else:
        opened = Machine(
            releases.sealed_executable(releases.release(releases.NEWEST)), tmp_path_factory.mktemp("dsh") / "user"
        )
    with opened as machine:
        machine.add_route()
        machine.install()
        machine.boot()
        yield machine


def test_the_tool_finds_every_defect_and_calls_no_model(studio, dsh):
    case = studio.case("dashboard", "half scale", pages.MIXED[0], 1)
    result = dsh.chat().call(image_path=str(case.design), compare_with=[str(case.screenshot)], measure=True)
    found, _ = pages.score(case, result)
    assert len(found) >= 4 and all(lines for _, lines in found), result
    assert dsh.vision.requests == []


def test_main_colours_are_exact_and_few(dsh):
    swatches = Image.new("RGB", (16, 1))
    swatches.putdata([(37, 99, 235)] * 4 + [(20 * index, 250 - 20 * index, 7) for index in range(12)])
    swatches.resize((1600, 400), Image.Resampling.NEAREST).save(dsh.workspace / "swatches.png")
    lines = pages.reports(dsh.chat().call(image_path="swatches.png", measure=True))
    assert lines[0] == "#2563eb 25.0%" and len(lines) == 8 and all(line.endswith("07 6.3%") for line in lines[1:])


def test_another_conversation_finishes_during_a_long_measurement(studio, dsh):
    case = studio.case("shop", "half scale")
    design = pages.stacked([case.design] * 3, dsh.workspace / "long.jpg")
    Image.open(design).save(other := dsh.workspace / "other.jpg", quality=60)
    call = Reply(tool=TOOL, arguments={"image_path": str(design), "compare_with": [str(other)], "measure": True})
    slow, quick = dsh.chat().session, dsh.chat().session
    usual = dsh.text.script
    dsh.text.script = lambda request: (
        call if "Measure." in request.text and not request.tool_results else Reply("Done.")
    )
    try:
        dsh.client.prompt(slow, "Measure.")
        started, longest = time.monotonic(), 0
        while dsh.client.is_busy(slow):
            asked = time.monotonic()
            dsh.client.prompt(quick, "Hello.")
            wait_for(lambda: not dsh.client.is_busy(quick), 60, "the other conversation")
            longest = max(longest, time.monotonic() - asked)
    finally:
        dsh.text.script = usual
    assert any("Image 1 is 2880x5400" in result for request in dsh.text.requests for result in request.tool_results)
    assert longest < (time.monotonic() - started) / 2
