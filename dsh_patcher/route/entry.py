"""The address, key and model of a route that we write. A key goes to a new server only if the user says so."""

from typing import Any

from dsh_patcher.files.yamltree import dig
from dsh_patcher.profile.config import DEEPSEEK
from dsh_patcher.refusal import Refusal
from dsh_patcher.route.addresses import on_this_machine, origin, without_endpoint
from dsh_patcher.route.catalog import Catalog, by_id
from dsh_patcher.route.options import RouteOptions
from dsh_patcher.route.presets import PRESETS, Preset, preset_for
from dsh_patcher.route.routes import Routes

Entry = dict[str, Any]


def entry_for(
    provider: str, options: RouteOptions, earlier_model: str, catalog: Catalog, routes: Routes
) -> tuple[str, Entry]:
    """Returns the model and the route. Each part comes from the options, else the route as it is, else its preset."""
    preset = preset_for(provider)
    present = routes.our_entry(provider) or {}
    kept = {} if _replaces(present, options, preset) else present

    known_url = kept.get("baseURL") or preset.base_url
    url = without_endpoint(options.base_url or known_url)
    key_variable = options.key_variable or kept.get("apiKeyEnv") or preset.key_variable
    models = kept.get("models", [])
    model = options.model or (kept and earlier_model) or dig(models, 0, "id") or preset.model

    if not url:
        known = ", ".join(dict.fromkeys([DEEPSEEK, *routes.config.routes, *PRESETS]))
        raise Refusal(f"DSH has no route {provider}. Give --base-url and --model to add it, or pick from {known}.")
    if not model:
        raise Refusal("Give --model with that address, or name the --provider that it belongs to.")
    if not key_variable and catalog.built_in(provider):
        raise Refusal(f"DSH needs a key for a route named {provider}. Give --api-key-env, or another --provider.")
    if key_variable and origin(url) != origin(known_url) and not _key_may_move(key_variable, url, options, preset):
        raise Refusal(
            f"That address would be sent {key_variable}. Give --api-key-env to say which key it gets, or "
            "--model with no --provider for a new route that has none."
        )
    is_changed = present and (url, key_variable) != (present["baseURL"], present.get("apiKeyEnv"))
    if is_changed and (others := routes.shared_with(provider)):
        raise Refusal(f"The profile {others[0]} uses the route {provider} too. Give --provider another name.")

    entry = preset.entry(url, model, key_variable)
    # The models that it had stay, since a conversation or another profile may be on one.
    entry["models"] = models if model in by_id(models) else entry["models"] + models
    return model, entry


def _key_may_move(key_variable: str, url: str, options: RouteOptions, preset: Preset) -> bool:
    """A key goes to another server when the user names that key, with --api-key-env.

    A preset's own key also goes where the user names the preset, as `--provider bailian --base-url URL` does for
    another region, and to this machine.
    """
    if options.key_variable:
        return True
    return key_variable == preset.key_variable and (bool(options.provider) or on_this_machine(url))


def _replaces(present: Entry, options: RouteOptions, preset: Preset) -> bool:
    """Whether the options describe a new route under this name, which takes nothing from the present one.

    That matters once the route has a key that is not its preset's. Say that `bailian` was moved to acme.example, with
    ACME_KEY. Acme's key must not follow to another server, nor Bailian's go to Acme.
    """
    if not present or present.get("apiKeyEnv") == preset.key_variable:
        return False
    names_another_server = origin(options.base_url or present["baseURL"]) != origin(present["baseURL"])
    if not options.provider:
        # `--base-url URL --model M` is a server of its own, and only the name that we derived is the same.
        return names_another_server and bool(options.model)
    if not preset.base_url:
        # `--provider acme --base-url URL` moves Acme's route. There is no preset to go back to.
        return False
    if options.key_variable:
        # `--provider bailian --api-key-env BAILIAN_API_KEY` means Bailian itself again.
        return options.key_variable == preset.key_variable
    # So does `--provider bailian --base-url URL`, in another region.
    return names_another_server
