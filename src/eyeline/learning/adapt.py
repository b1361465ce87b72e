"""A whole adaptation: from a model and a few labels to a better model, or to none."""

import math
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import lightning
import numpy as np

from eyeline.datasets.opening import Progress, Reading, fill_found, open_dataset, quietly
from eyeline.datasets.splits import Split, count_labels, split
from eyeline.errors import EyelineError
from eyeline.io import model_directory
from eyeline.io.model_directory import DEFAULT_MODEL, ModelConfig
from eyeline.learning.batches import Batches, Pairs
from eyeline.learning.export import load_network, save_network
from eyeline.learning.fitting import Hardware, fit
from eyeline.learning.gcda import Adaptation
from eyeline.learning.losses import CONE_COVERAGE
from eyeline.learning.run_directory import CANDIDATE_DIRECTORY, remove_checkpoint, reserve_run_directory
from eyeline.learning.samples import Augmented
from eyeline.records import CUES
from eyeline.workflows.answering import Answers, answer

Method = Literal["gcda", "augmented", "finetune"]


@dataclass(frozen=True)
class Plan:
    model: Path = DEFAULT_MODEL
    method: Method = "gcda"
    fraction: float = 1.0
    steps: int = 150
    batch_frames: int = 56
    learning_rate: float = 3e-4
    contrastive_weight: float = 0.1
    seed: int = 0
    by_person: bool = True


@dataclass(frozen=True)
class Outcome:
    """Errors are mean angles in degrees, on the held-out labels."""

    learnt_from: int
    held_out: int
    held_out_by: str
    before_deg: float
    after_deg: float
    cone_deg: float
    positives_per_anchor: tuple[float, float]


def adapt(
    data: Path,
    output: Path,
    plan: Plan = Plan(),
    hardware: Hardware = Hardware(),
    reading: Reading = Reading(),
    progress: Progress = quietly,
) -> Outcome | None:
    """Write the adapted model, unless it is no better. Only the first of several processes gets an outcome."""
    run = (data.resolve(), plan, reading)
    with reserve_run_directory(output, run):
        model_directory.read_config(plan.model)
        return adapt_to(prepare(data, plan, reading, progress), output, plan, hardware, run)


def prepare(data: Path, plan: Plan, reading: Reading, progress: Progress = quietly) -> Split:
    dataset = open_dataset(data, reading)
    chosen = split(dataset.clips, plan.fraction, plan.seed, data, plan.by_person)
    training, held_out = (fill_found(dataset, part, data, progress) for part in (chosen.training, chosen.held_out))
    return Split(training, held_out, chosen.by)


def adapt_to(
    clips: Split, output: Path, plan: Plan, hardware: Hardware, run: object, keep_worse: bool = False
) -> Outcome | None:
    """Experiments `keep_worse`, so that every method has a result."""
    lightning.seed_everything(plan.seed, verbose=False)
    network = load_network(plan.model)
    config, weight = network.config, plan.contrastive_weight * (plan.method == "gcda")
    module = Adaptation(network, deepcopy(network) if config.extended else None, plan.learning_rate, plan.steps, weight)
    plain, held_out = (
        Batches(Augmented(part, (), config, False), config.frames, plan.batch_frames, plan.seed, False)
        for part in (clips.training, clips.held_out)
    )
    batches = plain if plan.method == "finetune" else Pairs(clips.training, config, plan.batch_frames, plan.seed, True)
    if not fit(module, batches, held_out, output, run, hardware):
        return None

    # Judged as it will be used: exported, and through the code that tracks.
    candidate, labels = output / CANDIDATE_DIRECTORY, count_labels(clips.training)
    save_network(network, candidate)
    before, after = (answer(clips.held_out, model) for model in (plan.model, candidate))
    before_deg, after_deg = float(before.errors_deg.mean()), float(after.errors_deg.mean())
    if not (after_deg < before_deg or keep_worse):
        remove_checkpoint(output)
        raise EyelineError(
            f"no model was written: on {len(after.truth)} held-out labels the error went from {before_deg:.1f}°"
            f" to {after_deg:.1f}°. Check the labels' axes, or give more of them"
        )
    factor = cone_factor(after)
    history = f"{config.training_data}; then {plan.steps} steps of {plan.method} on {labels} labelled frames"
    for path in model_directory.list_model_files(candidate):
        if path.exists() and path.name != model_directory.CONFIG:
            path.replace(output / path.name)
    model_directory.write_config(output, _with_cones(config, factor).model_copy(update={"training_data": history}))
    remove_checkpoint(output)
    cone_deg = factor * float(np.median(after.cones_deg))
    return Outcome(labels, len(after.truth), clips.by, before_deg, after_deg, cone_deg, module.positives_per_anchor)


def cone_factor(answers: Answers) -> float:
    """Return by how much the cones must grow to hold nine in ten new errors, allowing for how few were seen."""
    ratios = np.sort(answers.errors_deg / answers.cones_deg)
    return float(ratios[min(math.ceil(CONE_COVERAGE * (len(ratios) + 1)), len(ratios)) - 1])


def _with_cones(config: ModelConfig, factor: float) -> ModelConfig:
    cones = {
        "cone_scale": {cue: factor * config.cone_scale.get(cue, 1.0) for cue in CUES},
        "cone_margin_deg": factor * config.cone_margin_deg,
        "guessed_eyes_margin_deg": factor * config.guessed_eyes_margin_deg,
        "fixed_cone_deg": min(factor * config.fixed_cone_deg, 180),
    }
    return config.model_copy(update=cones)
