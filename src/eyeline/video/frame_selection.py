"""Which of a source's frames are read."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from eyeline.errors import EyelineError
from eyeline.video.lazy_frame import LazyFrame


@dataclass(frozen=True)
class FrameSelection:
    """The field names are stored in the sidecar's `options`."""

    stills: bool = False
    start_s: float | None = None
    end_s: float | None = None
    fps: float | None = None
    """The rate of a source that has no timestamps."""
    depth_unit_m: float | None = None
    depth_max_m: float | None = None
    rate: float | None = None
    """The most frames to take from each second."""

    def __post_init__(self) -> None:
        for description, value in (
            ("frame rate", self.fps),
            ("depth unit", self.depth_unit_m),
            ("greatest depth", self.depth_max_m),
            ("rate", self.rate),
        ):
            if value is not None and not 0 < value < math.inf:
                raise EyelineError(f"the {description} is {value:g}; it must be above 0")
        if not self.span_s[0] < self.span_s[1]:
            raise EyelineError("the end must come after the start")

    @property
    def span_s(self) -> tuple[float, float]:
        return -math.inf if self.start_s is None else self.start_s, math.inf if self.end_s is None else self.end_s

    def estimate_frame_count(self, total_count: int | None, fps: float) -> int | None:
        """Return about how many of a source's `total_count` frames are selected, for a progress bar."""
        last_index = min(total_count or math.inf, self.span_s[1] * fps)
        if last_index == math.inf:
            return None
        return math.ceil(max(round(last_index - (self.start_s or 0) * fps), 0) * min((self.rate or fps) / fps, 1))

    def select_frames(self, frames: Iterable[LazyFrame], fps: float, first_index: int = 0) -> Iterator[LazyFrame]:
        start_s, end_s = self.span_s
        last_slot = None
        for frame in frames:
            time_s = frame.index / fps if math.isnan(frame.time_s) else frame.time_s
            if time_s >= end_s:
                return
            slot = math.floor((time_s + 0.5 / fps) * self.rate) if self.rate else frame.index
            if time_s >= start_s and slot != last_slot and frame.index >= first_index:
                last_slot = slot
                yield frame
