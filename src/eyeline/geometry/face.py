"""Measures of a face's landmarks. See `records.Face` for their layout."""

import numpy as np

from eyeline.geometry.arrays import Floats
from eyeline.geometry.directions import cross, normalise

FOREHEAD, CHIN, LEFT_CHEEK, RIGHT_CHEEK, NOSE_BRIDGE, NOSE_TIP = range(6)
OUTER, INNER, UPPER, LOWER, PUPIL = range(5)
MIRRORED_OUTLINE = [FOREHEAD, CHIN, RIGHT_CHEEK, LEFT_CHEEK, NOSE_BRIDGE, NOSE_TIP]
HEAD_M = 0.225
"""An average adult's head, from chin to crown."""
EYES_BEFORE_CENTRE_M = 0.068
SHUT_OPENNESS = 0.3
"""Below this an eye counts as shut."""
SHUT_GAP, OPEN_GAP = 0.06, 0.15
"""The landmarks' gap between the lids, over the span of the eyes. They never quite meet."""


def face_axes(outline: Floats) -> Floats:
    """Return rows that point to the person's left, up and forwards."""
    left = normalise(outline[LEFT_CHEEK] - outline[RIGHT_CHEEK])
    forwards = normalise(cross(left, outline[FOREHEAD] - outline[CHIN]))
    return np.stack([left, cross(forwards, left), forwards])


def eye_span(eyes: Floats) -> float:
    """Return the distance between the middles of the eyes, whichever way the head is turned."""
    left, right = eyes[:, [OUTER, INNER]].mean(axis=1)
    return float(np.linalg.norm(left - right))


def openness(eyes: Floats) -> Floats:
    """Return 0 for a shut eye and 1 for an open one, left and right."""
    gaps = np.linalg.norm((eyes[:, UPPER] - eyes[:, LOWER])[:, :2], axis=-1) / eye_span(eyes)
    return np.clip((gaps - SHUT_GAP) / (OPEN_GAP - SHUT_GAP), 0, 1)
