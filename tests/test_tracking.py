"""The follower, on textured rectangles that a stand-in detector finds without error."""

from dataclasses import replace

import numpy as np
import pytest
from metrics import idf1

from eyeline.geometry import boxes
from eyeline.geometry.camera import Camera
from eyeline.records import Face, Frame, Sighting
from eyeline.tracking.follower import Follower

CAMERA = Camera.from_fov(60, 480, 200)
SHIRTS = [(200, 40, 40), (40, 60, 200), (40, 180, 60)]


class Stage:
    """A finder. A path gives a person's left edge in each frame, or None."""

    is_cheap = False

    def __init__(self, *paths, pillar=None):
        self.paths, self.pillar, self.key_frames = paths, pillar, 0

    def play(self, frames, look_back=24):
        follower, scenes, truth = Follower(self, look_back), [], []
        for index in range(frames):
            scenes.append(follower.step(Frame(self.paint(index), CAMERA, index, index / 20), last=index == frames - 1))
            truth.append(self.visible)
        numbers = {}
        return truth, [
            {numbers.setdefault(t, len(numbers)): s.box for t, s in scene.people.items()} for scene in scenes
        ]

    def paint(self, index):
        rgb, owner, placed = np.full((200, 480, 3), 110, np.uint8), np.full((200, 480), -1), {}
        for person, path in enumerate(self.paths):
            if (left := path(index)) is not None:
                top, grain = 40 + 8 * person, np.random.default_rng(person).integers(-35, 35, (25, 10, 1))
                region = slice(top, top + 100), slice(left, left + 40)
                rgb[region], owner[region] = (SHIRTS[person] + grain).repeat(4, 0).repeat(4, 1), person
                placed[person] = np.array([left, top, left + 40, top + 100.0])
        if self.pillar:
            rgb[:, slice(*self.pillar)], owner[:, slice(*self.pillar)] = 230, -1
        self.visible = {person: box for person, box in placed.items() if (owner == person).sum() > 2400}
        return rgb

    def detect(self, frame):
        self.key_frames += 1
        return np.array([*self.visible.values()]).reshape(-1, 4), np.ones(len(self.visible))

    def afresh(self, frame, box, crowd):
        return Sighting(box, np.array([boxes.centre(box)[0], box[1] + 10, 18]))

    def again(self, frame, expected, crowd):
        return expected

    def newcomer(self, frame, box, score, crowd, others):
        return self.afresh(frame, box, crowd)

    def pose_holds(self, frame, sighting):
        return False

    def close_up(self, frame):
        return None


def identities(found):
    return set().union(*found)


@pytest.mark.parametrize("look_back", [0, 24])
def test_tracks_survive_a_crossing(look_back):
    truth, found = Stage(lambda i: 20 + 5 * i, lambda i: 420 - 5 * i).play(80, look_back)
    assert identities(found) == {0, 1}
    assert found[-1][0][0] == 415
    assert idf1(truth, found) > 0.93


def test_a_track_survives_a_second_behind_a_pillar_and_has_no_rows_there():
    _, found = Stage(lambda i: 20 + 5 * i, pillar=(180, 300)).play(80)
    assert identities(found) == {0}
    assert not any(found[34:47])
    assert all(found[:28]) and all(found[57:])


@pytest.mark.parametrize(("appears", "frames"), [(11, 40), (12, 40), (27, 30)])
def test_rows_start_when_a_person_appears(appears, frames):
    stage = Stage(lambda i: 20, lambda i: 200 + 2 * i if i >= appears else None)
    assert [len(people) for people in stage.play(frames)[1]] == [1] * appears + [2] * (frames - appears)


@pytest.mark.parametrize("vanishes", [12, 13])
def test_rows_end_when_a_person_vanishes(vanishes):
    _, found = Stage(lambda i: 100 if i < vanishes else None).play(30)
    assert [len(people) for people in found] == [1] * vanishes + [0] * (30 - vanishes)


def test_somebody_else_in_the_same_place_gets_a_new_track():
    _, found = Stage(lambda i: 100 if i < 10 else None, lambda i: 100 if i > 20 else None).play(40)
    assert identities(found) == {0, 1}


def test_the_detector_rests_while_nothing_happens():
    stage = Stage(lambda i: 100)
    assert all(stage.play(79)[1])
    assert stage.key_frames == 2


class Sitters(Stage):
    def afresh(self, frame, box, crowd):
        return replace(super().afresh(frame, box, crowd), face=Face(np.zeros((6, 3)), np.zeros((2, 5, 3)), False))

    def again(self, frame, expected, crowd):
        u, v = expected.head[:2].astype(int)
        return expected if np.ptp(frame.picture[v, u]) else replace(expected, face=None)  # the wall is grey


def test_the_detector_rests_longer_among_faces_but_misses_no_newcomer():
    plain, sitters = Stage(lambda i: 100), Sitters(lambda i: 100)
    plain.play(159), sitters.play(159)
    assert (plain.key_frames, sitters.key_frames) == (4, 2)
    _, found = Sitters(lambda i: 100, lambda i: 300 if i >= 55 else None).play(100)
    assert [len(people) for people in found] == [1] * 55 + [2] * 45


def test_idf1_on_paper():
    box = (0, 0, 10, 10)
    assert idf1([{"a": box}] * 4, [{1: box}] * 3 + [{2: box}]) == 0.75
