"""Names for the arrays that pass through Eyeline."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Indices = NDArray[np.integer[Any]]
type Flags = NDArray[np.bool_]
type Image = NDArray[Any]
"""Rows, columns and channels; 8-bit RGB unless stated."""
type Pixels = Floats
"""(..., 2): u to the right and v down, with the first pixel's centre at (0, 0)."""
type Points = Floats
"""(..., 3), in metres."""
type Directions = Floats
"""(..., 3) unit vectors."""
type Boxes = Floats
"""(..., 4): left, top, right and bottom, in pixels."""


def expit(logits: Floats) -> Floats:
    """SciPy has this, and takes half a second to import."""
    return 0.5 + 0.5 * np.tanh(logits / 2)


Texts = NDArray[np.object_]
"""(...,) Python strings."""
