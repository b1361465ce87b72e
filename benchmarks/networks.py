"""Prints the milliseconds for one person's frame: of the `paper` preset in eager PyTorch, and of ours as it is run."""

import time

import numpy as np
import torch

from eyeline.gaze.estimator import BATCH, GazeEstimator
from eyeline.gaze.stream import ANSWERS_PER_WINDOW
from eyeline.io import model_directory
from eyeline.learning.export import temporal_shapes
from eyeline.learning.network import UAGE


def each_ms(work, frames):
    work()
    start = time.perf_counter()
    for _ in range(rounds := 10):
        work()
    return 1000 * (time.perf_counter() - start) / rounds / frames


def inputs_of(network):
    """Both get the same batch, and a window for every third frame."""
    config, rng = network.config, np.random.default_rng(0)
    sizes = (config.head_px, config.head_px), config.body_px[::-1], (2, *config.eye_px[::-1])
    crops = [rng.integers(256, size=(ANSWERS_PER_WINDOW, BATCH, *size, 3), dtype=np.uint8) for size in sizes]
    return crops, {
        name: rng.random((BATCH, config.frames, *shape), np.float32) for name, shape in temporal_shapes(network).items()
    }


def paper_ms():
    network = UAGE(model_directory.PRESETS["paper"]).eval()
    (heads, bodies, _), clip = inputs_of(network)

    @torch.inference_mode()
    def work():
        for head, body in zip(heads, bodies, strict=True):
            network.frame(torch.from_numpy(head), torch.from_numpy(body))
        network.temporal(*map(torch.from_numpy, clip.values()))

    return each_ms(work, ANSWERS_PER_WINDOW * BATCH)


def ours_ms():
    """With the eye branch."""
    estimator = GazeEstimator(model_directory.DEFAULT_MODEL, smooth=False)
    crops, clip = inputs_of(UAGE(estimator.config))

    def work():
        for head, body, eyes in zip(*crops, strict=True):
            estimator._head_encoder(head)
            estimator._body_encoder(body)
            estimator._eye_encoder(eyes)
        estimator._temporal(*(clip[name] for name in estimator._temporal.input_names))

    return each_ms(work, ANSWERS_PER_WINDOW * BATCH)


if __name__ == "__main__":
    ours = ours_ms()
    print(paper_ms(), ours, 0)
