"""The table's one schema, and a whole table as NumPy arrays for analysis."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from eyeline.geometry.arrays import Boxes, Directions, Flags, Floats, Indices, Pixels, Points, Texts
from eyeline.geometry.directions import to_yaw_pitch
from eyeline.geometry.face import SHUT_OPENNESS
from eyeline.records import Frame, Person, Result

type Row = dict[str, str | int | float | None]


@dataclass(frozen=True)
class Column:
    dtype: type
    decimals: int = 0


SIDES = ("left", "right")
BOX_EDGES = ("left", "top", "right", "bottom")
COLUMNS: dict[str, Column] = {
    "source": Column(str),
    "frame": Column(int),
    "time_s": Column(float, 6),
    "track": Column(int),
    "name": Column(str),
    **{f"box_{edge}": Column(float, 1) for edge in BOX_EDGES},
    **{f"{side}_eye_{axis}": Column(float, 2) for side in SIDES for axis in "uv"},
    **{f"{side}_eye_{axis}": Column(float, 4) for side in SIDES for axis in "xyz"},
    **{f"origin_{axis}": Column(float, 4) for axis in "xyz"},
    "range_from": Column(str),
    "range_sigma_m": Column(float, 3),
    **{f"gaze_{axis}": Column(float, 5) for axis in "xyz"},
    "gaze_yaw_deg": Column(float, 2),
    "gaze_pitch_deg": Column(float, 2),
    "gaze_cone_deg": Column(float, 1),
    **{f"facing_{axis}": Column(float, 5) for axis in "xyz"},
    "head_roll_deg": Column(float, 1),
    "cue": Column(str),
    **{f"{side}_eye_openness": Column(float, 2) for side in SIDES},
    "target": Column(str),
    "target_u": Column(float, 3),
    "target_v": Column(float, 3),
    **{f"{side}_hand_{axis}": Column(float, 3) for side in SIDES for axis in "xyz"},
}
FIELD_COLUMNS: dict[str, list[str]] = {
    **{name: [name] for name in ("source", "frame", "time_s", "track", "name", "range_from", "range_sigma_m")},
    "box": [f"box_{edge}" for edge in BOX_EDGES],
    **{name: [f"{name}_{axis}" for axis in "xyz"] for name in ("origin", "gaze", "facing", "left_hand", "right_hand")},
    "cone_deg": ["gaze_cone_deg"],
    "cue": ["cue"],
    "openness": [f"{side}_eye_openness" for side in SIDES],
    "target": ["target"],
    "spot": ["target_u", "target_v"],
}
"""The columns that make up each field of `ResultTable`."""
ANALYSIS_COLUMNS = [name for names in FIELD_COLUMNS.values() for name in names]
CHUNK_ROW_COUNT = 500
"""Few enough to stay in the processor's cache."""


@cache
def get_arrow_schema() -> Any:
    import pyarrow as pa  # Tracking through the Python API does not need it.

    arrow_types = {str: pa.string(), int: pa.int64(), float: pa.float64()}
    return pa.schema({name: arrow_types[column.dtype] for name, column in COLUMNS.items()})


@dataclass(frozen=True, eq=False)
class ResultTable:
    """One element for each row. Unknown numbers are NaN, and unknown text is empty."""

    source: Texts
    frame: Indices
    time_s: Floats
    track: Indices
    name: Texts
    range_from: Texts
    range_sigma_m: Floats
    box: Boxes
    origin: Points
    gaze: Directions
    facing: Directions
    left_hand: Points
    right_hand: Points
    cone_deg: Floats
    cue: Texts
    openness: Floats
    target: Texts
    spot: Pixels

    @classmethod
    def from_rows(cls, rows: Sequence[Row]) -> ResultTable:
        return cls.from_columns({name: [row[name] for row in rows] for name in ANALYSIS_COLUMNS}, len(rows))

    @classmethod
    def from_columns(cls, columns: Mapping[str, Any], row_count: int) -> ResultTable:
        """Columns that are missing become unknown."""

        def convert_column(name: str) -> Any:
            dtype = COLUMNS[name].dtype
            if name not in columns:
                return np.full(row_count, "", object) if dtype is str else np.full(row_count, np.nan)
            if dtype is not str:
                return np.array(columns[name], dtype)
            texts = np.array(columns[name], object)
            return np.where(texts.astype(bool), texts, "")

        fields: dict[str, Any] = {}
        for field, names in FIELD_COLUMNS.items():
            arrays = [convert_column(name) for name in names]
            fields[field] = np.column_stack(arrays) if len(arrays) > 1 else arrays[0]
        return cls(**fields)

    @classmethod
    def from_parts(cls, parts: Iterable[ResultTable]) -> ResultTable:
        parts = list(parts) or [cls.from_rows([])]
        return cls(**{field: np.concatenate([getattr(part, field) for part in parts]) for field in FIELD_COLUMNS})

    def to_columns(self) -> dict[str, Any]:
        """Return the arrays by column name, rounded as a file stores them."""
        return {
            name: values.round(COLUMNS[name].decimals) if COLUMNS[name].dtype is float else values
            for field, names in FIELD_COLUMNS.items()
            for name, values in zip(names, getattr(self, field).reshape(-1, len(names)).T, strict=True)
        }

    def __len__(self) -> int:
        return len(self.frame)

    def __getitem__(self, selection: Any) -> ResultTable:
        return ResultTable(**{field: values[selection] for field, values in vars(self).items()})

    @property
    def eyes_shut(self) -> Flags:
        return np.fmax(*self.openness.T) < SHUT_OPENNESS


def group_indices(keys: Indices) -> dict[int, Indices]:
    """Return the indices at which each key occurs, in ascending order."""
    order = np.argsort(keys, kind="stable")
    unique_keys, starts = np.unique(keys[order], return_index=True)
    return dict(zip(unique_keys.tolist(), np.split(order, starts)[1:], strict=True))


def create_rows(result: Result) -> list[Row]:
    """Return one row for each person in a frame, rounded as a file stores it."""
    return [_create_row(result.frame, person) for person in result.people]


def _create_row(frame: Frame, person: Person) -> Row:
    row: Row = dict.fromkeys(COLUMNS)

    def set_numbers(pattern: str, parts: Iterable[str], values: Iterable[float]) -> None:
        for name, value in zip(map(pattern.format, parts), values, strict=True):
            row[name] = round(float(value), COLUMNS[name].decimals) if math.isfinite(value) else None

    row.update(source=frame.source, frame=frame.index, track=person.track, name=person.name)
    row.update(range_from=person.range_from, cue=person.cue, target=person.target)
    set_numbers(
        "{}", ("time_s", "range_sigma_m", "head_roll_deg"), (frame.time_s, person.range_sigma_m, person.head_roll_deg)
    )
    set_numbers("box_{}", BOX_EDGES, person.box)
    set_numbers("origin_{}", "xyz", person.origin)
    set_numbers("gaze_{}", "xyz", person.gaze)
    set_numbers("gaze_{}_deg", ("yaw", "pitch", "cone"), (*to_yaw_pitch(person.gaze), person.cone_deg))
    set_numbers("facing_{}", "xyz", person.facing)
    for side, eye in zip(SIDES, (person.left_eye, person.right_eye), strict=True):
        if eye is not None:
            set_numbers(side + "_eye_{}", (*"uvxyz", "openness"), (*eye.pixel, *eye.position, eye.openness))
    for side, hand in zip(SIDES, (person.left_hand, person.right_hand), strict=True):
        if hand is not None:
            set_numbers(side + "_hand_{}", "xyz", hand)
    if person.target_uv is not None:
        set_numbers("target_{}", "uv", person.target_uv)
    return row
