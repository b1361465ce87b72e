"""Where batches get their samples: from renders, from real pictures, or from features encoded earlier."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from eyeline.datasets.clips import Clip
from eyeline.datasets.rendered import Render
from eyeline.geometry.arrays import Flags, Image
from eyeline.io.model_directory import ModelConfig
from eyeline.learning.augment import Augmenter, Sample
from eyeline.learning.views import Change, Opened, random_twist

Pick = tuple[int, slice]
"""A clip's number, and some of its frames."""


class Samples(Protocol):
    labelled: Sequence[Flags]
    """For each frame of each clip."""

    def take(self, picks: Sequence[Pick], rng: np.random.Generator) -> list[Sample]: ...


class Augmented:
    """Samples made afresh from pictures. Real ones are left as they are unless `change_real`."""

    def __init__(
        self, clips: Sequence[Clip | Render], backdrops: Sequence[Image], config: ModelConfig, change_real: bool
    ) -> None:
        self._clips, self._backdrops, self._config, self._change_real = clips, backdrops, config, change_real
        self.labelled: Sequence[Flags] = [
            clip.labelled if isinstance(clip, Clip) else np.ones(len(clip), bool) for clip in clips
        ]

    def take(self, picks: Sequence[Pick], rng: np.random.Generator) -> list[Sample]:
        augment = Augmenter(self._config, self._backdrops, rng)

        def sample(clip: Clip | Render, frames: slice) -> Sample:
            if not isinstance(clip, Clip):
                return augment(clip[frames])
            changes = (random_twist(rng), Change.random(rng)) if self._change_real else (None, None)
            return Opened(clip, frames).view(self._config, *changes)

        return [sample(self._clips[index], frames) for index, frames in picks]


class Encoded:
    """Samples whose crops have been through the backbones already."""

    def __init__(self, samples: list[Sample]) -> None:
        self._samples = samples
        self.labelled: Sequence[Flags] = [sample["labelled"] > 0 for sample in samples]

    def take(self, picks: Sequence[Pick], rng: np.random.Generator) -> list[Sample]:
        return [{name: rows[frames] for name, rows in self._samples[index].items()} for index, frames in picks]
