"""A source checkout of DSH, made of our own fixtures in the gates' shapes."""

import json
import re

from tests import releases
from tests.machine import write


def write_checkout(folder, fixture="gates.ts"):
    write(folder / "apps/cli/package.json", '{"name": "@deepseek-ai/dsh", "version": "0.0.0"}')
    text = (releases.ROOT / "tests/fixtures" / fixture).read_text("utf-8")
    _, *parts = re.split(r"^// file: (.+)\n", text, flags=re.M)
    for file, code in zip(parts[::2], parts[1::2], strict=True):
        package = file.partition("/")[0]
        write(folder / "packages/group" / file, code)
        manifest = json.dumps({"name": f"@deepseek-ai/dsh-{package}"})
        write(folder / "packages/group" / package / "package.json", manifest)
    return folder


def sources(checkout):
    return {path: path.read_bytes().decode() for path in checkout.glob("packages/*/*/*/*")}
