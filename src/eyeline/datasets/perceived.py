"""What the real pose and face models make of a data set's crops, so that training sees their errors."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from eyeline.geometry import skeleton
from eyeline.geometry.arrays import Floats
from eyeline.geometry.warp import Patch, transform
from eyeline.io.openpifpaf import read_skeletons
from eyeline.perception.faces import FaceFinder
from eyeline.perception.irises import IrisFinder
from eyeline.perception.pose import PoseEstimator
from eyeline.records import Face

FURTHEST_HEAD = 1.0
"""In head sizes. A skeleton whose head is further off is somebody else's."""
HEAD_JOINTS = [skeleton.NOSE, *skeleton.EYES, *skeleton.EARS, skeleton.NECK]


@dataclass(frozen=True)
class Perceived:
    keypoints: Floats | None
    face: Face | None


def pack(found: Iterable[Perceived]) -> dict[str, Floats]:
    """Return arrays with a row for each record, and NaN for what it lacks."""
    found = list(found)
    keypoints, landmarks = np.full((len(found), 18, 3), np.nan), np.full((len(found), 16, 3), np.nan)
    irises = np.zeros(len(found))
    for row, each in enumerate(found):
        if each.keypoints is not None:
            keypoints[row] = each.keypoints
        if face := each.face:
            landmarks[row], irises[row] = np.vstack([face.outline, *face.eyes]), face.has_irises
    return {"keypoints": keypoints, "landmarks": landmarks, "irises": irises}


def unpack(arrays: Mapping[str, Floats], row: int) -> Perceived:
    joints, points = arrays["keypoints"][row], arrays["landmarks"][row]
    face = Face(points[:6], points[6:].reshape(2, 5, 3), bool(arrays["irises"][row]))
    return Perceived(None if np.isnan(joints[0, 0]) else joints, None if np.isnan(points[0, 0]) else face)


@cache
def _models() -> tuple[PoseEstimator, FaceFinder, IrisFinder]:
    return PoseEstimator(), FaceFinder(), IrisFinder()


def keypoints_in(patch: Patch, square: Floats, passes: int = 1) -> Floats | None:
    """Return the skeleton in the whole picture's pixels. Each pass looks in the square that the last one suggests."""
    square = transform(np.linalg.inv(patch.to_picture), square)
    for _ in range(passes):
        if (pose := _models()[0](patch.pixels, square)) is None:
            return None
        square = pose.next_square
    assert pose is not None
    return np.column_stack([transform(patch.to_picture, pose.keypoints[:, :2]), pose.keypoints[:, 2]])


def face_in(patch: Patch, head: Floats) -> Face | None:
    mapping = patch.to_picture
    inside = np.append(transform(np.linalg.inv(mapping), head[:2]), head[2] / mapping[0, 0])
    face = _models()[1].at_head(patch.pixels, inside)
    if face is None:
        return None
    face = _models()[2](patch.pixels, face)
    outline, eyes = (
        np.concatenate([transform(mapping, points[..., :2]), points[..., 2:] * mapping[0, 0]], axis=-1)
        for points in (face.outline, face.eyes)
    )
    return Face(outline, eyes, face.has_irises)


def supplied_keypoints(file: Path, frame: int | None, to_picture: Floats, head: Floats) -> Floats | None:
    """Return the skeleton with this head, among those that OpenPifPaf found in a file."""
    nearest, least = None, FURTHEST_HEAD * head[2]
    for joints in read_skeletons(file, frame):
        joints = np.column_stack([transform(to_picture, joints[:, :2]), joints[:, 2]])
        seen = joints[HEAD_JOINTS][joints[HEAD_JOINTS, 2] > 0, :2]
        if len(seen) and (distance := np.linalg.norm(seen.mean(axis=0) - head[:2])) < least:
            nearest, least = joints, distance
    return nearest
