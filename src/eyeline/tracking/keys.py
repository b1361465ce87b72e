"""When the detector runs. It costs as much as several frames of everything else."""

import math
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from eyeline.geometry import boxes
from eyeline.records import Frame, Sighting
from eyeline.tracking.flow import changed_share
from eyeline.tracking.scenes import Scene
from eyeline.tracking.tracks import Track


class Interval(NamedTuple):
    """The sooner of the two."""

    seconds: float
    frames: float = math.inf

    def has_passed(self, key: Scene, frame: Frame, count: int) -> bool:
        return abs(frame.clock_s - key.frame.clock_s) >= self.seconds or count - key.count >= self.frames

    def first_after(self, key: Scene, scene: Scene, coming: Sequence[Frame]) -> Frame | None:
        """Return the frame, of those that follow the scene, with which this has passed."""
        counted = enumerate(coming, scene.count + 1)
        return next((frame for count, frame in counted if self.has_passed(key, frame, count)), None)


URGENT = Interval(0.39, 12)
"""If somebody large has come, gone or moved far."""
USUAL = Interval(0.99, 24)
"""If anything has happened that the tracks do not explain."""
EXPLAINED, SETTLED, EMPTY = Interval(1.99), Interval(3.99), Interval(9.99)
"""If only the known people have moved; if they also stay put and show their faces; and if there is nothing to see."""
MOVED_IOU, SETTLED_IOU = 0.75, 0.85
LEAST_CHANGE, LARGE_CHANGE, ARMS_CHANGE = 0.0004, 0.03, 0.05
"""Shares of the picture."""
ARMS = np.array([-3, -1.5, 3, 4])
"""Their reach from the head, in head sizes."""
LARGE_PERSON, FAR_MOVE = 0.3, 0.2
"""Shares of the picture's height."""


def is_key(key: Scene, scene: Scene, expected: Mapping[Track, Sighting], tracks: Sequence[Track], eager: bool) -> bool:
    """Judge by what has happened since the last key frame. If `eager`, everything is urgent."""
    if _longest_wait(key, scene, expected).has_passed(key, scene.frame, scene.count):
        return True
    height = scene.frame.camera.height
    unsure = [track.detections[-1][1] for track in tracks if track.lost and track.seen_s >= key.frame.clock_s]
    unsure += [then.box for track, then in key.people.items() if track.misses or track not in expected]
    pairs = np.reshape([(then.box, expected[t].box) for t, then in key.people.items() if t in expected], (-1, 2, 4))
    change = _unexplained(key, scene, [*key.people.values(), *expected.values()])
    if eager or USUAL.has_passed(key, scene.frame, scene.count):
        return bool(unsure) or change >= LEAST_CHANGE or bool((boxes.iou(pairs[:, 0], pairs[:, 1]) < MOVED_IOU).any())
    return (
        change >= LARGE_CHANGE
        or any(box[3] - box[1] > LARGE_PERSON * height for box in unsure)
        or bool((np.abs(pairs[:, 1] - pairs[:, 0]) > FAR_MOVE * height).any())
    )


def pace_of(key: Scene, before: Scene, scene: Scene) -> Interval | None:
    """Return the interval since the last key frame that ran out with this scene, if one did."""
    for pace in (URGENT, USUAL, EXPLAINED, SETTLED):
        if pace.has_passed(key, scene.frame, scene.count) and not pace.has_passed(key, before.frame, before.count):
            return pace
    return None


def _longest_wait(key: Scene, scene: Scene, expected: Mapping[Track, Sighting]) -> Interval:
    if not expected:
        return EXPLAINED if changed_share(key.glimpse, scene.glimpse) else EMPTY
    stay = (
        each.face and track in key.people and boxes.iou(each.box, key.people[track].box) > SETTLED_IOU
        for track, each in expected.items()
    )
    return SETTLED if all(stay) else EXPLAINED


def _unexplained(key: Scene, scene: Scene, people: Sequence[Sighting]) -> float:
    """Return the share of the picture that has changed, less what bodies and swinging arms account for."""
    bodies = [boxes.around(boxes.centre(each.box), boxes.size(each.box) * (1.4, 1.15)) for each in people]
    arms = [
        each.head[[0, 1, 0, 1]] + ARMS * each.head[2] for each in people if each.face and each.keypoints is not None
    ]
    beyond = changed_share(key.glimpse, scene.glimpse, bodies + arms)
    return max(beyond, changed_share(key.glimpse, scene.glimpse, bodies) - ARMS_CHANGE) if arms else beyond
