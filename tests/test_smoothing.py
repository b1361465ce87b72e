import numpy as np
import pytest

from eyeline.gaze.smoothing import smooth
from eyeline.geometry.directions import angle_deg, from_yaw_pitch
from eyeline.geometry.filters import MotionFilter

TIMES = np.arange(7) / 30


@pytest.mark.parametrize("place", [3, 6])
def test_jitter_shrinks(place):
    noisy = from_yaw_pitch(np.random.default_rng(0).normal(0, 1, (200, 7, 2)))
    steady = np.array([smooth(window, TIMES, np.full(7, 8))[place] for window in noisy])
    ahead = from_yaw_pitch(np.zeros(2))
    assert angle_deg(steady, ahead).mean() < 0.5 * angle_deg(noisy, ahead).mean()


@pytest.mark.parametrize("place", range(7))
def test_a_saccade_stays_sharp(place):
    window = from_yaw_pitch(np.column_stack([15.0 * (TIMES > 0.11), 0 * TIMES]))
    assert angle_deg(smooth(window, TIMES, np.full(7, 8))[place], window[place]) < 0.1


@pytest.mark.parametrize("fps", [10, 60])
def test_a_walker_is_steadied_without_lag_and_despite_an_outlier(fps):
    times = np.arange(0, 6, 1 / fps)
    truth = 12 - 1.3 * times
    noisy = truth + np.random.default_rng(1).normal(0, 0.4, len(times))
    noisy[3 * fps] += 8
    follow = MotionFilter(0.6)
    errors = (np.array([follow(value, 0.4, time_s) for value, time_s in zip(noisy, times, strict=True)]) - truth)[fps:]
    assert abs(errors.mean()) < 0.1 and errors.std() < 0.25 and np.abs(errors).max() < 0.8


def test_after_a_gap_or_a_step_back_in_time_the_filter_starts_again():
    follow = MotionFilter(0.6)
    for value, time_s in ((1.0, 0), (5.0, 3), (9.0, 2)):
        assert follow(np.full(3, value), 0.5, time_s).tolist() == [value] * 3
