"""Which profiles of a home have the plugin, and which of them `install` set up."""

from contextlib import suppress

from dsh_patcher.dsh.home import Home
from dsh_patcher.profile import plugin, stored
from dsh_patcher.profile.config import Config
from dsh_patcher.profile.stored import Choices
from dsh_patcher.refusal import Refusal


def with_plugin(home: Home) -> list[Home]:
    """Every profile of the home that has stored choices or mounts the plugin, whoever added it."""
    profiles = home.installed_profiles()
    for folder in sorted(home.root.glob("profiles/*/")):
        profile = Home(home.root, folder.name)
        if profile not in profiles and folder != home.plugin_dir.parent and _mounts_plugin(profile):
            profiles.append(profile)
    return profiles


def other_installs(home: Home) -> list[Home]:
    """The other profiles that `install` keeps up to date, and that keep DSH's files patched."""
    return [other for other in home.other_profiles() if not _was_uninstalled(other)]


def _mounts_plugin(profile: Home) -> bool:
    with suppress(Refusal, OSError):  # DSH cannot start a profile whose config cannot be read
        return plugin.is_mounted(Config(profile))
    return False


def _was_uninstalled(profile: Home) -> bool:
    with suppress(Refusal):  # a damaged file is reported by the command that needs it
        return stored.load(profile.choices, Choices).uninstalled
    return False
