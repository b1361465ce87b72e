"""From a person's box to a sighting: the head, the skeleton and the face, where each can be found."""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from eyeline.geometry import boxes, skeleton
from eyeline.geometry.arrays import Boxes, Floats
from eyeline.geometry.camera import Camera
from eyeline.geometry.planar import Picture
from eyeline.inference import registry
from eyeline.inference.engine import Engine
from eyeline.perception.faces import LEAST_HEAD_PX, FaceFinder, head_of
from eyeline.perception.irises import IrisFinder, Readings
from eyeline.perception.pose import Pose, PoseEstimator, square_below
from eyeline.perception.spotter import Spotter
from eyeline.records import FAR_HEAD_PX, Crowd, Face, Frame, Sighting

HEADS_TALL, HEADS_WIDE = 7.2, 2.2
"""A standing person's box, in head sizes."""
UPRIGHT_ASPECT = 1.9
"""A box at least this much taller than wide probably holds a whole body."""
SAME_HEAD = 0.8
"""In head sizes: two estimates further apart are of different things."""
SKULL_SHARE, TINY_HEAD_PX = 0.6, 12
SAME_BOX_IOU, BETTER_FIT = 0.55, 0.3
OLDEST_POSE_S = {"resting": 0.59, "face": 0.29, "near": 0.049, "middle": 0.29, "edge": 0.29, "far": 1.5}
"""The pose costs the most. Beside a face it adds little, and a small head is carried well enough by flow."""
RESTING_JOINTS = 0.15
"""In head sizes. No joint of somebody at rest moves further between two poses."""
LEAST_TRAVEL, MOST_TRAVEL = 0.03, 0.3
"""In head sizes. Somebody who moves may also turn or bend, which flow does not follow."""
OLDEST_FACE_S, STILL = 0.075, 0.03
"""In quick frames, the mesh skips one or two while it moves by less than that share of the head."""
LEAST_CLOSE_UP = 0.45
"""A face with no body must fill this share of the picture's shorter side."""
EDGE = 0.01
"""Of the picture's height. A box this near an edge goes on beyond it."""
STEADY_POSE = 0.2
"""In head sizes. Mirroring moves a real pose by about 0.1, and an invented one by 0.3 or more."""
PALM_INPUT_PX, LARGEST_PALM = 192, 0.25
"""Of a box's longer side. A larger palm is most of what the box holds."""
TORSO = [skeleton.NECK, *skeleton.SHOULDERS, *skeleton.HIPS]


class Examiner:
    def __init__(self, engine: Engine = Engine()) -> None:
        self._engine, self._pose, self._faces = engine, PoseEstimator(engine), FaceFinder(engine)
        self._irises = IrisFinder(engine)

    @cached_property
    def _palms(self) -> Spotter:
        return Spotter(self._engine, registry.PALM, PALM_INPUT_PX, black=0)

    def afresh(self, frame: Frame, box: Boxes, crowd: Crowd, known: bool = False) -> Sighting | None:
        """Examine a box with nothing else to go on. None if the head lies outside the picture.

        Somebody `known` to be a person who stands far off gets one try, as the box places them well enough.
        """
        width, height = boxes.size(box)
        face = self._face_at_top(frame.picture, box) if height < UPRIGHT_ASPECT * width else None
        if face and _tops_another(head := head_of(face), box, crowd):
            theirs = Sighting(boxes.around(head[:2], head[2]), head, face=face)
            face, crowd = None, replace(crowd, sightings=[*crowd.sightings, theirs])
        if face:
            guesses = [head_of(face)]
        else:
            sizes = [height / HEADS_TALL, np.clip(width / HEADS_WIDE, height / 5.5, height / 1.4)]
            sizes = sizes if height > UPRIGHT_ASPECT * width else [sizes[1], max(height / 5.5, sizes[1] * 0.6)]
            guesses = [np.array([boxes.centre(box)[0], box[1] + 0.55 * size, size]) for size in sizes]
        if known and height > UPRIGHT_ASPECT * width and (guess := guesses[0])[2] < FAR_HEAD_PX:
            pose = self._checked_pose(frame, square_below(guess), box, face, crowd, guess)
            return self._combine(frame, box, pose, face, guess, crowd)
        for guess in guesses:
            rough = self._pose(frame.picture, square_below(guess), _roomy(box), heads=_other_heads(guess, box, crowd))
            pose = rough and self._checked_pose(frame, rough.next_square, box, face, crowd, guess)
            if pose:
                break
        return self._combine(frame, box, pose, face, guesses[0], crowd)

    def again(self, frame: Frame, expected: Sighting, crowd: Crowd) -> Sighting | None:
        """Examine somebody who is expected to look like this."""
        recent = expected.face_age_s < OLDEST_FACE_S and (expected.face_is_still or not expected.face)
        if (recent or expected.is_far) and not _is_pose_due(expected, expected.face, frame.camera):
            return expected if boxes.contains(frame.camera.bounds, expected.head[:2]) else None
        face = expected.face and self._faces.follow(frame.picture, expected.face)
        face = face if face and _same_head(head_of(face), expected.head) else None
        square = square_below(expected.head) if expected.pose_square is None else expected.pose_square
        # Flow carries the box as a whole, so the head of somebody who leans over would leave it.
        skull = boxes.around(expected.head[:2], SKULL_SHARE * expected.head[2])
        box = boxes.enclosing(np.concatenate([expected.box, skull]).reshape(4, 2))
        if not _is_pose_due(expected, face, frame.camera):
            if face is None and (turned := _own(self._faces.at_head(frame.picture, expected.head), box, crowd)):
                face = turned if _is_face_of(turned, expected.head) else None
            head = head_of(face) if face else expected.head
            in_view = boxes.contains(frame.camera.bounds, head[:2])
            still = bool(
                face and expected.face and np.abs(face.outline - expected.face.outline).max() < STILL * head[2]
            )
            return (
                replace(expected, box=box, head=head, face=face, face_age_s=0, face_is_still=still) if in_view else None
            )
        face = _own(face, box, crowd)
        pose = self._checked_pose(frame, square, box, face, crowd, expected.head)
        found = self._combine(frame, box, pose, face, expected.head, crowd)
        return found and replace(found, pose_is_still=_has_rested(expected, found) and _is_clear(found, crowd))

    def with_irises(self, frame: Frame, sighting: Sighting, readings: Readings | None = None) -> Sighting:
        return (
            replace(sighting, face=self._irises(frame.picture, sighting.face, readings)) if sighting.face else sighting
        )

    def close_up(self, frame: Frame) -> Sighting | None:
        """Find a face that fills the picture, which a person detector may not take for a person."""
        bounds = frame.camera.bounds
        face = self._faces.within(frame.picture, boxes.around(boxes.centre(bounds), 1.4 * boxes.size(bounds)), bounds)
        if face is None or (head := head_of(face))[2] < LEAST_CLOSE_UP * boxes.size(bounds).min():
            return None
        return Sighting(boxes.intersection(boxes.around(head[:2], 1.1 * head[2]), bounds), head, face=face)

    def shows_face(self, frame: Frame, box: Boxes, crowd: Crowd) -> bool:
        return _own(self._face_at_top(frame.picture, box), box, crowd) is not None

    def is_limb(self, frame: Frame, sighting: Sighting) -> bool:
        """Tell whether a sighting without a face is only a hand, an arm or legs that reach into the picture."""
        box, (_, v, size) = sighting.box, sighting.head
        is_cut = _cut_at_top(box, frame.camera) and size < LEAST_CLOSE_UP * frame.camera.height  # else it is all head
        if is_cut and (v - box[1] > SAME_HEAD * size or not self.pose_holds(frame, sighting)):
            return True
        if (np.abs(box - frame.camera.bounds) > EDGE * frame.camera.height).all():
            return False
        palm = self._palms(frame.picture, boxes.around(boxes.centre(box), 1.8 * boxes.size(box)), box)
        return palm is not None and bool(palm.side > LARGEST_PALM * boxes.size(box).max())

    def pose_holds(self, frame: Frame, sighting: Sighting) -> bool:
        """Tell a real pose from an invented one: the real one holds in a mirror."""
        if sighting.keypoints is None or sighting.pose_square is None:
            return False
        other = self._pose(frame.picture, sighting.pose_square, _roomy(sighting.box), mirror=True)
        if other is None:
            return False
        moves = np.linalg.norm((other.keypoints - sighting.keypoints)[[skeleton.NOSE, skeleton.NECK], :2], axis=1)
        return bool(moves.mean() < STEADY_POSE * sighting.head[2])

    def _face_at_top(self, rgb: Picture, box: Boxes) -> Face | None:
        """The pose model cannot start from a box without the hips, but it can from a face."""
        side = boxes.size(box).min()
        if side < 1.5 * LEAST_HEAD_PX:
            return None
        top = boxes.around(np.array([boxes.centre(box)[0], box[1] + side / 2]), 1.4 * side)
        face = self._faces.within(rgb, top, boxes.intersection(box, top))
        if face is None:
            return None
        _, v, size = head_of(face)
        # A face far below the top is printed on a shirt, and a tiny one is somebody else's.
        return face if v - box[1] < 1.1 * size and size > max(side / 6, LEAST_HEAD_PX) else None

    def _checked_pose(
        self, frame: Frame, square: Floats, box: Boxes, face: Face | None, crowd: Crowd, guess: Floats
    ) -> Pose | None:
        """The pose model slides onto neighbours and invents people, so its answer must fit the box."""
        pose = self._pose(frame.picture, square, _roomy(box), heads=_other_heads(guess, box, crowd))
        if pose is None or face:
            return pose if pose and face and _same_head(pose.head, head_of(face)) else None
        (width, height), (_, v, size) = boxes.size(box), pose.head
        in_picture = boxes.contains(frame.camera.bounds, pose.head[:2])
        torso = pose.keypoints[TORSO]
        torso = torso[(torso[:, 2] > 0.5) & boxes.contains(frame.camera.bounds, torso[:, :2]), :2]
        top = min(v, pose.keypoints[skeleton.WRISTS, 1].min())  # a raised hand is the top of the box
        fits = (
            (not in_picture or bool(boxes.contains(box + 0.15 * size * np.array([-1, -1, 1, 1]), pose.head[:2])))
            and (top - box[1] < max(1.2 * size, 0.22 * height) or height < 1.3 * width)
            and v < pose.keypoints[skeleton.HIPS, 1].mean() + size  # hands become people standing on their heads
            and max(width, height) / 12 < size < 1.3 * min(width, height)
            and bool(boxes.contains(box + size * np.array([-0.6, 0, 0.6, 9]), torso).all())
        )
        return pose if fits and not _tops_another(pose.head, box, crowd) else None

    def _combine(
        self, frame: Frame, box: Boxes, pose: Pose | None, face: Face | None, guess: Floats, crowd: Crowd
    ) -> Sighting | None:
        head = _steadied(pose.head, box) if pose else guess
        face = face or _own(self._faces.at_head(frame.picture, head), box, crowd)
        if face and pose and not _is_face_of(face, head):
            face = None
        head = head_of(face) if face else head
        if not boxes.contains(frame.camera.bounds, head[:2]) or (
            _cut_at_top(box, frame.camera) and not face and not pose
        ):
            return None
        return Sighting(box, head, pose.keypoints if pose else None, face, pose.next_square if pose else None)


def _steadied(head: Floats, box: Boxes) -> Floats:
    """The pose can miss a tiny head by half its size, and the top of an upright box is as good a guide."""
    width, height = boxes.size(box)
    if head[2] >= TINY_HEAD_PX or height < UPRIGHT_ASPECT * width:
        return head
    return (head + np.array([boxes.centre(box)[0], box[1] + 0.55 * height / HEADS_TALL, height / HEADS_TALL])) / 2


def _is_pose_due(expected: Sighting, face: Face | None, camera: Camera) -> bool:
    if not face and (expected.face or (expected.pose_travel > MOST_TRAVEL and not expected.is_far)):
        return True
    is_near = expected.head[2] >= LEAST_HEAD_PX and expected.pose_travel > LEAST_TRAVEL
    small = "edge" if expected.is_at_edge(camera) else "far" if expected.is_far else "middle"
    with_face = "resting" if expected.pose_is_still and expected.pose_travel < MOST_TRAVEL else "face"
    return expected.pose_age_s >= OLDEST_POSE_S[with_face if face else "near" if is_near else small]


def _has_rested(before: Sighting, after: Sighting) -> bool:
    if before.keypoints is None or after.keypoints is None:
        return False
    moves = (after.keypoints - before.keypoints)[after.keypoints[:, 2] > 0.5, :2]
    return bool((np.hypot(*moves.T) < RESTING_JOINTS * after.head[2]).all())


def _is_clear(sighting: Sighting, crowd: Crowd) -> bool:
    """A head within somebody else's box may be hidden at any moment."""
    return bool(boxes.contains(crowd.boxes, sighting.head[:2]).sum() <= 1)


def _is_face_of(face: Face, head: Floats) -> bool:
    found = head_of(face)
    return _same_head(found, head) and bool(0.5 < found[2] / head[2] < 2)


def _other_heads(own: Floats, box: Boxes, crowd: Crowd) -> list[Floats]:
    """Return those that show beside this one. One without a face may be hidden behind it."""
    near = (each for each in crowd.sightings if box[0] <= each.head[0] <= box[2] and box[1] <= each.head[1] <= box[3])
    beside = (each.head for each in near if each.face or math.dist(each.head[:2], own[:2]) > 0.45 * own[2])
    return [head for head in beside if _tops_another(head, box, crowd)]


def _own(face: Face | None, box: Boxes, crowd: Crowd) -> Face | None:
    return None if face is None or _tops_another(head_of(face), box, crowd) else face


def _tops_another(head: Floats, box: Boxes, crowd: Crowd) -> bool:
    """Tell whether a head suits a neighbour's box much better, as when it is seen over a shoulder."""
    rivals = crowd.boxes[boxes.contains(crowd.boxes, head[:2]) & (boxes.iou(crowd.boxes, box) < SAME_BOX_IOU)]
    if not len(rivals):
        return False
    every = np.vstack([box, rivals])
    off = np.hypot(boxes.centre(every)[:, 0] - head[0], every[:, 1] + 0.5 * head[2] - head[1]) / head[2]
    misfits = off + np.abs(np.log(boxes.size(every)[:, 0] / head[2] / HEADS_WIDE))
    return bool(misfits[1:].min() < misfits[0] - BETTER_FIT)


def _cut_at_top(box: Boxes, camera: Camera) -> bool:
    return bool(box[1] < EDGE * camera.height)


def _roomy(box: Boxes) -> Boxes:
    return boxes.around(boxes.centre(box), boxes.size(box) * (1.25, 1.3))


def _same_head(first: Floats, second: Floats) -> bool:
    return bool(np.linalg.norm(first[:2] - second[:2]) < SAME_HEAD * max(first[2], second[2]))
