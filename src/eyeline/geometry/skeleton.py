"""OpenPose's 18-joint skeleton. Left and right are the person's own."""

import numpy as np

from eyeline.geometry.arrays import Floats

JOINTS = (
    "nose", "neck",
    "right_shoulder", "right_elbow", "right_wrist", "left_shoulder", "left_elbow", "left_wrist",
    "right_hip", "right_knee", "right_ankle", "left_hip", "left_knee", "left_ankle",
    "right_eye", "left_eye", "right_ear", "left_ear",
)  # fmt: skip
BONES = (
    (1, 0), (1, 2), (2, 3), (3, 4), (1, 5), (5, 6), (6, 7), (2, 8), (8, 9), (9, 10),
    (5, 11), (11, 12), (12, 13), (0, 14), (0, 15), (14, 16), (15, 17),
)  # fmt: skip
"""The edges of the ST-GCN's graph, each from the joint nearer the neck."""
MIRRORED = [0, 1, 5, 6, 7, 2, 3, 4, 11, 12, 13, 8, 9, 10, 15, 14, 17, 16]
NOSE, NECK = 0, 1
SHOULDERS, ELBOWS, WRISTS, HIPS, EYES, EARS = [2, 5], [3, 6], [4, 7], [8, 11], [14, 15], [16, 17]

_FROM_COCO = [0, 0, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3]


def from_coco(joints: Floats) -> Floats:
    """Reorder COCO's (17, N) joints, and put the neck midway between the shoulders."""
    skeleton = joints[_FROM_COCO]
    skeleton[NECK] = np.mean(skeleton[SHOULDERS], axis=0)
    return skeleton
