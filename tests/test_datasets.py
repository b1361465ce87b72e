"""Every form of DATA, on miniatures of the example scene."""

import json
import os
import pickle
import shutil

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from miniatures import SITTER

import eyeline
from eyeline.datasets import perceived
from eyeline.datasets.clips import Clip
from eyeline.datasets.opening import Reading, fill, open_dataset
from eyeline.datasets.splits import split
from eyeline.geometry import skeleton
from eyeline.geometry.directions import angle_deg
from eyeline.io.labels_file import read_labels
from eyeline.io.restricted_pickle import read_pickle


@pytest.fixture(scope="module")
def tracked(room):
    """The sitter's gaze in each frame, from `track`."""
    results = eyeline.track(room.video, camera=room.camera_file, smooth=False, end_s=0.7)
    ray = room.ray(SITTER, 0)
    return np.array([min(result.people, key=lambda person: angle_deg(person.origin, ray)).gaze for result in results])


def test_gafa_follows_the_official_split_and_skips_gaps(gafa, room):
    clips = open_dataset(gafa, Reading()).clips
    assert [clip.part for clip in clips] == ["train"] * 9 + ["validation"] + ["test"] * 10
    assert [(clip.scene, clip.frames[0]) for clip in clips[10:16]] == [
        *(("Office", first) for first in (0, 7, 14, 28, 35)),
        ("Library", 0),
    ]
    np.testing.assert_allclose(clips[13].gazes[0], room.gaze(SITTER, 29), atol=1e-4)


def test_both_layouts_of_gafa_give_what_track_gives(gafa, tracked):
    answers = eyeline.evaluate(gafa).answers
    loose, packed = answers.gazes.reshape(2, -1, 3)
    assert len(loose) == 35
    assert angle_deg(loose, packed).mean() < 2
    # In the virtual camera's frame it would be 20 degrees off.
    assert angle_deg(loose[:14].sum(axis=0), tracked.sum(axis=0)) < 10


def test_gafa_joints_are_reordered(gafa):
    data = open_dataset(gafa, Reading())
    keypoints = fill(data, data.clips[:1])[0].examples[0].sighting.keypoints
    assert [skeleton.JOINTS[joint] for joint in np.flatnonzero(keypoints[:, 2])] == ["right_hip"]


def test_gaze360_is_scored_on_centre_frames_in_the_camera_aimed_at_the_head(gaze360, room):
    result = eyeline.evaluate(gaze360)
    frames, answers = [frame for frame in range(20) if frame != 10], result.answers
    assert [len(clip.frames) for clip in result.clips] == [4, 5, 6, *[7] * 13, 6, 5, 4]
    to_the_lens = [room.gaze(SITTER, frame) @ -room.ray(SITTER, frame) for frame in frames]
    np.testing.assert_allclose(-answers.truth[:, 2], to_the_lens, atol=1e-4)
    assert (answers.truth[:, 1] > 0.5).all()  # down, at the desk
    assert answers.errors_deg.mean() < 30


def test_gaze360_poses_are_found_once(gaze360, monkeypatch):
    first = eyeline.evaluate(gaze360)
    assert first.clips[0].examples[0].sighting.keypoints is not None
    monkeypatch.setattr(perceived, "_models", None)
    assert eyeline.evaluate(gaze360).sides == first.sides


def test_a_labelled_video_gives_what_track_gives(room, tracked, tmp_path):
    labels = room.write_labels(tmp_path / "labels.csv", [SITTER, "2"], [3, 10])
    with labels.open("a") as file:
        file.write(f"{room.video},3,9,480,10,0,0,1\n")
    result = eyeline.evaluate(tmp_path, camera=room.camera_file)
    assert (result.sides["Model"]["All"].labels, result.sides["Model"]["All"].answered) == (5, 4)
    rows = [row for row, (clip, _) in enumerate(result.answers.places) if clip.person == SITTER]
    assert angle_deg(result.answers.gazes[rows], tracked[[3, 10]]).max() < 3


def test_a_label_among_several_people_needs_a_place(room, tmp_path, caplog):
    room.pictures[0].save(tmp_path / "a.png")
    (tmp_path / "labels.csv").write_text("file,gaze_x,gaze_y,gaze_z\na.png,0,0,1\n")
    assert eyeline.evaluate(tmp_path).sides["Model"]["All"].answered == 0
    assert "line 2 is left out" in caplog.text


def coco(u, v):
    return {"keypoints": [u, v, 0.9] * 5 + [u, v + 40, 0.8] * 12, "score": 0.9, "category_id": 1}


def test_openpifpaf_poses_replace_ours(room, gafa, tmp_path):
    shutil.copy(room.video, tmp_path)
    room.write_labels(tmp_path / "labels.csv", [SITTER], [0], "room.mp4")
    u, v = room.numbers(SITTER, 0, "u", "v")
    line = {"frame": 1, "predictions": [coco(u + 300, v), coco(u, v)]}
    (tmp_path / "room.mp4.openpifpaf.json").write_text(json.dumps(line) + "\n")
    first, second, *_ = eyeline.evaluate(tmp_path, openpifpaf=True).clips[0].examples
    assert first.sighting.keypoints[skeleton.NECK] == pytest.approx([u, v + 40, 0.8])
    assert second.sighting.keypoints is None

    with pytest.raises(eyeline.EyelineError, match=r"000100.jpg.predictions.json is missing"):
        eyeline.evaluate(gafa, openpifpaf=True)
    copy = shutil.copytree(gafa, tmp_path / "gafa")
    for picture in copy.glob("lab/1013_1/*/*.jpg"):
        picture.with_suffix(".jpg.predictions.json").write_text(json.dumps([coco(95.5, 15.5)]))
    data = open_dataset(copy, Reading(openpifpaf=True))
    sighting = fill(data, data.clips[:1])[0].examples[0].sighting
    left, top, right, bottom = sighting.box
    assert sighting.keypoints[skeleton.NOSE] == pytest.approx([(left + right) / 2, top + (bottom - top) / 16, 0.9])


@pytest.fixture
def labels(tmp_path):
    PIL.Image.new("RGB", (64, 48)).save(tmp_path / "a.png")
    (tmp_path / "broken.png").write_text("no")
    return tmp_path / "labels.csv"


@pytest.mark.parametrize(
    "text",
    [
        "file,gaze_x,gaze_y,gaze_z\na.png,0.6,0,-0.8\n",
        "\ufeffStudy 2;;;\r\n;;;\r\nFile;Gaze X;GAZE-Y;gaze_z\r\n;;;\r\na.png;1,2;0;\u22121,6\r\nchecked by Ana;;;\r\n",
        "gaze_z\tgaze_y\tgaze_x\tfile\tu\tv\n-8e-1\t0\t.6\t.\\a.png \tNA\tNA\n",
    ],
)
def test_labels_as_people_save_them(labels, text):
    labels.write_text(text, encoding="utf-8")
    (label,) = read_labels(labels)
    assert (label.file.name, label.gaze.tolist(), label.pixel) == ("a.png", pytest.approx([0.6, 0, -0.8]), None)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("b.png,0,0,1", "line 3: there is no file 'b.png'"),
        ("a.png,0,0,0", "line 3: the gaze is a zero vector"),
        ("a.png,0,,1", "line 3: gaze_y is empty"),
        ("a.png,,,", "line 3: gaze_x is empty"),
        ("a.png,0,inf,1", "line 3: gaze_y: 'inf' is not a number"),
        ("a.png,0,up,1", "line 3: gaze_y: 'up' is not a number"),
        ("a.png,0,5,0,5,0,7", "line 3: it has more than 5 cells"),
        ('a.png,0,0,1,"1,000"', "line 3: frame is 1,000, which may be in thousands"),
        ("a.png,0,0,1,-1", "line 3: frame is -1"),
        ("broken.png,0,0,1", "line 3: .*broken.png is not an image"),
        ("{video},0,0,1", "line 3: room.mp4 is not a single image, so it needs a frame"),
        ("{video},0,0,1,5000", "line 3: room.mp4 has no frame 5000"),
    ],
)
def test_a_bad_label_is_named_by_its_line(labels, room, row, cause):
    labels.write_text(f"file,gaze_x,gaze_y,gaze_z,frame\na.png,0,0,1\n{row.format(video=room.video)}\n")
    with pytest.raises(eyeline.EyelineError, match=cause):
        eyeline.evaluate(labels.parent)


@given(
    arrays.arrays(st.sampled_from(["<f4", ">f8", "i8", "u1", "?"]), arrays.array_shapes(min_side=0)), st.integers(2, 5)
)
def test_pickled_arrays_come_back(tmp_path_factory, array, protocol):
    path = tmp_path_factory.getbasetemp() / "arrays.pickle"
    path.write_bytes(
        pickle.dumps({"a": [array, array.T], "b": np.float32(1.5), "c": np.array([[1], 2], object)}, protocol)
    )
    fields = read_pickle(path)
    np.testing.assert_equal(fields, {"a": [array, array.T], "b": 1.5, "c": [[1], 2]})


def test_a_pickle_cannot_run_code(tmp_path):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    for value in (MakesAFolder(), np.array([MakesAFolder()])):
        (tmp_path / "a.pickle").write_bytes(pickle.dumps(value))
        with pytest.raises(eyeline.EyelineError, match=r"asks for \w+.mkdir"):
            read_pickle(tmp_path / "a.pickle")
    assert not (tmp_path / "made").exists()


def clips_of(count, person=lambda _: "", recording=lambda _: "a.mp4"):
    return [Clip(recording(n), range(7 * n, 7 * n + 7), np.ones((7, 3)), person(n)) for n in range(count)]


@given(st.integers(10, 200), st.integers(0, 99))
def test_held_out_frames_never_neighbour_those_learnt_from(count, seed):
    parts = split(clips_of(count), 1, seed, "data")
    training, held_out = (np.concatenate([clip.frames for clip in part]) for part in (parts.training, parts.held_out))
    assert np.abs(training[:, None] - held_out).min() > 7
    assert len(training) >= 2 * len(held_out)


def test_people_are_held_out_whole_and_a_fraction_is_seeded():
    clips = clips_of(200, person=lambda n: f"p{n % 5}")
    parts = split(clips, 0.25, 1, "data")
    assert (parts.by, len(parts.training + parts.held_out)) == ("person", 50)
    assert len({clip.person for clip in parts.held_out} - {clip.person for clip in parts.training}) == 1
    assert parts == split(clips, 0.25, 1, "data") != split(clips, 0.25, 2, "data")
    assert split(clips_of(40, recording=lambda n: f"{n // 10}.mp4"), 1, 0, "data").by == "recording"
    assert split(clips_of(40, recording=lambda n: f"{n}.jpg"), 1, 0, "data").by == "stretch"


def test_too_few_labels_are_refused():
    with pytest.raises(eyeline.EyelineError, match="data gives 14 labels to learn from; it takes at least 20"):
        split(clips_of(2), 1, 0, "data")
