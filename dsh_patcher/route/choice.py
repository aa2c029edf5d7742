"""Decides which vision route an install means, from its options and the earlier choice.

This finds the provider and its model. Where the route is ours, entry.py decides its address and its key.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from dsh_patcher.files.yamltree import dig
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_PROVIDERS, ROUTES
from dsh_patcher.profile.stored import Choices
from dsh_patcher.refusal import Refusal
from dsh_patcher.route.addresses import name_for, on_this_machine, origin, without_endpoint
from dsh_patcher.route.catalog import Catalog, by_id
from dsh_patcher.route.entry import entry_for
from dsh_patcher.route.options import RouteOptions
from dsh_patcher.route.presets import BESIDE, PRESETS, preset_for
from dsh_patcher.route.routes import Routes

_MOST_LISTED = 10


class Route(NamedTuple):
    provider: str
    model: str  # empty when the plugin is to pick it
    entry: dict[str, Any] | None = None  # what to write, for a route of ours


@dataclass
class Chooser:
    catalog: Catalog
    routes: Routes
    options: RouteOptions
    earlier: Choices
    has_key: Callable[[str], bool]

    def choose(self) -> Route:
        if self.options == RouteOptions() and self.earlier.provider:
            return self._as_before()
        provider = self._provider()
        return self._users_route(provider) if self._is_users(provider) else self._our_route(provider)

    def _as_before(self) -> Route:
        if entry := self.routes.our_entry(self.earlier.provider):
            entry = entry | {"baseURL": without_endpoint(entry["baseURL"])}
        return Route(self.earlier.provider, self.earlier.model, entry)

    def _provider(self) -> str:
        options, earlier = self.options, self.earlier.provider
        if options.provider == "deepseek" and not (options.base_url or options.key_variable):
            # DSH's own DeepSeek route if it takes images, and else our preset.
            if earlier in DEEPSEEK_PROVIDERS:
                return earlier
            return DEEPSEEK if self._deepseek_can_serve() else "deepseek"
        if options.provider:
            return options.provider
        if options.base_url:
            return self._provider_at(options.base_url)
        if options == RouteOptions() and not self.has_key("BAILIAN_API_KEY") and self._deepseek_can_serve():
            return DEEPSEEK
        return earlier or "bailian"

    def _provider_at(self, url: str) -> str:
        """For --base-url with no --provider.

        Alone, it moves the present route. With --model it means the route that is at that server: the present one, a
        preset, or else a new one that is named after the address, such as `local-8080`.
        """
        present = "" if self.earlier.provider in DEEPSEEK_PROVIDERS else self.earlier.provider
        if not present and not self.options.key_variable and self.has_key("BAILIAN_API_KEY"):
            present = "bailian"
        if present and not self.options.model:
            return present
        entry = self.routes.our_entry(present) or self.routes.config.routes.get(present)
        # 0.2.0 gave a keyless local server a preset's name and key variable. With no such key, that route cannot serve.
        variable = dig(entry, "apiKeyEnv")
        lacks_its_key = present in PRESETS and on_this_machine(url) and variable and not self.has_key(variable)
        if origin(str(dig(entry, "baseURL"))) == origin(url) and not lacks_its_key:
            return present
        return next((name for name, preset in PRESETS.items() if origin(preset.base_url) == origin(url)), name_for(url))

    def _our_route(self, provider: str) -> Route:
        if provider in DEEPSEEK_PROVIDERS:
            raise Refusal(f"This DSH lacks {provider}, or its row is disabled. Name another --provider.")
        model, entry = entry_for(provider, self.options, self._earlier_model(provider), self.catalog, self.routes)
        return Route(provider, model, entry)

    def _users_route(self, provider: str) -> Route:
        """The user's route is never edited. If it cannot serve and they meant a preset, that goes in beside it.

        With a text-only route `zhipu` of their own, `--provider zhipu` adds `zhipu-vision`. But
        `--provider zhipu --model M` names a model of their route, and is refused with the lines that would mend it.
        """
        options = self.options
        matches = self._options_match(provider)
        if matches and (model := self._image_model(provider)) is not None:
            return Route(provider, model)
        means_preset = provider in PRESETS and (options.provider or provider != self.earlier.provider)
        means_their_model = matches and options.provider and options.model
        if means_preset and not means_their_model and not self._is_users(provider + BESIDE):
            return self._our_route(provider + BESIDE)
        if matches:
            raise self._no_image_model(provider)
        raise Refusal(
            f"DSH already has a route {provider}, which stays as it is. Change it under Settings > Models in DSH, "
            "or give --provider another name."
        )

    def _is_users(self, provider: str) -> bool:
        return self.catalog.has(provider) and not self.routes.our_entry(provider)

    def _options_match(self, provider: str) -> bool:
        """Whether the user's route already has the address and key that the options give, if they give any."""
        options, config = self.options, self.routes.config
        same_key = options.key_variable in (None, config.key_variable(provider))
        address = dig(config.routes, provider, "baseURL")
        return same_key and (not options.base_url or without_endpoint(options.base_url) == address)

    def _deepseek_can_serve(self) -> bool:
        return self.catalog.has(DEEPSEEK) and self.catalog.image_models(DEEPSEEK) != []

    def _image_model(self, provider: str) -> str | None:
        """None if the provider is known to have no fitting model. Empty if the plugin is to pick one."""
        able = self.catalog.image_models(provider, ask_adapter=bool(self.options.model))
        if named := self.options.model or (self.earlier.named and self._earlier_model(provider)):
            return named if able is None or named in able else None
        if able == []:
            return None
        if able is None or provider in DEEPSEEK_PROVIDERS:
            return ""
        preferred = self._earlier_model(provider) or preset_for(provider).model
        return preferred if preferred in able else able[0]

    def _earlier_model(self, provider: str) -> str:
        return self.earlier.model if provider == self.earlier.provider else ""

    def _no_image_model(self, provider: str) -> Refusal:
        config = self.routes.config
        able = ", ".join((self.catalog.image_models(provider, ask_adapter=True) or ["none"])[:_MOST_LISTED])
        listed = list(by_id(dig(config.routes, provider, "models")))
        model = self.options.model or self._earlier_model(provider) or next(iter(listed), "its models")
        cause = f"{provider}/{model} does not declare image input (models of it that do: {able})."
        file = next((each for each in config.by_precedence if dig(each.routes, provider, "models")), None)
        if file is None:  # a list of models would replace the catalog's
            return Refusal(f"{cause} If it takes images, give it a route of its own with --base-url and a new name.")
        path: list[str | int] = [*(file.section_path(ROUTES) or []), "providers", provider, "models"]
        if model in listed:
            step = file.how_to_add([*path, listed.index(model), "input"], ["text", "image"])
        else:
            step = file.how_to_add([*path, len(listed)], {"id": model, "input": ["text", "image"]})
        return Refusal(f"{cause} If it takes images, {step}")
