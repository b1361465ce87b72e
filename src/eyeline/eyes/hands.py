"""Where the hands are, roughly: enough to tell that somebody looks at them."""

import numpy as np

from eyeline.geometry import boxes, skeleton
from eyeline.geometry.arrays import Floats, Points
from eyeline.geometry.camera import unproject
from eyeline.geometry.depth import sample_depth
from eyeline.records import Frame, Sighting

WRISTS, ELBOWS = (joints[::-1] for joints in (skeleton.WRISTS, skeleton.ELBOWS))
PALM_BEYOND_WRIST, LEAST_CONFIDENCE = 0.25, 0.6
"""The first is in forearms."""
USUALLY_AHEAD_M, ARM_M = 0.15, 0.8


def locate_hands(frame: Frame, sighting: Sighting, origin: Points, forwards: Floats) -> list[Points | None]:
    """Return the left and the right hand. Without depth they are taken to be a little before the eyes."""
    if (joints := sighting.keypoints) is None:
        return [None, None]
    palms = joints[WRISTS, :2] + PALM_BEYOND_WRIST * (joints[WRISTS, :2] - joints[ELBOWS, :2])
    seen = (joints[WRISTS, 2] >= LEAST_CONFIDENCE) & boxes.contains(frame.camera.bounds, palms)
    if not seen.any():
        return [None, None]
    z = np.full(2, max(origin[2] + USUALLY_AHEAD_M * forwards[2], 0.5 * origin[2]))
    if frame.depth is not None:
        measured = sample_depth(frame.depth, palms.clip(0), frame.camera)
        z = np.where(np.abs(measured - origin[2]) < ARM_M, measured, z)
    rays = unproject(palms, frame.camera)
    return [ray / ray[2] * depth if there else None for ray, depth, there in zip(rays, z, seen, strict=True)]
