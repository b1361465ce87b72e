"""Unit vectors, their angles, and the virtual camera that is aimed at a head."""

import cv2
import numpy as np

from eyeline.geometry.arrays import Directions, Floats

_NEXT, _LAST = np.array([1, 2, 0]), np.array([2, 0, 1])


def normalise(vectors: Floats) -> Directions:
    """Return unit vectors. A zero vector stays zero."""
    return vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None]


def cross(first: Floats, second: Floats) -> Floats:
    """`np.cross`, which for a single pair spends most of its time on checks."""
    return first[..., _NEXT] * second[..., _LAST] - first[..., _LAST] * second[..., _NEXT]


def angle_deg(first: Floats, second: Floats) -> Floats:
    """Return the angle between vectors of any length and dimension."""
    first, second = normalise(first), normalise(second)
    apart, along = np.linalg.norm(first - second, axis=-1), np.linalg.norm(first + second, axis=-1)
    return np.degrees(2 * np.arctan2(apart, along))


def to_yaw_pitch(directions: Directions) -> Floats:
    """Return (..., 2) degrees: (0, 0) is (0, 0, -1), yaw grows to the picture's right, pitch upwards."""
    x, y, z = (directions[..., axis] for axis in range(3))
    return np.degrees(np.stack([np.arctan2(x, -z), np.arctan2(-y, np.hypot(x, z))], axis=-1))


def from_yaw_pitch(angles_deg: Floats) -> Directions:
    """Invert `to_yaw_pitch`."""
    yaw, pitch = np.moveaxis(np.radians(angles_deg), -1, 0)
    return np.stack([np.cos(pitch) * np.sin(yaw), -np.sin(pitch), -np.cos(pitch) * np.cos(yaw)], axis=-1)


def aim(axis: Directions) -> Floats:
    """Return (..., 3, 3) rotations whose rows are the axes of an upright camera that looks along `axis`."""
    right = normalise(np.stack([axis[..., 2], np.zeros_like(axis[..., 0]), -axis[..., 0]], axis=-1))
    return np.stack([right, cross(axis, right), axis], axis=-2)


def rotation_about(axis: Floats) -> Floats:
    """Return the matrix that turns about `axis` by its length in radians."""
    return np.asarray(cv2.Rodrigues(np.asarray(axis, float))[0], float)


def to_virtual(vectors: Floats, rotation: Floats) -> Floats:
    """Express the real camera's vectors in the frame of a virtual camera from `aim`."""
    return np.einsum("...ij,...j->...i", rotation, vectors)


def from_virtual(vectors: Floats, rotation: Floats) -> Floats:
    """Invert `to_virtual`."""
    return np.einsum("...ji,...j->...i", rotation, vectors)


def roll_deg(facing: Directions, up: Directions) -> Floats:
    """Return a head's tilt about `facing`, positive towards the person's left shoulder."""
    right, down, _ = np.moveaxis(aim(facing), -2, 0)
    return np.degrees(np.arctan2(-np.sum(up * right, axis=-1), -np.sum(up * down, axis=-1)))


def up_from_roll(facing: Directions, roll: float) -> Directions:
    """Invert `roll_deg`."""
    right, down, _ = np.moveaxis(aim(facing), -2, 0)
    return -np.sin(np.radians(roll)) * right - np.cos(np.radians(roll)) * down
