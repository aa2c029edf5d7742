"""Proves by behaviour, on the user's own DSH, that a pasted image is answered."""

import json
import platform
from collections.abc import Iterator
from dataclasses import replace

from dsh_patcher import __version__
from dsh_patcher.commands import wording
from dsh_patcher.commands.facts import Facts, gather, reported_route
from dsh_patcher.commands.states import Fact, LastLook, Route
from dsh_patcher.dsh import live_status
from dsh_patcher.dsh.home import hide_user_folder, user_environment
from dsh_patcher.dsh.host import SCOPE
from dsh_patcher.files.access import can_create_in
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_ROW, Config
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal import live, paste
from dsh_patcher.rehearsal.acp import AcpChat
from dsh_patcher.rehearsal.replica import copyable_routes, replica, save_choices, why_no_replica
from dsh_patcher.rehearsal.stage import DEEPSEEK_ROUTE, LEFT_OUT, TEXT_ROUTE, VISION_ROUTE, Chat, Stage
from dsh_patcher.report import Finding, Report
from dsh_patcher.restart.launch import Launch
from dsh_patcher.restart.trial import try_start
from dsh_patcher.site import Site
from dsh_patcher.waiting import wait_for

_BOOT_SECONDS = 60
_REPORT_SECONDS = 30


def doctor(site: Site, with_live_call: bool) -> Report:
    facts = gather(site)
    if facts.bad_file:
        raise Refusal(facts.bad_file)
    if with_live_call:  # the new call takes the place of an earlier look's failure
        facts.checks = [check for check in facts.checks if not isinstance(check.state, LastLook)]
    report = wording.describe(site, facts)
    obstacle = why_no_replica(site)
    report.findings += [_running_plugin(site, facts, obstacle)] if obstacle else _rehearse(site, facts)
    if with_live_call:
        report.findings.append(_live_call(site, facts, obstacle))

    if broken := [finding.subject for finding in report.findings if finding.ok is False]:
        report.notes.append(f"Not working: {', '.join(broken)}.")
    elif obstacle and not with_live_call:
        report.notes.append(
            "The running DSH let a test image in, and gave a text-only model a pointer in its place. "
            f"The vision model was not called: {site.command('doctor', '--live')} does that."
        )
    else:
        report.notes.append("A pasted image is answered on this DSH.")
    report.data |= {"version": __version__, "python": platform.python_version(), "system": platform.platform()}
    _anonymise(report)
    return report


def _rehearse(site: Site, facts: Facts) -> Iterator[Finding]:
    """Boots a replica, and pastes an image into it."""
    config = Config(site.home)
    serves_acp = site.home.profile == "acp" or f"{SCOPE}dsh-acp-app" in config.bundles
    with replica(site, "acp" if serves_acp else "web") as stage:
        try:
            yield _own_config(site, stage)
            pid, chats = _start_acp(stage) if serves_acp else _start_web(stage, config)
            yield Finding("boot", "done", "on a throwaway home, with scripted models")
            yield from _route_in_replica(site, facts, stage, pid)
            save_choices(stage, replace(facts.choices, provider=VISION_ROUTE[0], model=VISION_ROUTE[1]))
            yield from paste.paste_steps(chats, facts.choices.mode == "describe")
        except Refusal as refusal:
            yield Finding("boot", "broke", str(refusal), False)


def _own_config(site: Site, stage: Stage) -> Finding:
    """The replica has none of the user's config, so that gets the trial start of a restart."""
    running, program = next(iter(site.running_this_profile), None), site.host.command()
    overlay = stage.folder / "left out.json"
    overlay.write_text(json.dumps(LEFT_OUT))
    env = dict(running.env) if running and running.env else user_environment()
    launch = Launch(program[0], [*program, "--patch", str(overlay)], str(stage.cwd), env, args_at=len(program))
    forecast = try_start(site.home, launch, running)
    if not forecast.problems:
        return Finding("your config", "starts" if forecast.trial else "composes")
    # The releases that read settings.yaml give up their boot when any row fails. Later ones run on without it.
    if forecast.fatal or (forecast.failures and site.host.reads_settings_file):
        return Finding("your config", "stops DSH", forecast.problems, False)
    return Finding("your config", "in doubt", forecast.problems, None)


def _start_web(stage: Stage, config: Config) -> tuple[int, dict[str, Chat]]:
    """Returns the pid, and a conversation on each of DSH's two adapters."""
    stage.boot(seconds=_BOOT_SECONDS)
    routes = [TEXT_ROUTE] if config.is_disabled(DEEPSEEK_ROW) else [TEXT_ROUTE, DEEPSEEK_ROUTE]
    return stage.dsh.process.pid, {"/".join(route): stage.chat(route) for route in routes}


def _start_acp(stage: Stage) -> tuple[int, dict[str, Chat]]:
    chat = AcpChat(stage, _BOOT_SECONDS)
    return chat.process.pid, {"ACP": chat}


def _route_in_replica(site: Site, facts: Facts, stage: Stage, pid: int) -> Iterator[Finding]:
    """With no DSH running, the replica says whether it would serve the user's route."""
    config, provider = Config(site.home), facts.choices.provider
    copied = provider in copyable_routes(config) or (provider == DEEPSEEK and not config.option(DEEPSEEK_ROW, "models"))
    if facts.from_dsh or not copied or not stage.home.plugin_dir.exists():
        return
    status = wait_for(lambda: live_status.ask(stage.home, pid, _REPORT_SECONDS), _REPORT_SECONDS, "the plugin's report")
    if status.loaded:
        users = {name: models for name, models in status.image_models.items() if name not in stage.scripted_routes()}
        fact = reported_route(site, facts, status._replace(image_models=users))
        if fact.state is not Route.OK:
            yield wording.finding(site, facts, fact)


def _running_plugin(site: Site, facts: Facts, obstacle: str) -> Finding:
    """gather() has had the running plugin send a test image down the paste path. The `paste` line is the result."""
    if facts.from_dsh:
        return Finding("running plugin", "asked", f"{obstacle} The line `paste` is its own test.")
    step = "It is running without the plugin." if site.running_this_profile else "Start it, then run this again."
    return Finding("running plugin", "not found", f"{obstacle} {step}", False)


def _live_call(site: Site, facts: Facts, obstacle: str) -> Finding:
    """Shows the real route a number. The running DSH does it if it can, since only it has an account's login."""
    current = [status.pid for status in site.ask_running() if status.loaded and status.pid not in facts.due_restart]
    try:
        if current and can_create_in(site.home.ours):
            look = live.ask_for_look(site, site.home, current[0])
        elif obstacle or not facts.choices.provider:
            raise Refusal("Only the running DSH can make this call. Start or restart it, then run this in a terminal.")
        else:
            look = live.look_in_replica(site)
    except Refusal as refusal:
        return Finding("live call", "broke", str(refusal), False)
    if "failure" in look:
        return Finding("live call", "broke", look["explanation"], False)
    detail = f"{look['provider']}/{look['model']} was shown {look['number']} and said {look['reading'][:200]!r}"
    if look["right"]:
        return Finding("live call", "read correctly", detail)
    return Finding("live call", "misread", f"{detail}; {wording.next_step(site, facts, Fact(LastLook.MISREAD))}", False)


def _anonymise(report: Report) -> None:
    """People paste this report into bug reports."""
    for finding in report.details + report.findings:
        finding.state, finding.detail = hide_user_folder(finding.state), hide_user_folder(finding.detail)
    report.data |= {name: hide_user_folder(value) for name, value in report.data.items() if isinstance(value, str)}
