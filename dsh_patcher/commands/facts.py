"""Gathers what is in place. A running DSH is believed; with none, the files are all that there is to go by."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from dsh_patcher.commands.states import Key, Paste, Plugin, Route, Running
from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.dsh.processes import Server
from dsh_patcher.dsh.sandbox import called_by_agent
from dsh_patcher.files import locks
from dsh_patcher.files.yamltree import dig
from dsh_patcher.gates import patches
from dsh_patcher.profile import plugin
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_ROW, ROUTES, Config, ConfigFile
from dsh_patcher.profile.keys import Source, find_key
from dsh_patcher.profile.stored import Choices
from dsh_patcher.refusal import Refusal
from dsh_patcher.route.catalog import Catalog
from dsh_patcher.route.choice import host_of
from dsh_patcher.site import Site


class Fact(NamedTuple):
    state: Enum
    about: Mapping[str, object] = {}  # what its words need


@dataclass
class Facts:
    choices: Choices
    survey: patches.Survey | None = None
    plugin: Fact | None = None
    looks: list[Fact] = field(default_factory=list)  # route, paste and key, for each DSH that reports
    running: list[Fact] = field(default_factory=list)
    due_restart: list[int] = field(default_factory=list)  # pids
    from_dsh: bool = False  # whether the looks are a running DSH's word
    address: str = ""
    bad_file: str = ""  # one that would stop the next boot
    dead_locks: list[Path] = field(default_factory=list)


def gather(site: Site) -> Facts:
    site.require_profile()
    facts, config = Facts(site.choices()), Config(site.home)
    reports = {report.pid: report for report in site.ask_running()}
    servers = {server.pid: server for server in site.running_this_profile}
    running = {pid: _running(site, pid, servers.get(pid), reports.get(pid)) for pid in servers | reports}
    facts.running = list(running.values()) or [Fact(Running.NONE)]
    facts.due_restart = [pid for pid, fact in running.items() if fact.state is not Running.UP_TO_DATE]
    answers = [report for report in reports.values() if report.answered]
    facts.from_dsh = bool(answers)
    try:
        facts.survey = patches.survey(site.host)
        facts.plugin = _plugin(config, facts.choices)
        address = dig(config.routes, facts.choices.provider, "baseURL")
        facts.address = address if isinstance(address, str) else ""  # only DSH can work out a !!js one
    except Refusal as refusal:
        if not answers:
            raise
        facts.bad_file = str(refusal)  # the running DSH read it while it was sound
    for report in answers:
        facts.address = report.route.get("address", "")
        facts.looks += _reported(site, facts, report, servers.get(report.pid))
    if not answers:
        facts.looks = _in_files(site, facts, config)
    if site.host.reads_settings_file:  # later releases clear such a lock themselves
        facts.dead_locks = [lock for lock in site.home.writer_locks if locks.is_dead(lock)]
    return facts


def _running(site: Site, pid: int, server: Server | None, report: LiveStatus | None) -> Fact:
    about: dict[str, object] = {"pid": pid, "process": server or f"pid {pid}", "build": report and report.build}
    if report is None:
        return Fact(Running.NO_PLUGIN, about)
    if not report.answered:
        return Fact(Running.SILENT, about)
    if server and (server.host != site.host or site.host.replaced_since(server.started)):
        return Fact(Running.OTHER_COPY, about)
    return Fact(Running.UP_TO_DATE if report.build in (plugin.build(), "source") else Running.OTHER_BUILD, about)


def _plugin(config: Config, choices: Choices) -> Fact:
    if config.is_disabled(PLUGIN):
        return Fact(Plugin.DISABLED)
    if plugin.mounted_by_user(config):
        return Fact(Plugin.MOUNTED_BY_USER)
    if not plugin.has_row(config):
        return Fact(Plugin.NOT_MOUNTED if choices.row else Plugin.LEFT_TO_USER)
    return Fact(Plugin.MOUNTED if plugin.is_current(config.home) else Plugin.OUT_OF_DATE, {"build": plugin.build()})


def _reported(site: Site, facts: Facts, report: LiveStatus, server: Server | None = None) -> list[Fact]:
    if not report.loaded or report.turns.get("missing"):
        return [Fact(Paste.NO_SERVICES)]
    paste = Fact(_reported_paste(report, facts.choices))
    if not facts.choices.provider:
        return [Fact(Route.NOT_CHOSEN), paste]
    route = reported_route(site, facts, report, server)
    if report.route.get("problem") == "NO_PROVIDER":
        return [route, paste]
    variable, source = report.key.get("variable"), report.key.get("source")
    if variable and source:
        known = next((each for each in Source if each.value == source), Source.ENV_FILE)
        return [route, paste, Fact(Key.AVAILABLE, {"variable": variable, "source": known})]
    if variable:
        state = Key.ONLY_IN_THIS_SHELL if os.environ.get(variable) else Key.MISSING
        return [route, paste, Fact(state, {"variable": variable})]
    return [route, paste, Fact(Key.NONE_NAMED) if facts.bad_file else _without_variable(site, facts.choices.provider)]


def _without_variable(site: Site, provider: str) -> Fact:
    lacks_credential = Catalog(site.host, Config(site.home)).lacks_credential(provider)
    return Fact(Key.NEEDS_ONE if lacks_credential else Key.NONE_NAMED)


def _reported_paste(report: LiveStatus, choices: Choices) -> Paste:
    describing = choices.mode == "describe"
    if not report.paste["on"]:
        return Paste.TURNED_OFF
    if report.paste["modelGets"] not in (["pointer"] if describing else ["pointer", "placeholder"]):
        return Paste.NO_POINTER
    if report.paste.get("offered") is False:
        return Paste.NOT_OFFERED
    if not report.paste["admitted"]:
        return Paste.REFUSED
    if not report.tool and not describing:
        return Paste.NO_TOOL
    return Paste.BY_PATCH if report.paste["patched"] else Paste.AT_RUN_TIME


def reported_route(site: Site, facts: Facts, report: LiveStatus, server: Server | None = None) -> Fact:
    problem, model = report.route.get("problem"), report.route["model"]
    offered = [f"{provider}/{models[0]}" for provider, models in report.image_models.items() if models]
    if problem == "NO_PROVIDER":
        cause = (
            None if facts.bad_file else _why_not_served(Catalog(site.host, Config(site.home)), facts.choices, server)
        )
        return cause or Fact(Route.NO_PROVIDER, {"offered": offered})
    if problem in ("NO_MODEL", "NO_IMAGE_INPUT"):
        return Fact(Route.NO_IMAGE_MODEL, {"offered": offered})
    if (address := report.route.get("address")) and not host_of(address):
        return Fact(Route.BAD_ADDRESS)
    return Fact(Route.OK if model == facts.choices.model else Route.CHOSEN_AGAIN, {"model": model})


def _why_not_served(catalog: Catalog, choices: Choices, server: Server | None) -> Fact | None:
    row = DEEPSEEK_ROW if choices.provider == DEEPSEEK else ROUTES
    if catalog.config.is_disabled(row):
        return Fact(Route.ROW_DISABLED, {"row": row})
    for path in [Path(server.cwd, name) for name in server.option("--patch")] if server else []:
        with suppress(Refusal, OSError):
            for patch in ConfigFile(path, is_layer=True).data:
                if patch.get("id") in ("settings", row):
                    return Fact(Route.OVERLAID, {"overlay": path, "row": patch["id"]})
    if server and choices.provider in catalog.config.routes and (incomplete := catalog.incomplete_route()):
        return Fact(Route.SPOILT, {"other": incomplete[0], "lacking": incomplete[1]})
    return None


def _in_files(site: Site, facts: Facts, config: Config) -> list[Fact]:
    choices = facts.choices
    if not (facts.plugin and facts.plugin.state in (Plugin.MOUNTED, Plugin.MOUNTED_BY_USER)):
        paste = Paste.NO_PLUGIN
    elif not (choices.provider and choices.paste):
        paste = Paste.TURNED_OFF
    else:
        paste = Paste.BY_PATCH if facts.survey and facts.survey.admission_patched else Paste.AT_RUN_TIME
    if not choices.provider:
        return [Fact(Route.NOT_CHOSEN), Fact(paste)]
    route = _route_in_files(Catalog(site.host, config), choices)
    if facts.address and not host_of(facts.address):
        route = Fact(Route.BAD_ADDRESS)
    variable = config.key_variable(choices.provider)
    return [
        route,
        Fact(paste),
        _key_in_files(site, variable) if variable else _without_variable(site, choices.provider),
    ]


def _route_in_files(catalog: Catalog, choices: Choices) -> Fact:
    if cause := _why_not_served(catalog, choices, None):
        return cause
    if not catalog.has(choices.provider):
        # A DeepSeek account, and the routes of other plugins, are in no file.
        may_be_served = catalog.config.other_plugins() or choices.provider.startswith("deepseek-")
        return Fact(Route.UNCHECKED if may_be_served else Route.NO_PROVIDER)
    offered = catalog.offers(choices)
    if offered is False:
        others = [] if choices.named else catalog.image_models(choices.provider)
        return Fact(Route.CHOSEN_AGAIN, {"model": others[0]}) if others else Fact(Route.NO_IMAGE_MODEL)
    in_doubt = choices.provider != DEEPSEEK and catalog.host.reads_settings_file and catalog.incomplete_route()
    return Fact(Route.OK if offered and not in_doubt else Route.UNCHECKED)


def _key_in_files(site: Site, variable: str) -> Fact:
    key = find_key(variable, site.home, site.host, site.running_this_profile)
    if key is None:
        return Fact(Key.HIDDEN if called_by_agent() and not site.running else Key.MISSING, {"variable": variable})
    if key.source is Source.THIS_SHELL and site.running_this_profile:
        return Fact(Key.ONLY_IN_THIS_SHELL, {"variable": variable})
    return Fact(Key.AVAILABLE, {"variable": variable, "source": key.source})
