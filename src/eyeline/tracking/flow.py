"""Carrying boxes from one frame to the next by optical flow, and noticing what they do not explain."""

import math
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Flags, Floats, Image, Pixels
from eyeline.geometry.planar import shrunk, shrunk_grey
from eyeline.records import Frame, Sighting

LONGEST_SIDE_PX, ENOUGH_HEAD_PX = 960, 24
"""Flow is measured on a picture of at most that size, halved as long as the smallest head keeps that many pixels."""
GRID = np.mgrid[-0.5:0.5:4j, 0:1:7j].reshape(2, -1).T
PAIRS = np.array(np.triu_indices(len(GRID), 1))[:, ::3]
LEAST_POINTS = 5
SETTLED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.03)
"""Rounds, and pixels. Points that need more are the ones that the median leaves out."""
MOST_GROWTH = 0.03
"""In one frame. More is the work of arms, not of coming closer."""
CHANGED_LEVELS, CELLS_ACROSS = 20, 120


class Glimpse:
    """A small grey copy of a frame, and a tiny one."""

    def __init__(self, frame: Frame) -> None:
        self._frame, self.step = (
            frame,
            2 ** max(math.ceil(math.log2(max(frame.picture.shape[:2]) / LONGEST_SIDE_PX)), 0),
        )
        self._halvings = [shrunk_grey(frame.picture, self.step)]
        halvings = max(round(np.log2(max(self._halvings[0].shape) / CELLS_ACROSS)), 0)
        self.cells, self.cell_px = self.halved(halvings), self.step * 2**halvings

    def halved(self, times: int) -> Image:
        while len(self._halvings) <= times:
            self._halvings.append(shrunk(self._halvings[-1], 2))
        return self._halvings[times]

    def __reduce__(self) -> tuple[type, tuple[Frame]]:
        """A checkpoint holds no pictures."""
        return Glimpse, (self._frame,)


def motions(
    before: Glimpse, after: Glimpse, people: Sequence[Sighting], covers: Boxes
) -> list[tuple[Pixels, float] | None]:
    """Return each person's shift and growth; None for one who is hidden by a nearer box among `covers`."""
    if not people:
        return []
    heads, own = np.array([person.head for person in people]), np.array([person.box for person in people])
    halvings = int(np.log2(max(heads[:, 2].min() / before.step / ENOUGH_HEAD_PX, 1)))
    starts, step = _trunk_points(heads, own), before.step * 2**halvings
    ends, good = _flowed(before.halved(halvings), after.halved(halvings), starts / step)
    ends *= step
    nearer = _nearness(covers) > _nearness(own)[:, None]
    good &= ~(boxes.contains(covers, starts[:, :, None]) & nearer[:, None]).any(axis=-1)
    spans = [np.hypot(*(points[:, PAIRS[0]] - points[:, PAIRS[1]]).T).T for points in (ends, starts)]
    growths = _median(spans[0] / np.maximum(spans[1], 1e-6), good[:, PAIRS[0]] & good[:, PAIRS[1]])
    growths = np.where(np.isfinite(growths), growths, 1).clip(1 - MOST_GROWTH, 1 + MOST_GROWTH)
    grown = (starts - heads[:, None, :2]) * growths[:, None, None] + heads[:, None, :2]
    shifts = _median((ends - grown).swapaxes(1, 2), good[:, None])
    enough = good.sum(axis=1) >= LEAST_POINTS
    return [
        (shift, growth) if seen else None for shift, growth, seen in zip(shifts, growths.tolist(), enough, strict=True)
    ]


def changed_share(before: Glimpse, after: Glimpse, known: Sequence[Boxes] = ()) -> float:
    """Return how much of the picture has changed, outside the known boxes."""
    changed = cv2.absdiff(before.cells, after.cells) > CHANGED_LEVELS
    for left, top, right, bottom in (np.reshape(known, (-1, 4)) / after.cell_px).clip(0).astype(int).tolist():
        changed[top : bottom + 1, left : right + 1] = False
    return np.count_nonzero(changed) / changed.size


def _flowed(before: Image, after: Image, starts: Pixels) -> tuple[Pixels, Flags]:
    """OpenCV builds its pyramids over all that it is given, so it is given only the people's surroundings."""
    low, high = (
        (boxes.enclosing(starts.reshape(-1, 2)) + np.array([-64, -64, 64, 64])).clip(0).astype(int).reshape(2, 2)
    )
    low = np.minimum(low, np.array(before.shape[::-1]) - 1)
    region = slice(low[1], max(high[1], low[1] + 1)), slice(low[0], max(high[0], low[0] + 1))
    points = (starts - low).astype(np.float32).reshape(-1, 1, 2)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(
        before[region], after[region], points, points.copy(), winSize=(11, 11), criteria=SETTLED
    )
    return ends.reshape(starts.shape) + low, found.reshape(starts.shape[:2]) > 0


def _median(values: Floats, good: Flags) -> Floats:
    """Over the last axis. `np.nanmedian` takes ten times as long."""
    ordered = np.sort(np.where(good, values, np.inf), axis=-1)
    middle = np.broadcast_to(good.sum(axis=-1, keepdims=True) // 2, (*values.shape[:-1], 1))
    return np.take_along_axis(ordered, middle, axis=-1)[..., 0]


def _trunk_points(heads: Floats, own: Boxes) -> Floats:
    """Return points on the head and the trunk, which move with the person as the limbs do not."""
    u, v, size = heads.T
    down = np.column_stack([(boxes.centre(own)[:, 0] - u) / 2, np.minimum(3 * size, own[:, 3] - 0.2 * size - v)])
    across = GRID[:, :1] * (0.5 + 0.4 * GRID[:, 1:]) * (1, 0)
    return heads[:, None, :2] + GRID[:, 1:] * down[:, None] + across * size[:, None, None]


def _nearness(every: Boxes) -> Floats:
    """Nearer feet are lower in the picture; where both are cut off, the larger person is nearer."""
    return 1.1 * every[:, 3] - 0.1 * every[:, 1]


def moved(sighting: Sighting, shift: Pixels, growth: float = 1.0, elapsed_s: float = 0.0) -> Sighting:
    """Return the sighting shifted, and scaled about its head."""
    flat = sighting.head[:2] * (1 - growth) + shift
    deep, face, square, joints = np.array([*flat, 0]), sighting.face, sighting.pose_square, sighting.keypoints
    return Sighting(
        box=(sighting.box.reshape(2, 2) * growth + flat).ravel(),
        head=sighting.head * growth + deep,
        keypoints=None if joints is None else joints * (growth, growth, 1) + deep,
        pose_age_s=sighting.pose_age_s + abs(elapsed_s),
        pose_travel=sighting.pose_travel + math.hypot(*shift) / sighting.head[2],
        pose_is_still=sighting.pose_is_still,
        face_age_s=sighting.face_age_s + abs(elapsed_s),
        face_is_still=sighting.face_is_still,
        face=face and replace(face, outline=face.outline * growth + deep, eyes=face.eyes * growth + deep),
        pose_square=None if square is None else square * growth + flat,
    )
