"""The stages in order: follow people, tell who they are, estimate their gaze, place their eyes."""

from collections import deque
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field
from functools import partial
from operator import attrgetter

import numpy as np

from eyeline.attention.watching import Watcher
from eyeline.eyes.finder import CascadeFinder
from eyeline.eyes.hands import locate_hands
from eyeline.eyes.position import Locator
from eyeline.eyes.ranging import Sizes
from eyeline.gaze.estimator import Estimate, GazeEstimator
from eyeline.gaze.stream import FAR_ANSWERS, GazeStream
from eyeline.geometry import boxes
from eyeline.perception.finder import NeuralFinder
from eyeline.perception.irises import Readings
from eyeline.recognition.face_classifier import Recogniser
from eyeline.records import Frame, Person, Result, Sighting
from eyeline.tracking.finder import Finder
from eyeline.tracking.look_ahead import AtOnce, LookAhead
from eyeline.tracking.roster import REMEMBERED, Labels, Register, Roster, Visit
from eyeline.tracking.scenes import Scene
from eyeline.tracking.tracks import Track

Estimates = list[dict[Track, Estimate]]
BLOCK_FRAMES, MOST_BLOCKS, BLOCKS_PIXELS = FAR_ANSWERS, 3, 5_000_000
"""The gaze is estimated a block at a time. It may lag by that many blocks, or by fewer if the frames are large."""


@dataclass(frozen=True)
class Stages:
    """What every recording shares, and none changes."""

    new_finder: partial[NeuralFinder] | partial[CascadeFinder]
    gaze: GazeEstimator | None
    recogniser: Recogniser | None
    watcher: Watcher
    sizes: Sizes
    smooth: bool
    count: int | None
    gaze_samples: int
    overlaps: bool
    """Whether stages may run on threads of their own."""

    def parts(self) -> list[object]:
        return [
            self,
            *self.new_finder.args,
            self.gaze,
            self.recogniser,
        ]


class Run:
    """One recording on its way through the stages. The detector and the gaze may each have a thread."""

    def __init__(self, stages: Stages, memory: Memory, finder: Finder, live: bool) -> None:
        self._stages, self._live = stages, live
        self._following = AtOnce(finder, hurried=stages.overlaps) if live else LookAhead(finder)
        self._finder, self._readings = finder, dict[Track, Readings]()
        self.roster = Roster(finder, stages.recogniser, memory.register, stages.count)
        self._gaze = stages.gaze and GazeStream(stages.gaze, live, stages.gaze_samples, memory.rng)
        self._block, self._unanswered = list[Scene](), deque[tuple[Scene, dict[Track, Visit]]]()
        self._estimates = deque[Future[Estimates] | Estimates]()
        self._locators: dict[int, Locator] = {}
        self.ready, self.ended = deque[Result](), False
        self.latest: Frame | None = None

    def push(self, frame: Frame | None, detecting: Executor | None = None, thread: Executor | None = None) -> None:
        """Take the next frame, or None at the end, and add to what is `ready`. `thread` is for the gaze."""
        self.latest, self.ended = frame or self.latest, frame is None
        for scenes in self._following.push(frame, detecting):
            self._block.append(scenes[0])
            self._unanswered.append((scenes[0], self.roster.see(scenes)))
        size, behind = BLOCK_FRAMES, frame.how_many_in(BLOCKS_PIXELS, MOST_BLOCKS) if frame else 0
        if self._live or self.ended:
            self.wait()
            thread, size, behind = None, 0, 0
        if len(self._block) >= size:
            work, self._block = partial(self._estimate, self._block, self.ended), []
            self._estimates.append(thread.submit(work) if thread else work())
        # Answers come equally late with or without a thread, so that the number of cores changes no row.
        while len(self._estimates) > behind:
            self._answer(_result(self._estimates.popleft()))

    def wait(self) -> None:
        """Let the other thread finish, after which this can be saved."""
        self._estimates = deque(map(_result, self._estimates))

    def _estimate(self, block: list[Scene], last: bool) -> Estimates:
        for scene in block:
            readings = self._readings = {track: self._readings.get(track, {}) for track in scene.people}
            scene.people = {
                t: self._finder.with_irises(scene.frame, each, readings[t]) for t, each in scene.people.items()
            }
        if self._gaze:
            return self._gaze([(scene.frame, scene.people) for scene in block], last)
        return [{track: Estimate.without_gaze(seen) for track, seen in scene.people.items()} for scene in block]

    def _answer(self, frames: Estimates) -> None:
        for estimates in frames:
            scene, visits = self._unanswered.popleft()
            tracks = sorted(estimates, key=lambda track: scene.people[track].head[0])  # numbered from the left
            people = [self._person(scene.frame, scene.people[each], estimates[each], visits[each]) for each in tracks]
            heads = tuple(sighting.head for sighting in scene.people.values())
            self.ready.append(
                self._stages.watcher(Result(scene.frame, tuple(sorted(people, key=attrgetter("track"))), heads))
            )

    def _person(self, frame: Frame, sighting: Sighting, estimate: Estimate, visit: Visit) -> Person:
        number, name = self.roster.label(visit)
        locator = self._locators.pop(number, None) or Locator(self._stages.sizes.scale_of(number), self._stages.smooth)
        self._locators[number] = locator
        if len(self._locators) > 2 * REMEMBERED:
            del self._locators[next(iter(self._locators))]
        place = locator(frame, sighting, estimate.head)
        left_hand, right_hand = locate_hands(frame, sighting, place.origin, estimate.head.forwards)
        return Person(
            track=number,
            name=name,
            visit=visit.serial,
            box=boxes.intersection(sighting.box, frame.camera.bounds),
            gaze=estimate.gaze,
            cone_deg=estimate.cone_deg,
            facing=estimate.head.facing,
            head_roll_deg=estimate.head.roll_deg,
            cue=estimate.cue,
            gaze_samples=estimate.samples,
            left_hand=left_hand,
            right_hand=right_hand,
            **vars(place),
        )


@dataclass
class Memory:
    """All that a tracker has learnt from frames. Saved between two results, it lets another process go on."""

    rng: np.random.Generator
    register: Register = field(default_factory=Register)
    labels: Labels = field(default_factory=dict)
    """Of the recordings before this one."""
    run: Run | None = None


def _result(estimates: Future[Estimates] | Estimates) -> Estimates:
    return estimates.result() if isinstance(estimates, Future) else estimates
