"""Episodes, looks files, merging and other programs' formats, on tables that can be checked on paper."""

import json

import numpy as np
import pytest
import samples
from hypothesis import given
from hypothesis import strategies as st
from metrics import read_csv
from samples import looking, write_conversation
from sklearn.metrics import cohen_kappa_score
from typer.testing import CliRunner

import eyeline
from eyeline.attention.episodes import spans_of
from eyeline.cli import app
from eyeline.geometry.directions import angle_deg, normalise
from eyeline.io.looks_file import read_looks
from eyeline.io.openface import open_openface
from eyeline.io.table_writer import open_table
from eyeline.structures.result_table import create_rows
from eyeline.workflows.merge import merge_tables
from eyeline.workflows.recording_loader import open_recording
from eyeline.workflows.relabel import RowLabelIndex

TOY = "<b>toy</b>"


@pytest.fixture
def table(tmp_path):
    return write_conversation(tmp_path / "table.csv")


def analysed(table, **options):
    return eyeline.looks(table, table.with_name("scene.yaml"), **{"names": {2: "Ben"}, "merge": {3: 2}} | options)


def plain(records):
    return [tuple(round(x, 3) if isinstance(x, float) else x for x in vars(each).values()) for each in records]


@pytest.mark.parametrize("ending", ["csv", "parquet", "jsonl"])
def test_episodes_and_dwell(tmp_path, ending):
    analysis = analysed(write_conversation(tmp_path / f"table.{ending}"))
    assert plain(analysis.episodes) == [
        ("look", "Ana", "Ben", "", 0, 3),
        ("eyes closed", "Ana", "", "", 1, 1.2),
        ("look", "Ben", "Ana", "", 2, 4),
        ("mutual gaze", "Ana", "", "Ben", 2, 3),
        ("look", "Ana", TOY, "", 3, 6),
        ("look", "Ben", TOY, "", 4, 6),
        ("joint attention", "Ana", TOY, "Ben", 4, 6),
    ]
    assert ("Ben", TOY, 1, 2, 4, 2) in plain(analysis.dwell)


def test_limits_drops_and_no_scene(table):
    assert ("Ana", "Ben", 2, 2.8, 0, 1.8) in plain(analysed(table, max_gap_s=0.1).dwell)
    assert {each.kind for each in analysed(table, min_duration_s=2.5).episodes} == {"look"}
    assert [(each.person, each.target) for each in analysed(table, drop=[2, 3]).dwell] == [("Ana", TOY)]
    assert [(each.person, each.target) for each in eyeline.looks(table).dwell] == [
        ("Ana", "track 2"),
        ("track 2", "Ana"),
    ]
    with pytest.raises(eyeline.EyelineError, match="no track 9"):
        analysed(table, drop=[9])


@given(st.text("ab ", max_size=40), st.integers(0, 4), st.integers(0, 4))
def test_spans_never_overlap_and_begin_and_end_on_their_value(text, least, gap):
    spans = spans_of(np.arange(len(text), dtype=float), np.array([c.strip() for c in text], object), 1, least, gap)
    edges = [edge for span in spans for edge in span[:2]]
    assert edges == sorted(edges)
    assert all(text[int(start)] == text[int(end) - 1] == value and end - start >= least for start, end, value in spans)
    if least == gap == 0:
        assert sum(end - start for start, end, _ in spans) == len(text.replace(" ", ""))


@pytest.mark.parametrize(
    "text",
    [
        "0:12, 0:15.5, Ana, door\n",
        "\ufeffSession 3;;;\r\n\r\nWho;Target;Start;End\r\n;;;\r\nAna;door;12;15,5\r\nchecked by Bo;;;\r\n",
        "00:00:12\t00:00:15.500\tAna \tdoor\tshe hesitates\n",
        '"12 s","15.5 s","Ana","door"',
    ],
)
def test_looks_as_people_type_them(tmp_path, text):
    (tmp_path / "looks.txt").write_text(text, encoding="utf-8")
    assert [each[1:6] for each in plain(read_looks(tmp_path / "looks.txt"))] == [(12, 15.5, "Ana", "door", None)]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("0:03, 0:02, Ana, Ben", "line 2: it ends at 0:02"),
        ("0:03, soon, Ana, Ben", "line 2: end: 'soon' is not a time"),
        ("0:03, 0:04, Ana", "line 2: the target is missing"),
        ("0:03, 0:04, Anna, Ben", "line 2: nobody is called 'Anna'; there are Ana, Ben"),
        ("0:03, 0:04, Ana, dor", "line 2: no person or target is called 'dor'"),
        ("00:03:00, 00:04:00, Ana, Ben", "line 1: every time ends in :00"),
    ],
)
def test_a_wrong_look_gets_its_line_and_the_cause(table, line, cause):
    (coding := table.with_name("looks.csv")).write_text(f"0:00:00, 0:01:00, Ben, Ana\n{line}\n")
    with pytest.raises(eyeline.EyelineError, match=cause):
        analysed(table).against(coding)


def test_kappa_against_a_users_coding(table):
    (coding := table.with_name("looks.csv")).write_text(f"0, 2, ana, track 2\n2, 3.5, ANA, none\n3.5, 6, Ana, {TOY}\n")
    expected = cohen_kappa_score([1] * 30 + [2] * 30, [1] * 20 + [0] * 15 + [2] * 25)
    assert plain([analysed(table).against(coding)["Ana"]]) == [(60, 0.75, round(expected, 3))]


@pytest.mark.parametrize("ending", ["csv", "eaf"])
def test_exports_keep_names_as_text_and_agree_with_themselves(tmp_path, ending):
    table, output = write_conversation(tmp_path / "table.csv", "=1+1"), tmp_path / f"episodes.{ending}"
    command = ["looks", str(table), f"--scene={tmp_path / 'scene.yaml'}", "--name=2=../x", "--merge=3=2"]
    CliRunner().invoke(
        app, [*command, f"--output={output}", f"--dwell={tmp_path / 'dwell.csv'}"], catch_exceptions=False
    )
    assert {row["person"] for row in read_csv(tmp_path / "dwell.csv")} == {"'=1+1", "../x"}
    printed = CliRunner().invoke(app, [*command, f"--against={output}"], catch_exceptions=False).stdout
    assert "Everybody: Cohen's kappa 1.00" in printed and TOY in printed
    assert "is an input" in str(CliRunner().invoke(app, [*command, f"--output={table}", "--overwrite"]).exception)


def test_a_table_of_the_first_format_opens(tmp_path):
    lines = write_conversation(table := tmp_path / "table.csv").read_text().splitlines()
    table.write_text("\n".join(line.rsplit(",", 6)[0] for line in lines))
    sidecar = {"format_version": 1, "analysed": [], "versions": {}, "model_sha256": None, "options": {"fps": None}}
    table.with_name("table.csv.json").write_text(json.dumps(sidecar | {"complete": True}))
    assert lines[0].rsplit(",", 6)[0].endswith("target_v") and len(analysed(table).episodes) == 7


def test_hits_on_people_follow_their_final_numbers(tmp_path):
    result = samples.result(samples.person(track=1, visit=1, target="track 2 hands"), samples.person(track=2, visit=2))
    with open_table(table := tmp_path / "table.csv") as writer:
        writer.write_rows(create_rows(result))
    (written := RowLabelIndex()).add_result(result)
    written.rewrite_table(table, table, {1: (1, None), 2: (5, "Ben")})
    assert open_recording(table).rows.target.tolist() == ["track 5 hands", ""]


def test_merging_matches_people_triangulates_and_weights_by_cone(tmp_path):
    (scene := tmp_path / "scene.yaml").write_text("""
    cameras:
      south: {position: [0, -3, 1], looks_at: [0, 0, 1]}
      west: {position: [-3, 0, 1], looks_at: [0, 0, 1], time_offset: -1}
    """)
    # One stands at the origin and looks east, at another 1 m away. Both cameras take everybody to be 10% too far.
    doubt = {"range_sigma_m": 0.4}
    with open_table(tmp_path / "south.csv") as south, open_table(tmp_path / "west.csv") as west:
        for frame in range(20):
            moment = {"frame": frame, "time_s": frame / 10, **doubt}
            south.write_rows(
                [looking((0, 0, 3.3), (1, 0, 3.3), **moment), looking((1.1, 0, 3.3), (1.1, -1, 3.3), track=2, **moment)]
            )
        for frame in range(10):
            moment = {"frame": frame, "time_s": 1 + frame / 5, "gaze_cone_deg": 30, "name": "Ana", **doubt}
            west.write_rows([looking((0, 0, 3.3), (0, -0.5, 4.3), track=4, **moment)])
    merge_tables([tmp_path / "west.csv", tmp_path / "south.csv"], scene, tmp_path / "room.parquet")
    rows = open_recording(tmp_path / "room.parquet").rows
    ana = rows[rows.name == "Ana"][:19]
    assert (len(rows), len(ana)) == (40, 19)
    assert np.linalg.norm(ana.origin - (0, 0, 1), axis=1).max() < 0.02
    assert angle_deg(ana.gaze, normalise(9 * np.array([1, 0, 0]) + normalise(np.array([1, 0, 0.5])))).max() < 0.1
    assert [(each.person, each.target) for each in eyeline.looks(tmp_path / "room.parquet").dwell] == [
        ("Ana", "track 2")
    ]


def test_openface_columns(tmp_path):
    down, right = normalise(np.array([0, 1, -1.0])), normalise(np.array([1, 0, -1.0]))
    with open_openface(tmp_path / "of.csv") as write:
        write(samples.result())
        write(samples.result(samples.person(facing=down, gaze=down), samples.person(facing=right, gaze=right)))
        write(samples.result(samples.person(head_roll_deg=45.0)))
    nobody, *rows = read_csv(tmp_path / "of.csv")
    assert (nobody["frame"], nobody["success"], rows[0]["face_id"], float(rows[0]["pose_Tz"])) == ("8", "0", "2", 2000)
    angles = [
        [float(row[name]) for name in ("gaze_angle_x", "gaze_angle_y", "pose_Rx", "pose_Ry", "pose_Rz")] for row in rows
    ]
    expected = [[0, 45, 45, 0, 0], [45, 0, 0, -45, 0], [36.87, 0, 0, 0, 45]]
    np.testing.assert_allclose(np.degrees(angles), expected, atol=0.05)
