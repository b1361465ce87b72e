"""What flows between the stages. Unknown numbers are NaN."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from eyeline.geometry.arrays import Boxes, Directions, Flags, Floats, Image, Pixels, Points
from eyeline.geometry.camera import Camera
from eyeline.geometry.directions import to_yaw_pitch
from eyeline.geometry.planar import Picture, as_array

ASSUMED_FPS = 30.0
FAR_HEAD_PX = 20
"""A smaller head shows no glance, and is looked at less often."""
Cue = Literal["eyes", "head", "body"]
CUES: tuple[Cue, ...] = ("eyes", "head", "body")
RangeSource = Literal["depth", "face", "body"]


class _Rgb:
    """A field that may be given a `Planar` picture, and is always read as an array."""

    def __get__(self, frame: Frame | None, _: type) -> Image:
        if frame is None:
            raise AttributeError("it has no default")
        return as_array(frame.picture)

    def __set__(self, frame: Frame, picture: Picture) -> None:
        vars(frame)["_picture"] = picture


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    rgb: _Rgb = _Rgb()
    camera: Camera  # type: ignore[misc]
    index: int = 0
    time_s: float = math.nan
    source: str = ""
    depth: Floats | None = None
    """z in metres, 0 where unknown. It has the colour picture's view, but may be smaller."""
    camera_guessed: bool = False
    arrived_s: float | None = None
    """When a live frame reached this machine, by `time.monotonic`."""

    def __repr__(self) -> str:
        return f"Frame(source={self.source!r}, index={self.index}, time_s={self.time_s}, camera={self.camera})"

    @property
    def picture(self) -> Picture:
        """What crops are cut from."""
        return vars(self)["_picture"]

    def how_many_in(self, pixels: int, most: int) -> int:
        """Return how many such frames make up that many pixels, from 1 to `most`."""
        return min(max(pixels // (self.camera.width * self.camera.height), 1), most)

    @property
    def clock_s(self) -> float:
        """The timestamp, or where there is none, the time that the frame's number suggests."""
        return self.index / ASSUMED_FPS if math.isnan(self.time_s) else self.time_s


@dataclass(frozen=True, eq=False)
class Face:
    """Landmarks as (u, v, depth), all in pixels. Left and right are the person's own."""

    outline: Floats
    """(6, 3): forehead, chin, left cheek, right cheek, the bridge and the tip of the nose."""
    eyes: Floats
    """(2, 5, 3): for the left and the right eye, its outer and inner corner, upper and lower lid, and pupil."""
    has_irises: bool
    """If not, they are too small or have not yet been sought, and each pupil is only the middle of its eye."""
    template: Image | None = None
    """How the face looked when the cascade last confirmed it."""
    unchanged: bool = False
    """Whether both eyes look as they did when their irises were last read."""


@dataclass(frozen=True, eq=False)
class Sighting:
    """One person in one frame, before anybody knows who."""

    box: Boxes
    head: Floats
    """The head's centre (u, v) and its size from chin to crown, in pixels."""
    keypoints: Floats | None = None
    """(18, 3): u, v and confidence, in OpenPose's order."""
    face: Face | None = None
    pose_square: Floats | None = None
    """Where the pose model should look next: the hips and a point above the head, (2, 2)."""
    pose_age_s: float = 0.0
    """For how long the keypoints have only been carried along."""
    pose_travel: float = 0.0
    """And how far, in head sizes."""
    pose_is_still: bool = False
    """Whether they were last found about where flow had put them."""
    face_age_s: float = 0.0
    """Since the face was last sought."""
    face_is_still: bool = False
    """Whether it was then about where flow had put it."""

    @property
    def is_far(self) -> bool:
        return bool(self.head[2] < FAR_HEAD_PX)

    def is_at_edge(self, camera: Camera) -> bool:
        """Tell whether the box reaches the picture's top or a side."""
        return bool(self.box[0] < 1.5 or self.box[1] < -0.5 or self.box[2] > camera.width - 2.5)

    @property
    def has_landmarks(self) -> bool:
        return self.pose_square is not None or self.face is not None


@dataclass(frozen=True, eq=False)
class Crowd:
    """Everybody in a frame, as far as is known while one of them is examined."""

    boxes: Boxes
    sightings: Sequence[Sighting] = ()


@dataclass(frozen=True, eq=False)
class Head:
    """What is made of a sighting's head, beyond its landmarks."""

    facing: Directions
    roll_deg: float
    size_px: float
    scale: float
    """Its size in life over an average adult's, going by its proportions."""
    openness: Floats
    covered: Flags
    """For the left and the right eye, whether dark glasses, hair or a hand hide it."""

    @property
    def forwards(self) -> Floats:
        """`facing`, or zeros where that is unknown."""
        return np.zeros(3) if math.isnan(self.facing[0]) else self.facing


@dataclass(frozen=True, eq=False)
class Eye:
    pixel: Pixels
    position: Points
    openness: float


@dataclass(frozen=True, eq=False)
class Person:
    """One row of the table, in the camera's frame: x right, y down, z away; metres and degrees."""

    track: int
    box: Boxes
    origin: Points
    """The midpoint of the eyes, seen or not."""
    range_from: RangeSource
    range_sigma_m: float
    gaze: Directions
    cone_deg: float
    """Half-angle of the cone that should hold the true gaze nine times in ten."""
    facing: Directions
    head_roll_deg: float
    cue: Cue | None
    left_eye: Eye | None = None
    right_eye: Eye | None = None
    name: str | None = None
    visit: int = 0
    """Counts unbroken stays in view; see `Tracker.final_labels`."""
    gaze_samples: Directions | None = None
    """(N, 3) plausible gazes from the CVAE, if they were asked for."""
    left_hand: Points | None = None
    right_hand: Points | None = None
    target: str | None = None
    """With a scene: a target's name, `camera`, `track 2` or `track 2 hands`."""
    target_uv: Pixels | None = None
    """From its top left corner: pixels on a screen, and metres on a rectangle."""

    @property
    def yaw_deg(self) -> float:
        """Positive to the picture's right; 0 is towards the camera's side and 180 away from it."""
        return float(to_yaw_pitch(self.gaze)[0])

    @property
    def pitch_deg(self) -> float:
        """Positive upwards."""
        return float(to_yaw_pitch(self.gaze)[1])


@dataclass(frozen=True, eq=False)
class Result:
    """Everyone in one frame. With nobody in view, `people` is empty."""

    frame: Frame
    people: tuple[Person, ...] = ()
    heads: tuple[Floats, ...] = field(default=(), repr=False)
    """The centre and size in pixels of all that was followed as a head, with a row or without."""
