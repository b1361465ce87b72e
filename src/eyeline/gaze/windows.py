"""Which of a track's observations the network sees together."""

from collections.abc import Sequence

import numpy as np

from eyeline.gaze.estimator import Observation, Window

LONGEST_INTERVAL_S = 0.4
"""Frames further apart say little about each other, and training has none."""
LEAST_HEAD_ODDS = 0.5
SPECK_PX, LEAST_SPECK_ODDS = 10, 0.3
"""The network is seldom sure of a head this small, real or not."""


def window_of(observations: Sequence[Observation | None], place: int) -> Window:
    """Return the unbroken run of observations around the one at `place`."""

    def joined(index: int) -> bool:
        before, after = observations[index : index + 2]
        return before is not None and after is not None and 0 < after.time_s - before.time_s <= LONGEST_INTERVAL_S

    first = last = place
    while first > 0 and joined(first - 1):
        first -= 1
    while last < len(observations) - 1 and joined(last):
        last += 1
    return [each for each in list(observations)[first : last + 1] if each], place - first


def has_head(window: Window) -> bool:
    """Tell a person from a hand or a traffic cone that the detector took for one."""
    observations, _ = window
    if any(each.sighting.face for each in observations):
        return True
    odds, size_px = np.mean([(each.head_odds, each.sighting.head[2]) for each in observations], axis=0)
    return bool(odds >= (LEAST_SPECK_ODDS if size_px < SPECK_PX else LEAST_HEAD_ODDS))
