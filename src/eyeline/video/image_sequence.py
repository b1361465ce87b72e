"""A directory of frames: its images, their depth images and their times."""

import logging
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import accumulate, filterfalse, pairwise
from pathlib import Path
from statistics import median_low

import numpy as np

from eyeline.errors import EyelineError
from eyeline.video.image_file import is_image, is_sixteen_bit, list_images

logger = logging.getLogger(__name__)
COLOR_DIRECTORY_NAMES = ("color", "colour", "rgb", "image", "images", "ir", "infrared")
DEPTH_DIRECTORY_NAMES = ("depth", "depths")
TIMESTAMP = re.compile(r"[0-9]+\.[0-9]+")
MAX_PAIRING_GAP_S = 0.02
TUM_UNIT_M = 1 / 5000
MIN_MAJORITY_FRACTION = 0.6


@dataclass(frozen=True)
class ImageSequence:
    images: list[Path] = field(default_factory=list)
    depths: dict[Path, Path] = field(default_factory=dict)
    """By color image."""
    positions: list[int] = field(default_factory=list)
    """Each image's distance from the first in frames, which counts those that its file name shows to be missing."""
    times_s: list[float] | None = None
    """From the first image, if the names are timestamps."""
    depth_unit_m: float | None = None


def find_subdirectory(directory: Path, names: tuple[str, ...]) -> Path | None:
    """Return the first of the subdirectories `names`, in any letter case, that holds an image."""
    subdirectories = {path.name.lower(): path for path in directory.iterdir() if path.is_dir()}
    candidates = (subdirectories[name] for name in names if name in subdirectories)
    return next((path for path in candidates if any(map(is_image, path.iterdir()))), None)


def read_directory(directory: Path, *, stills: bool) -> ImageSequence:
    color_directory = find_subdirectory(directory, COLOR_DIRECTORY_NAMES)
    depth_directory = find_subdirectory(directory, DEPTH_DIRECTORY_NAMES)
    if color_directory and depth_directory:
        images = list_images(color_directory)
        depths = list_images(depth_directory)
    else:
        has_own_images = any(map(is_image, directory.iterdir()))
        images = list_images(color_directory if color_directory and not has_own_images else directory)
        depths = [path for path in images if "depth" in path.name.lower() and is_sixteen_bit(path)]
        images = list(filterfalse(set(depths).__contains__, images))
        depths = list_images(depth_directory) if depth_directory else depths
        if not images:
            raise EyelineError(f"{directory} holds depth images, but no color or infrared ones")
    images = images if stills else _remove_unnumbered(images)
    is_timed = _has_timestamps(images)
    if is_timed:
        images.sort(key=lambda path: float(path.stem))
    pairs = _pair_by_time(images, depths) if is_timed and _has_timestamps(depths) else _pair_by_name(images, depths)
    if depths and not pairs:
        raise EyelineError(
            f"{directory}: none of the {len(images)} color and {len(depths)} depth images pair up by name or time,"
            f" such as {images[0].name} and {depths[0].name}"
        )
    if depths and (unpaired := [path.name for path in images if path not in pairs]):
        message = "%s: %d of %d color images have no depth image, first %s"
        logger.warning(message, directory, len(unpaired), len(images), unpaired[0])
    return ImageSequence(
        images,
        pairs,
        list(range(len(images))) if stills or is_timed else _compute_positions(images),
        [float(path.stem) - float(images[0].stem) for path in images] if is_timed else None,
        TUM_UNIT_M if is_timed and (directory / "depth.txt").is_file() else None,
    )


def _remove_unnumbered(images: list[Path]) -> list[Path]:
    """Leave out a cover.jpg among frames that are otherwise numbered alike."""
    patterns = {path: re.sub(r"\d+", "0", path.stem.casefold()) for path in images}
    usual_pattern, usual_count = Counter(patterns.values()).most_common(1)[0]
    unnumbered = [path for path in images if "0" not in patterns[path]]
    if not unnumbered or "0" not in usual_pattern or usual_count < MIN_MAJORITY_FRACTION * len(images):
        return images
    logger.warning("%s is left out, as the frames are numbered and it is not", ", ".join(map(str, unnumbered[:5])))
    return [path for path in images if "0" in patterns[path]]


def _compute_positions(images: list[Path]) -> list[int]:
    """Follow the one number that varies among the names. Its usual step is one frame, so 0, 10, 20 has no gap."""
    numbers = [list(map(int, re.findall(r"[0-9]+", path.stem))) for path in images]
    varying = [column for column in zip(*numbers, strict=False) if len(set(column)) > 1]
    steps = [later - earlier for earlier, later in pairwise(varying[0])] if len(varying) == 1 else []
    if not steps or min(steps) <= 0:
        return list(range(len(images)))
    usual_step = median_low(steps)
    return list(accumulate((max(round(step / usual_step), 1) for step in steps), initial=0))


def _has_timestamps(paths: list[Path]) -> bool:
    """Names such as 1.1 to 1.10 are counters, which their equal values reveal."""
    stems = [path.stem for path in paths]
    return bool(stems) and all(map(TIMESTAMP.fullmatch, stems)) and len(set(map(float, stems))) == len(stems)


def _pair_by_time(images: list[Path], depths: list[Path]) -> dict[Path, Path]:
    depths = sorted(depths, key=lambda path: float(path.stem))
    image_times_s, depth_times_s = (np.array([float(path.stem) for path in paths]) for paths in (images, depths))
    nearest = np.searchsorted((depth_times_s[1:] + depth_times_s[:-1]) / 2, image_times_s)
    is_close = np.abs(depth_times_s[nearest] - image_times_s) <= MAX_PAIRING_GAP_S
    return {
        image: depths[index] for image, index, is_paired in zip(images, nearest, is_close, strict=True) if is_paired
    }


def _pair_by_name(images: list[Path], depths: list[Path]) -> dict[Path, Path]:
    """Pair equal names or, failing that, names with equal numbers: color_7.jpg and depth_007.png."""
    for get_key in (lambda path: path.stem.casefold(), lambda path: tuple(map(int, re.findall(r"\d+", path.stem)))):
        depth_by_key = {get_key(path): path for path in depths}
        pairs = {path: depth_by_key[get_key(path)] for path in images if get_key(path) in depth_by_key}
        if pairs and len(depth_by_key) == len(depths) and len(set(pairs.values())) == len(pairs):
            return pairs
    return {}
