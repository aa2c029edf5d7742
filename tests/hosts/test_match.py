"""`match` in a real Chromium, on a small page whose design is its own picture."""

import functools
import http.server
import json
import re
import shutil
import subprocess
import sys
import threading

import pytest
from PIL import Image

from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE
from tests.matching import apply_edits, match_json, run_match
from tests.pages.templates import open_page
from tests.releases import ROOT

SHOP = ROOT / "tests/fixtures/shop"
SITE, BASE, HTML = "css/site.css", "css/base.css", "index.html"


def draw(browser, folder, name="design.png", height=400, scale=1, width=768):
    tab = open_page(browser, folder / HTML, width, height, scale)
    tab.screenshot(path=folder / name, full_page=True)
    tab.close()


def replace(folder, name, old, new):
    text = (folder / name).read_text()
    assert text.count(old) == 1
    (folder / name).write_text(text.replace(old, new))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def edits_of(result):
    return {(each["selector"], each["property"], each["from"], each["to"], each["source"]) for each in result["edits"]}


@pytest.fixture(scope="module")
def drawn_shop(browser, tmp_path_factory):
    folder = shutil.copytree(SHOP, tmp_path_factory.mktemp("drawn") / "shop")
    draw(browser, folder)
    return folder


@pytest.fixture
def shop(drawn_shop, tmp_path):
    return shutil.copytree(drawn_shop, tmp_path / "my shop 店")


def test_each_edit_is_in_the_authors_words_and_names_its_line(shop):
    replace(shop, SITE, "3rem 32px", "2.25rem 32px")
    replace(shop, SITE, "font-size: 20px", "font-size: 17px")
    replace(shop, SITE, "radius: 12px", "radius: 3px")
    replace(shop, BASE, "#2563eb", "#0d6efd")
    replace(shop, BASE, "1px!important", "2px!important")
    (shop / SITE).write_bytes(b"\xef\xbb\xbf" + (shop / SITE).read_bytes().replace(b"\n", b"\r\n"))
    before = files(shop)
    assert edits_of(match_json(shop, HTML, "design.png")) == {
        (".hero", "padding", "2.25rem 32px", "3rem 32px", f"{SITE}:5"),
        (".card-title", "font-size", "17px", "20px", f"{SITE}:33"),
        (".card", "border-radius", "3px", "12px", f"{SITE}:19"),
        (":root", "--brand", "#0d6efd", "#2563eb", f"{BASE}:1"),
        (".note", "letter-spacing", "2px", "1px", f"{BASE}:1"),
    }
    assert files(shop) == before


def test_attributes_style_elements_nested_rules_and_missing_declarations_at_2x(browser, shop):
    draw(browser, shop, scale=2)
    replace(shop, HTML, "margin-top: 8px", "margin-top: 20px")
    replace(shop, SITE, "  border-radius: 12px;\n", "")
    replace(shop, SITE, "font-weight: 700", "font-weight: 400")
    replace(shop, HTML, "#64748b", "#b45309")
    result = match_json(shop, HTML, "design.png")
    assert (result["drawn"]["width"], result["drawn"]["scale"]) == (768, 2)
    assert {(each["selector"], each["property"], each["source"], each["add"]) for each in result["edits"]} == {
        (".lead", "margin-top", f"{HTML}:14", False),
        (".card", "border-radius", f"{SITE}:15", True),
        (".card .price", "font-weight", f"{SITE}:22", False),
        ("footer", "color", f"{HTML}:8", False),
    }
    apply_edits(shop, result["edits"])
    draw(browser, shop, "after.png", scale=2)
    assert Image.open(shop / "after.png").tobytes() == Image.open(shop / "design.png").tobytes()


def test_a_likelier_width_that_merely_lines_up_is_passed_over(browser, shop):
    draw(browser, shop, width=1440, scale=1.5)  # which could also be 1080 px at 2x
    replace(shop, SITE, "3rem 32px", "2rem 32px")
    replace(shop, SITE, "font-size: 20px", "font-size: 18px")
    result = match_json(shop, HTML, "design.png")
    assert result["drawn"]["width"] == 1440 and [each["to"] for each in result["edits"]] == ["3rem 32px", "20px"]


def test_two_defects_that_move_one_centred_block_each_get_their_own_edit(browser, shop):
    replace(shop, SITE, "padding: 3rem 32px;", "padding: 8px 32px; height: 200px; align-content: center;")
    replace(shop, HTML, "</header>", "<p>From nine dollars.</p></header>")
    draw(browser, shop)
    replace(shop, HTML, "margin-top: 8px", "margin-top: 20px")
    replace(shop, HTML, "<p>From", '<p style="padding-top: 16px">From')
    edits = match_json(shop, HTML, "design.png")["edits"]
    assert {(each["from"], each["to"]) for each in edits} == {("20px", "8px"), ("16px", "0px")}


def test_a_rule_is_not_edited_for_one_of_its_elements(browser, shop):
    replace(shop, HTML, 'id="dearest"', 'id="dearest" style="font-weight: 400"')
    draw(browser, shop)
    replace(shop, HTML, ' style="font-weight: 400"', "")
    (edit,) = match_json(shop, HTML, "design.png")["edits"]
    assert (edit["selector"], edit["property"], edit["in"]) == ("#dearest", "font-weight", "style attribute")


def test_other_content_is_listed_with_its_region_and_gets_no_edit(browser, shop):
    replace(shop, HTML, "$89", "$30")
    replace(shop, HTML, '<p class="note">Cancel at any time.</p>', "")
    replace(shop, SITE, "3rem 32px", "1rem 32px")
    done = run_match(shop, HTML, "design.png", "--out", "qa")
    assert done.returncode == 1 and done.stdout.startswith("1 edit and "), done.stdout
    assert f"1. .hero   padding: 1rem 32px -> 3rem 32px   {SITE}:5\n" in done.stdout
    x, y, width, height = json.loads(re.search(r'#dearest "\$30" .* region=(.*)', done.stdout)[1])
    price = open_page(browser, shop / HTML, 768).locator("#dearest").bounding_box()
    assert 0 < x + width / 2 - price["x"] < 40 and 0 < y + height / 2 - price["y"] < price["height"]
    assert Image.open(shop / "qa/match-page.png").width == 768
    assert Image.open(shop / "qa/match-side-by-side.png").width > 2 * 768


def test_edits_are_found_above_and_below_content_that_differs(shop):
    replace(shop, SITE, "3rem 32px", "1rem 32px")
    replace(shop, HTML, "and its stand.", "its stand, and a can to water it with.")  # which takes one more line
    replace(shop, HTML, "Balcony", "Balconies, roofs")
    replace(shop, HTML, "footer { padding: 16px 32px;", "footer { padding: 16px 48px;")
    edits = match_json(shop, HTML, "design.png")["edits"]
    assert [(each["selector"], each["to"]) for each in edits] == [(".hero", "3rem 32px"), ("footer", "16px 32px")]


@pytest.mark.parametrize("size", [14, 18])
def test_a_font_size_that_looks_like_another_font_or_page_is_mended_though_a_word_differs(shop, size):
    replace(shop, BASE, "font:15px", f"font:{size}px")
    replace(shop, HTML, "Fernway is", "Harbour is")
    result = match_json(shop, HTML, "design.png")
    assert [each["to"] for each in result["edits"]] == ["15px/1.5 sans-serif"], result
    assert [each["selector"] for each in result["differences"]] == ["footer"]


def test_of_weights_that_draw_alike_the_usual_one_is_offered(shop):
    replace(shop, SITE, "font-weight: 700", "font-weight: 400")
    replace(shop, SITE, ".button {", ".button { font-weight: 700;")
    edits = match_json(shop, HTML, "design.png")["edits"]
    assert {(each["selector"], each["to"]) for each in edits} == {(".card .price", "700"), (".button", "400")}


@pytest.mark.parametrize(
    ("right", "wrong", "edit"),
    [
        ("border: 1px solid #cbd5e1; padding: 28px", "border: 1px solid #cbd5e1; padding: 24px", "padding: 28px"),
        ("border-bottom: 1px solid #cbd5e1; padding: 8px", "padding: 8px", "border-bottom: 1px solid #cbd5e1"),
        ("padding: 0 24px; max-width: 640px", "padding: 0 24px; max-width: 700px", "max-width: 640px"),
    ],
)
def test_of_edits_that_move_things_alike_the_right_one_is_offered(browser, tmp_path, right, wrong, edit):
    boxes = '<div class="box">Plants for every room<br>Sent each month</div>' * 4
    style = "body { font: 15px sans-serif } .box { box-sizing: border-box; margin: 16px auto; %s }"
    (tmp_path / HTML).write_text(f"<!doctype html><style>{style % right}</style>{boxes}")
    draw(browser, tmp_path)
    replace(tmp_path, HTML, right, wrong)
    edits = match_json(tmp_path, HTML, "design.png")["edits"]
    assert [f"{each['property']}: {each['to']}" for each in edits] == [edit]


@pytest.mark.parametrize(("right", "wrong"), [("0 14px", "0 22px"), ("16px", "19px")])
def test_the_text_inside_a_form_control_is_fitted(browser, shop, right, wrong):
    style = "input { box-sizing: border-box; width: 300px; height: 40px; padding: 0 14px; font-size: 16px; }"
    replace(shop, HTML, "</style>", f"{style}</style>")
    replace(shop, HTML, "</header>", '<input value="Your postcode"></header>')
    draw(browser, shop)
    replace(shop, HTML, f": {right};", f": {wrong};")
    assert [each["to"] for each in match_json(shop, HTML, "design.png")["edits"]] == [right]


def test_an_edit_that_is_nearly_right_is_mended_and_not_made_up_for(browser, shop):
    replace(shop, HTML, "</style>", ".card p { font-size: 17px; line-height: 1.6 }</style>")
    draw(browser, shop)
    replace(shop, HTML, "line-height: 1.6", "line-height: 1.3")  # 1.625 fits the first lines as well
    assert [each["to"] for each in match_json(shop, HTML, "design.png")["edits"]] == ["1.6"]


def test_a_right_page_on_a_server_matches_a_jpeg_whatever_its_window_and_animations(browser, shop):
    replace(shop, SITE, "padding: 3rem 32px;", "padding: 3rem 32px; min-height: 50vh; align-content: center;")
    replace(shop, HTML, "</footer>", '<p style="height: 5000px"></p><img src="design.png" width="384"></footer>')
    draw(browser, shop, "tall.png", height=900)
    Image.open(shop / "tall.png").convert("RGB").save(shop / "design.jpg", quality=80)
    replace(shop, HTML, "<img ", '<img loading="lazy" ')
    fade = "@keyframes in { to { opacity: 1 } } main { opacity: 0; animation: in 60s 60s forwards }"
    replace(shop, HTML, "</style>", f"{fade}</style>")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=shop)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        right, absent = (match_json(shop, f"{url}/{name}", "design.jpg") for name in (HTML, "absent.html"))
        server.shutdown()
    assert right["ok"] and right["drawn"]["height"] == 900, right
    assert "HTTP 404" in absent["error"]


def test_what_a_jpeg_does_to_a_thin_line_is_no_difference_but_a_word_and_the_pages_length_are(browser, shop):
    replace(shop, SITE, ".button {", ".line { border-top: 1px solid #0d6efd; height: 32px; margin: 0 40px }\n.button {")
    replace(shop, HTML, "</header>", "</header>" + '<p class="line"></p>' * 16)  # at every height in a JPEG's blocks
    draw(browser, shop)
    Image.open(shop / "design.png").convert("RGB").save(shop / "design.jpg", quality=80)
    replace(shop, HTML, "$89", "$30")
    result = match_json(shop, HTML, "design.jpg")
    assert not result["edits"] and [each["selector"] for each in result["differences"]] == ["#dearest"], result
    replace(shop, HTML, "</footer>", "</footer><h1>More than the design has</h1>")
    assert "cutOff" in [each["kind"] for each in match_json(shop, HTML, "design.jpg", timeout=0)["differences"]]


def test_text_is_drawn_unhinted_for_a_design_that_has_it_so(browser, shop):
    tab = open_page(browser, shop / HTML, 768, 400)
    tab.add_style_tag(content="* { text-rendering: geometricPrecision }")
    tab.screenshot(path=shop / "unhinted.png", full_page=True)
    assert match_json(shop, HTML, "unhinted.png", "--out", "qa")["ok"]
    assert Image.open(shop / "qa/match-page.png").tobytes() == Image.open(shop / "unhinted.png").tobytes()


def test_bad_input_gets_an_error_and_no_edits(shop):
    (shop / "other.html").write_text("<body style='background: #111; color: #eee'>" + "<p>Quite another page" * 30)
    shutil.copyfile(shop / "design.png", shop / "match-page.png")
    for args, words in [
        (("other.html", "design.png"), "does not line up"),
        (("absent.html", "design.png"), "absent.html is not a file"),
        ((HTML, SITE), "cannot be read as a PNG"),
        ((HTML, "match-page.png", "--out", "."), "would overwrite the design"),
    ]:
        result = match_json(shop, *args)
        assert words in result["error"] and "edits" not in result


def test_a_page_whose_script_never_returns_gets_an_error(shop):
    (shop / "busy.html").write_text("<script>onload = () => setTimeout(() => { for (;;); })</script>Busy")
    script = "from dsh_patcher import cli; from dsh_patcher.match import run; run._DRAWING_SECONDS = 4; cli.main()"
    command = [sys.executable, "-c", script, "match", "busy.html", "design.png", "--timeout", "0"]
    done = subprocess.run(command, cwd=shop, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and "could not be drawn" in done.stderr and "Traceback" not in done.stderr


def test_without_playwright_it_names_the_command_to_run(shop):
    script = "import sys; sys.modules['playwright'] = None; from dsh_patcher.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "match", HTML, "design.png"], cwd=shop, capture_output=True)
    assert done.returncode == 1 and f'"{sys.executable}" -m pip install playwright' in done.stderr.decode()


def test_an_agent_in_the_default_sandbox_follows_the_skill(newest, shop):
    replace(shop, SITE, "3rem 32px", "2rem 32px")
    replace(shop, SITE, "font-size: 20px", "font-size: 18px")
    shutil.copytree(shop, newest.workspace, dirs_exist_ok=True)
    newest.install()
    newest.boot()
    chat = newest.chat(DEEPSEEK_ROUTE)

    def shell(command):
        return chat.call("bash", seconds=120, command=f"{command}; echo exit $?", description="Fit the page")

    match, screenshot = re.findall(r"```sh\n(.*?)\n```", chat.call("skill", name="design-qa"), re.DOTALL)
    assert "exit 1" in shell("touch ~/outside"), "the shell is not sandboxed"
    said = shell(match)
    edits = re.findall(r"^\d\. .*?   [\w-]+: (.*) -> (.*)   (.*):(\d+)$", said, re.MULTILINE)
    assert len(edits) == 2 and "exit 1" in said, said
    shell("; ".join(f"sed -i '{line}s/{old}/{new}/' {file}" for old, new, file, line in edits))
    assert "exit 0" in shell(match)

    assert "exit 0" in shell(screenshot.replace("1280,900", ",".join(map(str, Image.open(shop / "design.png").size))))
    assert "identical" in chat.call(image_path="page.png", compare_with=["design.png"], measure=True)
