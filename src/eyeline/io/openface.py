"""The gaze and pose columns of OpenFace 2's CSV."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from eyeline.geometry.directions import cross, up_from_roll
from eyeline.io.csv_dialect import format_rows
from eyeline.records import Person, Result
from eyeline.utils.files import open_appender

COLUMNS = [
    *("frame", "face_id", "timestamp", "confidence", "success"),
    *(f"gaze_{eye}_{axis}" for eye in "01" for axis in "xyz"),
    *("gaze_angle_x", "gaze_angle_y"),
    *(f"pose_{kind}{axis}" for kind in "TR" for axis in "xyz"),
]
HOPELESS_CONE_DEG = 120
"""The confidence is 0 here, so the usual filter at 0.8 keeps cones of up to 24 degrees."""


@contextmanager
def open_openface(path: Path, *, truncate: bool = True) -> Iterator[Callable[[Result], None]]:
    """As in OpenFace, a frame with nobody in it has one row of zeros."""
    with open_appender(path, truncate=truncate) as append:
        if truncate:
            append(format_rows([COLUMNS]))

        def write(result: Result) -> None:
            frame, time_s = result.frame.index + 1, round(result.frame.clock_s, 3)
            rows = [[frame, person.track - 1, time_s, *_values(person)] for person in result.people]
            append(format_rows(rows or [[frame, 0, time_s, *[0] * (len(COLUMNS) - 3)]]))

        yield write


def is_openface_table(path: Path) -> bool:
    header = format_rows([COLUMNS])
    with path.open("rb") as file:
        return file.read(len(header)) == header


def _values(person: Person) -> list[float]:
    x, y, z = person.gaze
    angles = np.zeros(3)
    if np.isfinite(person.facing).all():
        down, away = -up_from_roll(person.facing, person.head_roll_deg), -person.facing
        across = cross(down, away)  # these three are the columns of Rx Ry Rz
        angles = np.array(
            [math.atan2(-away[1], away[2]), math.asin(np.clip(away[0], -1, 1)), math.atan2(-down[0], across[0])]
        )
    confidence = round(max(1 - person.cone_deg / HOPELESS_CONE_DEG, 0), 2)
    gaze = np.round([x, y, z, x, y, z, math.atan2(x, -z), math.atan2(y, -z)], 6)
    return [confidence, 1, *gaze, *np.round(1000 * person.origin, 1), *angles.round(3)]
