"""The page with calls that our earlier releases stored, and on a DSH with the changes that upstream has announced."""

# ruff: noqa: RUF001  (the page writes a size with a multiplication sign)

import io
import re
import subprocess
import sys
import tarfile

import httpx
from playwright.sync_api import expect

from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import VISION_ANSWER, Chat, follow_pointer, picture
from dsh_patcher.waiting import wait_for
from tests import releases
from tests.hosts.page.designs import article
from tests.hosts.page.tab import boot, calling, loaded_size, open_tab, section, shown, thumbnails, unfold
from tests.machine import write

# As from DSH 0.2.2: a route needs a login unless it is declared anonymous. Here no login is ever accepted.
LOGIN_BY_DEFAULT = f"""if (rawPath.startsWith("/{PLUGIN}-browser/") && route.auth !== "anonymous") {{
    res.writeHead(401); res.end("unauthorized"); return
}}
"""


def install_release(machine, commit):
    archive = subprocess.run(["git", "archive", commit], cwd=releases.ROOT, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(archive)) as files:
        files.extractall(folder := machine.folder / commit, filter="data")
    command = [sys.executable, "-m", "dsh_patcher", "install", "--base-url", f"{machine.vision.url}/v1"]
    releases.run(None, *command, env=machine.env, cwd=folder)


def test_calls_that_earlier_releases_stored_still_open(browser, open_machine):
    with open_machine(releases.NEWEST, "page") as dsh:
        install_release(dsh, "cb0dd9c")
        boot(dsh)
        workspace = dsh.client.call("workspace.create", path=str(dsh.workspace))["workspace"]["workspaceId"]
        session = dsh.client.call("session.create", workspaceId=workspace)["sessionId"]
        Chat(dsh, session).say(picture(), steps=(follow_pointer,))
        Chat(dsh, session).call(image_path="gone.png")
        dsh.dsh.stop()

        install_release(dsh, "0340efe")
        dsh.boot()
        write(dsh.workspace / "a.png", picture("DSH 1"))
        write(dsh.workspace / "b.png", picture("DSH 7"))
        measuring = {"image_path": "a.png", "compare_with": ["b.png"], "measure": True, "question": "What differs?"}
        told = Chat(dsh, session).call(**measuring)
        dsh.vision.script = lambda _: Reply("A wrong key.", status=401)
        Chat(dsh, session).call(**measuring)
        dsh.dsh.stop()

        install_release(dsh, "272a024")
        dsh.vision.script = lambda _: Reply(VISION_ANSWER)
        dsh.boot()
        write(dsh.workspace / "built.png", article((1280, 5993), 2091, 24))
        measuring = calling(compare_with=["built.png"], measure=True, region=[0, 1400, 900, 400])
        Chat(dsh, session).say(article((1280, 5993)), steps=(measuring,), seconds=90)
        Chat(dsh, session).call(image_path="a.png", region=[0, 0, 100, 50])
        dsh.dsh.stop()

        dsh.run("install")
        boot(dsh)
        with open_tab(browser, dsh) as tab:
            tab.page.get_by_role("treeitem", name=re.compile("Message")).click()
            expect(tab.page.get_by_role("tab", name="Evidence")).to_be_visible()
            expect(tab.page.get_by_text("was enlarged to").last).to_be_visible()  # the last turn has loaded
            wait_for(lambda: tab.last_card().count(), 20, "the last turn's card")
            expect(section(unfold(tab.last_card()), "Answer")).to_have_text(VISION_ANSWER)
            expect(tab.open_evidence()).to_have_count(6)
            pasted, unreadable, measured, refused, shifted, zoomed = tab.open_evidence().all()
            expect(section(pasted, "Answer")).to_have_text(VISION_ANSWER)
            assert loaded_size(thumbnails(pasted)) == [480, 240]
            expect(section(unreadable, "Failed")).to_contain_text("gone.png")
            difference = re.search(r"(?m)^1\. .*", told)[0]
            expect(section(measured, "Measurement")).to_contain_text(difference)
            expect(section(measured, "Answer")).to_have_text(VISION_ANSWER)
            expect(thumbnails(measured)).to_have_count(2)
            expect(section(refused, "Measurement")).to_contain_text(difference)
            expect(section(refused, "Failed")).to_contain_text(re.compile("refused the API key.*A wrong key."))
            expect(shifted).to_contain_text("A is 1280×5993 and B is 1280×5993.")
            expect(shifted).to_contain_text("Relative to the content before it, this is 24 px lower in B.")
            expect(shifted.get_by_role("listitem")).to_contain_text(re.compile(r"Ax \d+, y 208[6-8]"))
            assert len(shown(shifted.get_by_role("listitem"), 2)) == 2
            expect(shifted.locator(".dpv-map image[href]")).to_have_count(2)
            expect(zoomed).to_contain_text("Region [0, 0, 100, 50] of 480×240")
            assert loaded_size(thumbnails(zoomed)) == [800, 400]


def test_with_no_plugins_tab_a_login_by_default_and_no_ctx_root_the_picker_is_in_composer_and_settings(
    browser, open_machine
):
    with open_machine(releases.NEWEST, "next") as dsh:
        [server] = dsh.installation.glob("node_modules/@deepseek-ai/**/dsh-host-webserver/lib/index.js")
        dispatch = "await route.handler(req, res);"
        assert server.read_text().count(dispatch) == 1
        write(server, server.read_text().replace(dispatch, LOGIN_BY_DEFAULT + dispatch))
        # As from DSH 0.2.3: the root context is under a symbol. Cordis itself then throws when `ctx.root` is read.
        [bundle] = dsh.installation.glob("node_modules/@deepseek-ai/dsh-web-frontend/dist/assets/index-*.js")
        uses = r"(?<=this\.ctx)\.root\b|(?<=return this)\.root(?==\w+,this\.baseUrl)"
        altered, count = re.subn(uses, '[Symbol.for("cordis.root")]', bundle.read_text())
        assert count == 3
        write(bundle, altered)
        dsh.rows += [{"id": row, "disabled": True} for row in ("ui-settings-plugins", "ui-settings-plugin-inventory")]
        dsh.install()
        boot(dsh)
        with httpx.Client(base_url=dsh.client.http.base_url, trust_env=False) as logged_out:
            assert logged_out.get(f"/{PLUGIN}-browser/page/browser/main.js").status_code == 200
        with open_tab(browser, dsh) as tab:
            expect(tab.picker).to_have_accessible_name("Vision model: bailian / qwen3.8-max")
            settings = tab.open_settings()
            expect(settings.get_by_role("button", name="Built-in plugins")).to_have_count(0)
            settings.get_by_role("button", name="Vision", exact=True).click()
            settings.locator(tab.picker).click()
            expect(tab.menu).to_contain_text("Images go tobailian / qwen3.8-max")
