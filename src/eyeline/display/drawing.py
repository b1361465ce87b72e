"""Ink, sub-pixel coordinates and text, for everything that is drawn on a picture."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw
import PIL.ImageFont

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Image, Pixels
from eyeline.utils.files import write_atomically

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")
Colour = tuple[int, int, int]
INK, PAPER = (16, 18, 24), (245, 245, 245)
SHIFT = 4
"""Bits of sub-pixel precision, without which arrows shimmer."""


def check_picture_name(path: Path) -> None:
    if path.suffix.lower() not in PICTURE_SUFFIXES:
        raise EyelineError(f"{path}: a picture's name must end in .png or .jpg")


def save_picture(rgb: Image, path: Path) -> None:
    with write_atomically(path) as temporary:
        PIL.Image.fromarray(rgb).save(temporary, quality=92)


def fixed(pixels: Pixels) -> Image:
    return np.round(pixels * 2**SHIFT).astype(np.int32)


@lru_cache(maxsize=256)
def label(text: str, size: int, colour: Colour) -> Image:
    font = PIL.ImageFont.load_default(size)
    width, height = round(font.getlength(text) + 0.9 * size), round(1.4 * size)
    tag = PIL.Image.new("RGBA", (width, height))
    pen = PIL.ImageDraw.Draw(tag)
    pen.rounded_rectangle((0, 0, width - 1, height - 1), size // 3, (*INK, 200))
    pen.text((width / 2, height / 2), text, colour, font, anchor="mm")
    return np.array(tag)


def paste(canvas: Image, tag: Image, left: float, top: float) -> None:
    height, width = tag.shape[:2]
    column, row = (
        round(np.clip(at, 0, max(room, 0)))
        for at, room in ((left, canvas.shape[1] - width), (top, canvas.shape[0] - height))
    )
    region = canvas[row : row + height, column : column + width]
    tag = tag[: region.shape[0], : region.shape[1]]
    region[:] = region + (tag[..., :3].astype(float) - region) * tag[..., 3:] / 255
