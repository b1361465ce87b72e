"""One person's skeleton, from MediaPipe's pose model."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from eyeline.geometry import boxes, skeleton
from eyeline.geometry.arrays import Boxes, Floats, Pixels, expit
from eyeline.geometry.directions import normalise
from eyeline.geometry.planar import Picture
from eyeline.geometry.warp import square_map, transform, warp
from eyeline.inference import registry
from eyeline.inference.engine import Engine, Graph

INPUT_PX, MARGIN = 256, 1.25
LEAST_PRESENCE = 0.5
TO_COCO = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
NEXT_SQUARE = [33, 34]
UPPER_BODY = [0, 7, 8, 11, 12, 23, 24]
HEAD_M, CENTRE_ABOVE_EARS = 0.222, 0.06
"""A head's size in the model's own metres, and its centre's height in head sizes; fitted on renders."""
HIPS_BELOW_HEAD, REACH_ABOVE_HEAD = 2.9, 0.9
"""In head sizes."""


@dataclass(frozen=True)
class Pose:
    keypoints: Floats
    head: Floats
    next_square: Floats


def square_below(head: Floats) -> Floats:
    """Return the square for an upright body with this head. The model wants all of it, in view or not."""
    return head[:2] + np.array([[0, HIPS_BELOW_HEAD], [0, -REACH_ABOVE_HEAD]]) * head[2]


def head_centre(keypoints: Floats, size: float) -> Pixels:
    ears, eyes = (keypoints[pair, :2].mean(axis=0) for pair in (skeleton.EARS, skeleton.EYES))
    return 0.8 * ears + 0.2 * eyes + normalise(ears - keypoints[skeleton.NECK, :2]) * CENTRE_ABOVE_EARS * size


class PoseEstimator:
    def __init__(self, engine: Engine = Engine()) -> None:
        self._network = engine.half.load(Graph.pretrained(registry.POSE, ["Identity", "Identity_1", "Identity_4"]))

    def __call__(
        self,
        rgb: Picture,
        square: Floats,
        within: Boxes | None = None,
        mirror: bool = False,
        heads: Sequence[Floats] = (),
    ) -> Pose | None:
        """Return the pose in a square given by the hips and a point above the head, if there is one.

        Everything outside `within` is blanked, and so are others' `heads`, or the model would slide onto a neighbour.
        """
        hips, (across, down) = square[0], square[1] - square[0]
        mapping = square_map(hips, 2 * MARGIN * math.hypot(across, down), math.atan2(across, -down), INPUT_PX, mirror)
        crop = warp(rgb, mapping, INPUT_PX, INPUT_PX)
        if within is not None:
            outline = transform(np.linalg.inv(mapping), boxes.corners(within)).round().astype(np.int32)
            keep = cv2.fillConvexPoly(np.zeros(crop.shape[:2], np.uint8), outline, 1)
            for head in heads:
                centre = transform(np.linalg.inv(mapping), head[:2]).round().astype(int).tolist()
                cv2.circle(keep, centre, round(0.5 * head[2] / math.hypot(*mapping[:2, 0])), 0, cv2.FILLED)
            crop = cv2.copyTo(crop, keep, np.full_like(crop, 128))
        landmarks, presence, metric = self._network(crop[None])
        if presence.item() < LEAST_PRESENCE:
            return None
        landmarks = landmarks.reshape(-1, 5)
        pixels = transform(mapping, landmarks[:, :2] - 0.5)
        keypoints = skeleton.from_coco(np.column_stack([pixels, expit(landmarks[:, 3])])[TO_COCO])
        keypoints = keypoints[skeleton.MIRRORED] if mirror else keypoints
        # Comparing the picture with the metric skeleton gives a scale that turning and bending do not change.
        spreads = [points[UPPER_BODY, :2].var(axis=0).sum() for points in (pixels, metric.reshape(-1, 3))]
        size = HEAD_M * math.sqrt(spreads[0] / spreads[1])
        head = np.append(head_centre(keypoints, size), size)
        return Pose(keypoints, head, pixels[NEXT_SQUARE])
