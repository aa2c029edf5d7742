"""Real calls to the user's vision route, for `doctor --live` and `eval`. Each result comes back as data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

from dsh_patcher.dsh import live_status
from dsh_patcher.dsh.home import PLUGIN, Home
from dsh_patcher.dsh.plugin_requests import ask_plugin
from dsh_patcher.files.access import can_create_in
from dsh_patcher.files.snapshot import read_file
from dsh_patcher.files.transaction import replace_file
from dsh_patcher.files.yamltree import JS_EXPRESSION, dig
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_ROW, Config, ConfigFile
from dsh_patcher.profile.keys import find_key, is_signed_in
from dsh_patcher.refusal import Refusal
from dsh_patcher.rehearsal.replica import copyable_routes, replica, users_environment, why_no_replica
from dsh_patcher.rehearsal.stage import Chat, Stage
from dsh_patcher.route.catalog import Catalog
from dsh_patcher.site import Site
from dsh_patcher.waiting import wait_for

_NETWORK_VARIABLES = ("_PROXY", "_CA_CERTS", "SSL_CERT_FILE", "DEEPSEEK_BASE_URL")


class ToolResult(NamedTuple):
    evidence: dict[str, Any]  # the type Evidence of vision/types/evidence.d.ts
    text: str  # what the chat model was told; for a person to read, never to parse


@dataclass
class LiveRoute:
    """Calls the tool as a conversation would. A failed call is refused, unless it has an answer that was cut off."""

    chat: Chat
    seconds: float

    def __call__(self, pngs: Sequence[bytes], question: str, **arguments: Any) -> ToolResult:
        stage = self.chat.stage
        paths = [stage.workspace / f"{index}.png" for index in range(len(pngs))]
        for path, png in zip(paths, pngs, strict=True):
            path.write_bytes(png)
        first, *others = map(str, paths)
        text = self.chat.call(
            image_path=first, compare_with=others, question=question, seconds=self.seconds, **arguments
        )
        looks = stage.client.raw("list", {"sessionId": self.chat.session}, channel=f"{PLUGIN}-looks")["looks"]
        evidence = dig(looks[-1], "meta", "deepseekVision")
        failure = evidence.get("failure") if evidence else None
        if failure and failure["code"] == "TRUNCATED":
            evidence["answer"] = failure["values"]["partial"]
        elif failure or not evidence:
            raise Refusal(text)
        return ToolResult(evidence, text)


@contextmanager
def live_route(site: Site) -> Iterator[LiveRoute]:
    with _replica_with_key(site) as stage:
        stage.boot()
        yield LiveRoute(stage.chat(), _timeout(site))


def look_in_replica(site: Site) -> dict[str, Any]:
    """The plugin's test look, in a replica that is lent the route's key. The real home keeps its outcome."""
    with _replica_with_key(site) as stage:
        _copy_failures(site.home, stage.home)
        stage.boot()
        pid = stage.dsh.process.pid
        wait_for(lambda: (status := live_status.ask(stage.home, pid)) and status.loaded, 30, "the plugin to load")
        look = ask_for_look(site, stage.home, pid)
        _copy_failures(stage.home, site.home)
        return look


def _copy_failures(source: Home, target: Home) -> None:
    """The plugin files them under a hash of the route and its key, which is the same in a replica."""
    content = read_file(source.failures)
    if content and can_create_in(target.ours):
        replace_file(target.failures, content)


def ask_for_look(site: Site, home: Home, pid: int) -> dict[str, Any]:
    """Has a DSH run the test look. status/test-request.js returns a TestLook, and the `explanation` of a failure."""
    if not (look := ask_plugin(home, pid, "test", {}, _timeout(site))):
        raise Refusal(f"Waited {_timeout(site):g} s for the vision model")
    return look


def _timeout(site: Site) -> float:
    """Longer than the plugin's own, so that the plugin is the one to report a silent model."""
    return max(site.choices().timeout, 600) + 30


def require_route(site: Site) -> str:
    """The name of the stored route. Refuses unless a replica can call it."""
    choices = site.choices()
    if obstacle := why_no_replica(site):
        raise Refusal(f"{obstacle} This command has to boot a copy of DSH, so it cannot run on this profile.")
    if not choices.provider:
        raise Refusal(f"No vision model is stored. Pick one in DSH's page, or run {site.command('install')}.")
    return f"{choices.provider}/{choices.model}" if choices.model else f"the image model of {choices.provider}"


@contextmanager
def _replica_with_key(site: Site) -> Iterator[Stage]:
    """A replica that can reach the route. The key and the proxy settings go into its environment, and nowhere else."""
    require_route(site)
    config, provider, users = Config(site.home), site.choices().provider, users_environment(site)
    if not _can_copy_route(site, config, provider):
        raise Refusal(
            f"Your config files do not spell out the route {provider}, and we run no `!!js` but `process.env.NAME`, so "
            f"only the running DSH can call it. Start DSH and use {site.command('doctor', '--live')}, or write the "
            "route's values out."
        )
    with replica(site) as stage:
        del stage.env["DEEPSEEK_BASE_URL"]
        stage.env |= {name: value for name, value in users.items() if name.upper().endswith(_NETWORK_VARIABLES)}
        not_proxied = users.get("no_proxy") or users.get("NO_PROXY", "")
        stage.env["NO_PROXY"] = stage.env["no_proxy"] = f"127.0.0.1,{not_proxied}"
        if variable := config.key_variable(provider):
            key = find_key(variable, site.home, site.host, site.running)
            if key is None and provider == DEEPSEEK and is_signed_in(site.home):
                raise Refusal("Only the running DSH can use your DeepSeek account. Start it, and test there.")
            if key is None:
                raise Refusal(f"{variable} is not set. Export it, or enter the key under Settings > Models in DSH.")
            stage.env[variable] = key.value
        if provider == DEEPSEEK:
            options = {name: config.option(DEEPSEEK_ROW, name) for name in ("apiKeyEnv", "baseURL", "models")}
            stage.rows.append({"id": DEEPSEEK_ROW, "config": {name: it for name, it in options.items() if it}})
        yield stage


def _can_copy_route(site: Site, config: Config, provider: str) -> bool:
    """DSH has a default address for its own providers. A replica that missed the user's would send their key there."""
    if provider != DEEPSEEK:
        is_computed = JS_EXPRESSION in str(dig(config.routes, provider, "baseURL"))
        return provider in copyable_routes(config) and (
            not is_computed or Catalog(site.host, config).is_custom(provider)
        )
    overlays = [path for server in site.running_this_profile for path in server.overlays]
    not_copied = [*config.bundle_layers(), *(ConfigFile(path, is_layer=True) for path in overlays)]
    is_computed = JS_EXPRESSION in str([config.from_layers(DEEPSEEK_ROW), config.settings.section(DEEPSEEK_ROW)])
    return not is_computed and not any(layer.section_path(DEEPSEEK_ROW) for layer in not_copied)
