"""A folder of training clips, rendered file by file so that a stopped run goes on where it was."""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import cache
from multiprocessing import get_context
from pathlib import Path

import cv2
import PIL.Image
from threadpoolctl import threadpool_limits

from eyeline.errors import EyelineError
from eyeline.io.clip_file import BACKDROPS, write_clips
from eyeline.simulation.assets import Assets
from eyeline.simulation.crops import View, person_clips
from eyeline.simulation.lighting import backdrop
from eyeline.simulation.renderer import Renderer
from eyeline.utils.files import write_atomically

PEOPLE_PER_FILE, MOST_FRAMES = 25, 32


@dataclass(frozen=True)
class Batch:
    assets: Path
    folder: Path
    seed: int
    people: range
    clips: int
    frames: int
    view: View

    @property
    def path(self) -> Path:
        people = f"{self.people.start:06}-{self.people.stop - 1:06}"
        view = "" if self.view == "mixed" else f"-{self.view}"
        return self.folder / f"seed{self.seed}-people{people}-{self.clips}x{self.frames}{view}.parquet"


def render_dataset(
    assets: Path, folder: Path, seed: int, people: int, clips: int, frames: int, view: View, workers: int
) -> Iterator[int]:
    """Render `clips` clips of `frames` frames for each person. Yields the number of people in each file."""
    if frames > MOST_FRAMES:
        raise EyelineError(f"a training clip has at most {MOST_FRAMES} frames; for a long recording, use --scene")
    panoramas = Assets(assets).panoramas
    (folder / BACKDROPS).mkdir(parents=True, exist_ok=True)
    for panorama in panoramas:
        if not (path := folder / BACKDROPS / f"{panorama.stem}.jpg").exists():
            with write_atomically(path) as temporary:
                PIL.Image.fromarray(backdrop(panorama)).save(temporary, quality=95)
    batches = [
        Batch(assets, folder, seed, range(first, min(first + PEOPLE_PER_FILE, people)), clips, frames, view)
        for first in range(0, people, PEOPLE_PER_FILE)
    ]
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        yield from pool.map(_render, batches)


@cache
def _studio(assets: Path) -> tuple[Assets, Renderer]:
    cv2.setNumThreads(1)
    threadpool_limits(1)
    return Assets(assets), Renderer(shadow_size=384)


def _render(batch: Batch) -> int:
    if not batch.path.exists():
        assets, renderer = _studio(batch.assets)
        frames = [
            frame
            for person in batch.people
            for frame in person_clips(assets, renderer, batch.seed, person, batch.clips, batch.frames, batch.view)
        ]
        write_clips(batch.path, frames)
    return len(batch.people)
