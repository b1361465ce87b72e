import csv
import json
import math
import os
import subprocess
import sys

import numpy as np
import PIL.Image
import pytest
import torch
from typer.testing import CliRunner

import eyeline
from eyeline.cli import app
from eyeline.datasets.clips import Clip
from eyeline.datasets.opening import Reading
from eyeline.geometry.directions import angle_deg, from_yaw_pitch
from eyeline.io.model_directory import ABLATIONS, DEFAULT_MODEL, PRESETS, read_config
from eyeline.learning import adapt, losses, train
from eyeline.learning.batches import Pairs
from eyeline.learning.fitting import Hardware
from eyeline.learning.gcda import Adaptation
from eyeline.workflows import evaluating
from eyeline.workflows.answering import Answers

QUICK = adapt.Plan(steps=12, batch_frames=28, learning_rate=1e-3)
IN_PROCESS = Hardware(workers=0)


def test_equation_4():
    gazes = torch.tensor(from_yaw_pitch(np.array([[0, 0], [8, 0], [16, 0], [0, 8.2]]))) * torch.tensor(
        [[1], [2], [3], [4]]
    )
    assert [row.nonzero().flatten().tolist() for row in losses.positive_pairs(gazes)] == [[1], [0, 2], [1], []]


def test_equations_5_and_6():
    embeddings = torch.tensor([[2.0, 0], [0, 3], [-1, 0], [1, 0]])
    positives = torch.tensor([[0, 1, 0, 1], [1, 0, 0, 0], [0, 0, 0, 0], [1, 0, 0, 0]]).bool()
    # At a temperature of 0.5, the first's similarities to the others are 0, -2 and 2; the second's are all 0.
    total = math.log(1 + math.exp(-2) + math.exp(2))
    expected = [((total - 0) + (total - 2)) / 2, math.log(3), 0, total - 2]
    assert losses.contrastive_loss(embeddings, positives, 0.5).tolist() == pytest.approx(expected)
    assert losses.adaptation_loss(torch.tensor(2.0), torch.tensor(3.0), 0.1, 4) == pytest.approx(8.3)


@pytest.fixture(scope="module")
def skyward(room, tmp_path_factory):
    """Three people who, by their labels, all look straight up. It is quickly learnt, and holds for one held out."""
    labels = room.write_labels(tmp_path_factory.mktemp("skyward") / "labels.csv", "123", range(14))
    lines = labels.read_text().splitlines()
    labels.write_text("\n".join([lines[0], *(line.rsplit(",", 3)[0] + ",0,-1,0" for line in lines[1:])]))
    return labels.parent


@pytest.fixture(scope="module")
def adapted(skyward, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapted")
    (folder / "checkpoints").mkdir()
    (folder / "checkpoints/latest.ckpt").write_text("the user's")
    return folder, adapt.adapt(skyward, folder, QUICK, IN_PROCESS)


def test_two_views_differ_in_their_pixels_and_share_their_label(room, tmp_path):
    room.write_labels(tmp_path / "labels.csv", "123", range(14))
    batches = Pairs(adapt.prepare(tmp_path, QUICK, Reading()).training, read_config(DEFAULT_MODEL), 28, 0, False)
    for batch in map(batches.__getitem__, range(4)):
        assert angle_deg(batch["gaze"][::2].numpy(), batch["gaze"][1::2].numpy()).max() < 1.5
        assert all((first != second).any() for first, second in batch["head_crop"].unflatten(0, (-1, 2)))


def test_adapting_lowers_the_error_and_its_model_tracks(adapted, room):
    folder, outcome = adapted
    assert (outcome.learnt_from, outcome.held_out, outcome.held_out_by) == (28, 14, "person")
    assert outcome.after_deg < outcome.before_deg - 10
    assert outcome.positives_per_anchor[0] > outcome.positives_per_anchor[1] > 0
    assert read_config(folder).cone_scale != read_config(DEFAULT_MODEL).cone_scale
    before, after = (next(eyeline.track(room.video, model=model, end_s=0.01)).people for model in (None, folder))
    assert len(before) == len(after) >= 4
    # The projection heads and the teacher stay behind, so it runs as fast.
    assert (folder / "frame.onnx").stat().st_size == pytest.approx((DEFAULT_MODEL / "frame.onnx").stat().st_size, 0.01)


def test_adapt_keeps_user_files_in_its_output_directory(adapted):
    assert (adapted[0] / "checkpoints/latest.ckpt").read_text() == "the user's"


def test_a_worse_model_is_not_written(skyward, tmp_path, monkeypatch):
    gaze_loss = Adaptation.gaze_loss
    monkeypatch.setattr(Adaptation, "gaze_loss", lambda self, batch: gaze_loss(self, batch | {"gaze": -batch["gaze"]}))
    with pytest.raises(eyeline.EyelineError, match="no model was written"):
        adapt.adapt(skyward, tmp_path, adapt.Plan(method="finetune", steps=4, batch_frames=14), IN_PROCESS)
    assert [path.name for path in tmp_path.iterdir()] == ["curves"]


def test_an_existing_model_is_never_touched(adapted, skyward):
    with pytest.raises(eyeline.EyelineError, match="holds a model already"):
        adapt.adapt(skyward, adapted[0], QUICK)


def test_the_cone_allows_for_how_few_errors_were_seen():
    def factor(count):
        gazes = from_yaw_pitch(np.column_stack([np.arange(1, count + 1), np.zeros(count)]))
        return adapt.cone_factor(Answers([], np.array([0, 0, -1]), gazes, np.full(count, 10.0), {}))

    assert [factor(5), factor(19), factor(99)] == pytest.approx([0.5, 1.8, 9.0])


def test_two_processes_gather_their_pairs(skyward, tmp_path):
    """Every label is the same, so an anchor's positives are all the other frames of both processes."""
    options = ["--steps", "8", "--batch-frames", "8", "--learning-rate", "0.001", "--workers", "0", "--devices", "2"]
    loopback = {"MASTER_ADDR": "127.0.0.1", "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    command = [sys.executable, "-m", "eyeline", "adapt", skyward, "-o", tmp_path / "two", *options]
    environment = os.environ | loopback | {"OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    environment |= {"SLURM_NTASKS": "1", "SLURM_PROCID": "0", "SLURM_JOB_NAME": "adapt"}  # A job of one task.
    printed = subprocess.run(command, env=environment, capture_output=True, text=True, check=True, timeout=300).stdout
    assert printed.count("Wrote") == 1
    alone = adapt.adapt(skyward, tmp_path / "one", adapt.Plan(steps=8, batch_frames=8, learning_rate=1e-3), IN_PROCESS)
    assert float(printed.split("anchor: ")[1].split(",")[0]) > 1.3 * alone.positives_per_anchor[0]


@pytest.mark.parametrize("ablation", ABLATIONS)
def test_an_ablation_ignores_what_it_does_without(ablation):
    from eyeline.learning.export import temporal_shapes

    network = train.starting_network(train.Recipe(start_from=DEFAULT_MODEL, ablation=ablation)).eval()
    inputs = {name: torch.ones(1, 3, *shape) for name, shape in temporal_shapes(network).items()}
    names = {"head": "head", "body": "body", "pose": "keypoints", "velocity": "velocity", "cvae": "noise"}
    gaze = network.temporal(*inputs.values())[0]
    for component, name in names.items():
        other = network.temporal(*(inputs | {name: 2 * inputs[name]}).values())[0]
        assert torch.equal(gaze, other) == (component in ABLATIONS[ablation])


def test_training_on_real_data_without_a_cvae(gafa, tmp_path):
    recipe = train.Recipe(steps=2, batch_frames=14, ablation="no-cvae", start_from=DEFAULT_MODEL)
    assert train.train([gafa], tmp_path, recipe, IN_PROCESS)
    assert read_config(tmp_path).training_data.endswith("2 steps on 70 labelled frames")
    assert eyeline.evaluate(gafa, tmp_path).sides["Model"]["All"].answered == 70
    with pytest.raises(eyeline.EyelineError, match="takes no z"):
        eyeline.evaluate(gafa, tmp_path, z_seed=0)


def test_scores_that_can_be_checked_on_paper():
    truth = np.array([[0.6, 0, -0.8], [0, 0.6, 0.8], [0, 1, 0]])
    gazes = np.array([[0, 0.6, -0.8], [0, 1, 0], [np.nan] * 3])
    clips = [Clip("a", [0], gaze[None], scene=scene) for gaze, scene in zip(truth, "xyy", strict=True)]
    answers = Answers([(clip, 0) for clip in clips], truth, gazes, np.array([60, 50, np.nan]), {})
    result = evaluating.score(answers, clips, type("Data", (), {"clips": clips}))
    first, second = math.degrees(math.acos(0.64)), math.degrees(math.acos(0.6))
    assert {side: tuple(vars(score).values()) for side, score in result.sides["Model"].items()} == {
        "Front": pytest.approx((2, 1, first, 90, 1)),
        "Back": pytest.approx((1, 1, second, 0, 0)),
        "All": pytest.approx((3, 2, (first + second) / 2, 45, 0.5)),
    }
    assert result.scenes["Fixed bias"]["y"].error_3d_deg == pytest.approx(angle_deg(truth.sum(axis=0), truth[1]))


def test_evaluate_prints_draws_and_writes(adapted, skyward, tmp_path):
    files = {
        option: tmp_path / name for option, name in (("json", "a.json"), ("pictures", "a.jpg"), ("features", "a.png"))
    }
    command = ["evaluate", str(skyward), f"--model={adapted[0]}", *(f"--{key}={path}" for key, path in files.items())]
    printed = CliRunner().invoke(app, command, catch_exceptions=False).stdout
    figures = json.loads(files["json"].read_text())["methods"]
    assert f"{figures['Model']['sides']['All']['error_3d_deg']:.1f}/" in printed
    assert figures["Fixed bias"]["sides"]["All"]["error_3d_deg"] == 0
    assert [PIL.Image.open(files[name]).width for name in ("pictures", "features")] == [1302, 1120]
    assert "exists already" in str(CliRunner().invoke(app, command).exception)


def test_z_is_sampled_from_a_seed(adapted, gafa, room):
    first, again, other = (eyeline.evaluate(gafa, adapted[0], z_seed=seed, fraction=0.2).sides for seed in (1, 1, 2))
    assert first == again != other
    for person in next(eyeline.track(room.video, end_s=0.01, gaze_samples=50)).people:
        assert person.gaze_samples.shape == (50, 3)
        assert 0.1 < np.median(angle_deg(person.gaze_samples, person.gaze)) < person.cone_deg


def test_reproduce_puts_measured_rows_below_the_quoted_ones(gafa, gaze360, tmp_path, monkeypatch):
    # `test_training` runs this preset at its full size.
    small_sizes = {
        "head_px": 32,
        "body_px": (32, 48),
        "head_blocks": (1, 1),
        "body_blocks": (1, 1),
        "pose_channels": (8,),
    }
    monkeypatch.setitem(PRESETS, "paper", PRESETS["paper"].model_copy(update=small_sizes))
    sizes = ["--steps", "1", "--adapt-steps", "1", "--batch-frames", "2", "--workers", "0"]
    for table in ("table1", "table2"):
        command = ["reproduce", table, f"--gafa={gafa}", f"--gaze360={gaze360}", f"--output={tmp_path}", *sizes]
        CliRunner().invoke(app, command, catch_exceptions=False)
    first, second = (list(csv.DictReader((tmp_path / f"table{n}.csv").read_text().splitlines())) for n in (1, 2))
    assert [row["Method"] for row in first if row["Source"] == "measured"] == ["Random", "Fixed bias", "UAGE"]
    assert [row["All"] for row in second[:4]] == ["81.8/84.6", "57.7/68.9", "25.0/33.1", "21.5/26.7"]
    assert all(0 < float(row["All"].split("/")[0]) < 180 for row in second[4:8])
    assert "Augmented fine-tune" in [row["Method"] for row in second[4:8]]
    assert read_config(tmp_path / "uage-gcda").preset == "paper"
