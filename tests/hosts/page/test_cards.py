"""The card of a call, and the Evidence view."""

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
    readings = "30*40*50 cm, 9~18 or 9~~18, /app/__init__.py, $5 and $7\n7. a\n3. b\n5. c\n\n    indented  twice"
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


@pytest.mark.one_host
def test_a_region_shows_its_crop_and_a_file_that_cannot_be_read_is_named(tab, dsh):
    write(dsh.workspace / "red.png", picture(colour="red"))
    card = unfold(tab.turn(calling(image_path="red.png", region=[0, 0, 100, 50])))
    expect(card).to_contain_text("Region [0, 0, 100, 50]")
    crop = Image.open(io.BytesIO(shown(card, 1)[0])).convert("RGB")
    assert crop.width == 2 * crop.height and crop.getpixel((0, 0)) == pytest.approx((255, 0, 0), abs=4)

    card = unfold(tab.turn(calling(image_path="red.png", compare_with=["shots/gone.png"])))
    expect(section(card, "Asked about")).to_have_text("red.png shots/gone.png")
    expect(section(card, "Failed")).to_contain_text(re.compile("Check its path.*shots/gone.png"))
    expect(card).to_contain_text("no model was called")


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
        whole, mark = item.locator(".dpv-map").bounding_box(), item.locator(".dpv-map rect").bounding_box()
        assert whole["width"] >= 60
        assert (mark["y"] - whole["y"]) / whole["height"] == pytest.approx(top / 6000, abs=0.03)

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
