"""Detecting on another thread, so that no live frame waits for it."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from itertools import pairwise

import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats
from eyeline.records import Frame, Sighting
from eyeline.tracking.flow import Glimpse, motions, moved
from eyeline.tracking.scenes import Scene

Detections = tuple[Boxes, Floats]
LAG_S, LAG_FRAMES = 0.13, 8
"""The answer is taken after the sooner of these, ready or not, so that the same frames always give the same rows."""


class Background:
    def __init__(self, detect: Callable[[Frame], Detections]) -> None:
        self._detect, self._thread = detect, ThreadPoolExecutor(1)
        self._asked: tuple[float, Future[Detections]] | None = None
        self._glimpses: list[Glimpse] = []

    def __bool__(self) -> bool:
        return self._asked is not None

    def ask(self, scene: Scene) -> None:
        own = replace(scene.frame, rgb=scene.frame.rgb.copy())  # the caller may reuse its buffer
        self._asked, self._glimpses = (own.clock_s, self._thread.submit(self._detect, own)), [scene.glimpse]

    def drop(self) -> None:
        wait([self._asked[1]] if self._asked else [])  # the finder learns from each look, so they keep their order
        self._asked = None

    def answer(self, scene: Scene) -> Detections | None:
        """Return the boxes once they are due, carried by flow through the frames since."""
        self._glimpses.append(scene.glimpse)
        waited_s = abs(scene.frame.clock_s - self._asked[0]) if self._asked else 0
        if self._asked is None or (waited_s < LAG_S and len(self._glimpses) <= LAG_FRAMES):
            return None
        (found, scores), self._asked = self._asked[1].result(), None
        sizes = np.minimum(*(boxes.size(found) / (2, 3)).T)
        heads = np.column_stack([boxes.centre(found)[:, 0], found[:, 1] + sizes / 2, sizes])
        people = list(map(Sighting, found, heads, strict=True))
        for before, after in pairwise(self._glimpses):
            shifts = motions(before, after, people, np.empty((0, 4)))
            people = [moved(each, shift[0]) if shift else each for each, shift in zip(people, shifts, strict=True)]
        return np.reshape([each.box for each in people], (-1, 4)), scores
