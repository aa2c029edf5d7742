"""The route options of one command line."""

import os
import re
from typing import NamedTuple

from dsh_patcher.route.addresses import origin


class RouteOptions(NamedTuple):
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
        if self.base_url is not None and (not origin(self.base_url) or re.search(r"[^!-~]|[@?#]", self.base_url)):
            raise ValueError("--base-url takes an http(s) address with no password or query. See --api-key-env.")
