"""Distance: from depth where there is some, or else from how large somebody looks against how large they are."""

import logging
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from eyeline.errors import EyelineError
from eyeline.eyes import surface
from eyeline.geometry.camera import Camera, pixels_per_radian, unproject
from eyeline.geometry.face import EYES_BEFORE_CENTRE_M, HEAD_M, PUPIL, eye_span
from eyeline.geometry.filters import MotionFilter, settle
from eyeline.records import Frame, Head, RangeSource, Sighting

logger = logging.getLogger(__name__)
PUPIL_DISTANCE_MM, EYE_SPAN_M = 63.0, 0.061
"""An average adult's, and what the face mesh measures between the middles of the same eyes."""
HEAD_BY_HEIGHT_M = (0.119, 0.0635)
"""Intercept and slope: people are about five heads tall at 0.87 m, and seven and a half at 1.7 m."""
HEIGHT_RANGE_M, PUPIL_RANGE_MM = (0.4, 2.6), (30, 90)
JITTER: dict[RangeSource, float] = {"face": 0.015, "body": 0.07}
"""Of a distance, from frame to frame."""
MEASURING_DOUBT: dict[RangeSource, float] = {"face": 0.05, "body": 0.1}
GUESSED_SIZE_DOUBT, GUESSED_LENS_DOUBT = 0.07, 0.25
ACCELERATION_MPS2, FASTEST_MPS, NEAREST_M = 0.6, 2.0, 0.05
DEPTH_MEMORY_S, CUE_CHANGE_S = 0.5, 0.25
LIKELY_SIZES = (0.4, 2.2)
"""Depth over the distance by size. Outside this, depth has measured something else, or is in another unit."""
Given = float | Mapping[int, float] | None
"""One value for everybody, or values by track number."""


@dataclass(frozen=True)
class Sizes:
    """What the user knows about the people in view."""

    height_m: Given = None
    pupil_distance_mm: Given = None

    def __post_init__(self) -> None:
        for name, given, (low, high), unit in (
            ("height", self.height_m, HEIGHT_RANGE_M, "metres"),
            ("pupil distance", self.pupil_distance_mm, PUPIL_RANGE_MM, "millimetres"),
        ):
            for value in given.values() if isinstance(given, Mapping) else [] if given is None else [given]:
                if not low <= value <= high:
                    raise EyelineError(f"the {name} is {value:g}; it must be {low} to {high}, in {unit}")

    def scale_of(self, track: int) -> float | None:
        """Return the size of a track's head over an average adult's, if it is known."""
        height_m, pupils_mm = (
            given.get(track) if isinstance(given, Mapping) else given
            for given in (self.height_m, self.pupil_distance_mm)
        )
        if pupils_mm is not None:
            return pupils_mm / PUPIL_DISTANCE_MM
        return None if height_m is None else (HEAD_BY_HEIGHT_M[0] + HEAD_BY_HEIGHT_M[1] * height_m) / HEAD_M


@dataclass(frozen=True)
class Range:
    """From the lens to the midpoint of the eyes."""

    metres: float
    source: RangeSource
    sigma_m: float
    scale: float
    """The size of the head over an average adult's."""
    left_behind_right_m: float
    """The left eye's distance less the right one's."""


class Ranger:
    """Measures one person's distance, frame after frame."""

    def __init__(self, known_scale: float | None, smooth: bool) -> None:
        self._known_scale, self._smooth = known_scale, smooth
        self._filter = MotionFilter(ACCELERATION_MPS2) if smooth else None
        self._by_looks, self._by_depth = _Scale(), _Scale()
        self._face_over_body, self._last = _Scale(weight=1), (-math.inf, "", math.nan)
        self._measured, self._warned = (-math.inf, math.nan), False

    def __call__(self, frame: Frame, sighting: Sighting, head: Head) -> Range:
        source: RangeSource = "body" if sighting.face is None else "face"
        as_adult_m = _as_adult_m(sighting, frame.camera, head)
        if self._filter:
            as_adult_m = self._in_step(as_adult_m, source, frame.clock_s)
            steadied = self._filter(np.array(as_adult_m), JITTER[source] * as_adult_m, frame.clock_s)
            as_adult_m = max(float(steadied), NEAREST_M)
        # A person's size does not change, and is seen better the nearer they are.
        weight = min(head.size_px, 100.0)
        self._by_looks.add(head.scale, weight)
        scale = self._known_scale or self._by_looks.value
        if measured := self._by_depth_camera(frame, sighting, head, as_adult_m * scale):
            self._by_depth.add(measured.metres / as_adult_m, weight)
            return replace(measured, scale=scale)
        # Once depth has told somebody's size, a hole in it makes no jump.
        metres = as_adult_m * (self._by_depth.value if self._by_depth.weight else scale)
        doubts = GUESSED_SIZE_DOUBT * (self._known_scale is None), GUESSED_LENS_DOUBT * frame.camera_guessed
        sigma_m = metres * math.hypot(MEASURING_DOUBT[source], *(() if self._by_depth.weight else doubts))
        return Range(metres, source, sigma_m, scale, _left_behind_right_m(sighting, frame.camera, metres))

    def _in_step(self, metres: float, source: RangeSource, time_s: float) -> float:
        """A head's size is judged differently without the face, so each change of cue shows this person's offset."""
        (last_s, last_source, last_m), self._last = self._last, (time_s, source, metres)
        if source != last_source and 0 < time_s - last_s < CUE_CHANGE_S:
            ratio = metres / last_m if source == "face" else last_m / metres
            self._face_over_body.add(min(max(ratio, 0.8), 1.25), 1)
        return metres * self._face_over_body.value if source == "body" else metres

    def _by_depth_camera(self, frame: Frame, sighting: Sighting, head: Head, by_size_m: float) -> Range | None:
        last_s, last_m = self._measured
        last_m = last_m if abs(frame.clock_s - last_s) <= DEPTH_MEMORY_S else math.nan
        reading = surface.read_distance(frame, sighting, head.facing, last_m)
        if reading is None or abs(reading.metres - last_m) > surface.MOST_STEP_M + FASTEST_MPS * (
            frame.clock_s - last_s
        ):
            return None  # something has come between
        if not LIKELY_SIZES[0] < (ratio := reading.metres / by_size_m) < LIKELY_SIZES[1]:
            if sighting.face and not (self._warned or self._by_depth.weight):
                logger.warning(surface.WRONG_SIZE, frame.source or "this frame", ratio)
                self._warned = True
            return None
        metres, tilt_m = reading.metres, reading.left_behind_right_m
        if self._smooth and not math.isnan(last_m):
            metres = float(settle(np.array([last_m]), np.array([metres]), reading.sigma_m)[0])
        self._measured = frame.clock_s, metres
        tilt_m = _left_behind_right_m(sighting, frame.camera, metres) if math.isnan(tilt_m) else tilt_m
        return Range(metres, "depth", reading.sigma_m, 1.0, tilt_m)


@dataclass
class _Scale:
    """A weighted geometric mean."""

    weight: float = 0.0
    total: float = 0.0

    def add(self, scale: float, weight: float) -> None:
        self.total, self.weight = self.total + weight * math.log(scale), self.weight + weight

    @property
    def value(self) -> float:
        return math.exp(self.total / self.weight)


def _as_adult_m(sighting: Sighting, camera: Camera, head: Head) -> float:
    """Return the distance at which an average adult would look this large."""
    px_per_rad = pixels_per_radian(sighting.head[:2], camera)
    behind_centre_m = EYES_BEFORE_CENTRE_M * float(head.forwards @ unproject(sighting.head[:2], camera))
    by_head_m = max(HEAD_M * px_per_rad / head.size_px + behind_centre_m, NEAREST_M)
    if sighting.face is None:
        return by_head_m
    return math.sqrt(by_head_m * EYE_SPAN_M * px_per_rad / eye_span(sighting.face.eyes))


def _left_behind_right_m(sighting: Sighting, camera: Camera, metres: float) -> float:
    if sighting.face is None:
        return 0.0
    left, right = sighting.face.eyes[:, PUPIL, 2]
    return (left - right) * metres / pixels_per_radian(sighting.head[:2], camera)
