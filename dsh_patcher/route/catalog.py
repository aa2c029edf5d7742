"""Which providers and image models DSH has: by its own report when it runs, and otherwise by what its files show."""

import json
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from dsh_patcher.dsh.host import SCOPE, Host
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.files.yamltree import JS_EXPRESSION, dig
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_ROW, Config
from dsh_patcher.profile.stored import Choices

_ADAPTER = SCOPE + "dsh-llm-deepseek"
_CREDENTIAL = re.compile(rf"authorization|api-key|{JS_EXPRESSION}", re.I)
_LIST_MODELS = """const adapter = await import(process.argv[1])
console.log(JSON.stringify(adapter.resolveAdapterOptions({}).models))"""


@dataclass
class Catalog:
    host: Host
    config: Config
    report: LiveStatus | None = None

    @property
    def release(self) -> str:
        return self.host.version(_ADAPTER)

    @property
    def served(self) -> dict[str, list[str]]:
        return self.report.image_models if self.report else {}

    def has(self, provider: str) -> bool:
        if provider == DEEPSEEK and not self.report:
            return not self.config.is_disabled(DEEPSEEK_ROW)
        return provider in self.served or provider in self.config.routes

    def image_models(self, provider: str) -> list[str] | None:
        """None when nothing at hand can tell."""
        if self.served.get(provider):  # DeepSeek lists none while its key is missing
            return self.served[provider]
        if provider == DEEPSEEK:
            listed = self.config.option(DEEPSEEK_ROW, "models") or _deepseek_models(self.host)
            if listed is None:
                return None
            return [name for name, model in _by_id(listed).items() if _has_image(model.get("inputModalities"))]
        if provider in self.config.routes:
            return [name for name, takes_images in self.route_models(provider).items() if takes_images]
        return self.served.get(provider)

    def offers(self, choices: Choices) -> bool | None:
        """Whether the chosen model is there and takes images."""
        is_stock = choices.provider == DEEPSEEK and not self.config.option(DEEPSEEK_ROW, "models")
        if is_stock and choices.checked_on == self.release:  # asking again would double the time of a rerun
            return True
        able = self.image_models(choices.provider)
        return None if able is None else choices.model in able

    def route_models(self, provider: str) -> dict[str, bool]:
        """Whether each takes images, in DSH's order: its own `input`, pi-ai's catalog, the route's `defaultInput`."""
        route = self.config.routes.get(provider)
        listed = _by_id(dig(route, "models"))
        known = {}
        if not listed or not all(model.get("input") for model in listed.values()):
            by_protocol = json.loads(self.built_in(provider) or "{}")
            known = {model["id"]: model for group in by_protocol.values() for model in group.values()}
        return {
            name: _has_image(
                dig(listed, name, "input")
                or dig(route, "modelOverrides", name, "input")
                or dig(known, name, "input")
                or dig(route, "defaultInput")
            )
            for name in listed or known
        }

    def built_in(self, provider: str) -> bytes | None:
        """pi-ai's own data for a provider that it knows."""
        return self.host.read("@earendil-works/pi-ai", f"dist/providers/data/{provider}.json")

    def lacks_credential(self, provider: str) -> bool:
        """For a route that names no key. A provider that pi-ai knows has a variable of its own, or a login."""
        route = self.config.routes.get(provider)
        if not isinstance(route, dict) or not self.built_in("openai") or self.built_in(provider):
            return False
        return not (route.get("apiKey") or route.get("apiKeyEnv") or _CREDENTIAL.search(str(route.get("headers"))))

    def incomplete_route(self) -> tuple[str, str] | None:
        """A route and what it lacks. Early releases then serve no route at all."""
        for name, route in self.config.routes.items():
            lacking = [key for key in ("api", "baseURL", "models") if not dig(route, key)]
            if lacking and self.built_in("openai") and not self.built_in(name):
                return name, lacking[0]
        return None


@cache
def _deepseek_models(host: Host) -> Any:
    """DSH's adapter lists them in a tenth of a boot. One that is sealed or not built cannot be asked."""
    import subprocess

    for folder in host.folders(_ADAPTER) if host.node else []:
        command = [str(host.node), "--input-type=module", "--eval", _LIST_MODELS, (folder / "lib/index.js").as_uri()]
        listing = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        if listing.returncode == 0:
            return json.loads(listing.stdout.splitlines()[-1])
    return None


def _by_id(listed: Any) -> dict[str, Any]:
    return {str(model["id"]): model for model in listed if dig(model, "id")} if isinstance(listed, list) else {}


def _has_image(modalities: Any) -> bool:
    return isinstance(modalities, list) and "image" in modalities
