"""The depth camera paper's route to a sighting: depth gate, cascade, proportions. It needs no neural network."""

import logging
import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor

import numpy as np

from eyeline.eyes import surface
from eyeline.eyes.candidates import Candidate, find_candidates
from eyeline.eyes.cascade import SURE_VOTES, Cascade, Hit
from eyeline.eyes.descent import faceness, refine_pupils
from eyeline.eyes.template import match, template_of
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats, Image, Pixels
from eyeline.geometry.camera import pixels_per_radian, unproject
from eyeline.geometry.face import PUPIL
from eyeline.geometry.warp import pupils_map, transform
from eyeline.perception.irises import Readings
from eyeline.records import Crowd, Face, Frame, Sighting

logger = logging.getLogger(__name__)
SPANS_M, REAL_SPANS_M = np.array([0.05, 0.08]), (0.042, 0.088)
"""The pupil distances that are searched for, and those that are believed: the cascade's boxes are rough."""
SMALLEST_SPAN_PX, SMALLEST_SPAN_SHARE = 13, 0.018
"""Without depth. The share is of the picture's shorter side."""
EYES_BELOW_CENTRE_M = 0.02, -0.01, 0.05
LEAST_VOTES, LEAST_VOTES_WITHOUT_DEPTH, LEAST_VOTES_TO_GO_ON = 4, 14, 3
LEAST_FACENESS = 0.2
UNCHANGED, STILL_A_FACE = 0.88, 0.6
"""Correlations with the face as the cascade last saw it."""
UNIT_CHECK_INTERVAL_S = 10.0
CLUTTER_MEMORY_S, SAME_CLUTTER = 1.5, 0.7
"""A region that held no face, and is not shaped like a head, is left alone for this long if it overlaps this much."""

_OUTLINE = (0, -0.86, -0.1), (0, 1.78, -0.1), (1.1, 0.4, 0.9), (-1.1, 0.4, 0.9), (0, -0.1, -0.25), (0, 0.6, -0.6)
_EYE = np.array([[0.71, 0, 0], [0.29, 0, 0], [0.5, -0.08, 0], [0.5, 0.08, 0], [0.5, 0, 0]])
AVERAGE_FACE = np.vstack([_OUTLINE, _EYE, _EYE * (-1, 1, 1)])
"""The landmarks of `records.Face`, from between the pupils, in pupil distances."""
HEAD_PER_SPAN, UNIT_PUPILS = 3.55, np.array([[0.5, 0], [-0.5, 0]])


class CascadeFinder:
    is_cheap = True

    def __init__(self, cascade: Cascade) -> None:
        self._cascade, self._hits = cascade, list[Hit]()
        self._next_unit_check_s = self._clutter_s = -math.inf
        self._clutter: Boxes = np.empty((0, 4))

    def expect(self, frame: Frame, thread: Executor) -> None:
        """There is too little to gain."""

    def detect(self, frame: Frame) -> tuple[Boxes, Floats]:
        hits = self._anywhere(frame) if frame.depth is None else self._where_depth_allows(frame)
        self._hits = []
        for hit in sorted(hits, key=lambda hit: -hit.votes):
            if not any(map(hit.overlaps, self._hits)):
                self._hits.append(hit)
        if frame.depth is not None:
            self._check_unit(frame)
        return np.array([hit.box for hit in self._hits]).reshape(-1, 4), np.ones(len(self._hits))

    def afresh(self, frame: Frame, box: Boxes, crowd: Crowd) -> Sighting:
        hit = max(self._hits, key=lambda hit: boxes.iou(hit.box, box))
        return _sighting(frame.rgb, hit.pupils)

    def newcomer(self, frame: Frame, box: Boxes, score: float, crowd: Crowd, others: Sequence[Boxes]) -> Sighting:
        return self.afresh(frame, box, crowd)

    def again(self, frame: Frame, expected: Sighting, crowd: Crowd) -> Sighting | None:
        """Match the face as the cascade last saw it, and ask the cascade again once it has changed."""
        assert expected.face is not None and expected.face.template is not None
        template = expected.face.template
        likeness, middles = match(frame.rgb, template, expected.face.eyes[:, :2, :2].mean(axis=1))
        if likeness < UNCHANGED:
            hit = self._cascade.confirm(frame.rgb, middles)
            if hit.votes >= LEAST_VOTES_TO_GO_ON and _fits_depth(frame, hit) is not False:
                return _sighting(frame.rgb, hit.pupils)
        return _sighting(frame.rgb, middles, template) if likeness >= STILL_A_FACE else None

    def pose_holds(self, frame: Frame, sighting: Sighting) -> bool:
        return False

    def with_irises(self, frame: Frame, sighting: Sighting, readings: Readings | None = None) -> Sighting:
        return sighting

    def close_up(self, frame: Frame) -> None:
        return None

    def _anywhere(self, frame: Frame) -> Iterator[Hit]:
        bounds = frame.camera.bounds
        shorter = float(boxes.size(bounds).min())
        smallest = max(SMALLEST_SPAN_PX, SMALLEST_SPAN_SHARE * shorter)
        # A margin lets the cascade's box, which is wider than a face, fit round a tight crop.
        padded = boxes.around(boxes.centre(bounds), boxes.size(bounds) + 0.25 * shorter)
        for hit in self._cascade.search(frame.rgb, padded, (smallest, max(0.45 * shorter, smallest))):
            if hit.votes >= LEAST_VOTES_WITHOUT_DEPTH:
                yield hit

    def _where_depth_allows(self, frame: Frame) -> list[Hit]:
        assert frame.depth is not None
        # Those who were found last time have seldom gone far, and finding them there saves searching their heads.
        again = (self._cascade.confirm(frame.rgb, hit.pupils) for hit in self._hits)
        found = [hit for hit in again if hit.votes >= SURE_VOTES and _fits_depth(frame, hit)]
        if abs(frame.clock_s - self._clutter_s) > CLUTTER_MEMORY_S:
            self._clutter, self._clutter_s = np.empty((0, 4)), frame.clock_s
        known = self._clutter
        for candidate in find_candidates(frame.depth, frame.camera):
            if not candidate.stands_free and (boxes.iou(known, candidate.region) > SAME_CLUTTER).any():
                continue
            heads = (boxes.around(boxes.centre(hit.box), 2 * HEAD_PER_SPAN * hit.span_px) for hit in found)
            if any(boxes.share_inside(candidate.region, head) > 0.9 for head in heads):
                continue
            for hits in self._attempts(frame, candidate):
                if hits := [hit for hit in hits if hit.votes >= LEAST_VOTES and _fits_depth(frame, hit)]:
                    found += hits
                    break
            else:
                self._clutter = np.vstack([self._clutter, candidate.region])
        return found

    def _attempts(self, frame: Frame, candidate: Candidate) -> Iterator[list[Hit]]:
        """The first pass misses tilted faces, so what is shaped like a head is also tried where depth puts its eyes."""
        centre = boxes.centre(candidate.region)
        px_per_m = _px_per_m(frame, centre, candidate.z_m)
        smallest, largest = SPANS_M * px_per_m
        yield self._cascade.search(frame.rgb, candidate.region, (smallest, largest))
        for below_m in EYES_BELOW_CENTRE_M if candidate.stands_free else ():
            hit = self._cascade.confirm(frame.rgb, centre + (UNIT_PUPILS * SPANS_M.mean() + (0, below_m)) * px_per_m)
            # The cascade needs two dark eyes in a lighter face, which a fringe or deep shade denies it.
            yield [Hit(hit.pupils, max(hit.votes, LEAST_VOTES * (faceness(frame.rgb, hit.pupils) > LEAST_FACENESS)))]

    def _check_unit(self, frame: Frame) -> None:
        """With a wrong unit every face has the wrong size, and the table would be empty without a word."""
        if self._hits:
            self._next_unit_check_s = math.inf
        elif frame.clock_s >= self._next_unit_check_s:
            self._next_unit_check_s = frame.clock_s + UNIT_CHECK_INTERVAL_S
            for hit in self._anywhere(frame):
                if found := surface.face_surface(frame, hit.pupils, hit.span_px, layer_m=math.inf):
                    ratio = hit.span_px / _px_per_m(frame, hit.pupils.mean(axis=0), found.z_m) / SPANS_M.mean()
                    if not 0.5 < ratio < 2:
                        logger.warning(surface.WRONG_SIZE, frame.source, ratio)
                        self._next_unit_check_s = math.inf
                        return


def _fits_depth(frame: Frame, hit: Hit) -> bool | None:
    """Tell whether a face is solid and of human size; one with few votes must also stand out. None without depth."""
    found = None if frame.depth is None else surface.face_surface(frame, hit.pupils, hit.span_px)
    if found is None:
        return None
    span_m = hit.span_px / _px_per_m(frame, hit.pupils.mean(axis=0), found.z_m)
    return (
        REAL_SPANS_M[0] < span_m < REAL_SPANS_M[1]
        and not surface.is_flat(frame, hit.pupils, hit.span_px, found)
        and (hit.votes >= SURE_VOTES or surface.stands_out(frame, hit.pupils, hit.span_px, found))
    )


def _px_per_m(frame: Frame, pixel: Pixels, z_m: float) -> float:
    return float(pixels_per_radian(pixel, frame.camera) * unproject(pixel, frame.camera)[2] / z_m)


def _sighting(rgb: Image, middles: Pixels, template: Image | None = None) -> Sighting:
    """Return an average face whose eyes are here. If a template put them there, the pupils are sought anew."""
    span, mapping = math.dist(*middles), pupils_map(middles, UNIT_PUPILS)
    points = np.column_stack([transform(mapping, AVERAGE_FACE[:, :2]), AVERAGE_FACE[:, 2] * span])
    eyes = points[6:].reshape(2, 5, 3)
    if template is None:
        template = template_of(rgb, middles)
    else:
        eyes[:, PUPIL, :2] = refine_pupils(rgb, middles)
    head = np.append(middles.mean(axis=0), HEAD_PER_SPAN * span)
    return Sighting(Hit(middles, 0).box, head, face=Face(points[:6], eyes, True, template))
