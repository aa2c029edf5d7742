"""Proves by behaviour, on the user's own DSH, that a pasted image is answered."""

import os
import platform
import random
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dsh_patcher import __version__
from dsh_patcher.commands import wording
from dsh_patcher.commands.facts import Facts, gather, reported_route
from dsh_patcher.commands.own_config import try_own_config
from dsh_patcher.commands.states import Route
from dsh_patcher.dsh import live_status
from dsh_patcher.dsh.client import Declined
from dsh_patcher.dsh.host import SCOPE
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_ROW, Config
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal import replica
from dsh_patcher.rehearsal.acp import AcpChat
from dsh_patcher.rehearsal.scripted import POINTER
from dsh_patcher.rehearsal.stage import (
    DEEPSEEK_ROUTE,
    TEXT_ROUTE,
    TOOL,
    VISION_ANSWER,
    Chat,
    Stage,
    follow_pointer,
    picture,
)
from dsh_patcher.report import Finding, Report
from dsh_patcher.site import Site
from dsh_patcher.waiting import wait_for

STEPS = ("admitted", "pointer sent, no image", "tool called", "image reached vision", "next turn fine")
DESCRIBE_STEPS = ("admitted", "text sent, no image", "image reached vision", "next turn fine")
_BOOT_SECONDS = 60
_TURN_SECONDS = 30
_OTHER_VISION = re.compile(r"(?<![a-z])(vision|design-qa|modlens|ocr|image-(bridge|proxy|input))(?![a-z])", re.I)


def doctor(site: Site, live: bool) -> Report:
    facts = gather(site)
    if facts.bad_file:
        raise Refusal(facts.bad_file)
    report, config = wording.describe(site, facts), Config(site.home)
    if clashing := [name for name in config.other_plugins() if _OTHER_VISION.search(Path(name).name)]:
        report.add("other plugins", "may clash", f"{', '.join(clashing)} may also handle images; keep one", None)

    serves_acp = site.home.profile == "acp" or f"{SCOPE}dsh-acp-app" in config.bundles
    with replica.replica(site, "acp" if serves_acp else "web") as stage:
        try:
            report.findings.append(try_own_config(site, stage))
            pid, chats = _start_acp(stage) if serves_acp else _start_web(stage, config)
            report.add("boot", "done", "on a throwaway home, with scripted models")
            report.findings += _route_in_replica(site, facts, stage, pid)
            replica.choose(stage, replace(facts.choices, provider="scripted-vision", model="vision"))
            report.findings += paste_steps(chats, facts.choices.mode == "describe")
        except Refusal as refusal:
            report.add("boot", "broke", str(refusal), False)
    if live:
        report.findings.append(live_call(site))
    report.data |= {"version": __version__, "python": platform.python_version(), "system": platform.platform()}
    _hide_user_folder(report)
    broken = [finding.subject for finding in report.findings if finding.ok is False]
    report.notes.append(f"Not working: {', '.join(broken)}." if broken else "A pasted image is answered on this DSH.")
    return report


def _start_web(stage: Stage, config: Config) -> tuple[int, dict[str, Chat]]:
    """A conversation on each of DSH's two adapters."""
    stage.boot(seconds=_BOOT_SECONDS)
    routes = [TEXT_ROUTE] if config.is_disabled(DEEPSEEK_ROW) else [TEXT_ROUTE, DEEPSEEK_ROUTE]
    return stage.dsh.process.pid, {"/".join(route): stage.chat(route) for route in routes}


def _start_acp(stage: Stage) -> tuple[int, dict[str, Chat]]:
    chat = AcpChat(stage, _BOOT_SECONDS)
    return chat.process.pid, {"ACP": chat}


def _route_in_replica(site: Site, facts: Facts, stage: Stage, pid: int) -> Iterator[Finding]:
    """With no DSH running, the throwaway one says whether it would serve the user's route."""
    config, provider = Config(site.home), facts.choices.provider
    copied = provider in config.routes or (provider == DEEPSEEK and not config.option(DEEPSEEK_ROW, "models"))
    if copied and not facts.from_dsh and stage.home.plugin_dir.exists():
        report = wait_for(lambda: live_status.ask(stage.home, pid, _TURN_SECONDS), _TURN_SECONDS, "the plugin's report")
        real = {name: models for name, models in report.image_models.items() if name not in stage.scripted_routes()}
        report = report._replace(image_models=real)
        fact = reported_route(site, facts, report) if report.loaded else None
        if fact and fact.state is not Route.OK:
            yield wording.finding(site, facts, fact)


def _hide_user_folder(report: Report) -> None:
    """People paste this into bug reports, and a home folder's name is often their own."""

    def hidden(text: str) -> str:
        return text.replace(str(Path.home()) + os.sep, "~" + os.sep)

    for finding in report.details + report.findings:
        finding.state, finding.detail = hidden(finding.state), hidden(finding.detail)
    report.data = {name: hidden(value) for name, value in report.data.items()}


def paste_steps(chats: dict[str, Chat], describing: bool = False) -> Iterator[Finding]:
    """Takes every conversation through each step, and stops at the first that breaks."""
    results = {}
    for name, chat in chats.items():
        passed = 0
        try:
            for _ in _paste(chat, name, describing):
                passed += 1
        except Refusal as refusal:
            results[passed] = f"on {name}: {refusal}"
    for index, step in enumerate(DESCRIBE_STEPS if describing else STEPS):
        yield Finding(step, "broke", results[index], False) if index in results else Finding(step, "seen")
        if index in results:
            return


def _paste(chat: Chat, name: str, describing: bool) -> Iterator[None]:
    """Yields once for each step that holds."""
    stage = chat.stage
    seen_before = len(stage.vision.requests)
    try:
        requests = chat.say(picture(name[:3]), steps=() if describing else (follow_pointer,), seconds=_TURN_SECONDS)
    except Refusal as refusal:
        if not isinstance(refusal, Declined):
            yield  # it was admitted, and failed afterwards
        raise
    yield
    _require(not any(request.images for request in requests), "the image itself went to the text-only model")
    _require(bool(POINTER.search(requests[0].text)), "the model was told nothing about the image")
    yield
    if not describing:
        _require(TOOL in str(requests[0].body.get("tools")), f"the model was not offered {TOOL}")
        _require(bool(requests[-1].tool_results), f"the model got no result from {TOOL}")
        yield
    reached = any(request.images for request in stage.vision.requests[seen_before:])
    _require(reached and VISION_ANSWER in requests[-1].text, "".join(requests[-1].tool_results) or "no answer came")
    yield
    _require(not chat.say(seconds=_TURN_SECONDS)[-1].images, "the image went to the text-only model")
    yield


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise Refusal(otherwise)


def live_call(site: Site) -> Finding:
    number, choices = str(random.randrange(1000, 10000)), site.choices()
    try:
        with replica.live_route(site) as ask:
            answer = ask([picture(number)], "What number is written in the image?")
    except Refusal as refusal:
        return Finding("live call", "broke", str(refusal), False)
    right = number in re.sub(r"[\s,]", "", answer)
    detail = f"{choices.provider}/{choices.model} was shown {number} and said {answer[:200]!r}"
    return Finding("live call", "read correctly" if right else "misread", detail, right)
