"""The clips of some data sets, split for a training run."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from eyeline.datasets.clips import Clip
from eyeline.datasets.opening import Progress, Reading, fill_found, open_dataset, quietly
from eyeline.datasets.rendered import Render, Rendered
from eyeline.datasets.splits import split
from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Image

VALIDATION_SHARE, MOST_VALIDATION_PEOPLE = 0.1, 150
"""Of rendered people."""


@dataclass
class Material:
    training: list[Clip | Render] = field(default_factory=list)
    validation: list[Clip | Render] = field(default_factory=list)
    backdrops: list[Image] = field(default_factory=list)

    @property
    def has_real(self) -> bool:
        return any(isinstance(clip, Clip) for clip in self.training)

    def describe(self) -> str:
        clips = self.training + self.validation
        rendered = sum(len(clip) for clip in clips if not isinstance(clip, Clip))
        real = sum(int(clip.labelled.sum()) for clip in clips if isinstance(clip, Clip))
        return " and ".join(
            f"{count} {kind} frames" for count, kind in ((rendered, "rendered"), (real, "labelled")) if count
        )


def gather(paths: Sequence[Path], reading: Reading, seed: int, progress: Progress = quietly) -> Material:
    material, renders, backdrops = Material(), list[Render](), dict[str, Image]()
    for path, data in [(path, open_dataset(path, reading)) for path in paths]:
        if isinstance(data, Rendered):
            names = list(dict.fromkeys(clip.recording for clip in data.clips))
            renders += [render for name in progress(names, "Finding poses") for render in data.renders(name)]
            backdrops |= data.backdrops
        else:
            parts = split(data.clips, 1.0, seed, path)
            material.training += fill_found(data, parts.training, path, progress)
            material.validation += fill_found(data, parts.held_out, path, progress)
    held_out = _held_out_people(renders) if renders else set()
    for render in renders:
        (material.validation if render[0][0].person in held_out else material.training).append(render)
    material.backdrops += backdrops.values()
    return material


def _held_out_people(renders: Sequence[Render]) -> set[int]:
    """Return the first few people of each seed, so that they stay the same from one stage of training to the next."""
    people = sorted({render[0][0].person for render in renders}, key=lambda person: (person % 2**32, person))
    if len(people) < 2:
        raise EyelineError("training needs clips of at least two people, as one is held out")
    return set(people[: min(max(round(VALIDATION_SHARE * len(people)), 1), MOST_VALIDATION_PEOPLE)])
