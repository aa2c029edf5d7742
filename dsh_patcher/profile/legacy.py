"""Reads and upgrades what earlier releases stored in a home."""

from typing import Any

from dsh_patcher.files.transaction import Plan
from dsh_patcher.files.yamledit import KeyPath, Receipt
from dsh_patcher.files.yamltree import dig
from dsh_patcher.profile.config import DEEPSEEK, KEYLESS_HEADERS, ROUTES, Config

_OLD_KEYLESS_HEADERS = {"Authorization": "Bearer unused"}


def upgrade_choices(choices: dict[str, Any]) -> dict[str, Any]:
    """0.1.0 had no `named`. It stored the provider `picked` in the page, and itself chose only DeepSeek's model."""
    if "named" in choices and not choices.get("picked"):
        return choices
    provider = choices.get("provider")
    return choices | {"named": bool(choices.get("named") or provider != DEEPSEEK or provider == choices.get("picked"))}


def upgrade_keyless_routes(plan: Plan, config: Config, recorded: list[dict[str, Any]]) -> None:
    """0.1.0's placeholder header overrides a key that the user enters later, so even an edited route loses it."""
    for written in [each for each in recorded if each["entry"].get("headers") == _OLD_KEYLESS_HEADERS]:
        # Both forms stay in the record, so the route is known as ours wherever this run is interrupted.
        upgraded = written | {"entry": written["entry"] | {"headers": KEYLESS_HEADERS}}
        if upgraded not in recorded:
            recorded.insert(recorded.index(written) + 1, upgraded)
        for file in config.by_precedence:
            path: KeyPath = [*(file.section_path(ROUTES) or []), "providers", written["name"], "headers"]
            headers = dig(file.data, *path)
            if isinstance(headers, dict) and headers.items() >= _OLD_KEYLESS_HEADERS.items():
                for name in KEYLESS_HEADERS.keys() - headers.keys():
                    file.add(plan, [*path, name], KEYLESS_HEADERS[name])
                file.remove(plan, [*path, "Authorization"], Receipt())
