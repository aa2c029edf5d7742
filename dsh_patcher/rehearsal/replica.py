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
from dsh_patcher.profile.stored import Choices
from dsh_patcher.redact import redact
from dsh_patcher.rehearsal.stage import Stage
from dsh_patcher.site import Site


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
        installed = resolve_package(PLUGIN, site.home.profile_dir)
        if installed and (plugin.has_row(config) or plugin.mounted_by_user(config)) and not config.is_disabled(PLUGIN):
            shutil.copytree(installed, stage.home.plugin_dir)
            stage.rows.append({"insert": [plugin.row()]})
        routes = _copy_routes(site, config, stage) if choices.provider in config.routes else {}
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


def _copy_routes(site: Site, config: Config, stage: Stage) -> dict[str, Any]:
    """All of the user's routes, since one bad route can stop the others. Lends the variables that they read."""
    env = users_environment(site)
    read_by_js = re.findall(r"process\.env\.(\w+)", json.dumps(config.routes))
    stage.env = {name: env[name] for name in read_by_js if name in env} | stage.env
    return {name: _without_secrets(route, stage.env) for name, route in config.routes.items()}


def _without_secrets(route: Any, env: dict[str, str]) -> Any:
    """Moves each header's value, and an address that holds a key, into `env`. A key must not reach a file."""

    def from_env(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        variable = f"SECRET_{len(env)}"
        env[variable] = value
        return {JS_EXPRESSION: f"process.env.{variable}"}

    if isinstance(headers := dig(route, "headers"), dict):
        route = route | {"headers": {name: from_env(value) for name, value in headers.items()}}
    if isinstance(address := dig(route, "baseURL"), str) and redact(address, {}) != address:
        route = route | {"baseURL": from_env(address)}
    return route
