"""CMU motion capture, from BVH files whose first frame is a T-pose."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from eyeline.geometry.arrays import Floats, Points
from eyeline.simulation.rotations import bearing, turn

METRES_PER_UNIT = 0.0564
STRIDE_S = (0.55, 1.6)
"""Two steps take this long, from a run to a stroll."""


@dataclass(frozen=True)
class Motion:
    rotations: Floats
    """(frames, bones, 3, 3): each bone's rotation in the world, from the T-pose."""
    hips: Points
    interval_s: float

    def at(self, frame: float) -> Floats:
        """Return the bones between two frames. Neighbours are so alike that matrices blend well."""
        index, share = divmod(frame % len(self.rotations), 1)
        following = self.rotations[(int(index) + 1) % len(self.rotations)]
        return self.rotations[int(index)] * (1 - share) + following * share

    def stride(self) -> Motion:
        """Return the stride that loops best, turned to travel along +z."""
        shortest, longest = (round(seconds / self.interval_s) for seconds in STRIDE_S)
        poses = self.rotations.reshape(len(self.rotations), -1)
        _, start, length = min(
            (float(np.abs(poses[start] - poses[start + length]).sum()), start, length)
            for length in range(shortest, min(longest, len(poses)))
            for start in range(len(poses) - length)
        )
        hips = self.hips[start : start + length + 1]
        straighten = turn(-bearing(hips[-1] - hips[0])[0])
        return Motion(straighten @ self.rotations[start : start + length], hips @ straighten.T, self.interval_s)

    @property
    def duration_s(self) -> float:
        return len(self.rotations) * self.interval_s

    @property
    def speed_mps(self) -> float:
        return float(np.linalg.norm(self.hips[-1] - self.hips[0]) / (len(self.hips) - 1) / self.interval_s)


def read_bvh(path: Path, bones: tuple[str, ...]) -> Motion:
    """Read a clip for the given bones. Fingers, which CMU did not capture, move with the hand."""
    hierarchy, _, samples = path.read_text().partition("Frame Time:")
    interval, *lines = samples.splitlines()
    channels = np.loadtxt(lines)
    names: list[str] = []
    parents, nesting = [], [-1]
    for key, *rest in filter(None, map(str.split, hierarchy.splitlines())):
        if key in ("ROOT", "JOINT"):
            names.append(rest[0])
            parents.append(nesting[-1])
        elif key == "{":
            nesting.append(len(names) - 1)
        elif key == "}":
            nesting.pop()
    world = Rotation.from_euler("ZYX", channels[:, 3:].reshape(-1, 3), degrees=True).as_matrix()
    world = world.reshape(len(channels), len(names), 3, 3)
    for joint, parent in enumerate(parents[1:], start=1):
        world[:, joint] = world[:, parent] @ world[:, joint]
    hand = {"L": "LeftHand", "R": "RightHand"}
    order = [names.index(hand[bone[0]] if "Finger" in bone or "Thumb" in bone else bone) for bone in bones]
    rotations = (world[1:] @ world[0].swapaxes(-1, -2))[:, order]
    return Motion(rotations, channels[1:, :3] * METRES_PER_UNIT, float(interval))
