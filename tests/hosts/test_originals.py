"""What is kept of a paste: each test opens the files on the disk."""

import hashlib
import io
import os
from pathlib import Path

import pytest
from PIL import ExifTags, Image, ImageCms, ImageOps, ImageSequence, PngImagePlugin

from dsh_patcher.waiting import wait_for
from tests.hosts.looks import encoded, noise, paste
from tests.machine import oldest_and_newest, write

SECRET = b"48.8584N-2.2945E"
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
WIDE = noise((60, 8)).resize((8100, 600), Image.Resampling.NEAREST)  # every DSH scales it


def exif(orientation=1):
    data = Image.Exif()
    data[ExifTags.Base.Orientation] = orientation
    data.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = SECRET.decode()
    return data


def png_text(text):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("Creation Time", text)
    chunks.add(b"prVt", text.encode())
    return chunks


def marked_images():
    tagged = {"icc_profile": PROFILE, "xmp": SECRET}
    second_photo = encoded(WIDE.resize((81, 6)), "JPEG", exif=exif())
    photo = encoded(WIDE, "JPEG", exif=exif(6), comment=SECRET, progressive=True, **tagged)
    iptc = b"\xff\xed\x00\x20Photoshop 3.0\x00" + SECRET
    frames = [Image.new("RGB", (70, 70), colour) for colour in ("navy", "gold")]
    grain = [ImageOps.colorize(noise((40, 30)).convert("L"), "black", colour) for colour in ("red", "lime", "blue")]
    return [
        ("jpeg", photo[:2] + iptc + photo[2:] + second_photo),
        ("jpeg", encoded(WIDE, "JPEG", exif=exif(), restart_marker_rows=1)),
        ("png", encoded(WIDE, pnginfo=png_text(SECRET.decode()), exif=exif(), icc_profile=PROFILE) + SECRET),
        ("png", encoded(WIDE.resize((81, 60)), exif=exif(8))),
        ("webp", encoded(WIDE.resize((81, 60)), "WEBP", exif=exif(3), lossless=True, **tagged)),
        ("gif", encoded(frames[0], "GIF", comment=SECRET, save_all=True, append_images=frames[1:])),
        ("gif", encoded(grain[0], "GIF", comment=SECRET * 40, save_all=True, append_images=grain[1:], loop=2) + SECRET),
        ("webp", encoded(grain[0], "WEBP", exif=exif(), save_all=True, append_images=grain[1:], xmp=SECRET + b"!")),
        ("png", encoded(grain[0], exif=exif(6), save_all=True, append_images=grain[1:])),
    ]


def content(data):
    """All that an original may keep."""
    image = Image.open(io.BytesIO(data))
    frames = [ImageOps.exif_transpose(frame).convert("RGB").tobytes() for frame in ImageSequence.Iterator(image)]
    return image.format, image.info.get("icc_profile"), hashlib.sha256(b"".join(frames)).hexdigest()


@pytest.fixture(scope="module", params=oldest_and_newest("originals"))
def booted(request, open_machine):
    with open_machine(request.param) as machine:
        machine.add_route()
        machine.install()
        machine.originals = machine.home.root / "dsh-patcher/originals"
        for index, (_, data) in enumerate(marked_images()):  # as 0.2.0 stored them
            write(machine.originals / f"sha256-{index}", data)
        write(machine.originals / "sha256-damaged", marked_images()[1][1][:200])
        machine.boot()
        yield machine


def as_file(chat):
    chat.result = chat.call(image_path="latest", as_file=True)
    return Path(chat.result.splitlines()[-1]).read_bytes()


def test_what_the_last_release_kept_loses_its_metadata_and_nothing_else(dsh):
    wait_for(lambda: all(path.suffix == ".clean" for path in dsh.originals.iterdir()), 30, "the old originals")
    assert (dsh.originals / "sha256-damaged.clean").read_bytes() == b""
    for index, (kind, data) in enumerate(marked_images()):
        (kept,) = [path.read_bytes() for path in dsh.originals.glob(f"sha256-{index}.*")]
        assert SECRET in data and SECRET not in kept and content(kept) == content(data), kind
        assert len(kept) < len(data), kind


def test_a_paste_keeps_its_pixels_orientation_and_profile_only(dsh):
    chat = dsh.chat()
    for kind, data in marked_images():
        paste(chat, data, kind)
        assert not any(SECRET in path.read_bytes() for path in dsh.originals.iterdir()), kind
        file = as_file(chat)
        assert SECRET not in file and content(file) == content(data) and "original" not in chat.result, kind


def test_the_same_pixels_pasted_again_keep_their_original_and_its_loss_is_said(dsh):
    image, chat = WIDE.rotate(180), dsh.chat()
    paste(chat, first := encoded(image, pnginfo=png_text("Monday")))
    paste(dsh.chat(), encoded(image, pnginfo=png_text("Tuesday"), compress_level=1))
    assert content(as_file(chat)) == content(first)
    for original in dsh.originals.iterdir():
        original.unlink()
    assert Image.open(io.BytesIO(as_file(chat))).width < 8100 and "scaled" in chat.result


def test_only_the_newest_originals_are_kept_up_to_their_limit(dsh):
    oldest = write(dsh.originals / "sha256-old.clean", b"")
    os.truncate(oldest, 500_000_000)
    os.utime(oldest, (0, 0))
    paste(chat := dsh.chat(), data := encoded(ImageOps.mirror(WIDE)))
    assert not oldest.exists() and as_file(chat) == data


def test_a_file_is_never_another_paste_that_dsh_stored_as_the_same_image(dsh):
    first, chat = Image.new("RGB", (70, 70), "red"), dsh.chat()
    ours, theirs = (
        encoded(first, "GIF", save_all=True, append_images=[Image.new("RGB", (70, 70), colour)])
        for colour in ("blue", "green")
    )
    paste(chat, ours, "gif")
    paste(dsh.chat(), theirs, "gif")
    file = content(as_file(chat))
    assert file != content(theirs) and (file == content(ours) or "No original" in chat.result)
