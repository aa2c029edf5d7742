"""Takes secrets out of what DSH printed, and out of the config that a trial start gets.

vision/lib/host/secrets.js hides by the same rules.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

LAUNCH_TOKEN = re.compile(r"(?<=[?&]token=)[^\s&)]+")
SECRET_VARIABLE = re.compile("KEY|PASSWORD|SECRET|TOKEN", re.I)  # DSH's own rule, for its agent's shell
_SECRET_FIELD = re.compile("(key|password|passphrase|secret|token|headers|env)$", re.I)

_LONG = 12  # this many characters of a key do not occur by chance
_WORD = re.compile(r"([A-Za-z_.-]*\d?|\d{1,5})(\.\d+)*")  # such as openai, lm-studio, llama3 or 4000
_LABEL = r"(?:(?:key|token|secret|password|credential|bearer)\b|密钥|令牌).{0,16}?"
# Keys that we were not told of: DSH quotes a bad value, and a key may be written straight into an address.
_LOOKS_LIKE_A_KEY = re.compile(
    r"(?:(?<=Bearer )|(?<=Basic )|(?<=[Kk]ey\":\")|(?<=[Kk]ey: )(?=\S*\d))\w[\w.+/=~-]{15,}"
    r"|\bsk-[\w-]*[A-Za-z0-9]{16}[\w.-]*"
    r"|(?<=://)[^\s/@]+(?=@)"
    r"|(?:(?<=[?&]token=)|(?<=[Kk]ey=))(?![/.~])[^\s&)]+",
    re.ASCII,
)


@dataclass(frozen=True)
class Secrets:
    """What a DSH uses as keys. profile/keys.py finds them."""

    values: Collection[str] = field(default=(), repr=False)
    variables: Collection[str] = ()  # those that routes name

    def withholds(self, variable: str, value: str) -> bool:
        """Whether a throwaway DSH must do without this variable."""
        is_named = variable in self.variables or bool(SECRET_VARIABLE.search(variable))
        return is_named or any(secret in value for secret in self.values if len(secret) >= _LONG)

    def hide(self, text: str) -> str:
        spans = [found.span() for found in _LOOKS_LIKE_A_KEY.finditer(text)]
        for secret in filter(None, self.values):
            spans += _long_parts(secret, text) if len(secret) >= _LONG else _mentions(secret, text)
        shown = list(text)
        for start, end in spans:
            shown[start:end] = "\0" * (end - start)
        return re.sub("\0+", "[hidden]", "".join(shown))


def _long_parts(secret: str, text: str) -> list[tuple[int, int]]:
    """A key may be quoted in part. An address counts only whole, since others begin in the same way."""
    length = len(secret) if "://" in secret else _LONG
    parts = {secret[at : at + length] for at in range(len(secret) - length + 1)}
    return [found.span() for part in parts if part in text for found in re.finditer(re.escape(part), text)]


def _mentions(secret: str, text: str) -> list[tuple[int, int]]:
    """Where a short key stands alone. An ordinary word counts only where the text calls it a key."""
    label = _LABEL if _WORD.fullmatch(secret) else ""
    alone = rf"(?<![\w/\\.-])({re.escape(secret)})(?![\w/\\-]|\.\w)"
    return [found.span(1) for found in re.finditer(label + alone, text, re.ASCII | re.I)]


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


def why_it_stopped(log: str) -> str:
    """The line of a DSH log to show for its end: the first error, or else the last line. Hide its keys first."""
    lines = [line.strip() for line in log.splitlines() if line.strip() and not line.strip().startswith("at ")]
    errors = [at for at, line in enumerate(lines) if re.match(r"\[?\w*Error\b|dsh: (?!warning)", line)]
    # Newer releases only count the failed plugins in that line, and give the causes under it.
    shown = lines[errors[0] :][: 6 if "did not activate" in lines[errors[0]] else 1] if errors else lines[-1:]
    return (" ".join(shown) or "it printed nothing")[:600]
