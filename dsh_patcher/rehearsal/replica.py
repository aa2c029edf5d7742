"""The user's own DSH and plugin on a throwaway home. The real home is only read."""

import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.dsh.host import resolve_package
from dsh_patcher.files.transaction import Plan
from dsh_patcher.files.yamltree import JS_EXPRESSION
from dsh_patcher.profile import plugin, stored
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_ROW, ROUTES, Config
from dsh_patcher.profile.keys import find_key
from dsh_patcher.profile.stored import Choices
from dsh_patcher.redact import redact
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.stage import Chat, Stage
from dsh_patcher.site import Site

_TRUNCATED = "Its incomplete answer:\n"


@contextmanager
def replica(site: Site, profile: str = "web") -> Iterator[Stage]:
    """With the user's choices and vision route, but no key. It is set up, and not booted."""
    config, choices = Config(site.home), site.choices()
    with (
        tempfile.TemporaryDirectory(prefix="dsh-patcher-") as folder,
        Stage(site.host, Path(folder).resolve()) as stage,
    ):
        stage.home = Home(stage.home.root, profile)
        installed = resolve_package(PLUGIN, site.home.profile_dir)
        if installed and (plugin.has_row(config) or plugin.mounted_by_user(config)) and not config.is_disabled(PLUGIN):
            shutil.copytree(installed, stage.home.plugin_dir)
            stage.rows.append({"insert": [plugin.row(stage.home)]})
        theirs = {}
        if choices.provider in config.routes:  # with its neighbours, since one bad route can spoil them all
            theirs = {name: _without_secrets(route, stage.env) for name, route in config.routes.items()}
            env = _users_variables(site)
            named = re.findall(r"process\.env\.(\w+)", json.dumps(config.routes))  # by a !!js value
            stage.env = {name: env[name] for name in named if name in env} | stage.env
        stage.rows.append({"id": ROUTES, "config": {"providers": theirs | stage.scripted_routes()}})
        choose(stage, choices)
        yield stage


def choose(stage: Stage, choices: Choices) -> None:
    stored.save(plan := Plan(), stage.home.choices, choices)
    plan.apply()


@dataclass
class LiveRoute:
    """Asks the user's vision route about pictures in just the way that a conversation would."""

    chat: Chat
    seconds: float

    def __call__(self, pngs: Sequence[bytes], question: str, **arguments: Any) -> str:
        stage = self.chat.stage
        paths = [stage.workspace / f"{index}.png" for index in range(len(pngs))]
        for path, png in zip(paths, pngs, strict=True):
            path.write_bytes(png)
        first, *others = map(str, paths)
        result = self.chat.call(
            image_path=first, compare_with=others, question=question, seconds=self.seconds, **arguments
        )
        traced = stage.home.trace.read_bytes().splitlines() if stage.home.trace.exists() else []
        last = json.loads(traced[-1]) if traced else {}
        if last.get("code") == "TRUNCATED":
            return result.partition(_TRUNCATED)[2].removesuffix("\n(code: TRUNCATED)")
        if last.get("phase") != "call" or not last["ok"]:
            raise Refusal(redact(result, stage.env))
        return result


@contextmanager
def live_route(site: Site) -> Iterator[LiveRoute]:
    require_route(site)
    with replica(site) as stage:
        _lend_key_and_network(site, stage)
        stage.boot()
        yield LiveRoute(stage.chat(), max(site.choices().timeout, 600) + 30)


def require_route(site: Site) -> str:
    choices = site.choices()
    if not choices.provider:
        raise Refusal(f"No vision route is chosen. Run {site.command('install')} first.")
    return f"{choices.provider}/{choices.model}"


def _lend_key_and_network(site: Site, stage: Stage) -> None:
    """They go into the throwaway DSH's environment, and nowhere else."""
    config, provider = Config(site.home), site.choices().provider
    theirs = _users_variables(site)
    del stage.env["DEEPSEEK_BASE_URL"]
    network = ("_PROXY", "_CA_CERTS", "SSL_CERT_FILE", "DEEPSEEK_BASE_URL")
    stage.env |= {name: value for name, value in theirs.items() if name.upper().endswith(network)}
    stage.env["NO_PROXY"] = stage.env["no_proxy"] = f"127.0.0.1,{theirs.get('no_proxy') or theirs.get('NO_PROXY', '')}"
    if variable := config.key_variable(provider):
        key = find_key(variable, site.home, site.host, site.running)
        if key is None:
            raise Refusal(f"{variable} is not set. Export it, or enter the key under Settings > Models in DSH.")
        stage.env[variable] = key.value
    if provider == DEEPSEEK:
        options = {name: config.option(DEEPSEEK_ROW, name) for name in ("apiKeyEnv", "baseURL", "models")}
        stage.rows.append({"id": DEEPSEEK_ROW, "config": {name: it for name, it in options.items() if it}})
    elif provider not in config.routes:
        raise Refusal(f"No config file describes the route {provider}, so it cannot be copied. Try it in DSH itself.")


def _users_variables(site: Site) -> Mapping[str, str]:
    return site.running[0].env if site.running else os.environ


def _without_secrets(route: Any, env: dict[str, str]) -> Any:
    """A header may be a key, so its value moves to the environment."""
    if not isinstance(route, dict) or not isinstance(route.get("headers"), dict):
        return route
    headers = dict(route["headers"])
    for name, value in headers.items():
        if isinstance(value, str):
            variable = f"SECRET_HEADER_{len(env)}"
            env[variable], headers[name] = value, {JS_EXPRESSION: f"process.env.{variable}"}
    return route | {"headers": headers}
