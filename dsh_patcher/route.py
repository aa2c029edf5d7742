"""Chooses the vision route, and adds or removes the routes that are ours."""

import os
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from dsh_patcher import catalog
from dsh_patcher.config import ROUTES, Config, ConfigFile
from dsh_patcher.host import SCOPE, Host
from dsh_patcher.presets import PRESETS, Preset
from dsh_patcher.report import Refusal
from dsh_patcher.stored import Choices, Record
from dsh_patcher.yamledit import Receipt
from dsh_patcher.yamltree import JS_EXPRESSION, dig

# Added to a preset's name when the user's own route has that name.
_BESIDE = "-vision"


@dataclass(frozen=True)
class Wish:
    """The route options of one command line."""

    provider: str | None = None
    model: str | None = None
    base_url: str | None = None
    key_variable: str | None = None

    def check(self) -> None:
        """No message repeats the value, which could be a key given by mistake."""
        if self.provider is not None and not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", self.provider, re.A):
            raise ValueError("--provider takes a name of letters, digits, dots and dashes.")
        if self.model is not None and not (self.model.strip() and self.model.isprintable()):
            raise ValueError("--model takes a model's id, on one line.")
        name = self.key_variable
        if name is not None and not re.fullmatch(r"[A-Za-z_]\w*" if name in os.environ else r"[A-Z_][A-Z0-9_]*", name):
            raise ValueError("--api-key-env takes the name of a variable, such as BAILIAN_API_KEY, and never the key.")
        if self.base_url is not None:
            url = urlsplit(self.base_url)
            if url.scheme not in ("http", "https") or not url.hostname or re.search(r"[^!-~]|[@?#]", self.base_url):
                raise ValueError("--base-url takes an http(s) address with no password or query. See --api-key-env.")


@dataclass(frozen=True)
class Route:
    provider: str
    model: str
    entry: dict[str, Any] | None = None  # what to write, for a route of ours


def preset_for(provider: str) -> Preset:
    return PRESETS.get("deepseek" if provider == catalog.DEEPSEEK else provider.removesuffix(_BESIDE), Preset())


@dataclass
class Routes:
    host: Host | None
    config: Config
    record: Record

    def choose(self, wish: Wish, earlier: Choices, has_bailian_key: bool) -> Route:
        if wish == Wish() and earlier.provider:
            gone = earlier.provider not in self.config.routes
            return Route(earlier.provider, earlier.model, self._last_written(earlier.provider) if gone else None)
        defines = bool(wish.base_url or wish.key_variable)
        provider = wish.provider or earlier.provider
        if not wish.provider and defines and self._is_theirs(provider):
            provider = ""
        wants_deepseek = provider == "deepseek" or (not provider and not wish.model and not has_bailian_key)
        if wants_deepseek and not defines and (model := self._image_model(catalog.DEEPSEEK, wish.model)):
            return Route(catalog.DEEPSEEK, model)
        provider = provider or "bailian"
        if self._is_theirs(provider):
            same_key = wish.key_variable in (None, catalog.key_variable(self.config, provider))
            fits = same_key and wish.base_url in (None, dig(self.config.routes, provider, "baseURL"))
            if fits and (model := self._image_model(provider, wish.model)):
                return Route(provider, model)
            names_their_model = wish.provider and wish.model and fits
            if names_their_model or provider not in PRESETS or self._is_theirs(provider + _BESIDE):
                raise self._unusable(provider, wish.model, fits)
            provider += _BESIDE
        return self._define(provider, wish)

    def put(self, route: Route) -> None:
        if route.entry is None or self.config.routes.get(route.provider) == route.entry:
            return
        self.take_out(route.provider)
        file = self._file_that_dsh_reads()
        section = file.section_path(ROUTES)
        if section or not file.is_layer:
            receipt = file.add([*(section or [ROUTES]), "providers", route.provider], route.entry)
        else:
            receipt = file.add([len(file.data)], {"id": ROUTES, "config": {"providers": {route.provider: route.entry}}})
        name = self._name(file)
        # Beside another route of ours, the parents were made by that one.
        for other in self.record.routes:
            if other["file"] == name and file.routes.get(other["name"]) == other["entry"] != route.entry:
                receipt = min(receipt, Receipt(other["kept"], other["replaced"]), key=lambda each: each.kept)
        written = {"file": name, "name": route.provider, "entry": route.entry, **receipt._asdict()}
        self.record.routes = [*(each for each in self.record.routes if each != written), written]

    def take_out(self, provider: str) -> None:
        for file in (self.config.settings, *self.config.layers, self.config.imported):
            if receipt := self._receipt(file, provider):
                file.remove([*(file.section_path(ROUTES) or []), "providers", provider], receipt)

    def _receipt(self, file: ConfigFile, provider: str) -> Receipt | None:
        """Set when the file holds a route exactly as we wrote it. One that was edited since is the user's."""
        for written in reversed(self.record.routes):
            if written["name"] == provider and file.routes.get(provider) == written["entry"]:
                from_settings = written["file"] == self._name(self.config.settings)
                if written["file"] == self._name(file) or (from_settings and file is self.config.imported):
                    return Receipt(written["kept"], written["replaced"])
                if from_settings and file is self.config.profile_patch and self.config.imported.path.exists():
                    return Receipt()
        return None

    def _name(self, file: ConfigFile) -> str:
        return os.path.relpath(file.path, self.config.home.root)

    def _is_theirs(self, provider: str) -> bool:
        ours = any(self._receipt(file, provider) for file in (self.config.settings, *self.config.layers))
        return provider == catalog.DEEPSEEK or (provider in self.config.routes and not ours)

    def _last_written(self, provider: str) -> dict[str, Any] | None:
        return next((each["entry"] for each in reversed(self.record.routes) if each["name"] == provider), None)

    def _models(self, provider: str) -> dict[str, bool]:
        return (catalog.models(self.host, self.config, provider) if self.host else None) or {}

    def _image_model(self, provider: str, named: str | None) -> str | None:
        able = [model for model, takes_images in self._models(provider).items() if takes_images]
        preferred = named or preset_for(provider).model
        return preferred if preferred in able else None if named else next(iter(able), None)

    def _define(self, provider: str, wish: Wish) -> Route:
        preset = preset_for(provider)
        before = self._last_written(provider) if provider in self.config.routes else None
        base_url = wish.base_url or dig(before, "baseURL") or preset.base_url
        model = wish.model or dig(before, "models", 0, "id") or preset.model
        if not base_url or not model:
            known = ", ".join(dict.fromkeys([catalog.DEEPSEEK, *self.config.routes, *PRESETS]))
            raise Refusal(
                f"DSH has no route {provider}. Give --base-url and --model to add it, or pick one of {known}."
            )
        key_variable = wish.key_variable or dig(before, "apiKeyEnv") or preset.key_variable
        return Route(provider, model, preset.entry(base_url, model, key_variable))

    def _unusable(self, provider: str, model: str | None, fits: bool) -> Refusal:
        if not fits:
            return Refusal(f"DSH already has a route {provider}, which stays as it is. Give --provider another name.")
        models = self._models(provider)
        able = ", ".join(name for name, takes_images in models.items() if takes_images) or "none"
        model = model or next(iter(models), "a model")
        if provider == catalog.DEEPSEEK:
            return Refusal(f"{provider}/{model} does not declare image input. Models of it that do: {able}.")
        file = self.config.settings if provider in self.config.settings.routes else self._file_that_dsh_reads()
        cause, place = ("does not declare image input", "under") if model in models else ("is not listed", "with")
        return Refusal(
            f"{provider}/{model} {cause} (models of it that take images: {able}). If it does take images, add this "
            f"line {place} `- id: {model}` in {file.path}:\n  input: [text, image]"
        )

    def _file_that_dsh_reads(self) -> ConfigFile:
        config = self.config
        if config.is_disabled(ROUTES):
            raise Refusal(f"The row {ROUTES}, which serves routes, is disabled in a cordis.patch.yml. Enable it.")
        if self.host and self.host.has(SCOPE + "dsh-settings-file"):
            if config.from_layers("settings") and config.settings.path == config.home.settings:
                moved = {"path", "dshHome"} & set(config.from_layers("settings"))
                if moved and dig(config.from_layers("settings"), "path") != str(config.home.settings):
                    raise Refusal(
                        "The row `settings` in a cordis.patch.yml moves settings.yaml. Give it an absolute path."
                    )
            return config.settings
        layer = config.last_layer_with(ROUTES)
        if layer is None and (bundle := config.bundle_with_routes()):
            raise Refusal(
                f"{bundle.path} supplies routes that a row of ours would hide. Copy its {ROUTES} row into "
                f"{config.profile_patch.path}, then run this again."
            )
        if layer and (JS_EXPRESSION in layer.routes or dig(layer.section(ROUTES), JS_EXPRESSION)):
            raise Refusal(f"{layer.path} computes its routes with !!js, so none can be added. Write them as YAML.")
        return layer or config.profile_patch
