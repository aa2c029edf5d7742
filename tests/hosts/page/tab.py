"""DSH's page, driven as a user drives it."""

import base64
import re
from contextlib import contextmanager

from playwright.sync_api import expect

from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, TOOL
from tests.machine import write

PASTE = """(input, [name, data]) => {
  const clipboardData = new DataTransfer()
  clipboardData.items.add(new File([Uint8Array.from(atob(data), (c) => c.charCodeAt(0))], name, { type: 'image/png' }))
  input.dispatchEvent(new ClipboardEvent('paste', { clipboardData, bubbles: true, cancelable: true }))
}"""

expect.set_options(timeout=20_000)


class Tab:
    def __init__(self, machine, page):
        self.machine, self.page, self.errors = machine, page, []
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._note)
        self.input = page.locator("textarea, [contenteditable=true]").first
        self.picker = page.get_by_role("button", name=re.compile("^(Vision model|视觉模型):"))
        self.menu = page.get_by_role("dialog", name=re.compile("^(Vision model|视觉模型)$"))
        self.cards = page.locator("[data-chat-call-id] .dpv-card")
        self.evidence = page.locator(".dpv-evidence")
        self.stop = page.get_by_role("button", name="Stop generating")

    def _note(self, message):
        if message.type == "error" or PLUGIN in message.text:
            self.errors.append(f"{message.text} {message.location['url']}")

    def new_conversation(self):
        expect(self.input).to_be_editable()  # until DSH has opened a workspace, it takes no paste
        self.input.click()
        if self.page.get_by_role("tab").count():  # an empty conversation has none
            self.page.get_by_role("button", name="New session", exact=True).last.click()
            expect(self.page.get_by_role("tab")).to_have_count(0)

    def send(self, *steps, words="Look at this.", png=None, name="shot.png"):
        self.machine.steps[:] = [*steps, lambda _: Reply("Finished.")]
        if png:
            self.input.evaluate(PASTE, [name, base64.b64encode(png).decode()])
            expect(self.page.get_by_role("group", name=re.compile("^Pending"))).to_be_visible()
        self.input.fill(words)
        self.input.press("Enter")

    def turn(self, *steps, **message):
        """Sends a message, and returns the card of the last call that the model then makes."""
        finished = self.page.get_by_text("Finished.", exact=True)
        turns = finished.count()
        self.send(*steps, **message)
        expect(finished).to_have_count(turns + 1)
        return self.last_card()

    def last_card(self):
        """Newer releases fold a turn's calls away when it ends."""
        expect(self.stop).to_have_count(0)
        for kind in ("turn-process", "process-activity"):
            for fold in self.page.locator(f"[data-{kind}][aria-expanded=false]").all()[::-1]:
                fold.click()
        return self.cards.last

    def open_evidence(self):
        self.page.get_by_role("tab", name="Evidence").click()
        return self.evidence.locator(".dpv-card")

    def open_settings(self):
        account_menu = self.page.get_by_role("button", name="Account menu")
        if account_menu.count():
            account_menu.click()
        role = "menuitem" if account_menu.count() else "button"
        self.page.get_by_role(role, name=re.compile("^Settings")).click()
        return self.page.get_by_role("dialog").first

    def choose_chat_model(self, name):
        """In DSH's own selector."""
        self.page.get_by_role("button", name=re.compile("^Select model")).click()
        self.page.get_by_role("menuitem", name=re.compile("^Model")).click()
        self.page.get_by_role("menuitemradio", name=name).click()

    def choose(self, picker, model):
        picker.click()
        with self.page.expect_response(re.compile("/pick$")):  # so that the test's next step cannot overtake it
            self.menu.get_by_role("option", name=model).click()

    @contextmanager
    def in_chinese_and_dark(self):
        def switch(appearance, language, new_language):
            settings.get_by_role("button", name=appearance).click()
            settings.get_by_role("button", name=language).click()
            self.page.get_by_role("menuitem", name=new_language).click()
            expect(settings.get_by_role("button", name=new_language)).to_be_visible()  # DSH loads it meanwhile

        settings = self.open_settings()
        switch("Dark", "English", "中文")
        try:
            yield
        finally:
            switch("浅色", "中文", "English")
            settings.get_by_role("button", name="Close").click()


def calling(**arguments):
    return lambda _: Reply(tool=TOOL, arguments={"image_path": "latest", **arguments})


def unfold(card):
    card.get_by_role("button").first.click()
    return card


def section(card, name):
    return card.get_by_role("region", name=name, exact=True).locator("> :last-child")


def thumbnails(card):
    card.scroll_into_view_if_needed()
    return card.get_by_role("button", name=re.compile("^Enlarge")).locator("img")


def shown(card, count):
    """The bytes of the images in a card, or in a part of one."""
    expect(thumbnails(card)).to_have_count(count)
    return [base64.b64decode(image.get_attribute("src").partition(",")[2]) for image in thumbnails(card).all()]


def loaded_size(image):
    return image.evaluate("(image) => image.decode().then(() => [image.naturalWidth, image.naturalHeight])")


def post(machine, path, payload, http=None, **headers):
    """A call to one of the plugin's channels, such as `/pick` or `-looks/list`."""
    body = {"type": "client-request", "rpcId": "test", "method": path.partition("/")[2], "payload": payload}
    url = machine.client.http.base_url.join(f"/{PLUGIN}{path}")
    return (http or machine.client.http).post(url, json=body, headers=headers)


def boot(machine):
    # The newest release reloads a script whose ctime changes, as it does when another test makes a hard link to it.
    for script in machine.installation.glob("node_modules/@deepseek-ai/**/lib/client*.js"):
        write(script, script.read_bytes())
    machine.boot()
    machine.client.call("workspace.create", path=str(machine.workspace))
    machine.chat(DEEPSEEK_ROUTE)  # which makes this text-only model the default


@contextmanager
def open_tab(browser, machine, first_script="", **options):
    with browser.new_context(**{"locale": "en-US", "reduced_motion": "reduce"} | options) as context:
        context.add_init_script(first_script)
        tab = Tab(machine, context.new_page())
        notice = tab.page.get_by_role("button", name=re.compile("^(Continue|继续)$"))
        tab.page.add_locator_handler(notice, lambda: notice.click())
        tab.page.goto(machine.client.url)
        tab.new_conversation()
        yield tab
        assert tab.errors == []
