"""labels.csv: where somebody looked, in an image or in a frame of a recording."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Directions, Pixels
from eyeline.io.csv_dialect import read_csv
from eyeline.utils.files import check_file_size

LABELS = "labels.csv"
GAZE = ("gaze_x", "gaze_y", "gaze_z")
NUMBER_COLUMNS = (*GAZE, "frame", "u", "v")
MAX_ROW_COUNT = 2_000_000
MAX_MB = 500
MIN_VECTOR_NORM = 1e-6
THOUSANDS_PATTERNS = {"frame": r"[1-9]\d{0,2}[,.]\d{3}", **dict.fromkeys("uv", r"[1-9][,.]\d{3}")}


@dataclass(frozen=True, eq=False, slots=True)
class Label:
    line: int
    file: Path
    gaze: Directions
    frame: int | None
    pixel: Pixels | None
    """Somewhere on the person who is meant."""
    person: str
    scene: str


def find_labels_file(directory: Path) -> Path | None:
    return next((path for path in sorted(directory.iterdir()) if path.name.lower() == LABELS), None)


def read_labels(path: Path) -> list[Label]:
    """Read the labels. A repeated row counts once, and two gazes for one person in one frame are refused."""

    @cache
    def locate_file(name: str) -> Path:
        file = path.parent / name.replace("\\", "/")
        if not (name and file.exists()):
            raise ValueError(f"there is no file {name!r} beside it" if name else "file is empty")
        return file

    check_file_size(path, MAX_MB)
    rows = read_csv(path, ("file", *GAZE), ("frame", "u", "v", "person", "scene"))
    has_gaze = ~np.logical_and.reduce([rows.find_empty_cells(name) for name in GAZE])
    rows = rows.select_rows(has_gaze | rows.match_cells("file", r".+\.[[:alnum:]]+"))  # Others are notes or totals.
    if not 0 < len(rows) <= MAX_ROW_COUNT:
        raise EyelineError(f"{path} has " + (f"over {MAX_ROW_COUNT} rows" if len(rows) else "no rows below its header"))
    for name, pattern in THOUSANDS_PATTERNS.items():
        if name in rows.columns and (is_marked := rows.match_cells(name, pattern)).any():
            text = rows.get_texts(name)[row_index := int(is_marked.argmax())]
            raise rows.create_error(
                row_index, f"{name} is {text}, which may be in thousands; write it without a separator"
            )
    decimal_mark = rows.detect_decimal_mark(NUMBER_COLUMNS)
    numbers = np.column_stack([rows.parse_numbers(name, decimal_mark) for name in NUMBER_COLUMNS]).tolist()
    texts = zip(*map(rows.get_texts, ("file", "person", "scene")), strict=True)
    labels: dict[object, Label] = {}
    for row_index, (line, values, (name, person, scene)) in enumerate(
        zip(rows.line_numbers, numbers, texts, strict=True)
    ):
        try:
            label = _create_label(int(line), locate_file(name), values, person, scene)
        except ValueError as error:
            raise rows.create_error(row_index, str(error)) from error
        key = (label.file, label.frame, label.person, None if label.pixel is None else tuple(label.pixel))
        earlier = labels.setdefault(key, label)
        if earlier is not label and not np.allclose(earlier.gaze, label.gaze):
            raise EyelineError(f"{path}, lines {earlier.line} and {line} give one person in {name} two gazes")
    return list(labels.values())


def _create_label(line: int, file: Path, values: list[float], person: str, scene: str) -> Label:
    *gaze, frame, u, v = values
    for name, value in zip(GAZE, gaze, strict=True):
        if math.isnan(value):
            raise ValueError(f"{name} is empty")
    norm = math.hypot(*gaze)
    if norm < MIN_VECTOR_NORM:
        raise ValueError("the gaze is a zero vector, which has no direction")
    if frame < 0 or frame % 1 > 0:
        raise ValueError(f"frame is {frame:g}; frames are whole numbers from 0")
    if math.isnan(u) != math.isnan(v):
        raise ValueError("give both u and v, or neither")
    pixel = None if math.isnan(u) else np.array([u, v])
    frame_index = None if math.isnan(frame) else int(frame)
    return Label(line, file, np.array(gaze) / norm, frame_index, pixel, person.casefold(), scene)
