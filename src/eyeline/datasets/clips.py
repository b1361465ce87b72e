"""What every data set comes down to: a few frames of one person, and where they looked."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Protocol

import cv2
import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Directions, Flags, Floats, Image
from eyeline.geometry.camera import Camera
from eyeline.geometry.warp import Patch
from eyeline.records import Sighting
from eyeline.video.image_file import read_image

Part = Literal["train", "validation", "test"]
CLIP_FRAMES = 7
HEAD_WINDOW, BODY_WINDOW, BODY_ASPECT = 2.4, 1.4, 0.75
"""Over the head's size and the box's: room for either preset's crop to be moved and turned."""
HEAD_PATCH_PX, BODY_PATCH_PX = 640, 400
"""The most that is kept, which is more than any crop needs."""
JPEG = [cv2.IMWRITE_JPEG_QUALITY, 95, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]


@dataclass(frozen=True, eq=False, slots=True)
class StoredPatch:
    """A picture, in a file or in memory, that shows `window` of a larger one."""

    picture: Path | bytes
    window: Boxes

    @classmethod
    def of(cls, patch: Patch) -> StoredPatch:
        return cls(encode_jpeg(patch.pixels), patch.window)

    def open(self) -> Patch:
        if isinstance(self.picture, Path):
            return Patch(read_image(self.picture), self.window)
        rgb: Any = cv2.imdecode(np.frombuffer(self.picture, np.uint8), cv2.IMREAD_COLOR_RGB)
        return Patch(rgb, self.window)


@dataclass(frozen=True, eq=False, slots=True)
class Example:
    """One person in one frame."""

    camera: Camera
    time_s: float
    sighting: Sighting
    head: StoredPatch
    body: StoredPatch

    def patches(self) -> tuple[Patch, Patch]:
        head = self.head.open()
        return head, head if self.body is self.head else self.body.open()


@dataclass(frozen=True, eq=False, slots=True)
class Clip:
    recording: str
    frames: Sequence[int]
    """Consecutive numbers in the recording."""
    gazes: Directions
    """For each frame, in the camera's frame. NaN where the frame is only context."""
    person: str = ""
    scene: str = ""
    part: Part | None = None
    """In a data set with an official split."""
    sided_by_first: bool = False
    """Whether all of it counts as front or back by its first label."""
    examples: Sequence[Example] = ()
    """For each frame, once the clip is filled. It stays empty if the person was not found."""

    @property
    def labelled(self) -> Flags:
        return np.isfinite(self.gazes[:, 0])


class DataSet(Protocol):
    """Labels are read at once. Pictures and poses cost more, so they are filled in only for the clips chosen."""

    clips: list[Clip]

    def fill(self, clips: Sequence[Clip]) -> Iterator[Clip]:
        """Yield some of one recording's clips with their examples, in more pieces if the person comes and goes."""


@dataclass(frozen=True)
class Lazy(Sequence[Example]):
    """Examples made on demand, for data sets of a million frames."""

    make: Callable[[int], Example]
    keys: Sequence[int]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, index: Any) -> Any:
        return replace(self, keys=self.keys[index]) if isinstance(index, slice) else self.make(self.keys[index])


def encode_jpeg(rgb: Image) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), JPEG)[1].tobytes()


def windows_of(sighting: Sighting) -> tuple[Boxes, Boxes]:
    """Return the parts of the picture that a head patch and a body patch should show."""
    body = boxes.fit_aspect(sighting.box, BODY_ASPECT)
    head = boxes.around(sighting.head[:2], HEAD_WINDOW * sighting.head[2])
    return head, boxes.around(boxes.centre(body), BODY_WINDOW * boxes.size(body))


def head_in(box: Boxes) -> Floats:
    """Return the centre and size of the head that a data set's box encloses."""
    return np.append(boxes.centre(box), boxes.size(box).max())
