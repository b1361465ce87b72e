"""Tables read back, and relabelled."""

import pyarrow.parquet as pq
import pytest
from samples import person, result

from eyeline import EyelineError
from eyeline.io import table_writer
from eyeline.io.table_reader import iterate_batches, read_columns
from eyeline.structures.result_table import create_rows
from eyeline.workflows.relabel import RowLabelIndex, relabel_rows


@pytest.mark.parametrize("suffix", table_writer.SUFFIXES)
def test_rows_get_their_final_track_and_name_and_nothing_else_changes(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"
    journal = table_writer.get_journal_path(path)
    label_index = RowLabelIndex()
    frame = result(person(track=2, visit=1), person(track=3, visit=2), source="=clip, 1.mp4")
    second, third = create_rows(frame)
    with table_writer.open_table(journal) as writer:
        label_index.add_result(frame)
        writer.write_rows([second, third])

    label_index.rewrite_table(journal, path, {1: (2, None), 2: (1, "-Ana")})

    batches = pq.read_table(path).to_batches() if suffix == ".parquet" else iterate_batches(path)
    assert [row for batch in batches for row in batch.to_pylist()] == [third | {"track": 1, "name": "-Ana"}, second]
    assert (second["source"], label_index.tracks) == ("=clip, 1.mp4", {1, 2})


def test_relabel_rows_keeps_both_rows_of_tracks_that_collide():
    rows = create_rows(result(person(track=1), person(track=2)))
    relabeled = relabel_rows(zip(rows, (1, 2), strict=True), {1: (1, "Ana"), 2: (1, "Ana")})
    assert [(row["track"], row["name"]) for row in relabeled] == [(1, "Ana"), (2, None)]


@pytest.mark.parametrize(
    "text",
    [
        "frame,track,origin_z\n4,1,2.5\n",
        "\ufeffMonday's run;;\r\n;;\r\nFrame;Track;Origin Z\r\n;;\r\n4;1;2,5\r\n",
        '"";"track";"frame";"origin_z";"gaze_x"\n"1";1.0;4;2.5;NA\n',
        "frame\ttrack\torigin_z\tnotes\n\n4\t1\t2.5\n",
    ],
)
def test_a_table_as_a_spreadsheet_saves_it(tmp_path, text):
    (tmp_path / "table.CSV").write_text(text, encoding="utf-8")
    columns = read_columns(tmp_path / "table.CSV", ["origin_z"], ["origin_z"]).columns
    assert [columns[name].tolist() for name in ("frame", "track", "origin_z")] == [[4], [1], [2.5]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a,b\n", "columns frame, track"),
        ("frame,track\n1,1\n", "lacks the column name"),
        ("frame,track,name\n1,x,\n", "'x'"),
    ],
)
def test_a_bad_table_names_the_cause(tmp_path, text, cause):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(EyelineError, match=cause):
        read_columns(tmp_path / "table.csv", ["name"], ["name"])
