"""What the eye branch reports about each eye, and which evidence a gaze rests on."""

import math

import numpy as np

from eyeline.geometry.arrays import Flags, Floats, Indices, expit

EYE_FEATURES = 24
DIRECTION, LOG_ERROR, OPENNESS, PUPIL_PLACE = slice(0, 3), 3, 4, slice(5, 7)
"""Places among an eye's features: its own gaze, the error that it expects, a logit, and the pupil in the crop."""
USUAL_ERROR_RAD = math.radians(8)
"""`LOG_ERROR` is the logarithm of the expected error over this."""
TELLING_ERROR_DEG = 7.0
"""An eye that expects to be further off than this adds little to the head's direction."""
HIDDEN_ERROR_DEG = 20.0
"""An open eye that expects this error is behind dark glasses, hair or a hand."""
LEAST_HEAD_CUE_PX = 16


def expected_error_deg(eyes: Floats) -> Floats:
    """Return (..., 2) from (..., 2, EYE_FEATURES)."""
    return np.degrees(USUAL_ERROR_RAD * np.exp(eyes[..., LOG_ERROR]))


def openness(eyes: Floats) -> Floats:
    """Return 0 for a shut eye and 1 for an open one."""
    return expit(eyes[..., OPENNESS])


def covered(eyes: Floats) -> Flags:
    return (openness(eyes) > 0.5) & (expected_error_deg(eyes) > HIDDEN_ERROR_DEG)


def best_cue(eyes: Floats, has_eyes: Floats, head_px: Floats) -> Indices:
    """Return places in `records.CUES`."""
    telling = (has_eyes > 0) & (expected_error_deg(eyes).min(axis=-1) < TELLING_ERROR_DEG)
    return np.where(telling, 0, np.where(head_px >= LEAST_HEAD_CUE_PX, 1, 2))
