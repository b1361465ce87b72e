import csv
import io
from dataclasses import fields

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from samples import looking, write_conversation

from eyeline import EyelineError
from eyeline.io.table_reader import read_table
from eyeline.io.table_writer import open_table

reuses_tmp_path = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.fixture
def table(tmp_path):
    return write_conversation(tmp_path / "table.csv")


def read_rows(path):
    (rows,) = read_table(path).recordings.values()
    return rows


def assert_same_rows(actual, expected):
    for field in fields(expected):
        np.testing.assert_array_equal(getattr(actual, field.name), getattr(expected, field.name), field.name)


def edit_table(table, edit, **dialect):
    """Return a copy with `edit(header, rows)` as its lines."""
    header, *rows = csv.reader(io.StringIO(table.read_text()))
    with (path := table.with_name("edited.csv")).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, **dialect).writerows(edit(header, rows))
    return path


def edit_cell(table, row_index, name, text):
    def edit(header, rows):
        rows[row_index][header.index(name)] = text
        return [header, *rows]

    return edit_table(table, edit)


@pytest.mark.parametrize("marker", ["NA", "NaN", "nan", "<NA>", "NULL", "#N/A", "None"])
def test_read_table_takes_missing_value_markers_as_empty(table, marker):
    edited = edit_table(table, lambda header, rows: [header, *([cell or marker for cell in row] for row in rows)])
    assert_same_rows(read_rows(edited), read_rows(table))


def test_read_table_keeps_a_person_called_na(tmp_path):
    assert set(read_rows(write_conversation(tmp_path / "table.csv", "NA")).name) == {"NA", ""}


EDITS = {
    "row names": lambda header, rows: [["", *header], *([index, *row] for index, row in enumerate(rows))],
    "duplicated rows": lambda header, rows: [header, *rows, *rows[10:50]],
    "concatenated twice": lambda header, rows: [header, *rows, header, *rows],
    "reversed rows": lambda header, rows: [header, *rows[::-1]],
    "reversed columns": lambda header, rows: [row[::-1] for row in (header, *rows)],
    "upper case": lambda header, rows: [[name.upper() for name in header], *rows],
    "title and notes": lambda header, rows: [["Study 1"], [], header, *rows[:9], [], *rows[9:], ["checked by Bo"]],
    "float keys": lambda header, rows: [header, *([a, f"{b}.0", c, f"{d}.0", *rest] for a, b, c, d, *rest in rows)],
    "one blank time": lambda header, rows: [header, *rows[:8], [*rows[8][:2], "", *rows[8][3:]], *rows[9:]],
}


@pytest.mark.parametrize("delimiter", [",", ";", "\t"])
@pytest.mark.parametrize("edit", EDITS)
def test_read_table_equals_clean_table_after_harmless_edit(table, edit, delimiter):
    assert_same_rows(read_rows(edit_table(table, EDITS[edit], delimiter=delimiter)), read_rows(table))


def test_read_table_takes_decimal_commas(table):
    def edit(header, rows):
        return [header, *([row[0], *(cell.replace(".", ",") for cell in row[1:])] for row in rows)]

    assert_same_rows(read_rows(edit_table(table, edit, delimiter=";")), read_rows(table))


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("origin_z", "1,234", "line 10: origin_z: '1,234' is ambiguous"),
        ("frame", "1,234", "line 10: frame: '1,234' is ambiguous"),
        ("frame", "", "line 10: frame is empty"),
        ("track", "1.5", "line 10: track must be a whole number"),
        ("origin_x", "inf", "line 10: origin_x"),
        ("origin_x", "", "line 10: give all of origin_x"),
        ("gaze_x", "12", "line 10: .* not a unit vector"),
        ("time_s", "3", "lines 10 and 11: one frame has two values of time_s"),
        ("track", "2", "lines 10 and 11: they have the same source, frame and track"),
    ],
)
def test_read_table_refuses_invalid_cell_with_its_line(table, name, text, cause):
    with pytest.raises(EyelineError, match=cause):
        read_table(edit_cell(table, 8, name, text))


def test_read_table_refuses_a_frame_without_any_time(table):
    edited = edit_cell(edit_cell(table, 8, "time_s", ""), 9, "time_s", "")
    with pytest.raises(EyelineError, match="line 10: time_s is empty"):
        read_table(edited)


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        ("jsonl", b"[" * 200_000),
        ("jsonl", b'{"frame": ' + b"[" * 200_000),
        ("jsonl", b"\xff\xfe"),
        ("csv", b""),
        ("csv", b"a" * 1_000_000),
        ("csv", "frame,track".encode("utf-16")),
        ("parquet", b"PAR1"),
    ],
    ids=range(7),
)
def test_read_table_refuses_malformed_file(tmp_path, suffix, content):
    (path := tmp_path / f"table.{suffix}").write_bytes(content)
    with pytest.raises(EyelineError, match=f"table.{suffix}"):
        read_table(path)


def test_read_table_refuses_deep_nesting_after_a_valid_line(tmp_path):
    path = write_conversation(tmp_path / "table.jsonl")
    path.write_text(path.read_text() + '{"other": ' + "[" * 200_000)
    with pytest.raises(EyelineError, match="cannot be read as a table"):
        read_table(path)


@reuses_tmp_path
@given(
    st.sampled_from(["csv", "jsonl", "parquet"]),
    st.text(st.characters(exclude_categories=["Cs", "Cc"]), min_size=1).filter(
        lambda text: text == text.strip() and text not in ("nan", "NaN", "<NA>") and not text.startswith("'")
    ),
    st.floats(-100, 100),
)
def test_open_table_round_trips_names_and_numbers(tmp_path, suffix, name, x):
    with open_table(path := tmp_path / f"table.{suffix}") as writer:
        writer.write_rows([looking((x, 0, 2), (0, 0, 0), name=name)])

    rows = read_rows(path)

    assert (rows.name.tolist(), rows.origin.tolist()) == ([name], [[x, 0, 2]])


@reuses_tmp_path
@given(st.integers(0, 3000), st.integers(0, 20), st.binary(max_size=6) | st.sampled_from([b'"', b",", b"\n", b";"]))
def test_read_table_raises_only_eyeline_errors_on_corruption(table, offset, length, replacement):
    content = table.read_bytes()[:4000].rpartition(b"\n")[0]
    (path := table.with_name("corrupt.csv")).write_bytes(content[:offset] + replacement + content[offset + length :])
    try:
        recordings = read_table(path).recordings
    except EyelineError as error:
        assert "corrupt.csv" in str(error)
    else:
        assert all((np.diff(rows.frame) >= 0).all() for rows in recordings.values())
