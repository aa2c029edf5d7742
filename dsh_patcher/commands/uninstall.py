"""Revert and uninstall: carry out the plan, look at what is left, and say so."""

from collections.abc import Callable

from dsh_patcher import lifecycle
from dsh_patcher.commands import diff
from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.dsh.host import Host
from dsh_patcher.dsh.sandbox import refuse_if_sandboxed
from dsh_patcher.dsh.trial_homes import remove_old_trial_homes
from dsh_patcher.files.transaction import Plan
from dsh_patcher.gates import patches
from dsh_patcher.profile import plugin, stored
from dsh_patcher.profile.config import Config
from dsh_patcher.profile.stored import Record
from dsh_patcher.report import Report
from dsh_patcher.site import Site


def revert(site: Site, dry_run: bool) -> Report:
    report = _undo(site, "revert", lifecycle.plan_revert, site.patched_hosts(), dry_run)
    if not dry_run:
        still = "deepseek_vision still reads files, URLs and earlier images"
        report.add("paste", "off", f"{still}; {site.command('install')} turns paste on")
    return report


def uninstall(site: Site, dry_run: bool) -> Report:
    home = site.home
    others = [each.profile for each in home.other_profiles()]
    written = {route["name"] for route in stored.load(home.record, Record).routes}
    had = [name for name in Config(home).routes if name in written]
    hosts = [] if others else site.patched_hosts()
    report = _undo(site, "uninstall", lifecycle.plan_uninstall, hosts, dry_run)
    if not report.data.get("changed"):
        if others and not dry_run:
            report.notes.append(f"It is installed for the profile {', '.join(others)}. Name one to remove it there.")
        return report

    config = Config(home)
    report.add("our row", "still there" if plugin.has_row(config) else "gone", ok=not plugin.has_row(config))
    for name in had:
        if name not in config.routes:
            report.add("route", "removed", name)
        elif config.serves_default_chat(name):
            report.add("route", "stays", f"{name} serves your default chat model", None)
        else:
            report.add("route", "stays", f"{name} was edited since, or serves another profile", None)
    if plugin.mounted_by_user(config):
        report.notes.append(f"You mounted {PLUGIN} yourself, so it stays. Remove it with `dsh plugin`, or its row.")
    if others:
        report.notes.append(f"The patches and the plugin's files stay, for the profile {', '.join(others)}.")
    if not all(map(patches.makes_placeholders, hosts)):
        report.notes.append(
            "On this DSH, a conversation that holds an image now fails on text-only models. To go on with one, pick "
            f"a vision model in it and run /compact, or run {site.command('install')} again."
        )
    if site.running_this_profile:
        report.notes.append("Reload DSH's page if it is open.")
    return report


def _undo(site: Site, name: str, make_plan: Callable[[Site], Plan], hosts: list[Host], dry_run: bool) -> Report:
    if not dry_run:
        refuse_if_sandboxed(site.home.root, name)
        remove_old_trial_homes(site.home)
    if not site.home.choices.exists():
        site.require_profile()
    plan = lifecycle.carry_out(site.home, lambda: make_plan(site), dry_run)
    if dry_run:
        return diff.dry_run(plan)
    report = Report(data={"changed": diff.paths(plan)})
    for host in hosts:
        # A build of patched source drops the markers, and only another build takes that code out.
        built = [path for path in patches.gate_files(host) if b"dsh-patcher" in path.read_bytes()]
        if patches.has_traces(host):
            report.add("dsh", "still patched", str(host), False)
        elif built:
            report.add("dsh", "needs a rebuild", f"{built[0]} was built from patched source, and is inert", None)
        else:
            report.add("dsh", "holds no patch or backup of ours", str(host))
    if not report.data["changed"]:
        report.notes.append("There was nothing to take back.")
    return report
