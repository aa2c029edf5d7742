"""The route for a profile that has no stored choice. It is inherited, since a default could turn local into cloud."""

from dsh_patcher.dsh.home import PLUGIN
from dsh_patcher.gates import patches
from dsh_patcher.profile import plugin, stored
from dsh_patcher.profile.stored import Choices
from dsh_patcher.refusal import Refusal
from dsh_patcher.route.addresses import on_this_machine
from dsh_patcher.route.catalog import Catalog
from dsh_patcher.route.routes import Routes, left_behind


def inherited_choice(catalog: Catalog, routes: Routes) -> Choices:
    """Blank in a home where nothing was chosen. Where the choice is in doubt, it refuses and asks the user."""
    home = routes.config.home
    others = [stored.load(other.choices, Choices) for other in home.other_profiles()]
    ours = {name: entry for name in routes.config.routes if (entry := routes.our_entry(name))}
    if _was_lost(catalog, routes, is_only_profile=not others):
        if len(ours) != 1 or not all(on_this_machine(entry["baseURL"]) for entry in ours.values()):
            raise _ask(f"{home.choices} is gone, and it held where your images go")
    elif chosen := [choices for choices in others if choices.provider]:
        return _of_other_profiles(chosen, catalog, routes)
    if len(ours) > 1:
        raise _ask(f"We wrote the routes {' and '.join(ours)}, and none is chosen")
    return next((Choices(name, entry["models"][0]["id"]) for name, entry in ours.items()), Choices())


def _was_lost(catalog: Catalog, routes: Routes, is_only_profile: bool) -> bool:
    """Whether this profile had a choices file. The row and the patches are written after it, so either shows that."""
    home = routes.config.home
    if not (home.record.exists() or (home.plugin_dir / "package.json").exists()):
        return False
    if not is_only_profile:
        return plugin.has_row(routes.config)
    layers = home.root.glob("profiles/*/cordis.patch.yml")
    return any(PLUGIN.encode() in layer.read_bytes() for layer in layers) or patches.has_traces(catalog.host)


def _of_other_profiles(chosen: list[Choices], catalog: Catalog, routes: Routes) -> Choices:
    provider, *others = sorted({each.provider for each in chosen})
    if others:
        raise _ask(f"Your other profiles send images to {' and '.join([provider, *others])}")
    if not (catalog.has(provider) or routes.our_entry(provider) or left_behind(routes.config, provider)):
        raise _ask(f"Your other profiles send images to {provider}, which this profile does not have")
    return Choices(provider, chosen[0].model, chosen[0].named)


def _ask(cause: str) -> Refusal:
    return Refusal(f"{cause}. Nothing was written. Run this again with --provider NAME, to say where they should go.")
