"""Published page templates from npm, opened in Chromium with no network."""

import shutil
from pathlib import Path

from tests import releases

HERE = Path(__file__).parent
# Each page: its package, the package's version, and its HTML file there.
TEMPLATES = {
    "creative": ("startbootstrap-creative", "7.0.7", "dist/index.html"),
    "admin": ("startbootstrap-sb-admin", "7.0.7", "dist/index.html"),
    "tabler": ("@tabler/core", "1.7.4", "dist/tabler.html"),
    "resume": ("startbootstrap-resume", "7.0.6", "dist/index.html"),
    "agency": ("startbootstrap-agency", "7.0.12", "dist/index.html"),
    "landing": ("startbootstrap-landing-page", "6.0.6", "dist/index.html"),
    "freelancer": ("startbootstrap-freelancer", "7.0.7", "dist/index.html"),
    "blog": ("startbootstrap-clean-blog", "6.0.9", "dist/index.html"),
    "grayscale": ("startbootstrap-grayscale", "7.0.6", "dist/index.html"),
    "shop": ("startbootstrap-shop-homepage", "5.0.6", "dist/index.html"),
}
TUNING = ["creative", "admin", "tabler"]
HELD_OUT = ["resume", "agency", "landing"]  # a page that a method is changed for moves to TUNING
STILL = "*, ::before, ::after { transition: none !important; animation: none !important; caret-color: transparent }"


def path_of(name):
    """The template's HTML file. Nothing may edit its folder: take a copy."""
    package, version, page = TEMPLATES[name]
    path = releases.npm_package(package, version) / page
    if name == "tabler":  # published as a stylesheet alone, so the markup is ours
        shutil.copyfile(HERE / "tabler.html", path)
    return path


def open_page(browser, path, width=1280, height=800, scale=1):
    """A new tab that shows this file, with animations off. Every request for anything but a file is aborted."""
    tab = browser.new_page(viewport={"width": width, "height": height}, device_scale_factor=scale)
    tab.route(lambda url: not url.startswith("file:"), lambda route: route.abort())
    tab.goto(path.as_uri())
    tab.add_style_tag(content=STILL)
    return tab
