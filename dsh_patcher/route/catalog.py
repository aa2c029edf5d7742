"""Which providers and image models DSH has: by its own report when it runs, and otherwise by what its files show."""

import json
import os
import subprocess
from dataclasses import dataclass
from typing import Any

from dsh_patcher.dsh.host import SCOPE, Host
from dsh_patcher.dsh.live_status import LiveStatus
from dsh_patcher.files.yamltree import dig
from dsh_patcher.gates import patches
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_ACCOUNT, DEEPSEEK_ROW, Config

_LIST_MODELS = "console.log(JSON.stringify((await import(process.argv[1])).resolveAdapterOptions({}).models))"


@dataclass
class Catalog:
    host: Host
    config: Config
    report: LiveStatus | None = None

    def has(self, provider: str) -> bool:
        if provider in self.config.routes:
            return True
        if self.report:
            return provider in self.report.image_models
        if provider == DEEPSEEK_ACCOUNT:
            return self.host.kind == "desktop" or self.host.has(f"{SCOPE}dsh-llm-{provider}")
        return provider == DEEPSEEK and not self.config.is_disabled(DEEPSEEK_ROW)

    def may_have(self, provider: str) -> bool:
        """Another plugin's providers are in no file, so only a running DSH can rule them out."""
        return self.has(provider) or (not self.report and bool(self.config.other_plugins()))

    def image_models(self, provider: str, ask_adapter: bool = False) -> list[str] | None:
        """None when that cannot be told. Asking DeepSeek's adapter starts Node, so it is only for checking --model."""
        served = self.report.image_models.get(provider) if self.report else None
        if served:
            return served
        if provider in self.config.routes:
            return self._image_models_of_route(provider)
        if provider != DEEPSEEK:
            return None if provider == DEEPSEEK_ACCOUNT else served  # a signed-out account lists none
        listed = self.config.option(DEEPSEEK_ROW, "models") or (ask_adapter and self._ask_deepseeks_adapter())
        if listed:
            return [name for name, model in by_id(listed).items() if _has_image(model.get("inputModalities"))]
        # DeepSeek has had an image model in every release that makes placeholders for images.
        return None if patches.makes_placeholders(self.host) else []

    def _image_models_of_route(self, provider: str) -> list[str] | None:
        """A model's input is, in DSH's order: its own, its override's, that of pi-ai's catalog, the route's default."""
        route = self.config.routes[provider]
        listed = by_id(dig(route, "models"))
        by_protocol = json.loads(self.built_in(provider) or "{}")
        known = {model["id"]: model for group in by_protocol.values() for model in group.values()}

        def takes_images(name: str) -> bool:
            sources = (listed.get(name), dig(route, "modelOverrides", name), known.get(name))
            return _has_image(next(filter(None, (dig(each, "input") for each in sources)), dig(route, "defaultInput")))

        return None if self.host.kind == "desktop" and not listed else list(filter(takes_images, listed or known))

    def _ask_deepseeks_adapter(self) -> Any:
        """None for an adapter that is sealed or not built."""
        for folder in self.host.folders(f"{SCOPE}dsh-{DEEPSEEK_ROW}") if self.host.node else []:
            module = (folder / "lib/index.js").as_uri()
            command = [str(self.host.node), "--input-type=module", "--eval", _LIST_MODELS, module]
            env = {name: value for name, value in os.environ.items() if not name.startswith("NODE_")}  # no preloads
            listing = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True)
            if listing.returncode == 0:
                return json.loads(listing.stdout.splitlines()[-1])
        return None

    def built_in(self, provider: str) -> bytes | None:
        """The entry in the catalog of pi-ai, which is DSH's client for providers other than DeepSeek."""
        return self.host.read("@earendil-works/pi-ai", f"dist/providers/data/{provider}.json")

    def is_custom(self, provider: str) -> bool:
        """Whether the catalog can be read, and lacks this provider."""
        return bool(self.built_in("openai")) and not self.built_in(provider)


def by_id(models: Any) -> dict[str, Any]:
    return {str(model["id"]): model for model in models if dig(model, "id")} if isinstance(models, list) else {}


def _has_image(modalities: Any) -> bool:
    return isinstance(modalities, list) and "image" in modalities
