"""Which clips are learnt from, and which are held out. Neighbouring frames never land on both sides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np

from eyeline.datasets.clips import Clip
from eyeline.errors import EyelineError
from eyeline.video.image_file import is_image

HELD_OUT_SHARE, MOST_HELD_OUT = 0.2, 1000
"""Of people, recordings or stretches; and in clips."""
LEAST_GROUPS = 3
STRETCHES, GAP_SHARE = 10, 0.2
"""The data is cut into stretches as a last resort. This share of one is left unused beside each that is held out."""
LEAST_LABELS, LEAST_CLIPS = 20, 10


@dataclass(frozen=True)
class Split:
    training: list[Clip]
    held_out: list[Clip]
    by: str


def count_labels(clips: Sequence[Clip]) -> int:
    return sum(int(clip.labelled.sum()) for clip in clips)


def share_of(clips: Sequence[Clip], fraction: float, seed: int) -> list[Clip]:
    """Return a seeded share, in order. A smaller share is part of a larger one."""
    if not 0 < fraction <= 1:
        raise EyelineError(f"the fraction is {fraction:g}; it must be above 0 and at most 1")
    chosen = np.random.default_rng(seed).permutation(len(clips))[: max(round(fraction * len(clips)), 1)]
    return [clips[index] for index in sorted(chosen)]


def split(clips: Sequence[Clip], fraction: float, seed: int, name: object, by_person: bool = True) -> Split:
    """Take a share of the labels that may be learnt from, and hold some out. `name` is for messages."""
    official = [clip for clip in clips if clip.part == "validation"]
    usable = share_of([clip for clip in clips if clip.part in (None, "train")], fraction, seed)
    if official:
        share = share_of(official, min(fraction, MOST_HELD_OUT / len(official)), seed)
        return Split(usable, share, "the official split")
    if count_labels(usable) < LEAST_LABELS:
        raise EyelineError(
            f"{name} gives {count_labels(usable)} labels to learn from; it takes at least {LEAST_LABELS}"
        )
    rng = np.random.default_rng(seed)
    keys: dict[str, Callable[[Clip], str]] = {"person": lambda clip: clip.person * by_person, "recording": _shoot}
    for by, key in keys.items():
        groups = sorted({key(clip) for clip in usable})
        if len(groups) >= LEAST_GROUPS and all(groups):
            held = set(rng.permutation(groups)[: round(HELD_OUT_SHARE * len(groups))].tolist())
            training, held_out = ([clip for clip in usable if (key(clip) in held) == side] for side in (False, True))
            return Split(training, share_of(held_out, min(MOST_HELD_OUT / len(held_out), 1), seed), by)
    return _by_stretch(usable, rng, name)


def _shoot(clip: Clip) -> str:
    """Pictures in one folder may be neighbouring frames."""
    path = PurePath(clip.recording)
    return str(path.parent) if is_image(path) else clip.recording


def _by_stretch(clips: Sequence[Clip], rng: np.random.Generator, name: object) -> Split:
    """Clips that share frames, as those of two people may, count as one moment."""
    moments = np.cumsum([0, *map(_moves_on, clips, clips[1:], strict=False)])
    if (count := int(moments[-1]) + 1) < LEAST_CLIPS:
        raise EyelineError(f"{name} gives only {count} separate pictures or clips; it takes at least {LEAST_CLIPS}")
    stretches = rng.permutation(STRETCHES)[: round(HELD_OUT_SHARE * STRETCHES)]
    held = np.isin(np.arange(count) * STRETCHES // count, stretches)
    gap = max(round(GAP_SHARE * count / STRETCHES), 1)
    near = np.convolve(held, np.ones(2 * gap + 1), "same") > 0
    training, held_out = ([clips[row] for row in np.flatnonzero(side[moments]).tolist()] for side in (~near, held))
    return Split(training, held_out, "stretch")


def _moves_on(before: Clip, after: Clip) -> bool:
    return before.recording != after.recording or after.frames[0] > before.frames[len(before.frames) // 2]
