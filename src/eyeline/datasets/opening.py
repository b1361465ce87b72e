"""Telling which kind of data set a folder holds, and filling its clips."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from eyeline.datasets.clips import Clip, DataSet
from eyeline.datasets.footage import Footage
from eyeline.datasets.gafa import Gafa, is_gafa
from eyeline.datasets.gaze360 import METADATA, Gaze360
from eyeline.datasets.rendered import Rendered, crop_files
from eyeline.datasets.splits import count_labels
from eyeline.errors import EyelineError
from eyeline.geometry.camera import Camera
from eyeline.io.camera_file import CAMERA_FILE_NAME, CameraResolver
from eyeline.io.labels_file import LABELS, find_labels_file, read_labels
from eyeline.io.openpifpaf import IMAGE_JSON_SUFFIX, VIDEO_JSON_SUFFIX

logger = logging.getLogger(__name__)
Progress = Callable[[Sequence[Any], str], Iterable[Any]]
"""Yields the items of a long job, given what to call it."""


def quietly(items: Sequence[Any], _: str) -> Iterable[Any]:
    return items


@dataclass(frozen=True)
class Reading:
    """The camera matters only with a labels.csv."""

    camera: Camera | Path | str | None = None
    fov_deg: float | None = None
    openpifpaf: bool = False


def open_dataset(path: Path, reading: Reading) -> DataSet:
    """`path` is a folder, or a labels file by any name."""
    if not path.exists():
        raise EyelineError(f"{path}: no such file or folder")
    if path.is_dir() and (path / METADATA).is_file():
        return Gaze360(path, reading.openpifpaf)
    if labels := find_labels_file(path) if path.is_dir() else path:
        return Footage(labels, CameraResolver.from_options(reading.camera, reading.fov_deg), reading.openpifpaf)
    if is_gafa(path):
        return Gafa(path, reading.openpifpaf)
    if not crop_files(path):
        raise EyelineError(
            f"{path} holds no labelled data: no {LABELS}, GAFA scenes, Gaze360 {METADATA} or `eyeline simulate` crops"
        )
    if reading.openpifpaf:
        raise EyelineError(f"{path} holds rendered crops, which have no pictures for OpenPifPaf to have read")
    return Rendered(path)


def list_dataset_files(path: Path) -> list[Path]:
    """Return the files that `open_dataset` reads. A directory among them stands for all that is below it."""
    labels_path = find_labels_file(path) if path.is_dir() else path
    if labels_path is None or not labels_path.exists():
        return [child for child in path.glob("*") if child.is_dir() or child.suffix in (".parquet", ".mat")]
    media = dict.fromkeys(label.file for label in read_labels(labels_path))
    skeletons = [Path(f"{file}{suffix}") for file in media for suffix in (IMAGE_JSON_SUFFIX, VIDEO_JSON_SUFFIX)]
    cameras = [file for file in labels_path.parent.iterdir() if CAMERA_FILE_NAME.fullmatch(file.name)]
    return [labels_path, *media, *skeletons, *cameras]


def fill(data: DataSet, clips: Iterable[Clip], progress: Progress = quietly) -> list[Clip]:
    by_recording = defaultdict(list)
    for clip in clips:
        by_recording[clip.recording].append(clip)
    return [clip for group in progress([*by_recording.values()], "Finding people") for clip in data.fill(group)]


def fill_found(data: DataSet, clips: Sequence[Clip], name: object, progress: Progress = quietly) -> list[Clip]:
    """Return only the clips whose person was found, for learning from."""
    found = [clip for clip in fill(data, clips, progress) if clip.examples]
    wanted, got = count_labels(clips), count_labels(found)
    if not found:
        raise EyelineError(f"{name}: nobody was found for any of {wanted} labels that were to be used")
    if got < wanted:
        logger.warning("%s: %d of %d labels are left out, as their person was not found", name, wanted - got, wanted)
    return found
