"""Takes secrets out of what DSH printed, before any of it is shown."""

import re
from collections.abc import Mapping

LAUNCH_TOKEN = re.compile(r"(?<=[?&]token=)[^\s&)]+")
_SECRET_NAME = re.compile("KEY|PASSWORD|SECRET|TOKEN", re.I)


def redact(text: str, env: Mapping[str, str]) -> str:
    for name, value in env.items():
        if _SECRET_NAME.search(name) and len(value) > 3:
            text = text.replace(value, f"[{name}]")
    return LAUNCH_TOKEN.sub("[hidden]", text)


def why_it_stopped(log: str, env: Mapping[str, str]) -> str:
    """The line of a DSH log that best explains its end."""
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    errors = [line for line in lines if re.match(r"\[?\w*Error\b|dsh: (?!warning)", line)]
    return redact(next(iter(errors or lines[-1:]), "it printed nothing"), env)[:400]
