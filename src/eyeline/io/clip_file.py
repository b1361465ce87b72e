"""Labelled clips for training: Parquet files with one row per frame of one person."""

from dataclasses import astuple, dataclass, fields
from itertools import groupby
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Boxes, Directions, Floats, Image, Pixels, Points
from eyeline.geometry.camera import Camera
from eyeline.utils.files import write_atomically

FORMAT_KEY, FORMAT_VERSION = b"eyeline_clips", b"1"
BACKDROPS = "backdrops"
"""The folder, beside the clips, of pictures to put behind transparent patches."""


@dataclass(frozen=True)
class LabelledFrame:
    """Patches of one picture, and the truth in that picture's camera frame."""

    person: int
    clip: int
    activity: str
    time_s: float
    camera: Camera
    head_png: bytes
    head_window: Boxes
    eyes_png: bytes
    eyes_window: Boxes
    """Both eyes in finer detail than the head patch has. Empty where there is no more to see."""
    body_png: bytes
    body_window: Boxes
    box: Boxes
    cut_off: bool
    """Whether the body goes on, unseen, below the box."""
    head: Floats
    """The head's centre (u, v) and its size from chin to crown, in pixels."""
    head_m: float
    keypoints: Pixels
    eyes: Points
    """The left and the right pupil."""
    openness: float
    gaze: Directions
    facing: Directions
    up: Directions


def encode_patch(rgba: Image) -> bytes:
    """Return the PNG of a patch whose colours are already multiplied by its alpha."""
    return cv2.imencode(".png", cv2.cvtColor(rgba, cv2.COLOR_RGBA2BGRA))[1].tobytes()


def decode_patch(png: bytes) -> Image:
    bgra: Any = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    return cv2.cvtColor(bgra, cv2.COLOR_BGRA2RGBA)


def write_clips(path: Path, frames: list[LabelledFrame]) -> None:
    columns = {f.name: [_stored(getattr(frame, f.name)) for frame in frames] for f in fields(LabelledFrame)}
    with write_atomically(path) as temporary:
        pq.write_table(pa.table(columns, metadata={FORMAT_KEY: FORMAT_VERSION}), temporary)


def read_clips(path: Path) -> list[list[LabelledFrame]]:
    """Return the file's clips, each a list of frames in order."""
    try:
        table = pq.read_table(path)
    except pa.ArrowException as error:
        raise EyelineError(f"{path} cannot be read as labelled clips: {error}") from error
    if (table.schema.metadata or {}).get(FORMAT_KEY) != FORMAT_VERSION:
        raise EyelineError(f"{path} does not hold labelled clips of format {FORMAT_VERSION.decode()}")
    frames = map(_frame, table.to_pylist())
    return [list(clip) for _, clip in groupby(frames, key=lambda frame: (frame.person, frame.clip))]


def _stored(value: object) -> object:
    if isinstance(value, Camera):
        return [float(number) for number in astuple(value)[:6]]
    return value.tolist() if isinstance(value, np.ndarray) else value


def _frame(row: dict[str, Any]) -> LabelledFrame:
    fx, fy, cx, cy, width, height = row.pop("camera")
    values: dict[str, Any] = {k: np.array(v) if isinstance(v, list) else v for k, v in row.items()}
    return LabelledFrame(camera=Camera(fx, fy, cx, cy, int(width), int(height)), **values)
