"""Seeded batches of clips of one length. Batch number n is the same in every run."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import Dataset

from eyeline.datasets.clips import Clip
from eyeline.gaze.inputs import BODY, HEAD, VELOCITY
from eyeline.geometry.arrays import Directions, Flags, Indices
from eyeline.geometry.camera import unproject
from eyeline.geometry.directions import aim, to_virtual
from eyeline.io.model_directory import ModelConfig
from eyeline.learning.augment import Sample
from eyeline.learning.losses import SAME_GAZE
from eyeline.learning.samples import Augmented, Pick, Samples
from eyeline.learning.views import Change, Opened, random_twist

Batch = dict[str, Tensor]
DROPPED_SHARE = (0.06, 0.3, 0.25, 0.15, 0.2, 0.06)
"""For each of `BRANCHES`, the share of clips that must do without it."""
ENCODED_VIEWS = 2
"""How many augmented views of each clip are kept. Stills are plentiful, and get one."""
STILL_SHARE, WHOLE_SHARE = 0.3, 0.5
"""Of batches, where the data has clips. The rest have the lengths found at a track's ends."""
MOST_CANDIDATES = 2000
"""Among how many clips one with a like gaze is sought."""


class Batches(Dataset[Batch]):
    rank = 0
    """Processes that train together get different clips, but of the same length."""

    def __init__(self, samples: Samples, clip_frames: int, batch_frames: int, seed: int, drop_branches: bool) -> None:
        self._samples, self._batch_frames, self._seed, self._drop = samples, batch_frames, seed, drop_branches
        self._lengths = np.array([len(labelled) for labelled in samples.labelled])
        self._longest = min(clip_frames, int(self._lengths.max()))

    def __getitem__(self, number: int) -> Batch:
        rng = np.random.default_rng([self._seed, number])
        lengths = (1, self._longest, int(rng.integers(1, self._longest + 1)))
        length = int(rng.choice(lengths, p=(STILL_SHARE, WHOLE_SHARE, 1 - STILL_SHARE - WHOLE_SHARE)))
        rng = rng.spawn(self.rank + 1)[-1]
        samples = self._draw(np.flatnonzero(self._lengths >= length), length, rng)
        batch = stack(samples)
        batch["present"][..., VELOCITY] = length > 1
        if self._drop:
            batch["present"] *= _kept_branches(len(samples), rng)[:, None]
        return batch

    def _draw(self, clips: Indices, length: int, rng: np.random.Generator) -> list[Sample]:
        chosen = rng.choice(clips, max(self._batch_frames // length, 2))
        return self._samples.take([self._pick(clip, length, rng) for clip in chosen], rng)

    def _pick(self, clip: int, length: int, rng: np.random.Generator) -> Pick:
        """Return frames among which one has a label."""
        labelled: Flags = self._samples.labelled[clip]
        start = int(rng.choice(np.flatnonzero(np.convolve(labelled, np.ones(length), "valid"))))
        return clip, slice(start, start + length)


class Pairs(Batches):
    """Algorithm 1's batches: samples 2k and 2k + 1 are two views of one clip.

    Gazes within 8 degrees of each other are rare by chance, so each clip drawn brings along one with a like gaze.
    """

    def __init__(
        self, clips: Sequence[Clip], config: ModelConfig, batch_frames: int, seed: int, drop_branches: bool
    ) -> None:
        super().__init__(Augmented(clips, (), config, False), config.frames, batch_frames, seed, drop_branches)
        self._clips, self._config = clips, config
        self._gazes = np.stack([_seen_gaze(clip, config) for clip in clips])

    def _draw(self, clips: Indices, length: int, rng: np.random.Generator) -> list[Sample]:
        samples = []
        for first in rng.choice(clips, max(round(self._batch_frames / length / 4), 1)):
            twist = random_twist(rng)
            for clip in (first, self._like(first, clips, rng)):
                opened = Opened(self._clips[clip], self._pick(clip, length, rng)[1])
                samples += [opened.view(self._config, twist, Change.random(rng)) for _ in range(2)]
        return samples

    def _like(self, first: int, clips: Indices, rng: np.random.Generator) -> int:
        """Return another clip with the same gaze or, if there is none, any clip."""
        candidates = rng.choice(clips, min(len(clips), MOST_CANDIDATES), replace=False)
        alike = (self._gazes[candidates] @ self._gazes[first] > SAME_GAZE) & (candidates != first)
        return int(candidates[alike.argmax()])


class Sweep(Dataset[Batch]):
    """Every clip whole, a few times over, to be encoded once and for all by frozen backbones."""

    def __init__(self, samples: Samples, batch_frames: int, seed: int) -> None:
        self._samples, self._seed, self._groups = samples, seed, []
        rng, lengths = np.random.default_rng(seed), np.array([len(labelled) for labelled in samples.labelled])
        for length in np.unique(lengths):
            clips = np.tile(np.flatnonzero(lengths == length), ENCODED_VIEWS if length > 1 else 1)
            self._groups += np.array_split(rng.permutation(clips), -(-len(clips) // max(batch_frames // length, 1)))

    def __len__(self) -> int:
        return len(self._groups)

    def __getitem__(self, number: int) -> Batch:
        picks = [(clip, slice(None)) for clip in self._groups[number]]
        return stack(self._samples.take(picks, np.random.default_rng([self._seed, number, 1])))


def unstack(batch: Batch) -> list[Sample]:
    # A loader's shared memory must be let go, hence the copy.
    arrays = {name: rows.cpu().numpy().copy() for name, rows in batch.items()}
    return [{name: rows[index] for name, rows in arrays.items()} for index in range(len(arrays["gaze"]))]


def stack(samples: list[Sample]) -> Batch:
    return {name: torch.from_numpy(np.stack([sample[name] for sample in samples])) for name in samples[0]}


def _seen_gaze(clip: Clip, config: ModelConfig) -> Directions:
    """Return the middle label, in the frame that the network answers in."""
    labelled = np.flatnonzero(clip.labelled)
    gaze, example = clip.gazes[middle := labelled[len(labelled) // 2]], clip.examples[middle]
    axis = unproject(example.sighting.head[:2], example.camera)
    return to_virtual(gaze, aim(axis)) if config.crops == "virtual" else gaze


def _kept_branches(clips: int, rng: np.random.Generator) -> Tensor:
    """Drop nearly the same number each time: the backbones' kernels are compiled for each batch size."""
    counts = (np.array(DROPPED_SHARE) * clips + rng.random(len(DROPPED_SHARE))).astype(int)
    ranks = np.stack([rng.permutation(clips) for _ in counts], axis=1)
    ranks[:, BODY] = clips - 1 - ranks[:, HEAD]  # never both pictures
    return torch.from_numpy(ranks >= counts)
