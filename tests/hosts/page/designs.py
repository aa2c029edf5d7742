"""Pictures of a page, for the cards to measure."""

import random
import string

from PIL import Image, ImageDraw

from tests.hosts.looks import encoded


def article(size, lower_from=0, by=0, scale=1, banner=None):
    """Lines of words every 41 px, which from a height on lie lower. A banner is a red box."""
    image = Image.new("RGB", size, "white")
    draw, letters = ImageDraw.Draw(image), random.Random(1)
    for top in range(41, size[1] - 80, 41):
        words = " ".join("".join(letters.choices(string.ascii_uppercase, k=6)) for _ in range(size[0] // 160))
        y = top + by * (top >= lower_from)
        draw.text((40, y), words, "black", anchor="lt", font_size=20)
    if banner:
        draw.rectangle(banner, "red")
    return encoded(image.resize([scale * side for side in size], Image.Resampling.NEAREST))
