"""Real pages for `measure` and `match`: published templates, rendered in Chromium with seeded defects."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

OFFLINE = "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"


@contextmanager
def open_chromium(*flags):
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=[*OFFLINE.split(), *flags])
