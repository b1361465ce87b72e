"""Telling a cut from a pan, a change of light, or somebody who passes close by."""

import cv2
import numpy as np

from eyeline.tracking.flow import CHANGED_LEVELS, Glimpse

TEXTURE_LEVELS, MOST_KEPT = 12, 0.4
"""After a cut, less than that share of the cells with any texture look as they did."""
PAN_SHARE, MOST_LIKENESS = 0.15, 0.6
"""The furthest that a pan is followed, and the best correlation that another shot then reaches."""


def is_cut(before: Glimpse, after: Glimpse) -> bool:
    first, second = before.cells, after.cells
    changed = cv2.absdiff(first, second) > CHANGED_LEVELS
    if changed.mean() < 0.2:
        return False
    spread = (cv2.morphologyEx(cells, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) for cells in (first, second))
    textured = np.maximum(*spread) > TEXTURE_LEVELS
    if (changed & textured).sum() < (1 - MOST_KEPT) * textured.sum():
        return False
    rows, columns = (int(side * PAN_SHARE) for side in first.shape)
    middle = first[rows : first.shape[0] - rows, columns : first.shape[1] - columns]
    return bool(middle.std() < 1 or cv2.matchTemplate(second, middle, cv2.TM_CCOEFF_NORMED).max() < MOST_LIKENESS)
