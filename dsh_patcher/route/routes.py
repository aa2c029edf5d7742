"""Adds and removes the routes that are ours. One is ours only while it is exactly as we wrote it."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from dsh_patcher.files.transaction import Plan
from dsh_patcher.files.yamledit import KeyPath, Receipt
from dsh_patcher.files.yamltree import JS_EXPRESSION, dig
from dsh_patcher.profile import stored
from dsh_patcher.profile.config import ROUTES, Config, ConfigFile
from dsh_patcher.profile.stored import Choices, Record
from dsh_patcher.refusal import Refusal


def left_behind(config: Config, provider: str) -> ConfigFile | None:
    """The file that holds a route which this profile loses, now that DSH keeps routes for each profile.

    DSH moves settings.yaml into the first profile that starts after the upgrade, and into no other.
    """
    if any(provider in layer.routes for layer in config.layers):
        return None
    if provider in config.settings.routes:
        return config.settings if config.home.other_profiles() else None
    with suppress(Refusal):  # DSH never reads the imported file again, so it may be broken
        if provider in config.imported.routes:
            layers = (other.profile_patch for other in config.of_other_profiles())
            return next((layer for layer in layers if provider in layer.routes), None)
    return None


@dataclass
class Routes:
    plan: Plan
    config: Config
    record: Record
    in_settings_file: bool = False  # where this release keeps routes

    def our_entry(self, provider: str) -> dict[str, Any] | None:
        """Our route as it stands or, if this profile lacks it, as we last wrote it."""
        if provider in self.config.routes:
            entry: dict[str, Any] = self.config.routes[provider]
            return entry if any(self._receipt(file, provider, entry) for file in self.config.by_precedence) else None
        written = [each for each in self.record.routes if each["name"] == provider]
        files = [self._name(file) for file in self.config.by_precedence]
        for_this_profile = [each for each in written if each["file"] in files]
        return (for_this_profile or written)[-1]["entry"] if written and not self._was_moved(provider) else None

    def _was_moved(self, provider: str) -> bool:
        """Whether the user gave it another address in another profile, perhaps a local one."""
        ours = [dig(each, "entry", "baseURL") for each in self.record.routes if each["name"] == provider]
        theirs = [dig(config.routes, provider, "baseURL") for config in self.config.of_other_profiles()]
        return any(address and address not in ours for address in theirs)

    def shared_with(self, provider: str) -> list[str]:
        """The other profiles that use this route through a file that all profiles read."""
        is_shared = provider in self.config.routes or self.in_settings_file
        if provider in self.config.profile_patch.routes or not is_shared:
            return []
        others = self.config.home.other_profiles()
        return [each.profile for each in others if stored.load(each.choices, Choices).provider == provider]

    def put(self, provider: str, entry: dict[str, Any]) -> None:
        # Later releases import settings.yaml into the one profile that boots first, so each needs its own copy.
        stays = self.in_settings_file or provider not in self.config.settings.routes
        if self.config.routes.get(provider) == entry and stays and not self._hides_a_row(provider, entry):
            return
        self._remove(provider)
        file, receipt = self._add(provider, entry)
        # If another route of ours created the parent keys, this one's receipt must be able to remove them too.
        beside = [self._receipt(file, name, its) for name, its in file.routes.items() if name != provider]
        receipt = min(filter(None, [receipt, *beside]), key=lambda each: each.kept)
        written = {"file": self._name(file), "name": provider, "entry": entry, **receipt._asdict()}
        self.record.routes = [*(each for each in self.record.routes if each != written), written]

    def carry_over(self, provider: str) -> None:
        """Copies in a route of the user's that an upgrade left behind. It stays theirs, so it is not recorded."""
        if not self.in_settings_file and (source := left_behind(self.config, provider)):
            self._add(provider, source.routes[provider], source.path)

    def _add(self, provider: str, entry: dict[str, Any], source: Path | None = None) -> tuple[ConfigFile, Receipt]:
        file = self._file_that_dsh_reads()
        section = file.section_path(ROUTES)
        if section or not file.is_layer:
            return file, file.add(self.plan, [*(section or [ROUTES]), "providers", provider], entry, source)
        row = {"id": ROUTES, "config": {"providers": {provider: entry}}}
        return file, file.add(self.plan, [len(file.data)], row, source)

    def remove_all(self) -> None:
        """Keeps only those that another profile sends images to, and those that the user chats on by default."""
        for provider in dict.fromkeys(written["name"] for written in reversed(self.record.routes)):
            if not self.config.serves_default_chat(provider) and not self.shared_with(provider):
                self._remove(provider)

    def _file_that_dsh_reads(self) -> ConfigFile:
        config = self.config
        if config.is_disabled(ROUTES):
            raise Refusal(f"The row {ROUTES}, which serves routes, is disabled in a cordis.patch.yml. Enable it.")
        if self.in_settings_file:
            moved = config.from_layers("settings")
            if (dig(moved, "path") or dig(moved, "dshHome")) and dig(moved, "path") != str(config.settings.path):
                raise Refusal("The row `settings` in a cordis.patch.yml moves settings.yaml. Give it an absolute path.")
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

    def _hides_a_row(self, provider: str, entry: dict[str, Any]) -> bool:
        """Whether our row now replaces one that the user has since written above it."""
        layer = self.config.profile_patch
        receipt = self._receipt(layer, provider, entry)
        only_ours = layer.routes == {provider: entry} and receipt is not None and receipt.kept == 0
        return only_ours and len(layer.section_paths(ROUTES)) > 1

    def _remove(self, provider: str) -> None:
        for file in self.config.by_precedence:
            self._remove_from(file, provider)
        with suppress(Refusal):  # DSH never reads this file again
            self._remove_from(self.config.imported, provider)

    def _remove_from(self, file: ConfigFile, provider: str) -> None:
        for section in reversed(file.section_paths(ROUTES)):
            path: KeyPath = [*section, "providers", provider]
            if receipt := self._receipt(file, provider, dig(file.data, *path)):
                file.remove(self.plan, path, receipt)

    def _receipt(self, file: ConfigFile, provider: str, entry: Any) -> Receipt | None:
        """How to remove this entry from this file. None if we did not write it."""
        for written in reversed(self.record.routes):
            if written["name"] == provider and written["entry"] == entry:
                from_settings = written["file"] == self._name(self.config.settings)
                if written["file"] == self._name(file) or (from_settings and file is self.config.imported):
                    return Receipt(written["kept"], written["replaced"])
                if from_settings and file is self.config.profile_patch:  # newer DSH imports it into the profile
                    return Receipt()
        return None

    def _name(self, file: ConfigFile) -> str:
        return os.path.relpath(file.path, self.config.home.root)
