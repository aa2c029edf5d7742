"""Plans install, revert and uninstall, and carries a plan out."""

import os
import sys
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.dsh.host import Host
from dsh_patcher.files import locks
from dsh_patcher.files.access import writable
from dsh_patcher.files.transaction import Outdated, Plan
from dsh_patcher.gates import patches
from dsh_patcher.profile import installs, legacy, plugin, stored
from dsh_patcher.profile.config import DEEPSEEK_PROVIDERS, Config
from dsh_patcher.profile.keys import find_key
from dsh_patcher.profile.stored import Choices, Record
from dsh_patcher.refusal import Refusal
from dsh_patcher.route.catalog import Catalog
from dsh_patcher.route.choice import Chooser
from dsh_patcher.route.inherit import inherited_choice
from dsh_patcher.route.options import RouteOptions
from dsh_patcher.route.routes import Routes
from dsh_patcher.site import Site


class Options(NamedTuple):
    """What one command line asks of install. None keeps the earlier choice."""

    route: RouteOptions = RouteOptions()
    mode: str | None = None
    patches: bool | None = None
    row: bool | None = None
    allow: tuple[str, ...] = ()
    disallow: tuple[str, ...] = ()
    may_mount: bool = True  # False for a profile that is only kept up to date with the one that was asked for


def carry_out(home: Home, make_plan: Callable[[], Plan], dry_run: bool = False) -> Plan:
    if dry_run:
        return make_plan()
    with locks.exclusive(home.root):
        for attempts_left in reversed(range(5)):  # DSH may save a file between our read and our write
            plan = make_plan()
            for lock in home.writer_locks:
                locks.clear_if_dead(lock)
            try:
                plan.apply()
                break
            except Outdated:
                if not attempts_left:
                    raise
    return plan


def plan_install(site: Site, options: Options) -> Plan:
    home, plan = site.home, Plan()
    site.require_profile()
    config = Config(home, plan)
    if site.host.reads_settings_file:  # later releases boot all the same
        config.refuse_repeated_ids()
    record = stored.load(home.record, Record, plan)
    given = {name: value for name in ("mode", "patches", "row") if (value := getattr(options, name)) is not None}
    choices = replace(stored.load(home.choices, Choices, plan), paste=True, uninstalled=False, **given)
    if site.named_host:  # as it was given, so that a link follows an upgrade
        choices.host = str(site.named_host.absolute())
    if sys.platform == "win32":
        choices.python = sys.executable
    if options.patches is None and choices.patches:  # the profiles share DSH's files, so one --no-patches holds for all
        choices.patches = all(stored.load(other.choices, Choices).patches for other in installs.other_installs(home))

    survey = patches.survey(site.host) if choices.patches else None
    wants_row = ((choices.row and options.may_mount) or plugin.has_row(config)) and not plugin.mounted_by_user(config)
    if wants_row or plugin.has_users_row(config):
        plugin.plan_files(plan, home)
    legacy.upgrade_keyless_routes(plan, config, record.routes)
    catalog = _catalog(site, config)
    _plan_route(site, catalog, Routes(plan, config, record, site.host.reads_settings_file), options.route, choices)
    choices.allow = _allowed(catalog, choices.allow, options)
    stored.save(plan, home.choices, choices)
    plugin.plan_row(plan, config, wants_row)
    _plan_patches(plan, site.host, record, survey)
    _plan_record(plan, home, record)
    return plan


def _plan_record(plan: Plan, home: Home, record: Record) -> None:
    """The record goes first, so that whatever an interrupted install wrote is known to be ours."""
    written = [change.path.relative_to(home.root) for change in plan.changes if change.path.is_relative_to(home.root)]
    # Our own folder and the plugin's are removed whole, so what is in them needs no record.
    ours = (PLUGIN, home.ours.name)
    outside = {Path(*takewhile(lambda part: part not in ours, path.parts)) for path in written}
    touched = {each for path in outside for each in (path, *path.parents)}
    new = [path.as_posix() for path in touched if not os.path.lexists(home.root / path)]
    record.created = sorted({*record.created, *new})
    stored.save(plan, home.record, record)
    plan.changes.sort(key=lambda change: change.path != home.record)


def _plan_patches(plan: Plan, host: Host, record: Record, survey: patches.Survey | None) -> None:
    """Patches every gate or none. With none, the plugin opens paste at run time."""
    if survey and not survey.obstacles:
        patches.plan_patches(plan, survey)
        record.hosts = sorted({*record.hosts, str(host.path)})
    elif not survey or all(map(writable, survey.wanted)):
        patches.plan_revert(plan, host)


def _catalog(site: Site, config: Config) -> Catalog:
    # A DSH that started before an upgrade knows the models of the release before.
    upgraded = any(site.host.replaced_since(server.started) for server in site.running_this_profile)
    reports = [] if upgraded else [report for report in site.ask_running() if report.loaded]
    return Catalog(site.host, config, next(iter(reports), None))


def _plan_route(site: Site, catalog: Catalog, routes: Routes, options: RouteOptions, choices: Choices) -> None:
    """Plans the route, and sets it in `choices`. A route that we wrote earlier stays: the user may chat on it."""
    earlier = choices if choices.provider or options.provider else inherited_choice(catalog, routes)
    wanted = options.provider or earlier.provider
    if not routes.our_entry(wanted):
        routes.carry_over(wanted)

    def has_key(variable: str) -> bool:
        return find_key(variable, site.home, site.host, site.running) is not None

    route = Chooser(catalog, routes, options, earlier, has_key).choose()
    if route.entry:
        routes.put(route.provider, route.entry)
    unchanged = (route.provider, route.model) == (earlier.provider, earlier.model)
    choices.named = bool(options.model) or (unchanged and earlier.named)
    choices.provider, choices.model = route.provider, route.model


def _allowed(catalog: Catalog, earlier: list[str], options: Options) -> list[str]:
    """No refusal repeats the name, which could be a key given by mistake."""
    if not all(map(catalog.may_have, options.allow)):
        known = ", ".join(filter(catalog.has, [*DEEPSEEK_PROVIDERS, *catalog.config.routes]))
        raise Refusal(f"--allow takes the name of a provider that DSH has, such as {known}.")
    if not set(options.disallow) <= set(earlier):
        allowed = ", ".join(earlier) or f"the profile {catalog.config.home.profile} has none"
        raise Refusal(f"--disallow takes the name of a provider that is allowed: {allowed}.")
    return sorted({*earlier, *options.allow} - set(options.disallow))


def plan_revert(site: Site) -> Plan:
    plan = Plan()
    profiles = site.home.installed_profiles()  # they share the patches
    if site.home not in profiles and plugin.mounted_by_user(Config(site.home)):
        profiles.append(site.home)
    for profile in profiles:
        stored.save(plan, profile.choices, replace(stored.load(profile.choices, Choices, plan), paste=False))
    for host in site.patched_hosts():
        patches.plan_revert(plan, host)
    return plan


def plan_uninstall(site: Site, is_loaded: bool = False) -> Plan:
    """`is_loaded` says that a running DSH has the plugin, whatever the config holds.

    A plugin with no stored choice sends images to DeepSeek. So a choice, and its routes, outlive every plugin that
    reads it.
    """
    home, plan = site.home, Plan()
    config, record = Config(home, plan), stored.load(home.record, Record, plan)
    plugin.plan_row(plan, config, wanted=False)
    for host in hosts_to_revert(site):
        patches.plan_revert(plan, host)

    plugin_stays = is_loaded or plugin.mounted_by_user(config)
    needed = _plan_kept_choice(plan, home) if plugin_stays else []
    unneeded = [route for route in record.routes if route["name"] not in needed]
    Routes(plan, config, replace(record, routes=unneeded)).remove_all()
    others = [other for other in installs.with_plugin(home) if other != home]
    if not is_loaded and others == home.other_profiles():  # a profile with no choices may load the shared copy too
        plugin.plan_remove_copies(plan, config)
    if not plugin_stays:
        plan.write(home.failures, None)
        plan.write(home.choices, None)
        if not others:
            _plan_clear_home(plan, home, record)
    return plan


def hosts_to_revert(site: Site) -> list[Host]:
    """The patches go with the last profile that is uninstalled."""
    return [] if installs.other_installs(site.home) else site.patched_hosts()


def _plan_kept_choice(plan: Plan, home: Home) -> list[str]:
    """Returns the providers that the choice names."""
    choices = stored.load(home.choices, Choices, plan)
    if home.choices.exists():
        stored.save(plan, home.choices, replace(choices, uninstalled=True))
    return [choices.provider, *choices.allow]


def _plan_clear_home(plan: Plan, home: Home, record: Record) -> None:
    """Removes what the profiles shared. The record goes last, so that an interrupted run can be finished."""
    for path in (home.root / name for name in record.created):
        if path.is_dir():
            plan.empty_folders.append(path)
        # An empty file stays if DSH has since made the profile, since every profile has one.
        elif plan.read(path) in (b"", b"[]\n") and not (path.is_symlink() or path.with_name("package.json").exists()):
            plan.write(path, None, locks.lock_for(path) if path == home.settings else None)
    if home.ours.exists() and not home.record.exists():  # an uninstall was killed while removing empty folders
        plan.empty_folders += [home.profile_dir, home.plugin_dir.parent, home.profile_dir.parent]
    plan.write(home.trace, None)
    # The subfolders hold the user's pictures, which can be too large to keep in memory for an undo.
    plan.discards += [path for path in home.ours.glob("*/**/*") if path.is_file()]
    plugin.plan_remove_files(plan, home.ours, keep={home.record, *plan.discards})
    plan.write(home.record, None)
