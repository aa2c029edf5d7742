"""Revert and uninstall: carry out the plan, look at what is left, and say so."""

from collections.abc import Iterator
from contextlib import suppress

from dsh_patcher import lifecycle
from dsh_patcher.commands import diff
from dsh_patcher.dsh import conversations
from dsh_patcher.dsh.discovery import NoHost
from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.dsh.host import Host
from dsh_patcher.dsh.processes import listening
from dsh_patcher.dsh.sandbox import refuse_if_sandboxed
from dsh_patcher.dsh.trial_homes import remove_old_trial_homes
from dsh_patcher.files.transaction import Plan
from dsh_patcher.files.yamltree import dig
from dsh_patcher.gates import patches
from dsh_patcher.profile import installs, plugin, stored
from dsh_patcher.profile.config import Config
from dsh_patcher.profile.stored import Record
from dsh_patcher.refusal import Refusal
from dsh_patcher.report import Report
from dsh_patcher.route.addresses import on_this_machine
from dsh_patcher.site import Site
from dsh_patcher.waiting import wait_for

UNLOAD_SECONDS = 20
_IMAGE_BLOCK = b'"type":"image"'
_NEEDS_PLUGIN = "On this DSH, a conversation that holds an image fails on text-only models without the plugin."


def revert(site: Site, dry_run: bool) -> Report:
    _prepare(site, "revert", dry_run)
    plan = lifecycle.carry_out(site.home, lambda: lifecycle.plan_revert(site), dry_run)
    if dry_run:
        return diff.dry_run(plan)
    report = _report_patches(site.patched_hosts(), plan)
    if profiles := ", ".join(each.profile for each in site.home.installed_profiles()):
        still = "deepseek_vision still reads files, URLs and earlier images"
        report.add("paste", "off", f"in the profile {profiles}; {still}; {site.command('install')} turns paste on")
    return report


def uninstall(site: Site, dry_run: bool, force: bool) -> Report:
    home, config = site.home, Config(site.home)
    _prepare(site, "uninstall", dry_run)
    unmounts = plugin.has_row(config) and not plugin.mounted_by_user(config)
    may_strand = _needs_plugin_for_images(site) and _may_hold_images(site, config)
    if unmounts and may_strand and not force:
        raise Refusal(
            f"{_NEEDS_PLUGIN} Some in {home.root} may hold one, so nothing was removed. Do one of these:\n"
            f"  Upgrade DSH to 0.1.1-rc.2 or later, then run this again.\n"
            f"  Run {site.command('revert')}, which turns paste off and keeps those conversations working.\n"
            f"  In each that you still need, pick a vision model and run /compact. Then run "
            f"{site.command('uninstall', '--force')}."
        )
    is_loaded = bool(site.ask_running())
    if dry_run:
        return diff.dry_run(lifecycle.plan_uninstall(site, is_loaded and not unmounts))

    written = {route["name"] for route in stored.load(home.record, Record).routes}
    our_routes = [name for name in config.routes if name in written]
    hosts, was_local = lifecycle.hosts_to_revert(site), _sends_to_this_machine(site, config)
    plans = [lifecycle.carry_out(home, lambda: lifecycle.plan_uninstall(site, is_loaded))]
    if is_loaded and unmounts and _unloads_plugin(site):
        is_loaded = False
        plans.append(lifecycle.carry_out(home, lambda: lifecycle.plan_uninstall(site)))

    report = _report_patches(hosts, *plans)
    if report.data["changed"]:
        _report_config(report, site, our_routes)
    report.notes += _what_stays(site, is_loaded, may_strand)
    if unmounts and may_strand:
        report.notes.append(f"{_NEEDS_PLUGIN} To go on with one, run {site.command('install')} again, or upgrade DSH.")
    if unmounts and was_local and not is_loaded and _has_stored_images(site):
        report.notes.append(
            "Nothing keeps images on this machine now. If you go on with a conversation that holds one, a chat model "
            "that takes images is sent it."
        )
    if unmounts and site.running_this_profile and not is_loaded:
        report.notes.append("Reload DSH's page if it is open.")
    return report


def _prepare(site: Site, name: str, dry_run: bool) -> None:
    site.refuse_if_in_doubt(name)
    if not site.home.choices.exists():
        site.require_profile()
    if not dry_run:
        refuse_if_sandboxed(site.home.root, name)
        remove_old_trial_homes(site.home)


def _needs_plugin_for_images(site: Site) -> bool:
    """Whether this DSH fails a text-only model's turn when the history holds an image."""
    try:
        hosts = [site.host]
    except NoHost:
        hosts = []
    except Refusal:  # several copies could serve the home
        hosts = site.patched_hosts()
    return not all(map(patches.makes_placeholders, hosts))


def _may_hold_images(site: Site, config: Config) -> bool:
    """False only if every conversation's log was read. It knows only the logs of the releases that need the plugin."""
    row, logs = conversations.STORE_ROW, list((site.home.root / "sessions").rglob("*.jsonl*"))
    is_moved = config.is_disabled(row) or any(layer.section(row) for layer in [*config.layers, *config.bundle_layers()])
    if is_moved or any(map(conversations.overlays_may_move_logs, site.running_this_profile)):
        return True
    if not logs:  # an overlay of a DSH that has stopped cannot be seen, but the images that it stored can
        return _has_stored_images(site)
    with suppress(OSError, ValueError):
        return any(_IMAGE_BLOCK in line for log in logs for line in conversations.lines(log))
    return True


def _has_stored_images(site: Site) -> bool:
    return any(path.is_file() for path in site.home.root.glob("attachments/**/*"))


def _sends_to_this_machine(site: Site, config: Config) -> bool:
    with suppress(Refusal):  # damaged choices do not stop an uninstall
        return on_this_machine(str(dig(config.routes, site.choices().provider, "baseURL")))
    return False


def _unloads_plugin(site: Site) -> bool:
    """A DSH that serves a page does that by itself, a moment after the row has gone. An editor's does not."""
    if not all(listening(server.process) for server in site.running_this_profile):
        return False
    with suppress(Refusal):
        return wait_for(lambda: not site.ask_running(), UNLOAD_SECONDS, "DSH to unload the plugin")
    return False


def _report_config(report: Report, site: Site, our_routes: list[str]) -> None:
    config, choices = Config(site.home), site.choices()
    report.add("our row", "still there" if plugin.has_row(config) else "gone", ok=not plugin.has_row(config))
    for name in our_routes:
        if name not in config.routes:
            report.add("route", "removed", name)
        elif name in (choices.provider, *choices.allow):
            report.add("route", "stays", f"{name} serves the plugin, which stays", None)
        elif config.serves_default_chat(name):
            report.add("route", "stays", f"{name} serves your default chat model", None)
        else:
            report.add("route", "stays", f"{name} was edited since, or serves another profile", None)


def _what_stays(site: Site, is_loaded: bool, may_strand: bool) -> Iterator[str]:
    home, finish = site.home, f"then run {site.command('uninstall')} again"
    kept = "with your choice of vision model and your stored images"
    if plugin.mounted_by_user(Config(home)):
        yield (
            f"You mounted {PLUGIN} yourself, so it stays, {kept}. Remove it with `dsh plugin`, or its row, {finish}."
            + (f" {_NEEDS_PLUGIN} So first pick a vision model in each, and run /compact." if may_strand else "")
        )
    elif is_loaded:
        yield f"The running DSH has not unloaded the plugin, so that stays, {kept}. Stop or restart DSH, {finish}."
    if others := ", ".join(other.profile for other in installs.with_plugin(home) if other != home):
        yield f"It is installed for the profile {others}, so the shared files stay. Name one to remove it there."


def _report_patches(hosts: list[Host], *plans: Plan) -> Report:
    report = Report(data={"changed": diff.paths(*plans)})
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
