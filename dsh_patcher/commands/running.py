"""Asks each running DSH for its report, and tells whether that is about the code and config that are now on disk."""

import time
from contextlib import suppress
from pathlib import Path

from dsh_patcher.commands.states import Fact, Running
from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.dsh.host import resolve_package
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.dsh.processes import Server
from dsh_patcher.files.pids import alive
from dsh_patcher.files.yamltree import dig
from dsh_patcher.profile import plugin
from dsh_patcher.profile.config import ROUTES, Config, ConfigFile
from dsh_patcher.refusal import Refusal
from dsh_patcher.site import Site

PATIENCE = 20  # seconds, for an answer and for a boot


def ask_patiently(site: Site) -> dict[int, LiveStatus]:
    """The reports by pid. A DSH that is slow to answer or still booting is asked again until the deadline."""
    deadline = time.monotonic() + PATIENCE
    while True:
        reports = {report.pid: report for report in site.ask_running()}
        is_slow = not all(report.answered for report in reports.values())
        is_booting = any(_is_booting(site, server, reports.get(server.pid)) for server in site.running_this_profile)
        if not (is_slow or is_booting) or time.monotonic() > deadline:
            return reports
        time.sleep(0.1)


def _is_booting(site: Site, server: Server, report: LiveStatus | None) -> bool:
    """With no report yet, one is expected only of a DSH that started with the plugin in its config."""
    if not alive(server.process) or time.time() > server.started + PATIENCE:
        return False
    if report:
        return bool(report.turns.get("starting"))
    with suppress(Refusal, OSError):
        return plugin.will_load(Config(site.home)) and site.home.profile_patch.stat().st_mtime < server.started
    return False


def state_of(site: Site, pid: int, server: Server | None, report: LiveStatus | None) -> Fact:
    about = {"pid": pid, "process": server or f"pid {pid}", "build": report and report.build, "seconds": PATIENCE}
    if report is None:
        return Fact(Running.NO_PLUGIN, about)
    if not report.answered:
        return Fact(Running.SILENT, about)
    if server and _has_other_config(site, server, report):
        return Fact(Running.OTHER_CONFIG, about)
    if server and (server.host != site.host or site.host.replaced_since(server.started)):
        return Fact(Running.OTHER_COPY, about)
    copy = _copy_on_disk(site, report)
    if copy and report.build == plugin.build_of(copy):
        return Fact(Running.UP_TO_DATE, about)
    # Before 0.4.0 the plugin gave no checksum. A restart would load such a copy again, and settle nothing.
    is_old = not report.folder and not (copy and any(copy.glob("lib*/host/build.js")))
    return Fact(Running.OLD_PLUGIN if is_old else Running.OTHER_BUILD, about)


def _copy_on_disk(site: Site, report: LiveStatus) -> Path | None:
    """The package that a restart would load. An update can put it in another folder, unless the row names a path."""
    is_by_name = report.row.get("name", PLUGIN) == PLUGIN
    return resolve_package(PLUGIN, site.home.profile_dir) if is_by_name else Path(report.folder)


def _has_other_config(site: Site, server: Server, report: LiveStatus) -> bool:
    """Whether the files have lost the row that mounted the plugin, or have another route."""
    overlays = [ConfigFile(path, is_layer=True) for path in server.overlays]
    if not all(overlay.path.is_file() for overlay in overlays):
        return False
    with suppress(Refusal, OSError):  # a broken file is reported by itself
        config = Config(site.home)
        hides_routes = any(overlay.section_path(row) for overlay in overlays for row in (ROUTES, "settings"))
        return _has_lost_row(report, config, overlays) or (not hides_routes and has_other_route(report, config))
    return False


def _has_lost_row(report: LiveStatus, config: Config, overlays: list[ConfigFile]) -> bool:
    """Judges only our row and our bundle's, since one of the user's may be in a file that we do not read."""
    row_id = report.row.get("id", "")
    layers = [*config.layers, *config.bundle_layers(), *overlays]
    is_there = any(row.get("id") == row_id for layer in layers for _, row in layer.inserted())
    return row_id.startswith(PLUGIN) and (not is_there or config.is_disabled(row_id))


def has_other_route(report: LiveStatus, config: Config) -> bool:
    """Whether the files give the vision route another address or key than DSH has loaded."""
    route = config.routes.get(report.route.get("provider", ""))
    address, variable = dig(route, "baseURL"), dig(route, "apiKeyEnv")
    other_key = isinstance(variable, str) and variable != report.key.get("variable")
    return "address" in report.route and (other_key or (isinstance(address, str) and not report.has_address(address)))
