"""Doctor and eval, which run the user's own DSH on a throwaway home."""

import json
import signal

import psutil
import pytest

from dsh_patcher.dsh.processes import servers
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.live import live_route
from dsh_patcher.rehearsal.paste import STEPS
from dsh_patcher.rehearsal.replica import replica
from dsh_patcher.rehearsal.scripted import Reply
from dsh_patcher.rehearsal.stage import picture
from dsh_patcher.site import Site
from dsh_patcher.waiting import wait_for
from tests.machine import KEY, write


def test_doctor_shows_each_step_and_leaves_nothing_behind(each_release):
    machine = each_release
    machine.install()
    before, temp = machine.snapshot(), machine.folder / "temp"
    temp.mkdir()
    states = machine.states("doctor", code=0, env={"TMPDIR": temp})
    assert [states[step] for step in STEPS] == ["seen"] * 5 and states["your config"] == "starts"
    assert list(machine.folder.glob(".dsh*")) == [machine.home.root]
    assert machine.snapshot() == before and machine.vision.requests == [] and not list(temp.iterdir())
    assert not [each for each in psutil.process_iter(["cmdline"]) if str(temp) in " ".join(each.info["cmdline"] or [])]


def test_doctor_cleans_up_when_its_terminal_is_closed(oldest):
    temp = oldest.folder / "temp"
    temp.mkdir()
    run = oldest.start("doctor", env={"TMPDIR": temp})
    (home,) = wait_for(lambda: [each for each in temp.glob("*/.dsh") if servers(each)], 20, "the throwaway DSH")
    run.send_signal(signal.SIGHUP)
    run.communicate()
    assert run.returncode == 1 and not servers(home) and not list(temp.iterdir())


def test_doctor_names_the_step_when_a_patch_applies_cleanly_and_does_nothing(oldest):
    oldest.install()
    gate = oldest.gate_file("dsh-host-apiproxy")
    write(gate, gate.read_text().replace("/*]dsh-patcher*/)", "/*]dsh-patcher*/ || true)"))
    oldest.states(code=0)
    assert oldest.states("doctor", code=1)["admitted"].startswith("broke: on ")


def test_doctor_fails_on_a_profile_that_dsh_could_not_boot_and_names_the_file(oldest):
    oldest.install()
    oldest.boot()
    sound = oldest.home.manifest.read_text()
    write(oldest.home.manifest, "\ufeff" + sound)
    assert "package.json begins with a BOM" in oldest.run("doctor", code=1)
    assert "BOM" in oldest.states(code=0)["next start"]  # the running DSH still takes pastes
    oldest.dsh.stop()
    assert str(oldest.home.manifest) in oldest.run("doctor", code=1)
    write(oldest.home.manifest, sound.replace('"@deepseek-ai/dsh-web-app"', '"@deepseek-ai/dsh-web-app", "absent"'))
    assert "absent" in oldest.states("doctor", code=1)["your config"]


def test_doctor_fails_on_a_fault_that_shows_only_as_dsh_starts(oldest):
    oldest.install()
    write(oldest.home.root / ".credentials.yaml", "{}").chmod(0o644)
    assert "chmod 600 ~/.dsh/.credentials.yaml" in oldest.states("doctor", code=1)["your config"]


def test_doctor_passes_a_route_whose_address_is_in_a_variable(oldest):
    route = oldest.scripted_routes()["scripted-vision"] | {"baseURL": {"__jsExpr": "process.env.MY_URL"}}
    write(oldest.home.home_patch, json.dumps([{"id": "llm-pi-ai", "config": {"providers": {"mine": route}}}]))
    oldest.env["MY_URL"] = oldest.vision.url
    oldest.run("install", "--provider", "mine")
    oldest.run("doctor")


def test_doctor_fails_when_dsh_would_not_serve_the_users_route(oldest):
    oldest.install()
    oldest.add_route("mine", {"api": "openai-completions", "models": [{"id": "a"}]})
    assert "mine lacks baseURL" in oldest.states(code=1)["route"]
    assert "mine" in oldest.states("doctor", code=1)["boot"]


def test_doctor_without_an_install_breaks_at_admission(oldest):
    report = json.loads(oldest.run("doctor", "--json", code=1))
    assert report["notes"][-1].endswith("admitted.") and report["home"] == "~/.dsh"


def test_doctor_reports_a_missing_key_and_tries_describe_mode(oldest):
    oldest.install("--mode", "describe")
    from_agent = {"BAILIAN_API_KEY": None, "DSH_SHELL": 1}
    assert oldest.states(code=0, env=from_agent)["key"].startswith("unknown")
    del oldest.env["BAILIAN_API_KEY"]
    states = oldest.states("doctor", code=1)
    assert states["key"].startswith("missing") and states["text sent, no image"] == "seen"


@pytest.mark.parametrize("provider", ["bailian", "deepseek"])
def test_with_dsh_stopped_a_live_call_is_lent_the_key_and_its_reading_is_checked(newest, provider):
    newest.env |= {"DEEPSEEK_BASE_URL": newest.vision.url, "DEEPSEEK_API_KEY": KEY}
    newest.install() if provider == "bailian" else newest.run("install", "--provider", provider)
    if provider == "bailian":  # a float is copied as a number
        floating = "retryPolicy: {mode: normal, backoff: {jitterRatio: 0.25}}\n        api: "
        write(newest.home.profile_patch, newest.home.profile_patch.read_text().replace("api: ", floating))
    newest.vision.script = lambda _: Reply("It says 12.")
    said = newest.states("doctor", "--live", code=1)["live call"]
    assert said.startswith(f"misread: {provider}") and "It says 12." in said
    (request,) = newest.vision.requests
    assert len(request.images) == 1 and KEY in str(request.headers)


def test_a_gateways_key_is_not_sent_to_deepseek_when_the_gateways_address_is_computed(newest):
    gateway = {"id": "llm-deepseek", "config": {"baseURL": {"__jsExpr": "process.env.GATEWAY"}}}
    write(newest.home.home_patch, json.dumps([gateway]))
    newest.env |= {"GATEWAY": newest.vision.url, "DEEPSEEK_API_KEY": KEY}
    newest.run("install", "--provider", "deepseek")
    said = newest.states("doctor", "--live", code=1)["live call"]
    assert newest.text.requests == [] and "only the running DSH" in said  # `text` stands for DeepSeek's own address


def test_no_file_of_a_replica_holds_a_key_that_is_written_into_a_route(newest):
    secrets = {"baseURL": f"{newest.vision.url}/{KEY}/v1", "headers": {"x-api-key": KEY}}
    newest.add_route("mine", newest.scripted_routes()["scripted-vision"] | secrets)
    newest.run("install", "--provider", "mine")
    with replica(Site(newest.home, newest.installation)) as stage:
        stage.launcher("web")
        assert not any(KEY.encode() in path.read_bytes() for path in stage.folder.rglob("*") if path.is_file())


def test_a_call_comes_back_as_data_whatever_its_answer_says(oldest, monkeypatch):
    oldest.install()
    for name, value in oldest.env.items():
        monkeypatch.setenv(name, value)
    like_our_words = "Its incomplete answer:\n1. region=[1, 2, 3, 4]\n(code: TRUNCATED)"
    with live_route(Site(oldest.home, oldest.installation)) as call:
        for truncated in (False, True):
            oldest.vision.script = lambda _, truncated=truncated: Reply(like_our_words, truncated=truncated)
            assert call([picture()], "What is it?").evidence["answer"] == like_our_words
        assert call([picture(), picture()], "", measure=True).evidence["comparison"]["verdict"] == "identical"
        oldest.vision.script = lambda _: Reply(f"bad key {KEY}", status=401)
        with pytest.raises(Refusal, match="bad key") as refusal:
            call([picture()], "What is it?")
        assert KEY not in str(refusal.value)


def test_eval_asks_before_spending_and_judges_the_configured_route(oldest):
    oldest.install()
    assert "4 calls to bailian/qwen3.8-max" in oldest.run("eval", "--page", "form", code=1)
    assert oldest.vision.requests == []
    oldest.run("eval", "--page", "form", "--yes", "--out", "result", code=1)
    assert [len(request.images) for request in oldest.vision.requests] == [2] * 4
    assert list((oldest.workspace / "result").glob("*.html"))
