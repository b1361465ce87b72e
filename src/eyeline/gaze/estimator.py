"""Running the exported network: each frame is encoded once, and each window decoded."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, compress, islice, repeat
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from eyeline.errors import EyelineError
from eyeline.gaze import cues, inputs
from eyeline.gaze.smoothing import smooth, stand_ins
from eyeline.geometry import face as landmarks
from eyeline.geometry.arrays import Directions, Floats, Image
from eyeline.geometry.camera import Camera
from eyeline.geometry.directions import from_virtual, normalise, roll_deg
from eyeline.geometry.warp import Patch, Whole
from eyeline.inference.calibration_images import sample_tiles
from eyeline.inference.engine import Engine, Graph, Network
from eyeline.io import model_directory
from eyeline.records import CUES, Cue, Head, Sighting

MIRROR = np.diag([-1.0, 1, 1])
DIRECTIONS = 3
"""The network's first outputs: gaze, facing and up."""
NOISE = "noise"
"""The input that moves z from the prior's mean, in standard deviations."""
HEAD_OUTPUTS, BODY_OUTPUTS = slice(0, None, 2), slice(1, 2)
"""The frame graph gives the head's features, the body's and, if it is extended, the odds of a head."""
BATCH = 8
NO_EYES = np.zeros((2, cues.EYE_FEATURES), np.float32)
UNKNOWN, NOT_COVERED = np.full(3, np.nan), np.zeros(2, bool)


@dataclass(frozen=True)
class Subject:
    """One person in one frame."""

    sighting: Sighting
    camera: Camera
    time_s: float
    head: Patch | Whole
    body: Patch | Whole


@dataclass(frozen=True, eq=False)
class Observation:
    """One person in one frame, encoded."""

    sighting: Sighting
    time_s: float
    framing: inputs.Framing
    features: dict[str, Floats]
    head_odds: float
    """How sure the network is that the head crop shows a head."""
    mirrored: Observation | None = None


@dataclass(frozen=True)
class Estimate:
    """In the real camera's frame."""

    gaze: Directions
    cone_deg: float
    cue: Cue | None
    head: Head
    samples: Directions | None = None

    @classmethod
    def without_gaze(cls, sighting: Sighting) -> Estimate:
        """For a face that the cascade found: only its tilt is known."""
        assert sighting.face is not None
        _, up, forwards = landmarks.face_axes(sighting.face.outline)
        head = Head(UNKNOWN, float(roll_deg(forwards, up)), sighting.head[2], 1.0, UNKNOWN[:2], NOT_COVERED)
        return cls(UNKNOWN, math.nan, None, head)


class View(NamedTuple):
    subject: Subject
    twist: Floats | None
    """Of the virtual camera."""
    with_body: bool = True
    """If not, the body's features are left for the caller to add."""


Window = tuple[Sequence[Observation], int]
"""A person's observations in order, and the place among them of the one to answer for."""


class GazeEstimator:
    def __init__(self, model: Path, smooth: bool, engine: Engine = Engine()) -> None:
        self.config, self._smooth = model_directory.read_config(model), smooth
        self._head_encoder, self._body_encoder = (
            engine.load(Graph.of(model / model_directory.FRAME_GRAPH, outputs, True, partial(_samples, sheet, size)))
            for outputs, sheet, size in (
                (HEAD_OUTPUTS, ("heads", 64, 64), (self.config.head_px, self.config.head_px)),
                (BODY_OUTPUTS, ("bodies", 48, 80), self.config.body_px),
            )
        )
        self._eye_encoder = (
            engine.load(Graph.of(model / model_directory.EYES_GRAPH, survives_bf16=True))
            if self.config.extended
            else None
        )
        self._temporal = engine.load(Graph.of(model / model_directory.TEMPORAL_GRAPH))

    def twists_for(self, sighting: Sighting) -> list[Floats | None]:
        """Without a face the network's answers are noisy, so it is also shown the mirror image."""
        return [None] if sighting.face or not self.config.extended else [None, MIRROR]

    def observe(self, subjects: Sequence[Subject]) -> list[Observation]:
        views = [[View(each, twist) for twist in self.twists_for(each.sighting)] for each in subjects]
        encoded = iter(self.encode([*chain(*views)]))
        return [replace(next(encoded), mirrored=next(encoded) if own[1:] else None) for own in views]

    def encode(self, views: Sequence[View]) -> list[Observation]:
        config = self.config
        framed = [(each, inputs.Framing.of(each.sighting, each.camera, config, twist)) for each, twist, _ in views]
        heads = _encoded(self._head_encoder, (framing.head_crop(each.head, config) for each, framing in framed))
        wanted = compress(framed, (view.with_body for view in views))
        bodies = _encoded(self._body_encoder, (framing.body_crop(each.body, config) for each, framing in wanted))
        faces = ((each.head, each.sighting.face, framing) for each, framing in framed if each.sighting.face)
        crops = (framing.eyes_crop(patch, face, config) for patch, face, framing in faces)
        eyes = _encoded(self._eye_encoder, crops) if self._eye_encoder else repeat((NO_EYES,))
        observations = []
        for view, (each, framing), (head, *odds) in zip(views, framed, heads, strict=True):
            features = {"head": head, "eyes": next(eyes)[0] if each.sighting.face else NO_EYES}
            features |= {"body": next(bodies)[0]} if view.with_body else {}
            features |= inputs.from_landmarks(each.sighting, framing, config)
            head_odds = float(odds[0]) if odds and "head" not in config.without else 1.0
            observations.append(Observation(each.sighting, each.time_s, framing, features, head_odds))
        return observations

    def estimate(self, windows: Sequence[Window]) -> list[Estimate]:
        """Windows over the same observations are decoded once, and those of one length share a batch."""
        by_length, answers = defaultdict(list), dict[tuple[Observation, ...], tuple[Callable[..., Estimate], int]]()
        for run in dict.fromkeys(tuple(run) for run, _ in windows):
            by_length[len(run)].append(run)
        for runs in by_length.values():
            answer = self._answers(runs, self._decode(runs))
            answers |= {run: (answer, row) for row, run in enumerate(runs)}
        return [answer(row, place) for run, place in windows for answer, row in [answers[tuple(run)]]]

    def sample(self, observations: Sequence[Observation], count: int, rng: np.random.Generator) -> Directions:
        """Return (count, frames, 3) gazes, each decoded from its own draw of z."""
        if NOISE not in self._temporal.input_names:
            raise EyelineError("this model's graph takes no z: it has no CVAE, or was exported without that input")
        noise = rng.standard_normal((count, len(observations), self.config.latent))
        clip = self._clip(observations)
        gazes = self._run([clip | {NOISE: draw} for draw in noise])[0]
        return from_virtual(gazes, np.stack([each.framing.rotation for each in observations]))

    def _clip(self, observations: Sequence[Observation]) -> dict[str, Floats]:
        clip = inputs.clip_of(
            [each.features for each in observations],
            [each.framing for each in observations],
            [each.time_s for each in observations],
        )
        return clip | {NOISE: np.zeros((len(observations), self.config.latent))}

    def _run(self, clips: Sequence[dict[str, Floats]]) -> list[Floats]:
        """OpenVINO keeps memory for each size of batch that it has met, so only powers of two are run."""
        parts = []
        while clips:
            size = min(2 ** int(math.log2(len(clips))), BATCH)
            batch, clips = clips[:size], clips[size:]
            stacked = (np.array([clip[name] for clip in batch], np.float32) for name in self._temporal.input_names)
            parts.append(self._temporal(*stacked))
        return [np.concatenate(outputs, dtype=float) for outputs in zip(*parts, strict=True)]

    def _decode(self, runs: Sequence[Sequence[Observation]]) -> list[Floats]:
        """Return the network's outputs, each (runs, frames, ...), averaged with those for a run's mirror image."""
        twins = {
            row: twin
            for row, run in enumerate(runs)
            if len(twin := [each.mirrored for each in run if each.mirrored]) == len(run)
        }
        outputs, rows = self._run([*map(self._clip, (*runs, *twins.values()))]), list(twins)
        for index, output in enumerate(outputs):
            one, other = output[rows], output[len(runs) :]
            output[rows] = normalise(one + other @ MIRROR) if index < DIRECTIONS else (one + other) / 2
        return [output[: len(runs)] for output in outputs]

    def _answers(self, runs: Sequence[Sequence[Observation]], outputs: list[Floats]) -> Callable[[int, int], Estimate]:
        """Work out every frame of every run at once, and return a function that picks one."""

        def gathered(value: Callable[[Observation], object]) -> Floats:
            return np.array([[value(each) for each in run] for run in runs])

        config, eyes = self.config, gathered(lambda each: each.features["eyes"])
        has_eyes = gathered(lambda each: each.features["present"][inputs.EYES])
        sizes_px, lids = gathered(lambda each: each.sighting.head[2]), cues.openness(eyes)
        best = cues.best_cue(eyes, has_eyes, sizes_px)
        spreads_deg = np.full(best.shape, config.fixed_cone_deg)
        if config.extended:
            spreads_deg = (
                np.degrees(np.exp(outputs[3])) * np.array([config.cone_scale.get(cue, 1) for cue in CUES])[best]
            )
        directions = from_virtual(np.stack(outputs[:DIRECTIONS]), gathered(lambda each: each.framing.rotation))
        if self._smooth:
            directions = smooth(directions, gathered(lambda each: each.time_s), spreads_deg)
            places = stand_ins(np.where(has_eyes, lids.max(axis=-1), np.nan))
            directions[0] = np.take_along_axis(directions[0], places[..., None], axis=1)
        rolls_deg = roll_deg(*directions[1:]) if config.extended else np.empty(0)
        covered = cues.covered(eyes)

        def answer(*at: int) -> Estimate:
            gaze, cue, face = directions[0][at], CUES[best[at]], runs[at[0]][at[1]].sighting.face
            if not config.extended:
                seen = landmarks.openness(face.eyes) if face else UNKNOWN[:2]
                return Estimate(gaze, spreads_deg[at], cue, Head(UNKNOWN, math.nan, sizes_px[at], 1, seen, NOT_COVERED))
            correction, scale = np.exp(outputs[4][at])
            head = Head(
                directions[1][at], float(rolls_deg[at]), sizes_px[at] * correction, scale, lids[at], covered[at]
            )
            margins_deg = config.cone_margin_deg, config.guessed_eyes_margin_deg * (cue != "eyes")
            return Estimate(gaze, min(math.hypot(spreads_deg[at], *margins_deg), 180), cue, head)

        return answer


def _samples(sheet: tuple[str, int, int], size: tuple[int, int]) -> Iterator[list[Image]]:
    crops = np.stack([cv2.resize(tile, size) for tile in sample_tiles(*sheet)])
    return ([crops[first : first + BATCH]] for first in range(0, len(crops), BATCH))


def _encoded(network: Network, crops: Iterator[Image]) -> Iterator[tuple[Floats, ...]]:
    """Yield the outputs for each crop."""
    while batch := list(islice(crops, BATCH)):
        yield from zip(*network(np.array(batch)), strict=True)
