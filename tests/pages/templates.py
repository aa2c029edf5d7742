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
# Pages that only the benchmark of `measure` uses.
FURTHER = {
    "cards": ("startbootstrap-sb-admin-2", "4.1.4", "cards.html"),
    "pricing": ("startbootstrap-modern-business", "5.0.7", "dist/pricing.html"),
    "personal": ("startbootstrap-personal", "1.0.1", "dist/resume.html"),
    "post": ("startbootstrap-blog-post", "5.0.9", "dist/index.html"),
    "item": ("startbootstrap-shop-item", "5.0.6", "dist/index.html"),
    "casual": ("startbootstrap-business-casual", "7.0.9", "dist/index.html"),
    "age": ("startbootstrap-new-age", "6.0.7", "dist/index.html"),
}
STILL = "*, ::before, ::after { transition: none !important; animation: none !important; caret-color: transparent }"


def path_of(name):
    """The template's HTML file. Nothing may edit its folder: take a copy."""
    package, version, page = (FURTHER | TEMPLATES)[name]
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
