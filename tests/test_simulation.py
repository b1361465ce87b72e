import json

import numpy as np
import PIL.Image
import pytest
from metrics import read_csv, vector

import eyeline
from eyeline.geometry import boxes
from eyeline.geometry.camera import project
from eyeline.geometry.directions import angle_deg
from eyeline.geometry.face import PUPIL
from eyeline.io.clip_file import decode_patch, read_clips
from eyeline.perception.faces import FaceFinder
from eyeline.perception.irises import IrisFinder
from eyeline.simulation.actor import Actor
from eyeline.simulation.assets import Assets
from eyeline.simulation.dataset import render_dataset
from eyeline.simulation.figure import random_figure
from eyeline.simulation.movement import Movement
from eyeline.simulation.scenes import busy_room, film


@pytest.fixture(scope="module")
def assets(assets_folder):
    return Assets(assets_folder)


@pytest.fixture(scope="module")
def stills(assets_folder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stills")
    assert (
        sum(render_dataset(assets_folder, folder, seed=5, people=12, clips=12, frames=1, view="mixed", workers=1)) == 12
    )
    return [clip[0] for clip in read_clips(next(folder.glob("*.parquet")))]


def perform(assets, activity, seed, times):
    rng = np.random.default_rng(seed)
    figure = random_figure(assets, rng)
    actor = Actor(figure, Movement(assets, figure.body, activity, rng), times[-1], rng)
    return [actor.at(time_s) for time_s in times]


def test_a_folder_without_assets_is_refused(tmp_path):
    with pytest.raises(eyeline.EyelineError, match="makehuman/clothes"):
        Assets(tmp_path)


def test_held_out_suits_and_panoramas_are_not_in_training(assets):
    held_out = Assets(assets.folder, held_out=True)
    for things in (lambda each: each.panoramas, lambda each: each.suits("male"), lambda each: each.suits("female")):
        assert things(held_out) and not set(things(held_out)) & set(things(assets))


def test_a_seed_gives_the_same_pictures(assets_folder, stills, tmp_path):
    list(render_dataset(assets_folder, tmp_path, seed=5, people=1, clips=3, frames=1, view="mixed", workers=1))
    again = [clip[0].head_png for clip in read_clips(next(tmp_path.glob("*.parquet")))]
    assert again == [frame.head_png for frame in stills[:3]]


def test_people_are_seen_from_all_round_near_and_far(stills):
    sizes, towards = [frame.head[2] for frame in stills], [frame.facing[2] for frame in stills]
    assert min(sizes) < 10 and max(sizes) > 250
    assert min(towards) < -0.95 and max(towards) > 0.9
    assert {frame.activity for frame in stills} == {"walk", "stand", "sit", "talk", "work"}
    assert np.median([np.linalg.norm(frame.eyes[0] - frame.eyes[1]) for frame in stills]) == pytest.approx(
        0.063, abs=0.003
    )


def test_the_drawn_pupils_are_where_the_labels_say(stills):
    finder, errors = FaceFinder(), []
    for frame in stills:
        if frame.head[2] > 110 and frame.facing[2] < -0.8 and frame.openness > 0.7:
            rgb = decode_patch(frame.head_png)[..., :3].copy()
            view = frame.camera.window(frame.head_window, *rgb.shape[:2])
            if face := finder.within(rgb, view.bounds, view.bounds):
                face, pupils = IrisFinder()(rgb, face), project(frame.eyes, view)
                errors.append(np.linalg.norm(face.eyes[:, PUPIL, :2] - pupils, axis=1).mean() / np.ptp(pupils[:, 0]))
    assert len(errors) >= 5 and np.median(errors) < 0.06


def test_walkers_mostly_look_along_their_path(assets):
    walks = [perform(assets, "walk", seed, np.arange(0, 8, 0.5)) for seed in range(8)]
    assert all(walk[-1].head_centre[2] - walk[0].head_centre[2] > 3 for walk in walks)
    assert 0.6 < np.mean([angle_deg(moment.gaze, np.array([0, 0, 1])) < 30 for walk in walks for moment in walk]) < 0.98


def test_the_eyes_jump_and_rest_and_blink_while_the_head_follows(assets):
    moments = perform(assets, "stand", 1, np.arange(0, 30, 1 / 30))
    gaze, facing = np.array([m.gaze for m in moments]), np.array([m.head_rotation[:, 2] for m in moments])
    eye_steps, head_steps = angle_deg(gaze[1:], gaze[:-1]), angle_deg(facing[1:], facing[:-1])
    assert np.median(eye_steps) < 0.5 and eye_steps.max() > 15
    lags = [np.roll(eye_steps, lag) @ head_steps for lag in range(-10, 11)]
    assert np.argmax(lags) > 10
    assert 0.005 < np.mean([moment.openness < 0.2 for moment in moments]) < 0.1


def test_a_scene_has_depth_that_agrees_with_its_labels(assets_folder, tmp_path):
    assets, rng = Assets(assets_folder), np.random.default_rng(3)
    arguments = busy_room(assets, rng, people=3, frames=2), assets, rng, tmp_path, 3, 2, (640, 360)
    list(film(*arguments))
    labels, intrinsics = (
        read_csv(tmp_path / "labels.csv"),
        json.loads((tmp_path / "intrinsics.json").read_text()),
    )
    assert [(row["frame"], row["person"]) for row in labels] == [(frame, person) for frame in "01" for person in "123"]
    for row in labels:
        depth = np.array(PIL.Image.open(tmp_path / row["file"].replace("color", "depth"))) * intrinsics["depth_unit_m"]
        head = np.array([float(row["u"]), float(row["v"])])
        assert depth[round(head[1]), round(head[0])] == pytest.approx(vector(row, "left_eye")[2], abs=0.25)
        assert boxes.contains(
            np.array([float(row[f"box_{edge}"]) for edge in ("left", "top", "right", "bottom")]), head
        )
    with pytest.raises(eyeline.EyelineError, match="not empty"):
        list(film(*arguments))
