"""Rendered heads as photos, for the parts of `eyes` that are learnt."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from eyeline.datasets.compositing import CameraLook, over, random_backdrop
from eyeline.geometry.arrays import Image, Pixels
from eyeline.geometry.camera import project
from eyeline.geometry.directions import angle_deg
from eyeline.geometry.warp import transform, window_map
from eyeline.io.clip_file import decode_patch, read_clips

FRONTAL_DEG, KEPT_HEAD_PX = (0, 32), 135
HEADS_PX = (55, 200)


@dataclass(frozen=True)
class Portrait:
    person: int
    rgb: Image
    pupils: Pixels


def portraits(
    folders: Sequence[Path], rng: np.random.Generator, turns_deg: tuple[float, float] = FRONTAL_DEG
) -> Iterator[Portrait]:
    """Yield each large head that is turned this far, and its mirror image, each before another wall and camera."""
    for path in (path for folder in folders for path in sorted(folder.glob("[!.]*.parquet"))):
        for frame, *_ in read_clips(path):
            turn_deg = angle_deg(frame.facing, -frame.eyes[0])
            if not turns_deg[0] <= turn_deg <= turns_deg[1] or frame.head[2] < HEADS_PX[0]:
                continue
            side = round((frame.head_window[2] - frame.head_window[0]) * KEPT_HEAD_PX / frame.head[2])
            patch = cv2.resize(decode_patch(frame.head_png), (side, side))
            pupils = transform(
                np.linalg.inv(window_map(frame.head_window, side, side)), project(frame.eyes, frame.camera)
            )
            for _ in range(2):
                rgb = over(patch, random_backdrop((), side, side, rng))
                rgb = CameraLook.random(rng).apply(rgb, KEPT_HEAD_PX, rng.uniform(*HEADS_PX), rng)
                yield Portrait(frame.person, rgb, pupils)
                patch, pupils = cv2.flip(patch, 1), pupils[::-1] * (-1, 1) + (side - 1, 0)
