"""`match` in a real Chromium: on a small page beside its own picture, and on designs that no browser drew."""

import functools
import http.server
import json
import re
import shutil
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager

import pytest
from PIL import Image, ImageDraw

from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE
from tests import designs
from tests.matching import match_json, run_match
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


@pytest.fixture(scope="module")
def drawn_shop(browser, tmp_path_factory):
    folder = shutil.copytree(SHOP, tmp_path_factory.mktemp("drawn") / "shop")
    draw(browser, folder)
    return folder


@pytest.fixture
def shop(drawn_shop, tmp_path):
    return shutil.copytree(drawn_shop, tmp_path / "my shop 店")


def values(result):
    """The design's measures, by selector."""
    found = {}
    for each in result["differences"]:
        found.setdefault(each["selector"], {}).update(each["design"])
    return found


class Shop(http.server.SimpleHTTPRequestHandler):
    """Shows /account only to a browser that has the cookie."""

    def do_GET(self):
        if self.path != "/account":
            return super().do_GET()
        if self.headers["Cookie"] == "session=mine":
            self.path = f"/{HTML}"
            return super().do_GET()
        self.send_response(302)
        self.send_header("Location", "/login.html?token=private")
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    """Over HTTPS, with a certificate of its own."""
    pem = folder / "server.pem"
    make = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=dev"]
    subprocess.run([*make, "-keyout", pem, "-out", pem], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(pem)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Shop, directory=folder)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(("layout", "form"), [("pricing", "JPEG"), ("sign-in-zh", "2x")])
def test_a_right_page_matches_another_renderers_design_and_a_draft_gets_its_values(browser, tmp_path, layout, form):
    design = designs.export(layout, form, tmp_path)
    right = match_json(tmp_path, designs.write_page(layout, tmp_path / HTML), design)
    assert right["ok"] and right["drawn"]["scale"] == designs.FORMS[form][0], right
    wrong = {
        "title": {"font-size": 22, "font-weight": 400},
        "about": {"margin-top": 30, "line-height": 20},
        "button": {"background-color": "#16a34a", "border-radius": 0},
    }
    found = values(match_json(tmp_path, designs.write_page(layout, tmp_path / HTML, wrong), design))
    styles = designs.LAYOUTS[layout].styles
    assert found.keys() == {"div.title", "div.about", "div.button"}, found
    assert (found["div.title"]["font-size"], found["div.title"]["font-weight"]) == (styles["title"]["font-size"], 700)
    assert found["div.about"]["gap-above"] == pytest.approx(styles["about"]["margin-top"], abs=1)
    assert found["div.about"]["line-height"] == pytest.approx(int(styles["about"]["line-height"][:-2]), abs=0.5)
    assert found["div.button"]["border-radius"] == pytest.approx(styles["button"]["border-radius"], abs=1)
    assert "background-color" in found["div.button"]


def test_each_line_names_its_element_and_gives_both_values(shop):
    replace(shop, SITE, "3rem 32px", "2rem 32px 3rem")
    replace(shop, SITE, "radius: 12px", "radius: 3px")
    replace(shop, BASE, "#2563eb", "#0d9488")
    replace(shop, BASE, "1px!important", "2px!important")
    replace(shop, HTML, "$89", "$88")
    replace(shop, HTML, "padding: 16px 32px;", "padding: 16px 32px; font-style: italic;")
    before = files(shop)
    done = run_match(shop, HTML, "design.png")
    assert done.returncode == 1 and files(shop) == before
    assert done.stdout.replace("0.95", "1").splitlines()[1:] == [
        "1. header.hero   padding-top 32 -> 48",
        "2. section.card (3 alike)   border-radius 3 -> 12",
        '3. p.price "$88"   text "$88" -> "$89"',
        "4. a.button (3 alike)   background-color #0d9488 -> #2563eb",
        '5. p.note "Cancel at any time."   letter-spacing 2 -> 1',
        '6. footer "Fernway is a made-up shop."   font-style italic -> normal',
    ]


def test_each_rows_icon_is_found_in_its_own_row_at_another_size(browser, tmp_path):
    icon = (
        '<svg viewBox="0 0 24 24" fill="none" stroke="#4f46e5"><circle cx="12" cy="8" r="4"/><path d="M4 21h16"/></svg>'
    )
    rows = "".join(f"<p>{icon}{name}</p>" for name in ("Ada Park", "Lin Wei", "Sam Cole"))
    style = "p { display: flex; align-items: center; gap: 12px; height: 24px } svg { width: 24px; stroke-width: 2 }"
    (tmp_path / HTML).write_text(f"<!doctype html><style>{style}</style>{rows}")
    draw(browser, tmp_path, width=390)
    replace(tmp_path, HTML, "width: 24px", "width: 18px")
    (icons,) = match_json(tmp_path, HTML, "design.png")["differences"]
    assert len(icons["alike"]) == 2 and icons["design"] == pytest.approx({"width": 24, "height": 24}, abs=1)


def test_one_word_in_another_colour_does_not_pass_and_folded_text_does(browser, shop):
    replace(shop, HTML, "</footer>", "<details><summary>Terms</summary>Nothing is sent.</details></footer>")
    replace(
        shop,
        HTML,
        "<p>Two small herbs in clay pots.",
        '<p>Two small herbs in clay <span style="color: red">pots.</span>',
    )
    draw(browser, shop)
    replace(shop, HTML, '<span style="color: red">pots.</span>', "pots.")
    (word,) = match_json(shop, HTML, "design.png")["differences"]
    assert word["selector"].startswith("section.card") and word["region"][2] < 80


def test_an_empty_page_gets_the_designs_words_boxes_and_colours(shop):
    (shop / "empty.html").touch()
    result = match_json(shop, "empty.html", "design.png", "--out", "qa")
    added = [each["design"] for each in result["differences"] if each["kind"] == "added"]
    (title,) = (each for each in added if each.get("text") == "Plants, delivered monthly")
    assert (title["font-size"], title["font-weight"]) == (pytest.approx(30, abs=1), 700)
    assert {"#2563eb", "#ecfdf5"} <= {each.get("background-color") for each in added}
    assert any((each.get("border-color"), each.get("border-radius")) == ("#cbd5e1", 12) for each in added)
    assert Image.open(shop / "qa/match-side-by-side.png").width > 2 * 768


def test_causes_come_first_and_hide_nothing(shop):
    replace(shop, BASE, "15px/1.5 sans-serif", "15px/1.5 Fernway Sans, serif")
    replace(shop, BASE, "#2563eb", "#0d9488")
    replace(shop, HTML, "</footer>", '<img src="logo.png" width="900" height="2"></footer>')
    lines = run_match(shop, HTML, "design.png").stdout.splitlines()
    assert re.fullmatch(r'1. These did not load: ".*logo.png".', lines[1])
    assert re.fullmatch("2. The font Fernway Sans did not load, so the page is drawn in .*Serif.*", lines[2])
    assert lines[3] == "3. The page is 932 px wide in a window of 768. img reaches furthest."
    assert any("background-color #0d9488 -> #2563eb" in line for line in lines)


def test_a_missing_icon_is_listed_with_its_region_and_a_status_bar_and_a_clock_can_be_ignored(shop):
    page = Image.open(shop / "design.png")
    design = Image.new("RGB", (page.width, page.height + 40), "black")
    design.paste(page, (0, 40))
    ImageDraw.Draw(design).text((20, 10), "9:41", "white", font_size=16)
    ImageDraw.Draw(design).regular_polygon((700, 100, 12), 3, fill="#4b5ed8")
    design.save(shop / "phone.png")
    replace(shop, HTML, "Cancel at any time.", "It is 17:05 now.")
    (icon,) = match_json(shop, HTML, "phone.png", "--ignore", "0,0,768,40", "--ignore", ".note")["differences"]
    x, y, width, height = icon["design_region"]
    assert icon["design"]["color"] == "#4b5ed8" and x < 700 < x + width < 720 and y < 100 < y + height < 120


@pytest.mark.parametrize(
    ("style", "margin"),
    [("", 0), ("border-radius: 0", 0), ("background: #334155; border: 0; box-shadow: 0 4px 12px black", 20)],
)
def test_one_component_is_matched_in_the_dark_scheme_at_2x(browser, shop, style, margin):
    dark = "@media (prefers-color-scheme: dark) { body { background: #0f172a; color: #e2e8f0 } }"
    replace(shop, HTML, "</style>", f"{dark} main {{ gap: 60px }} .card {{ flex: 0 0 240px; {style} }}</style>")
    tab = open_page(browser, shop / HTML, 1280, scale=2)
    tab.emulate_media(color_scheme="dark")
    box = tab.locator(".card").first.bounding_box()
    room = {"x": -margin, "y": -margin, "width": 2 * margin, "height": 2 * margin}
    tab.screenshot(path=shop / "card.png", clip={name: round(box[name]) + room[name] for name in box})
    tab.close()
    replace(shop, SITE, "margin: 8px 0;", "margin: 20px 0 8px;")
    result = match_json(shop, HTML, "card.png", "--element", ".card")
    assert result["drawn"]["dark"] and result["drawn"]["scale"] == 2 and values(result) == {"p.price": {"gap-above": 8}}


def test_a_dev_server_with_its_own_certificate_and_a_login_matches_whatever_its_window_and_animations(browser, shop):
    replace(shop, SITE, "padding: 3rem 32px;", "padding: 3rem 32px; min-height: 50vh; align-content: center;")
    replace(shop, HTML, "</footer>", '<p style="height: 1500px"></p><img src="design.png" width="384"></footer>')
    draw(browser, shop, "tall.png", height=900)
    Image.open(shop / "tall.png").convert("RGB").save(shop / "design.jpg", quality=80)
    replace(shop, HTML, "<img ", '<img loading="lazy" ')
    fade = "@keyframes in { to { opacity: 1 } } main { opacity: 0; animation: in 60s 60s forwards }"
    replace(shop, HTML, "</style>", f"{fade}</style>")
    (shop / "login.html").write_text("<h1>Sign in</h1>")
    cookie = {"name": "session", "value": "mine", "domain": "127.0.0.1", "path": "/"}
    (shop / "login.json").write_text(json.dumps({"cookies": [cookie], "origins": []}))
    with serving(shop) as url:
        right = match_json(shop, f"{url}/account", "design.jpg", "--storage-state", "login.json")
        redirected, absent = (
            match_json(shop, f"{url}/{path}", "design.png")["error"] for path in ("account", "absent")
        )
    assert right["ok"] and right["drawn"]["height"] == 900, right
    assert f"redirected to {url}/login.html," in redirected and "--storage-state" in redirected
    assert "HTTP 404" in absent


def test_bad_input_gets_an_error(shop):
    shutil.copyfile(shop / "design.png", shop / "match-page.png")
    for args, words in [
        (("absent.html", "design.png"), "absent.html is not a file"),
        ((HTML, SITE), "cannot be read as a PNG"),
        ((HTML, "match-page.png", "--out", "."), "would overwrite the design"),
        ((HTML, "design.png", "--storage-state", SITE), "is not a saved login"),
        ((HTML, "design.png", "--ignore", "900,0,10,10"), "is outside the design"),
        ((HTML, "design.png", "--element", "p["), "finds nothing"),
    ]:
        assert words in match_json(shop, *args)["error"]


def test_a_page_whose_script_never_returns_gets_an_error_that_names_the_time_limit(shop):
    (shop / "busy.html").write_text("<script>onload = () => setTimeout(() => { for (;;); })</script>Busy")
    script = "from dsh_patcher import cli; from dsh_patcher.match import browser; browser._ANSWER_S = 1; cli.main()"
    command = [sys.executable, "-c", script, "match", "busy.html", "design.png", "--timeout", "0"]
    done = subprocess.run(command, cwd=shop, capture_output=True, text=True, timeout=120)
    assert done.returncode == 1 and "time limit" in done.stderr and "Traceback" not in done.stderr


def test_without_playwright_it_names_the_command_to_run(shop):
    script = "import sys; sys.modules['playwright'] = None; from dsh_patcher.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "match", HTML, "design.png"], cwd=shop, capture_output=True)
    assert done.returncode == 1 and f'"{sys.executable}" -m pip install "playwright"' in done.stderr.decode()


def test_an_agent_in_the_default_sandbox_follows_the_skill(newest, shop):
    replace(shop, SITE, "3rem 32px", "36px 32px")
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
    padding, size = (re.search(rf"{name} (\d+) -> (\d+)", said) for name in ("padding-top", "font-size"))
    assert padding and size and "exit 1" in said, said
    shell(f"sed -i 's/{padding[1]}px 32px/{padding[2]}px 32px/; s/size: {size[1]}px/size: {size[2]}px/' {SITE}")
    assert "exit 0" in shell(match)

    assert "exit 0" in shell(screenshot.replace("1280,900", ",".join(map(str, Image.open(shop / "design.png").size))))
    assert "identical" in chat.call(image_path="page.png", compare_with=["design.png"], measure=True)
