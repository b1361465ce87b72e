"""What a damaged recording has lost."""

import math

MAX_ENTRY_COUNT = 1000
MIN_REGULAR_FRACTION = 0.9
"""A recording with fewer intervals of the nominal length has a variable rate, and its gaps are no loss."""
MIN_REGULAR_COUNT = 5
MIN_GAP_FRAMES = 2.5


class DecodeErrorLog(dict[str, None]):
    """Descriptions in order, each once. `sidecar.sum_lost_time_s` reads the durations from them."""

    def add(self, description: str) -> None:
        self[description if len(self) < MAX_ENTRY_COUNT else "and more"] = None

    def add_gap(self, start_s: float, end_s: float) -> None:
        self.add(f"no frames between {start_s:.2f} and {end_s:.2f} s")


class GapDetector:
    """Notices frames that are missing from a recording of constant rate, as some containers skip damage silently."""

    def __init__(self, fps: float, errors: DecodeErrorLog) -> None:
        self._interval_s = 1 / fps
        self._errors = errors
        self._last_time_s = math.nan
        self._interval_count = 0
        self._regular_count = 0

    def add_frame(self, time_s: float) -> None:
        elapsed_frames = (time_s - self._last_time_s) / self._interval_s
        is_constant_rate = self._regular_count >= max(MIN_REGULAR_FRACTION * self._interval_count, MIN_REGULAR_COUNT)
        if elapsed_frames > MIN_GAP_FRAMES and is_constant_rate:
            self._errors.add_gap(self._last_time_s, time_s)
        if not math.isnan(elapsed_frames):
            self._interval_count += 1
        if abs(elapsed_frames - 1) < 0.2:
            self._regular_count += 1
        self._last_time_s = time_s

    def check_end(self, declared_end_s: float) -> None:
        if declared_end_s - self._last_time_s > max(2 * MIN_GAP_FRAMES * self._interval_s, 0.3):
            self._errors.add(f"it ends at {self._last_time_s:.2f} s of {declared_end_s:.2f} s")
