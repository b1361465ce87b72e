"""The file beside an unfinished table that lets its run go on: a line of JSON, and the tracker's state."""

import io
import os
import pickle
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from eyeline.errors import EyelineError
from eyeline.utils.files import PRIVATE_MODE, write_atomically

STATEFUL = (
    "running",
    "records",
    "tracking",
    "gaze",
    "eyes",
    "geometry",
    "perception.reuse",
    "perception.finder",
    "perception.irises",
    "workflows.relabel",
)
"""The only modules of ours whose classes a checkpoint may name."""
HARMLESS = {
    "array": {"array", "_array_reconstructor"},
    "builtins": {"float"},
    "collections": {"Counter", "defaultdict", "deque"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    "numpy._core.numeric": {"_frombuffer"},
}
CHUNK = 1 << 20


class Checkpoint(BaseModel, ser_json_inf_nan="constants"):
    format_version: Literal[2] = 2
    job: str
    """Equal for runs that would write the same rows."""
    command: str = ""
    """The shell command that resumes the run."""
    table_bytes: int = 0
    table_crc: int = 0
    source: int = 0
    """Which of the job's sources was being read."""
    frames: list[tuple[int, float, int, int]] = []
    """The numbers, times and sizes of those that the state refers to. They are read again, and not stored."""
    sidecar: str = ""
    state_crc: int = 0

    def cover(self, table: Path, length: int) -> None:
        """Extend the check sum to the table's first `length` bytes."""
        with table.open("r+b") as file:
            os.fsync(file.fileno())
            file.seek(self.table_bytes)
            while chunk := file.read(min(CHUNK, length - self.table_bytes)):
                self.table_bytes, self.table_crc = self.table_bytes + len(chunk), zlib.crc32(chunk, self.table_crc)

    def fits(self, table: Path) -> bool:
        fresh = Checkpoint(job=self.job)
        if self.table_bytes and table.is_file():
            fresh.cover(table, self.table_bytes)
        return (fresh.table_bytes, fresh.table_crc) == (self.table_bytes, self.table_crc)


def get_checkpoint_path(table: Path) -> Path:
    return table.with_name(f"{table.name}.resume")


def write_checkpoint(table: Path, checkpoint: Checkpoint, state: bytes) -> None:
    header = checkpoint.model_copy(update={"state_crc": zlib.crc32(state)}).model_dump_json()
    with write_atomically(get_checkpoint_path(table), mode=PRIVATE_MODE) as temporary:  # It describes faces.
        temporary.write_bytes(header.encode() + b"\n" + state)


def read_resume_command(table: Path) -> str | None:
    """Return None if the checkpoint is damaged or from before 0.5.0, and so cannot be resumed."""
    try:
        return read_checkpoint(table)[0].command or None
    except EyelineError, OSError:
        return None


def read_checkpoint(table: Path) -> tuple[Checkpoint, bytes]:
    header, _, state = get_checkpoint_path(table).read_bytes().partition(b"\n")
    try:
        checkpoint = Checkpoint.model_validate_json(header)
        if checkpoint.state_crc == zlib.crc32(state):
            return checkpoint, state
    except ValidationError:
        pass
    raise EyelineError(
        f"{get_checkpoint_path(table)} is damaged, or from another version of Eyeline; --overwrite starts again"
    )


def serialize_state(state: object, key_of: Callable[[object], object]) -> bytes:
    """Whatever `key_of` has a key for is stored as that key."""

    class Pickler(pickle.Pickler):
        def persistent_id(self, thing: object) -> object:
            return key_of(thing)

    Pickler(data := io.BytesIO()).dump(state)
    return data.getvalue()


def deserialize_state(data: bytes, by_key: Callable[[Any], object]) -> Any:
    class Unpickler(pickle.Unpickler):
        def persistent_load(self, key: Any) -> object:
            return by_key(key)

        def find_class(self, module: str, name: str) -> Any:
            if name in HARMLESS.get(module, ()):
                return super().find_class(module, name)
            if "." not in name and module.startswith(tuple(f"eyeline.{each}" for each in STATEFUL)):
                found = super().find_class(module, name)
                if isinstance(found, type) and found.__module__ == module:
                    return found
            raise EyelineError(f"the checkpoint asks for {module}.{name}, which is no part of a tracker's state")

    return Unpickler(io.BytesIO(data)).load()
