"""Short checks on real pictures. The full figures come from benchmarks/."""

import threading

import numpy as np
import pytest
from metrics import in_wide_picture, largest, off_path_deg, read_csv, vector, walkers

import eyeline
from eyeline.geometry import boxes
from eyeline.geometry.directions import angle_deg
from eyeline.perception.detector import PersonDetector
from eyeline.structures.result_table import create_rows
from eyeline.video.image_file import read_image


@pytest.mark.parametrize(("name", "tracks"), [("classroom.gif", 4), ("signer-1.mkv", 1)])
def test_everyone_has_one_track_and_a_row_in_every_frame(real, name, tracks):
    seen = {tuple(person.track for person in result.people) for result in eyeline.track(real / "videos" / name)}
    assert seen == {tuple(range(1, tracks + 1))}


def test_a_hand_gets_no_row(real):
    assert not any(result.people for result in eyeline.track(real / "videos/bottles.mp4", start_s=10, end_s=16))


def test_a_fist_from_below_gets_no_row(real):
    for result in eyeline.track(real / "videos/bottles.mp4", start_s=12.6, end_s=12.7):
        assert eyeline.Tracker().update(result.frame.rgb[::-1]).people == ()


def test_backs_look_away(real):
    (result,) = eyeline.track(real / "five-backs/color.png", camera=real / "five-backs/intrinsics.json")
    _, *backs = sorted(result.people, key=lambda person: person.box[0])
    assert [(person.gaze[2] > 0, person.left_eye, person.right_eye) for person in backs] == [(True, None, None)] * 4


def test_a_crowd_of_over_a_hundred(real):
    _, scores, _ = PersonDetector()(np.tile(read_image(real / "five-backs/color.png"), (4, 6, 1)))
    assert 110 <= np.count_nonzero(scores > 0.85) <= 130


def test_far_walkers_look_along_their_path_and_cones_get_no_row(real):
    results = list(eyeline.track(real / "videos/vtest.avi", end_s=3))
    rows = list(walkers([result.people for result in results], fps=10))
    assert len(rows) > 20
    assert (
        np.mean([off_path_deg(person, movement, results[0].frame.camera) <= 45 for _, person, movement in rows]) >= 0.75
    )
    assert min(boxes.size(person.box)[1] for result in results for person in result.people) > 35


def test_turned_heads(real):
    errors = [
        angle_deg(largest(next(eyeline.track(real / "pointing04" / row["file"])).people).gaze, vector(row, "gaze"))
        for row in read_csv(real / "pointing04/labels.csv")[::61]
    ]
    assert np.mean(errors) < 24


def test_a_tight_crop_of_one_face(real):
    for subject in (1, 2, 3):
        (person,) = next(eyeline.track(real / f"orl/s{subject}/1.pgm")).people
        assert (person.left_eye or person.right_eye) and person.gaze[2] < -0.8


def test_pupils_are_the_persons_own_left_and_right(real):
    label = read_csv(real / "london/pupils.csv")[0]
    (person,) = next(eyeline.track(real / "london" / label["file"])).people
    for side, eye in (("left", person.left_eye), ("right", person.right_eye)):
        assert eye.pixel == pytest.approx([float(label[f"{side}_eye_{axis}"]) for axis in "uv"], abs=3)
        assert eye.openness > 0.7


def test_somebody_off_centre_who_looks_into_the_lens(real):
    frame = in_wide_picture(read_image(real / "london/neutral/002.jpg"), (540, -140))
    (person,) = eyeline.Tracker(frame.camera).update(frame.rgb).people
    assert angle_deg(person.gaze, -person.origin) < 8
    assert person.yaw_deg < -25


def test_the_head_of_somebody_who_leans_over_is_followed_without_a_jump(real):
    results = list(eyeline.track(sorted(real.glob("four-cameras/*.mp4"))[3], end_s=1))
    origins = np.array([largest(result.people).origin for result in results])
    assert angle_deg(origins[1:], origins[:-1]).max() < 2


def test_detecting_ahead_on_another_thread_changes_no_row(real, monkeypatch):
    detect, ahead = PersonDetector.__call__, []

    def watched(*arguments):
        ahead.append(threading.current_thread() is not threading.main_thread())
        return detect(*arguments)

    monkeypatch.setattr(PersonDetector, "__call__", watched)
    one, several = (
        [row for result in eyeline.track(real / "videos/vtest.avi", end_s=6, threads=n) for row in create_rows(result)]
        for n in (1, 2)
    )
    assert sum(ahead) >= 3 and len(one) > 150
    assert one == several
