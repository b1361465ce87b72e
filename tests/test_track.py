"""The whole job, on the rendered example."""

import csv
import json

import av
import numpy as np
import PIL.Image
import pytest
from footage import command
from metrics import read_csv, vector

import eyeline
from eyeline.geometry.directions import angle_deg
from eyeline.perception.pose import PoseEstimator
from eyeline.structures.result_table import create_rows


@pytest.fixture(scope="module")
def demo(examples, tmp_path_factory):
    out = tmp_path_factory.mktemp("demo")
    options = "--camera", examples / "room.json", "-o", out / "room.csv", "--video", out / "room.mp4"
    run = command("track", examples / "room.mp4", *options)
    assert run.returncode == 0, run.stderr
    return out


@pytest.fixture(scope="module")
def first_frame(examples):
    with av.open(examples / "room.mp4") as video:
        return next(video.decode()).to_ndarray(format="rgb24")


def test_the_demo_follows_five_people_and_their_gaze(demo, examples):
    rows, pairs = read_csv(demo / "room.csv"), []
    labels = [label for label in read_csv(examples / "room.csv") if float(label["head_visible"])]
    for label in labels:
        eyes = (vector(label, "left_eye") + vector(label, "right_eye")) / 2
        near = [row for row in rows if row["frame"] == label["frame"] and angle_deg(vector(row, "origin"), eyes) < 1.5]
        pairs += [(row, label, eyes) for row in near[:1]]
    assert len(pairs) > 0.9 * len(labels)
    assert len({row["track"] for row in rows}) == 5
    assert np.mean([angle_deg(vector(row, "gaze"), vector(label, "gaze")) for row, label, _ in pairs]) < 25
    assert np.median([abs(float(row["origin_z"]) / eyes[2] - 1) for row, _, eyes in pairs]) < 0.15


def test_the_sidecar_and_the_overlay(demo):
    sidecar = json.loads((demo / "room.csv.json").read_text())
    with av.open(demo / "room.mp4") as video:
        assert video.streams.video[0].frames == sidecar["frames_analysed"]
    assert (sidecar["format_version"], sidecar["complete"], sidecar["camera_guessed"]) == (2, True, False)
    assert sidecar["analysed"][0]["source"] == "room.mp4"
    assert sidecar["analysed"][0]["camera"]["width"] == 960


def test_the_command_and_the_library_agree_exactly(examples):
    lines = command("track", examples / "room.mp4", "--start", "1", "--end", "0:01.2", "-o", "-").stdout.splitlines()
    results = list(eyeline.track(examples / "room.mp4", start_s=1, end_s=1.2))
    expected = [
        (result.frame.index, person.track, round(person.gaze[0], 5)) for result in results for person in result.people
    ]
    assert [(row["frame"], row["track"], row["gaze_x"]) for row in map(json.loads, lines)] == expected
    assert expected[0][0] == 20


def test_update_answers_at_once_even_if_the_caller_reuses_its_buffer(first_frame):
    tracker, buffer = eyeline.Tracker(fov_deg=60), first_frame.copy()
    first, second = (tracker.update(buffer, time_s=time_s).people for time_s in (0, 0.05))
    assert len(first) >= 3
    assert [person.track for person in first] == [person.track for person in second]
    buffer[:] = 0
    assert tracker.update(buffer, time_s=0.1).people == ()
    with pytest.raises(eyeline.EyelineError, match="uint8"):
        tracker.update(buffer / 255)


def test_people_whose_pose_fails_still_get_a_gaze(first_frame, monkeypatch):
    monkeypatch.setattr("eyeline.perception.finder.SURE_SCORE", 0.9)  # a doubtful box needs a pose to count as a person
    with_pose = eyeline.Tracker().update(first_frame).people
    monkeypatch.setattr(PoseEstimator, "__call__", lambda *_, **__: None)
    without = eyeline.Tracker().update(first_frame).people
    assert len(without) == len(with_pose)
    assert np.mean([angle_deg(one.gaze, other.gaze) for one, other in zip(with_pose, without, strict=True)]) < 25


def test_nobody_in_view_gives_a_header_and_no_rows(tmp_path):
    PIL.Image.new("RGB", (320, 240), "grey").save(tmp_path / "wall.png")
    assert command("track", "wall.png", "--video", "drawn.png", cwd=tmp_path).returncode == 0
    (header,) = csv.reader((tmp_path / "wall.csv").read_text().splitlines())
    assert header[:3] == ["source", "frame", "time_s"]
    assert PIL.Image.open(tmp_path / "drawn.png").size == (320, 240)


def test_frames_before_a_failure_are_kept(tmp_path, first_frame):
    for index in range(2):
        PIL.Image.fromarray(first_frame).save(tmp_path / f"{index}.jpg")
    PIL.Image.new("RGB", (32, 32)).save(tmp_path / "2.jpg")
    run = command("track", tmp_path, "-o", tmp_path / "out.csv")
    assert run.returncode == 1 and "2.jpg" in run.stderr
    assert {row["frame"] for row in read_csv(tmp_path / "out.csv")} == {"0", "1"}
    assert not json.loads((tmp_path / "out.csv.json").read_text())["complete"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.mp4"], "missing.mp4: no such file"),
        (["broken.mp4"], "broken.mp4 cannot be read"),
        (["wall.png", "-o", "out.xlsx"], ".csv, .parquet, .jsonl"),
        (["wall.png", "-o", "earlier.csv"], "--overwrite"),
        (["wall.png", "--video", "wall.png", "--overwrite"], "is an input"),
        (["wall.png", "--fov", "0"], "field of view"),
        (["wall.png", "--model", "."], "not a gaze model"),
        (["wall.png", "wall.png"], "share the table"),
        (["broken.png", "-o", "earlier.csv", "--overwrite"], "broken.png is not an image"),
    ],
)
def test_bad_input_gives_one_line_and_changes_nothing(tmp_path, arguments, cause):
    PIL.Image.new("RGB", (32, 32)).save(tmp_path / "wall.png")
    for name in ("broken.mp4", "broken.png", "earlier.csv"):
        (tmp_path / name).write_text("precious")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    run = command("track", *arguments, cwd=tmp_path)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1 and cause in line
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_models_are_listed():
    assert "facebook/detr-resnet-50" in command("models", "list").stdout


def test_the_number_of_threads_changes_no_row_and_a_rate_skips_frames(examples):
    one, every = (list(eyeline.track(examples / "room.mp4", rate=5, threads=threads)) for threads in (1, None))
    assert [result.frame.index for result in one] == list(range(0, 80, 4))
    assert list(map(create_rows, one)) == list(map(create_rows, every))
