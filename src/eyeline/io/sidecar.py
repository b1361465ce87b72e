"""The JSON file beside a table, which says how the table was made."""

import re
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from eyeline.errors import EyelineError, describe
from eyeline.geometry.camera import Camera
from eyeline.records import Frame
from eyeline.structures.targets import Target
from eyeline.utils.files import write_atomically

MACHINE_OPTIONS = {"device", "threads", "people"}
"""Options that may differ between the machines of a cluster."""
LOST_SPAN = re.compile(r"(?:no frames between|it ends at) ([\d.]+) (?:and|s of) ([\d.]+) s$")
"""The entries of `lost` that give a start and an end."""


class FrameRange(BaseModel):
    """Frames analyzed one after another, from one source and of one size."""

    source: str
    camera: Camera
    first_frame: int
    last_frame: int
    first_time_s: float | None = None


class RecordingInfo(BaseModel):
    path: str | None = None
    """Relative to the table. None for a stream or a device."""
    sample_sha256: str | None = None
    """See `compute_sample_sha256`. For a directory, that of its first image."""
    start_s: float = 0.0
    """The table's `time_s` at which a media player shows 0:00."""


class Room(BaseModel):
    """The frame of a merged table."""

    cameras: list[list[float]]
    up: list[float]


class Sidecar(BaseModel):
    """`recordings`, `anonymized` and `people_sha256` are missing from a sidecar from before 0.5.0."""

    format_version: Literal[1, 2] = 2
    complete: bool = False
    camera_guessed: bool = False
    frames_analysed: int = 0
    frames_dropped: int = 0
    """Of a live source, as newer ones had come."""
    reconnections: int = 0
    started: datetime | None = None
    """Of a live source: the date and time at which `time_s` was 0."""
    lost: list[str] = []
    analysed: list[FrameRange] = []
    inputs: list[str] = []
    """Enough of the sources, the camera file and the scene to tell that they have changed."""
    recordings: dict[str, RecordingInfo] = {}
    versions: dict[str, str]
    model_sha256: str | None
    people_sha256: str | None = None
    """A hash of the enrolled people's names, faces and calibrations; empty if nobody could be named."""
    options: dict[str, str | float | bool | dict[int, float] | None]
    targets: list[Target] | None = None
    """With a scene: where they were, in the table's frame."""
    room: Room | None = None
    overlay: str | None = None
    """Its path from the table."""
    anonymized: bool | None = None
    """Whether the run hid faces and names."""

    def find_difference(self, requested: Sidecar) -> str | None:
        """Name what distinguishes this run from the `requested` one. What either does not record is not compared."""
        keys = (self.options.keys() | requested.options.keys()) - MACHINE_OPTIONS
        sample_pairs = (
            (recording.sample_sha256, requested.recordings[name].sample_sha256)
            for name, recording in self.recordings.items()
            if name in requested.recordings
        )
        differences = {
            "another source, camera file or scene": self.inputs not in ([], requested.inputs)
            or any(first != second for first, second in sample_pairs),
            "other options": any(
                self.options[key] != requested.options.get(key) if key in self.options else requested.options[key]
                for key in keys
            ),
            "another model": self.model_sha256 != requested.model_sha256,
            "other enrolled people": self.people_sha256 not in (None, requested.people_sha256),
            "other options (--blur-faces)": bool(self.anonymized) != bool(requested.anonymized)
            and (requested.overlay is not None or requested.anonymized),
        }
        return next((cause for cause, differs in differences.items() if differs), None)

    def add_frame(self, source: str, frame: Frame, *, allow_gap: bool = False) -> None:
        """With `allow_gap`, frames that were skipped do not end a range."""
        if frame.arrived_s and not self.started:
            self.started = datetime.now(UTC) - timedelta(seconds=time.monotonic() - frame.arrived_s + frame.time_s)
        self.frames_analysed += 1
        self.camera_guessed |= frame.camera_guessed
        last = self.analysed[-1] if self.analysed else None
        follows = last and (frame.index > last.last_frame if allow_gap else frame.index == last.last_frame + 1)
        if last and follows and (last.source, last.camera) == (source, frame.camera):
            last.last_frame = frame.index
        else:
            self.analysed.append(
                FrameRange(
                    source=source,
                    camera=frame.camera,
                    first_frame=frame.index,
                    last_frame=frame.index,
                    first_time_s=frame.clock_s,
                )
            )


def sum_lost_time_s(losses: list[str]) -> float:
    """Return the duration of those entries of a sidecar's `lost` that have one."""
    return sum(float(match[2]) - float(match[1]) for match in map(LOST_SPAN.search, losses) if match)


def get_sidecar_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.json")


def read_sidecar(table: Path) -> Sidecar | None:
    """Return None if there is none, as a table is of use without one."""
    path = get_sidecar_path(table)
    if not path.is_file():
        return None
    try:
        return Sidecar.model_validate_json(path.read_bytes())
    except ValidationError as error:
        if error.errors()[0]["loc"] == ("format_version",):
            raise EyelineError(f"{path} was written by a newer Eyeline; upgrade to read it") from error
        raise EyelineError(f"{path} cannot be read as the table's sidecar: {describe(error)}") from error


def has_valid_sidecar(table: Path) -> bool:
    """Tell whether the file in the sidecar's position is one that Eyeline wrote."""
    try:
        return read_sidecar(table) is not None
    except EyelineError:
        return False


def write_sidecar(table: Path, sidecar: Sidecar) -> None:
    with write_atomically(get_sidecar_path(table)) as temporary:
        temporary.write_text(sidecar.model_dump_json(indent=2) + "\n", encoding="utf-8")
