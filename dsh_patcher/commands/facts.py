"""Gathers what is in place. A running DSH is believed; with none, the files are all that there is to go by."""

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from dsh_patcher import __version__
from dsh_patcher.commands import default_chat
from dsh_patcher.commands.running import ask_patiently, has_other_route, state_of
from dsh_patcher.commands.states import Fact, Key, LastLook, Lock, NextStart, Paste, Plugin, Route, Running
from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.dsh.sandbox import called_by_agent
from dsh_patcher.files import locks
from dsh_patcher.files.yamltree import JS_EXPRESSION, dig
from dsh_patcher.gates import patches
from dsh_patcher.profile import keys, plugin
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_ACCOUNT, DEEPSEEK_PROVIDERS, DEEPSEEK_ROW, ROUTES, Config
from dsh_patcher.profile.stored import Choices
from dsh_patcher.refusal import Refusal
from dsh_patcher.route.addresses import on_this_machine, origin, without_endpoint
from dsh_patcher.route.catalog import Catalog
from dsh_patcher.route.routes import left_behind
from dsh_patcher.site import Site

_CREDENTIAL_HEADER = re.compile(rf"authorization|x-api-key|{JS_EXPRESSION}", re.I)
_LAST_LOOKS = {"AUTH": LastLook.KEY_REFUSED, "MISREAD": LastLook.MISREAD, "IN_DOUBT": LastLook.IN_DOUBT}
_NO_RESTART_HELPS = (Running.UP_TO_DATE, Running.OLD_PLUGIN)


@dataclass
class Facts:
    choices: Choices
    route: Mapping[str, str] = field(default_factory=dict)  # where images go: provider, model, and any address
    chat: Fact | None = None  # the default chat model, if images go to it too
    survey: patches.Survey | None = None
    plugin: Fact | None = None
    checks: list[Fact] = field(default_factory=list)  # the route, paste and key, for each DSH that reports
    running: list[Fact] = field(default_factory=list)
    due_restart: list[int] = field(default_factory=list)  # pids
    from_dsh: bool = False  # whether the checks come from a running DSH
    bad_file: str = ""  # why the next boot would fail, if a config file is broken
    warnings: list[Fact] = field(default_factory=list)  # what is wrong although a paste works


def gather(site: Site, expect_files: bool = False) -> Facts:
    """With `expect_files`, it is a failure if the running DSH has another address or key than the files give."""
    site.require_profile()
    facts = Facts(site.choices())
    reports = ask_patiently(site)
    servers = {server.pid: server for server in site.running_this_profile}
    running = {pid: state_of(site, pid, servers.get(pid), reports.get(pid)) for pid in servers | reports}
    facts.running = list(running.values()) or [Fact(Running.NONE)]
    facts.due_restart = [pid for pid, fact in running.items() if fact.state not in _NO_RESTART_HELPS]
    answers = [report for report in reports.values() if report.answered]
    facts.from_dsh = bool(answers)
    try:
        config = Config(site.home)
        facts.survey, facts.plugin = patches.survey(site.host), _plugin(config, facts.choices)
        facts.route = _route_in_files(config, facts)
    except Refusal as refusal:
        if not answers:
            raise
        facts.bad_file = str(refusal)  # the running DSH read it before it was broken
        facts.warnings.append(Fact(NextStart.BAD_FILE, {"error": refusal}))
    for report in answers:
        facts.checks += _reported(site, facts, report, expect_files)
    if not answers:
        facts.checks = _in_files(site, facts, Catalog(site.host, config))
    facts.chat = _default_chat(site, facts, answers)
    if site.host.reads_settings_file:  # later releases clear such a lock themselves
        facts.warnings += [Fact(Lock.DEAD, {"lock": lock}) for lock in site.home.writer_locks if locks.is_dead(lock)]
    return facts


def _default_chat(site: Site, facts: Facts, answers: list[LiveStatus]) -> Fact | None:
    """A DSH that runs without today's plugin keeps no image on this machine, whatever was chosen."""
    if len(answers) == len(facts.running) and all(map(default_chat.is_reported, answers)):
        return next(filter(None, map(default_chat.as_reported, answers)), None)
    if facts.bad_file:
        return None
    is_current = facts.plugin is not None and facts.plugin.state in (Plugin.MOUNTED, Plugin.MOUNTED_BY_USER)
    is_in_force = is_current and facts.running == [Fact(Running.NONE)]
    kept_local = is_in_force and on_this_machine(facts.route.get("address", ""))
    return default_chat.in_files(Catalog(site.host, Config(site.home)), kept_local)


def _plugin(config: Config, choices: Choices) -> Fact:
    if config.is_disabled(PLUGIN):
        return Fact(Plugin.DISABLED, {"row": PLUGIN})
    if plugin.mounted_by_user(config):
        version = plugin.installed_version(config.home)
        if version is None:
            return Fact(Plugin.MISSING)
        return Fact(Plugin.MOUNTED_BY_USER if version == __version__ else Plugin.OTHER_VERSION, {"version": version})
    if not plugin.has_row(config):
        return Fact(Plugin.NOT_MOUNTED if choices.row else Plugin.LEFT_TO_USER)
    return Fact(Plugin.MOUNTED if plugin.is_current(config.home) else Plugin.OUT_OF_DATE, {"build": plugin.build()})


def _reported(site: Site, facts: Facts, report: LiveStatus, expect_files: bool) -> list[Fact]:
    if not report.loaded or report.turns.get("missing"):
        return [Fact(Paste.NO_SERVICES)]
    facts.route, paste = report.route, _reported_paste(site, report, facts.choices)
    if expect_files and not facts.bad_file and has_other_route(report, Config(site.home)):
        return [Fact(Route.NOT_LOADED), paste]
    checks = [reported_route(site, facts, report), paste]
    if report.route.get("problem") not in ("NOT_CHOSEN", "NO_PROVIDER"):
        checks.append(_reported_key(report))
    if code := report.route.get("lastFailure"):
        checks.append(Fact(_LAST_LOOKS.get(code, LastLook.FAILED), {"code": code}))
    return checks


def reported_route(site: Site, facts: Facts, report: LiveStatus) -> Fact:
    provider, model, problem = report.route["provider"], report.route["model"], report.route.get("problem")
    offered = {"offered": [f"{name}/{models[0]}" for name, models in report.image_models.items() if models]}
    in_files = None if facts.bad_file else Config(site.home).routes.get(provider)
    if not provider:
        return Fact(Route.NOT_CHOSEN)
    if problem == "NO_PROVIDER":
        cause = None if facts.bad_file else _why_not_served(Catalog(site.host, Config(site.home)), provider)
        return cause or Fact(Route.NO_PROVIDER if in_files is None else Route.NOT_LOADED, offered)
    if problem in ("NO_MODEL", "NO_IMAGE_INPUT"):
        return Fact(Route.NO_IMAGE_MODEL, offered)
    if (address := report.route.get("address")) and not origin(address):
        return Fact(Route.BAD_ADDRESS)
    url = str(dig(in_files, "baseURL"))  # the report gives only its origin
    if address and without_endpoint(url) != url and report.has_address(url):
        return Fact(Route.WHOLE_ENDPOINT)
    return Fact(Route.OK if facts.choices.model in ("", model) else Route.REPLACED, {"model": model})


def _needs_install(site: Site) -> bool:
    """The plugin alone lets no image in where a conversation would fail once it is removed."""
    return not (site.home.record.exists() or patches.makes_placeholders(site.host))


def _reported_paste(site: Site, report: LiveStatus, choices: Choices) -> Fact:
    describing = choices.mode == "describe"
    if error := report.turns.get("presetError"):
        return Fact(Paste.BAD_PRESET, {"error": error})
    if not report.paste["on"]:
        return Fact(Paste.TURNED_OFF)
    if report.paste["modelGets"] not in (["pointer"] if describing else ["pointer", "placeholder"]):
        return Fact(Paste.NO_POINTER)
    if report.paste.get("offered") is False:
        return Fact(Paste.NOT_OFFERED)
    if not report.paste["admitted"]:
        return Fact(Paste.NEEDS_INSTALL if _needs_install(site) else Paste.REFUSED)
    if error := report.paste.get("decodingError"):
        return Fact(Paste.NO_DECODER, {"error": error})
    if not report.tool and not describing:
        return Fact(Paste.NO_TOOL)
    return Fact(Paste.BY_PATCH if report.paste["patched"] else Paste.AT_RUN_TIME)


def _reported_key(report: LiveStatus) -> Fact:
    problem = report.route.get("problem")
    if report.route["provider"] == DEEPSEEK_ACCOUNT:
        return Fact(Key.SIGNED_OUT if problem == "SIGNED_OUT" else Key.SIGNED_IN)
    if not report.key:
        return Fact(Key.BLANK if problem == "NO_KEY" else Key.NONE_NAMED)
    if "source" in report.key:
        return Fact(Key.AVAILABLE, report.key)
    return Fact(Key.ONLY_IN_THIS_SHELL if os.environ.get(report.key["variable"]) else Key.MISSING, report.key)


def _why_not_served(catalog: Catalog, provider: str) -> Fact | None:
    """A cause in the files that keeps DSH from serving this provider."""
    config, row = catalog.config, DEEPSEEK_ROW if provider == DEEPSEEK else ROUTES
    if provider != DEEPSEEK_ACCOUNT and config.is_disabled(row):
        return Fact(Route.ROW_DISABLED, {"row": row})
    if not catalog.host.reads_settings_file:
        return Fact(Route.LEFT_BEHIND) if left_behind(config, provider) else None
    # The releases that read settings.yaml serve no route at all while one is incomplete.
    for name, route in config.routes.items() if provider in config.routes else []:
        lacking = [key for key in ("api", "baseURL", "models") if not dig(route, key)]
        if lacking and catalog.is_custom(name):
            return Fact(Route.BLOCKED, {"other": name, "lacking": lacking[0]})
    return None


def _route_in_files(config: Config, facts: Facts) -> dict[str, str]:
    """The model is left empty where the plugin picks among DeepSeek's."""
    provider, model = facts.choices.provider, facts.choices.model
    if not provider and plugin.mounted_by_user(config):  # with no choice, the plugin follows a chat on DeepSeek
        chat = config.option("agent-default-model", "provider") or DEEPSEEK
        provider = chat if chat in DEEPSEEK_PROVIDERS else ""
    if provider in DEEPSEEK_PROVIDERS and not facts.choices.named:
        model = ""
    address = dig(config.routes, provider, "baseURL")  # only DSH can work out a !!js one
    return {"provider": provider, "model": model, "address": address if isinstance(address, str) else ""}


def _in_files(site: Site, facts: Facts, catalog: Catalog) -> list[Fact]:
    if not (facts.plugin and facts.plugin.state in (Plugin.MOUNTED, Plugin.MOUNTED_BY_USER, Plugin.OTHER_VERSION)):
        paste = Paste.NO_PLUGIN
    elif not facts.choices.paste:
        paste = Paste.TURNED_OFF
    elif _needs_install(site):
        paste = Paste.NEEDS_INSTALL
    else:
        paste = Paste.BY_PATCH if facts.survey and facts.survey.admission_patched else Paste.AT_RUN_TIME
    if not (provider := facts.route["provider"]):
        return [Fact(Route.NOT_CHOSEN), Fact(paste)]
    route = _why_not_served(catalog, provider) or Fact(_route_state_in_files(catalog, facts))
    return [route, Fact(paste), _key_in_files(site, facts, catalog)]


def _route_state_in_files(catalog: Catalog, facts: Facts) -> Route:
    provider, model, address = facts.route["provider"], facts.route["model"], facts.route["address"]
    if not catalog.has(provider):
        return Route.UNCHECKED if catalog.may_have(provider) else Route.NO_PROVIDER
    if address and not origin(address):
        return Route.BAD_ADDRESS
    if without_endpoint(address) != address:
        return Route.WHOLE_ENDPOINT
    able = catalog.image_models(provider)
    if able == [] or (able and model and model not in able and facts.choices.named):
        return Route.NO_IMAGE_MODEL
    return Route.OK if not model or model in (able or []) else Route.UNCHECKED


def _key_in_files(site: Site, facts: Facts, catalog: Catalog) -> Fact:
    provider = facts.route["provider"]
    if provider == DEEPSEEK_ACCOUNT:
        return Fact(Key.SIGNED_IN if keys.is_signed_in(site.home) else Key.SIGNED_OUT)
    if not (variable := catalog.config.key_variable(provider)):
        if not catalog.is_custom(provider):  # pi-ai may have a login, or a variable of its own
            return Fact(Key.UNKNOWN if catalog.built_in(provider) else Key.NONE_NAMED)
        headers = dig(catalog.config.routes, provider, "headers")
        is_blank = provider in catalog.config.routes and not _CREDENTIAL_HEADER.search(str(headers))
        return Fact(Key.BLANK if is_blank else Key.NONE_NAMED)
    key = keys.find_key(variable, site.home, site.host, site.running_this_profile)
    if key is None and provider == DEEPSEEK and not facts.route["model"] and keys.is_signed_in(site.home):
        return Fact(Key.SIGNED_IN)
    if key is None:
        return Fact(Key.HIDDEN if called_by_agent() and not site.running else Key.MISSING, {"variable": variable})
    if key.source == "shell" and site.running_this_profile:
        return Fact(Key.ONLY_IN_THIS_SHELL, {"variable": variable})
    return Fact(Key.AVAILABLE, {"variable": variable, "source": key.source})
