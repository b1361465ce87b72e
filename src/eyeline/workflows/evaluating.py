"""Scoring a model on labelled data, as the UAGE paper's Tables 1 and 2 do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eyeline.datasets.clips import Clip, DataSet
from eyeline.datasets.opening import Progress, Reading, fill, open_dataset, quietly
from eyeline.datasets.splits import share_of
from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Directions, Flags
from eyeline.geometry.camera import Camera
from eyeline.geometry.directions import angle_deg, normalise
from eyeline.io.model_directory import DEFAULT_MODEL, read_config
from eyeline.workflows.answering import Answers, answer

FORMAT_VERSION = 1
MODEL, SIDES = "Model", ("Front", "Back", "All")
PLOTTED_ROWS = 1500


@dataclass(frozen=True)
class Score:
    """Mean angles in degrees, over the labels that got an answer; None where there are none."""

    labels: int
    answered: int
    error_3d_deg: float | None
    error_2d_deg: float | None
    inside_cone: float | None

    @property
    def cell(self) -> str:
        """As the paper prints it."""
        return "/".join("-" if error is None else f"{error:.1f}" for error in (self.error_3d_deg, self.error_2d_deg))


@dataclass(frozen=True)
class Evaluation:
    sides: dict[str, dict[str, Score]]
    """By method (`Model`, `Random`, `Fixed bias`), and then by `Front`, `Back` and `All`."""
    scenes: dict[str, dict[str, Score]]
    """By method, and then by scene."""
    answers: Answers
    clips: list[Clip]

    def as_json(self) -> dict[str, object]:
        def plain(scores: dict[str, Score]) -> dict[str, object]:
            return {name: vars(score) for name, score in scores.items()}

        methods = {name: {"sides": plain(self.sides[name]), "scenes": plain(self.scenes[name])} for name in self.sides}
        return {"format_version": FORMAT_VERSION, "methods": methods}


def evaluate(
    data: Path | str,
    model: Path | str | None = None,
    *,
    camera: Camera | Path | str | None = None,
    fov_deg: float | None = None,
    openpifpaf: bool = False,
    fraction: float = 1.0,
    z_seed: int | None = None,
    progress: Progress = quietly,
) -> Evaluation:
    """Score a model on a data set's official test split or, where it has none, on all of it."""
    read_config(model := Path(model or DEFAULT_MODEL))
    dataset = open_dataset(Path(data), Reading(camera, fov_deg, openpifpaf))
    clips = test_clips(dataset, data, fraction, progress)
    return score(answer(clips, model, z_seed, PLOTTED_ROWS, progress), clips, dataset)


def test_clips(dataset: DataSet, name: object, fraction: float = 1.0, progress: Progress = quietly) -> list[Clip]:
    clips = [clip for clip in dataset.clips if clip.part in (None, "test")]
    if not clips:
        raise EyelineError(f"{name} holds nothing of its official test split")
    return fill(dataset, share_of(clips, fraction, seed=0), progress)


def score(answers: Answers, clips: list[Clip], dataset: DataSet) -> Evaluation:
    """The fixed bias is the training split's mean direction or, where there is none, that of the labels scored."""
    truth = answers.truth
    training = [clip.gazes[clip.labelled] for clip in dataset.clips if clip.part == "train"]
    methods = {
        "Random": np.random.default_rng(0).standard_normal(truth.shape),
        "Fixed bias": np.broadcast_to(normalise(np.concatenate(training or [truth]).mean(axis=0)), truth.shape),
        MODEL: answers.gazes,
    }
    front = np.array([clip.gazes[0 if clip.sided_by_first else place, 2] <= 0 for clip, place in answers.places])
    sides = dict(zip(SIDES, (front, ~front, front | ~front), strict=True))
    names = np.array([clip.scene for clip, _ in answers.places], object)
    scenes = {name: names == name for name in dict.fromkeys(names) if name}

    def table(groups: dict[str, Flags]) -> dict[str, dict[str, Score]]:
        return {
            method: {name: _score(gazes, answers, rows, method == MODEL) for name, rows in groups.items()}
            for method, gazes in methods.items()
        }

    return Evaluation(table(sides), table(scenes), answers, clips)


def _score(gazes: Directions, answers: Answers, group: Flags, has_cone: bool) -> Score:
    """The baselines are scored on the same labels as the model."""
    rows = group & answers.answered
    gazes, truth = gazes[rows], answers.truth[rows]
    errors = angle_deg(gazes, truth)
    # A gaze along the optical axis has no direction in the picture.
    flat = angle_deg(gazes[:, :2], truth[:, :2])[truth[:, :2].any(axis=1)]
    inside = _mean(errors <= answers.cones_deg[rows]) if has_cone else None
    return Score(int(group.sum()), int(rows.sum()), _mean(errors), _mean(flat), inside)


def _mean(values: Sequence[float] | Directions | Flags) -> float | None:
    return float(np.mean(values)) if len(values) else None
