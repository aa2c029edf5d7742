"""The replica: the user's own DSH and our plugin on a throwaway home. The real home is only read."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dsh_patcher.dsh import apps
from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.dsh.host import resolve_package
from dsh_patcher.files.transaction import Plan
from dsh_patcher.files.yamltree import JS_EXPRESSION, dig
from dsh_patcher.profile import plugin, stored
from dsh_patcher.profile.config import ROUTES, Config
from dsh_patcher.profile.keys import find_secrets
from dsh_patcher.profile.stored import Choices
from dsh_patcher.rehearsal.stage import Stage
from dsh_patcher.site import Site

_VARIABLE = re.compile(r"process\.env\.(\w+)")


def why_no_replica(site: Site) -> str:
    """Why a copy of this DSH cannot be booted. Empty if it can."""
    is_embedded = any(server.is_embedded for server in site.running_this_profile)
    if is_embedded or site.host.kind == "desktop" or site.home.profile == apps.DESKTOP.profile:
        return f"Only {(site.host.app or apps.DESKTOP).name} can start this DSH."
    return "" if site.host.node or site.host.kind == "sealed" else "There is no `node` on PATH to start DSH with."


@contextmanager
def replica(site: Site, profile: str = "web") -> Iterator[Stage]:
    """A stage with the user's choices and vision route, but no key. It is not booted yet."""
    config, choices = Config(site.home), site.choices()
    with (
        tempfile.TemporaryDirectory(prefix="dsh-patcher-") as folder,
        Stage(site.host, Path(folder).resolve()) as stage,
    ):
        stage.home = Home(stage.home.root, profile)
        stage.secrets = find_secrets(site.home, {**os.environ, **users_environment(site)}, Path.cwd())
        installed = resolve_package(PLUGIN, site.home.profile_dir)
        if installed and plugin.will_load(config):
            shutil.copytree(installed, stage.home.plugin_dir)
            stage.rows.append({"insert": [plugin.row()]})
        copied = copyable_routes(config)  # all of them, since one bad route can stop the others
        routes = _lend_routes(site, copied, stage) if choices.provider in copied else {}
        stage.rows.append({"id": ROUTES, "config": {"providers": routes | stage.scripted_routes()}})
        save_choices(stage, choices)
        if site.home.record.exists():  # which tells the plugin that the command installed it
            stage.home.record.write_text("{}")
        yield stage


def save_choices(stage: Stage, choices: Choices) -> None:
    plan = Plan()
    stored.save(plan, stage.home.choices, choices)
    plan.apply()


def users_environment(site: Site) -> Mapping[str, str]:
    """That of the running DSH, or else ours."""
    return next((server.env for server in site.running_this_profile + site.running), os.environ)


def copyable_routes(config: Config) -> dict[str, Any]:
    """The user's routes that hold no code, since a replica would run it."""
    return {name: route for name, route in config.routes.items() if name != JS_EXPRESSION and not holds_code(route)}


def holds_code(value: Any) -> bool:
    """Whether it has a `!!js` expression that is more than the name of a variable, such as `process.env.MY_URL`."""
    if isinstance(value, list):
        return any(map(holds_code, value))
    if isinstance(value, dict) and JS_EXPRESSION in value:
        return not _VARIABLE.fullmatch(str(value[JS_EXPRESSION]).strip())
    return isinstance(value, dict) and holds_code(list(value.values()))


def _lend_routes(site: Site, routes: dict[str, Any], stage: Stage) -> dict[str, Any]:
    """The routes as the replica gets them. The variables that they name go into its environment."""
    env = users_environment(site)
    stage.env = {name: env[name] for name in _VARIABLE.findall(json.dumps(routes)) if name in env} | stage.env
    return {name: _without_secrets(route, stage) for name, route in routes.items()}


def _without_secrets(route: Any, stage: Stage) -> Any:
    """Moves each header's value, and an address that holds a key, into a variable. A key must not reach a file."""

    def from_env(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        variable = f"SECRET_{len(stage.env)}"
        stage.env[variable] = value
        return {JS_EXPRESSION: f"process.env.{variable}"}

    if isinstance(headers := dig(route, "headers"), dict) and JS_EXPRESSION not in headers:
        route = route | {"headers": {name: from_env(value) for name, value in headers.items()}}
    if isinstance(address := dig(route, "baseURL"), str) and stage.secrets.hide(address) != address:
        route = route | {"baseURL": from_env(address)}
    return route
