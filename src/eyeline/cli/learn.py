"""`eyeline train`, `adapt` and `reproduce`, which need the extra `train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from eyeline.cli import options, terminal

ModelOutput = Annotated[Path, Option("--output", "-o", help="The model folder to write.")]
Steps = Annotated[int, Option(min=1)]
BatchFrames = Annotated[int, Option(min=2, help="Frames in one process's batch, over all its clips.")]
LearningRate = Annotated[float, Option(min=0)]
Seed = Annotated[int, Option(min=0, max=2**32 - 1)]
Workers = Annotated[int, Option(min=0, help="Processes that prepare batches.")]
Devices = Annotated[int, Option(min=1, help="GPUs on each machine or, without any, processes.")]
Nodes = Annotated[int, Option(min=1, help="Machines, under SLURM or torchrun.")]


def train(
    data: Annotated[list[Path], Argument(help=options.DATA_HELP)],
    output: ModelOutput,
    preset: Literal["default", "paper"] = "default",
    ablation: Annotated[
        Literal["no-pose", "no-cvae", "no-head", "no-body", "head-only", "keypoints-only"] | None,
        Option(help="Do without part of the network."),
    ] = None,
    steps: Steps = 6000,
    batch_frames: BatchFrames = 64,
    learning_rate: LearningRate = 1e-3,
    seed: Seed = 0,
    start_from: Annotated[Path | None, Option(help="A model to go on from, in place of a preset and ImageNet.")] = None,
    freeze_backbones: Annotated[
        bool, Option("--freeze-backbones", help="Train only what follows the ResNets.")
    ] = False,
    licence: Annotated[str, Option(help="The terms to record in the model's config.")] = "",
    camera: options.CameraFile = None,
    fov: options.Fov = None,
    openpifpaf: options.OpenPifPaf = False,
    workers: Workers = 1,
    devices: Devices = 1,
    nodes: Nodes = 1,
) -> None:
    """Train the gaze network and export it. A stopped run goes on from its checkpoint."""
    from eyeline.datasets.opening import Reading
    from eyeline.learning import train as training
    from eyeline.learning.fitting import Hardware

    recipe = training.Recipe(
        preset, steps, batch_frames, learning_rate, seed, start_from, freeze_backbones, licence, ablation
    )
    hardware, reading = Hardware(workers, devices, nodes), Reading(camera, fov, openpifpaf)
    if errors := training.train(data, output, recipe, hardware, reading, terminal.progress):
        by_cue = ", ".join(f"{cue} {error:.1f}°" for cue, error in errors.items())
        print(f"Wrote {output}. Mean error on held-out clips: {by_cue}")


def adapt(
    data: options.Data,
    output: ModelOutput,
    model: Annotated[Path | None, Option(metavar="DIR", help="The model to adapt.", show_default="the default")] = None,
    method: Annotated[
        Literal["gcda", "augmented", "finetune"], Option(help="`augmented` is GCDA without its contrastive loss.")
    ] = "gcda",
    fraction: Annotated[float, Option(help="Use only this share of the labels, chosen by the seed.")] = 1.0,
    hold_out: Annotated[
        Literal["people", "clips"], Option(help="Take `clips` if the model is for these same people.")
    ] = "people",
    steps: Steps = 150,
    batch_frames: BatchFrames = 56,
    learning_rate: LearningRate = 3e-4,
    contrastive_weight: Annotated[float, Option(min=0, help="Of the contrastive loss, beside the gaze loss.")] = 0.1,
    seed: Seed = 0,
    camera: options.CameraFile = None,
    fov: options.Fov = None,
    openpifpaf: options.OpenPifPaf = False,
    workers: Workers = 1,
    devices: Devices = 1,
    nodes: Nodes = 1,
) -> None:
    """Adapt a gaze model to your camera with a few labels. A model that is no better is not written."""
    from eyeline.datasets.opening import Reading
    from eyeline.io.model_directory import DEFAULT_MODEL
    from eyeline.learning import adapt as adapting
    from eyeline.learning.fitting import Hardware

    plan = adapting.Plan(
        model or DEFAULT_MODEL,
        method,
        fraction,
        steps,
        batch_frames,
        learning_rate,
        contrastive_weight,
        seed,
        hold_out == "people",
    )
    hardware, reading = Hardware(workers, devices, nodes), Reading(camera, fov, openpifpaf)
    if outcome := adapting.adapt(data, output, plan, hardware, reading, terminal.progress):
        print(f"Learnt from {outcome.learnt_from} labels, and held out {outcome.held_out} by {outcome.held_out_by}.")
        if method == "gcda":
            print(
                "Positives for each anchor: {:.1f}, {:.1f} of them from other clips.".format(
                    *outcome.positives_per_anchor
                )
            )
        print(f"Held-out error: {outcome.before_deg:.1f}° before, {outcome.after_deg:.1f}° after.")
        print(f"Wrote {output}, with a median cone of {outcome.cone_deg:.1f}°.")


def reproduce(
    table: Annotated[Literal["table1", "table2", "table3"], Argument(help="A table of the UAGE paper.")],
    gafa: Annotated[Path, Option(metavar="DIR")],
    gaze360: Annotated[Path | None, Option(metavar="DIR", help="For table2 and table3.")] = None,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the models and tables.")] = Path(
        "reproduced"
    ),
    steps: Annotated[int, Option(min=1, help="Of training on GAFA.")] = 20_000,
    adapt_steps: Annotated[int, Option(min=1, help="Of adapting to Gaze360.")] = 3000,
    batch_frames: BatchFrames = 224,
    seed: Seed = 0,
    openpifpaf: options.OpenPifPaf = False,
    workers: Workers = 1,
) -> None:
    """Train, adapt and score the `paper` preset, and print the result below the paper's own table."""
    from eyeline.datasets.opening import Reading
    from eyeline.learning.fitting import Hardware
    from eyeline.learning.reproducing import Budget, Experiments

    budget, reading = Budget(steps, adapt_steps, batch_frames, seed), Reading(openpifpaf=openpifpaf)
    rows = Experiments(gafa, gaze360, output, budget, Hardware(workers), reading, terminal.progress).table(table).rows()
    terminal.print_table(rows)
