"""Who is who, on people of three flat colours whose boxes are given."""

import numpy as np
import pytest

from eyeline import Camera, Frame
from eyeline.perception.shadows import is_shadow
from eyeline.perception.sightings import _tops_another
from eyeline.records import Crowd, Sighting
from eyeline.tracking.flow import Glimpse
from eyeline.tracking.roster import Register, Roster
from eyeline.tracking.scenes import Scene
from eyeline.tracking.tracks import Track, colours_of

CAMERA = Camera.from_fov(60, 400, 200)
OUTFITS = {
    "ana": ((90, 60, 30), (200, 40, 40), (30, 30, 90)),
    "ben": ((220, 190, 120), (40, 160, 60), (120, 120, 120)),
    "ana in a coat": ((90, 60, 30), (20, 90, 200), (30, 30, 90)),
}


def standing(left):
    return Sighting(np.array([left, 30.0, left + 44, 180]), np.array([left + 22, 40.0, 20]), np.ones((18, 3)))


def numbers(*spells, count=None):
    """Each spell is three seconds of {track: (outfit, left)}. Return each one's numbers at the time, and in the end."""
    roster, tracks, seen = Roster(None, None, Register(), count), {}, []
    for spell in spells:
        rgb = np.full((200, 400, 3), 240, np.uint8)
        for outfit, left in spell.values():
            for colour, (top, bottom) in zip(OUTFITS[outfit], ((30, 50), (50, 100), (100, 180)), strict=True):
                rgb[top:bottom, left : left + 44] = colour
        people = {
            tracks.setdefault(key, Track(colours_of(rgb, standing(left).box), 0)): standing(left)
            for key, (_, left) in spell.items()
        }
        frames = [Frame(rgb, CAMERA, index, index / 10) for index in range(30 * len(seen), 30 * len(seen) + 30)]
        scenes = [Scene(frame, Glimpse(frame), frame.index, people) for frame in frames]
        for place, scene in enumerate(scenes):
            for track in people:
                track.seen_s = scene.frame.time_s
            labels = [(roster.label(visit)[0], visit.serial) for visit in roster.see(scenes[place:]).values()]
        seen.append(labels)
    final = roster.final_labels()
    return [[number for number, _ in each] for each in seen], [
        [final.get(s, [None])[0] for _, s in each] for each in seen
    ]


def test_somebody_who_returns_elsewhere_is_known_by_their_clothes():
    spells = {"a": ("ana", 20)}, {}, {"b": ("ben", 160)}, {"b": ("ben", 160), "c": ("ana", 330)}
    assert numbers(*spells) == ([[1], [], [2], [2, 1]],) * 2


def test_two_tracks_that_swap_while_they_overlap_are_put_right():
    spells = (
        {"a": ("ana", 20), "b": ("ben", 300)},
        {"a": ("ana", 160), "b": ("ben", 175)},
        {"a": ("ben", 20), "b": ("ana", 300)},
    )
    assert numbers(*spells)[1] == [[1, 2], [1, 2], [2, 1]]


def test_a_uniform_joins_nobody():
    assert numbers({"a": ("ana", 20), "b": ("ana", 120)}, {}, {"c": ("ana", 330)})[1] == [[1, 2], [], [3]]


@pytest.mark.parametrize(
    ("count", "expected"), [(None, [[1, 2], [2], [2, 3]]), (2, [[1, 2], [2], [2, 1]]), (1, [[1, 2], [2], [2, 1]])]
)
def test_count_joins_the_most_similar_tracks_and_keeps_the_rest(count, expected):
    ben = {"b": ("ben", 160)}
    assert numbers({"a": ("ana", 20)} | ben, ben, ben | {"c": ("ana in a coat", 330)}, count=count)[1] == expected


@pytest.mark.parametrize(("head", "body", "expected"), [(150, 150, True), (90, 150, False), (25, 25, False)])
def test_a_flat_shade_is_a_shadow_and_a_silhouette_is_not(head, body, expected):
    rgb = np.full((200, 400, 3), 210, np.uint8)
    rgb[30:46, 113:131], rgb[46:180, 100:144] = head, body
    assert is_shadow(rgb, standing(100)) == expected


def test_a_face_seen_over_a_shoulder_belongs_to_the_box_that_it_tops():
    near, far = np.array([610.0, 200, 990, 715]), np.array([640.0, 200, 780, 483])
    crowd = Crowd(np.stack([near, far]))
    assert _tops_another(np.array([680, 236, 75]), near, crowd)
    assert not _tops_another(np.array([680, 236, 75]), far, crowd)
    assert not _tops_another(np.array([770, 270, 150]), near, crowd)
