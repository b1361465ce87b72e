"""Adaptation and ablations: python benchmarks/adaptation.py pointing04|domains|ablations --work DIR.

Every run's result is kept in DIR, so a stopped benchmark goes on. The rendered ones need the crops and the source model
that docs/figures.md says how to make.
"""

import argparse
import json
import shutil
from dataclasses import replace
from functools import cache
from pathlib import Path

import lightning
import numpy as np
from accuracy import SHARED
from metrics import read_csv

from eyeline.datasets.opening import Reading, fill, fill_found, open_dataset, quietly
from eyeline.datasets.splits import Split, split
from eyeline.io.csv_dialect import write_rows
from eyeline.io.model_directory import ABLATIONS, DEFAULT_MODEL
from eyeline.learning import train
from eyeline.learning.adapt import Plan, adapt_to
from eyeline.learning.export import load_network, save_network
from eyeline.learning.fitting import Hardware
from eyeline.learning.material import gather
from eyeline.learning.module import GazeTraining
from eyeline.learning.network import UAGE
from eyeline.learning.samples import Augmented
from eyeline.workflows.answering import answer

METHODS = {"finetune": "Plain fine-tuning", "augmented": "With GCDA's augmentations", "gcda": "GCDA"}
RATES, SEEDS, FRACTION = (1e-4, 3e-4, 1e-3), (0, 1, 2), 0.1
ALONE = Hardware(workers=0)
FUSION = train.Recipe(steps=400, batch_frames=128, learning_rate=2e-3, freeze_backbones=True)
ABLATED_PLAN = Plan(steps=60, learning_rate=3e-4)


class Domain:
    """People are dealt by their number into those to adapt on, to tune on and to test on."""

    def __init__(self, path, parts):
        self._data = open_dataset(path, Reading())
        self._clips = {
            name: [c for c in self._data.clips if int(c.person) % 2**32 in who] for name, who in parts.items()
        }
        self.few, self.whole = cache(self._few), cache(lambda part: fill(self._data, self._clips[part]))

    def _few(self, part, seed):
        chosen = split(self._clips[part], FRACTION, seed, part)
        return Split(*(fill_found(self._data, clips, part) for clips in (chosen.training, chosen.held_out)), chosen.by)


def remembered(path, compute):
    if not path.exists():
        path.write_text(json.dumps(compute()))
    return json.loads(path.read_text())


def scored(model, clips):
    answers = answer(clips, model)
    errors, cones = answers.errors_deg[answers.answered], answers.cones_deg[answers.answered]
    return {"error": errors.mean(), "inside": np.mean(errors <= cones), "answered": answers.answered.mean()}


def adapted(work, name, plan, few, test):
    """`few` and `test` give their clips only when called, as a remembered run needs neither."""

    def run():
        shutil.rmtree(work / name, ignore_errors=True)
        outcome = adapt_to(few(), work / name, plan, ALONE, name, keep_worse=True)
        return scored(work / name, test()) | {"positives": outcome.positives_per_anchor, "labels": outcome.learnt_from}

    return remembered(work / f"{name}.json", run)


def spread(results, key="error", form="{:.1f} ± {:.1f}°"):
    values = [result[key] for result in results]
    return form.format(np.mean(values), np.std(values, ddof=1))


def compare(work, name, domain, model):
    """Each method gets the same steps, and the best of the same learning rates on the tuning people."""
    plain = remembered(work / f"{name}-none.json", lambda: scored(model, domain.whole("test")))
    print("| Method | Tuning errors | Rate | Error | Inside the cone |\n|---|---|---|---|---|")
    print(f"| No adaptation | | | {plain['error']:.1f}° | {plain['inside']:.0%} |")
    for method, title in METHODS.items():

        def run(part, test, rate, seed, method=method):
            plan = Plan(model, method, learning_rate=rate, seed=seed)
            few, clips = (lambda: domain.few(part, seed)), (lambda: domain.whole(test))
            return adapted(work, f"{name}-{method}-{test}-{rate}-{seed}", plan, few, clips)

        tuning = [run("adapt for tuning", "tune", rate, 0)["error"] for rate in RATES]
        results = [run("adapt", "test", rate := RATES[np.argmin(tuning)], seed) for seed in SEEDS]
        tried = ", ".join(f"{error:.1f}" for error in tuning)
        print(f"| {title} | {tried} | {rate} | {spread(results)} | {spread(results, 'inside', '{:.0%}')} |", flush=True)
    every, others = np.mean([result["positives"] for result in results], axis=0)
    print(f"\nPositives per anchor: {every:.1f}, {others:.1f} from other clips. Labels: {results[0]['labels']}.")


def pointing04(work):
    folder, columns = SHARED / "data/pointing04", ("gaze_x", "gaze_y", "gaze_z", "person")
    rows = [[folder.resolve() / row["file"], *map(row.get, columns)] for row in read_csv(folder / "labels.csv")]
    write_rows(
        work / "pointing04.csv", [["file", *columns], *([file, *map(float, gaze), n] for file, *gaze, n in rows)]
    )
    parts = {"adapt": range(1, 8), "test": range(8, 11), "adapt for tuning": range(1, 7), "tune": [7]}
    compare(work, "pointing04", Domain(work / "pointing04.csv", parts), DEFAULT_MODEL)


def eye_level(work):
    parts = {"adapt": range(270), "adapt for tuning": range(270), "tune": range(270, 300), "test": range(300, 350)}
    return Domain(work / "eye-level", parts)


def domains(work):
    compare(work, "domains", eye_level(work), work / "source")


def ablations(work):
    """All rows share the source model's backbones. What follows them is trained afresh for each row and seed."""
    target, source = eye_level(work), load_network(work / "source")
    within = Domain(work / "ceiling", {"test": range(50)})  # those whom `train` holds out

    @cache
    def features():
        material, module = gather([work / "ceiling"], Reading(), 0), GazeTraining(source, 0, 1, freeze_backbones=True)
        parts = (
            Augmented(clips, material.backdrops, source.config, False)
            for clips in (material.training, material.validation[:20])
        )
        return [train.encoded(part, module, FUSION, ALONE, quietly) for part in parts]

    def fused(folder, ablation, seed):
        shutil.rmtree(folder, ignore_errors=True)
        samples = features()
        lightning.seed_everything(seed, verbose=False)
        network = UAGE(source.config.model_copy(update={"without": ABLATIONS.get(ablation, ())}))
        network.frame, network.eyes = source.frame, source.eyes
        module = GazeTraining(network, FUSION.learning_rate, FUSION.steps, freeze_backbones=True)
        train.learn(module, *samples, folder, replace(FUSION, seed=seed), ALONE, folder)
        save_network(network, folder)
        return {
            "within": scored(folder, within.whole("test"))["error"],
            "across": scored(folder, target.whole("test"))["error"],
        }

    print("| Network | Ceiling | Eye level | Eye level after GCDA |\n|---|---|---|---|")
    for ablation in ("whole", *ABLATIONS):
        results = []
        for seed in SEEDS:
            folder, few = work / f"{ablation}-{seed}", lambda seed=seed: target.few("adapt", seed)
            result = remembered(folder.with_suffix(".json"), lambda f=folder, a=ablation, s=seed: fused(f, a, s))
            plan = replace(ABLATED_PLAN, model=folder, seed=seed)
            results.append(result | adapted(work, f"{folder.name}-gcda", plan, few, lambda: target.whole("test")))
        print(
            f"| {ablation} |",
            " | ".join(spread(results, key) for key in ("within", "across", "error")),
            "|",
            flush=True,
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=("pointing04", "domains", "ablations"))
    parser.add_argument("--work", type=Path, required=True)
    options = parser.parse_args()
    options.work.mkdir(parents=True, exist_ok=True)
    globals()[options.name](options.work)
