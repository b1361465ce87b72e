"""A frame before its pixels are converted, which is not done for one that is skipped."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from eyeline.geometry.planar import Picture
from eyeline.records import Frame

type LoadImage = Callable[[], Picture | Frame | None]
"""Returns the image, or a frame if it has more to give, or None if it is damaged."""


class SeekPosition(NamedTuple):
    """A frame that was read earlier, with the size that it had."""

    frame_index: int
    time_s: float
    width: int = 0
    height: int = 0


@dataclass(frozen=True)
class LazyFrame:
    index: int
    time_s: float
    load_image: LoadImage
    arrived_s: float | None = None
    """For a live frame, by `time.monotonic`."""
