import os
import signal

import psutil
import pytest

from tests.machine import KEY
from tests.quick.desk import Desk


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """The command sees only this folder, this environment and this test's own processes."""
    folder = tmp_path / "user"
    desk = Desk(folder)
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in {"HOME": folder, "DSH_HOME": desk.home.root, "PATH": folder, "BAILIAN_API_KEY": KEY}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.chdir(folder)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr(psutil, "pids", lambda: [os.getpid(), *desk.pids])
    monkeypatch.setattr(signal, "signal", lambda *_: None)  # pytest keeps its own handlers
    monkeypatch.setattr(os, "fsync", lambda _: None)  # it would be most of each test's time
    return desk
