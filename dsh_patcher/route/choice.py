"""Decides which vision route an install means, from its options and the earlier choice."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from dsh_patcher.files.yamltree import dig
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_ROW
from dsh_patcher.profile.stored import Choices
from dsh_patcher.refusal import Refusal
from dsh_patcher.route.catalog import Catalog
from dsh_patcher.route.options import RouteOptions
from dsh_patcher.route.presets import BESIDE, PRESETS, preset_for
from dsh_patcher.route.routes import Routes

_MOST_NAMED = 10


class Route(NamedTuple):
    provider: str
    model: str
    entry: dict[str, Any] | None = None  # what to write, for a route of ours


@dataclass
class Chooser:
    catalog: Catalog
    routes: Routes
    wish: RouteOptions
    earlier: Choices
    has_key: Callable[[str], bool]

    def choose(self) -> Route:
        return (
            self._as_before()
            or self._deepseeks_own_model()
            or self._a_route_of_theirs()
            or self._a_preset_beside_theirs()
            or self._a_route_of_ours(self._provider)
        )

    @property
    def _provider(self) -> str:
        if self.wish.provider == "deepseek" and not self.wish.defines_a_route and self.earlier.provider == DEEPSEEK:
            return DEEPSEEK
        is_new_route = self.wish.defines_a_route and self.earlier.provider == DEEPSEEK
        if is_new_route and not (self.wish.provider or self.wish.base_url):
            raise Refusal(f"The key of {DEEPSEEK} is set under Settings > Models in DSH. Or name a --provider for it.")
        return self.wish.provider or ("" if is_new_route else self.earlier.provider) or "bailian"

    def _as_before(self) -> Route | None:
        earlier = self.earlier
        if self.wish != RouteOptions() or not earlier.provider:
            return None
        entry = self.routes.our_entry(earlier.provider)
        if not entry and not earlier.named and self.catalog.offers(earlier) is False:
            return Route(earlier.provider, self._image_model(earlier.provider) or earlier.model)
        return Route(earlier.provider, earlier.model, entry)

    def _deepseeks_own_model(self) -> Route | None:
        by_default = self.wish == RouteOptions() and not self.has_key("BAILIAN_API_KEY")
        by_name = self.wish.provider == "deepseek" and not self.wish.defines_a_route
        if (by_default or by_name) and self.catalog.has(DEEPSEEK) and (model := self._image_model(DEEPSEEK)):
            return Route(DEEPSEEK, model)
        return None

    def _a_route_of_theirs(self) -> Route | None:
        provider = self._provider
        if self._is_theirs(provider) and self._fits(provider) and (model := self._image_model(provider)):
            return Route(provider, model)
        return None

    def _a_preset_beside_theirs(self) -> Route | None:
        provider = self._provider
        if not self._is_theirs(provider):
            return None
        # Their route may be a local one with a preset's name, and the preset's address is not.
        keeps_address = provider == self.earlier.provider and not (self.wish.provider or self.wish.base_url)
        has_room = provider in PRESETS and not self._is_theirs(provider + BESIDE) and not keeps_address
        if not self._fits(provider) and not has_room:
            raise Refusal(f"DSH already has a route {provider}, which stays as it is. Give --provider another name.")
        names_their_model = self.wish.provider and self.wish.model
        if self._fits(provider) and (names_their_model or not has_room):
            raise self._no_image_model(provider)
        return self._a_route_of_ours(provider + BESIDE)

    def _a_route_of_ours(self, provider: str) -> Route:
        wish, preset, config = self.wish, preset_for(provider), self.routes.config
        if provider == DEEPSEEK:
            raise Refusal(f"The row {DEEPSEEK_ROW}, which serves {DEEPSEEK}, is disabled. Name another --provider.")
        before = self.routes.our_entry(provider)
        old_url, old_key = dig(before, "baseURL") or preset.base_url, dig(before, "apiKeyEnv") or preset.key_variable
        base_url, key_variable = wish.base_url or old_url, wish.key_variable or old_key
        model = wish.model or self._earlier_model(provider) or dig(before, "models", 0, "id") or preset.model
        if not base_url or not model:
            known = ", ".join(dict.fromkeys([DEEPSEEK, *config.routes, *self.catalog.served, *PRESETS]))
            raise Refusal(f"DSH has no route {provider}. Give --base-url and --model to add it, or pick from {known}.")
        if key_variable and not (wish.provider or wish.key_variable or _same_owner(base_url, old_url)):
            raise Refusal(f"That address would be sent {key_variable}. Name its --provider, or give --api-key-env.")
        if not key_variable and self.catalog.built_in(provider):
            raise Refusal(f"DSH needs a key for a route named {provider}. Give --api-key-env, or another --provider.")
        if before and (base_url, key_variable) != (old_url, old_key) and (others := self.routes.shared_with(provider)):
            raise Refusal(f"The profile {others[0]} uses the route {provider} too. Give --provider another name.")

        entry = preset.entry(base_url, model, key_variable)
        # The models that it had stay, since a conversation or another profile may be on one.
        kept = dig(before, "models") or []
        entry["models"] = kept if any(each["id"] == model for each in kept) else entry["models"] + kept
        return Route(provider, model, entry)

    def _is_theirs(self, provider: str) -> bool:
        return self.catalog.has(provider) and not self.routes.our_entry(provider)

    def _fits(self, provider: str) -> bool:
        config = self.routes.config
        same_key = self.wish.key_variable in (None, config.key_variable(provider))
        return same_key and self.wish.base_url in (None, dig(config.routes, provider, "baseURL"))

    def _image_model(self, provider: str) -> str | None:
        able = self.catalog.image_models(provider)
        named = self.wish.model or (self._earlier_model(provider) if self.earlier.named else "")
        preferred = named or self._earlier_model(provider) or preset_for(provider).model
        if able is None or preferred in able:  # what cannot be told now, the plugin's report will
            return preferred
        return None if named else next(iter(able), None)

    def _earlier_model(self, provider: str) -> str:
        return self.earlier.model if provider == self.earlier.provider else ""

    def _no_image_model(self, provider: str) -> Refusal:
        config, listed = self.routes.config, self.catalog.route_models(provider)
        able = ", ".join((self.catalog.image_models(provider) or ["none"])[:_MOST_NAMED])
        model = self.wish.model or self._earlier_model(provider) or next(iter(listed), "a model")
        if provider not in config.routes:
            return Refusal(f"{provider}/{model} does not declare image input. Models of it that do: {able}.")
        file = config.settings if provider in config.settings.routes else self.routes.file_that_dsh_reads()
        cause, place = ("does not declare image input", "under") if model in listed else ("is not listed", "with")
        step = f"add this line {place} `- id: {model}` in {file.path}:\n  input: [text, image]"
        if listed and not dig(config.routes, provider, "models"):  # a list of its own would replace DSH's catalog
            step = "give it a route of its own, with another --provider name and --base-url."
        return Refusal(f"{provider}/{model} {cause} (models of it that take images: {able}). If it does, {step}")


def on_this_machine(url: str) -> bool:
    return bool(re.fullmatch(r"localhost|::1|127(\.\d+){3}", host_of(url) or ""))


def host_of(url: str) -> str | None:
    """None for what is no http(s) address."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    return parts.hostname if parts.scheme in ("http", "https") else None


def _same_owner(url: str, old_url: str) -> bool:
    """Whether a key may follow to a new address unasked. Strangers share a domain's suffix, and a host's ports."""
    return on_this_machine(url) or _origin(url) == _origin(old_url)


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)
