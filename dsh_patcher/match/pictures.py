"""Arithmetic on pictures: reading the design, scoring a capture against it, and drawing the two side by side."""

import base64
import io
import zlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image, ImageChops, ImageCms, ImageDraw, ImageFilter, ImageOps, ImageStat, JpegImagePlugin

from dsh_patcher.refusal import Refusal

MAX_PIXELS = 64_000_000
_MARK = "#e6007e"
_BLUR = ImageFilter.BoxBlur(2)


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    def times(self, factor: float) -> "Box":
        return Box(*(round(side * factor) for side in self))

    def moved(self, right: float, down: float) -> "Box":
        return self._replace(x=self.x + right, y=self.y + down)

    @property
    def corners(self) -> tuple[float, float, float, float]:
        return self.x, self.y, self.x + self.width, self.y + self.height

    def overlap(self, other: "Box") -> float:
        """The share of this box that the other covers."""
        width = max(0, min(self.x + self.width, other.x + other.width) - max(self.x, other.x))
        height = max(0, min(self.y + self.height, other.y + other.height) - max(self.y, other.y))
        return width * height / (self.width * self.height or 1)


def decode(file: bytes) -> Image.Image:
    return Image.open(io.BytesIO(file)).convert("RGB")


def read_design(path: Path) -> Image.Image:
    """The design as a browser shows it: upright, in sRGB, and on white."""
    try:
        image: Image.Image = Image.open(path, formats=("PNG", "JPEG", "WEBP"))
        if image.width * image.height > MAX_PIXELS:
            raise Image.DecompressionBombError
        profile, image = image.info.get("icc_profile"), ImageOps.exif_transpose(image)
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
        if profile and image.mode == "RGB":
            ImageCms.profileToProfile(image, io.BytesIO(profile), ImageCms.createProfile("sRGB"), inPlace=True)
        return image.convert("RGB")
    except Image.DecompressionBombError:
        raise Refusal(f"{path} has over {MAX_PIXELS // 10**6} megapixels. Export it at a smaller scale.") from None
    except (OSError, ImageCms.PyCMSError):
        raise Refusal(f"{path} cannot be read as a PNG, JPEG or WebP picture. Export the design as a PNG.") from None


def jpeg_settings(path: Path) -> dict[str, Any]:
    """How a JPEG was compressed, as options for saving another. Empty for any other picture."""
    with Image.open(path) as image:
        if not isinstance(image, JpegImagePlugin.JpegImageFile):
            return {}
        return {"qtables": image.quantization, "subsampling": JpegImagePlugin.get_sampling(image)}


def compressed(image: Image.Image, settings: dict[str, Any]) -> Image.Image:
    image.save(jpeg := io.BytesIO(), "JPEG", **settings)
    return decode(jpeg.getvalue())


def grey(image: Image.Image, scale: float) -> str:
    """A picture's brightness, deflated and in base64, slightly blurred, with one byte to a CSS pixel."""
    size = round(image.width / scale), round(image.height / scale)
    small = image.convert("L").resize(size, Image.Resampling.BOX).filter(ImageFilter.BoxBlur(0.5))
    return base64.b64encode(zlib.compress(small.tobytes(), 1)).decode()


def error(first: Image.Image, second: Image.Image, mask: Image.Image | None = None) -> float:
    """The squared difference, 0 only for equal pictures. Most of it is taken after a blur, which hides JPEG noise."""
    sharp = ImageChops.difference(first, second)
    soft = ImageChops.difference(first.filter(_BLUR), second.filter(_BLUR))
    return sum(ImageStat.Stat(soft, mask).sum2) + sum(ImageStat.Stat(sharp, mask).sum2) / 50


def changed_area(first: Image.Image, second: Image.Image) -> Image.Image:
    """A mask of where two pictures differ, grown a little because JPEG smears colour."""
    changed = ImageChops.difference(first, second).point(lambda level: 255 * (level > 0))
    return changed.convert("L").filter(_BLUR).point(lambda level: 255 * (level > 0))


def share_left(before: Image.Image, after: Image.Image, wanted: Image.Image) -> float:
    """How much of the error an edit left, in the pixels that it changed."""
    mask = changed_area(before, after)
    was = error(before, wanted, mask)
    return error(after, wanted, mask) / was if was else 1


def is_clearly_closer(first: Image.Image, second: Image.Image, wanted: Image.Image) -> bool:
    """Whether, of the pixels in which two pictures differ, the first has clearly more right."""
    mask = ImageChops.difference(first, second).convert("L").point(lambda level: 255 * (level > 16))
    right = [sum(ImageChops.difference(each, wanted).convert("L").histogram(mask)[:8]) for each in (first, second)]
    return right[0] > 1.25 * right[1]


def first_unequal(first: Image.Image, second: Image.Image, is_exact: bool, rows: int) -> Box | None:
    """The box of the unequal pixels in the first rows that have any. The shorter picture ends in black."""
    first, second = (each.crop((0, 0, first.width, max(first.height, second.height))) for each in (first, second))
    if is_exact:
        difference, noise = ImageChops.difference(first, second), 2
    else:  # in a JPEG, only the largest differences in blurred brightness are real
        difference = ImageChops.difference(*(image.convert("L").filter(_BLUR) for image in (first, second)))
        noise = max(3, round(0.7 * max(level for level, count in enumerate(difference.histogram()) if count)))
    unequal = difference.point(lambda level: 255 * (level > noise))
    if not (whole := unequal.getbbox()):
        return None
    left, _, right, height = unequal.crop((0, whole[1], unequal.width, whole[1] + rows)).getbbox() or whole
    return Box(left, whole[1], right - left, height)


def side_by_side(
    page: Image.Image, design: Image.Image, places: Sequence[Sequence[list[int]]], scale: float
) -> Image.Image:
    """The page on the left and the design on the right, with each place boxed and numbered on both."""
    right = page.width + round(24 * scale)
    sheet = Image.new("RGB", (right + design.width, max(page.height, design.height)), "#808080")
    sheet.paste(page)
    sheet.paste(design, (right, 0))
    pen, size = ImageDraw.Draw(sheet), round(22 * scale)
    for number, (on_page, on_design) in enumerate(places, 1):
        for left, top, width, height in (on_page, [on_design[0] + right, *on_design[1:]]):
            frame = (left - size / 3, top - size / 3, left + width + size / 3, top + height + size / 3)
            pen.rectangle(frame, outline=_MARK, width=round(1.5 * scale))
            x, y = min(frame[2] + size / 2, sheet.width - size), max(frame[1], size / 2)
            pen.circle((x, y), size / 2, _MARK)
            pen.text((x, y), str(number), "white", font_size=size * 0.7, anchor="mm")
    return sheet
