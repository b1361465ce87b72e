"""The geometry of a target: a box that may be flat, or have no size at all."""

import numpy as np

from eyeline.geometry.arrays import Directions, Floats, Pixels, Points
from eyeline.geometry.directions import cross, normalise
from eyeline.structures.targets import Kind, Target

CORNERS = np.array([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]) / 2
"""Of a flat target, clockwise from the top left as seen from the front."""
ROUNDS = 4


def target_at(name: str, kind: Kind, centre: Points, axes: Floats, size: Floats, **rest: object) -> Target:
    numbers = {"centre": centre, "axes": axes, "size": np.append(size, 0)[:3]}
    return Target.model_validate(
        {key: np.round(x, 6).tolist() for key, x in numbers.items()} | rest | {"name": name, "kind": kind}
    )


def frame_of(corners: Points) -> tuple[Points, Floats, Floats]:
    """Return the centre, axes and size of the rectangle that best fits four corners."""
    across, down = CORNERS[:, :2].T @ corners
    right = normalise(across)
    into = normalise(cross(across, down))
    return corners.mean(axis=0), np.stack([right, cross(into, right), into]), np.linalg.norm([across, down], axis=1)


def corners_of(target: Target) -> Points:
    """Return the front's four corners, and then the back's."""
    both = np.concatenate([CORNERS - (0, 0, 0.5), CORNERS + np.array([0, 0, 0.5])])
    return target.centre + (both * target.size) @ target.axes


def moved(target: Target, rotation: Floats, shift: Points) -> Target:
    """Return the target in the frame where each point x is `rotation @ x + shift`."""
    centre, axes = rotation @ target.centre + shift, target.axes @ rotation.T
    return target.model_copy(update={"centre": centre.round(6).tolist(), "axes": axes.round(6).tolist()})


def nearest_to_ray(target: Target, origin: Points, direction: Directions) -> Points:
    """Return where each ray enters the target or, if it misses, comes nearest. All points are from its centre."""
    axes, half = np.array(target.axes), np.array(target.size) / 2
    origin, direction = origin @ axes.T, direction @ axes.T
    slope = np.where(np.abs(direction) < 1e-9, 1e-9, direction)
    entry = ((-np.sign(slope) * half - origin) / slope).max(axis=-1, keepdims=True)
    middle, reach = -np.sum(origin * direction, axis=-1, keepdims=True), np.linalg.norm(half)
    along = entry.clip(middle - reach, middle + reach)
    for _ in range(ROUNDS):
        point = (origin + along.clip(0) * direction).clip(-half, half)
        along = np.sum((point - origin) * direction, axis=-1, keepdims=True)
    return point @ axes


def area_facing(target: Target, direction: Directions) -> Floats:
    """Return the square metres that the target shows to somebody who looks along `direction`."""
    width, height, depth = target.size
    faces = np.array([height * depth, width * depth, width * height])
    return np.abs(direction @ np.transpose(target.axes)) @ faces + np.pi * target.radius**2


def to_spot(target: Target, offsets: Points) -> Pixels:
    """Return places from a flat target's top left corner: pixels on a screen, and otherwise metres."""
    share = offsets @ np.transpose(target.axes[:2]) / target.size[:2] + 0.5
    return share * (target.resolution or target.size[:2])


def from_spot(target: Target, spots: Pixels) -> Points:
    """Invert `to_spot`."""
    return ((spots / (target.resolution or target.size[:2]) - 0.5) * target.size[:2]) @ target.axes[:2]


def is_flat(target: Target) -> bool:
    return target.kind in ("screen", "rectangle")
