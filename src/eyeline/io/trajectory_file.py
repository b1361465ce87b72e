"""The CSV file that gives a moving target's positions."""

from functools import partial
from pathlib import Path

import numpy as np

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats
from eyeline.io.csv_dialect import read_csv
from eyeline.io.number_parsing import parse_time
from eyeline.utils.files import check_file_size

TIME_COLUMNS = ("time_s", "time", "t")
MAX_MB = 500
MAX_COORDINATE_M = 200


def read_trajectory(path: Path) -> Floats:
    """Return (N, 4) rows of a time in seconds and a position in meters, in order of time."""
    check_file_size(path, MAX_MB)
    file = read_csv(path, ("x", "y", "z"), TIME_COLUMNS)
    time_name = next((name for name in TIME_COLUMNS if name in file.columns), None)
    if time_name is None:
        raise EyelineError(f"{path} lacks the column time_s")
    file = file.select_rows(~np.logical_and.reduce([file.find_empty_cells(axis) for axis in "xyz"]))
    decimal_mark = file.detect_decimal_mark((time_name, *"xyz"))
    times_s = file.parse_cells(time_name, partial(parse_time, decimal_mark=decimal_mark))
    rows = np.column_stack([times_s, *(file.parse_numbers(axis, decimal_mark) for axis in "xyz")])
    if (is_partial := np.isnan(rows).any(axis=1)).any():
        raise file.create_error(int(is_partial.argmax()), f"give all of {time_name}, x, y and z")
    if (is_far := np.abs(rows[:, 1:]).max(axis=1) > MAX_COORDINATE_M).any():
        raise file.create_error(
            int(is_far.argmax()), f"a coordinate is over {MAX_COORDINATE_M}; they must be in meters"
        )
    rows, indices = np.unique(rows, axis=0, return_index=True)
    if (is_repeat := np.diff(rows[:, 0]) == 0).any():
        first, second = sorted(file.line_numbers[indices[is_repeat.argmax() :][:2]])
        raise EyelineError(f"{path}, lines {first} and {second} give two positions for one time")
    if len(rows) < 2:
        raise EyelineError(f"{path} needs at least two rows of time_s, x, y and z")
    return rows
