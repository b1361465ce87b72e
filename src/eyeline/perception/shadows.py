"""Telling somebody's shadow on a wall, which the detector and the pose model take for a person."""

import cv2
import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Floats
from eyeline.geometry.planar import Picture
from eyeline.geometry.warp import warp, window_map
from eyeline.records import Sighting

LEAST_HEAD_PX, PER_HEAD = 12, 8
WINDOW = np.array([-1.5, -1.0, 1.5, 1.25])
"""In head sizes from the head's centre."""
HEAD_AND_NECK = slice(6, 17), slice(10, 14)
FLAT_LEVELS, FLAT_SHARE = 5, 0.7
DARKEST_LEVEL, DARKENING = 50, (0.4, 0.93)
"""Somebody seen against the light is as flat as a shadow, but darker."""


def is_shadow(rgb: Picture, sighting: Sighting) -> bool:
    """The pose model finds a shadow's head poorly, so the top of the box is tried too."""
    (left, top, right, _), size = sighting.box, min(sighting.head[2], boxes.size(sighting.box)[0] / 2)
    shares = (0.35, 0.5, 0.65) if sighting.head[1] - top < 1.5 * size else ()  # between raised arms is only the wall
    at_top = (np.array([left + share * (right - left), top + size / 2, size]) for share in shares)
    return not sighting.face and any(_is_flat_shade(rgb, head) for head in (sighting.head, *at_top))


def _is_flat_shade(rgb: Picture, head: Floats) -> bool:
    """A head has hair, skin and shading. A shadow is one even, darker shade of what lies round it."""
    if head[2] < LEAST_HEAD_PX:
        return False
    size = round(3 * PER_HEAD), round(2.25 * PER_HEAD)
    crop = warp(rgb, window_map(np.tile(head[:2], 2) + WINDOW * head[2], *size), *size)
    inside = crop[HEAD_AND_NECK].reshape(-1, 3).astype(float)
    shade = np.median(inside, axis=0)
    if np.mean(np.abs(inside - shade).max(axis=1) <= FLAT_LEVELS) < FLAT_SHARE or shade.mean() < DARKEST_LEVEL:
        return False
    around = np.quantile(cv2.cvtColor(crop, cv2.COLOR_RGB2GRAY)[:PER_HEAD], 0.7)
    return bool(DARKENING[0] * around < shade.mean() < DARKENING[1] * around)
