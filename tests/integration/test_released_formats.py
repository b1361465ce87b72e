"""Files from released versions open with the meaning that those versions gave them."""

import json
import shutil
from pathlib import Path

import miniatures
import numpy as np
import pytest
from footage import invoke_cli

import eyeline
from eyeline.recognition.face_descriptor import hog
from eyeline.workflows.report import is_anonymized


@pytest.fixture(scope="module")
def expected(released):
    return json.loads((released / "expected.json").read_text())


def test_hog_equals_released_values(released):
    image = np.random.default_rng(0).integers(0, 255, (18, 15), np.uint8).repeat(4, 0).repeat(4, 1)
    np.testing.assert_allclose(hog(image), np.load(released / "hog.npy"), atol=5e-4)


@pytest.mark.parametrize("name", ["v1.csv", "v2.csv", "v2.parquet", "v2.jsonl"])
def test_released_table_gives_the_same_episodes(released, expected, name):
    analysis = eyeline.looks(released / name)

    episodes = [
        [item.kind, item.person, item.target, item.other, round(item.start_s, 3), round(item.end_s, 3)]
        for item in analysis.episodes
    ]
    assert episodes and episodes == expected["looks"][name]
    assert analysis.recording.camera.width == 960


def test_released_table_of_namesake_videos_separates_them(released):
    frames = [set(eyeline.looks(released / "two-days.csv", source=f"cam.mp4 ({n})").rows.frame) for n in (1, 2)]
    assert frames == [{0, 1, 2}, {0, 1}]


@pytest.mark.parametrize(("name", "is_expected"), [("overlay.csv", False), ("overlay-blurred.csv", True)])
def test_released_blurred_overlay_anonymizes_its_report(released, name, is_expected):
    assert is_anonymized(eyeline.looks(released / name).recording) == is_expected


def test_released_table_counts_as_finished_in_a_batch(released, examples):
    Path("videos").mkdir()
    shutil.copy(examples / "room.mp4", "videos")
    for suffix in ("csv", "csv.json"):
        shutil.copy(released / f"v2.{suffix}", f"room.{suffix}")

    output = invoke_cli("track", "videos", "--camera", examples / "room.json", "--rate", 5, "--end", 4)

    assert "finished already" in output


@pytest.mark.parametrize("names", [True, False])
def test_released_person_is_named_and_calibrated(released, expected, names):
    results = eyeline.track(released / "ana-2.jpg", fov_deg=25, people=released / "people", names=names)

    (person,) = next(results).people

    actual = {key: getattr(person, key) for key in ("name", "yaw_deg", "pitch_deg", "cone_deg")}
    assert actual == pytest.approx(expected["calibrated"][str(names).lower()], abs=1)


def test_released_adapted_model_gives_the_same_error(released, expected, examples, tmp_path):
    miniatures.Room(examples).write_labels(tmp_path / "labels.csv", "123", range(80))

    score = eyeline.evaluate(tmp_path, released / "adapted").sides["Model"]["All"]

    assert vars(score) == pytest.approx(expected["adapted"], abs=0.5)
