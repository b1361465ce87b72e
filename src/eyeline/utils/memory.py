"""Giving freed memory back to the system."""

import ctypes
import sys

_trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_free_pages() -> None:
    """Small, lasting allocations split the large buffers that glibc keeps after use, so that it cannot use them again.

    Left alone, that holds up to 300 MB on the detector's thread, in some runs and not in others.
    """
    if _trim:
        _trim(0)
