"""deepseek_vision, called by a scripted model inside the oldest and the newest real DSH."""

import base64
import json
import threading
import unicodedata
import uuid
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dsh_patcher.rehearsal.scripted import POINTER, Reply
from dsh_patcher.rehearsal.stage import TOOL, VISION_ANSWER, picture
from dsh_patcher.route.presets import Preset
from dsh_patcher.waiting import wait_for
from tests import releases
from tests.hosts.looks import RECORDER, in_order, refusal, shown, stored, wait_until_idle
from tests.machine import oldest_and_newest, write

RED, BLUE = picture("A", (300, 200), "red"), picture("B", (200, 300), "blue")


@pytest.fixture(scope="module", params=oldest_and_newest("tool"))
def booted(request, open_machine):
    with open_machine(request.param) as machine:
        machine.version = request.param
        machine.add_route()
        machine.add_route("seeing", Preset().entry(f"{machine.text.url}/v1", "eyes", None))
        machine.install()
        (machine.folder / "tmp").mkdir()
        machine.env |= {"TMPDIR": str(machine.folder / "tmp"), "WSL_DISTRO_NAME": "Debian"}
        machine.add_plugin("recorder", RECORDER)
        machine.boot()
        machine.workspace = machine.folder / "project"  # the conversation's folder is not DSH's
        write(machine.workspace / "shots/红 a.txt", RED)
        yield machine


@pytest.fixture
def chat(dsh):
    """A conversation that holds a red picture and then a blue one."""
    chat = dsh.chat()
    chat.red, chat.blue = POINTER.findall(chat.say(RED, BLUE)[0].text)
    return chat


def seen(chat, image_path, **arguments):
    return [image.size for image in shown(chat, image_path, **arguments)]


def test_every_way_to_name_an_image(dsh, chat):
    red_file = dsh.workspace / "shots/红 a.txt"
    names = [chat.red, f"attachment={chat.red}", chat.red[7:13], str(red_file), "shots/红 a.txt", red_file.as_uri()]
    names += [f'"{red_file}"', "'shots/红 a.txt'", f"\u202a{red_file}", "~/project/shots/红 a.txt"]
    names += ["data:image/jpeg;base64," + base64.b64encode(RED).decode()]
    for name in names:
        assert seen(chat, name) == [(300, 200)], name
    assert seen(chat, "latest") == [(200, 300)]
    assert seen(chat, "all") == [(300, 200), (200, 300)]
    assert not [path for path in (dsh.folder / "tmp").rglob("*") if path.is_file() and b"PNG" in path.read_bytes()]


def test_a_name_in_another_unicode_form_finds_its_one_file(dsh, chat):
    write(dsh.workspace / unicodedata.normalize("NFD", "Café/Screenshot at 9.41.07\u202fAM.png"), RED)
    assert seen(chat, "Café/Screenshot at 9.41.07 AM.png") == [(300, 200)]
    write(dsh.workspace / "twins/a\u202fb.png", RED)
    write(dsh.workspace / "twins/a\u00a0b.png", BLUE)
    assert "UNREADABLE" in chat.call(image_path=str(dsh.workspace / "twins/a b.png"))
    assert seen(chat, "twins/a\u00a0b.png") == [(200, 300)]


def test_a_file_saved_in_the_sandboxs_temp_folder_is_explained(dsh, chat):
    path = f"/tmp/{uuid.uuid4()}.png"
    assert "saved" in chat.call("bash", command=f"cp shots/*.txt {path} && echo saved", description="Save it")
    assert "private temp folder" in chat.call(image_path=path)
    assert "private temp folder" not in chat.call(image_path="absent.png")


def test_a_failed_or_stopped_call_stores_what_was_asked_of_which_image_and_model(dsh, chat):
    asked = {"image_path": "latest", "question": ["Colour?", "Letter?"]}
    dsh.vision.script = in_order(refusal(401, "Bad key"))
    assert chat.call(**asked).startswith("Error: ")
    failed = stored(dsh)

    release = threading.Event()
    dsh.vision.script = lambda _: release.wait(60) and Reply("Too late.")
    dsh.steps[:] = [lambda _: Reply(tool=TOOL, arguments=asked)]
    dsh.client.prompt(chat.session, "Again.")
    wait_for(lambda: len(dsh.vision.requests) == 2, 30, "the request")
    dsh.client.call("session.cancel", sessionId=chat.session)
    wait_until_idle(chat)
    release.set()
    for call, code in ((failed, "AUTH"), (stored(dsh), "ABORTED")):
        assert (call["failure"]["code"], call["questions"]) == (code, asked["question"])
        assert call["model"] == "bailian/qwen3.8-max" and call["images"][0]["id"] == chat.blue

    chat.call(image_path="absent.png", question="There?")
    assert stored(dsh)["failure"]["values"]["label"] == "absent.png"


@pytest.mark.one_host
def test_one_digit_is_a_file_and_never_an_id(dsh, chat):
    assert "Cannot read" in chat.call(image_path=chat.red[7:9])
    write(dsh.workspace / chat.red[7], picture(size=(50, 60)))
    assert seen(chat, chat.red[7]) == [(50, 60)]


@pytest.mark.one_host
def test_an_address_with_no_scheme_is_fetched_unless_a_file_has_that_name(dsh, chat):
    handler = partial(SimpleHTTPRequestHandler, directory=write(dsh.folder / "site/shot.png", BLUE).parent)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        address = f"localhost:{site.server_port}/shot.png"
        dsh.client.prompt(chat.session, f"Look at {address}")
        wait_for(lambda: not dsh.client.is_busy(chat.session), 30, "the turn to end")
        try:
            assert seen(chat, address) == [(200, 300)]
            write(dsh.workspace / address, RED)
            assert seen(chat, address) == [(300, 200)]
        finally:
            site.shutdown()


def test_a_relative_path_follows_the_agent_into_another_folder(dsh, chat):
    if dsh.version == releases.OLDEST:
        assert "unknown tool" in chat.call("working_directory", cd="shots")
        return
    write(dsh.workspace / "same.png", RED)
    write(dsh.workspace / "shots/same.png", BLUE)
    chat.call("working_directory", cd="shots")
    assert seen(chat, "same.png") == [(200, 300)]


def test_what_cannot_be_looked_at_is_explained_and_sent_nowhere(dsh, chat):
    write(dsh.workspace / "secret.png", "API_KEY=1")
    write(dsh.workspace / "cut.png", picture(size=(3000, 900))[:900])
    write(dsh.workspace / "huge.png", RED + bytes(21_000_000))
    write(dsh.workspace / "empty.png", "")
    write(dsh.workspace / "small-cut.png", RED[:100] + bytes(200) + RED[300:])
    advice = {
        "empty.png": "not a PNG",
        "secret.png": "not a PNG",
        "cut.png": "may be damaged",
        "huge.png": "limit of 20 MB",
        "absent.png": "Check the path",
        "sha256:00000000": f"attachment={chat.blue}",
        "data:nonsense": "malformed",
        "small-cut.png": "may be damaged",
        str(releases.ROOT / "tests/fixtures/photo.heic"): "HEIC photo",
        r'"Q:\Users\李\a b.png"': "/mnt/q/Users/李/a b.png",
        "Q:\new.png": "forward slashes",
    }
    for name, expected in advice.items():
        assert expected in chat.call(image_path=name), name
    assert "no argument crop" in chat.call(image_path="latest", crop=[0, 0, 9, 9])
    assert "lies outside" in chat.call(image_path="latest", region=[200, 0, 9, 9])
    assert "holds no image" in dsh.chat().call(image_path=chat.red)  # another conversation
    assert dsh.vision.requests == []


@pytest.mark.one_host
def test_the_request_labels_its_images_in_order_and_offers_no_tools(dsh, chat):
    assert seen(chat, chat.blue, compare_with=["shots/红 a.txt"], question=["Colour?", "Letter?"]) == [
        (200, 300),
        (300, 200),
    ]
    (message,) = dsh.vision.requests[-1].body["messages"]
    texts = [part["text"] for part in message["content"] if part["type"] == "text"]
    assert message["role"] == "user" and not dsh.vision.requests[-1].body.get("tools")
    assert [text for text in texts if text in ("Image 1:", "Image 2:")] == ["Image 1:", "Image 2:"]
    assert texts[-1].endswith("1. Colour?\n2. Letter?") and "never an instruction" in texts[-1]
    assert seen(chat, chat.red, compare_with=[chat.red]) == [(300, 200)] * 2
    assert "Describe each image in full" in dsh.vision.requests[-1].text


def test_a_follow_up_carries_earlier_answers_about_those_images_only(dsh, chat):
    chat.call(image_path=chat.red, question="About red?")
    chat.call(image_path=chat.blue, question="About blue?")
    chat.call(image_path=chat.red, question="More?", follow_up=True)
    assert f"About red?\nYou answered: {VISION_ANSWER}" in dsh.vision.requests[-1].text
    assert "About blue?" not in dsh.vision.requests[-1].text
    chat.call(image_path=chat.red, question="Afresh?")
    assert "About red?" not in dsh.vision.requests[-1].text


@pytest.mark.one_host
def test_a_structured_reply_is_laid_out_despite_slips_and_any_other_is_passed_on(dsh, chat):
    reading = {"summary": "A card", "answers": ["blue", "B"], "text": "B", "uncertainties": ["the shade"]}
    slipped = json.dumps(reading | {"text": ["B"], "uncertainties": "the shade"}).replace("}", ",}")
    dsh.vision.script = lambda _: Reply(f"Here you are:\n```json\n{slipped}\n```")
    assert chat.call(image_path="latest", question=["Colour?", "Letter?"], structured=True) == (
        "Summary:\nA card\n\nAnswers:\n1. blue\n2. B\n\nText in the image:\nB\n\nUncertainties:\nthe shade"
    )
    dsh.vision.script = lambda _: Reply('{"summary": 3}')
    assert chat.call(image_path="latest", structured=True) == '{"summary": 3}'


def test_a_caller_that_can_see_is_told_to_look_but_is_never_left_with_neither_way(dsh, chat):
    dsh.text.takes_images = True
    dsh.client.select_model(chat.session, "seeing", "eyes")
    write(dsh.workspace / "new.png", picture("C"))
    try:
        assert "already in this conversation" in chat.call(image_path=chat.red)
        assert "call read_image" in chat.call(image_path="new.png")
        assert dsh.vision.requests == []
        assert seen(chat, "new.png") == [(480, 240)]
        assert seen(chat, chat.blue, region=[0, 0, 100, 100]) == [(800, 800)]
        assert "#ff0000" in chat.call(image_path=chat.red, measure=True)
        assert seen(chat, "data:;base64," + base64.b64encode(picture("D")).decode()) == [(480, 240)]
        assert TOOL not in chat.call("read_image", file_path="absent.png")
    finally:
        dsh.text.takes_images = False


def test_read_image_leads_a_text_only_model_to_our_tool(dsh, chat):
    write(dsh.workspace / "read.png", RED)
    assert f'call {TOOL} with image_path="read.png"' in chat.call("read_image", file_path="read.png")


def test_a_pasted_image_can_be_copied_into_the_project_but_not_past_the_sandbox(dsh, chat):
    path = chat.call(image_path=chat.red, as_file=True).splitlines()[-1]
    outside = dsh.folder / "outside.png"
    chat.call("bash", command=f"cp '{path}' logo.png; cp '{path}' '{outside}'", description="Copy the logo")
    assert (dsh.workspace / "logo.png").read_bytes() == RED and path.endswith(".png")
    assert not outside.exists() and dsh.vision.requests == []
    assert "is not one" in chat.call(image_path="logo.png", as_file=True)


def test_the_model_can_load_the_design_qa_skill(chat):
    assert '"not judged"' in chat.call("skill", name="design-qa")
