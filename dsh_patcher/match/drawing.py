"""Draws the page as the design was drawn: at its width and scale, in a window of its height, with its kind of text."""

from dataclasses import dataclass
from typing import Any

from PIL import Image

from dsh_patcher.match.browser import Measurer, Tab
from dsh_patcher.match.pictures import Box, compressed, decode, error, grey, is_clearly_closer

USUAL_HEIGHT = 800
_DESKTOP_HEIGHTS = (USUAL_HEIGHT, 720, 900, 768, 1024, 1080, 1000, 960, 600)
_PHONE_HEIGHTS = (USUAL_HEIGHT, 844, 812, 667, 852, 932, 896, 720, 640, 600)


@dataclass
class Screenshot:
    png: bytes
    image: Image.Image
    like_design: Image.Image  # the same, compressed as the design was
    likeness: float  # the share of its words that the design has at this size; -1 if the two do not line up
    is_exact: bool  # whether a right page has the design's very pixels
    differences: list[dict[str, Any]]  # from the top down, in the pictures' own pixels

    @property
    def is_aligned(self) -> bool:
        return self.likeness >= 0

    @property
    def has_other_font(self) -> bool:
        return any(each["kind"] == "font" for each in self.differences)


@dataclass
class Drawing:
    tab: Tab
    design: Image.Image
    jpeg_settings: dict[str, Any]  # the design's
    measurer: Measurer
    _noted: bytes = b""

    def note_landmarks(self, png: bytes, image: Image.Image) -> None:
        """Has the page take its landmarks from this screenshot of its present state."""
        if png is not self._noted:
            self.tab.call("setPicture", "page", grey(image, self.tab.scale))
        self._noted = png

    def element_at(self, difference: dict[str, Any]) -> dict[str, Any]:
        """The `selector`, `text` and present `origin` of the element that best covers a difference."""
        return dict(self.tab.call("elementAt", Box(*difference["box"]).times(1 / self.tab.scale)))

    def capture(self) -> bytes:
        longest = 2 * round(self.design.height / self.tab.scale) + 4000  # some pages never end
        return self.tab.capture(Box(0, 0, self.tab.width, longest))

    def screenshot(self, png: bytes | None = None) -> Screenshot:
        like_design = image = decode(png := png or self.capture())
        if self.jpeg_settings:
            like_design = compressed(image.crop((0, 0, *self.design.size)), self.jpeg_settings)
        if image.size == self.design.size and like_design.tobytes() == self.design.tobytes():
            return Screenshot(png, image, like_design, likeness=1, is_exact=True, differences=[])
        comparison = self.measurer.compare(png)
        is_aligned = comparison["verdict"] != "unaligned" and abs(comparison["scale"] - 1) < 0.01
        real = [each for each in comparison["differences"] if not self._is_compression(each, image, like_design)]
        differences = sorted(real, key=lambda each: each["box"][1])
        if not is_aligned:  # all text may be of another size, which one edit can mend
            differences = [{"kind": "font", "box": (0, 0, *image.size), "otherBox": (0, 0, *self.design.size)}]
        is_exact = is_aligned and not comparison["approximate"]
        likeness = comparison["likeness"] if is_aligned else -1
        return Screenshot(png, image, like_design, likeness, is_exact, differences)

    def _is_compression(self, difference: dict[str, Any], image: Image.Image, like_design: Image.Image) -> bool:
        """Whether the design's compression alone makes a difference, as when it drains a thin line's colour."""
        if not self.jpeg_settings or difference["box"] != difference["otherBox"]:
            return False
        corners = Box(*difference["box"]).corners
        plain, alike = (error(each.crop(corners), self.design.crop(corners)) for each in (image, like_design))
        return alike < plain / 4

    def first_screenshot(self, height: int | None) -> Screenshot:
        """Takes the window height and the hinting that fit the design best, since a picture states neither."""
        tab, first_height, png = self.tab, self.tab.height, self.capture()
        tab.call("setPicture", "design", grey(self.design, tab.scale))
        self.note_landmarks(png, decode(png))
        tab.resize(height or self._best_height())
        hinted = self.screenshot(png if tab.height == first_height else None)
        if hinted.is_exact:
            return hinted
        tab.call("setHinting", False)
        top = decode(tab.capture(Box(0, 0, tab.width, 1200)))
        if is_clearly_closer(top, *(each.crop((0, 0, *top.size)) for each in (hinted.image, self.design))):
            return self.screenshot()
        tab.call("setHinting", True)
        return hinted

    def _best_height(self) -> int:
        def layout(height: int) -> tuple[float, int]:
            self.tab.resize(height)
            return self.tab.call("misfit"), self.tab.call("pageHeight")

        usual = USUAL_HEIGHT
        (misfit, length), (taller_misfit, taller_length) = layout(usual), layout(usual + 400)
        if (misfit, length) == (taller_misfit, taller_length):
            return usual
        design_length, growth = round(self.design.height / self.tab.scale), (taller_length - length) / 400
        heights = _PHONE_HEIGHTS if self.tab.width < 600 else _DESKTOP_HEIGHTS
        possible = [height for height in (*heights, min(design_length, 1440)) if height <= design_length]
        misfits = {height: layout(height)[0] for height in possible}
        # The height that gives the design's length might hide a wrong margin, so it counts only if everything fits.
        exact = round(usual + (design_length - length) / growth) if growth else usual
        if 300 <= exact <= 2400 and layout(exact)[0] < min(1, *misfits.values()):
            return exact
        return min(misfits, key=misfits.__getitem__)


def likely_widths(design_width: int) -> list[int]:
    """The design's width in CSS pixels at each usual scale, the likeliest first."""
    widths = [int(design_width / scale) for scale in (1, 2, 3, 1.5) if design_width % scale == 0]
    return sorted((width for width in widths if width >= min(320, design_width)), key=lambda width: width > 1920)
