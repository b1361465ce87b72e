"""The camera: x right, y down, z away from it. A pinhole, or a lens in one of OpenCV's models."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from eyeline.geometry.arrays import Boxes, Directions, Floats, Pixels, Points
from eyeline.geometry.directions import normalise

CONVERGED = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-8)
"""OpenCV's five rounds leave pixels of error in the corners of a wide lens."""
MAX_ASPECT_ERROR = 0.025


@dataclass(frozen=True)
class Camera:
    """Focal lengths, principal point and picture size, all in pixels."""

    fx: float
    fy: float
    cx: float
    cy: float
    width: int
    height: int
    distortion: tuple[float, ...] = ()
    """k1, k2, p1, p2, k3 and so on, as OpenCV orders them; for a fisheye, k1 to k4."""
    fisheye: bool = False

    @classmethod
    def from_fov(cls, fov_deg: float, width: int, height: int) -> Camera:
        """Return the centred camera that sees `fov_deg` across the picture's longer side."""
        focal = max(width, height) / 2 / math.tan(math.radians(fov_deg) / 2)
        return cls(focal, focal, (width - 1) / 2, (height - 1) / 2, width, height)

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def bounds(self) -> Boxes:
        """The picture's outer edges."""
        return np.array([0, 0, self.width, self.height]) - 0.5

    def window(self, box: Boxes, width: int, height: int) -> Camera:
        """Return the camera whose whole picture, of the given size, shows `box` of this one's."""
        left, top, right, bottom = map(float, box)
        across, down = width / (right - left), height / (bottom - top)
        cx, cy = (self.cx - left) * across - 0.5, (self.cy - top) * down - 0.5
        return replace(self, fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy, width=width, height=height)


def has_same_aspect(first_size: tuple[int, int], second_size: tuple[int, int]) -> bool:
    """Tell whether two (width, height) sizes can show the same view. Encoders round each side to a few pixels."""
    return math.isclose(first_size[0] * second_size[1], second_size[0] * first_size[1], rel_tol=MAX_ASPECT_ERROR)


def project(points: Points, camera: Camera) -> Pixels:
    """Return the pixels that show `points`, which lie in front of the camera."""
    plane = points[..., :2] / points[..., 2:]
    return (_distort(plane, camera) if camera.distortion else plane) * (camera.fx, camera.fy) + (camera.cx, camera.cy)


def unproject(pixels: Pixels, camera: Camera) -> Directions:
    """Return the direction from the camera through each pixel."""
    rays = np.ones((*pixels.shape[:-1], 3))
    plane = (pixels - (camera.cx, camera.cy)) / (camera.fx, camera.fy)
    rays[..., :2] = _undistort(plane, camera) if camera.distortion else plane
    return normalise(rays)


def pixels_per_radian(pixel: Pixels, camera: Camera) -> float:
    """Return how large a small ball looks at `pixel`. Off the axis, perspective enlarges it."""
    if camera.distortion:
        middle, across, down = unproject(pixel + np.array([[0, 0], [1, 0], [0, 1]]), camera)
        return 1 / math.sqrt(np.linalg.norm(np.cross(across - middle, down - middle)))
    off_axis = math.hypot((pixel[0] - camera.cx) / camera.fx, (pixel[1] - camera.cy) / camera.fy, 1)
    return math.sqrt(camera.fx * camera.fy) * off_axis**1.5


def _distort(plane: Floats, camera: Camera) -> Floats:
    """Written out, as `cv2.projectPoints` also builds a Jacobian, which takes ten times as long."""
    squared = (plane**2).sum(axis=-1, keepdims=True)
    if camera.fisheye:
        radius = np.sqrt(np.maximum(squared, 1e-18))
        angle = np.arctan(radius)
        return plane * angle * np.polyval([*camera.distortion[::-1], 1], angle**2) / radius
    k1, k2, p1, p2, k3, k4, k5, k6 = (*camera.distortion, 0, 0, 0, 0)[:8]
    radial = np.polyval([k3, k2, k1, 1], squared) / np.polyval([k6, k5, k4, 1], squared)
    product = 2 * plane.prod(axis=-1, keepdims=True)
    return plane * radial + product * (p1, p2) + (squared + 2 * plane**2) * (p2, p1)


def _undistort(plane: Floats, camera: Camera) -> Floats:
    points, same, terms = plane.reshape(-1, 1, 2).astype(float), np.eye(3), np.array(camera.distortion, float)
    if camera.fisheye:
        return np.asarray(cv2.fisheye.undistortPoints(points, same, terms), float).reshape(plane.shape)
    return np.asarray(cv2.undistortPoints(points, same, terms, criteria=CONVERGED), float).reshape(plane.shape)
