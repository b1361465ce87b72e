"""Results that take long to work out, kept in the user's cache."""

import hashlib
from collections.abc import Callable, Mapping
from pathlib import Path

import numpy as np
import platformdirs

from eyeline.geometry.arrays import Floats
from eyeline.utils.files import write_atomically

VERSION = 2


def cache_path(*key: object) -> Path:
    name = hashlib.sha256(repr((VERSION, key)).encode()).hexdigest()
    return platformdirs.user_cache_path("eyeline") / "perceived" / name


def stamp(path: Path) -> tuple[Path, int, int]:
    """Return a key that changes when the file does."""
    status = path.stat()
    return path.resolve(), status.st_size, status.st_mtime_ns


def cached(path: Path, compute: Callable[[], Mapping[str, Floats]]) -> dict[str, Floats]:
    path = path.with_suffix(".npz")
    if not path.exists():
        arrays = compute()
        with write_atomically(path) as temporary:
            np.savez(temporary, allow_pickle=False, **arrays)
    with np.load(path) as stored:
        return dict(stored)
