"""The folders show the design only while imports point one way."""

import re

from tests.releases import ROOT

COMMAND_TOP_DOWN = [
    "__main__",
    "cli",
    "commands",
    "match",
    "evaluation",
    "restart",
    "rehearsal",
    "lifecycle",
    "site",
    "route",
    "profile",
    "gates",
    "dsh",
    "files",
]
PLUGIN_TOP_DOWN = ["index", "page", "status", "tool", "paste", "model", "images", "measure", "consent", "host"]
COMMAND, PLUGIN = ROOT / "dsh_patcher", ROOT / "vision/lib"


def part_of(path, root):
    return path.relative_to(root).parts[0].partition(".")[0]


def command_imports():
    for path in COMMAND.rglob("*.py"):
        for imported in re.findall(r"from dsh_patcher(?:\.| import )(\w+)", path.read_text("utf-8")):
            if imported in COMMAND_TOP_DOWN:
                yield part_of(path, COMMAND), imported


def plugin_imports():
    for path in PLUGIN.rglob("*.js"):
        for imported in re.findall(r"(?:from |import\()'(\.[^']+)'", path.read_text("utf-8")):
            yield part_of(path, PLUGIN), part_of((path.parent / imported).resolve(), PLUGIN)


def pointing_up(imports, order):
    return {(part, imported) for part, imported in imports if part not in order[: order.index(imported) + 1]}


def test_the_commands_imports_point_down():
    imports = set(command_imports())
    assert ("profile", "files") in imports
    assert not pointing_up(imports, COMMAND_TOP_DOWN)
    assert ("restart", "rehearsal") not in imports


def test_the_plugins_imports_point_down():
    imports = set(plugin_imports())
    assert ("tool", "model") in imports
    assert not pointing_up(imports, PLUGIN_TOP_DOWN)


def test_no_two_modules_of_the_plugin_share_a_name():
    names = [path.name for path in PLUGIN.rglob("*.js") if path.name != "index.js"]
    assert not {name for name in names if names.count(name) > 1}
