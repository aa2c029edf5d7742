"""Takes secrets out of what DSH printed, and out of the config that a trial start gets."""

import re
from collections.abc import Callable, Mapping
from typing import Any

LAUNCH_TOKEN = re.compile(r"(?<=[?&]token=)[^\s&)]+")
SECRET_VARIABLE = re.compile("KEY|PASSWORD|SECRET|TOKEN", re.I)  # DSH's own rule, for its agent's shell
_SECRET_FIELD = re.compile("(key|password|passphrase|secret|token|headers|env)$", re.I)
# DSH quotes a bad value, and a key may be written straight into a config or an address.
_LOOKS_LIKE_A_KEY = re.compile(r"((?<=Bearer )|(?<=Basic )|(?<=[Kk]ey: )|(?<=[Kk]ey\":\")|\b(?=sk-))[\w.+/=~-]{16,}")
_IN_AN_ADDRESS = re.compile(r"(?<=://)[^\s/@]+(?=@)|(?:(?<=[?&]token=)|(?<=[Kk]ey=))[^\s&)]+")


def redact(text: str, env: Mapping[str, str]) -> str:
    for name, value in env.items():
        if SECRET_VARIABLE.search(name) and len(value) > 3:
            text = text.replace(value, f"[{name}]")
    return _LOOKS_LIKE_A_KEY.sub("[hidden]", _IN_AN_ADDRESS.sub("[hidden]", text))


def mask_config(value: Any, hide: Callable[[str], str], is_secret: bool = False) -> Any:
    """A secret field's letters and digits are overwritten. It keeps its shape, so DSH validates it as it would."""
    if isinstance(value, dict):
        secret = {name: is_secret or bool(_SECRET_FIELD.search(str(name))) for name in value}
        return {name: mask_config(item, hide, secret[name]) for name, item in value.items()}
    if isinstance(value, list):
        return [mask_config(item, hide, is_secret) for item in value]
    if isinstance(value, str):
        return re.sub("[A-Za-z0-9]", "X", value) if is_secret else hide(value)
    return value


def why_it_stopped(log: str, env: Mapping[str, str]) -> str:
    """The line of a DSH log to show for its end: the first error, or else the last line."""
    lines = [line.strip() for line in log.splitlines() if line.strip() and not line.strip().startswith("at ")]
    errors = [at for at, line in enumerate(lines) if re.match(r"\[?\w*Error\b|dsh: (?!warning)", line)]
    # Newer releases only count the failed plugins in that line, and give the causes under it.
    shown = lines[errors[0] :][: 6 if "did not activate" in lines[errors[0]] else 1] if errors else lines[-1:]
    return redact(" ".join(shown) or "it printed nothing", env)[:600]
