"""The gaze of everybody in a recording, a few frames at a time."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eyeline.gaze.estimator import Estimate, GazeEstimator, Observation, Window
from eyeline.gaze.observer import Observer
from eyeline.gaze.windows import has_head, window_of
from eyeline.records import Frame, Sighting
from eyeline.tracking.tracks import Track

ANSWERS_PER_WINDOW, FAR_ANSWERS = 3, 6
"""In a file, a window answers for its middle frames, as decoding one for each frame gains nothing. More blunt a
glance, which somebody far away does not show."""


class GazeStream:
    def __init__(self, estimator: GazeEstimator, live: bool, samples: int, rng: np.random.Generator) -> None:
        self._estimator, self._samples, self._rng = estimator, samples, rng
        frames = self._frames = estimator.config.frames
        self._near = 1 if live else min(ANSWERS_PER_WINDOW, frames)
        self._stride = self._near if live or frames < FAR_ANSWERS else FAR_ANSWERS
        self._after = 0 if live else (frames - self._near) // 2
        self._observer = Observer(estimator)
        self._recent: list[dict[Track, Observation]] = []
        self._next, self._headed = 0, set[Track]()

    def __call__(self, seen: Sequence[tuple[Frame, dict[Track, Sighting]]], last: bool) -> list[dict[Track, Estimate]]:
        """Take more frames, and answer for the oldest ones, whose windows are now whole."""
        self._recent += self._observer(seen)
        windows: list[dict[Track, Window]] = []
        while self._next + (1 if last else self._stride + self._after) <= len(self._recent):
            stop = min(self._next + self._stride, len(self._recent))
            windows += [self._windows(place) for place in range(self._next, stop)]
            self._next = stop
        spent = max(self._next - self._frames, 0)
        self._recent, self._next = self._recent[spent:], self._next - spent
        every = [window for frame in windows for window in frame.values()]
        estimates = map(self._with_samples, every, self._estimator.estimate(every), strict=True)
        return [{track: next(estimates) for track in frame} for frame in windows]

    def _windows(self, place: int) -> dict[Track, Window]:
        """Somebody who has shown a head keeps their rows while the pose model misplaces it."""
        windows = {}
        for track, observation in self._recent[place].items():
            answers = self._stride if observation.sighting.is_far else self._near
            stop = place - (place - self._next) % answers + answers + min((self._frames - answers) // 2, self._after)
            first = max(stop - self._frames, 0)
            window = window_of([frame.get(track) for frame in self._recent[first:stop]], place - first)
            if (track in self._headed and observation.sighting.has_landmarks) or has_head(window):
                windows[track] = window
        self._headed = {*windows} | (self._headed & self._recent[place].keys())
        return windows

    def _with_samples(self, window: Window, estimate: Estimate) -> Estimate:
        if not self._samples:
            return estimate
        return replace(estimate, samples=self._estimator.sample(window[0], self._samples, self._rng)[:, window[1]])
