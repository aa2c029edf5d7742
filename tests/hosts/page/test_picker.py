"""Choosing the vision model in the page."""

import json
import re
import threading

import httpx
import pytest
from playwright.sync_api import expect

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, follow_pointer, picture
from dsh_patcher.waiting import wait_for
from tests.hosts.page.tab import boot, calling, open_tab, post, section, unfold
from tests.machine import KEY, oldest_and_newest, write

INSTALLED = {"provider": "bailian", "model": "qwen3.8-max"}
OTHER = {"provider": "other", "model": "eyes-042"}
IMAGE_INPUT = {"input": ["text", "image"]}
LONG_IDS = [f"accounts/acme-research/models/qwen3-vl-235b-a22b-{kind}" for kind in ("instruct", "thinking")]
EVERY_NUMBER = " ".join(map(str, range(1000, 10_000)))  # which passes any test
# Whether the last character of an element's text lies inside the box that clips it.
END_IS_VISIBLE = """(element) => {
  const text = document.createTreeWalker(element, NodeFilter.SHOW_TEXT).nextNode(), range = new Range()
  range.setStart(text, text.length - 1), range.setEnd(text, text.length)
  const end = range.getBoundingClientRect(), box = element.getBoundingClientRect()
  return end.left >= box.left && end.right <= box.right + 1
}"""


@pytest.fixture(scope="module", params=oldest_and_newest("picker"))
def shared_tab(request, browser, open_machine):
    with open_machine(request.param, "page") as machine:
        machine.install()
        entry = {"api": "openai-completions", "baseURL": f"{machine.vision.url}/v1", "apiKeyEnv": "BAILIAN_API_KEY"}
        models = [{"id": "words"}, *({"id": f"eyes-{number:03}"} | IMAGE_INPUT for number in range(100))]
        machine.add_route("other", entry | {"displayName": "Other Cloud", "models": models})
        machine.add_route("keyless", entry | {"apiKeyEnv": "KEYLESS_API_KEY", "models": [{"id": "m"} | IMAGE_INPUT]})
        machine.add_route("unmarked", entry | {"models": [{"id": "sees"}]})
        machine.add_route("long", entry | {"models": [{"id": name} | IMAGE_INPUT for name in LONG_IDS]})
        del entry["apiKeyEnv"]  # as the Models page leaves a provider whose key was left blank
        machine.add_route("blank", entry | {"models": [{"id": "no-key"} | IMAGE_INPUT]})
        boot(machine)
        with open_tab(browser, machine) as tab:
            yield tab


def stored(dsh):
    return json.loads(dsh.home.choices.read_text())


def test_a_picked_route_takes_the_next_call_and_outlasts_install(tab, dsh):
    before = stored(dsh) | {"max_tokens": 1234, "from_a_later_release": [1]}
    write(dsh.home.choices, json.dumps(before))
    expect(tab.picker).to_have_text("qwen3.8-max")
    tab.picker.click()
    offered = tab.menu.get_by_role("option")
    expect(offered.filter(has_text="eyes-")).to_have_count(100)
    expect(offered.filter(has_text=re.compile("V4-Pro|words|sees"))).to_have_count(0)
    tab.page.keyboard.type("CLOUD 042")
    expect(offered).to_have_text([OTHER["model"]])
    offered.click()
    expect(tab.picker).to_have_accessible_name("Vision model: Other Cloud / eyes-042")
    assert stored(dsh) == before | OTHER | {"named": True}
    assert dsh.home.choices.stat().st_mode & 0o777 == 0o600

    expect(tab.turn(follow_pointer, png=picture())).to_contain_text("other/eyes-042")
    assert dsh.vision.requests[-1].body["model"] == OTHER["model"] and dsh.vision.requests[-1].images
    dsh.run("install")
    assert stored(dsh).items() >= OTHER.items()

    settings = tab.open_settings()
    settings.get_by_role("button", name=re.compile("^(Built-in p|P)lugins$")).click()
    settings.get_by_role("tab", name="Vision").click()
    settings.locator(tab.picker).click()
    expect(tab.menu.get_by_text("Is a model missing?")).to_be_visible()
    for key in ["Tab"] * 4 + ["Shift+Tab"] * 4:
        before = tab.page.evaluate_handle("document.activeElement")
        tab.page.keyboard.press(key)
        assert tab.menu.locator(":focus").evaluate("(now, before) => now !== before", before)
    tab.page.keyboard.press("Escape")  # which closes the menu, and not the settings
    tab.choose(settings.locator(tab.picker), INSTALLED["model"])
    expect(tab.page.locator(".dpv-button")).to_have_text(["qwen3.8-max"] * 2)
    settings.get_by_role("button", name="Close").click()
    expect(tab.turn(calling())).to_contain_text("bailian/qwen3.8-max")


@pytest.mark.one_host
def test_neither_a_double_click_nor_a_second_enter_makes_a_choice(tab, dsh):
    before = stored(dsh)
    button, mouse = tab.picker.bounding_box(), tab.page.mouse
    mouse.move(button["x"] + 12, button["y"] + 12)
    mouse.down()
    mouse.up()
    expect(tab.menu.get_by_role("option", name="eyes-000")).to_be_visible()
    mouse.down(click_count=2)
    mouse.up(click_count=2)
    menu = tab.menu.bounding_box()
    assert menu["y"] >= 0 and menu["y"] + menu["height"] <= button["y"]
    tab.page.keyboard.press("Enter")
    expect(tab.menu).to_have_count(0)
    assert stored(dsh) | {"named": True} == before | {"named": True}


@pytest.mark.one_host
def test_the_keyboard_enters_the_menu_chooses_and_returns(tab, dsh):
    keys, search = tab.page.keyboard, tab.menu.get_by_role("combobox")
    tab.input.fill("A draft")
    tab.picker.press("Enter")
    expect(search).to_be_focused()
    keys.press("Escape")
    expect(tab.menu).to_have_count(0)
    expect(tab.picker).to_be_focused()

    keys.press("Space")
    keys.type("eyes-04")
    expect(tab.menu.get_by_role("option")).to_have_count(10)
    search.dispatch_event("keydown", {"key": "Enter", "isComposing": True})  # it ends a word of an input method
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp", "Enter"):
        keys.press(key)
    expect(tab.picker).to_have_accessible_name("Vision model: Other Cloud / eyes-042")
    expect(tab.picker).to_be_focused()
    expect(tab.page.get_by_role("tab")).to_have_count(0)  # the draft was not sent
    tab.input.fill("")


def test_at_390_px_send_and_the_menu_stay_on_the_screen(tab):
    wide = tab.page.viewport_size
    tab.page.set_viewport_size({"width": 390, "height": 700})
    expect(tab.page.get_by_role("button", name="Send message")).to_be_in_viewport(ratio=1)
    expect(tab.picker.locator("span")).to_be_hidden()
    tab.picker.click()
    expect(tab.menu).to_contain_text("Images go tobailian / qwen3.8-max")
    expect(tab.menu).to_be_in_viewport(ratio=1)
    tab.page.keyboard.press("Escape")
    tab.page.set_viewport_size(wide)


def test_a_broken_route_warns_before_any_call_and_leads_to_the_models_page(tab, dsh):
    broken = {
        ("deleted", "m"): "DSH no longer has this provider",
        ("other", "deleted"): "has no such image model",
        ("other", "words"): "not marked as taking images",
        ("keyless", "m"): "has no API key",
    }
    for (provider, model), warning in broken.items():
        write(dsh.home.choices, json.dumps(stored(dsh) | {"provider": provider, "model": model, "named": True}))
        tab.input.click()
        expect(tab.picker).to_have_accessible_name(re.compile(warning))
    expect(tab.picker.locator(".dpv-icon-warning")).to_be_visible()
    tab.picker.click()
    expect(tab.menu.get_by_role("status")).to_contain_text("has no API key")
    expect(tab.menu.get_by_role("combobox")).to_be_focused()
    tab.menu.get_by_role("button", name="Open Models").click()

    settings = tab.page.get_by_role("dialog", name="Settings")
    settings.get_by_role("button", name=re.compile("^Edit.*keyless")).click()
    settings.locator("input[type=password]").fill(KEY)
    settings.get_by_role("button", name=re.compile("^(Apply|Save)$")).click()
    expect(settings.locator("input[type=password]")).to_have_count(0)
    settings.get_by_role("button", name="Close").click()
    expect(tab.picker).to_have_accessible_name("Vision model: keyless / m")


def test_a_blank_key_is_named_by_the_picker_and_by_the_card(tab):
    tab.picker.click()
    expect(tab.menu.get_by_role("group", name="blank")).to_contain_text("blank (no API key)")
    tab.menu.get_by_role("option", name="no-key").click()
    expect(tab.picker).to_have_accessible_name(re.compile("blank / no-key.*has no API key"))
    expect(section(unfold(tab.turn(follow_pointer, png=picture())), "Failed")).to_contain_text("has no API key")


def test_the_test_button_shows_the_reading_or_the_cause_and_a_refused_key_stays_a_warning(tab, dsh):
    def outcome(script):
        dsh.vision.script = script
        with tab.page.expect_response(re.compile("/test$")) as response:
            tab.menu.get_by_role("button", name="Test").click()
        return response.value.json()["result"]["value"]

    tab.picker.click()
    outcome(lambda _: Reply(f"Incorrect API key provided: {KEY}", status=401))
    expect(tab.menu).to_contain_text(re.compile("refused the API key.*Incorrect API key provided"))
    assert KEY not in tab.page.content()
    expect(tab.page.locator(".dpv-button")).to_have_attribute("title", re.compile("refused the API key"))

    number = outcome(lambda _: Reply("A cat"))["number"]
    expect(tab.menu.get_by_role("status")).to_have_text(
        [f"It was shown {number}, but answered: A cat", re.compile("misread the test picture. Check that it takes")]
    )
    assert len(dsh.vision.requests[-1].images) == 1
    number = outcome(lambda _: Reply(EVERY_NUMBER))["number"]
    expect(tab.menu.get_by_role("status")).to_contain_text(f"It works: it read {number}")
    tab.page.keyboard.press("Escape")
    expect(tab.picker).to_have_accessible_name("Vision model: bailian / qwen3.8-max")


@pytest.mark.one_host
def test_a_message_is_shown_for_as_long_as_the_state_that_it_is_about(tab, dsh):
    def change(**choices):
        """As `install` does, in a terminal beside the open menu."""
        write(dsh.home.choices, json.dumps(stored(dsh) | {"named": True} | choices))
        tab.menu.get_by_role("combobox").click()

    def press_test():
        with tab.page.expect_response(re.compile("/test$")):
            test.click()

    may_answer, asked = threading.Event(), len(dsh.vision.requests)
    dsh.vision.script = lambda _: may_answer.wait(60) and Reply(EVERY_NUMBER)
    test, messages = tab.menu.get_by_role("button", name="Test"), tab.menu.get_by_role("status")
    tab.picker.click()
    test.click()
    tab.page.keyboard.press("Escape")  # a test goes on, and ends, with the menu closed
    tab.picker.click()
    expect(messages).to_contain_text(["Showing it a picture"])
    test.click()  # which sends no second request
    tab.page.keyboard.press("Escape")
    with tab.page.expect_response(re.compile("/test$")):
        may_answer.set()
    tab.picker.click()
    expect(messages).to_contain_text(["It works"])
    assert len(dsh.vision.requests) == asked + 1
    change(**OTHER)
    expect(tab.menu).to_contain_text("Images go toOther Cloud / eyes-042")
    expect(messages).to_have_count(0)

    may_answer.clear()  # the choice changes during a test
    test.click()
    wait_for(lambda: len(dsh.vision.requests) == asked + 2, 20, "the test's request")
    change(model="eyes-001")
    expect(tab.menu).to_contain_text("Images go toOther Cloud / eyes-001")
    with tab.page.expect_response(re.compile("/test$")):
        may_answer.set()
    with tab.page.expect_response(re.compile("/chosen$")):
        tab.menu.get_by_role("combobox").click()
    expect(messages).to_have_count(0)

    press_test()  # a look fails after the test
    expect(messages).to_contain_text(["It works"])
    dsh.vision.script = lambda _: Reply("No.", status=401)
    write(dsh.workspace / "a.png", picture())
    dsh.chat(DEEPSEEK_ROUTE).call(image_path="a.png")
    tab.menu.get_by_role("combobox").click()
    expect(messages).to_contain_text(["refused the API key"])
    expect(tab.menu).not_to_contain_text("It works")

    change(provider="deleted", model="m")
    expect(tab.menu).to_contain_text("Images go todeleted / m")
    press_test()
    expect(messages).to_have_text([re.compile("^DSH no longer has this provider")])
    tab.page.keyboard.press("Escape")


def test_a_chat_model_that_sees_is_named_as_the_one_that_gets_the_images(tab, dsh):
    tab.choose_chat_model("eyes-007")
    expect(tab.picker).to_have_accessible_name("Vision model: This chat model gets the images itself.")
    tab.picker.click()
    expect(tab.menu).to_contain_text("Images go toOther Cloud / eyes-007")
    tab.page.keyboard.press("Escape")
    assert post(dsh, "/chosen", {}).json()["result"]["value"]["seeingChat"]["model"] == "eyes-007"  # as Settings asks
    tab.choose_chat_model("V4-Pro")
    expect(tab.picker).to_have_accessible_name("Vision model: bailian / qwen3.8-max")


@pytest.mark.one_host
def test_long_names_can_be_told_apart_at_1280_px(tab):
    tab.picker.click()
    options = tab.menu.get_by_role("group", name="long").get_by_role("option")
    expect(options).to_have_text(LONG_IDS)
    assert all(option.evaluate(END_IS_VISIBLE) for option in options.all())
    options.last.click()
    expect(tab.picker).to_have_text(LONG_IDS[-1])
    assert tab.picker.locator("span").evaluate(END_IS_VISIBLE)


@pytest.mark.one_host
def test_a_model_that_we_chose_and_dsh_dropped_shows_as_the_one_that_serves_in_its_place(tab, dsh):
    write(dsh.home.choices, json.dumps(stored(dsh) | {"provider": "other", "model": "dropped", "named": False}))
    tab.input.click()
    expect(tab.picker).to_have_accessible_name("Vision model: Other Cloud / eyes-000")
    expect(tab.turn(follow_pointer, png=picture())).to_contain_text("other/eyes-000")


def test_the_menu_says_why_a_provider_is_missing_and_how_to_mark_its_model(tab, dsh):
    tab.picker.click()
    tab.menu.get_by_text("Is a model missing?").click()
    expect(tab.menu.get_by_text("DSH lists none for")).to_contain_text("unmarked")
    settings_file = dsh.home.root / "settings.yaml"
    if settings_file.exists():
        expect(tab.menu).to_contain_text(str(settings_file))
        first, second = tab.menu.locator("pre").inner_text().replace("your-model", "sees").splitlines()
        marked = re.sub(r"(?m)^( *)- id: \"?sees\"?$", rf"\1{first}\n\1{second}", settings_file.read_text())
        settings_file.write_text(marked)
    else:
        expect(tab.menu).to_contain_text("options and tick Image")
        tab.menu.get_by_role("button", name="Open Models").click()
        settings = tab.page.get_by_role("dialog", name="Settings")
        settings.get_by_role("button", name=re.compile("^Edit.*unmarked")).click()
        settings.get_by_text("Customized settings").click()
        settings.get_by_role("button", name="Model options").click()
        settings.get_by_text("Image", exact=True).click()
        settings.get_by_role("button", name=re.compile("^(Apply|Save)$")).click()
    wait_for(lambda: '"sees"' in post(dsh, "/routes", {}).text, 20, "the marked model to be offered")
    tab.page.keyboard.press("Escape")


@pytest.mark.one_host
def test_choices_that_cannot_be_read_are_kept_and_missing_ones_are_made(tab, dsh):
    for content in ("{broken", "null", "[]", '{"format": 2}'):
        write(dsh.home.choices, content)
        assert post(dsh, "/pick", OTHER).json()["result"]["value"]["failure"]["code"] == "CHOICES_DAMAGED"
        assert dsh.home.choices.read_text() == content
    tab.input.click()
    expect(tab.picker).to_have_accessible_name(re.compile("The saved choices cannot be read"))
    tab.choose(tab.picker, OTHER["model"])
    expect(tab.menu).to_contain_text(f"delete it and choose again:{dsh.home.choices}")
    dsh.home.choices.unlink()
    tab.menu.get_by_role("combobox").click()
    expect(tab.menu).not_to_contain_text("cannot be read")
    expect(tab.menu).to_contain_text("No vision model is chosen yet. Choose one from the list.")
    tab.menu.get_by_role("option", name=OTHER["model"]).click()
    expect(tab.picker).to_have_accessible_name("Vision model: Other Cloud / eyes-042")
    assert stored(dsh) == {"format": 1, **OTHER, "named": True}


def test_the_server_takes_only_image_models_and_only_from_dshs_own_page(dsh):
    before = dsh.home.choices.read_bytes()
    text_only = dict(zip(OTHER, DEEPSEEK_ROUTE, strict=True))
    for route in (text_only, OTHER | {"model": "words"}, OTHER | {"provider": "nobody"}, {"model": [1]}, None):
        assert post(dsh, "/pick", route).json()["result"]["value"]["failure"]["code"] == "NOT_OFFERED"
    elsewhere = ({"origin": "http://elsewhere.test"}, {"host": "elsewhere.test"}, {"sec-fetch-site": "cross-site"})
    for path in ("/pick", "/test", "-looks/list"):
        assert [post(dsh, path, OTHER, **header).status_code for header in elsewhere] == [403] * 3
        assert post(dsh, path, OTHER, **{"content-type": "text/plain"}).status_code == 415
        if "token=" in dsh.client.url:
            with httpx.Client(trust_env=False) as logged_out:
                assert post(dsh, path, OTHER, logged_out).status_code == 401
    assert dsh.home.choices.read_bytes() == before
    for path in ("/chosen", "/routes"):
        answer = post(dsh, path, {}).text
        assert INSTALLED["model"] in answer and KEY not in answer
