"""What a vision provider is sent, and what becomes of the replies that real ones give."""

import io
import json
import re
import socket
import threading
import time
from contextlib import closing

import pytest
from PIL import ExifTags, Image

from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, TOOL, VISION_ANSWER, picture
from dsh_patcher.route.presets import PRESETS, Preset
from dsh_patcher.waiting import wait_for
from tests.hosts.looks import (
    DEEPSEEK_REFUSES,
    QUICK_RETRIES,
    RESOLVER,
    afresh,
    choosing,
    in_order,
    noise,
    opened,
    refusal,
    saved,
    trace,
    wait_until_idle,
)
from tests.machine import KEY, oldest_and_newest, write

FILED_KEY = "k3y.0f-mine"  # it looks like no provider's, and is in no variable
DEEPSEEK_EYES = ("deepseek-official", "deepseek-flash")
HEADER_KEY = "gateway-pass-0123456789"
BAILIAN_TOKEN_LIMIT = (
    "You exceeded your current quota, please check your plan and billing details. "
    "For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit"
)


# Shortens the 300 s after which Node's fetch drops a silent request.
IMPATIENT_FETCH = """
export async function apply() {
  await fetch('data:,')  // loads undici
  for (const key of Object.getOwnPropertySymbols(globalThis)) {
    if (!/globalDispatcher/.test(key.description)) continue
    const dispatcher = globalThis[key], dispatch = dispatcher.dispatch.bind(dispatcher)
    const short = { headersTimeout: 100, bodyTimeout: 100 }
    dispatcher.dispatch = (options, handler) =>
      dispatch(options.path.includes('/slow/') ? { ...options, ...short } : options, handler)
  }
}
"""


def unfinished(text):
    return f"data: {json.dumps({'choices': [{'index': 0, 'delta': {'content': text}}]})}\n\n"


def is_old(machine):
    return machine.host.has("@deepseek-ai/dsh-host-apiproxy")


@pytest.fixture(scope="module", params=oldest_and_newest("providers"))
def booted(request, open_machine):
    with open_machine(request.param) as machine, closing(socket.socket()) as deaf:
        deaf.bind(("127.0.0.1", 0))  # ours, and refuses every connection
        url, nowhere = f"{machine.vision.url}/v1", f"http://127.0.0.1:{deaf.getsockname()[1]}"
        routes = {name: each.entry(url, each.model, each.key_variable) for name, each in PRESETS.items()}
        routes["small"] = PRESETS["zhipu"].entry(url, "glm-4v-flash", "ZHIPU_API_KEY")
        routes["unset"] = Preset().entry(url, "vl", "NEVER_SET")
        routes["filed"] = Preset().entry(url, "vl", "FILED_KEY") | {"headers": {"X-Gateway-Token": HEADER_KEY}}
        routes["down"] = Preset().entry(nowhere, "vl", None)
        routes["abroad"] = Preset().entry("http://abroad.test/v1", "vl", None)
        efforts = {"reasoningEfforts": {"off": None, "low": "low", "high": "high"}}
        routes["own"] = Preset(compat={"thinkingFormat": "openrouter"}, models={"vl": efforts}).entry(url, "vl", None)
        routes["gateway"] = Preset().entry(url, "vl", None) | {"cacheRetention": "long"}  # it sends the session id
        timeouts = {"streamIdleTimeoutMs": 100, "timeoutMs": 100}
        routes["slow"] = Preset().entry(f"{machine.vision.url}/slow/v1", "vl", None) | timeouts
        routes["blank"] = Preset().entry(url, "vl", None) | {"headers": {}}  # as the Models page saves a blank key
        machine.add_route()
        for name, entry in routes.items():
            machine.add_route("flash" if name == "deepseek" else name, entry | QUICK_RETRIES)
        machine.env |= {each.key_variable: KEY for each in PRESETS.values() if each.key_variable}
        keys = {"FILED_KEY": FILED_KEY}
        credentials = keys if is_old(machine) else {"version": 1, "refs": keys}
        write(machine.home.root / ".credentials.yaml", json.dumps(credentials)).chmod(0o600)
        machine.run("install", "--provider", "bailian")
        # As another plugin's dependency is installed. Every look of this file would fail if it were taken.
        write(machine.home.profile_dir / "node_modules/sharp/index.js", "throw new Error('of another plugin')")
        write(machine.home.profile_dir / "node_modules/sharp/package.json", '{"name": "sharp", "version": "0.33.5"}')
        machine.add_plugin("resolver", RESOLVER)
        machine.add_plugin("impatient", IMPATIENT_FETCH)
        machine.env |= {"DEEPSEEK_BASE_URL": machine.vision.url, "HTTP_PROXY": nowhere}
        write(machine.workspace / "a.png", picture())
        machine.boot()
        yield machine


@pytest.fixture
def chat(dsh):
    return dsh.chat()


def look(chat, route="", **arguments):
    with choosing(chat.stage, route):
        return chat.call(image_path="a.png", **arguments)


def test_each_preset_sends_what_its_provider_takes(dsh, chat):
    expected = {
        f"bailian/{PRESETS['bailian'].model}": {"max_tokens": 4000, "enable_thinking": False},
        f"flash/{PRESETS['deepseek'].model}": {"thinking": {"type": "disabled"}},
        f"openrouter/{PRESETS['openrouter'].model}": {"reasoning": None},
        f"zhipu/{PRESETS['zhipu'].model}": {"thinking": {"type": "disabled"}},
        f"ollama/{PRESETS['ollama'].model}": {"max_tokens": 4000, "reasoning_effort": None},
        "small/glm-4v-flash": {"max_tokens": 1024, "thinking": None},
    }
    for route, fields in expected.items():
        assert look(chat, route) == VISION_ANSWER
        body = dsh.vision.requests[-1].body
        assert body["model"] == route.partition("/")[2] and {name: body.get(name) for name in fields} == fields
        assert [message["role"] for message in body["messages"]] == ["user"]
    assert len(dsh.vision.requests) == len(expected)


def test_a_request_holds_no_name_path_metadata_or_conversation(dsh):
    """The capture that docs/privacy.md rests on."""
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = "secret place"
    Image.new("RGB", (300, 200)).save(dsh.workspace / "secret photo.jpg", exif=exif, comment="secret comment")
    Image.new("RGB", (200, 300)).save(pasted := io.BytesIO(), "PNG", exif=exif)
    chat = dsh.chat()
    image, text = dsh.client.content("A secret remark", pasted.getvalue())
    identity = {} if is_old(dsh) else {"requestId": "named"}
    content = [image | {"name": "secret name.png"}, text]
    dsh.client.call("session.prompt", sessionId=chat.session, mode="queue", content=content, **identity)
    wait_until_idle(chat)

    for route in ["", *([] if is_old(dsh) else ["/".join(DEEPSEEK_EYES)])]:
        with choosing(dsh, route):
            assert chat.call(image_path="latest", compare_with=["secret photo.jpg"]).endswith(VISION_ANSWER)
        request = dsh.vision.requests[-1]
        sent = json.dumps([request.body, request.headers], ensure_ascii=False)
        assert len(request.images) == 2 and dsh.vision.uploads == []
        assert not re.search("secret (remark|name|photo)", sent)
        assert dsh.folder.name not in sent and chat.session not in sent
        assert not any(b"secret" in each or Image.open(io.BytesIO(each)).getexif() for each in request.images)

    if not is_old(dsh):  # DSH's own turns are left as they were, and show that the capture can find these things
        with choosing(dsh, "abroad/vl"):  # a vision model on this machine would keep the image from DeepSeek
            dsh.client.prompt((seeing := dsh.chat(DEEPSEEK_EYES)).session, "Look yourself", picture())
            wait_until_idle(seeing)
        request = dsh.vision.requests[-1]
        assert dsh.vision.uploads.pop() and dsh.folder.name in request.text and "dsh_session_log" in request.body


def test_a_gateway_gets_one_session_id_for_each_conversation(dsh, chat):
    for each in (chat, chat, dsh.chat()):
        assert look(each, "gateway/vl") == VISION_ANSWER
    first, second, third = (request.body["prompt_cache_key"] for request in dsh.vision.requests)
    assert first == second != third


def test_a_failure_that_will_not_pass_is_named_in_the_providers_words_and_not_repeated(dsh, chat):
    replies = [
        ("AUTH", "Settings > Models", refusal(401, "Incorrect API key provided.", "invalid_api_key")),
        ("QUOTA", "top up", refusal(429, "余额不足或无可用资源包,请充值。", "1113")),
        ("QUOTA", "top up", refusal(400, "Access denied, make sure your account is in good standing.", "Arrearage")),
        ("QUOTA", "top up", refusal(402, "This request requires more credits, or fewer max_tokens.", 402)),
        ("FORBIDDEN", "fail again", refusal(429, "您的账户当前使用模式不符合公平使用策略", "1313")),
        ("FORBIDDEN", "fail again", refusal(403, "This model is not available in your region.", 403)),
        ("REJECTED", "fail again", refusal(400, "Input data may contain inappropriate content. Id 401 503")),
        ("REJECTED", "fail again", refusal(404, "model 'qwen3-vl:8b' not found")),
        ("REJECTED", "smaller images", refusal(413, "Request Entity Too Large")),
    ]
    for count, (code, advice, reply) in enumerate(replies, 1):
        dsh.vision.script = lambda _, reply=reply: reply
        first, said, last = look(chat).splitlines()
        assert advice in first and "call again" not in first.lower() and last == f"(code: {code})"
        assert said.startswith(f"The provider said: {json.loads(reply.body)['error']['message']} (HTTP {reply.status}")
        assert len(dsh.vision.requests) == count
    dsh.vision.script = lambda _: Reply(status=422, body='{"detail": "No such field"}')
    assert "The provider said: No such field (HTTP 422)" in look(chat)
    at_a_wrong_address = {
        "application/json": '{"error": "Unexpected endpoint"}',
        "text/html": "<html><style>p { margin: 0 }</style><p>Unexpected endpoint</p></html>",
    }
    for kind, body in at_a_wrong_address.items():
        afresh(dsh).vision.script = lambda _, kind=kind, body=body: Reply(body=body, headers={"content-type": kind})
        assert look(chat).endswith("said: Unexpected endpoint (HTTP 200)\n(code: REJECTED)")
        assert len(dsh.vision.requests) == 1


def is_marked_as_failing(dsh):
    """One refusal with no known cause is stored too, but only as a doubt."""
    file = dsh.home.ours / "web.failures.json"
    return file.exists() and any(not code.startswith("IN_DOUBT") for code in json.loads(file.read_text()).values())


def test_a_refused_image_is_sent_once_and_only_a_second_one_marks_the_model(dsh, chat):
    (dsh.home.ours / "web.failures.json").unlink(missing_ok=True)
    assert look(chat) == VISION_ANSWER
    if not is_old(dsh):
        afresh(dsh).vision.script = lambda _: DEEPSEEK_REFUSES
        said = look(chat, "/".join(DEEPSEEK_EYES))
        assert "refused the content" in said and len(dsh.vision.requests) == 1 and not is_marked_as_failing(dsh)

    afresh(dsh).vision.script = lambda _: Reply(body='data: {"error": {"message": "Not this one"}}\n\n')
    assert look(chat) == look(chat) and len(dsh.vision.requests) == 2 and not is_marked_as_failing(dsh)
    write(dsh.workspace / "b.png", picture("B"))
    assert chat.call(image_path="b.png").endswith("said: Not this one\n(code: REJECTED)") and is_marked_as_failing(dsh)


def test_a_strict_server_gets_each_picture_once_more_whole_and_smaller(dsh, chat):
    def strict(request):
        if int(request.headers["content-length"]) > 1_000_000:
            return Reply(status=413, body="<html>Request Entity Too Large</html>")
        return refusal(400, "Words that we do not know") if len(request.images) > 1 else Reply(VISION_ANSWER)

    page, photo = Image.new("RGB", (1200, 7000), "white"), noise((1600, 1200))
    for name, image in {"page.png": page, "photo.jpg": photo}.items():
        afresh(dsh).vision.script = strict
        said = chat.call(image_path=saved(chat, name, image, quality=95))
        assert said.endswith(VISION_ANSWER) and "whole and smaller" in said and "tiles" not in said
        _, (sent,) = map(opened, dsh.vision.requests)
        assert sent.width < image.width and sent.height / sent.width == pytest.approx(image.height / image.width, 0.01)

    afresh(dsh).vision.script = strict
    said = chat.call(image_path="page.png", compare_with=["a.png"])
    assert "ask about each by itself" in said and "pick a vision model" not in said and len(dsh.vision.requests) == 2


def test_answers_that_are_empty_or_cut_off_and_routes_that_cannot_be_asked(dsh, chat):
    dsh.vision.script = in_order(Reply(""), Reply("Half a", truncated=True), Reply(thinking="Hm", truncated=True))
    assert look(chat).endswith("(code: EMPTY_RESPONSE)")
    assert look(chat).endswith("Its incomplete answer:\nHalf a\n(code: TRUNCATED)")
    thinker = look(chat, f"ollama/{PRESETS['ollama'].model}")
    assert "spent them on thinking" in thinker and "OLLAMA_CONTEXT_LENGTH" in thinker
    for keyless in (look(chat, "unset/vl"), look(chat, "blank/vl")):
        assert "Settings > Models" in keyless and keyless.endswith("(code: MISSING_CREDENTIAL)")
    assert f"that do: bailian/{PRESETS['bailian'].model}" in look(chat, model="/".join(DEEPSEEK_ROUTE))
    assert len(dsh.vision.requests) == 3

    down, abroad = look(chat, "down/vl"), look(chat, "abroad/vl")
    assert "ECONNREFUSED" in down and "proxy" not in down and down.endswith("(code: UNREACHABLE)")
    assert ("NODE_USE_ENV_PROXY=1" in abroad) == is_old(dsh) and abroad.endswith("(code: UNREACHABLE)")


def test_the_routes_real_keys_are_hidden_and_nothing_else(dsh, chat):
    useful = "qwen/qwen3-vl-235b-a22b-instruct, see https://help.example.test/model-studio/error-code#apikey-error"
    dsh.vision.script = lambda request: refusal(
        401, f"{request.headers['authorization']} or {request.headers['x-gateway-token'][:15]}… for {useful}"
    )
    assert f"said: Bearer [hidden] or [hidden]… for {useful} (HTTP 401)" in look(chat, "filed/vl")
    assert dsh.vision.requests[-1].headers["authorization"] == f"Bearer {FILED_KEY}"


def test_a_passing_failure_is_tried_again_as_often_as_the_route_allows(dsh, chat):
    replies = {
        "RATE_LIMIT": refusal(429, BAILIAN_TOKEN_LIMIT, "insufficient_quota"),
        "SERVER": Reply(status=502, body="<html><h1>Bad Gateway</h1></html>"),
        "UNREACHABLE": Reply(body=unfinished("Lost"), headers={"content-length": "9999"}),
    }
    for code, reply in replies.items():
        dsh.vision.script = in_order(reply, reply)
        assert look(chat) == VISION_ANSWER
        dsh.vision.script = in_order(reply, reply, reply)
        assert look(chat).endswith(f"(code: {code})") and trace(dsh)[-1]["requests"] == 3
    dsh.vision.script = in_order(Reply(body='data: {"error": {"code": 502, "message": "Provider hung up"}}\n\n'))
    assert look(chat) == VISION_ANSWER


def test_retry_after_is_waited_for_unless_it_passes_the_deadline(dsh, chat):
    times, script = [], in_order(refusal(429, "Slow down", headers={"Retry-After": "1"}))
    dsh.vision.script = lambda request: times.append(time.monotonic()) or script(request)
    assert look(chat) == VISION_ANSWER and times[1] - times[0] > 0.95
    dsh.vision.script = lambda _: refusal(429, "Slow down", headers={"Retry-After": "300"})
    assert "Wait 300 s" in look(chat) and len(dsh.vision.requests) == 3


def test_a_call_ends_at_its_timeout_or_when_the_turn_is_cancelled(dsh, chat):
    release = threading.Event()
    asks_to_wait = in_order(refusal(503, "Busy", headers={"Retry-After": "100"}))
    try:
        for script in (asks_to_wait, lambda _: release.wait(60) and Reply("late")):
            afresh(dsh).vision.script = script
            dsh.steps[:] = [lambda _: Reply(tool=TOOL, arguments={"image_path": "a.png"})]
            dsh.client.prompt(chat.session, "Look")
            wait_for(lambda: dsh.vision.requests, 30, "the call")
            time.sleep(0.2)
            dsh.client.call("session.cancel", sessionId=chat.session)
            wait_until_idle(chat)
            assert trace(dsh)[-1]["code"] == "ABORTED" and len(dsh.vision.requests) == 1
        with choosing(dsh, timeout=1):
            assert look(chat).endswith("(code: TIMEOUT)")
    finally:
        release.set()


def test_a_model_that_must_reason_and_writes_little_just_works(dsh, chat):
    def strict(request):
        if request.body["reasoning"]["effort"] == "none":
            return refusal(400, "Reasoning is mandatory for this endpoint and cannot be disabled.", 400)
        if request.body["max_tokens"] > 2048:
            return refusal(400, "<400> InternalError.Algo.InvalidParameter: Range of max_tokens should be [1, 2048]")
        return Reply(VISION_ANSWER)

    dsh.vision.script = strict
    assert look(chat, "own/vl") == look(chat, "own/vl") == VISION_ANSWER
    sent = [(each.body["reasoning"]["effort"], each.body["max_tokens"]) for each in dsh.vision.requests]
    assert sent == [("none", 4000), ("low", 4000), ("low", 1024), ("low", 4000), ("low", 1024)]


@pytest.mark.one_host
def test_a_refused_output_limit_is_retried_once_at_1024_and_not_remembered(dsh, chat):
    too_large = refusal(400, "Error code: 400 - max_tokens is too large")
    dsh.vision.script = in_order(too_large, Reply(VISION_ANSWER), too_large, too_large)
    assert look(chat) == VISION_ANSWER and look(chat).endswith("(code: REJECTED)") and look(chat) == VISION_ANSWER
    assert [request.body["max_tokens"] for request in dsh.vision.requests] == [4000, 1024, 4000, 1024, 4000]


@pytest.mark.one_host
def test_reasoning_and_control_tokens_are_not_the_answer(dsh, chat):
    replies = [f"<think>Hm</think>\n<|begin_of_box|>{VISION_ANSWER}<|end_of_box|><|im_end|>", "<think>Hm</think>"]
    dsh.vision.script = in_order(*map(Reply, replies), Reply("<think>Hm", truncated=True))
    assert look(chat) == VISION_ANSWER
    assert look(chat).endswith("(code: EMPTY_RESPONSE)")
    assert "spent them on thinking" in look(chat)
    assert len(dsh.vision.requests) == 3


def test_an_answer_with_no_finish_reason_is_returned_once_and_marked(dsh, chat):
    for ending in ("", "data: [DONE]\n\n"):
        afresh(dsh).vision.script = in_order(Reply(body=unfinished("Forty-two") + ending))
        note, answer = look(chat).splitlines()
        assert "may be cut off" in note and answer == "Forty-two" and len(dsh.vision.requests) == 1


def test_geminis_daily_quota_is_read_from_its_own_form_and_not_retried(dsh, chat):
    details = [{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}]
    error = {"code": 429, "message": "You exceeded your current quota. Please retry in 5s.", "details": details}
    dsh.vision.script = lambda _: Reply(status=429, body=json.dumps([{"error": error}], indent=2))
    assert look(chat).endswith(f"said: {error['message']} (HTTP 429)\n(code: QUOTA)")
    (request,) = dsh.vision.requests
    assert request.headers["accept-encoding"] == "identity"  # Google would compress it


def test_no_timer_but_our_limit_ends_a_silent_request(dsh, chat):
    """The route's two timers and fetch's are all at 0.1 s. fetch checks its own about twice a second."""
    dsh.vision.script = lambda _: time.sleep(2) or Reply(VISION_ANSWER)
    assert look(chat, "slow/vl") == VISION_ANSWER and len(dsh.vision.requests) == 1


@pytest.mark.one_host
def test_a_timeout_that_no_timer_can_hold_stops_no_look(dsh, chat):
    for timeout in (-1, 3_000_000):
        with choosing(dsh, timeout=timeout):
            assert look(chat) == VISION_ANSWER


def test_the_trace_holds_sizes_and_tokens_only_stays_bounded_and_never_fails_a_call(dsh, chat):
    assert trace(dsh)[0]["phase"] == "load"
    dsh.home.trace.write_text('{"old":1}\n' * 60_000)
    dsh.vision.script = lambda _: Reply(VISION_ANSWER, usage=(812, 34))
    look(chat, question="Secret?")
    line = trace(dsh)[-1]
    assert line.pop("durationMs") >= 0 and all(line.pop(name) for name in ("imageBytes", "time", "pid", "build"))
    route = {"phase": "call", "provider": "bailian", "model": PRESETS["bailian"].model, "ok": True, "requests": 1}
    sizes = {"images": 1, "questionLength": 7, "answerLength": len(VISION_ANSWER)}
    assert line == route | sizes | {"inputTokens": 812, "outputTokens": 34}
    assert dsh.home.trace.stat().st_size < 300_000

    dsh.home.trace.unlink()
    dsh.home.trace.mkdir()
    assert look(chat) == VISION_ANSWER
    dsh.home.trace.rmdir()
