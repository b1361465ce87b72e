"""Image files: photos, depth images, multi-page TIFF and animations."""

import math
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath

import cv2
import numpy as np
import PIL.Image
import PIL.ImageFile
import PIL.ImageOps
import PIL.ImageSequence

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Image
from eyeline.utils.files import IMAGE_SUFFIXES

MAX_PIXEL_COUNT = 120_000_000
"""Over what a medium-format camera takes."""
MAX_SIDE_PX = 32_000
"""OpenCV's warps address pixels with 16 bits."""
BACKGROUND_RGBA = (128, 128, 128, 255)
MULTI_FRAME_FORMATS = ("TIFF", "WEBP", "PNG", "AVIF")
"""The further images in a JPEG or HEIC file are previews, gain maps or depth maps."""
MULTI_FRAME_SUFFIXES = (".tif", ".tiff", ".webp", ".png", ".avif")
TIFF_SUBFILE_TYPE_TAG = 254
TIFF_PREVIEW_OR_MASK = 0b101


def is_image(path: PurePath) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def list_images(directory: Path) -> list[Path]:
    """Return a directory's images, with frame2 before frame10."""
    images = [
        path for path in directory.iterdir() if is_image(path) and path.is_file() and not path.name.startswith(".")
    ]
    if not images:
        raise EyelineError(f"{directory} holds no images or videos")
    return sorted(images, key=get_natural_sort_key)


def read_image(path: Path) -> Image:
    """Return the first frame, upright as its EXIF orientation says."""
    with _open_image(path) as stored:
        if stored.format in ("PNG", "TIFF") and stored.mode == "RGB" and ";16" in str(stored.tile[0].args):
            # Pillow keeps only the high byte of 16-bit color.
            return convert_to_rgb8(_decode_with_opencv(path, cv2.IMREAD_COLOR_RGB | cv2.IMREAD_ANYDEPTH))
        return _convert_frame(stored)


def count_frames(path: Path) -> int:
    """Return the number of pages or animation frames."""
    if path.suffix.lower() not in MULTI_FRAME_SUFFIXES:
        return 1
    with _open_image(path) as stored:
        if stored.format == "TIFF":
            return max(sum(1 for _ in _iterate_frames(stored)), 1)
        return getattr(stored, "n_frames", 1) if stored.format in MULTI_FRAME_FORMATS else 1


def read_frames(path: Path) -> Iterator[tuple[float, Image]]:
    """Yield each page or animation frame with its time in seconds, which is NaN if the file has none."""
    time_s = 0.0
    with _open_image(path) as stored:
        for frame in _iterate_frames(stored):
            _check_size(path, frame)
            rgb = _convert_frame(frame)
            duration_ms = frame.info.get("duration") or math.nan
            yield math.nan if math.isnan(duration_ms) and not time_s else time_s, rgb
            time_s += duration_ms / 1000


def convert_to_rgb8(pixels: Image) -> Image:
    """Return one or three channels of any depth as 8-bit RGB.

    Infrared and machine-vision cameras fill only 10 or 12 of their 16 bits, so such images are brightened.
    """
    if pixels.dtype != np.uint8:
        pixels = np.nan_to_num(pixels)
        bright_level = np.quantile(pixels[::4, ::4], 0.995)
        white_level = 1 if pixels.dtype.kind == "f" and bright_level <= 1 else np.clip(2 * bright_level, 256, 65536)
        pixels = np.clip(pixels * np.float32(256 / white_level), 0, 255).astype(np.uint8)
    return pixels if pixels.ndim == 3 else np.repeat(pixels[..., None], 3, axis=-1)


def read_depth(path: Path) -> Image:
    """Return the stored values. Three equal channels count as one."""
    with _open_image(path) as stored:
        if stored.format == "PPM" and stored.mode.startswith("I"):
            # Pillow widens 16-bit PGM to 32 bits and rescales it by its maximum value.
            return _decode_with_opencv(path, cv2.IMREAD_UNCHANGED)
        values = np.asarray(stored.convert("RGB") if stored.mode in ("P", "RGBA") else stored)
    return values[..., 0] if values.ndim == 3 and (values == values[..., :1]).all() else values


def is_sixteen_bit(path: Path) -> bool:
    with _open_image(path) as stored:
        return stored.mode.startswith("I")


def get_natural_sort_key(path: Path) -> tuple[list[str | int], str]:
    parts = re.split(r"([0-9]+)", path.stem.casefold())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)], path.name


def _iterate_frames(stored: PIL.Image.Image) -> Iterator[PIL.Image.Image]:
    for frame in PIL.ImageSequence.Iterator(stored):
        if not getattr(frame, "tag_v2", {}).get(TIFF_SUBFILE_TYPE_TAG, 0) & TIFF_PREVIEW_OR_MASK:
            yield frame


def _convert_frame(frame: PIL.Image.Image) -> Image:
    image = PIL.ImageOps.exif_transpose(frame)
    if image.mode.startswith(("I", "F")):
        return convert_to_rgb8(np.asarray(image))
    if image.has_transparency_data:  # What lies under a transparent pixel was never meant to be seen.
        image = PIL.Image.alpha_composite(PIL.Image.new("RGBA", image.size, BACKGROUND_RGBA), image.convert("RGBA"))
    return np.array(image.convert("RGB"))


def _decode_with_opencv(path: Path, flags: int) -> Image:
    pixels = cv2.imdecode(np.fromfile(path, np.uint8), flags)
    if pixels is None:
        raise ValueError("it is truncated or damaged")
    return pixels


def _check_size(path: Path, image: PIL.Image.Image) -> None:
    if image.width * image.height > MAX_PIXEL_COUNT or max(image.size) > MAX_SIDE_PX:
        raise _create_size_error(path)


def _create_size_error(path: Path) -> EyelineError:
    return EyelineError(
        f"{path} is too large: an image may have {MAX_PIXEL_COUNT // 10**6} megapixels, and {MAX_SIDE_PX} pixels a side"
    )


@contextmanager
def _open_image(path: Path) -> Iterator[PIL.ImageFile.ImageFile]:
    if path.suffix.lower() in (".heic", ".heif"):
        import pillow_heif

        pillow_heif.register_heif_opener()
    try:
        with warnings.catch_warnings(action="ignore", category=PIL.Image.DecompressionBombWarning):
            stored = PIL.Image.open(path)
        with stored:
            _check_size(path, stored)
            yield stored
    except PIL.Image.DecompressionBombError as error:
        raise _create_size_error(path) from error
    except PIL.UnidentifiedImageError as error:
        raise EyelineError(f"{path} is not an image in a format that Eyeline reads") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise EyelineError(f"{path} cannot be read: {error}") from error
