"""Saving a run's state as it goes, and resuming from it."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from eyeline.errors import EyelineError
from eyeline.io.checkpoint import Checkpoint, deserialize_state, read_checkpoint, serialize_state, write_checkpoint
from eyeline.io.sidecar import Sidecar
from eyeline.io.table_writer import get_journal_path
from eyeline.pipeline import Tracker
from eyeline.records import Frame, Result
from eyeline.video.lazy_frame import SeekPosition
from eyeline.video.source import Source
from eyeline.workflows.relabel import RowLabelIndex
from eyeline.workflows.track import generate_results

MIN_INTERVAL_S = 1.5
MAX_INTERVAL_S = 5.0
MAX_TIME_FRACTION = 0.01
"""Of the run's time, as long as `MAX_INTERVAL_S` allows it. The state grows a little with the table."""
MIN_FRAME_COUNT = 8
"""Between two states."""


class CheckpointManager:
    """Takes the tracker's state every few seconds, and stores it once the outputs have caught up with it.

    Args:
        table: The table whose checkpoint this is.
        initial: The checkpoint of a run that has written nothing.
        should_resume: Whether to continue from the stored checkpoint.
        output_lag: By how many frames an output on another thread may be behind the table.

    Raises:
        EyelineError: The stored checkpoint is of another job, or the table has been changed since.
    """

    def __init__(self, table: Path, initial: Checkpoint, *, should_resume: bool, output_lag: int) -> None:
        self._table = table
        self._journal = get_journal_path(table)
        self._output_lag = output_lag
        self._due_s = 0.0
        self._frame_count = 0
        self._is_pending = False
        self.checkpoint, self._state = read_checkpoint(table) if should_resume else (initial, b"")
        if self.checkpoint.job != initial.job:
            raise EyelineError(
                f"{table} was begun with other sources, options, enrolled people or versions;"
                " use those to resume it, or --overwrite"
            )
        if not self.checkpoint.fits(self._journal):
            raise EyelineError(f"{self._journal} has been changed since its run stopped; --overwrite starts again")

    @property
    def has_state(self) -> bool:
        return bool(self._state)

    def restore_run(self, tracker: Tracker, source: Source) -> tuple[RowLabelIndex, Iterator[Result]]:
        """Return what had been written, and the source's remaining results."""
        positions = [SeekPosition(*frame) for frame in self.checkpoint.frames]
        indices = {position.frame_index for position in positions}
        tracker.watcher.begin(next(source.frames()), source.name)
        frames = source.frames(since=positions[0])
        held_frames: dict[object, object] = {}
        for frame in frames:
            if frame.index in indices:
                held_frames[frame.index] = frame
            if frame.index >= positions[-1].frame_index:
                break
        if held_frames.keys() != indices:
            raise EyelineError(f"{source.name} no longer has the frames that it had; --overwrite starts again")
        objects = held_frames | _get_shared_parts(tracker)
        tracker.memory, label_index = deserialize_state(self._state, objects.__getitem__)
        return label_index, generate_results(source, tracker, frames)

    def begin_run(self) -> None:
        if self.has_state:
            os.truncate(self._journal, self.checkpoint.table_bytes)
        else:
            write_checkpoint(self._table, self.checkpoint, b"")

    def update(self, tracker: Tracker, label_index: RowLabelIndex, sidecar: Sidecar, source_index: int) -> None:
        """Call between two results."""
        self._frame_count += 1
        if time.monotonic() >= self._due_s and self._frame_count >= MIN_FRAME_COUNT and not self._is_pending:
            self._capture_state(tracker, label_index, sidecar, source_index)
        if self._is_pending and self._frame_count >= self._output_lag:
            write_checkpoint(self._table, self.checkpoint, self._state)
            self._is_pending = False

    def _capture_state(self, tracker: Tracker, label_index: RowLabelIndex, sidecar: Sidecar, source_index: int) -> None:
        if tracker.memory.run is None:
            return
        tracker.memory.run.wait()
        start_s = time.thread_time()  # On a busy machine, elapsed time is mostly that of other processes.
        key_by_id = {id(part): key for key, part in _get_shared_parts(tracker).items() if part is not None}
        positions = set[SeekPosition]()

        def get_key(part: object) -> object:
            if isinstance(part, Frame):
                positions.add(SeekPosition(part.index, part.time_s, part.camera.width, part.camera.height))
                return part.index
            return key_by_id.get(id(part))

        state = serialize_state((tracker.memory, label_index), get_key)
        frames = sorted(map(tuple, positions))
        checkpoint = self.checkpoint.model_copy(
            update={"source": source_index, "frames": frames, "sidecar": sidecar.model_dump_json()}
        )
        checkpoint.cover(self._journal, self._journal.stat().st_size)
        self.checkpoint = checkpoint
        self._state = state
        self._frame_count = 0
        self._is_pending = True
        interval_s = (time.thread_time() - start_s) / MAX_TIME_FRACTION
        self._due_s = time.monotonic() + min(max(interval_s, MIN_INTERVAL_S), MAX_INTERVAL_S)


def _get_shared_parts(tracker: Tracker) -> dict[object, object]:
    return {f"part {index}": part for index, part in enumerate([*tracker.stages.parts(), tracker.memory.rng])}
