"""Installs, reads the result back, and says in a few lines whether paste works."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from enum import Enum
from functools import partial

from dsh_patcher import lifecycle
from dsh_patcher.commands import diff, wording
from dsh_patcher.commands.facts import Facts, gather
from dsh_patcher.commands.states import Fact, Key, LastLook, Paste, Plugin, Route, Running
from dsh_patcher.dsh import apps
from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.sandbox import called_by_agent, refuse_if_sandboxed
from dsh_patcher.dsh.trial_homes import remove_old_trial_homes
from dsh_patcher.files.transaction import Plan
from dsh_patcher.lifecycle import Options
from dsh_patcher.profile import installs
from dsh_patcher.refusal import Refusal
from dsh_patcher.report import Report
from dsh_patcher.route.addresses import on_this_machine
from dsh_patcher.route.options import RouteOptions
from dsh_patcher.site import Site

Restart = Callable[[Home, int], Report]
_RELOAD_SECONDS = 5
_SLOW_RELOAD_SECONDS = 15
# What is left to the user does not make the install a failure.
_UP_TO_USER = (*Key, *LastLook, Paste.NOT_OFFERED, Plugin.LEFT_TO_USER)
_EXCUSED = (*_UP_TO_USER, Running.NO_PLUGIN, Running.SILENT, Running.OTHER_CONFIG)


def install(site: Site, options: Options, dry_run: bool, restart: Restart | None = None) -> Report:
    """Given `restart`, it calls that for each DSH of this profile that needs it and that no app owns."""
    if not dry_run:
        refuse_if_sandboxed(site.home.root, "install")
        remove_old_trial_homes(site.home)
    earlier_host = site.choices().host
    plan = lifecycle.carry_out(site.home, lambda: lifecycle.plan_install(site, options), dry_run)
    other_plans, others = _update_others(site, options, earlier_host, dry_run)
    if dry_run:
        report = diff.dry_run(plan, *other_plans)
        if restart:
            report.notes.append("A real run would then restart DSH, if it needs that.")
        return report

    facts, restarts = _read_back(site, options, bool(plan.changes)), Report()
    if restart and wording.describe(site, facts, (*_excused(facts), Route.NOT_LOADED)).ok:
        owned_by_apps = {server.pid for server in site.running_this_profile if server.app}
        for pid in sorted(set(facts.due_restart) - owned_by_apps):
            restarts.include(restart(site.home, pid))
    if restarts.findings and not called_by_agent():
        site = replace(site)  # a new Site, since this one has cached the old processes
        facts = _read_back(site, options, has_changed=False)

    report, changed = wording.describe(site, facts, _excused(facts)), diff.paths(plan, *other_plans)
    report.details, report.findings = report.details + report.findings, []
    report.data |= {"changed": changed, "restart_needed": bool(facts.due_restart)}
    lines = ["Installed." if changed else "Already installed; nothing changed."]
    if not report.ok:
        lines = ["The self-check failed; see the lines marked FAIL."]
    if facts.choices.patches and facts.survey and facts.survey.obstacles:
        lines.append(f"Nothing in DSH was patched, so the plugin opens paste at run time: {facts.survey.obstacles[0]}.")
    lines += [wording.finding(site, facts, warning).detail for warning in facts.warnings]
    if plan.changes and site.running_this_profile:
        lines.append("Reload DSH's page if it is open.")
    if restart and not restarts.findings:
        is_needless = report.ok and not facts.due_restart
        lines.append("No restart is needed." if is_needless else "DSH was not restarted.")
    report.notes.append("\n".join([*lines, wording.verdict(site, facts)]))
    report.notes += _advice(site, options, facts)
    report.include(others)
    report.include(restarts)
    return report


def _advice(site: Site, options: Options, facts: Facts) -> Iterator[str]:
    """What the user may have meant to set up, and has not."""
    address = options.route.base_url
    if address and not on_this_machine(address) and Fact(Key.NONE_NAMED) in facts.checks:
        yield "That server is sent no key. If it wants one, run this again with --api-key-env NAME."
    state = facts.plugin and facts.plugin.state
    if options.row is False and state is Plugin.MOUNTED:
        yield "--route-only leaves our row in place. The first install after `dsh plugin add` takes it out."
    if options.row and state in (Plugin.MOUNTED_BY_USER, Plugin.OTHER_VERSION):
        yield "--row added no row, since you mounted the plugin yourself."
    for profile in sorted({each.profile for each in apps.APPS}) if site.home.profile == "web" else []:
        home = replace(site.home, profile=profile)
        if (app := apps.by_profile(home.root, profile)) and home.manifest.exists() and not home.choices.exists():
            yield f"This does not reach {app.name}. For that, run {Site(home).command('install')}."


def _excused(facts: Facts) -> tuple[Enum, ...]:
    return _EXCUSED if facts.choices.row else (*_EXCUSED, Paste.NO_PLUGIN)


def _read_back(site: Site, options: Options, has_changed: bool) -> Facts:
    """Waits until a running DSH has loaded what was written, which it does without a restart."""
    started = time.monotonic()
    while True:
        facts = gather(site, expect_files=options.route != RouteOptions())
        is_running = facts.running != [Fact(Running.NONE)]
        is_settled = facts.from_dsh and wording.describe(site, facts, _UP_TO_USER).ok
        timeout = _SLOW_RELOAD_SECONDS if _awaits_reload(facts) else _RELOAD_SECONDS
        if is_settled or not (has_changed and is_running) or time.monotonic() > started + timeout:
            return facts
        time.sleep(0.1)


def _awaits_reload(facts: Facts) -> bool:
    """Whether DSH lacks a route or a row that it loads by itself, which can take long on a busy machine."""
    states = {fact.state for fact in [*facts.checks, *facts.running, facts.plugin] if fact}
    lacks_our_row = {Plugin.MOUNTED, Running.NO_PLUGIN} <= states
    return lacks_our_row or bool(states & {Route.NOT_LOADED, Route.NO_IMAGE_MODEL, Running.OTHER_CONFIG})


def _update_others(site: Site, options: Options, earlier_host: str, dry_run: bool) -> tuple[list[Plan], Report]:
    """The other profiles share DSH's files and the plugin, and an upgrade of DSH can move their routes."""
    plans, report = [], Report()
    for home in installs.other_installs(site.home):
        other = Site(home)
        try:
            involves_app = site.host.app or apps.by_profile(home.root, home.profile)
            if other.choices().host == earlier_host and not involves_app:
                other = Site(home, site.named_host)
                other.host = site.host
            asked = Options(patches=options.patches if other.host == site.host else None, may_mount=False)
            plans.append(lifecycle.carry_out(home, partial(lifecycle.plan_install, other, asked), dry_run))
            facts = gather(other)
        except Refusal as refusal:
            report.add(f"profile {home.profile}", "not updated", str(refusal), None)
            continue
        for line in wording.describe(other, facts, _excused(facts)).findings:
            if line.ok is False:
                report.add(f"profile {home.profile}", f"{line.subject} {line.state}", line.detail, None)
    return plans, report
