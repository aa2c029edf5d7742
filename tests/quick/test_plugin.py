"""The plugin's logic, under Node's own test runner."""

from pathlib import Path

import pytest

from tests import releases


@pytest.mark.parametrize("file", sorted(Path(__file__).with_name("plugin").glob("*.test.js")), ids=lambda it: it.name)
def test_plugin(file):
    releases.sharp()
    assert "# fail 0" in releases.run(releases.tools(), "node", "--test", "--test-reporter=tap", file)
