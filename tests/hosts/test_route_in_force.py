"""What install and status say is true of the route that a running DSH has."""

import json

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, TEXT_ROUTE, VISION_ANSWER, follow_pointer, picture
from dsh_patcher.waiting import wait_for
from tests.hosts.looks import choose
from tests.machine import KEY, write


def test_under_a_running_dsh(machine):
    vision = machine.vision
    machine.add_route("openrouter", {"baseURL": f"{vision.url}/v1"})  # as the Models page saves a blank key
    machine.add_route("custom", machine.scripted_routes()["scripted-vision"] | {"headers": {"X-Team": "a"}})
    machine.install()
    machine.boot()
    chat = machine.chat(DEEPSEEK_ROUTE)
    shot = str(write(machine.workspace / "shot.png", picture()))

    # Install returns only once DSH has the new address, or the new key.
    assert "Paste works" in machine.run("install", "--base-url", f"{vision.url}/v2/chat/completions")
    assert VISION_ANSWER in chat.call(image_path=shot) and vision.requests[-1].path == "/v2/chat/completions"
    assert "Paste does not work yet: UNSET_KEY is not set" in machine.run("install", "--api-key-env", "UNSET_KEY")
    machine.run("install", "--base-url", vision.url, "--api-key-env", "BAILIAN_API_KEY", "--provider", "bailian")

    for provider in ("openrouter", "custom"):
        assert f"the key of {provider} is blank" in machine.run("install", "--provider", provider)
        assert machine.states(code=1)["key"].startswith("missing")

    def refuse_a_look():
        vision.script = lambda _: Reply("Incorrect API key", status=401)
        chat.call(image_path=shot)
        assert "bailian refused the key" in machine.run("status", code=1)
        vision.script = lambda _: Reply(VISION_ANSWER)

    machine.run("install", "--provider", "bailian")
    refuse_a_look()
    assert "Paste works" not in machine.run("install")
    assert VISION_ANSWER in chat.call(image_path=shot) and "Paste works" in machine.run("status")
    refuse_a_look()
    assert "Paste works" in machine.run("install", "--model", "another")
    assert not any(KEY.encode() in path.read_bytes() for path in machine.home.ours.rglob("*.json"))


def sign_in(machine):
    url = machine.text.url
    config = {"platformOrigin": url, "inferenceOrigin": url, "allowLoopbackHttp": True}
    machine.rows.append({"id": "deepseek-account", "config": config})
    grant = {"kind": "grant", "payload": {"version": 1, "token": "a-token", "issuer": url}}
    stored = {"version": 1, "records": {"deepseek-account-platform/default": grant}}
    write(machine.home.root / ".credentials.yaml", json.dumps(stored)).chmod(0o600)


def test_a_deepseek_account_needs_no_key(newest):
    del newest.env["DEEPSEEK_API_KEY"], newest.env["BAILIAN_API_KEY"]
    sign_in(newest)
    newest.add_route()
    said = newest.run("install")
    assert "Paste is set up" in said and "DeepSeek's own image model" in said and "key" not in said
    newest.text.takes_images = True
    newest.boot()
    assert "Images go to deepseek-account/deepseek-flash" in newest.run("status")
    newest.chat(TEXT_ROUTE).say(picture(), steps=(follow_pointer,))
    (look,) = [request for request in newest.text.requests if request.images]
    assert (look.body["model"], look.headers["x-dsh-auth-token"]) == ("deepseek-flash", "a-token")

    # The lost choice may have been a local model, so DeepSeek does not take its place.
    newest.home.choices.unlink()
    newest.chat(("deepseek-account", DEEPSEEK_ROUTE[1])).say(picture(), steps=(follow_pointer,))
    assert [request for request in newest.text.requests if request.images] == [look]
    assert newest.states(code=1)["route"].startswith("not chosen")


def test_a_users_own_route_reaches_each_profile_after_an_upgrade(oldest, newest):
    theirs = oldest.scripted_routes()["scripted-vision"] | {"headers": {"Authorization": f"Bearer {KEY}"}}
    oldest.add_route("mine", theirs)
    oldest.add_route()
    oldest.run("install", "--provider", "mine")
    oldest.run("install", "headless")
    home = oldest.move_to(newest).home
    headless = write(home.root / "profiles/headless/cordis.patch.yml", "[]\n")

    def is_carried():
        assert "only to the first profile" in newest.run("status", "headless", code=1)
        newest.run("install", "--dry-run")  # which must not print the header
        newest.run("install")
        return "mine" in headless.read_text() and headless.stat().st_mode & 0o077 == 0

    assert is_carried()
    newest.boot()  # which moves settings.yaml into this profile, beside the route that it has now
    wait_for(lambda: TEXT_ROUTE[1] in home.profile_patch.read_text(), 20, "the import")
    write(headless, "[]\n")  # as if web had started before the install
    assert is_carried()
    assert newest.states("status", "headless")["route"] == "mine/vision"
    newest.vision = oldest.vision
    assert newest.paste_reaches_vision() and KEY not in home.record.read_text()


def test_install_says_when_a_remote_server_is_sent_no_key(newest):
    remote = ("install", "--base-url", "https://acme.example/v1", "--model", "vl")
    assert "is sent no key" in newest.run(*remote)
    assert "is sent no key" not in newest.run(*remote, "--api-key-env", "ACME_KEY")


def test_a_users_address_that_ends_in_the_endpoint_is_not_said_to_work(newest):
    whole = {"baseURL": f"{newest.vision.url}/v1/chat/completions"}
    newest.add_route("mine", newest.scripted_routes()["scripted-vision"] | whole)
    assert "ends in /chat/completions" in newest.run("install", "--provider", "mine", code=1)
    newest.boot()
    assert "ends in /chat/completions" in newest.states(code=1)["route"]


def test_allow_is_stored_shown_and_taken_back(newest):
    newest.add_route("other", newest.scripted_routes()["scripted-vision"])
    assert "may also send images to other" in newest.install("--allow", "other")
    assert "provider that DSH has" in newest.run("install", "--allow", KEY, code=1)
    assert "is allowed: other" in newest.run("install", "--disallow", "typo", code=1)
    choose(newest, mode="describe")
    assert newest.states("install")["allowed"].startswith("other: ")
    newest.run("install", "--disallow", "other")
    assert "allowed" not in newest.states() and json.loads(newest.home.choices.read_text())["allow"] == []
