"""The looks file: who looked at what, from when to when."""

import re
from collections import defaultdict
from functools import partial
from pathlib import Path

import numpy as np

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats
from eyeline.io import csv_dialect, elan
from eyeline.io.csv_dialect import CsvFile, CsvLine
from eyeline.io.number_parsing import DecimalMark, parse_number, parse_time
from eyeline.structures.annotations import LookAnnotation, check_overlaps
from eyeline.utils.files import check_file_size

POSITIONAL_COLUMNS = ("start", "end", "person", "target", "u", "v")
TIME_COLUMN = re.compile(r"(start|begin|onset|from|end|stop|offset|to|duration)(?:_?time)?(?:_(?:in_)?(.+))?")
COLUMN_ALIASES = {
    **dict.fromkeys(("start", "begin", "onset", "from"), "start"),
    **dict.fromkeys(("end", "stop", "offset", "to"), "end"),
    **dict.fromkeys(("person", "who", "name", "participant"), "person"),
    **dict.fromkeys(("target", "what", "looks_at", "looked_at"), "target"),
    **dict.fromkeys(("u", "u_px", "target_u"), "u"),
    **dict.fromkeys(("v", "v_px", "target_v"), "v"),
    "duration": "duration",
    "kind": "kind",
}
SECONDS_PER_UNIT = {
    **dict.fromkeys(("", "s", "sec", "secs", "seconds", "mm_ss", "m_ss", "hh_mm_ss", "hh_mm_ss_ms", "ss_msec"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001),
    **dict.fromkeys(("min", "minutes"), 60.0),
}
OTHER_EPISODE_KINDS = ("mutual gaze", "joint attention", "eyes closed")
EXAMPLE = "a line is like: 0:12, 0:15, Ana, door"
MAX_MB = 100
MAX_LOOK_COUNT = 1_000_000


def read_looks(path: Path, *, media_name: str = "", media_start_s: float = 0.0) -> list[LookAnnotation]:
    """Read a text file or an ELAN file, with times on the table's clock.

    Args:
        path: The file.
        media_name: The recording's file name, which selects among an ELAN file's media.
        media_start_s: The table's time at which a player shows 0:00. ELAN counts from there.
    """
    check_file_size(path, MAX_MB)
    if path.suffix.lower() == elan.SUFFIX:
        looks = elan.read_annotations(path, media_name=media_name, media_start_s=media_start_s)
    else:
        looks = _read_text_file(path)
    if not looks:
        raise EyelineError(f"{path} holds no looks; {EXAMPLE}")
    check_overlaps(look for look in looks if not look.is_optional)
    return looks


def _read_text_file(path: Path) -> list[LookAnnotation]:
    opened = _open_rows(path)
    if opened is None:
        return []
    file, units = opened
    file = _select_looks(file)
    if len(file) > MAX_LOOK_COUNT:
        raise EyelineError(f"{path} has over {MAX_LOOK_COUNT} looks")
    end_name = "end" if "end" in file.columns else "duration"
    for name in ("start", end_name, "person", "target"):
        if (is_empty := file.match_cells(name, "")).any():
            raise file.create_error(int(is_empty.argmax()), f"the {name} is missing; {EXAMPLE}")
    if len(file) and all(file.match_cells(name, r"\d+:\d\d:00").all() for name in ("start", end_name)):
        raise file.create_error(
            0,
            "every time ends in :00, as when a spreadsheet has taken minutes and seconds for hours and minutes;"
            " write plain seconds, or format those columns as text",
        )
    decimal_mark = file.detect_decimal_mark(("start", end_name, "u", "v"))
    starts_s, ends_s = (_parse_times(file, name, units.get(name, 1.0), decimal_mark) for name in ("start", end_name))
    ends_s = ends_s if end_name == "end" else starts_s + ends_s
    if (is_reversed := ~(ends_s > starts_s)).any():
        row_index = int(is_reversed.argmax())
        start, end = (file.get_texts(name, ())[row_index] for name in ("start", end_name))
        raise file.create_error(row_index, f"it ends at {end}, which is not after its start at {start}")
    spots = np.column_stack([file.parse_numbers(name, decimal_mark) for name in "uv"])
    if (is_partial := np.isnan(spots).sum(axis=1) == 1).any():
        raise file.create_error(int(is_partial.argmax()), "give both u and v, or neither")
    people, targets = (file.get_texts(name, ()) for name in ("person", "target"))
    return [
        LookAnnotation(f"{path}, line {line}", start_s, end_s, person, target, None if np.isnan(u) else (u, v))
        for line, start_s, end_s, person, target, (u, v) in zip(
            file.line_numbers, starts_s.tolist(), ends_s.tolist(), people, targets, spots.tolist(), strict=True
        )
    ]


def _open_rows(path: Path) -> tuple[CsvFile, dict[str, float]] | None:
    """Skip the title, and read by the header or, without one, by position. Also return each time column's unit."""
    lines_by_number = defaultdict(list)
    for line in csv_dialect.split_first_lines(path):
        lines_by_number[line.number].append(line)
    for candidates in lines_by_number.values():
        if header := next((line for line in candidates if sum(map(bool, _name_columns(line))) >= 2), None):
            return _read_by_header(path, header)
        # With decimal commas, a line also splits at commas, so the other delimiters come first.
        rows = [line for line in candidates if sum(map(bool, line.cells)) >= 3]
        first_row = next((line for line in rows if any(map(_is_time, line.cells[:2]))), None)
        if first_row:
            return _read_by_position(path, first_row), {}
        if any(len(line.cells) >= 4 and all(line.cells[:4]) for line in rows):
            raise EyelineError(
                f"{path}, line {rows[0].number} is neither a look nor a header with start, end, person and target;"
                f" {EXAMPLE}"
            )
    return None


def _name_columns(line: CsvLine) -> list[str]:
    names = [csv_dialect.normalize_column_name(cell) for cell in line.cells]
    return [COLUMN_ALIASES.get(match[1] if (match := TIME_COLUMN.fullmatch(name)) else name, "") for name in names]


def _read_by_header(path: Path, header: CsvLine) -> tuple[CsvFile, dict[str, float]]:
    location = f"{path}, line {header.number}"
    names = _name_columns(header)
    units = {}
    unknown_units = {}
    for index, cell in enumerate(header.cells):
        if match := TIME_COLUMN.fullmatch(csv_dialect.normalize_column_name(cell)):
            if (match[2] or "") in SECONDS_PER_UNIT:
                units[names[index]] = SECONDS_PER_UNIT[match[2] or ""]
            else:
                unknown_units[names[index]] = cell
                names[index] = ""
    if "end" in names:
        names = ["" if name == "duration" else name for name in names]
    for name in ("start", "duration" if "duration" in names else "end", "person", "target"):
        if name not in names and name in unknown_units:
            raise EyelineError(f"{location}: the column {unknown_units[name]!r} must be a time in s, ms or min")
        if name not in names:
            raise EyelineError(f"{location}: the header lacks the column {name}; it has {', '.join(header.cells)}")
    return csv_dialect.read_rows(path, header, names), units


def _read_by_position(path: Path, first_row: CsvLine) -> CsvFile:
    file = csv_dialect.read_rows(path, first_row, POSITIONAL_COLUMNS, has_header=False)
    has_remark = file.match_cells("u", r"[^-+\d.,].*")
    if file.delimiter == ",":
        # In `1,5,3,Ana,door` a decimal comma has shifted the cells, and the target would pass for a remark.
        is_shifted = has_remark & file.match_cells("end", r"[\d:]+") & file.match_cells("person", r"[\d:]+")
        if is_shifted.any():
            raise file.create_error(int(is_shifted.argmax()), "decimal commas need another separator, such as ;")
    return file.clear_cells(("u", "v"), has_remark)


def _select_looks(file: CsvFile) -> CsvFile:
    """Remove notes, and the episodes of `eyeline looks` that are not looks."""
    time_names = [name for name in ("start", "end", "duration") if name in file.columns]
    has_time = np.logical_or.reduce([file.match_cells(name, r"[^\pL#]?\s?[.,]?\d.*") for name in time_names])
    has_names = ~file.match_cells("person", "") & ~file.match_cells("target", "")
    has_other_delimiter = np.logical_or.reduce(
        [file.match_cells(name, r"(.*[;\t|]){3}.*|(.*,){3}.*\d.*") for name in file.columns]
    )
    file = file.select_rows(has_time | has_names | has_other_delimiter)
    kinds = np.array([" ".join(kind.casefold().replace("_", " ").split()) for kind in file.get_texts("kind")], object)
    is_look = np.isin(kinds, ("", "look", "looks"))
    if (is_unknown := ~is_look & ~np.isin(kinds, OTHER_EPISODE_KINDS)).any():
        row_index = int(is_unknown.argmax())
        raise file.create_error(row_index, f"kind is {kinds[row_index]!r}, not look, {', '.join(OTHER_EPISODE_KINDS)}")
    return file.select_rows(is_look)


def _parse_times(file: CsvFile, name: str, unit_s: float, decimal_mark: DecimalMark) -> Floats:
    times = file.parse_cells(name, partial(parse_time if unit_s == 1 else parse_number, decimal_mark=decimal_mark))
    if (is_invalid := ~(times >= 0)).any():
        raise file.create_error(int(is_invalid.argmax()), f"{name} must be a time from 0")
    return times * unit_s


def _is_time(text: str) -> bool:
    try:
        parse_time(text, "," if "," in text else ".")
    except ValueError:
        return False
    return True
