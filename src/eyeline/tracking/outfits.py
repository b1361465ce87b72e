"""The colours of somebody's head, top and legs, by which they are known again without a face."""

import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats
from eyeline.geometry.warp import warp, window_map
from eyeline.records import Frame, Sighting
from eyeline.tracking.tracks import soft_histogram

PER_HEAD, BINS = 12, 8
BANDS = ((0.1, 1.0, 5), (1.2, 3.3, 2), (3.8, 6.3, 3))
"""From and to how many heads below the crown, and the columns left off either side."""
HEADS_WIDE, LEAST_HEADS_TALL = 1.5, 2.2
OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [2.5, -2.5, 0], [1.25, 1.25, -2.5]]).T
"""Brightness and two hues, which are stretched as clothes use little of their range."""
MOST_HIDDEN = 0.2


def outfit_of(frame: Frame, sighting: Sighting, crowd: Boxes) -> Floats | None:
    """Return the root of a histogram for each band, with zeros for one out of view. None without a clear view."""
    u, v, size = sighting.head
    tall = min((min(sighting.box[3], frame.camera.height) - v) / size + 0.5, BANDS[-1][1])
    window = np.array([u, v, u, v]) + size * np.array([-HEADS_WIDE / 2, -0.5, HEADS_WIDE / 2, tall - 0.5])
    if (
        tall < LEAST_HEADS_TALL
        or boxes.share_inside(window, frame.camera.bounds) < 0.97
        or (boxes.share_inside(window, crowd) > MOST_HIDDEN).any()
    ):
        return None
    size_px = round(HEADS_WIDE * PER_HEAD), round(tall * PER_HEAD)
    levels = (
        np.sqrt(warp(frame.picture, window_map(window, *size_px), *size_px) / 256) @ OPPONENTS + (0, 0.5, 0.5)
    ).clip(0, 1)
    outfit = np.zeros((len(BANDS), BINS**3), np.float32)
    for histogram, (top, bottom, side) in zip(outfit, BANDS, strict=True):
        if tall >= top + 0.4 * (bottom - top):
            band = levels[round(top * PER_HEAD) : round(bottom * PER_HEAD), side:-side].reshape(-1, 3)
            histogram[:] = np.sqrt(soft_histogram(band, BINS) / len(band)).ravel()
    return outfit
