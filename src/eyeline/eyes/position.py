"""Where the eyes are, in pixels and in metres."""

from dataclasses import dataclass

import numpy as np

from eyeline.eyes.ranging import Ranger
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Flags, Floats, Pixels, Points
from eyeline.geometry.camera import Camera, unproject
from eyeline.geometry.directions import normalise
from eyeline.geometry.face import EYES_BEFORE_CENTRE_M, PUPIL, eye_span, face_axes
from eyeline.geometry.filters import settle
from eyeline.records import Eye, Face, Frame, Head, RangeSource, Sighting

FAR_EYE_HIDDEN = 0.75
"""The sine of the turn at which the nose hides an eye."""
PUPIL_JITTER, LEAST_JITTER_PX = 0.012, 0.4
"""The first is a share of the distance between the eyes."""


@dataclass(frozen=True)
class Place:
    origin: Points
    range_from: RangeSource
    range_sigma_m: float
    left_eye: Eye | None = None
    right_eye: Eye | None = None


class Locator:
    """Places one person's eyes, frame after frame."""

    def __init__(self, known_scale: float | None, smooth: bool) -> None:
        self._ranger, self._smooth = Ranger(known_scale, smooth), smooth
        self._pupils: Pixels | None = None

    def __call__(self, frame: Frame, sighting: Sighting, head: Head) -> Place:
        distance, face, camera = self._ranger(frame, sighting, head), sighting.face, frame.camera
        if face is None:
            self._pupils, centre = None, unproject(sighting.head[:2], camera) * distance.metres
            ray = normalise(centre + head.forwards * EYES_BEFORE_CENTRE_M * distance.scale)
            return Place(ray * distance.metres, distance.source, distance.sigma_m)
        self._pupils = pupils = self._steadied(face)
        ranges_m = distance.metres + np.array([[0.5], [-0.5]]) * distance.left_behind_right_m
        positions = unproject(pupils, camera) * ranges_m
        seen = _in_view(face, camera) & ~head.covered
        left, right = (
            Eye(pupils[side], positions[side], float(head.openness[side])) if seen[side] else None for side in range(2)
        )
        return Place(positions.mean(axis=0), distance.source, distance.sigma_m, left, right)

    def _steadied(self, face: Face) -> Floats:
        pupils = face.eyes[:, PUPIL, :2]
        if self._pupils is None or not self._smooth:
            return pupils
        return settle(self._pupils, pupils, max(PUPIL_JITTER * eye_span(face.eyes), LEAST_JITTER_PX))


def _in_view(face: Face, camera: Camera) -> Flags:
    turned_away = face_axes(face.outline)[0, 2] * np.array([1, -1])
    return face.has_irises & (turned_away < FAR_EYE_HIDDEN) & boxes.contains(camera.bounds, face.eyes[:, PUPIL, :2])
