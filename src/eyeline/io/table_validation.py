"""The checks that a table's rows pass, whatever its file format."""

from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Flags, Floats, Indices, Texts
from eyeline.io.sidecar import Sidecar
from eyeline.structures.result_table import FIELD_COLUMNS, ResultTable, group_indices
from eyeline.utils.files import IMAGE_SUFFIXES

MAX_INTEGER = 2**53
MAX_NORM_ERROR = 0.1
"""A unit vector that was rounded to one decimal stays within this."""
MAX_DISTANCE_M = 1000
MAX_REORDERING_S = 2.0


@dataclass(frozen=True, eq=False)
class RawTable:
    """NumPy arrays by column name: floats with NaN, or strings."""

    path: Path
    columns: dict[str, Any]
    row_numbers: Indices
    row_unit: str
    """What `row_numbers` count, for messages."""

    def __len__(self) -> int:
        return len(self.row_numbers)

    def select_rows(self, selection: Indices | Flags) -> RawTable:
        columns = {name: values[selection] for name, values in self.columns.items()}
        return replace(self, columns=columns, row_numbers=self.row_numbers[selection])

    def refuse_rows(self, is_invalid: Flags, cause: str) -> None:
        if is_invalid.any():
            raise EyelineError(f"{self.path}, {self.row_unit} {self.row_numbers[is_invalid].min()}: {cause}")

    def refuse_neighbors(self, is_invalid: Flags, cause: str) -> None:
        """`is_invalid` has one element for each row and its successor."""
        if is_invalid.any():
            first, second = sorted(self.row_numbers[is_invalid.argmax() :][:2])
            raise EyelineError(f"{self.path}, {self.row_unit}s {first} and {second}: {cause}")


def validate_rows(table: RawTable) -> RawTable:
    """Check each row's values, and return the table without repeated rows."""
    columns = {"source": np.full(len(table), "", object)} | table.columns
    table = replace(table, columns=columns)
    for name, values in columns.items():
        if values.dtype != object:
            table.refuse_rows(np.isinf(values), f"{name} is infinite")
    for name in ("frame", "track"):
        table.refuse_rows(np.isnan(columns[name]), f"{name} is empty")
        is_valid = (columns[name] % 1 == 0) & (columns[name] >= 0) & (columns[name] < MAX_INTEGER)
        table.refuse_rows(~is_valid, f"{name} must be a whole number from 0")
    if (origin := _stack_vector(table, "origin")) is not None:
        is_far = np.abs(origin).max(axis=1) > MAX_DISTANCE_M
        table.refuse_rows(is_far, f"origin is over {MAX_DISTANCE_M} m away; has it lost its decimal mark?")
    if (gaze := _stack_vector(table, "gaze")) is not None:
        is_scaled = np.abs(np.linalg.norm(gaze.clip(-2, 2), axis=1) - 1) > MAX_NORM_ERROR
        table.refuse_rows(is_scaled, "gaze_x, gaze_y and gaze_z are not a unit vector")
        if "gaze_cone_deg" in columns:
            lacks_cone = np.isfinite(gaze[:, 0]) & ~(columns["gaze_cone_deg"] > 0)
            table.refuse_rows(lacks_cone, "gaze_cone_deg must be above 0 where there is a gaze")
    return _remove_duplicates(table)


def split_recordings(table: RawTable, sidecar: Sidecar | None) -> dict[str, ResultTable]:
    """Return each recording's rows in order of frame and track, with its times checked."""
    known_names = dict.fromkeys(frame_range.source for frame_range in (sidecar.analysed if sidecar else ()))
    sources, source_codes = _encode_texts(table.columns["source"])
    names = [source if source in known_names else _get_recording_name(source) for source in sources]
    recording_names, recording_codes = _encode_texts(np.array(names, object))
    if len(recording_names) > 1 and "" in sources:
        table.refuse_rows(table.columns["source"] == "", "source is empty")
    # The images of a single directory have no prefix, and the sidecar has that directory's name.
    directory_name = next((name for name in known_names if name not in recording_names), "")
    recordings = {}
    for code, indices in group_indices(recording_codes[source_codes]).items():
        name = recording_names[code] or directory_name
        for part_name, part in _split_namesakes(table.select_rows(indices), name, sidecar).items():
            recordings[part_name] = _convert_recording(part, name)
    return recordings


def _stack_vector(table: RawTable, field: str) -> Floats | None:
    names = FIELD_COLUMNS[field]
    if not all(name in table.columns for name in names):
        return None
    vectors = np.column_stack([table.columns[name] for name in names])
    is_empty = np.isnan(vectors)
    table.refuse_rows(is_empty.any(axis=1) & ~is_empty.all(axis=1), f"give all of {', '.join(names)}, or none")
    return vectors


def _encode_texts(texts: Texts) -> tuple[list[str], Indices]:
    """Return the distinct texts in order of appearance, and each element's index among them."""
    code_by_text = {text: code for code, text in enumerate(dict.fromkeys(texts))}
    return list(code_by_text), np.fromiter(map(code_by_text.__getitem__, texts), int, len(texts))


def _remove_duplicates(table: RawTable) -> RawTable:
    keys = (table.columns["track"], table.columns["frame"], _encode_texts(table.columns["source"])[1])
    order = np.lexsort(keys)
    is_repeat = np.logical_and.reduce([np.diff(key[order]) == 0 for key in keys])
    if not is_repeat.any():
        return table
    ordered = table.select_rows(order)
    for name, values in ordered.columns.items():
        differs = values[1:] != values[:-1]
        if values.dtype != object:
            differs &= ~(np.isnan(values[1:]) & np.isnan(values[:-1]))
        ordered.refuse_neighbors(is_repeat & differs, f"they have the same source, frame and track, but {name} differs")
    return table.select_rows(np.sort(order[np.append(True, ~is_repeat)]))


def _get_recording_name(source: str) -> str:
    """An image belongs to its directory."""
    return source.rpartition("/")[0] if PurePosixPath(source).suffix.lower() in IMAGE_SUFFIXES else source


def _split_namesakes(table: RawTable, name: str, sidecar: Sidecar | None) -> dict[str, RawTable]:
    """Separate recordings of one name, which a sidecar from before 0.5.0 lists as frame numbers that start again."""
    ranges = [frame_range for frame_range in sidecar.analysed if frame_range.source == name] if sidecar else []
    restart_count = sum(later.first_frame <= earlier.last_frame for earlier, later in pairwise(ranges))
    if not restart_count:
        return {name: table}
    starts = np.flatnonzero(np.diff(table.columns["frame"]) < 0) + 1
    if len(starts) != restart_count:
        raise EyelineError(f"{table.path} mixes {restart_count + 1} recordings called {name}; track them again")
    parts = np.split(np.arange(len(table)), starts)
    return {f"{name} ({number})": table.select_rows(indices) for number, indices in enumerate(parts, 1)}


def _convert_recording(table: RawTable, name: str) -> ResultTable:
    table = table.select_rows(np.lexsort((table.columns["track"], table.columns["frame"])))
    is_same_frame = np.diff(table.columns["frame"]) == 0
    sources = table.columns["source"]
    cause = "two images have one frame number; track each directory into a table of its own"
    table.refuse_neighbors(is_same_frame & (sources[1:] != sources[:-1]), cause)
    times_s = table.columns.get("time_s", np.full(len(table), np.nan))
    if not np.isnan(times_s).all():
        frame_indices = np.append(0, np.cumsum(~is_same_frame))
        frame_times_s = np.fmax.reduceat(times_s, np.flatnonzero(np.append(True, ~is_same_frame)))
        table.refuse_rows(np.isnan(frame_times_s[frame_indices]), "time_s is empty, and other rows have one")
        times_s = np.where(np.isnan(times_s), frame_times_s[frame_indices], times_s)
        table.refuse_neighbors(is_same_frame & (np.diff(times_s) != 0), "one frame has two values of time_s")
        # Before 0.5.0, an AVI or ASF file with B-frames got its timestamps in decoding order.
        sorted_times_s = np.sort(frame_times_s)
        if (
            name.lower().endswith((".avi", ".asf", ".wmv"))
            and np.ptp(sorted_times_s - frame_times_s) < MAX_REORDERING_S
        ):
            times_s = sorted_times_s[frame_indices]
        table.refuse_neighbors(np.diff(times_s) < 0, "time_s goes backwards from one frame to the next")
    return ResultTable.from_columns(table.columns | {"time_s": times_s}, len(table))
