"""Making the pictures that networks are quantised by: python -m eyeline.learning.sampling CROPS."""

from pathlib import Path

import numpy as np
import PIL.Image
import typer

from eyeline.datasets.compositing import over, random_backdrop
from eyeline.datasets.rendered import Rendered, crop_files
from eyeline.geometry.arrays import Image
from eyeline.inference.calibration_images import FOLDER
from eyeline.io.clip_file import decode_patch
from eyeline.io.model_directory import PRESETS
from eyeline.learning.augment import Augmenter

CROPS, SCENE_PX, PEOPLE = 96, (384, 256), (1, 2, 3, 5, 8, 12)


def main(crops: Path) -> None:
    data, rng = Rendered(crops), np.random.default_rng(0)
    renders, backdrops = data.renders(crop_files(crops)[0].name), [*data.backdrops.values()]
    augment = Augmenter(PRESETS["default"], backdrops, rng)
    samples = [augment(renders[index]) for index in rng.choice(len(renders), CROPS)]
    scenes = [random_backdrop(backdrops, *SCENE_PX, rng).copy() for _ in PEOPLE]
    for scene, count in zip(scenes, PEOPLE, strict=True):
        for index in rng.choice(len(renders), count):
            _paste(scene, decode_patch(renders[index][0][0].body_png), rng)
    sheets = {
        "heads": [s["head_crop"][0] for s in samples],
        "bodies": [s["body_crop"][0] for s in samples],
        "scenes": scenes,
    }
    for name, tiles in sheets.items():
        PIL.Image.fromarray(np.vstack(tiles)).save(FOLDER / f"{name}.jpg", quality=90)


def _paste(scene: Image, cutout: Image, rng: np.random.Generator) -> None:
    top, left = rng.integers(np.subtract(scene.shape[:2], cutout.shape[:2]))
    region = scene[top : top + cutout.shape[0], left : left + cutout.shape[1]]
    region[:] = over(cutout, region.copy())


if __name__ == "__main__":
    typer.run(main)
