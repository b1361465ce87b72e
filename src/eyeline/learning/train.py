"""A whole training run: from data sets to a model folder."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import lightning
import torch
from torch.utils.data import DataLoader

from eyeline.datasets.opening import Progress, Reading, quietly
from eyeline.errors import EyelineError
from eyeline.io.model_directory import ABLATIONS, DEFAULT_MODEL, PRESETS, Ablation, Preset
from eyeline.learning import losses
from eyeline.learning.batches import Batch, Batches, Sweep, unstack
from eyeline.learning.export import load_network, save_network
from eyeline.learning.fitting import Hardware, best_device, fit, get_start_method, select_cluster_environment
from eyeline.learning.material import gather
from eyeline.learning.module import GazeTraining, cue_of
from eyeline.learning.network import UAGE
from eyeline.learning.run_directory import remove_checkpoint, reserve_run_directory
from eyeline.learning.samples import Augmented, Encoded, Samples
from eyeline.records import CUES

CALIBRATION_FRAMES = 8192


@dataclass(frozen=True)
class Recipe:
    preset: Preset = "default"
    steps: int = 6000
    batch_frames: int = 64
    learning_rate: float = 1e-3
    seed: int = 0
    start_from: Path | None = None
    freeze_backbones: bool = False
    licence: str = ""
    ablation: Ablation | None = None


def train(
    data: Sequence[Path],
    output: Path,
    recipe: Recipe,
    hardware: Hardware = Hardware(),
    reading: Reading = Reading(),
    progress: Progress = quietly,
) -> dict[str, float] | None:
    """Train, calibrate and export. Returns the mean held-out error in degrees by cue, in the first process alone."""
    run = ([path.resolve() for path in data], recipe, reading)
    select_cluster_environment(hardware)  # A mismatch is reported before the data is read.
    with reserve_run_directory(output, run):
        return _train_and_export(data, output, recipe, hardware, reading, progress, run)


def _train_and_export(
    data: Sequence[Path],
    output: Path,
    recipe: Recipe,
    hardware: Hardware,
    reading: Reading,
    progress: Progress,
    run: object,
) -> dict[str, float] | None:
    lightning.seed_everything(recipe.seed, verbose=False)
    network = starting_network(recipe)
    config, material = network.config, gather(data, reading, recipe.seed, progress)
    teacher = load_network(recipe.start_from or DEFAULT_MODEL) if config.extended and material.has_real else None
    module = GazeTraining(network, recipe.learning_rate, recipe.steps, recipe.freeze_backbones, teacher)
    training: Samples = Augmented(material.training, material.backdrops, config, change_real=True)
    validation: Samples = Augmented(material.validation, material.backdrops, config, change_real=False)
    if recipe.freeze_backbones:
        training, validation = (encoded(part, module, recipe, hardware, progress) for part in (training, validation))
    errors = learn(module, training, validation, output, recipe, hardware, run)
    if errors is not None:
        history = f"{config.training_data or 'ImageNet weights'}; then {recipe.steps} steps on {material.describe()}"
        network.config = network.config.model_copy(update={"training_data": history, "licence": recipe.licence})
        save_network(network, output)
        remove_checkpoint(output)
    return errors


def starting_network(recipe: Recipe) -> UAGE:
    """An ablation of an earlier model takes only its backbones, as the rest has learnt to lean on every part."""
    start = load_network(recipe.start_from) if recipe.start_from else None
    if start and not recipe.ablation:
        return start
    if start and start.config.without:
        raise EyelineError(f"{recipe.start_from} is an ablation already")
    config = start.config if start else PRESETS[recipe.preset]
    network = UAGE(config.model_copy(update={"without": ABLATIONS[recipe.ablation] if recipe.ablation else ()}))
    if start:
        network.frame, network.eyes = start.frame, start.eyes
    else:
        for branch in network.image_branches.values():
            branch.backbone.load_imagenet()
    return network


def learn(
    module: GazeTraining,
    training: Samples,
    validation: Samples,
    output: Path,
    recipe: Recipe,
    hardware: Hardware,
    run: object,
) -> dict[str, float] | None:
    frames = module.network.config.frames
    batches = Batches(training, frames, recipe.batch_frames, recipe.seed, drop_branches=True)
    held_out = Batches(validation, frames, recipe.batch_frames, recipe.seed, drop_branches=False)
    if not fit(module, batches, held_out, output, run, hardware):
        return None
    count = min(CALIBRATION_FRAMES, 4 * sum(map(len, validation.labelled))) // recipe.batch_frames + 1
    return calibrate(module, held_out, count)


@torch.no_grad()
def calibrate(module: GazeTraining, batches: Batches, count: int) -> dict[str, float]:
    """Set the network's cones to hold nine in ten of these errors, and return their mean by cue."""
    module.eval().to(best_device())
    rows = []
    for batch in (module.encode(_moved(batches[number], module)) for number in range(count)):
        gaze, *extras = module.predict(batch)
        error = losses.angle(gaze, batch["gaze"])
        columns = error, error / extras[2].exp() if extras else error, cue_of(batch).to(error)
        rows.append(torch.stack(columns, dim=-1)[batch["labelled"] > 0])
    errors, ratios, cues = torch.cat(rows).T
    chosen = {cue: cues == index for index, cue in enumerate(CUES) if (cues == index).any()}
    update: dict[str, object] = {"fixed_cone_deg": errors.quantile(losses.CONE_COVERAGE).rad2deg().item()}
    if module.network.config.extended:
        update["cone_scale"] = {cue: ratios[rows].quantile(losses.CONE_COVERAGE).item() for cue, rows in chosen.items()}
    module.network.config = module.network.config.model_copy(update=update)
    return {cue: errors[rows].mean().rad2deg().item() for cue, rows in chosen.items()}


@torch.no_grad()
def encoded(samples: Samples, module: GazeTraining, recipe: Recipe, hardware: Hardware, progress: Progress) -> Encoded:
    sweep = Sweep(samples, recipe.batch_frames, recipe.seed)
    loader = zip(
        DataLoader(
            sweep, None, num_workers=hardware.workers, multiprocessing_context=get_start_method(hardware.workers)
        ),
        progress(range(len(sweep)), "Encoding crops"),
        strict=True,
    )
    module.to(best_device())
    return Encoded([sample for batch, _ in loader for sample in unstack(module.encode(_moved(batch, module)))])


def _moved(batch: Batch, module: GazeTraining) -> Batch:
    return {name: rows.to(module.device) for name, rows in batch.items()}
