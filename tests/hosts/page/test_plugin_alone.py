"""A user with no Python, who adds the plugin on DSH's Plugins page."""

import json
import re

from playwright.sync_api import expect

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import TEXT_ROUTE, VISION_ANSWER, follow_pointer, picture
from tests import releases
from tests.hosts.page.tab import boot, open_tab, section, unfold
from tests.plugin_package import git_address


def test_from_a_git_address_to_an_answered_paste_and_on_to_another_provider(browser, open_machine, tmp_path):
    with open_machine(releases.NEWEST, "page") as dsh:
        for name, entry in dsh.scripted_routes().items():
            dsh.add_route(name, entry)
        chat_script, dsh.text.takes_images = dsh.text.script, True  # DeepSeek's endpoint serves its image model too
        dsh.text.script = lambda request: Reply("DeepSeek saw it.") if request.images else chat_script(request)
        boot(dsh)
        with open_tab(browser, dsh) as tab:
            tab.page.get_by_role("button", name="Plugins", exact=True).click()
            tab.page.get_by_role("button", name="Add plugin").click()
            tab.page.get_by_role("textbox", name="Package name or address").fill(git_address(tmp_path / "repo"))
            tab.page.get_by_role("button", name="Install", exact=True).click()
            tab.page.get_by_role("button", name="Enable now").click(timeout=90_000)
            tab.page.get_by_role("button", name="New session", exact=True).last.click()

            expect(tab.picker).to_have_accessible_name(re.compile("^Vision model: DeepSeek / DeepSeek[^ ]*$"))
            assert tab.picker.locator("span").evaluate("(name) => name.scrollWidth <= name.clientWidth")
            tab.picker.click()
            expect(tab.menu).to_contain_text(re.compile("Images go toDeepSeek / .*only chats on DeepSeek use it"))
            tab.page.keyboard.press("Escape")
            card = unfold(tab.turn(follow_pointer, png=picture()))
            expect(section(card, "Answer")).to_have_text("DeepSeek saw it.")

            tab.choose_chat_model(TEXT_ROUTE[1])
            expect(tab.picker).to_have_accessible_name(re.compile("No vision model is chosen yet. Choose one"))
            sent = sum(bool(request.images) for request in dsh.text.requests)
            card = unfold(tab.turn(follow_pointer, png=picture("second")))
            expect(section(card, "Failed")).to_contain_text("Choose one with the button beside the model selector")
            assert sum(bool(request.images) for request in dsh.text.requests) == sent and not dsh.vision.requests
            assert not dsh.home.choices.exists()

            tab.choose(tab.picker, re.compile("^vision$"))
            expect(tab.picker).to_have_text("vision")
            card = unfold(tab.turn(follow_pointer, png=picture("third")))
            expect(section(card, "Answer")).to_have_text(VISION_ANSWER)

            dsh.home.choices.write_text(json.dumps(json.loads(dsh.home.choices.read_text()) | {"paste": False}))
            tab.picker.click()
            expect(tab.menu).to_contain_text(f'set "paste" to true in this file:{dsh.home.choices}')
            tab.page.keyboard.press("Escape")

            tab.page.get_by_role("button", name="Plugins", exact=True).click()
            tab.page.get_by_role("button", name=re.compile("dsh-patcher-vision")).first.click()
            expect(tab.page.locator("[data-plugin-config]").locator(tab.picker)).to_have_text("vision")
