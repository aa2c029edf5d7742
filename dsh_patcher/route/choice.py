"""Decides which vision route an install means, from its options and the earlier choice."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

from dsh_patcher.files.yamltree import dig
from dsh_patcher.profile.config import DEEPSEEK, DEEPSEEK_PROVIDERS, ROUTES
from dsh_patcher.profile.stored import Choices
from dsh_patcher.refusal import Refusal
from dsh_patcher.route.addresses import name_for, on_this_machine, origin, without_endpoint
from dsh_patcher.route.catalog import Catalog, by_id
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
        options, earlier = self.options, self.earlier
        if options == RouteOptions() and earlier.provider:
            if entry := self.routes.our_entry(earlier.provider):
                entry = entry | {"baseURL": without_endpoint(entry["baseURL"])}
            return Route(earlier.provider, earlier.model, entry)
        provider = self._provider()
        if not self._is_users(provider):
            return self._our_route(provider)
        matches = self._options_match(provider)
        if matches and (model := self._image_model(provider)) is not None:
            return Route(provider, model)
        # The user's route cannot serve. If they asked for the preset of that name, ours goes in beside it.
        means_preset = provider in PRESETS and (options.provider or provider != earlier.provider)
        means_their_model = matches and options.provider and options.model
        if means_preset and not means_their_model and not self._is_users(provider + BESIDE):
            return self._our_route(provider + BESIDE)
        if matches:
            raise self._no_image_model(provider)
        raise Refusal(
            f"DSH already has a route {provider}, which stays as it is. Change it under Settings > Models in DSH, "
            "or give --provider another name."
        )

    def _provider(self) -> str:
        options, earlier = self.options, self.earlier.provider
        if options.provider == "deepseek" and not (options.base_url or options.key_variable):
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
        """For --base-url with no --provider. Alone it moves the present route. With --model it names a server."""
        present = "" if self.earlier.provider in DEEPSEEK_PROVIDERS else self.earlier.provider
        if not present and not self.options.key_variable and self.has_key("BAILIAN_API_KEY"):
            present = "bailian"
        if present and not self.options.model:
            return present
        entry = self.routes.our_entry(present) or self.routes.config.routes.get(present)
        known = [(name, preset.base_url) for name, preset in PRESETS.items()]
        # 0.2.0 gave a keyless local server a preset's name and key variable, so that route cannot serve.
        variable = dig(entry, "apiKeyEnv")
        if not (present in PRESETS and on_this_machine(url) and variable and not self.has_key(variable)):
            known.insert(0, (present, str(dig(entry, "baseURL"))))
        return next((name for name, address in known if origin(address) == origin(url)), name_for(url))

    def _our_route(self, provider: str) -> Route:
        """A route that we write. What the options leave out comes from its earlier form, and then from its preset."""
        options, preset = self.options, preset_for(provider)
        if provider in DEEPSEEK_PROVIDERS:
            raise Refusal(f"This DSH lacks {provider}, or its row is disabled. Name another --provider.")
        before = self.routes.our_entry(provider) or {}
        base = {} if self._returns_to_own_address(provider, before) else before
        old_url = base.get("baseURL") or preset.base_url
        base_url = without_endpoint(options.base_url or old_url)
        key_variable = options.key_variable or base.get("apiKeyEnv") or preset.key_variable
        models = base.get("models", [])
        model = options.model or (base and self._earlier_model(provider)) or dig(models, 0, "id") or preset.model
        if not base_url:
            known = ", ".join(dict.fromkeys([DEEPSEEK, *self.routes.config.routes, *PRESETS]))
            raise Refusal(f"DSH has no route {provider}. Give --base-url and --model to add it, or pick from {known}.")
        if not model:
            raise Refusal("Give --model with that address, or name the --provider that it belongs to.")
        self._check_key(provider, key_variable, old_url, base_url)
        is_changed = before and (base_url, key_variable) != (before["baseURL"], before.get("apiKeyEnv"))
        if is_changed and (others := self.routes.shared_with(provider)):
            raise Refusal(f"The profile {others[0]} uses the route {provider} too. Give --provider another name.")

        entry = preset.entry(base_url, model, key_variable)
        # The models that it had stay, since a conversation or another profile may be on one.
        entry["models"] = models if model in by_id(models) else entry["models"] + models
        return Route(provider, model, entry)

    def _check_key(self, provider: str, variable: str | None, old_url: str, url: str) -> None:
        """A key stays with its origin. A preset's own key may also go to another of its regions, or to this machine."""
        if not variable and self.catalog.built_in(provider):
            raise Refusal(f"DSH needs a key for a route named {provider}. Give --api-key-env, or another --provider.")
        may_move = variable == preset_for(provider).key_variable and (self.options.provider or on_this_machine(url))
        if variable and origin(url) != origin(old_url) and not (self.options.key_variable or may_move):
            raise Refusal(
                f"That address would be sent {variable}. Give --api-key-env to say which key it gets, or "
                "--model with no --provider for a new route that has none."
            )

    def _returns_to_own_address(self, provider: str, before: dict[str, Any]) -> bool:
        """Whether to start afresh, since a route named after a preset or an address holds another server and its key.

        Otherwise that key would go to the new address, or the preset's key to that server.
        """
        options, preset = self.options, preset_for(provider)
        if not before or before.get("apiKeyEnv") == preset.key_variable:
            return False
        moves = origin(options.base_url or before["baseURL"]) != origin(before["baseURL"])
        if not options.provider:  # with --model, the name was taken from the address
            return moves and bool(options.model)
        if not preset.base_url:
            return False
        return options.key_variable == preset.key_variable if options.key_variable else moves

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
