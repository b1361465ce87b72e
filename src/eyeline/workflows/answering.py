"""A model's answers for labelled clips, through the code that tracks."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eyeline.datasets.clips import Clip
from eyeline.datasets.opening import Progress, quietly
from eyeline.gaze.estimator import GazeEstimator, Observation, Subject
from eyeline.geometry.arrays import Directions, Flags, Floats
from eyeline.geometry.directions import angle_deg


@dataclass(frozen=True)
class Answers:
    """One row for each label. Where its person was not found, the gaze and the cone are NaN."""

    places: list[tuple[Clip, int]]
    truth: Directions
    gazes: Directions
    cones_deg: Floats
    features: dict[int, Floats]
    """What the head and body branches made of some of the rows."""

    @property
    def answered(self) -> Flags:
        return np.isfinite(self.cones_deg)

    @property
    def errors_deg(self) -> Floats:
        return angle_deg(self.gazes, self.truth)


def answer(
    clips: Sequence[Clip], model: Path, z_seed: int | None = None, features: int = 0, progress: Progress = quietly
) -> Answers:
    """With a `z_seed`, z is drawn as in the paper. The features of about `features` rows are kept."""
    estimator, rng = GazeEstimator(model, smooth=False), np.random.default_rng(z_seed)
    places = [(clip, int(place)) for clip in clips for place in np.flatnonzero(clip.labelled)]
    gazes, cones_deg, kept = np.full((len(places), 3), np.nan), np.full(len(places), np.nan), {}
    featured = set(np.linspace(0, len(places) - 1, features).astype(int).tolist())
    recent, first = dict[tuple[str, int], Observation](), 0
    for clip in progress(clips, "Estimating gaze"):
        labelled = np.flatnonzero(clip.labelled).tolist()
        rows, first = range(first, first + len(labelled)), first + len(labelled)
        if not clip.examples:
            continue
        # Gaze360's clips overlap, and a frame is encoded once.
        examples = {(clip.recording, frame): each for frame, each in zip(clip.frames, clip.examples, strict=True)}
        new = {
            key: Subject(each.sighting, each.camera, each.time_s, *each.patches())
            for key, each in examples.items()
            if key not in recent or not np.array_equal(recent[key].sighting.box, each.sighting.box)
        }
        recent |= zip(new, estimator.observe([*new.values()]), strict=True)
        recent = {key: recent[key] for key in examples}
        run = list(recent.values())
        for row, place, estimate in zip(
            rows, labelled, estimator.estimate([(run, at) for at in labelled]), strict=True
        ):
            gazes[row], cones_deg[row] = estimate.gaze, estimate.cone_deg
            if row in featured:
                kept[row] = np.concatenate([run[place].features[branch] for branch in ("head", "body")])
        if z_seed is not None:
            gazes[rows] = estimator.sample(run, 1, rng)[0, labelled]
    return Answers(places, np.array([clip.gazes[place] for clip, place in places]), gazes, cones_deg, kept)
