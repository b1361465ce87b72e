"""Holding a file's scenes back until later frames can no longer correct them."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import replace
from itertools import chain

from eyeline.records import Frame
from eyeline.tracking.finder import Finder
from eyeline.tracking.follower import LOOK_AHEAD_FRAMES, Follower
from eyeline.tracking.scenes import Scene

FORESEEN_FRAMES, FORESEEN_PIXELS = 10, 9_500_000
"""Frames are read that far ahead of the follower, so that the detector can start early."""


class LookAhead:
    def __init__(self, finder: Finder) -> None:
        self._follower, self._waiting = Follower(finder, LOOK_AHEAD_FRAMES), deque[Scene]()
        self._coming = deque[Frame]()

    def push(self, frame: Frame | None, thread: Executor | None = None) -> list[Sequence[Scene]]:
        """Take a frame, or None at the end. Return each finished scene, followed by the unfinished ones after it."""
        self._coming.extend([frame] if frame else [])
        finished = list[Sequence[Scene]]()
        while len(self._coming) > (frame.how_many_in(FORESEEN_PIXELS, FORESEEN_FRAMES) if frame else 0):
            self._waiting.append(self._follower.step(self._coming.popleft(), not self._coming, self._coming, thread))
            while len(self._waiting) > (LOOK_AHEAD_FRAMES if self._coming else 0):
                finished.append((self._waiting.popleft().without_shadows(), *self._waiting))
        return finished


class AtOnce:
    """In place of a look ahead, for frames that cannot wait."""

    def __init__(self, finder: Finder, hurried: bool) -> None:
        self._follower = Follower(finder, hurried=hurried)

    def push(self, frame: Frame | None, thread: Executor | None = None) -> list[Sequence[Scene]]:
        return [[self._follower.step(frame).without_shadows()]] if frame else []


def finished_scenes(finder: Finder, frames: Iterable[Frame]) -> Iterator[Scene]:
    ahead = LookAhead(finder)
    for frame in chain(frames, [None]):
        for scene, *_ in ahead.push(frame):
            yield replace(scene, people={t: finder.with_irises(scene.frame, each) for t, each in scene.people.items()})
