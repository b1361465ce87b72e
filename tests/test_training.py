"""Training, on clips of a ball with a spot on the side that it looks to."""

import cv2
import numpy as np
import pytest
import torch

import eyeline
from eyeline.datasets.opening import Reading
from eyeline.gaze.inputs import BODY, HEAD
from eyeline.geometry import boxes
from eyeline.io.clip_file import LabelledFrame, encode_patch, read_clips, write_clips
from eyeline.io.model_directory import DEFAULT_MODEL, PRESETS, read_config
from eyeline.learning import fitting
from eyeline.learning import train as training
from eyeline.learning.batches import Batches
from eyeline.learning.export import load_network
from eyeline.learning.material import gather
from eyeline.learning.module import GazeTraining
from eyeline.learning.samples import Augmented

CAMERA, CENTRE = eyeline.Camera.from_fov(60, 641, 481), np.array([320.0, 240])


def ball(person, index):
    gaze = np.array([np.cos(person), np.sin(person), 0])
    rgba = cv2.circle(np.zeros((65, 65, 4), np.uint8), (32, 32), 20, (10, 10, 10, 255), cv2.FILLED)
    png = encode_patch(cv2.circle(rgba, (32 + 10 * gaze[:2]).round().astype(int), 5, (255,) * 4, cv2.FILLED))
    window, head = boxes.around(CENTRE, 65), np.append(CENTRE, 30)
    keypoints = CENTRE + np.linspace((1, 0), (5, 80), 18)
    eyes, up = np.array([[0.03, 0, 4], [-0.03, 0, 4]]), np.array([0.0, 0, 1])
    box = boxes.around(CENTRE, 40)
    patches = {"head_png": png, "eyes_png": b"", "body_png": png}
    patches |= dict.fromkeys(("head_window", "eyes_window", "body_window"), window)
    body = {"box": box, "cut_off": False, "head": head, "head_m": 0.22, "keypoints": keypoints}
    looks = {"eyes": eyes, "openness": 1.0, "gaze": gaze, "facing": gaze, "up": up}
    return LabelledFrame(person, 0, "stand", index / 10, CAMERA, **patches, **body, **looks)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("balls")
    write_clips(folder / "balls.parquet", [ball(person, index) for person in range(6) for index in range(7)])
    return folder


@pytest.fixture(scope="module")
def batches(data):
    return Batches(
        Augmented(gather([data], Reading(), 0).training, [], PRESETS["default"], True),
        7,
        28,
        seed=0,
        drop_branches=True,
    )


def test_clips_round_trip(data):
    clips = read_clips(data / "balls.parquet")
    assert [len(clip) for clip in clips] == [7] * 6
    assert (clips[2][3].camera, clips[2][3].time_s, clips[2][3].gaze.tolist()) == (
        CAMERA,
        0.3,
        ball(2, 3).gaze.tolist(),
    )


def test_held_out_people_are_never_trained_on(data):
    material = gather([data], Reading(), 0)
    people = [{clip[0][0].person for clip in part} for part in (material.training, material.validation)]
    assert people == [{1, 2, 3, 4, 5}, {0}]


def test_mirroring_and_rolling_turn_the_label_with_the_picture(batches):
    agreement = []
    for batch in (batches[number] for number in range(12)):
        for crop, gaze in zip(batch["head_crop"][:, 0].numpy(), batch["gaze"][:, 0].numpy(), strict=True):
            ahead, behind = (crop[tuple((31.5 + side * 15 * gaze[1::-1]).astype(int))].mean() for side in (1, -1))
            agreement.append(ahead > behind)
    assert np.mean(agreement) > 0.8


def test_batches_are_seeded_and_drop_branches_but_never_both_pictures(batches):
    assert all(torch.equal(batches[3][name], value) for name, value in batches[3].items())
    drawn = [batches[number] for number in range(12)]
    assert {1, 7} <= {batch["gaze"].shape[1] for batch in drawn}
    present = torch.cat([batch["present"][:, 0] for batch in drawn])
    assert not present.all(dim=0).any()
    assert present[:, [HEAD, BODY]].any(dim=1).all()


def test_a_stopped_run_resumes_and_its_model_tracks(data, tmp_path, examples, monkeypatch):
    recipe, steps = training.Recipe(steps=6, batch_frames=14), []
    step = GazeTraining.training_step

    def stop_once(module, batch):
        steps.append((module.global_step, batch["gaze"].sum().item()))
        if len(steps) == 4:
            raise MemoryError
        return step(module, batch)

    monkeypatch.setattr(fitting, "STEPS_PER_CHECKPOINT", 2)
    monkeypatch.setattr(GazeTraining, "training_step", stop_once)
    with pytest.raises(MemoryError):
        training.train([data], tmp_path, recipe)
    with pytest.raises(eyeline.EyelineError, match="other data or options"):
        training.train([data], tmp_path, training.Recipe())
    training.train([data], tmp_path, recipe)
    assert [number for number, _ in steps] == [0, 1, 2, 3, 2, 3, 4, 5]
    assert steps[2:4] == steps[4:6]
    assert read_config(tmp_path).cone_scale
    assert len(list(eyeline.track(examples / "room.mp4", model=tmp_path, end_s=0.1))) == 2
    with pytest.raises(eyeline.EyelineError, match="holds a model"):
        training.train([data], tmp_path, recipe)


def test_frozen_backbones_stay_as_they_are_while_the_rest_learns(data, tmp_path):
    training.train(
        [data],
        tmp_path,
        training.Recipe(steps=3, batch_frames=14, start_from=DEFAULT_MODEL, freeze_backbones=True),
    )
    before, after = (load_network(folder).state_dict() for folder in (DEFAULT_MODEL, tmp_path))
    assert {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])} == {"temporal"}


def test_the_paper_preset_trains_and_tracks(data, tmp_path, examples):
    training.train([data], tmp_path, training.Recipe("paper", steps=1, batch_frames=2))
    (result,) = eyeline.track(examples / "room.mp4", model=tmp_path, end_s=0.01)
    assert result.people and all(np.isnan(person.facing).all() for person in result.people)
    assert [np.linalg.norm(person.gaze) for person in result.people] == pytest.approx([1] * len(result.people))
