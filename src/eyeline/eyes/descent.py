"""From a rough guess to the pupils by supervised descent: each step is linear in the HOG of the face as it stands."""

import math
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
from safetensors.numpy import load_file

from eyeline.geometry.arrays import Floats, Image, Pixels
from eyeline.geometry.warp import pupils_map, transform, warp_grey
from eyeline.imaging.hog import create_hog

WEIGHTS = Path(__file__).with_name("descent.safetensors")
CELL_PX, BINS = 6, 10


@dataclass(frozen=True)
class View:
    """The crop that a step looks at."""

    size: tuple[int, int]
    span_px: int
    eyes_v: int

    @cached_property
    def pupils(self) -> Pixels:
        return np.array([[1, 0], [-1, 0]]) * self.span_px / 2 + ((self.size[0] - 1) / 2, self.eyes_v)

    @cached_property
    def _hog(self) -> cv2.HOGDescriptor:
        return create_hog(self.size, cell_px=CELL_PX, bin_count=BINS)

    def look(self, rgb: Image, pupils: Pixels) -> tuple[Floats, Floats]:
        """Return the crop's features, and the map from its pixels to the picture's."""
        mapping = pupils_map(pupils, self.pupils)
        grey = warp_grey(rgb, mapping, *self.size)
        return np.append(self._hog.compute(grey), np.float32(1)), mapping


FACE, EYES = View((48, 54), 20, 19), View((66, 36), 36, 15)
STEPS = (FACE, FACE, FACE, EYES, EYES)
COARSE, FINE = range(3), range(3, 5)
MOST_ROUNDS, SETTLED = 3, 0.08
"""The coarse steps are repeated until they move no pupil by this share of the pupils' distance."""


@cache
def _weights() -> dict[str, Floats]:
    return {name: array.astype(np.float32) for name, array in load_file(WEIGHTS).items()}


def faceness(rgb: Image, pupils: Pixels) -> float:
    """Return about 1 for a frontal face with these pupils, and about -1 for any other side of a head."""
    return float(_weights()["faceness"] @ FACE.look(rgb, pupils)[0])


def find_pupils(rgb: Image, guess: Pixels) -> Pixels:
    """Return the (2, 2) left and right pupil. The guess may be off by a third in size, and by 25 degrees in tilt."""
    for _ in range(MOST_ROUNDS):
        guess, before = _descend(rgb, guess, COARSE), guess
        if np.abs(guess - before).max() < SETTLED * math.dist(*guess):
            break
    return refine_pupils(rgb, guess)


def refine_pupils(rgb: Image, close: Pixels) -> Pixels:
    return _descend(rgb, close, FINE)


def _descend(rgb: Image, pupils: Pixels, steps: range) -> Pixels:
    for step in steps:
        features, mapping = STEPS[step].look(rgb, pupils)
        pupils = transform(mapping, STEPS[step].pupils + (_weights()[str(step)] @ features).reshape(2, 2))
    return pupils
