"""The vision model gets the picture that the result says it got: each test opens the bytes at the endpoint."""

import hashlib
import json
import re
import socket
import struct
import zlib
from itertools import pairwise

import pytest
from PIL import ExifTags, Image, ImageCms, ImageDraw, PngImagePlugin

from dsh_patcher.rehearsal.stage import VISION_ANSWER, picture
from dsh_patcher.route.presets import Preset
from tests import releases
from tests.hosts.looks import (
    RECORDER,
    choose,
    choosing,
    encoded,
    in_order,
    noise,
    opened,
    paste,
    refusal,
    saved,
    shown,
    stored,
)
from tests.machine import oldest_and_newest, write

RED, BLUE, BLACK, WHITE = (255, 0, 0), (0, 0, 255), (0, 0, 0), (255, 255, 255)
SECRET = "48.8584N-2.2945E"


@pytest.fixture(scope="module", params=oldest_and_newest("pictures"))
def booted(request, open_machine):
    with open_machine(request.param) as machine:
        machine.add_route()
        machine.add_route("seeing", Preset().entry(f"{machine.vision.url}/v1", "eyes", None))
        machine.install()
        machine.add_plugin("recorder", RECORDER)
        machine.boot()
        yield machine


@pytest.fixture
def chat(dsh):
    return dsh.chat()


def colours(image):
    return {colour for _, colour in image.convert("RGB").getcolors(1 << 24)}


def stripes(size, box):
    """White, with lines one pixel wide in the box. Any scaling down turns them grey."""
    image = Image.new("RGB", size, "white")
    for x in range(box[0], box[2], 2):
        ImageDraw.Draw(image).line((x, box[1], x, box[3]), "black")
    return image


def page(scale=1, button="#2563eb", gap=0):
    image = Image.new("RGB", (600 * scale, 400 * scale), "white")
    boxes = [((0, 0, 600, 50), "#111827"), ((40, 90, 160, 130), button), ((40, 200 + gap, 400, 260 + gap), "#d1d5db")]
    for box, colour in [*boxes, ((80, 290 + gap, 300, 320 + gap), "#16a34a")]:
        image.paste(colour, tuple(scale * each for each in box))
    for line, top in enumerate((15, 165 + gap, 340 + gap, 365 + gap)):
        words = f"Order {line * 7919} was packed and shipped on day {line + 3}"
        ImageDraw.Draw(image).text((40 * scale, top * scale), words, "grey", font_size=16 * scale)
    return image


def test_a_retina_screenshot_is_scaled_and_a_long_page_is_cut_with_nothing_left_out(chat):
    (image,) = shown(chat, saved(chat, "retina.png", Image.new("RGB", (2880, 1800))))
    assert image.size == (2000, 1250) and "scaled to 2000x1250" in chat.result and "region=" in chat.result

    tiles = shown(chat, saved(chat, "page.png", Image.linear_gradient("L").resize((1280, 12000))))
    assert "cut into 7 overlapping tiles" in chat.result and "region=" not in chat.result
    shades = [(tile.getpixel((9, 0))[0], tile.getpixel((9, tile.height - 1))[0]) for tile in tiles]
    assert {tile.width for tile in tiles} == {1280} and shades[0][0] < 3 and shades[-1][1] > 252
    assert all(above[0] < below[0] <= above[1] for above, below in pairwise(shades))


def test_heavy_pictures_all_arrive(chat):
    heavy = saved(chat, "heavy.png", noise((1100, 1000)))
    assert [image.size for image in shown(chat, heavy, compare_with=json.dumps([heavy] * 6))] == [(1100, 1000)] * 7


def test_a_region_is_cut_at_full_resolution_enlarged_and_clipped(chat):
    image = stripes((3840, 2160), (3000, 1000, 3840, 2160))
    (crop,) = shown(chat, saved(chat, "4k.png", image), region=[2900, 900, 800, 600])
    assert crop.tobytes() == image.crop((2900, 900, 3700, 1500)).tobytes() and chat.result == VISION_ANSWER

    (crop,) = shown(chat, "4k.png", region="[3740, 2110, 500, 500]")
    assert crop.size == (800, 400) and {BLACK, WHITE} <= {tuple(255 * round(v / 255) for v in c) for c in colours(crop)}
    assert "clipped to [3740, 2110, 100, 50]" in chat.result and "enlarged to 800x400" in chat.result


def test_a_region_is_the_same_part_of_a_2x_design_and_of_an_upright_photograph(chat):
    design, screenshot = saved(chat, "2x.png", page(2)), saved(chat, "1x.png", page(button="red"))
    crops = shown(chat, screenshot, compare_with=[design], region=[40, 90, 120, 40])
    assert [colours(crop) for crop in crops] == [{RED}, {(0x25, 0x63, 0xEB)}]
    assert "the same part is [80, 180, 240, 80]" in chat.result
    less_a_scrollbar = saved(chat, "narrow.png", page(button="red").crop((0, 0, 590, 400)))
    assert colours(shown(chat, design, compare_with=[less_a_scrollbar], region=[80, 180, 240, 80])[1]) == {RED}

    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    sideways = Image.new("RGB", (300, 200), "white")
    sideways.paste("black", (0, 0, 100, 200))
    photo = saved(chat, "photo.jpg", sideways, exif=exif)
    assert shown(chat, photo)[0].size == (200, 300)
    assert colours(shown(chat, photo, region=[0, 0, 200, 80])[0]) == {BLACK}


def test_a_pasted_4k_screenshot_is_zoomed_in_its_pointers_pixels_with_all_its_detail(dsh, chat):
    pointer = chat.say(encoded(stripes((3840, 2160), (1800, 1000, 3840, 2160))))[0].text
    width, height = map(int, re.search(r"\((\d+)x(\d+)\)\. You cannot", pointer).groups())
    (crop,) = shown(chat, "latest", region=[width * 3 // 4, height * 3 // 4, width // 5, height // 5])
    assert width < 3840 and abs(crop.width - 3840 / 5) < 3 and colours(crop) == {BLACK, WHITE}

    for original in (dsh.home.root / "dsh-patcher/originals").iterdir():
        original.unlink()
    assert colours(shown(chat, "latest", region=[0, 0, 50, 50])[0]) == {WHITE}


def test_a_phone_photo_pastes_and_suits_a_model_that_can_see(dsh):
    photo = encoded(noise((1008, 756)).resize((4032, 3024)), "JPEG", quality=95)
    paste(dsh.chat(("seeing", "eyes")), photo, "jpeg")
    (sent,) = dsh.vision.requests[-1].images
    assert len(photo) > 4_000_000 and len(sent) <= 3.5 * 2**20
    assert 2000 <= opened(dsh.vision.requests[-1])[0].width < 2400


def test_transparency_gets_a_ground_that_contrasts_and_keeps_its_colours(chat):
    def drawn(size, *inks):
        image = Image.new("RGBA", size, (0, 255, 0, 0))
        for index, ink in enumerate(inks):
            image.paste(ink, (index * size[0] // 3, 0, (index + 1) * size[0] // 3, size[1]))
        return shown(chat, saved(chat, "clear.png", image))[0]

    assert colours(drawn((90, 90), "white")) == {WHITE, BLACK} and "made black" in chat.result
    assert colours(drawn((90, 90), "black")) == {WHITE, BLACK}
    assert colours(drawn((90, 90), "black", "white")) == {WHITE, BLACK, (128, 128, 128)}
    scaled = drawn((3000, 2000), (255, 0, 0, 128))
    assert scaled.mode == "RGB" and scaled.getpixel((9, 9)) == pytest.approx((255, 127, 127), abs=1)


def test_the_labels_of_a_transparent_chart_count_for_more_than_its_area(chat):
    chart = Image.new("RGBA", (900, 600))
    chart.paste("white", (60, 60, 880, 560))
    ImageDraw.Draw(chart).text((300, 15), "Orders in each week", "black", font_size=28)
    assert shown(chat, saved(chat, "chart.png", chart))[0].getpixel((5, 5)) == (128, 128, 128)


@pytest.mark.parametrize("ink", ["#111827", "#374151", "#6c757d"])
def test_an_export_with_a_white_card_keeps_the_text_beside_it(chat, ink):
    def export(name, words):
        image = Image.new("RGBA", (1400, 1000))
        draw = ImageDraw.Draw(image)
        draw.rectangle((96, 204, 1304, 908), (0, 0, 0, 30))
        draw.rounded_rectangle((100, 200, 1300, 900), 16, "white", "#e5e7eb")
        for line in range(8):
            draw.text((140, 240 + 70 * line), f"Order {line * 7919} was shipped on day {line}", "#111827", font_size=24)
        draw.text((100, 150), words, ink, font_size=18)
        return saved(chat, name, image)

    (image,) = shown(chat, export("export.png", "Total 120"))
    darkest, lightest = image.crop((100, 145, 200, 175)).convert("L").getextrema()
    assert lightest - darkest > 90
    chat.call(image_path="export.png", compare_with=[export("other.png", "Total 987")], measure=True)
    ((x, y, _, _),) = [each["box"] for each in stored(chat.stage)["comparison"]["differences"]]
    assert 90 < x < 190 and 140 < y < 170


def test_a_zoom_below_a_shift_cuts_the_same_content_of_both(chat):
    design, built = saved(chat, "design.png", page(2)), saved(chat, "built.png", page(gap=14))
    crops = shown(chat, built, compare_with=[design], region=[82, 306, 216, 26])
    assert [colours(crop) for crop in crops] == [{(0x16, 0xA3, 0x4A)}] * 2
    assert "the same part is [164, 584, 432, 52]" in chat.result
    shown(chat, built, compare_with=[saved(chat, "other.png", noise((300, 200)))], region=[80, 300, 200, 40])
    assert "same position, [40, 150, 100, 20]" in chat.result and "same part" not in chat.result


def test_the_close_ups_of_a_shift_show_the_gap_that_changed(chat):
    design, built = saved(chat, "design.png", page()), saved(chat, "built.png", page(gap=30))
    before, after = shown(chat, design, compare_with=[built], measure=True, question="What changed?")[:2]
    assert "shift=[0, 30]" in chat.result and before.tobytes() != after.tobytes()


def test_a_16_bit_image_with_a_profile_keeps_its_colours(chat):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    chunks = [
        chunk(b"IHDR", struct.pack(">IIBBBBB", 32, 32, 16, 2, 0, 0, 0)),
        chunk(b"iCCP", b"sRGB\0\0" + zlib.compress(profile)),
        chunk(b"IDAT", zlib.compress((b"\0" + bytes.fromhex("dcdc26262626") * 32) * 32)),
        chunk(b"IEND", b""),
    ]
    write(chat.stage.workspace / "deep.png", b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    assert shown(chat, "deep.png")[0].getpixel((9, 9)) == pytest.approx((0xDC, 0x26, 0x26), abs=1)


def test_the_end_of_a_tall_pasted_page_can_be_zoomed(chat):
    tall = Image.new("RGB", (390, 8000), "white")
    tall.paste("red", (0, 7976, 390, 8000))
    width, height = map(int, re.search(r"\((\d+)x(\d+)\)\. You cannot", chat.say(encoded(tall))[0].text).groups())
    (crop,) = shown(chat, "latest", region=[0, height - 100, width, 100])
    assert crop.getpixel((9, crop.height - 1)) == RED


def test_an_svg_is_drawn_for_its_zoom_and_in_any_unit_and_what_is_left_out_is_said(chat):
    def drawn(size, body, **arguments):
        write(chat.stage.workspace / "b.svg", f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{body}</svg>')
        return shown(chat, "b.svg", **arguments)

    (icon,) = drawn('width="45mm" height="45mm"', '<rect width="9" height="9"/>')
    assert 1000 < icon.width < 1050 and "scaled" not in chat.result and "could not be drawn" not in chat.result
    lines = "".join(f'<rect x="{x}" width="0.5" height="800"/>' for x in range(400))
    (crop,) = drawn('width="1200" height="800"', lines, region=[0, 0, 250, 250])
    assert colours(crop) == {BLACK, WHITE}
    drawn('width="90" height="90"', '<foreignObject width="90" height="90"/><image href="photo.png"/>')
    assert re.search("could not be drawn: HTML.*; linked images", chat.result)


def test_only_png_and_jpeg_are_sent_and_what_was_left_out_is_said(chat):
    first, second = Image.new("RGB", (64, 64), "red"), Image.new("RGB", (64, 64), "blue")
    for name in ("a.gif", "a.webp", "a.tiff", "a.png"):
        (image,) = shown(chat, saved(chat, name, first, save_all=True, append_images=[second], lossless=True))
        assert (image.format, image.n_frames, colours(image)) == ("PNG", 1, {RED}), name
        assert "Only the first was used" in chat.result
    paste(chat, (chat.stage.workspace / "a.gif").read_bytes(), "gif")
    assert shown(chat, "latest")[0].format == "PNG" and "2 frames" in chat.result

    others = [
        saved(chat, "deep.png", Image.new("I;16", (64, 64), 0x8080)),
        saved(chat, "ink.tiff", first.convert("CMYK")),
    ]
    deep, ink = shown(chat, others[0], compare_with=others[1:])
    assert colours(deep) == {(128, 128, 128)} and ink.getpixel((9, 9)) == pytest.approx(RED, abs=50)

    (thin,) = shown(chat, saved(chat, "thin.png", first.resize((300, 2))))
    assert thin.size == (300, 32) and thin.getpixel((299, 1)) == RED and "padded" in chat.result


def test_an_svg_is_drawn_large_and_loads_nothing_from_outside(dsh, chat):
    red = write(dsh.workspace / "red.png", picture("", colour="red"))
    sheet = write(dsh.workspace / "red.css", "rect { fill: red }")
    with socket.create_server(("127.0.0.1", 0)) as server:
        links = [red, red.as_uri(), "red.png", f"http://127.0.0.1:{server.getsockname()[1]}/red.png"]
        images = "".join(f'<image href="{link}" width="64" height="32"/>' for link in links)
        body = f'<style>@import "{sheet.as_uri()}";</style><rect width="64" height="32" fill="blue"/>{images}'
        write(dsh.workspace / "a.svg", f'<svg xmlns="http://www.w3.org/2000/svg" width="64" height="32">{body}</svg>')
        (image,) = shown(chat, "a.svg")
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert (image.format, image.size, colours(image)) == ("PNG", (512, 256), {BLUE})


def test_no_metadata_and_no_file_name_leaves(dsh, chat):
    image, exif, text = Image.new("RGB", (64, 64), "red"), Image.Exif(), PngImagePlugin.PngInfo()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = SECRET
    text.add_text("Comment", SECRET)
    photo = encoded(image, "JPEG", exif=exif, xmp=SECRET.encode())
    marked = [
        ("jpeg", photo),
        ("jpeg", encoded(image, "JPEG", comment=SECRET)),
        ("png", encoded(image, pnginfo=text)),
        ("png", encoded(image) + SECRET.encode()),
        ("webp", encoded(image, "WEBP", exif=exif)),
        ("gif", encoded(image, "GIF", comment=SECRET)),
    ]
    for index, (kind, data) in enumerate(marked):
        assert SECRET.encode() in data
        paste(chat, data, kind, name=f"{SECRET} {index}")
        shown(chat, "latest", compare_with=[str(write(dsh.workspace / SECRET, data))])
    paste(dsh.chat(("seeing", "eyes")), photo, "jpeg")
    for request in dsh.vision.requests:
        assert request.images and not any(SECRET.encode() in sent for sent in request.images)
        assert SECRET not in request.text


def test_measuring_needs_no_route_and_its_regions_can_be_passed_back(dsh, chat):
    design, built = saved(chat, "design.png", page()), saved(chat, "built.png", page(button="#dc2626", gap=12))
    with choosing(dsh, provider=""):
        result = chat.call(image_path=design, compare_with=[built], measure=True)
        assert "#2563eb" in result and "#dc2626" in result and "shift=[0, 12]" in result
        assert "identical" in chat.call(image_path=design, compare_with=[design], measure=True)
        main = chat.call(image_path=design, region=[40, 90, 120, 40], measure=True)
        assert "#2563eb" in main and "#ffffff" not in main
        unanswered = chat.call(image_path=design, compare_with=[built], measure=True, question="What changed?")
        assert result in unanswered and "NO_ROUTE" in unanswered
        assert "one image, or two" in chat.call(image_path=design, compare_with=[built] * 2, measure=True)
    assert dsh.vision.requests == []
    region = re.search(r"region=(\[.*?\]).*#2563eb", result)[1]
    assert (0xDC, 0x26, 0x26) in colours(shown(chat, design, compare_with=[built], region=region)[1])


def test_a_pasted_retina_design_is_measured_as_it_came_and_reported_in_its_pointers_pixels(dsh, chat):
    width = int(re.search(r"\((\d+)x\d+\)\. You cannot", chat.say(encoded(page(5)))[0].text)[1])
    built = saved(chat, "built.png", page(5, button="red", gap=4))
    result = chat.call(image_path="latest", compare_with=[built], measure=True)
    by, y = map(int, re.search(r"shift=\[0, (\d+)\] at x=\d+, y=(\d+)", result).groups())
    assert by == round(4 * width / 600) and y == pytest.approx(167 * width / 600, abs=20)
    assert "measured as it was pasted, at 3000x2000" in result and "is shift=[0, 20]" in result
    assert stored(dsh)["comparison"]["sizes"][0]["width"] == width < 3000
    region = re.search(r"region=(\[.*?\]).*#2563eb.*#ff0000", result)[1]
    crops = shown(chat, "latest", compare_with=[built], region=region)
    assert [max(crop.getcolors(1 << 24))[1] for crop in crops] == [(0x25, 0x63, 0xEB), RED]


def test_a_question_about_a_measurement_is_asked_of_close_ups_in_pairs(dsh, chat):
    design, built = saved(chat, "2x.png", page(2)), saved(chat, "built.png", page(2, button="red").reduce(2))
    before, after = shown(chat, design, compare_with=[built], measure=True, question="What changed?")[:2]
    centres = [image.getpixel((image.width // 2, image.height // 2)) for image in (before, after)]
    assert centres == [(0x25, 0x63, 0xEB), RED] and (0x16, 0xA3, 0x4A) not in colours(before) | colours(after)
    assert "#2563eb" in chat.result and "Difference 1: Image 1" in dsh.vision.requests[-1].text
    differences = stored(dsh)["comparison"]["differences"]
    sent = [f"sha256:{hashlib.sha256(image).hexdigest()}" for image in dsh.vision.requests[-1].images]
    assert [ref["attachmentId"] for each in differences for ref in each["closeUps"]] == sent
    assert differences[0]["shownAs"] == 1 and stored(dsh)["answer"] == VISION_ANSWER

    dsh.vision.script = in_order(refusal(401, "Bad key"))
    chat.call(image_path=design, compare_with=[built], measure=True, question="What changed?")
    assert stored(dsh)["failure"]["code"] == "AUTH" and stored(dsh)["comparison"]["differences"] == differences


@pytest.mark.parametrize("version", releases.VERSIONS[1:])
def test_a_route_that_scales_by_itself_sends_the_very_pictures_that_the_note_describes(machine_with, version):
    machine = machine_with(version)
    machine.add_route()
    limits = {"requestImagePixelBudget": 90_000, "requestImageMaxBytes": 30_000}
    machine.add_route("tight", Preset().entry(f"{machine.vision.url}/v1", "eyes", None) | limits)
    machine.env["DEEPSEEK_BASE_URL"] = machine.vision.url
    machine.run("install", "--provider", "deepseek")
    machine.boot()
    chat = machine.chat()
    # Whatever DSH scales arrives as a JPEG.
    (image,) = shown(chat, saved(chat, "hd.png", Image.new("RGB", (1920, 1080))))
    assert image.format == "PNG" and image.width > 1060 and f"scaled to {image.width}x{image.height}" in chat.result
    tiles = shown(chat, saved(chat, "page.png", Image.new("RGB", (1000, 6000))))
    assert {(tile.format, tile.width) for tile in tiles} == {("PNG", 1000)} and f"{len(tiles)} overlap" in chat.result

    choose(machine, provider="tight", model="eyes")
    (image,) = shown(chat, saved(chat, "noise.png", noise((320, 320))))
    assert image.size == (300, 300) and "scaled to 300x300" in chat.result
    assert len(machine.vision.requests[-1].images[0]) <= 30_000
