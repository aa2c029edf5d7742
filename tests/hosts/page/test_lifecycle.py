"""The page after a restart, on a DSH that lacks a part, and after an uninstall."""

import json
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import pytest
from playwright.sync_api import expect

from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import VISION_ANSWER, VISION_ROUTE, follow_pointer, picture
from dsh_patcher.waiting import wait_for
from tests.hosts.looks import choosing
from tests.hosts.page.tab import boot, calling, loaded_size, open_tab, post, section, shown, thumbnails, unfold
from tests.machine import oldest_and_newest, write

# DSH's page cannot start without this service, so it is hidden from our plugin alone.
HIDE_CONNECTION = """{
  const hiding = ({ id, factory }) => ({
    id, factory: (require) => ({ apply: (ctx) => factory(require).apply(ctx.isolate('connection')) }),
  })
  const get = (loader, key) =>
    key === 'load' ? (module) => loader.load(module.id === 'dsh-patcher-vision' ? hiding(module) : module) : loader[key]
  let proxy
  Object.defineProperty(window, '__ModuleLoader__', {
    get: () => proxy, set: (loader) => (proxy = new Proxy(loader, { get })),
  })
}"""


@pytest.fixture(scope="module", params=oldest_and_newest("page-lifecycle"))
def dsh(request, open_machine):
    with open_machine(request.param, "page") as machine:
        machine.install()
        machine.add_route(VISION_ROUTE[0])
        machine.rows.append({"id": "ui-settings-plugins", "disabled": True})  # which owns a slot of ours
        boot(machine)
        yield machine


def test_the_picker_and_thumbnails_recover_from_a_restart_and_a_pick_made_meanwhile_is_saved(browser, dsh):
    with open_tab(browser, dsh) as tab, choosing(dsh):
        card = tab.turn(follow_pointer, png=picture())
        tab.picker.click()
        expect(other := tab.menu.get_by_role("option", name="vision", exact=True)).to_be_visible()
        dsh.dsh.stop()
        tab.menu.get_by_role("button", name="Test").click()
        other.click()
        waiting = ["is not answering. This page keeps trying.", "scripted-vision / vision will be chosen"]
        expect(tab.menu.get_by_role("status")).to_contain_text(waiting)
        expect(tab.menu.get_by_role("status")).to_have_count(2)
        tab.page.keyboard.press("Escape")
        expect(unfold(card)).to_contain_text("The image could not be loaded.")

        dsh.boot(dsh.command(dsh.client.port))
        expect(tab.picker).to_have_accessible_name("Vision model: scripted-vision / vision")
        assert json.loads(dsh.home.choices.read_text())["provider"] == VISION_ROUTE[0]
        assert loaded_size(thumbnails(tab.last_card())) == [480, 240]
        tab.picker.click()
        expect(other).to_be_visible()
        expect(tab.menu.get_by_role("status")).to_have_count(0)
        tab.errors.clear()  # the browser logs each refused connection


def test_a_call_that_a_restart_cut_off_shows_what_was_asked_of_which_model_and_why_it_ended(browser, dsh):
    write(dsh.workspace / "chart.png", picture("chart"))
    with open_tab(browser, dsh) as tab:
        tab.turn(follow_pointer, png=picture())
        assert not list((dsh.home.ours / "unfinished").iterdir())
        ended, script, asked = threading.Event(), dsh.vision.script, len(dsh.vision.requests)
        dsh.vision.script = lambda _: ended.wait(60) and Reply("Too late.")
        tab.send(calling(image_path="chart.png", question="Which bar?"))
        wait_for(lambda: len(dsh.vision.requests) > asked, 20, "the request")
        dsh.dsh.process.terminate()  # with all the time that it wants, in which it cancels the call
        dsh.dsh.process.wait(60)
        ended.set()
        dsh.vision.script = script
        listed = tab.open_evidence()
        expect(tab.evidence).to_contain_text("is not answering")

        dsh.boot(dsh.command(dsh.client.port))
        expect(section(listed.first, "Answer")).to_have_text(VISION_ANSWER)
        expect(tab.evidence).not_to_contain_text("not answering")
        expect(listed.last).to_contain_text("VisionWhich bar?bailian/qwen3.8-maxInterrupted")
        expect(section(listed.last, "Interrupted")).to_contain_text("restarted")
        assert shown(listed.last, 1) == dsh.vision.requests[-1].images
        tab.page.get_by_role("tab", name="Chat").click()
        expect(tab.last_card()).to_have_text("VisionWhich bar?bailian/qwen3.8-maxInterrupted")
        tab.errors.clear()


def test_the_first_answer_of_a_booting_dsh_already_has_every_provider(dsh):
    def first_answer():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            with suppress(httpx.HTTPError, ValueError, KeyError):
                return post(dsh, "/routes", {}, http).json()["result"]["value"]

    with httpx.Client(trust_env=False, cookies=dsh.client.http.cookies, timeout=60) as http:
        dsh.dsh.stop()
        with ThreadPoolExecutor() as pool:
            answer = pool.submit(first_answer)
            dsh.boot(dsh.command(dsh.client.port))
    assert "bailian" in [provider["id"] for provider in answer.result()["providers"]]


def test_after_a_revert_the_picker_says_that_paste_is_off_and_its_command_turns_it_on(browser, dsh):
    with open_tab(browser, dsh) as tab:
        dsh.run("--revert-patches", code=None)
        tab.picker.click()
        expect(tab.menu.get_by_role("status")).to_contain_text("Paste is off")
        expect(tab.picker.locator(".dpv-icon-warning")).to_be_visible()
        name, *words = tab.menu.locator(".dpv-problem .dpv-text").inner_text().split()
        assert name == "dsh-patcher"
        dsh.run(*words, code=None)
        tab.page.keyboard.press("Escape")
        expect(tab.picker).to_have_accessible_name("Vision model: bailian / qwen3.8-max")
        expect(section(unfold(tab.turn(follow_pointer, png=picture())), "Answer")).to_have_text(VISION_ANSWER)


@pytest.mark.one_host
def test_what_a_host_lacks_is_left_out(browser, dsh):
    with open_tab(browser, dsh, HIDE_CONNECTION) as tab:
        card = unfold(tab.turn(follow_pointer, png=picture()))
        expect(section(card, "Answer")).to_have_text(VISION_ANSWER)
        expect(card).to_contain_text("The image could not be loaded.")
        expect(tab.picker).to_have_count(0)


def test_after_an_uninstall_an_open_page_drops_our_parts_or_asks_for_a_reload(browser, dsh):
    """Last in the file: it uses up the shared DSH."""
    with open_tab(browser, dsh) as tab:
        tab.turn(follow_pointer, png=picture())
        dsh.run("uninstall", "--force")
        wait_for(lambda: post(dsh, "/chosen", {}).status_code in (404, 405), 20, "DSH to unload the plugin")
        if "token=" not in dsh.client.url:  # the newest release takes a plugin out of the open page by itself
            tab.open_evidence()
            expect(tab.evidence).to_contain_text("If you removed the plugin, reload.")
            tab.picker.click()
            with tab.page.expect_navigation():
                tab.menu.get_by_role("button", name="Reload").click()
        expect(tab.page.get_by_role("tab", name="Chat")).to_be_visible()
        expect(tab.page.locator(f"[class*=dpv-], link[href*={PLUGIN}-browser]")).to_have_count(0)
        tab.errors = [error for error in tab.errors if not re.search(f"status of 40[45].*/{PLUGIN}", error)]
