"""From stored depth values to metres, in the colour camera's view."""

import logging
import math

import numpy as np

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats, Image
from eyeline.geometry.camera import Camera
from eyeline.geometry.depth import register
from eyeline.io.camera_schema import Intrinsics

logger = logging.getLogger(__name__)
MILLIMETRE = 0.001
LIKELY_M, POSSIBLE_M = (0.2, 8.0), (0.1, 50.0)
"""Where the nearest quarter of a picture should end: if the unit is a guess, and if it is given."""


class DepthConverter:
    """Converts one recording's depth pictures, and checks the unit on the first that has any."""

    def __init__(self, known: Intrinsics | None, unit_m: float | None = None, max_m: float | None = None) -> None:
        self._known, self._checked, self._warned = known, False, False
        self._unit_m, self._max_m = unit_m or (known and known.depth_unit_m), max_m or (known and known.depth_max_m)

    def __call__(self, stored: Image, camera: Camera, name: str) -> Floats | None:
        """Return None for a picture with no depth in it."""
        if not (isinstance(stored, np.ndarray) and stored.ndim == 2 and stored.size and stored.dtype.kind in "uif"):
            raise EyelineError(f"{name} must be one channel of numbers; a coloured view of depth cannot be used")
        if stored.dtype == np.uint8 and not (self._max_m or self._unit_m):
            raise EyelineError(f"{name} has 8 bits; give the distance that 255 stands for with --depth-max")
        if stored.dtype == np.uint8 and self._max_m:
            unit_m = self._max_m / 255  # Eq. 4
        else:
            unit_m = 1.0 if stored.dtype.kind == "f" else self._unit_m or MILLIMETRE
        metres = np.multiply(stored, unit_m, dtype=np.float32)
        if stored.dtype.kind == "u":
            metres[stored == np.iinfo(stored.dtype).max] = 0  # out of range
        else:
            metres[~(np.isfinite(metres) & (metres > 0))] = 0
        if not metres.any():
            if not self._warned:
                logger.warning("%s is all zero; where that is so, distance comes from face or body size", name)
            self._warned = True
            return None
        if not self._checked:
            self._check(metres, name, unit_m)
        return self._aligned(metres, camera, name)

    def _check(self, metres: Floats, name: str, unit_m: float) -> None:
        near_m, (low, high) = (
            np.quantile(metres[metres > 0], 0.25),
            POSSIBLE_M if self._unit_m or self._max_m else LIKELY_M,
        )
        if not low <= near_m <= high:
            raise EyelineError(
                f"{name}: with a unit of {unit_m:g} m, the nearer things are {near_m:.3g} m away, which is unlikely;"
                " give whole numbers' unit with --depth-unit, and floats in metres"
            )
        self._checked = True

    def _aligned(self, metres: Floats, camera: Camera, name: str) -> Floats:
        (height, width), known = metres.shape, self._known
        if known and known.depth_camera:
            sensor, pose = known.depth_camera.get_camera(width, height, "depth camera"), known.depth_to_color
            rotation, shift = (np.reshape(pose.rotation, (3, 3)), pose.translation) if pose else (np.eye(3), (0, 0, 0))
            return register(metres, sensor, rotation, np.array(shift, float), camera)
        if not math.isclose(width / height, camera.width / camera.height, rel_tol=0.01):
            raise EyelineError(
                f"{name} is {width}x{height} and its colour picture {camera.width}x{camera.height}, another shape;"
                " add depth_camera and depth_to_color to the camera file"
            )
        return metres
