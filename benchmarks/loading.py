"""Whether data loading holds training back: python benchmarks/loading.py DATA."""

import sys
import tempfile
import time
from pathlib import Path

from eyeline.datasets.opening import Reading
from eyeline.learning.batches import Batches
from eyeline.learning.fitting import Hardware, fit
from eyeline.learning.material import gather
from eyeline.learning.module import GazeTraining
from eyeline.learning.samples import Augmented
from eyeline.learning.train import Recipe, starting_network

SIZES = {"default": (80, 64), "paper": (10, 14)}
"""Steps, and frames in a batch. The first half of the steps is not timed: kernels are compiled then."""


class Timed(GazeTraining):
    def on_train_batch_end(self, *_):
        self.times_s.append(time.perf_counter())


class Ready(dict):
    """Batches made beforehand."""


def steps_per_s(preset, batches, workers):
    module = Timed(starting_network(Recipe(preset)), 1e-3, steps := SIZES[preset][0], freeze_backbones=False)
    module.times_s = []
    with tempfile.TemporaryDirectory() as scratch:
        fit(module, batches, batches, Path(scratch), None, Hardware(workers))
    return (steps - 1 - steps // 2) / (module.times_s[-1] - module.times_s[steps // 2])


if __name__ == "__main__":
    material, rates = gather([Path(sys.argv[1])], Reading(), 0), {}
    for preset, (steps, frames) in SIZES.items():
        config = starting_network(Recipe(preset)).config
        batches = Batches(Augmented(material.training, material.backdrops, config, True), 7, frames, 0, True)
        rates[preset] = (
            steps_per_s(preset, Ready({n: batches[n] for n in range(steps)}), 0),
            steps_per_s(preset, batches, 1),
        )
    for preset, (bare, loaded) in rates.items():
        print(f"{preset}: {loaded:.2f} steps/s with loading, {bare:.2f} without: {loaded / bare:.0%}")
