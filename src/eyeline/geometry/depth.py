"""Depth pictures: z in metres, 0 where unknown, with the colour picture's view but a size of their own."""

from functools import lru_cache

import cv2
import numpy as np

from eyeline.geometry.arrays import Floats, Pixels, Points
from eyeline.geometry.camera import Camera, project, unproject


def sample_depth(depth: Floats, pixels: Pixels, camera: Camera) -> Floats:
    """Eq. 1: return bilinear depth at the colour picture's pixels; NaN in holes, which are never averaged in."""
    rows, columns = depth.shape
    place = (pixels + 0.5) * (columns / camera.width, rows / camera.height) - 0.5
    left, top = np.clip(place.reshape(-1, 2).min(axis=0), 0, (columns - 1, rows - 1)).astype(int)
    right, bottom = np.maximum(place.reshape(-1, 2).max(axis=0), 0).astype(int) + 2
    region, at = depth[top:bottom, left:right], (place - (left, top)).astype(np.float32).reshape(1, -1, 2)
    layers = cv2.merge([region, (region > 0).astype(np.float32)])
    total, weight = cv2.remap(layers, at, None, cv2.INTER_LINEAR)[0].T
    return (total / np.where(weight >= 0.5, weight, np.nan)).reshape(pixels.shape[:-1])


def register(depth: Floats, sensor: Camera, rotation: Floats, translation: Points, colour: Camera) -> Floats:
    """Return the depth that `sensor` measured, as `colour` would see it."""
    # A little coarser than the sensor's own pixels, so that the points leave no gaps between them.
    scale = min(0.9 * sensor.fx / colour.fx, 1)
    view = colour.window(colour.bounds, round(colour.width * scale), round(colour.height * scale))
    known = depth > 0
    points = (_rays(sensor)[known] * depth[known][:, None]) @ rotation.T + translation
    # A lens's polynomial folds points from beyond its field back into the picture.
    reach = 1.05 * np.abs(_rays(view)[..., :2]).max(axis=(0, 1)) if view.distortion else (np.inf, np.inf)
    points = points[(points[:, 2] > 0) & (np.abs(points[:, :2]) <= np.abs(points[:, 2:]) * reach).all(axis=1)]
    u, v = project(points, view).round().astype(int).T
    inside = (u >= 0) & (u < view.width) & (v >= 0) & (v < view.height)
    nearest = np.full(view.height * view.width, np.inf, np.float32)
    np.minimum.at(nearest, (v * view.width + u)[inside], points[inside, 2].astype(np.float32))
    return np.nan_to_num(nearest, posinf=0).reshape(view.height, view.width)


@lru_cache(maxsize=4)
def _rays(camera: Camera) -> Points:
    """Return each pixel's point at z = 1."""
    rays = unproject(np.mgrid[: camera.width, : camera.height].T.astype(float), camera)
    return (rays / rays[..., 2:]).astype(np.float32)
