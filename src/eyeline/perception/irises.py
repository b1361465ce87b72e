"""Pupils and lids, from MediaPipe's iris model."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from eyeline.geometry.arrays import Image, Pixels
from eyeline.geometry.face import INNER, OUTER, eye_span
from eyeline.geometry.planar import Picture
from eyeline.geometry.warp import square_map, transform, warp
from eyeline.inference import registry
from eyeline.inference.engine import Engine, Graph
from eyeline.records import Face

INPUT_PX, MARGIN = 64, 2.3
LEAST_EYE_SPAN_PX = 20
"""Below this an iris is under 4 px wide."""
EYE_CONTOUR = [0, 8, 12, 4]
UNCHANGED, MOST_USES, REACH_PX = 0.985, 3, 3
"""An eye that matches its last reading this well is only shifted, which takes a tenth of the time."""


@dataclass(frozen=True)
class Reading:
    eye: Image
    """The middle of the crop, in grey."""
    points: Pixels
    """The corners, the lids and the pupil, in the crop."""
    uses: int = 0


Readings = dict[int, Reading]
"""One person's latest, for each eye."""


class IrisFinder:
    def __init__(self, engine: Engine = Engine()) -> None:
        self._network = engine.single.load(Graph.pretrained(registry.IRIS))

    def __call__(self, rgb: Picture, face: Face, readings: Readings | None = None) -> Face:
        """Return the face with its irises, if they are large enough. `readings` are used, and brought up to date."""
        if face.has_irises or eye_span(face.eyes) < LEAST_EYE_SPAN_PX:
            return face
        eyes, readings = face.eyes.copy(), {} if readings is None else readings
        for side, eye in enumerate(eyes):
            across = (eye[OUTER] - eye[INNER]) * (-1 if side else 1)
            centre, width = (eye[OUTER, :2] + eye[INNER, :2]) / 2, MARGIN * math.hypot(*across)
            # The model knows right eyes only.
            mapping = square_map(centre, width, math.atan2(across[1], across[0]), INPUT_PX, mirror=not side)
            crop = warp(rgb, mapping, INPUT_PX, INPUT_PX)
            points: Pixels
            if side in readings and (found := _found_again(readings[side], crop)) is not None:
                readings[side], points = (
                    replace(readings[side], uses=readings[side].uses + 1),
                    readings[side].points + found,
                )
            else:
                readings[side] = Reading(_middle(crop, 0), self._read(crop))
                points = readings[side].points
            eye[:, :2] = transform(mapping, points)
        return replace(face, eyes=eyes, has_irises=True, unchanged=all(each.uses for each in readings.values()))

    def _read(self, crop: Image) -> Pixels:
        contour, iris = self._network(crop[None])
        return np.vstack([contour.reshape(-1, 3)[EYE_CONTOUR], iris.reshape(-1, 3).mean(axis=0)])[:, :2] - 0.5


def _middle(crop: Image, reach: int) -> Image:
    return cv2.cvtColor(crop[20 - reach : 44 + reach, 14 - reach : 50 + reach], cv2.COLOR_RGB2GRAY)


def _found_again(reading: Reading, crop: Image) -> Pixels | None:
    """Return how far the eye has shifted within its crop, unless it has changed."""
    if reading.uses >= MOST_USES:
        return None
    scores = cv2.matchTemplate(_middle(crop, REACH_PX), reading.eye, cv2.TM_CCOEFF_NORMED)
    _, best, _, (column, row) = cv2.minMaxLoc(scores)
    if best < UNCHANGED or not (0 < column < 2 * REACH_PX and 0 < row < 2 * REACH_PX):
        return None
    lines = scores[row, column - 1 : column + 2], scores[row - 1 : row + 2, column]
    within = [(after - before) / max(2 * (2 * peak - before - after), 1e-6) for before, peak, after in lines]
    return np.add((column - REACH_PX, row - REACH_PX), within)
