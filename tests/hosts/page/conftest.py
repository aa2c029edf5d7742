import pytest

from tests.machine import write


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
