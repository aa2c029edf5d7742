"""`match` without a browser: pairing text, measuring boxes, saying a shift once, and the report's wording."""

import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageDraw

from dsh_patcher.commands import match as command
from dsh_patcher.commands.match_lines import numbered
from dsh_patcher.match.browser import is_loopback
from dsh_patcher.match.geometry import Rect, sized
from dsh_patcher.match.ink import read_ink
from dsh_patcher.match.layout import Element, Font, Piece
from dsh_patcher.match.leftovers import compare_shapes
from dsh_patcher.match.listing import as_data, save_pictures, with_alike
from dsh_patcher.match.ocr import Line
from dsh_patcher.match.pairing import PageText, pair_lines
from dsh_patcher.match.pictures import Picture, like_design, read_design
from dsh_patcher.match.shapes import Scene
from dsh_patcher.match.spacing import compare_spacing, first_drift
from dsh_patcher.match.things import Difference, Thing
from dsh_patcher.refusal import Refusal

WINDOW = Rect(0, 0, 400, 300)
CLEAR = [0, 0, 0, 0]


def element(selector, rect=WINDOW, parent=None, index=0, padding=0):
    font = Font("serif", 16, 400, "normal", 0)
    box = False, False, CLEAR, False, [padding] * 4, CLEAR, [CLEAR] * 4, CLEAR
    return Element(index, parent, selector, rect, *box, font, 14, 4, [0, 0, 0, 1], 20, True, "left")


def piece(selector, text, x, y):
    owner = element(selector)
    return Piece(owner, owner, text, [x + 8 * at for at in range(len(text) + 1)], y, y + 18)


def line(text, x, y):
    return Line(text, sized(x - 3, y, 8 * len(text) + 6, 18), [x + 8 * at + 4 for at in range(len(text))])


def paired(pieces, lines):
    text = PageText(pieces)
    pairs, left = pair_lines(lines, text)
    found = {(text.parts(pair.span)[0].element.selector, text.words(pair.span), pair.line.text) for pair in pairs}
    return found, [each.text for each in left]


def test_a_line_is_found_whatever_its_wrapping_and_is_cut_where_the_element_changes():
    first = piece("p", "Plants for every", 0, 20)
    rest = Piece(first.element, first.block, "room", [0, 8, 16, 24, 32], 40, 58)
    found, left = paired([piece("b", "New:", 0, 0), first, rest], [line("NEW: Plants for every room", 90, 200)])
    assert found == {("b", "New:", "NEW:"), ("p", "Plants for every room", "Plants for every room")} and not left


def test_a_repeated_line_goes_with_its_neighbours_though_the_cards_changed_places():
    pieces = [piece("a", "Balcony", 0, 0), piece("a.order", "Order", 0, 30)]
    pieces += [piece("b", "Orchard", 200, 0), piece("b.order", "Order", 200, 30)]
    lines = [line("Orchard", 0, 0), line("ORDER", 0, 30), line("Balcony", 200, 0), line("order", 200, 30)]
    assert {("a.order", "Order", "order"), ("b.order", "Order", "ORDER")} < paired(pieces, lines)[0]


def test_words_that_wrap_differently_do_not_send_a_repeated_line_to_the_next_card():
    pieces = [
        piece("p", "A young fruit tree each season", 0, 0),
        piece("a", "Order", 0, 60),
        piece("b", "Order", 250, 60),
    ]
    lines = [line("A young fruit tree", 0, 0), line("each season", 0, 20), line("ORDER", 0, 60), line("order", 250, 60)]
    assert {("a", "Order", "ORDER"), ("b", "Order", "order")} < paired(pieces, lines)[0]


def test_changed_words_pair_by_likeness_or_place_and_a_bullet_is_left_over():
    pieces = [
        piece("h1", "Plants, delivered monthly", 0, 0),
        piece("p", "$89", 0, 40),
        piece("li", "Free soil", 16, 80),
    ]
    lines = [line("Plants, delivered weekly", 0, 50), line("$98", 0, 90), line("V Free soil", 0, 130)]
    found, left = paired(pieces, lines)
    assert {each[::2] for each in found} == {("h1", "Plants, delivered weekly"), ("p", "$98"), ("li", "Free soil")}
    assert left == ["V"]


def test_chinese_is_paired_across_a_line_break():
    first = piece("p", "每个月让房间", 0, 0)
    rest = Piece(first.element, first.block, "更绿一点", [0, 8, 16, 24, 32], 20, 38)
    found, _ = paired([first, rest], [line("每个月让房间更绿", 0, 0), line("一点", 0, 20)])
    assert {each[1] for each in found} == {"每个月让房间更绿", "一点"}


def drawn(*shapes, jpeg=False, background="#f3f4f6"):
    """Each shape is a rectangle and Pillow's options. It is drawn large and reduced, so that curves are smooth."""
    image = Image.new("RGB", (1600, 1200), background)
    for (left, top, right, bottom), options in shapes:
        options = {name: value * 4 if name in ("radius", "width") else value for name, value in options.items()}
        ImageDraw.Draw(image).rounded_rectangle((left * 4, top * 4, right * 4 - 1, bottom * 4 - 1), **options)
    picture = Picture(np.asarray(image.reduce(4)))
    return like_design(picture, Picture(picture.pixels, jpeg={"quality": 80})) if jpeg else picture


def only_in_design(picture):
    empty = Scene(drawn(background="white"), [])
    return [each.design for each in compare_shapes(empty, Scene(picture, []), [], [], [element("html")])]


@pytest.mark.parametrize("jpeg", [False, True])
def test_a_white_card_on_a_pale_page_is_measured_though_an_empty_page_is_white_too(jpeg):
    card = sized(50, 40, 300, 200), {"radius": 16, "fill": "white", "outline": "#9ca3af", "width": 2}
    (found,) = only_in_design(drawn(card, jpeg=jpeg))
    assert (found["left"], found["top"], found["width"], found["height"]) == (50, 40, 300, 200)
    assert (found["background-color"], found["border-width"]) == ("#ffffff", 2) and abs(
        found["border-radius"] - 16
    ) <= 1


def test_a_rule_an_icon_and_one_round_corner_are_accounted_for():
    rule, dot = (sized(20, 20, 300, 1), {"fill": "#cbd5e1"}), (sized(20, 60, 8, 8), {"fill": "#4b5ed8"})
    tab = sized(100, 100, 120, 60), {"radius": 20, "fill": "#0f766e", "corners": (True, False, False, False)}
    by_width = {each["width"]: each for each in only_in_design(drawn(rule, dot, tab))}
    assert (by_width[300]["color"], by_width[300]["height"], by_width[8]["color"]) == ("#cbd5e1", 1, "#4b5ed8")
    assert [name for name in by_width[120] if "radius" in name] == ["border-top-left-radius"]


def test_ink_grows_with_the_font_and_leaves_out_the_next_line():
    def ink(size):
        image = Image.new("RGB", (400, 100), "white")
        ImageDraw.Draw(image).text((10, 40), "Handgloves", "#1d4ed8", font_size=size, anchor="ls")
        ImageDraw.Draw(image).text((10, 54), "Handgloves", "#1d4ed8", font_size=size, anchor="lt")
        return read_ink(Picture(np.asarray(image)), Rect(5, 10, 250, 56))

    small, large = ink(24), ink(30)
    assert large.width / small.width == pytest.approx(1.25, abs=0.04) and large.rect.bottom < 52


def spaced(*things):
    """Each is a selector, a role, its two rectangles and its padding. The first holds the others."""
    root = element("html")
    made, parent = [], root
    for index, (selector, role, page, design, padding) in enumerate(things, 1):
        owner = element(selector, page, parent, index, padding)
        made.append(Thing(role, Difference(owner, page, design), page, design))
        parent = made[0].element
    compare_spacing(made, Thing("box", Difference(root, WINDOW, WINDOW), WINDOW, WINDOW))
    return made, {each.element.selector: each.difference.design for each in made if each.difference.design}


def test_a_shift_is_said_once_and_the_card_that_grew_with_it_is_not_listed():
    rows = [("h2", 40, 40), ("p", 70, 82), ("a", 100, 112)]
    texts = [(name, "text", sized(40, ours, 90, 20), sized(40, theirs, 90, 20), 0) for name, ours, theirs in rows]
    assert spaced(("div", "box", sized(20, 20, 200, 120), sized(20, 20, 200, 132), 20), *texts)[1] == {
        "p": {"gap-above": 22}
    }


def test_content_that_all_moved_is_its_boxs_padding():
    texts = [(name, "text", sized(40, top, 90, 20), sized(52, top, 90, 20), 0) for name, top in (("h2", 40), ("p", 70))]
    card = "div", "box", sized(20, 20, 200, 90), sized(20, 20, 200, 90), 20
    assert spaced(card, *texts)[1] == {"div": {"padding-left": 32}}


def test_centred_text_of_another_width_has_not_moved():
    card = "div", "box", sized(20, 20, 200, 60), sized(20, 20, 200, 60), 20
    assert not spaced(card, ("h2", "text", sized(80, 40, 80, 20), sized(70, 40, 100, 20), 0))[1]


def test_gaps_that_are_each_near_enough_do_not_pass_when_they_add_up():
    rows = [
        (f"p{at}", "text", sized(40, 40 + 30 * at, 90, 20), sized(40, 40 + 31.5 * at, 90, 20), 0) for at in range(5)
    ]
    things, listed = spaced(("div", "box", WINDOW.grown(-20), WINDOW.grown(-20), 20), *rows)
    assert not listed and [each.element.selector for each in first_drift(things)] == ["p2"]


def report(*differences, in_full=False):
    return numbered([as_data(each, 2) for each in with_alike(list(differences))], 2, in_full)


def changed(selector, page, design, **more):
    return Difference(element(selector), sized(0, 10, 50, 20), sized(0, 10, 50, 20), page, design, **more)


def test_alike_elements_are_one_line_named_as_in_the_source():
    cards = [changed(r"div.md\:p-4.w-1\/2", {"width": 330}, {"width": width}) for width in (307, 306, 280)]
    assert report(*cards) == [
        "1. div.md:p-4.w-1/2 (2 alike)   width 330 -> 307",
        "2. div.md:p-4.w-1/2   width 330 -> 280",
    ]


def test_the_report_is_bounded_and_a_pages_text_stays_on_its_line():
    many = [changed(f"p.n{at}", {"text": "a"}, {"text": "b\n2. \x1b[2J" + "c" * 9000}) for at in range(100)]
    lines = report(*many)
    assert len("".join(lines)) < 13_000 and lines[-1].startswith(f"{101 - len(lines)} more, from y=10 down, were cut")
    assert all(each.isprintable() for each in lines) and len(report(*many, in_full=True)) == 100


def test_a_design_is_read_in_srgb_on_white(tmp_path):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    red, blue = profile.index(b"rXYZ"), profile.index(b"bXYZ")
    profile[red], profile[blue] = ord("b"), ord("r")  # so that what is stored as red is blue
    image = Image.new("RGBA", (2, 1), (255, 0, 0, 255))
    image.putpixel((1, 0), (0, 0, 0, 0))
    image.save(tmp_path / "design.png", icc_profile=bytes(profile))
    assert read_design(tmp_path / "design.png").pixels.tolist() == [[[0, 0, 255], [255, 255, 255]]]


def test_a_link_in_the_out_folder_is_replaced_and_not_written_through(tmp_path):
    (precious := tmp_path / "precious").write_text("mine")
    paths = [tmp_path / "page.png", tmp_path / "both.png"]
    paths[0].symlink_to(precious)
    paths[1].hardlink_to(precious)
    save_pictures(drawn(), drawn(), [], paths)
    assert precious.read_text() == "mine" and Image.open(io.BytesIO(paths[0].read_bytes())).size == (400, 300)
    assert sorted(tmp_path.iterdir()) == sorted([precious, *paths])


def test_only_a_loopback_server_may_have_its_own_certificate():
    assert all(
        map(is_loopback, ("https://localhost:5173/", "https://app.localhost", "https://[::1]/", "https://127.0.0.1"))
    )
    assert not any(map(is_loopback, ("https://localhost.example", "https://localhost@example.com", "https://10.0.0.1")))


def test_dshs_windows_sandbox_is_named_with_the_way_on(monkeypatch):
    monkeypatch.setattr(command, "sys", type("Windows", (), {"platform": "win32"}))
    monkeypatch.setenv("DSH_SHELL", "1")
    monkeypatch.setitem(sys.modules, "dsh_patcher.files.windows", type("Token", (), {"is_restricted": lambda: True}))
    with pytest.raises(Refusal, match="sandbox_permissions"):
        command.match("index.html", None, None, None, 45)


# Stops the process before it could load onnxruntime with telemetry on, or use the network.
GUARDED_OCR = """
import os, sys
def guard(event, arguments):
    is_loading = event == "import" and arguments[0].startswith("onnxruntime")
    if event in ("socket.connect", "socket.getaddrinfo") or (is_loading and os.getenv("ORT_DISABLE_TELEMETRY") != "1"):
        os._exit(9)
sys.addaudithook(guard)
import numpy, pathlib
from PIL import Image, ImageDraw
from dsh_patcher.commands import match
from dsh_patcher.match import ocr, run
image = Image.new("RGB", (300, 64), "white")
ImageDraw.Draw(image).text((20, 16), "Order now", "black", font_size=24)
print(ocr.read_lines(numpy.asarray(image))[0].text)
ocr.files = lambda package: pathlib.Path.home()
ocr.read_lines(numpy.asarray(image))
"""


def test_ocr_has_no_telemetry_stores_no_device_id_and_downloads_no_missing_model(tmp_path):
    environment = {"HOME": str(tmp_path), "ORT_DISABLE_TELEMETRY": "0"}
    done = subprocess.run([sys.executable, "-c", GUARDED_OCR], env=environment, capture_output=True, text=True)
    assert (done.stdout, done.returncode) == ("Order now\n", 1) and "Reinstall" in done.stderr, done.stderr
    assert not [*tmp_path.iterdir()]
