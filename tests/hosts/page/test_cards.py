"""The card of a call, and the Evidence view."""

# ruff: noqa: RUF001  (the page writes a size with a multiplication sign)

import io
import json
import re
import threading

import pytest
from PIL import Image, ImageColor, ImageDraw
from playwright.sync_api import expect

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import VISION_ANSWER, Chat, follow_pointer, picture
from dsh_patcher.waiting import wait_for
from tests.hosts.page.designs import article
from tests.hosts.page.tab import boot, calling, loaded_size, open_tab, post, section, shown, thumbnails, unfold
from tests.machine import KEY, oldest_and_newest, write

HTML = "<img src=x onerror=alert(1)><b>bold</b>"
DARK, LIGHT = re.compile(r"\([1-5]?\d,"), re.compile(r"\(2\d\d,")  # by the red of rgb(...)


@pytest.fixture(scope="module", params=oldest_and_newest("cards"))
def shared_tab(request, browser, open_machine):
    with open_machine(request.param, "page") as machine:
        machine.install()
        boot(machine)
        with open_tab(browser, machine) as tab:
            yield tab


@pytest.fixture
def may_answer(dsh):
    """The vision model waits for this."""
    event = threading.Event()
    dsh.vision.script = lambda _: event.wait(60) and Reply(VISION_ANSWER, usage=(1234, 56))
    yield event
    event.set()


def text_with(card, phrase):
    """One reading of the card that holds the phrase. DSH may flip the language back and forth while it saves it."""
    return wait_for(lambda: phrase in (text := card.inner_text()) and text, 20, phrase)


def newest_session(dsh):
    return max(dsh.client.sessions(), key=lambda session: session["updatedAt"])["sessionId"]


def test_a_paste_gets_a_card_that_is_in_evidence_while_it_runs(tab, may_answer):
    tab.send(follow_pointer, png=picture(size=(400, 300)))
    expect(tab.cards).to_have_text("VisionWhat is this?bailian/qwen3.8-maxLooking…")
    listed = tab.open_evidence()
    expect(listed).to_contain_text(["Looking…"])
    expect(listed.locator("figcaption")).to_have_text("Image 1shot.png")
    assert loaded_size(thumbnails(listed)) == [400, 300]
    may_answer.set()
    expect(section(listed, "Answer")).to_have_text(VISION_ANSWER)

    tab.page.get_by_role("tab", name="Chat").click()
    card = tab.last_card()
    expect(card).to_have_text("VisionWhat is this?bailian/qwen3.8-max")
    expect(section(unfold(card), "Answer")).to_have_text(VISION_ANSWER)
    expect(card).to_contain_text(re.compile(r"\d\.\d s · 1,234 tokens in, 56 out$"))
    assert loaded_size(thumbnails(card)) == [400, 300]
    expect(card.locator("figcaption")).to_have_text("Image 1shot.png")


def test_a_stopped_call_says_what_was_asked_of_which_model(tab, dsh, may_answer):
    write(dsh.workspace / "chart.png", picture("chart"))
    asked = len(dsh.vision.requests)
    tab.send(calling(image_path="chart.png", question="Which bar?"))
    wait_for(lambda: len(dsh.vision.requests) > asked, 20, "the request")
    tab.stop.click()
    card = tab.last_card()
    expect(card).to_have_text("VisionWhich bar?bailian/qwen3.8-maxStopped")
    expect(unfold(card).locator("figcaption")).to_contain_text("chart.png")
    assert shown(card, 1) == dsh.vision.requests[-1].images
    expect(tab.open_evidence()).to_contain_text(["Stopped"])


def test_an_answer_is_shown_and_copied_exactly_and_fetches_nothing(tab, dsh):
    bait = f"{dsh.vision.url}/bait.png"
    readings = (
        "    return 1\n30*40*50 cm, 9~18 or 9~~18, /app/__init__.py, $5 and $7\n7. a\n3. b\n5. c\n\n    indented  twice"
    )
    answer = f"{readings}\n![a]({bait}) {HTML}"
    dsh.vision.script = lambda _: Reply(answer)
    card = tab.turn(follow_pointer, png=picture())
    fetched = []
    tab.page.on("request", lambda request: fetched.append(request.url))
    assert section(unfold(card), "Answer").inner_text() == answer
    tab.page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    card.get_by_role("button", name="Copy").click()
    expect(card.get_by_role("button", name="Copied")).to_be_visible()
    assert tab.page.evaluate("navigator.clipboard.readText()") == answer
    loaded_size(thumbnails(card))  # which is fetched, and so shows that a fetch would be seen
    assert fetched and not any("bait" in url for url in fetched)


@pytest.mark.one_host
def test_each_structured_answer_stands_under_its_question_beside_the_files_as_they_were_sent(tab, dsh):
    questions, answers = ["Steps?", HTML, "Colour?"], ["1. Open\n2. Pay\n3. Leave", "Two", "Red"]
    reading = {"summary": HTML, "answers": answers, "text": "Pay **now**", "uncertainties": ["A blurred digit"]}
    dsh.vision.script = lambda _: Reply(json.dumps(reading))
    write(dsh.workspace / "design.png", picture("one"))
    write(dsh.workspace / "<i>page.png", picture("two", size=(900, 500)))
    step = calling(image_path="design.png", compare_with=["<i>page.png"], question=questions, structured=True)
    card = unfold(tab.turn(step))
    exchange = [
        f"{title} {index + 1}{texts[index]}"
        for index in range(3)
        for title, texts in (("Question", questions), ("Answer", answers))
    ]
    expect(card.get_by_role("region")).to_have_text(
        [f"Summary{HTML}", *exchange, "Text foundPay **now**", "UncertaintiesA blurred digit"]
    )
    expect(card.locator("figcaption")).to_have_text([re.compile("^Image 1.*design"), re.compile("^Image 2.*<i>page")])
    assert shown(card, 2) == dsh.vision.requests[-1].images

    enlarge = card.get_by_role("button", name="Enlarge Image 2")
    enlarge.click()
    expect(tab.page.get_by_role("dialog", name="Image 2").locator("img")).to_have_js_property("width", 900)
    tab.page.keyboard.press("Escape")
    expect(enlarge).to_be_focused()


def boxes(elements):
    """Read in one step, since the page scrolls and moves while its pictures load."""
    return elements.evaluate_all("(all) => all.map((each) => each.getBoundingClientRect().toJSON())")


def marked(card):
    """Where each map of a card has its mark: the centre, as a share of the map's width and height."""
    places = []
    for each in card.locator(".dpv-map").all():
        whole, mark = boxes(each.or_(each.locator("rect")))
        axes = (("x", "width"), ("y", "height"))
        places.append(tuple((mark[at] + mark[size] / 2 - whole[at]) / whole[size] for at, size in axes))
    return places


def pictures_in(card, count):
    return [Image.open(io.BytesIO(image)).convert("RGB") for image in shown(card, count)]


@pytest.mark.one_host
@pytest.mark.parametrize("measure", [False, True], ids=["zoom", "measure"])
def test_a_region_shows_the_crops_that_were_used_and_where_each_was_cut(tab, dsh, measure):
    write(dsh.workspace / "design.png", article((800, 600), scale=2, banner=(690, 400, 790, 450)))
    write(dsh.workspace / "built.png", article((800, 600), 200, 20, banner=(690, 420, 790, 470)))
    step = calling(image_path="design.png", compare_with=["built.png"], region=[1400, 820, 160, 60], measure=measure)
    card = unfold(tab.turn(step))
    crops = card.locator(".dpv-images")
    expect(crops.get_by_text("Region [")).to_have_text(
        ["Region [1400, 820, 160, 60] of 1600×1200", "Region [700, 430, 80, 30] of 800×600"]
    )
    for crop in pictures_in(crops, 2):
        assert crop.width / crop.height == pytest.approx(160 / 60, abs=0.2)
        assert crop.getpixel((0, 0)) == crop.getpixel((crop.width - 1, 20)) == (255, 0, 0)
    assert measure or shown(crops, 2) == dsh.vision.requests[-1].images
    assert marked(crops) == [pytest.approx((740 / 800, y / 600), abs=0.01) for y in (425, 445)]
    expect(crops.locator(".dpv-map image[href^='data:image/']")).to_have_count(2)


@pytest.mark.one_host
def test_a_failed_call_shows_what_was_asked_and_why_it_failed_under_names_of_a_bounded_length(tab, dsh):
    write(dsh.workspace / "red.png", picture(colour="red"))
    for measure, model in ((False, "bailian/qwen3.8-max"), (True, "no model was called")):
        card = unfold(tab.turn(calling(image_path="red.png", region=[900, 0, 100, 50], measure=measure)))
        expect(section(card, "Failed")).to_contain_text(
            re.compile(r"a region outside the image.*red.png · Region \[900, 0, 100, 50\] of 480×240")
        )
        expect(card).to_contain_text(model)
        assert pictures_in(card, 1)[0].getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=4)

    names = ["shots/gone.png", f"data:image/png;base64,{'A' * 50_000}", f"{dsh.vision.url}/a.png?token=s3cret"]
    card = unfold(tab.turn(calling(image_path="red.png", compare_with=names)))
    expect(section(card, "Asked about")).to_have_text(f"red.png shots/gone.png data URL {dsh.vision.url}/a.png")
    expect(section(card, "Failed")).to_contain_text(re.compile("Check its path.*shots/gone.png"))
    expect(card).to_contain_text("no model was called")
    card = unfold(tab.turn(calling(image_path="iVBORw0KGgo" * 5000)))
    expect(section(card, "Failed")).to_contain_text("iVBORw0KGgo")
    assert len(card.inner_text()) < 1500


def test_a_long_paste_is_measured_and_zoomed_in_the_pixels_that_it_was_pasted_at(tab, dsh):
    write(dsh.workspace / "built.png", article((1280, 5993), 2091, 24))
    step = calling(compare_with=["built.png"], measure=True)
    card = unfold(tab.turn(step, png=article((1280, 5993))))
    expect(card).to_contain_text("A is 1280×5993 and B is 1280×5993. Lengths are in A's pixels.")
    shift = card.get_by_role("listitem")
    expect(shift.locator(".dpv-sentence")).to_have_text("In B, the content that starts here is 24 px lower.")
    tops = [int(caption.split()[-1]) for caption in shift.locator("figcaption").all_inner_texts()]
    assert tops == pytest.approx([2091, 2115], abs=4) and tops[1] - tops[0] == 24
    assert marked(shift)[0][1] == pytest.approx(2100 / 5993, abs=0.01)

    # The close-ups are cut at one place, so the line that moved lies lower in B, where its old place is outlined too.
    before, after = pictures_in(shift, 2)
    assert [tuple(loaded_size(image)) for image in thumbnails(shift).all()] == [before.size, after.size]
    move = 24 * before.width // int(shift.locator(".dpv-marks").first.get_attribute("viewBox").split()[2])
    line = before.crop((0, move, before.width, 2 * move))
    assert before.size == after.size and line.convert("L").getextrema()[0] < 128
    assert after.crop((0, 2 * move, after.width, 3 * move)).tobytes() == line.tobytes()
    in_a, in_b, was = (box["y"] for box in boxes(shift.locator(".dpv-marks rect")))
    assert was == pytest.approx(in_a, abs=1) and in_b - was > 10

    width, height = map(int, re.search(r"\((\d+)x(\d+)\)\. You cannot", dsh.text.requests[-1].text).groups())
    assert width < 1280
    card = unfold(tab.turn(calling(region=[0, height // 2, width, height // 10])))
    region = re.search(r"Region \[(.*)\] of 1280×5993", text_with(card, "Region ["))[1]
    assert json.loads(f"[{region}]") == pytest.approx([0, 2996, 1280, 599], abs=3)


@pytest.mark.one_host
def test_across_scales_a_card_gives_both_sizes_the_factor_and_the_length_in_each(tab, dsh):
    write(dsh.workspace / "design.png", article((800, 600), scale=2))
    write(dsh.workspace / "built.png", article((800, 600), 287, 12))
    card = unfold(tab.turn(calling(image_path="design.png", compare_with=["built.png"], measure=True)))
    expect(card).to_contain_text("A is 1600×1200 and B is 800×600. A is drawn at 2 times the scale of B.")
    shift = card.get_by_role("listitem").filter(has_text="lower")
    expect(shift).to_contain_text("is 24 px lower (12 px at B's scale).")
    tops = [int(caption.split()[-1]) for caption in shift.locator("figcaption").all_inner_texts()]
    assert tops == pytest.approx([2 * 287, 287 + 12], abs=8)
    with tab.in_chinese_and_dark():
        assert "A 的倍率是 B 的 2 倍" in text_with(card, "下移 24 像素（按 B 的倍率为 12 像素）")


def long_page(path, *colours):
    """390x6000, with a button near the top and one near the end."""
    image = Image.new("RGB", (390, 6000), "white")
    draw = ImageDraw.Draw(image)
    draw.text((20, 20), "\n".join(f"Line {line} costs {line**3}" for line in range(210)), "black", font_size=20)
    for top, colour in zip((300, 5400), colours, strict=True):
        draw.rectangle((280, top, 369, top + 39), colour)
    image.save(path)


@pytest.mark.one_host
def test_each_difference_of_a_long_page_has_its_words_swatches_close_ups_and_place(tab, dsh):
    long_page(dsh.workspace / "built.png", "#ff0000", "#ffa500")
    long_page(dsh.workspace / "design.png", "#0000ff", "#008000")
    step = calling(image_path="built.png", compare_with=["design.png"], measure=True, question="What changed?")
    card = unfold(tab.turn(step))
    expect(card.get_by_role("listitem")).to_have_count(2)
    sent = dsh.vision.requests[-1].images
    for colours, top in ((["#ff0000", "#0000ff"], 300), (["#ffa500", "#008000"], 5400)):
        item = card.get_by_role("listitem").filter(has_text=colours[0])
        expect(item).to_contain_text("The fill colour differs.")
        expect(item.locator("code")).to_have_text(colours)
        expect(item.locator(".dpv-swatch").last).to_have_css("background-color", f"rgb{ImageColor.getrgb(colours[1])}")
        numbers = [int(text.split()[-1]) for text in item.locator("figcaption b").all_inner_texts()]
        assert shown(item, 2) == [sent[number - 1] for number in numbers]  # so "Image 3" in the answer can be found
        assert all(image.bounding_box()["width"] >= 100 for image in thumbnails(item).all())
        assert item.locator(".dpv-map").bounding_box()["width"] >= 60
        assert marked(item)[0][1] == pytest.approx(top / 6000, abs=0.03)

    dsh.vision.script = lambda _: Reply("No.", status=401)
    card = unfold(tab.turn(step))
    expect(section(card, "Failed")).to_contain_text("refused the API key")
    assert len(shown(card.get_by_role("listitem").first, 2)) == 2
    with tab.in_chinese_and_dark():
        visible = text_with(card, "填充色不同")
        ours = re.sub(r"What changed\?|\w+\.png|bailian/\S+|#\w+|API|HTTP|http://|No\.", "", visible)
        assert not re.search("[A-Za-z]{2}", ours), ours


@pytest.mark.one_host
def test_one_measured_image_shows_its_colours_and_notes_are_translated(tab, dsh):
    clear = Image.new("RGBA", (200, 100))
    clear.paste("#2563eb", (0, 0, 100, 100))
    clear.save(dsh.workspace / "logo.png")
    card = unfold(tab.turn(calling(image_path="logo.png", measure=True)))
    expect(section(card, "Measurement")).to_contain_text("#2563eb 50.0%")
    expect(card).to_contain_text(re.compile("What is transparent in .*logo.png was made #.*no model was called"))
    with tab.in_chinese_and_dark():
        expect(card).to_contain_text("logo.png 的透明部分已填充为 #")


def test_a_failure_speaks_to_the_person_in_their_language_and_theme(tab, dsh):
    def expect_colours(ink, background):
        expect(card.locator(".dpv-body")).to_have_css("color", ink)
        expect(card.locator(".dpv-body")).to_have_css("background-color", background)

    dsh.vision.script = lambda _: Reply(f"Incorrect API key provided: {KEY}", status=401)
    card = tab.turn(follow_pointer, png=picture())
    expect(card).to_have_text("VisionWhat is this?bailian/qwen3.8-maxFailed")
    expect(section(unfold(card), "Failed")).to_contain_text("refused the API key. Check it under Settings > Models.")
    expect(card.get_by_role("button", name="Open Models")).to_be_visible()
    expect(card.locator("figcaption")).to_have_text("Image 1shot.png")
    assert shown(card, 1) == dsh.vision.requests[-1].images
    expect_colours(DARK, LIGHT)
    with tab.in_chinese_and_dark():
        visible = text_with(card, "拒绝了 API 密钥")
        assert "Incorrect API key provided" in visible and not re.search("the user|code:", visible)
        expect(tab.page.locator("[role=tab]").last).to_have_text("证据")
        expect(tab.page.locator(".dpv-button")).to_have_attribute("aria-label", re.compile("^视觉模型"))
        expect_colours(LIGHT, DARK)
    assert KEY not in tab.page.content()


@pytest.mark.one_host
def test_evidence_lists_descriptions_and_says_which_image_has_none(tab, dsh):
    write(dsh.home.choices, json.dumps(json.loads(dsh.home.choices.read_text()) | {"mode": "describe"}))
    tab.turn(png=picture("told"))
    dsh.vision.script = lambda _: Reply("No.", status=401)
    tab.turn(png=picture("untold"))
    listed = tab.open_evidence()
    expect(section(listed, "Description")).to_have_text([VISION_ANSWER, re.compile("^No description is stored")])
    assert loaded_size(thumbnails(listed.first)) == [480, 240]


def test_evidence_reaches_calls_that_the_page_has_not_loaded_and_serves_only_their_images(tab, dsh):
    write(dsh.workspace / "early.png", picture("early"))
    tab.turn(calling(image_path="early.png", question="The early one?"))
    chat = Chat(dsh, newest_session(dsh))
    for _ in range(26):
        chat.say()
    tab.page.reload()
    expect(tab.page.get_by_role("button", name="Load earlier")).to_be_attached()
    expect(tab.page.get_by_text("The early one?")).to_have_count(0)
    listed = tab.open_evidence()
    expect(section(listed, "Question")).to_have_text(["The early one?"])
    assert loaded_size(thumbnails(listed)) == [480, 240]

    [look] = post(dsh, "-looks/list", {"sessionId": chat.session}).json()["result"]["value"]["looks"]
    image = look["meta"]["deepseekVision"]["images"][0]["shown"][0]["attachmentId"]
    for session, served in ((chat.session, True), (dsh.client.new_session(dsh.workspace), False), (None, False)):
        assert post(dsh, "-looks/image", {"sessionId": session, "id": image}).json()["result"]["ok"] is served
