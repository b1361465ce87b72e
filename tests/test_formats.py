import csv
import json

import av
import pyarrow.parquet as pq
import pytest
import typer
from hypothesis import given
from hypothesis import strategies as st
from samples import marked_picture, person, result

from eyeline import Camera, EyelineError
from eyeline.cli.options import seconds
from eyeline.io import table_writer
from eyeline.io.camera_file import CameraResolver, Intrinsics
from eyeline.io.model_directory import DEFAULT_MODEL, read_config
from eyeline.structures.result_table import COLUMNS, create_rows
from eyeline.video.writer import open_video

READERS = {
    ".csv": lambda path: list(csv.DictReader(path.read_text(encoding="utf-8").splitlines())),
    ".jsonl": lambda path: [json.loads(line) for line in path.read_text().splitlines()],
    ".parquet": lambda path: pq.read_table(path).to_pylist(),
}


def saved(path, *results):
    with table_writer.open_table(path) as writer:
        for each in results:
            writer.write_rows(create_rows(each))
    return READERS[path.suffix](path)


@pytest.mark.parametrize("suffix", READERS)
def test_a_row_holds_what_is_known_and_leaves_the_rest_empty(tmp_path, suffix):
    (row,) = saved(tmp_path / f"table{suffix}", result(person(), source="é, 1.mp4", time_s=float("nan")), result())
    assert list(row) == list(COLUMNS)
    assert row["source"] == "é, 1.mp4"
    expected = {
        "frame": 7,
        "track": 3,
        "gaze_yaw_deg": 36.87,
        "left_eye_u": 101,
        "left_eye_x": 0.03,
        "box_bottom": 190,
    }
    assert {name: float(row[name]) for name in expected} == expected
    assert {row[name] for name in ("time_s", "name", "right_eye_u", "right_eye_openness", "target")} <= {
        "",
        None,
    }


@pytest.mark.parametrize("suffix", READERS)
def test_nobody_gives_an_empty_table(tmp_path, suffix):
    assert saved(tmp_path / f"table{suffix}", result()) == []


@pytest.mark.parametrize("suffix", READERS)
def test_rows_survive_an_interruption(tmp_path, suffix):
    path = tmp_path / f"table{suffix}"
    with pytest.raises(KeyboardInterrupt), table_writer.open_table(path) as writer:
        writer.write_rows(create_rows(result(person())))
        raise KeyboardInterrupt
    assert len(READERS[suffix](path)) == 1


def test_a_file_name_is_no_formula_in_a_spreadsheet(tmp_path):
    (row,) = saved(tmp_path / "table.csv", result(person(gaze=-person().gaze), source="=1+1.jpg"))
    assert (row["source"], row["gaze_x"]) == ("'=1+1.jpg", "-0.6")


@pytest.mark.parametrize(
    "text",
    [
        '{"fx": 500, "fy": 510, "cx": 319.5, "cy": 239.5}',
        '\ufeff{"FX": "500", "Fy": 510, "cx": 319.5, "cy": 239.5, "note": "desk"}\r\n',
        '{"width": 640, "height": 480, "intrinsic_matrix": [500, 0, 0, 0, 510, 0, 319.5, 239.5, 1]}',
        '{"fx": 1000, "fy": 1020, "cx": 639.5, "cy": 479.5, "width": 1280, "height": 960}',
    ],
)
def test_camera_files(tmp_path, text):
    (tmp_path / "camera.json").write_text(text, encoding="utf-8")
    assert CameraResolver.from_options(tmp_path / "camera.json", None).get_camera(640, 480) == Camera(
        500, 510, 319.5, 239.5, 640, 480
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("fx: 500", "cannot be read as a camera file"),
        ('{"fx": 500, "cx": 320, "cy": 240}', "fy"),
        ('{"fx": 3.6, "fy": 3.6, "cx": 320, "cy": 240}', "fx"),
        ('{"fx": 900, "fy": 900, "cx": 960, "cy": 540}', "far from the middle of the 640x480"),
        ('{"fx": 900, "fy": 900, "cx": 960, "cy": 540, "width": 1920, "height": 1080}', "1920x1080"),
    ],
)
def test_bad_camera_files_name_the_cause(tmp_path, text, cause):
    (tmp_path / "camera.json").write_text(text)
    with pytest.raises(EyelineError, match=cause):
        CameraResolver.from_options(tmp_path / "camera.json", None).get_camera(640, 480)


json_values = st.recursive(st.none() | st.floats() | st.text(max_size=3), lambda inner: st.lists(inner, max_size=9))


@given(st.dictionaries(st.sampled_from([*Intrinsics.model_fields, "intrinsic_matrix"]), json_values))
def test_any_json_gives_a_camera_or_an_error(tmp_path_factory, fields):
    path = tmp_path_factory.getbasetemp() / "camera.json"
    path.write_text(json.dumps(fields))
    try:
        assert CameraResolver.from_options(path, None).get_camera(640, 480).fx > 0
    except EyelineError as error:
        assert "\n" not in str(error)


@given(st.integers(0, 99), st.integers(0, 59), st.integers(0, 5999))
def test_times(hours, minutes, hundredths):
    assert seconds(f"{hours}:{minutes:02}:{hundredths / 100}") == pytest.approx(
        3600 * hours + 60 * minutes + hundredths / 100
    )
    assert seconds(f"{minutes},5") == minutes + 0.5


@pytest.mark.parametrize("text", ["", "1m", "-0:05", "nan", "1:2:3:4"])
def test_bad_times(text):
    with pytest.raises(typer.BadParameter):
        seconds(text)


def test_video_is_what_browsers_play(tmp_path):
    with open_video(tmp_path / "out.mp4", 25) as write:
        for time_s in (0, 0.04, 0.5):
            write(marked_picture(65, 49), time_s)
    data = (tmp_path / "out.mp4").read_bytes()
    assert data.index(b"moov") < data.index(b"mdat")
    with av.open(tmp_path / "out.mp4") as video:
        codec = video.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", 66, 50)
        assert [frame.time for frame in video.decode()] == pytest.approx([0, 0.04, 0.5])


def test_the_shipped_model_is_small_and_states_its_terms():
    assert read_config(DEFAULT_MODEL).licence == "Apache-2.0"
    assert sum(path.stat().st_size for path in DEFAULT_MODEL.iterdir()) < 30e6


def test_a_model_of_a_later_format_is_refused(tmp_path):
    for path in DEFAULT_MODEL.iterdir():
        (tmp_path / path.name).touch()
    (tmp_path / "config.json").write_text('{"format_version": 2}')
    with pytest.raises(EyelineError, match="format_version"):
        read_config(tmp_path)
