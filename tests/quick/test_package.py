"""vision/ as a package of its own."""

import json

from dsh_patcher import __version__
from tests.releases import ROOT

MANIFEST = json.loads((ROOT / "vision/package.json").read_bytes())


def test_the_plugin_has_the_commands_version():
    assert MANIFEST["version"] == __version__


def test_the_package_holds_every_file_that_its_manifest_names():
    named = [MANIFEST["main"], MANIFEST["exports"]["./client"], MANIFEST["dsh"]["bundle"]["patch"]]
    for path in named:
        assert (ROOT / "vision" / path).is_file() and path.split("/")[1] in MANIFEST["files"]
