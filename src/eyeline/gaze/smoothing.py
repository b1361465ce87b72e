"""Averaging a direction with its neighbours in time, but not across a glance."""

import numpy as np

from eyeline.geometry.arrays import Directions, Floats, Indices
from eyeline.geometry.directions import normalise
from eyeline.geometry.face import SHUT_OPENNESS

SPAN_S = 0.15
"""The standard deviation of the weights in time: about half a fixation."""
JITTER_PER_CONE = 0.35
"""Directions further apart than about this share of the cone are different looks."""
ROUNDS = 3
OPEN = 0.6


def stand_ins(openness: Floats) -> Indices:
    """Return the frame to answer for each of (..., frames): during a blink, the nearest in which an eye is open."""
    places, is_open = np.arange(openness.shape[-1]), openness > OPEN
    nearest = np.where(is_open[..., None, :], np.abs(places[:, None] - places), np.inf).argmin(axis=-1)
    return np.where((openness < SHUT_OPENNESS) & is_open.any(axis=-1, keepdims=True), nearest, places)


def smooth(directions: Directions, times_s: Floats, cones_deg: Floats) -> Directions:
    """Return the mode nearest to each of (..., frames, 3) directions, by mean shift."""
    smoothed, recency = directions, np.exp(-0.5 * ((times_s[..., None] - times_s[..., None, :]) / SPAN_S) ** 2)
    for _ in range(ROUNDS):
        apart_deg = np.degrees(np.arccos((smoothed @ directions.swapaxes(-1, -2)).clip(-1, 1)))
        likeness = np.exp(-0.5 * (apart_deg / (JITTER_PER_CONE * cones_deg[..., None])) ** 2)
        smoothed = normalise((recency * likeness) @ directions)
    return smoothed
