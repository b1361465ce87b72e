"""The detector's features of the last picture that it saw, which are reused wherever nothing has changed."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from eyeline.geometry.arrays import Flags, Image, Indices
from eyeline.geometry.planar import shrunk
from eyeline.inference.detr_graph import STRIDE_PX

Features = NDArray[np.float32]
"""(rows, columns, channels)."""
DOT_PX, CHANGED_LEVELS, LEAST_DOTS = 4, 18, 12
"""Pictures are compared in dots of that size, in each colour. A smaller change is left until it grows."""
DOTS_PER_CELL = STRIDE_PX // DOT_PX
REACH_BEFORE, REACH_AFTER = 2, 6
"""How many dots round a change the features differ. A cell's are centred on its top left corner."""
SIZE_STEPS = 5
"""A window's sides are rounded up to such parts of the picture's, as each new size costs time and memory."""
MOST_REUSES = 10
"""Features from near a window's edge are a little off, so now and then all are made anew."""


@dataclass(frozen=True)
class Encoded:
    dots: Image
    features: Features
    reuses: int = 0


def encode(picture: Image, backbone: Callable[[Image], Features], last: Encoded | None) -> Encoded:
    """Run the backbone on one window round all that has changed. Several packed together gave worse boxes."""
    dots = shrunk(picture, DOT_PX)
    if last is None or last.dots.shape != dots.shape or last.reuses >= MOST_REUSES:
        return Encoded(dots, backbone(picture))
    if not (changed := _changed_cells(last.dots, dots)).any():  # then a faint figure is all there is to find
        return Encoded(dots, backbone(picture))
    rows, columns = map(_span, np.nonzero(changed), changed.shape, strict=True)
    if changed[rows, columns].shape == changed.shape:
        return Encoded(dots, backbone(picture))
    pixels = tuple(slice(each.start * STRIDE_PX, each.stop * STRIDE_PX) for each in (rows, columns))
    features = last.features.copy()
    np.copyto(features[rows, columns], backbone(picture[pixels].copy()), where=changed[rows, columns, None])
    renewed = changed.repeat(DOTS_PER_CELL, axis=0).repeat(DOTS_PER_CELL, axis=1)
    return Encoded(np.where(renewed[..., None], dots, last.dots), features, last.reuses + 1)


def _changed_cells(before: Image, after: Image) -> Flags:
    least = min(CHANGED_LEVELS, float(after.std()) / 2)  # in dim footage every change is faint
    differs = np.array((cv2.absdiff(before, after) > least).any(axis=-1), np.uint8)
    changed = np.zeros([side // DOTS_PER_CELL for side in differs.shape], bool)
    for left, top, width, height, area in cv2.connectedComponentsWithStats(differs)[2][1:].tolist():
        if area >= LEAST_DOTS:
            changed[_reached(top, height), _reached(left, width)] = True
    return changed


def _reached(start: int, length: int) -> slice:
    return slice(
        max(start - REACH_BEFORE, 0) // DOTS_PER_CELL, math.ceil((start + length + REACH_AFTER) / DOTS_PER_CELL)
    )


def _span(wanted: Indices, length: int) -> slice:
    first, last = int(wanted.min()), int(wanted.max())
    sizes = (math.ceil(length * step / SIZE_STEPS) for step in range(2, SIZE_STEPS + 1))
    size = next(size for size in sizes if size > last - first)
    start = min(max((first + last + 1 - size) // 2, 0), length - size)
    return slice(start, start + size)
