"""`measure` on published templates that Chromium rendered: by itself, and through the tool on real hosts."""

import re
import shutil

import pytest
from PIL import Image

from tests import pages, releases
from tests.machine import Machine
from tests.pages import templates
from tests.pages.corpus import CONDITIONS, KINDS, Corpus, colour_error, finds, invents_colour, measure

pytestmark = pytest.mark.xdist_group("measure")
OTHER_NUMBERS = """() => {
  let seed = 7
  const digit = () => ((seed = (seed * 48271) % 2147483647) % 9) + 1
  for (const cell of document.querySelectorAll('td')) cell.textContent = cell.textContent.replace(/\\d/g, digit)
}"""


@pytest.fixture(scope="module")
def corpus(browser, tmp_path_factory):
    return Corpus(browser, tmp_path_factory.mktemp("pages"))


def lines_of(result):
    return re.findall(r"^\d+\. (.*)", result["text"], re.MULTILINE)


def important(css):
    return css.replace(" }", " !important }")


def test_each_kind_of_defect_is_found_in_few_lines_with_no_invented_colour(corpus):
    cases = [spoiled for kind in KINDS if (spoiled := corpus.spoiled("tabler", kind))]
    assert len(cases) >= len(KINDS) - 1  # the page has no photo
    results = measure([(page, corpus.design("tabler")) for page, _ in cases])
    for (_, defect), result in zip(cases, results, strict=True):
        assert finds(result, defect) and not invents_colour(result, defect), (defect, result["text"])
        assert len(result["differences"]) <= 5, (defect, result["text"])
        assert not defect.get("colours") or colour_error(result, defect) == 0, (defect, result["text"])


def test_a_right_page_passes_across_scales_and_from_a_jpeg_and_a_slight_defect_does_not(corpus):
    designs = [corpus.design("tabler", condition) for condition in list(CONDITIONS)[1:]]
    # Some exports are resized, or compressed harder.
    right, large = Image.open(corpus.design("tabler")).convert("RGB"), Image.open(designs[0]).convert("RGB")
    right.save(coarse := corpus.folder / "coarse.jpg", quality=50)
    large.resize((1920, large.height * 3 // 4), Image.Resampling.LANCZOS).save(
        resized := corpus.folder / "resized.tiff"
    )
    cases = [corpus.spoiled("tabler", kind) for kind in ("digit", "borderColour", "border")]
    pairs = [(page, design) for design in designs for page, _ in cases]
    results = measure(pairs + [(corpus.design("tabler"), design) for design in [*designs, coarse, resized]])
    for (_, defect), result in zip(cases * len(designs), results, strict=False):
        assert finds(result, defect) and len(result["differences"]) == 1, (defect, result["text"])
    assert [each["text"] for each in results[len(pairs) :] if each["verdict"] != "same"] == []


# The template, the design's CSS, the page's CSS, and a pattern for each line in order.
CHANGES = {
    "grey text is darker": (
        "tabler",
        ".alert { font-size: 18px } .alert { color: #6c757d }",
        ".alert { font-size: 18px } .alert { color: #51596a }",
        ["line colour differs: #6[cd]7[56]7[de] in image 1, #5[12]5[9a]6[ab] in image 2"],  # no pixel is fully covered
    ),
    "text is a pixel larger": (
        "tabler",
        "",
        ".card-footer.text-secondary { font-size: 15px }",
        ["text or shape differs$"],
    ),
    "a row is missing": ("admin", "", "tr:nth-child(3) { display: none }", [r"shift=\[0, -26\]", "only in image 1$"]),
    "every row is taller": ("tabler", "", "td { padding-top: 16px }", [r"shift=\[0, 4\].* again at"]),
    "faint corners below a shift": (
        "tabler",
        "",
        ".page-body { margin-top: 40px } .form-control { border-radius: 12px }",
        [r"shift=\[0, \d+\]", "corners differ$"],
    ),
    "a page is nearly white": ("admin", "", "body { background: #fdfdfd }", ["background.*#ffffff.*#fdfdfd"]),
    "another font": ("tabler", "", "* { font-family: serif }", ["another font"]),
    "a photo is narrower": (
        "creative",
        "",
        ".col-lg-4:first-child img { width: 400px }",
        [r"\[0, 1[78]\d\d.*shape differs$"],
    ),
    "photos have moved": ("creative", "", "#portfolio { margin-top: 16px }", [r"shift=\[0, 16\]"]),
}


@pytest.mark.parametrize(("name", "design", "page", "patterns"), CHANGES.values(), ids=CHANGES)
def test_one_change_is_said_once(corpus, name, design, page, patterns):
    (result,) = measure([[corpus.render(name, css=important(css))[0] for css in (design, page)]])
    lines = lines_of(result)
    assert len(lines) == len(patterns) and all(map(re.search, patterns, lines)), lines


def test_cards_that_moved_far_on_another_background_take_bounded_work_and_each_move_is_given(corpus):
    (result,) = measure([corpus.moved_cards()])
    assert result["seconds"] < 30  # of CPU: ten times what it takes, and a third of what a search of every offset does
    moves = sorted(each["by"] for each in result["differences"] if each["kind"] == "shift")
    assert moves == [[right, down] for right in (160, 192, 224) for down in (160, 192)], result["text"]


def test_a_table_with_other_numbers_has_no_shift(corpus):
    (result,) = measure([(corpus.design("admin"), corpus.render("admin", script=OTHER_NUMBERS)[0])])
    assert {each["kind"] for each in result["differences"]} == {"changed"}, result["text"]


def test_a_scrollbar_is_one_line(browser, tmp_path):
    options = {"executable_path": shutil.which("chromium"), "args": pages.OFFLINE.split()}
    with browser.browser_type.launch(**options, ignore_default_args=["--hide-scrollbars"]) as with_bars:
        for name, each in {"design": browser, "page": with_bars}.items():
            with templates.open_page(each, templates.path_of("tabler")) as tab:
                tab.screenshot(path=tmp_path / f"{name}.png")
    (line,) = lines_of(*measure([(tmp_path / "design.png", tmp_path / "page.png")]))
    assert "image 2 has a scrollbar, so its page is 15 px narrower" in line


def test_a_wider_window_is_no_change_of_scale_and_other_pages_cannot_be_aligned(corpus):
    admin, tabler = corpus.design("admin"), corpus.design("tabler")
    wider, other = measure([(admin, corpus.design("admin", width=1440)), (admin, tabler)])
    assert wider["scale"] == 1 and {each["kind"] for each in wider["differences"]} == {"shift"}
    assert other["verdict"] == "unaligned" and not other["differences"]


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


def test_the_tool_finds_a_defect_across_scales_and_calls_no_model(corpus, dsh):
    page, _ = corpus.spoiled("tabler", "fill")
    result = dsh.chat().call(image_path=str(page), compare_with=[str(corpus.design("tabler", "2x"))], measure=True)
    assert re.search(r"^1 difference.*\n1\. region=.* fill colour differs", result, re.MULTILINE | re.DOTALL), result
    assert dsh.vision.requests == []


def test_main_colours_are_exact_and_few(dsh):
    swatches = Image.new("RGB", (16, 1))
    swatches.putdata([(37, 99, 235)] * 4 + [(20 * index, 250 - 20 * index, 7) for index in range(12)])
    swatches.resize((1600, 400), Image.Resampling.NEAREST).save(dsh.workspace / "swatches.png")
    lines = lines_of({"text": dsh.chat().call(image_path="swatches.png", measure=True)})
    assert lines[0] == "#2563eb 25.0%" and len(lines) == 8 and all(line.endswith("07 6.3%") for line in lines[1:])


def test_a_picture_too_large_to_measure_is_shrunk_and_the_result_says_so(dsh):
    Image.new("1", (7400, 7400)).save(dsh.workspace / "poster.png")
    result = dsh.chat().call(image_path="poster.png", measure=True)
    assert "shrunk to 1/2 of its size" in result and "#000000 100.0%" in result, result
