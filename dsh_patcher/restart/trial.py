"""Forecasts whether DSH could start now. It boots DSH's own rows on a temporary home, and none of the user's code."""

import json
import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import url2pathname

from dsh_patcher.dsh.home import Home
from dsh_patcher.dsh.host import SCOPE, read_manifest, resolve_package
from dsh_patcher.dsh.processes import Server
from dsh_patcher.dsh.trial_homes import TRIAL_PREFIX, remove_old_trial_homes
from dsh_patcher.files import yamltree
from dsh_patcher.profile import keys
from dsh_patcher.profile.config import Config
from dsh_patcher.redact import Secrets, why_it_stopped
from dsh_patcher.refusal import Refusal
from dsh_patcher.restart import health
from dsh_patcher.restart.health import BOOT_LIMIT, LONG_PATIENCE, Turns
from dsh_patcher.restart.launch import Launch, detached
from dsh_patcher.restart.rows import OUR_MODULES, WAITING, WEB_SERVER, Row, failures_in, in_words, mount, rows_from
from dsh_patcher.restart.trial_config import TrialConfig

_MARKER = "dsh-patcher trial: "


@dataclass
class Forecast:
    before: Turns = field(default_factory=Turns)  # the running DSH's report; empty if it makes none
    rows: list[Row] = field(default_factory=list)
    trial: Turns | None = None  # the trial DSH's report; None if it was not booted
    failures: dict[str, str] = field(default_factory=dict)  # the rows with an error of their own
    fatal: str = ""  # why DSH would not start, or could not chat
    problems: str = ""  # all of it in words, or why nothing could be learnt

    def watched(self) -> list[Row]:
        """The rows that must start. Some builds never start some of DSH's own, and do without them."""
        rows = [row for row in self.rows if row.is_customised or row.id in self.before.running]
        return [row for row in rows if row.entry.get("disabled") is not True and row.id not in self.before.waiting]

    def new_plugins(self) -> list[Row]:
        """The user's plugins that the running DSH is known not to run. Only a current report can show that."""
        ran, watched = self.before.running, self.watched()
        users = {name for name in map(str, ran.values()) if not name.startswith((SCOPE, "cordis:", OUR_MODULES))}
        one_was_removed = bool(users - {row.name for row in watched})  # a new plugin may then be its replacement
        if not (ran and self.before.is_fresh) or one_was_removed:
            return []
        return [row for row in watched if not (row.default or row.is_ours or row.id in ran or row.name in ran.values())]


def try_start(home: Home, launch: Launch, running: Server | None) -> Forecast:
    forecast = Forecast((running and health.reported(home, running, LONG_PATIENCE)) or Turns())
    secrets, doubt = launch.secrets(home), ""
    remove_old_trial_homes(home)
    try:
        with TemporaryDirectory(prefix=f"{TRIAL_PREFIX}{os.getpid()}-", ignore_cleanup_errors=True) as folder:
            doubt = _Trial(home, launch, Path(folder), forecast, secrets).run(running)
    except Refusal as refusal:
        forecast.fatal = str(refusal)
    except (OSError, subprocess.TimeoutExpired) as error:
        doubt = f"it could not be made ({error})"
    problems = [in_words(forecast.failures), forecast.fatal, doubt]
    if any(row.is_ours and row.id in forecast.failures for row in forecast.rows):
        problems.append(f"`dsh-patcher install {home.profile}` mends our row")
    forecast.problems = secrets.hide("; ".join(filter(None, problems)))
    return forecast


@dataclass
class _Trial:
    home: Home
    launch: Launch
    folder: Path
    forecast: Forecast
    secrets: Secrets

    def run(self, running: Server | None) -> str:
        """Fills in the forecast, and returns what is left in doubt."""
        forecast, before = self.forecast, self.forecast.before
        forecast.rows = self._compose()
        plugins = [row for row in forecast.rows if not row.default and self._is_switched_on(row)]
        for row in plugins:
            if running and row.id in before.failed and not (row.is_ours or self._was_edited_since_load(row, running)):
                forecast.failures[row.id] = f"{before.failed[row.id]} (in the running DSH)"
        # The trial gets no key file, so the file's syntax and mode are checked here.
        keys.stored_keys(self.home)
        if os.name != "nt" and (file := keys.credentials(self.home).path).exists() and file.stat().st_mode & 0o077:
            raise Refusal(f"DSH rejects a key file that others can read; run chmod 600 {file}")
        if not any(row.default and row.id == WEB_SERVER for row in forecast.rows):
            return ""  # to start any other app would run its task
        return self._judge(self._boot(plugins), plugins)

    def _judge(self, output: str, plugins: list[Row]) -> str:
        """Only a row's own error, or an end that no left-out plugin explains, counts against the restart."""
        forecast = self.forecast
        printed, _, report = output.partition(_MARKER)
        printed = self.secrets.hide(printed)  # before a part of a key could be cut off
        turns = Turns.from_report(json.loads(report.splitlines()[0]) if report else {})
        failed = turns.failed | failures_in(printed, forecast.rows)[0]
        forecast.failures |= {row.id: failed[row.id] for row in forecast.watched() if row.id in failed}
        forecast.trial, forecast.fatal = turns, turns.preset_error
        if report and not turns.missing:
            return ""
        cause = "" if forecast.failures else f": {why_it_stopped(printed)}"
        effect = f"DSH cannot chat, as {turns.problem}" if report else f"DSH ends as it starts{cause}"
        lacks_only_a_service = not forecast.failures and (report or WAITING in printed)
        if not lacks_only_a_service:
            raise Refusal(effect)
        # One of the user's plugins may supply that service, but hardly by taking another row's id.
        if row := next(filter(self._newly_takes_an_id, plugins), None):
            raise Refusal(f"the row {row.id} ({row.name}) replaces DSH's own row of that id, and then {effect}")
        return "" if any(not row.is_ours for row in plugins) else f"{effect}. Is a row disabled?"

    def _newly_takes_an_id(self, plugin: Row) -> bool:
        """Whether it has the id of one of DSH's own rows, and the running DSH does not show that this works."""
        before = self.forecast.before
        is_known_to_work = before.running.get(plugin.id) == plugin.name and not before.missing
        return not is_known_to_work and any(row.default and row.id == plugin.id for row in self.forecast.rows)

    def _is_switched_on(self, row: Row) -> bool:
        """An expression is not evaluated. Ours asks whether its files are there; of others, the running DSH knows."""
        if not isinstance(disabled := row.entry.get("disabled"), dict):
            return not disabled
        if row.is_ours:
            return bool(resolve_package(row.name, self.home.profile_dir))
        return row.id in self.forecast.before.running

    def _was_edited_since_load(self, row: Row, running: Server) -> bool:
        """If so, the error may be out of date. DSH loads its rows as it starts, and whenever a layer changes."""
        home, package = self.home, resolve_package(row.name, self.home.profile_dir)
        code = (
            package / "package.json" if package else home.profile_dir / url2pathname(row.name.removeprefix("file://"))
        )
        loads = [path.stat().st_ctime for path in (home.profile_patch, home.home_patch) if path.exists()]
        return code.exists() and code.stat().st_ctime > max(running.started, *loads, 0)

    def _compose(self) -> list[Row]:
        """DSH composes the user's layers where they are, as overlays. A dump imports and evaluates nothing."""
        home, bundles = self.home, Config(self.home).bundles
        installed = read_manifest(home.profile_dir).get("dependencies") or {}
        own_bundles = [name for name in bundles if name.startswith(SCOPE) and name not in installed]
        layers = [str(path) for path in (home.profile_patch, home.home_patch) if path.exists()]
        overlays = [word for path in [*layers, *self.launch.overlays()] for word in ("--patch", path)]
        # Only the look-up of bundles reads NODE_PATH.
        packages = os.pathsep.join(str(each / "node_modules") for each in (home.profile_dir, home.profile_dir.parent))
        with ThreadPoolExecutor() as pool:
            shipped = pool.submit(self._dump, "boot", own_bundles, [], {})
            return rows_from(self._dump("compose", bundles, overlays, {"NODE_PATH": packages}), shipped.result())

    def _dump(self, name: str, bundles: list[str], overlays: list[str], env: dict[str, str]) -> Any:
        """The rows that DSH composes from these bundles and overlays, in a new home of that name."""
        copy = Home(self.folder / name, self.home.profile)
        copy.profile_dir.mkdir(parents=True)
        if self.home.manifest.exists():
            copy.manifest.write_text(json.dumps({"dsh": {"profile": {"bundles": bundles}}}))
        done = self._run(copy, [*overlays, "--dump-config"], env)
        if done.returncode:
            cause = why_it_stopped(self.secrets.hide(done.stderr)).replace(str(copy.root), str(self.home.root))
            raise Refusal(f"DSH ends as it starts: {cause}")
        with suppress(yamltree.YamlError):  # the boot still tells, though no row can then be named
            return yamltree.parse(done.stdout).data

    def _boot(self, plugins: list[Row]) -> str:
        home, copy = self.home, Home(self.folder / "boot", self.home.profile)
        config = TrialConfig(self.forecast.rows, self.launch.cwd, self.secrets.hide)
        given = {"home": str(home.root), "profileUrl": f"{home.profile_dir.as_uri()}/", "marker": _MARKER}
        if preset := yamltree.dig(Config(home).settings.section("agent-presets"), "default"):
            given["preset"] = str(preset)
        reporter = mount(
            "trial", given | {"plugins": self._to_check(plugins), "hasHooks": self.launch.has_module_hooks}
        )
        copy.home_patch.write_text(json.dumps([*config.overlay(), reporter]))
        done = self._run(copy, self.launch.app_options(), {})
        return done.stderr + done.stdout

    def _to_check(self, plugins: list[Row]) -> list[dict[str, Any]]:
        """The `plugins` of TrialConfig in vision/types/restart.d.ts."""
        checks = [{"row": row.id, "name": row.name, "isNested": False} for row in plugins]
        for row in filter(self._is_switched_on, self.forecast.rows):
            try:
                checks += [{"row": row.id, "name": it, "isNested": True} for it in row.nested(self.home.profile_dir)]
            except Refusal as refusal:
                self.forecast.failures[row.id] = str(refusal)
        return [check for check in checks if not str(check["name"]).startswith("cordis:")]

    def _run(self, copy: Home, options: list[str], env: dict[str, str]) -> "subprocess.CompletedProcess[str]":
        """Runs DSH with no key in its environment, and none of Node's options, which can preload code."""
        launch = self.launch
        keyless = {name: value for name, value in launch.env.items() if not self.secrets.withholds(name, value)}
        env = env | {name: value for name, value in keyless.items() if not name.upper().startswith("NODE_")}
        env |= dict.fromkeys(("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP"), str(self.folder))
        env |= {"DSH_HOME": str(copy.root), "DSH_TELEMETRY_DISABLED": "1"}
        argv = [*launch.bare_program(), "--profile", copy.profile, *options]
        place = {"executable": launch.exe, "cwd": launch.cwd, "env": env, **detached()}
        pipes: dict[str, Any] = {"input": "", "capture_output": True, "encoding": "utf-8", "errors": "replace"}
        return subprocess.run(argv, timeout=BOOT_LIMIT, **place, **pipes)
