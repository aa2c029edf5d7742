"""Pictures and colours: reading the design, and comparing pixels."""

import io
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms, ImageOps, JpegImagePlugin

from dsh_patcher.match import tolerances
from dsh_patcher.match.geometry import Rect
from dsh_patcher.refusal import Refusal

Array = NDArray[Any]
MAX_PIXELS = 64_000_000
_LARGE = 100_000  # px of area; a search for more is slow, so its expected place is tried first
_DETOUR = 0.5  # squared levels in each pixel, that a move of 1 px must gain
LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass
class Picture:
    pixels: Array  # RGB
    scale: float = 1  # pixels to a CSS pixel
    jpeg: dict[str, Any] = field(default_factory=dict)  # how it was compressed, as options for saving another

    @cached_property
    def at_1x(self) -> Array:
        size = [max(1, round(length / self.scale)) for length in self.pixels.shape[1::-1]]
        return cv2.resize(self.pixels, size, interpolation=cv2.INTER_AREA)

    @property
    def rect(self) -> Rect:
        return Rect(0, 0, *self.at_1x.shape[1::-1])

    def stroke_gap(self, first: Array, second: Array) -> float:
        """How far apart the colours of two thin strokes are, in levels."""
        return float(levels(first - second, tolerances.JPEG_HUE if self.jpeg else 1))


def read_design(path: Path) -> Picture:
    """The design as a browser shows it: upright, in sRGB, and on white."""
    try:
        image: Image.Image = Image.open(path, formats=("PNG", "JPEG", "WEBP"))
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        jpeg: dict[str, Any] = {}
        if isinstance(image, JpegImagePlugin.JpegImageFile):
            jpeg = {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}
        elif image.format == "WEBP" and b"VP8L" not in path.read_bytes():  # lossy, much as a JPEG is
            jpeg = {"quality": 85}
        return Picture(np.asarray(_in_srgb(ImageOps.exif_transpose(image))), jpeg=jpeg)
    except Image.DecompressionBombError:
        raise Refusal(f"{path} has over {MAX_PIXELS // 10**6} megapixels. Export it at a smaller scale.") from None
    except (OSError, ImageCms.PyCMSError):
        raise Refusal(f"{path} cannot be read as a PNG, JPEG or WebP picture. Export the design as a PNG.") from None


def _in_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    if image.mode == "I;16":
        image = image.point(lambda level: level / 257).convert("L")
    if image.has_transparency_data or image.mode == "P":
        opaque = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        image = opaque.convert("L" if image.mode == "LA" else "RGB")
    if profile:
        srgb = ImageCms.createProfile("sRGB")
        image = ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
    return image.convert("RGB")


def like_design(page: Picture, design: Picture) -> Picture:
    """A screenshot with the design's losses, so that they cancel."""
    if not design.jpeg:
        return page
    Image.fromarray(page.pixels).save(compressed := io.BytesIO(), "JPEG", **design.jpeg)
    return Picture(np.asarray(Image.open(compressed)), page.scale, design.jpeg)


def crop(pixels: Array, rect: Rect) -> Array:
    """As floats. Beyond the picture, its edge is repeated."""
    left, top, right, bottom = map(round, rect)
    if 0 <= top < bottom <= pixels.shape[0] and 0 <= left < right <= pixels.shape[1]:
        return np.asarray(pixels[top:bottom, left:right], np.float32)
    rows = np.arange(top, max(bottom, top + 1)).clip(0, pixels.shape[0] - 1)
    columns = np.arange(left, max(right, left + 1)).clip(0, pixels.shape[1] - 1)
    inside = pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return np.asarray(inside.take(rows - rows[0], 0).take(columns - columns[0], 1), np.float32)


def levels(difference: Array, hue: float = 1) -> Array:
    """The size of differences in colour: the largest channel, with the part that is not brightness weighted."""
    brightness = (difference @ LUMA)[..., None]
    return largest_channel(np.abs(brightness + hue * (difference - brightness)))


def largest_channel(pixels: Array) -> Array:
    """Many times quicker than numpy's max along the last axis."""
    return np.asarray(np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2]))


def main_colour(pixels: Array) -> Array:
    """The commonest colour, or the middle of the commonest shades."""
    colours = pixels.reshape(-1, 3)
    colours = colours[:: 1 + len(colours) // 20_011].astype(np.int32)
    bins = (colours // 4) @ (4096, 64, 1)
    commonest = colours[bins == np.bincount(bins).argmax()].mean(axis=0)
    return np.asarray(np.median(colours[largest_channel(np.abs(colours - commonest)) <= 4], axis=0))


def blended(colour: list[float], backdrop: Array) -> Array:
    """A colour with an alpha, as it shows."""
    return np.asarray(colour[3] * np.array(colour[:3]) + (1 - colour[3]) * backdrop)


def as_hex(colour: Array) -> str:
    return "#" + bytes(np.clip(np.round(colour), 0, 255).astype(np.uint8)).hex()


def spread(pixels: Array, size: int) -> Array:
    """The range of levels in a square around each pixel, in the channel where it is largest."""
    return largest_channel(cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((size, size))))


def unlike(first: Array, second: Array, tolerance: float | Array) -> Array:
    """Where one picture has a colour that the other does not have within a pixel."""
    near, beyond = np.ones((3, 3)), np.zeros_like(first)
    for one, other in ((first, second), (second, first)):
        outside = cv2.max(cv2.subtract(one, cv2.dilate(other, near)), cv2.subtract(cv2.erode(other, near), one))
        beyond = cv2.max(beyond, outside)
    return largest_channel(beyond) > tolerance


def find_same(source: Array, rect: Rect, target: Array, expected: Rect, reach: float) -> Rect | None:
    """Where the target has the pixels of a part of the source, at most `reach` from where they are expected."""
    rect = Rect(*map(round, rect))
    template = crop(source, rect.grown(1))
    window = rect.moved(round(expected.left - rect.left), round(expected.top - rect.top))
    contrast = max(np.ptp(channel) for channel in cv2.split(template))
    tolerance = float(np.clip(contrast / 4, tolerances.FILL, 48))
    strays = min(rect.grown(1).area / 100, 4 + (rect.width + rect.height) / 10)  # far fewer pixels than make an edge
    # Nearer places come first, since the next row may hold a twin.
    for distance in sorted({min(round(reach), each) for each in (0 if rect.area > _LARGE else 2, 2, 16, round(reach))}):
        found = window
        if distance:
            scores = cv2.matchTemplate(crop(target, window.grown(distance + 1)), template, cv2.TM_SQDIFF)
            across, down = cv2.minMaxLoc(scores / rect.grown(1).area + _detours(distance))[2]
            found = window.moved(across - distance, down - distance)
        there = crop(target, found.grown(1))
        tint = levels(np.subtract(cv2.mean(template), cv2.mean(there))[:3])
        if tint < tolerances.FILL + contrast / 25 and unlike(template, there, tolerance).sum() < strays:
            return found
    return None


def _detours(distance: int) -> Array:
    """Breaks ties in favour of the smaller move, since a straight line matches anywhere along itself."""
    steps = np.abs(np.arange(-distance, distance + 1, dtype=np.float32))
    return np.asarray(_DETOUR * (steps + steps[:, None]))
