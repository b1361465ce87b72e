"""Hiding who people are. No detector finds every face, so hiding the known heads is only one of three measures."""

from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from eyeline.geometry.arrays import Floats, Image
from eyeline.records import Result

SOFT_CELLS, COARSE_CELLS = 120, 14
"""Across the picture's shorter side. The first leaves a head that is too small to be found six cells."""
HEAD_COVER, HEAD_MEMORY_S = 0.8, 0.7
"""A radius in head sizes, and for how long a head that was lost stays covered."""
CHANGED_LEVELS, SETTLING_S, CHANGE_REACH_CELLS = 18, 1.0, 7
DETAIL_SIDE_PX = 540
MAX_DRAWN_FRACTION = 0.05
"""At that shorter side, under 3% of a blurred overlay's pixels have detail, and over 10% of a sharp one's."""


class Blurrer:
    """Covers every head, blurs whatever moves away from the known people, and softens all the rest."""

    def __init__(self) -> None:
        self._heads = deque[tuple[float, Floats]]()
        self._calm: Floats | None = None
        self._time_s = 0.0

    def __call__(self, result: Result) -> Result:
        frame, size = result.frame, result.frame.rgb.shape[1::-1]
        soft = _to_cells(frame.rgb, SOFT_CELLS)
        scale = soft.shape[0] / size[1]
        coarse = cv2.resize(_to_cells(soft, COARSE_CELLS), soft.shape[1::-1], interpolation=cv2.INTER_CUBIC)
        moving = self._moving(soft, frame.clock_s)
        for left, top, right, bottom in ((person.box * scale).clip(0).astype(int) for person in result.people):
            moving[top:bottom, left:right] = 0
        soft = cv2.copyTo(coarse, moving, soft)
        self._heads.extend((frame.clock_s, head) for head in result.heads)
        while self._heads and not 0 <= frame.clock_s - self._heads[0][0] <= HEAD_MEMORY_S:
            self._heads.popleft()
        for _, head in self._heads:
            u, v, side = (head * scale).tolist()
            colour = coarse[min(max(int(v), 0), len(coarse) - 1), min(max(int(u), 0), coarse.shape[1] - 1)]
            cv2.circle(
                soft, (round(u), round(v)), round(HEAD_COVER * side) + 1, colour.tolist(), cv2.FILLED, cv2.LINE_AA
            )
        rgb = cv2.resize(cv2.GaussianBlur(soft, (3, 3), 0.6), size, interpolation=cv2.INTER_LINEAR)
        return Result(replace(frame, rgb=rgb), tuple(replace(person, name=None) for person in result.people))

    def _moving(self, soft: Image, time_s: float) -> Image:
        """A newcomer is not yet a known head."""
        if self._calm is None or self._calm.shape != soft.shape:
            self._calm = soft.astype(np.float32)
        changed = (np.abs(soft - self._calm).max(axis=-1) > CHANGED_LEVELS).view(np.uint8)
        self._calm += np.float32(min(abs(time_s - self._time_s) / SETTLING_S, 0.5)) * (soft - self._calm)
        self._time_s = time_s
        return cv2.dilate(changed, np.ones((CHANGE_REACH_CELLS,) * 2, np.uint8))


def is_blurred(rgb: Image) -> bool:
    """Tell whether an overlay's frame has no detail finer than `SOFT_CELLS`, apart from what is drawn on it."""
    scale = DETAIL_SIDE_PX / min(rgb.shape[:2])
    interpolation = cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR
    gray = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None, fx=scale, fy=scale, interpolation=interpolation)
    detail = cv2.absdiff(gray, cv2.blur(gray, (3, 3)))
    return bool(np.mean(detail > 2) < MAX_DRAWN_FRACTION)


def _to_cells(rgb: Image, cells: int) -> Image:
    scale = min(cells / min(rgb.shape[:2]), 1)
    return cv2.resize(rgb, [max(round(side * scale), 1) for side in rgb.shape[1::-1]], interpolation=cv2.INTER_AREA)
