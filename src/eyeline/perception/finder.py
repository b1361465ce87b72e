"""The neural route to a sighting: DETR's boxes, examined by the pose and face models."""

from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats
from eyeline.perception.detector import SURE_SCORE, Look, PersonDetector
from eyeline.perception.irises import Readings
from eyeline.perception.reuse import Encoded
from eyeline.perception.shadows import is_shadow
from eyeline.perception.sightings import UPRIGHT_ASPECT, Examiner
from eyeline.records import Crowd, Frame, Sighting

LEAST_NEW_SCORE = 0.85
"""A weaker detection can go on with a track, but not start one."""
THING_MEMORY_S, THING_FORGOTTEN_S = 4.0, 30.0
"""A box that turned out not to be a person is not checked again for that long, and twice as long each time after."""
MOST_COVERED, CLOSE_UP_SHARE = 0.6, 0.5


@dataclass(frozen=True)
class Thing:
    box: Boxes
    least_iou: float
    checked_s: float
    trusted_s: float


class NeuralFinder:
    """For one recording. The models may be shared."""

    is_cheap = False

    def __init__(self, detector: PersonDetector, examiner: Examiner) -> None:
        self._detector, self._examiner = detector, examiner
        self._encoded: Encoded | None = None
        self._early: tuple[Frame, Future[Look]] | None = None
        self._things: list[Thing] = []

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_early": None}

    def expect(self, frame: Frame, thread: Executor) -> None:
        """A wrong guess costs time, but changes no row."""
        self._early = self._early or (frame, thread.submit(self._detector, frame.picture, self._encoded))

    def detect(self, frame: Frame) -> tuple[Boxes, Floats]:
        early, self._early = self._early, None
        found, scores, self._encoded = (
            early[1].result() if early and early[0] is frame else self._detector(frame.picture, self._encoded)
        )
        return found, scores

    def afresh(self, frame: Frame, box: Boxes, crowd: Crowd) -> Sighting | None:
        return self._examiner.afresh(frame, box, crowd, known=True)

    def again(self, frame: Frame, expected: Sighting, crowd: Crowd) -> Sighting | None:
        return self._examiner.again(frame, expected, crowd)

    def pose_holds(self, frame: Frame, sighting: Sighting) -> bool:
        return self._examiner.pose_holds(frame, sighting)

    def with_irises(self, frame: Frame, sighting: Sighting, readings: Readings | None = None) -> Sighting:
        return self._examiner.with_irises(frame, sighting, readings)

    def close_up(self, frame: Frame) -> Sighting | None:
        return self._examiner.close_up(frame)

    def newcomer(
        self, frame: Frame, box: Boxes, score: float, crowd: Crowd, others: Sequence[Boxes]
    ) -> Sighting | None:
        """A doubtful box must hold a face, or else be in the open and stand two more checks."""
        doubtful = score < SURE_SCORE
        self._things = [each for each in self._things if frame.clock_s - each.checked_s < THING_FORGOTTEN_S]
        same = [each for each in self._things if boxes.iou(each.box, box) > each.least_iou]
        trusted_s = min(2 * same[-1].trusted_s, THING_FORGOTTEN_S) if same else THING_MEMORY_S
        covered = sum(boxes.share_inside(box, other) for other in others) > MOST_COVERED
        known_thing = any(frame.clock_s - each.checked_s < each.trusted_s for each in same)
        if score < LEAST_NEW_SCORE or (doubtful and known_thing):
            return None
        if doubtful and covered and not self._examiner.shows_face(frame, box, crowd):
            return None
        sighting = self._examiner.afresh(frame, box, crowd)
        if sighting is None or sighting.face:
            return sighting
        if is_shadow(frame.picture, sighting):
            return None
        if self._examiner.is_limb(frame, sighting) or (doubtful and not self._has_human_form(frame, sighting)):
            self._things.append(Thing(box, 0.8, frame.clock_s, trusted_s))  # somebody real will soon have moved
            return None
        if doubtful and not self._detector.stands_a_closer_look(frame.picture, box):
            self._things.append(Thing(box, 0.3, frame.clock_s, trusted_s))
            return None
        return sighting

    def _has_human_form(self, frame: Frame, sighting: Sighting) -> bool:
        """Any pose will do in a close-up or an upright box. In other boxes, it must hold in a mirror."""
        width, height = boxes.size(sighting.box)
        if height > UPRIGHT_ASPECT * width or width * height > CLOSE_UP_SHARE * boxes.area(frame.camera.bounds):
            return sighting.keypoints is not None
        return self.pose_holds(frame, sighting)
