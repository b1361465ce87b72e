"""The one image warp. A map is a 3x3 homography from a crop's pixels to the picture's."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats, Image, Pixels
from eyeline.geometry.planar import Picture, Planar, part_of


def transform(mapping: Floats, pixels: Pixels) -> Pixels:
    """Apply a homography to pixels."""
    mapped = pixels @ mapping[:, :2].T + mapping[:, 2]
    return mapped[..., :2] / mapped[..., 2:]


def square_map(centre: Pixels, side: float, angle_rad: float, size: int, mirror: bool = False) -> Floats:
    """Return the map of a `size` px crop that shows a square, turned clockwise by the angle."""
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    linear = np.array([[cos, -sin], [sin, cos]]) * (-1 if mirror else 1, 1) * side / size
    mapping = np.eye(3)
    mapping[:2, :2], mapping[:2, 2] = linear, centre - linear.sum(axis=1) * (size - 1) / 2
    return mapping


def window_map(window: Boxes, width: int, height: int) -> Floats:
    """Return the map of a crop that shows `window` and no more."""
    left, top, right, bottom = window.tolist()
    across, down = max(right - left, 0) / width, max(bottom - top, 0) / height
    return np.array([[across, 0, left + across / 2], [0, down, top + down / 2], [0, 0, 1]])


def pupils_map(pupils: Pixels, places: Pixels) -> Floats:
    """Return the map of the crop, shifted, turned and scaled, that shows two pupils at the given places in it."""
    (left, right), (left_place, right_place) = pupils @ (1, 1j), places @ (1, 1j)
    turn = (left - right) / (left_place - right_place)
    shift = left - turn * left_place
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag], [0, 0, 1]])


def warp(image: Picture, mapping: Floats, width: int, height: int) -> Image:
    """Return the crop that `mapping` describes: black outside the picture, and averaged where it shrinks."""
    outline = transform(mapping, _outline(width, height))
    step = int(math.sqrt(cv2.contourArea(outline.astype(np.float32)) / (width * height)) + 0.35)
    step -= step % 2 if step > 4 else 0
    if step > 1 or isinstance(image, Planar):
        # Bilinear sampling alone would skip pixels, and the aliasing would differ with a person's size.
        step = max(step, 1)
        left, top = np.maximum(outline.min(axis=0).astype(int) - step, 0).tolist()
        left, top = (left - left % 2, top - top % 2) if isinstance(image, Planar) else (left, top)
        right, bottom = np.minimum(outline.max(axis=0).astype(int) + 2 * step, image.shape[1::-1]).tolist()
        columns, rows, shift = (right - left) // step, (bottom - top) // step, (step - 1) / 2
        if min(columns, rows) > 0:
            image = part_of(image, left, top, columns, rows, step)
            mapping = np.array([[1, 0, -left - shift], [0, 1, -top - shift], [0, 0, step]]) @ mapping
    if isinstance(image, Planar):  # the crop lies outside it
        return np.zeros((height, width, 3), np.uint8)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    if mapping[2, 0] or mapping[2, 1]:
        return cv2.warpPerspective(image, mapping, (width, height), flags=flags)
    return cv2.warpAffine(image, mapping[:2] / mapping[2, 2], (width, height), flags=flags)


@lru_cache(maxsize=256)
def _outline(width: int, height: int) -> Pixels:
    return boxes.corners(np.array([0.0, 0, width, height])) - 0.5


@dataclass(frozen=True, eq=False)
class Whole:
    """A patch that is all of the picture."""

    pixels: Picture

    def cut(self, mapping: Floats, width: int, height: int) -> Image:
        return warp(self.pixels, mapping, width, height)


@dataclass(frozen=True, eq=False)
class Patch:
    """Pixels that show `window` of a picture, at any scale."""

    pixels: Image
    window: Boxes

    @property
    def to_picture(self) -> Floats:
        return window_map(self.window, *self.pixels.shape[1::-1])

    @cached_property
    def _from_picture(self) -> Floats:
        return np.linalg.inv(self.to_picture)

    def cut(self, mapping: Floats, width: int, height: int) -> Image:
        """Return the crop that `mapping` takes from the whole picture."""
        return warp(self.pixels, self._from_picture @ mapping, width, height)

    def part(self, window: Boxes, longest_px: int) -> Patch:
        """Return about `window`, on the picture's own grid of pixels so that it is not blurred."""
        window = boxes.intersection(window, self.window)
        step = max(math.ceil(boxes.size(window).max() / longest_px), 1)
        size = np.ceil(boxes.size(window) / step).astype(int) + 1
        corner = np.floor(window[:2] + 0.5) - 0.5
        window = np.concatenate([corner, corner + step * size])
        return Patch(self.cut(window_map(window, *size), *size), window)


def warp_grey(rgb: Picture, mapping: Floats, width: int, height: int) -> Image:
    return cv2.cvtColor(warp(rgb, mapping, width, height), cv2.COLOR_RGB2GRAY)
