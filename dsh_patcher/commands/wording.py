"""Puts facts into words: a line for each, and a verdict with the one next step."""

from collections.abc import Mapping
from enum import Enum

from dsh_patcher.commands.facts import Facts
from dsh_patcher.commands.states import Fact, LastLook, Running, Words
from dsh_patcher.gates.patches import State
from dsh_patcher.profile.config import DEEPSEEK_PROVIDERS
from dsh_patcher.report import Finding, Report
from dsh_patcher.route.addresses import host_of, on_this_machine, origin
from dsh_patcher.route.presets import preset_for
from dsh_patcher.site import Site

_SUBJECTS = {"LastLook": "last look", "NextStart": "next start", "Running": "running DSH"}
_KEY_SOURCES = {"file": "DSH's credentials", "env": "the running DSH's environment", "shell": "this shell"}
_MOST_OFFERED = 5


def describe(site: Site, facts: Facts, excused: tuple[Enum, ...] = ()) -> Report:
    """A line for each fact. One that is excused does not fail the command."""
    report = Report(data={"home": str(site.home.root), "profile": site.home.profile, "host": str(site.host.path)})
    for gate in facts.survey.gates if facts.survey else []:
        name = gate.anchor.name + (" (src)" if gate.path and gate.path.suffix == ".ts" else "")
        is_open = gate.state in (State.PATCHED, State.RETIRED)
        report.details.append(Finding(name, gate.state.name.lower().replace("_", " "), gate.why, is_open or None))
    report.add("dsh", str(site.host))
    for fact in _in_order(facts):
        line = finding(site, facts, fact)
        if line.ok is False and (fact.state in excused or not _fails(facts, fact)):
            line.ok = None
        if line not in report.findings:
            report.findings.append(line)
    if facts.choices.allow:
        undo = site.command("install", "--disallow NAME")
        report.add("allowed", ", ".join(facts.choices.allow), f"may get images unasked; {undo} takes that back")
    return report


def finding(site: Site, facts: Facts, fact: Fact) -> Finding:
    words = _worded(site, facts, fact)
    detail = "; ".join(filter(None, [words.cause, words.step]))
    kind = type(fact.state).__name__
    return Finding(_SUBJECTS.get(kind, kind.lower()), words.state, detail, words.ok)


def next_step(site: Site, facts: Facts, fact: Fact) -> str:
    return _worded(site, facts, fact).step


def verdict(site: Site, facts: Facts) -> str:
    """Whether paste works, where images go, and the one next step."""
    worded = [(fact, _worded(site, facts, fact)) for fact in _in_order(facts)]
    broken = [(fact, words) for fact, words in worded if _fails(facts, fact)]
    steps = [words.step for _, words in broken + worded if words.step]
    if broken:
        fact, words = broken[0]
        lead = "Paste could not be checked" if isinstance(fact.state, Running) else "Paste does not work yet"
        first = f"{lead}: {words.cause}."
    elif doubts := [words.cause for fact, words in worded if fact.state is LastLook.IN_DOUBT]:
        first = f"Paste is set up, but {doubts[0]}."
    elif facts.from_dsh:
        first = "Paste works: the running DSH lets an image in, and has the vision model and any key that it needs."
        steps.append("paste an image")
    else:
        first = "Paste is set up, as far as the files show. DSH is not running, so it could not be asked."
        proof = "" if site.host.kind == "desktop" else f", or prove it first with {site.command('doctor')}"
        steps.append(f"start DSH and paste an image{proof}")
    return "\n".join([first, *_destinations(site, facts), *(f"Next: {step}." for step in steps[:1])])


def _destinations(site: Site, facts: Facts) -> list[str]:
    provider, address = facts.route.get("provider"), facts.route.get("address", "")
    lines = []
    if provider:
        target = _route_name(facts.route)
        if provider in DEEPSEEK_PROVIDERS and not facts.route["model"]:
            target = "DeepSeek's own image model"
        if host := host_of(address):
            target += ", on this machine" if on_this_machine(address) else f", at {host}"
        lines.append(f"Images go to {target}.")
        if not facts.choices.provider:
            lines.append("A conversation that is not on DeepSeek sends none until you pick a vision model.")
    if facts.chat:
        lines.append(_worded(site, facts, facts.chat).state)
    if facts.choices.allow:
        lines.append(f"The chat model may also send images to {', '.join(facts.choices.allow)} without asking.")
    return lines


def _route_name(route: Mapping[str, str]) -> str:
    return "/".join(filter(None, [route.get("provider"), route.get("model")]))


def _fails(facts: Facts, fact: Fact) -> bool:
    """The plugin's files matter only at the next start, so they do not count against a DSH that reports."""
    return fact.state.value.ok is False and not (facts.from_dsh and fact is facts.plugin)


def _in_order(facts: Facts) -> list[Fact]:
    return [*filter(None, [facts.plugin]), *facts.checks, *facts.running, *facts.warnings]


def _worded(site: Site, facts: Facts, fact: Fact) -> Words:
    provider, offered = facts.route.get("provider", ""), fact.about.get("offered")
    preset, restart = preset_for(provider), _how_to_restart(site, fact)
    # A route may have a preset's name and another server's address.
    is_preset = preset.key_page and origin(facts.route.get("address") or preset.base_url) == origin(preset.base_url)
    overlays = [name for server in site.running_this_profile for name in server.option("--patch")]
    values = {
        "provider": provider,
        "route": _route_name(facts.route),
        "chosen": facts.choices.model,
        "mode": "describe mode" if facts.choices.mode == "describe" else "",
        "obstacles": "".join(f"; {each}" for each in facts.survey.obstacles) if facts.survey else "",
        "install": site.command("install"),
        "install_row": site.command("install", "--row"),
        "install_patches": site.command("install", "--patches"),
        "install_another": site.command("install", "--provider NAME --model ID"),
        "doctor_live": site.command("doctor", "--live"),
        "restart": restart,
        "reload": f"see whether --patch {overlays[-1]} hides this route, or {restart}" if overlays else restart,
        "get_key": f"get a key at {preset.key_page}, then " if is_preset else "",
        "offers": f" (DSH has {', '.join(offered[:_MOST_OFFERED])})" if isinstance(offered, list) and offered else "",
        **fact.about,
        "source": _KEY_SOURCES.get(str(fact.about.get("source")), "a .env file"),
    }
    ok, *texts = fact.state.value
    return Words(ok, *(text.format_map(values) for text in texts))


def _how_to_restart(site: Site, fact: Fact) -> str:
    if app := next((server.app for server in site.running_this_profile if server.app), site.host.app):
        return f"quit {app.name} and open it again"
    if site.home.profile in ("acp", "sdk", "headless"):
        return "start DSH again from the program that runs it"
    return f"run {site.restart_command(fact.about.get('pid'))}"
