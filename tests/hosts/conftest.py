import os
import shutil
import tempfile
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

import pytest

from tests import pages, releases
from tests.hosts.looks import afresh
from tests.machine import Machine


def pytest_configure(config):
    config.addinivalue_line("markers", "one_host: it shows nothing that differs between releases of DSH")


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if not (item.get_closest_marker("one_host") and releases.OLDEST in item.name)]


@pytest.fixture(scope="session")
def scratch():
    """On the cache's disk, for hard links, and outside the temp folder, which DSH's sandbox leaves writable."""
    releases.CACHE.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=releases.CACHE, prefix="run-") as folder:
        yield Path(folder)


@pytest.fixture(scope="session")
def open_machine(scratch):
    """Machines share this worker's copy of a release, whose gate files are made stock again after each."""

    @cache
    def installation(version, slot):
        return releases.copy_of(version, scratch / f"{version} 安装 {slot}")

    @contextmanager
    def opened(version, slot="shared"):
        copy = installation(version, slot)
        with Machine(copy, Path(tempfile.mkdtemp(dir=scratch, prefix="用户 "))) as machine:
            machine.env["NODE_COMPILE_CACHE"] = str(scratch / "compiled")  # which saves about a tenth of each boot
            folders = machine.gate_folders()
            yield machine
        for folder in folders:
            folder.chmod(0o755)
            shutil.rmtree(folder)
            shutil.copytree(releases.release(version) / folder.relative_to(copy), folder, copy_function=os.link)

    return opened


@pytest.fixture
def machine_with(open_machine):
    with ExitStack() as stack:
        yield lambda version: stack.enter_context(open_machine(version))


@pytest.fixture
def oldest(machine_with):
    return machine_with(releases.OLDEST)


@pytest.fixture
def newest(machine_with):
    return machine_with(releases.NEWEST)


@pytest.fixture(params=[releases.OLDEST, releases.NEWEST])
def machine(request, machine_with):
    return machine_with(request.param)


@pytest.fixture(params=releases.VERSIONS)
def each_release(request, machine_with):
    return machine_with(request.param)


@pytest.fixture
def dsh(booted):
    """The running DSH that a file's tests share, which the file sets up as `booted`."""
    return afresh(booted)


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium") and not os.environ.get("CI"):
        pytest.skip("chromium is not on PATH")
    with pages.open_chromium("--disable-partial-raster") as chromium:  # so that a page always has the same pixels
        yield chromium
