import functools
import itertools
import re
from dataclasses import replace
from io import BytesIO

import pytest
from PIL import Image, ImageChops

from dsh_patcher.evaluation import layouts
from dsh_patcher.evaluation.canvas import SCALE
from dsh_patcher.evaluation.pages import DEFECTS, ITEMS, TRAITS, Level
from dsh_patcher.evaluation.readings import parse_answer
from dsh_patcher.evaluation.run import PAGES, count_calls, evaluate
from dsh_patcher.evaluation.scoring import Call
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.live import ToolResult

EVERY_DEFECT = [(page, item) for page in PAGES for item in DEFECTS[page]]
LINES = {"hard defects", "identical images", "exact findings", "three runs"}
drawn = functools.cache(layouts.draw)


@pytest.fixture(autouse=True)
def words_for_pictures(monkeypatch):
    """Drawing is slow, and has tests of its own."""

    def in_words(page, defects=()):
        return "\n".join([page, *(item.level for item in defects)]).encode()

    monkeypatch.setattr("dsh_patcher.evaluation.run._picture", in_words)


def scripted(read):
    """A judge that tells the page by its picture, and gives `read(item, true second value, call number)`."""
    numbers = itertools.count()

    def judge(images, question):
        page = next(page for page in PAGES if page.encode() == images[0])
        items, call, rows = {item.label: item for item in ITEMS[page]}, next(numbers), []
        for number, label in re.findall(r"^(\d+)\. (.*)$", question, re.MULTILINE):
            item = items[label]
            built = item.design if item.defect is None or images[0] == images[1] else item.defect
            rows.append(f"{number} | {item.design} | {built if number == '1' else read(item, built, call)}")
        return "\n".join(rows)

    return judge


def right(item, built, call):
    return built


def blind(item, built, call):
    return item.design


def inventive(item, built, call):
    return built + 4 if built == item.design and isinstance(built, int) else built


def unstable(item, built, call):
    return item.design if call % 4 == len(item.label) % 3 else built


def exaggerating(item, built, call):
    if built == item.design:
        return built
    return item.design + 3 * (built - item.design) if isinstance(built, int) else f"{built}s"


def shortsighted(item, built, call):
    return item.design if item.level is Level.HARD else built


def failing_on(numbers, error=None):
    judge, calls = scripted(right), itertools.count(1)

    def flaky(images, question):
        if next(calls) in numbers:
            raise error or Refusal("429 <slow down>")
        return judge(images, question)

    return flaky


def measuring(images):
    return [] if images[0] == images[1] else [{"kind": "<changed>", "box": [1, 2, 3, 4]}]


def run(judge, folder, pages=PAGES, ruler=measuring, progress=lambda line: None):
    def ask(images, question, measure=False):
        if measure:
            differences = ruler(images)
            return ToolResult({"comparison": {"differences": differences}}, "region=" * len(differences))
        return ToolResult({"answer": judge(images, question)}, "[A note.]")

    return evaluate(ask, "test/<route>", pages, folder, progress)


def failed(report):
    assert {finding.subject for finding in report.findings if finding.ok is not None} == LINES
    return {finding.subject for finding in report.findings if finding.ok is False}


def test_defects_span_every_category_and_level():
    assert len(EVERY_DEFECT) >= 23
    assert {TRAITS[item.trait].category for _, item in EVERY_DEFECT} == {
        "typography",
        "spacing",
        "colour",
        "artwork",
        "copy",
    }
    assert {(page, item.level) for page, item in EVERY_DEFECT} == set(
        itertools.product(PAGES, ("easy", "medium", "hard"))
    )


@pytest.mark.parametrize(("page", "item"), EVERY_DEFECT, ids=[f"{page}: {item.label}" for page, item in EVERY_DEFECT])
def test_a_defect_is_visible_inside_its_element(page, item):
    design, built = drawn(page), layouts.draw(page, [item])
    boxes = [[edge * SCALE for edge in box] for box in {*design.bounds[item.element], *built.bounds[item.element]}]
    changes = [ImageChops.difference(design.image.crop(box), built.image.crop(box)) for box in boxes]
    assert sum(sum(band.histogram()[24:]) for change in changes for band in change.split()) >= 200


@pytest.mark.parametrize("page", PAGES)
def test_every_element_that_is_asked_about_is_drawn(page):
    assert {item.element for item in ITEMS[page]} <= set(drawn(page).bounds)


@pytest.mark.parametrize("page", PAGES)
def test_no_picture_is_blank(page):
    picture = Image.open(BytesIO(drawn(page).png()))
    shades = picture.convert("L").histogram()
    assert picture.size == (1200, 750)
    assert max(shades) < 0.9 * sum(shades) and sum(shades[:128]) > 2000


def test_the_pictures_that_were_sent_are_saved(tmp_path):
    run(scripted(right), tmp_path, ["form"])
    design, faithful, defects = (tmp_path / f"form-{kind}.png" for kind in ("design", "faithful", "defects"))
    assert design.read_bytes() == faithful.read_bytes() != defects.read_bytes()


def test_measure_stands_beside_the_model_and_passes_no_line_for_it(tmp_path):
    def misses_the_easy(images):
        return [] if b"easy" in images[1] else measuring(images)

    report = run(scripted(blind), tmp_path, ruler=misses_the_easy)
    beside = {finding.subject: finding.state for finding in report.findings if finding.ok is None}
    assert beside == {"model": "0 of 24 defects found", "measure": "16 of 24 defects found"}
    assert not report.ok
    assert (tmp_path / "report.html").read_text().count("found<small>&lt;changed&gt; at [1, 2, 3, 4]") == 16
    assert (tmp_path / "form.measure.txt").read_text().count("region=") == 4


def test_a_failed_measurement_is_not_a_miss(tmp_path):
    def broken(images):
        raise Refusal("no sharp")

    report = run(scripted(right), tmp_path, ruler=broken)
    assert report.ok and (report.findings[-1].state, report.findings[-1].detail) == ("not judged", "no sharp")


@pytest.mark.parametrize(
    ("read", "lines"),
    [
        (right, set()),
        (blind, {"hard defects", "exact findings", "three runs"}),
        (inventive, {"identical images"}),
        (unstable, {"three runs"}),
        (exaggerating, {"exact findings"}),
        (shortsighted, {"hard defects"}),
    ],
)
def test_a_scripted_judge_fails_just_the_lines_that_it_should(read, lines, tmp_path):
    report = run(scripted(read), tmp_path)
    assert failed(report) == lines
    assert report.ok == (not lines)


@pytest.mark.parametrize(("slips", "passes"), [({3}, True), ({3, 7}, False)])
def test_one_difference_between_identical_images_is_allowed(slips, passes, tmp_path):
    def read(item, built, call):
        return "square" if call in slips and item.element.startswith("logo") else built

    assert run(scripted(read), tmp_path).ok == passes


@pytest.mark.parametrize(
    "judge",
    [
        lambda images, question: "",
        lambda images, question: "The two pages match.",
        lambda images, question: question,
        lambda images, question: "\n".join(f"{number} | 16 #ffffff | 16 #ffffff" for number in range(1, 13)),
        scripted(lambda item, built, call: "?"),
    ],
    ids=["empty", "verdict", "echo", "guesses", "gives up"],
)
def test_nothing_readable_passes_no_line(judge, tmp_path):
    report = run(judge, tmp_path)
    assert failed(report) == LINES
    assert {finding.state for finding in report.findings if finding.subject != "measure"} == {"not judged"}


@pytest.mark.parametrize(
    ("trait", "row", "reading"),
    [
        ("size", "| **2** | headline size | `54px` | **~40.5 px** | different |", ((54,), (40.5,))),
        ("size", "- **2.** Image 1: 54px | Image 2: 40px\r", ((54,), (40,))),
        ("size", "2) headline: 54 -> 40", ((54,), (40,))),
        ("count", "2 | Four | same", ((4,), (4,))),
        ("count", "2 | number of bars | 4 | same", ((4,), (4,))),
        ("fill", "2 | blue (#2563EB) | rgb(22, 163, 74)", ((37, 99, 235), (22, 163, 74))),
        ("fill", "2 | #FFF | ffffff", ((255, 255, 255), (255, 255, 255))),
        ("weight", "2 | 700 | Normal", ("bold", "regular")),
        ("text", '2 | "Place  order" | \u201cPlace order\u201d.', ("place order", "place order")),
        ("text", "2 | N/A | N/A", None),
        ("text", "2 | same | same", None),
        ("weight", "2 | regular or bold | regular or bold", None),
        ("fill", "2 | blue | blue", None),
        ("size", "2 | 54", None),
        ("size", "3 | 54 | 40", None),
    ],
)
def test_readings_survive_formatting(trait, row, reading):
    brand = ITEMS["landing"][0]
    item = replace(brand, element="other", trait=trait)
    readings = parse_answer(f"Here you are:\n```text\n1 | Fernway | Fernway\n{row}\n```", [brand, item])
    assert brand in readings
    assert readings.get(item) == reading


@pytest.mark.parametrize(
    ("design", "built", "verdict"),
    [(54, 40, "exact"), (48, 41, "exact"), (48, 42, "rough"), (40, 54, "misread"), (54, 54, "missed")],
)
def test_a_finding_is_graded_by_the_change_that_it_reports(design, built, verdict):
    headline_size = ITEMS["landing"][1]
    assert Call("landing", 1, readings={headline_size: ((design,), (built,))}).verdict(headline_size) == verdict


def test_questions_give_nothing_away(tmp_path):
    run(scripted(right), tmp_path)
    for page in PAGES:
        questions = [path.read_text() for path in tmp_path.glob(f"{page}-*.question.txt")]
        assert len(set(questions)) == 4 and max(map(len, questions)) <= 8000
        unnumbered = [re.sub(r"(?m)^\d+\. ", "", question) for question in questions]
        assert len({frozenset(question.splitlines()) for question in unnumbered}) == 1
        assert sum(item.defect is None for item in ITEMS[page]) >= len(ITEMS[page]) / 2
        for item in ITEMS[page]:
            for value in {item.design, item.defect} - {None, *TRAITS[item.trait].words}:
                assert not re.search(rf"(?<!\w){re.escape(str(value))}(?!\w)", unnumbered[0])


def test_a_failed_call_on_identical_images_is_not_a_match(tmp_path):
    report = run(failing_on({4}), tmp_path)
    assert failed(report) == {"identical images"}
    assert "landing-faithful: 429" in report.as_text()


def test_a_route_that_keeps_failing_stops_the_run(tmp_path):
    report = run(failing_on(range(13, 17)), tmp_path)
    assert failed(report) == LINES
    assert "call 15 of 16" in report.notes[0] and "429" in report.notes[0]
    assert len(list(tmp_path.glob("*.error.txt"))) == 3


def test_an_interrupted_run_keeps_its_answers(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(failing_on({3}, KeyboardInterrupt()), tmp_path)
    assert [path.read_text()[:11] for path in tmp_path.glob("*.answer.txt")] == ["1 | Fernway"] * 2


@pytest.mark.parametrize(("pages", "calls"), [(PAGES, 16), ((), 16), (("form", "form"), 4)])
def test_calls_are_as_announced_and_a_partial_run_says_so(pages, calls, tmp_path):
    progress = []
    report = run(scripted(right), tmp_path, pages, progress=progress.append)
    assert count_calls(pages) == len(progress) - 1 == len(list(tmp_path.glob("*.answer.txt"))) == calls
    for text in (report.as_text(), (tmp_path / "report.html").read_text()):
        assert ("partial run" in text) == (calls < 16)


def test_what_a_route_says_is_escaped_in_the_report(tmp_path):
    run(scripted(lambda item, built, call: "<script>x</script>\ud800"), tmp_path / "answers", ["form"])
    run(failing_on({1}), tmp_path / "errors", ["form"])
    html = "".join(path.read_text() for path in tmp_path.glob("*/report.html"))
    for tag in ("<script>", "<slow down>", "<route>"):
        assert tag not in html and f"&lt;{tag[1:-1]}&gt;" in html


@pytest.mark.parametrize(("out", "pages"), [("", PAGES), ("report.html", PAGES), ("new", ["blog"])])
def test_a_used_folder_or_unknown_page_is_refused_before_any_call(out, pages, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(Refusal, match=r"--out|Choose from"):
        run(lambda images, question: pytest.fail("spent a call"), tmp_path / out, pages)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
