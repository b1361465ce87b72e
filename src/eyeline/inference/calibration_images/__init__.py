"""Rendered pictures that show how large activations get. `python -m eyeline.learning.sampling` makes them."""

from pathlib import Path

import numpy as np
import PIL.Image

from eyeline.geometry.arrays import Image

FOLDER = Path(__file__).parent


def sample_tiles(name: str, width: int, height: int) -> Image:
    """Return (count, height, width, 3) from a sheet that holds them in a column."""
    return np.array(PIL.Image.open(FOLDER / f"{name}.jpg")).reshape(-1, height, width, 3)
