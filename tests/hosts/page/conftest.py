import pytest

from tests import releases
from tests.machine import write


def pytest_configure(config):
    config.addinivalue_line("markers", "one_host: it shows nothing that differs between releases of DSH")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not (item.get_closest_marker("one_host") and releases.OLDEST in item.name)]


@pytest.fixture
def dsh(shared_tab):
    """The machine behind a file's shared_tab. What a test changes in it is put back."""
    machine = shared_tab.machine
    choices, script = machine.home.choices.read_bytes(), machine.vision.script
    yield machine
    write(machine.home.choices, choices)
    machine.vision.script = script


@pytest.fixture
def tab(shared_tab, dsh):
    """The shared page, on a new conversation."""
    shared_tab.new_conversation()
    yield shared_tab
    errors, shared_tab.errors = shared_tab.errors, []
    assert errors == []
