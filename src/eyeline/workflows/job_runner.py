"""Tracking the sources of one table into it, with its sidecar."""

import json
import logging
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from eyeline.display.drawing import PICTURE_SUFFIXES
from eyeline.errors import EyelineError
from eyeline.io.checkpoint import Checkpoint, get_checkpoint_path
from eyeline.io.openface import is_openface_table, open_openface
from eyeline.io.sidecar import Sidecar, get_sidecar_path, has_valid_sidecar, read_sidecar, write_sidecar
from eyeline.io.table_writer import STDOUT, get_journal_path, open_table
from eyeline.pipeline import Tracker
from eyeline.recognition.person_store import PersonStore
from eyeline.records import Result
from eyeline.structures.result_table import create_rows
from eyeline.utils.files import create_file, get_file_mode, reserve_outputs
from eyeline.video.source import Source
from eyeline.workflows.checkpointing import CheckpointManager
from eyeline.workflows.relabel import RowLabelIndex
from eyeline.workflows.sinks import OVERLAY_LAG_FRAMES, open_sinks
from eyeline.workflows.table_files import list_orphans, remove_run_state
from eyeline.workflows.track import Progress, generate_results
from eyeline.workflows.track_job import Job

logger = logging.getLogger(__name__)
SIDECAR_INTERVAL_S = 10.0


@dataclass(frozen=True)
class JobOutcome:
    table: Path
    summary: str
    failed: bool = False


def run_job(job: Job, progress: Progress = lambda _, results: results) -> JobOutcome:
    """Run one job from `split_job`. If an earlier run of it was stopped, resume that."""
    sources = job.open_sources()
    sidecar = job.create_sidecar(sources)
    if job.in_batch and not job.overwrite and _is_finished(job, sidecar):
        return JobOutcome(job.table, "finished already")
    if job.lsl and not all(source.live for source in sources):
        raise EyelineError("--lsl is for a live source; a recording has no place on other streams' clock")
    if job.overlay and job.overlay.suffix.lower() in PICTURE_SUFFIXES and len(sources[0].images) != 1:
        raise EyelineError(f"{job.overlay}: the overlay's name must end in .mp4")
    is_resumable = job.table != STDOUT and not any(source.live for source in sources)
    has_stopped_run = is_resumable and get_checkpoint_path(job.table).exists() and get_journal_path(job.table).exists()
    should_resume = has_stopped_run and not job.overwrite
    inputs = [*job.settings.list_files(), *(path for source in sources for path in source.files)]
    # A resumed run is refused later unless it has the same outputs as the stopped one.
    with reserve_outputs(
        job.output_files, inputs, overwrite=job.overwrite or should_resume, replaceable=list_orphans(job.table)
    ):
        checkpoints = _create_checkpoints(job, sidecar, should_resume=should_resume) if is_resumable else None
        return _JobRunner(job, sources, sidecar, checkpoints).run(progress)


class _JobRunner:
    def __init__(
        self, job: Job, sources: list[Source], sidecar: Sidecar, checkpoints: CheckpointManager | None
    ) -> None:
        self._job = job
        self._sources = sources
        self._sidecar = sidecar
        self._checkpoints = checkpoints
        self._label_index = RowLabelIndex()
        self._journal = get_journal_path(job.table)
        self._is_live = any(source.live for source in sources)
        self._has_sidecar = job.table != STDOUT and not job.openface
        self._is_resumed = bool(checkpoints and checkpoints.has_state)
        self._is_table_open = False
        self._sidecar_due_s = 0.0
        self._tracker = Tracker(**vars(job.settings))

    def run(self, progress: Progress) -> JobOutcome:
        results = self._generate_results(progress)
        failure = None
        # Nothing is created or replaced until a first frame has been read and answered for.
        first = next(results, None)
        try:
            with self._open_outputs(first) as write_result:
                try:
                    for source_index, result in results:
                        write_result(source_index, result)
                except EyelineError as error:
                    failure = error
                except KeyboardInterrupt:  # A camera has no other end.
                    if not self._is_live:
                        raise
        except BaseException:
            if self._is_table_open:
                self._save_interrupted()
            raise
        self._finish_table(is_complete=failure is None)
        if failure:
            raise failure
        return JobOutcome(self._job.table, self._summarize())

    def _generate_results(self, progress: Progress) -> Iterator[tuple[int, Result]]:
        first_index = self._checkpoints.checkpoint.source if self._checkpoints else 0
        for index, source in list(enumerate(self._sources))[first_index:]:
            results = generate_results(source, self._tracker)
            if self._checkpoints and self._is_resumed and index == first_index:
                stored = Sidecar.model_validate_json(self._checkpoints.checkpoint.sidecar)
                self._sidecar = stored.model_copy(update={"recordings": self._sidecar.recordings})
                self._label_index, results = self._checkpoints.restore_run(self._tracker, source)
                logger.warning("%s: going on after %d frames", self._job.table, self._sidecar.frames_analysed)
                source.length = source.length and max(source.length - self._sidecar.frames_analysed, 0)
            yield from ((index, result) for result in progress(source, results))

    @contextmanager
    def _open_outputs(self, first: tuple[int, Result] | None) -> Iterator[Callable[[int, Result], None]]:
        """Write the `first` result, which a resumed run may lack, and yield a function that writes the others."""
        sidecar = self._sidecar
        scene = self._tracker.watcher.scene
        sidecar.targets = list(scene.targets) if scene else None
        first_time_s = sidecar.analysed[0].first_time_s if sidecar.analysed else first and first[1].frame.clock_s
        with ExitStack() as stack:
            # The table is touched only after the other outputs have taken a frame.
            send_result = stack.enter_context(open_sinks(self._job, self._sources[0], sidecar, first_time_s or 0.0))
            if first:
                send_result(first[1])
            append_result = stack.enter_context(self._open_table())

            def write_result(source_index: int, result: Result) -> None:
                send_result(result)
                append_result(result)
                self._record_result(source_index, result)

            if first:
                append_result(first[1])
                self._record_result(*first)
            yield write_result

    @contextmanager
    def _open_table(self) -> Iterator[Callable[[Result], None]]:
        """The sidecar and the checkpoint come first, so that no reader takes a partial table for a finished one."""
        job = self._job
        if job.openface and has_valid_sidecar(job.table):
            get_sidecar_path(job.table).unlink()
        self._write_sidecar()
        if self._checkpoints:
            self._checkpoints.begin_run()
        if self._journal != job.table and not self._is_resumed:
            create_file(self._journal, get_file_mode(job.table))
            job.table.resolve().unlink(missing_ok=True)
        self._is_table_open = True
        if job.openface:
            with open_openface(self._journal, truncate=not self._is_resumed) as append_result:
                yield append_result
        else:
            with open_table(self._journal, truncate=not self._is_resumed) as writer:
                yield lambda result: writer.write_rows(create_rows(result))

    def _record_result(self, source_index: int, result: Result) -> None:
        source = self._sources[source_index]
        self._label_index.add_result(result)
        allow_gap = bool(source.live or self._job.selection.rate or source.errors)
        self._sidecar.add_frame(source.name, result.frame, allow_gap=allow_gap)
        if time.monotonic() >= self._sidecar_due_s:
            self._sidecar_due_s = time.monotonic() + SIDECAR_INTERVAL_S
            self._write_sidecar()
        if self._checkpoints:
            self._update_losses()
            self._checkpoints.update(self._tracker, self._label_index, self._sidecar, source_index)

    def _save_interrupted(self) -> None:
        with suppress(OSError, EyelineError, MemoryError):  # The disk or the memory may be full.
            if self._checkpoints:
                command = "the same command without --overwrite" if self._job.overwrite else "the same command"
                logger.warning("%s holds the rows so far; %s goes on from there", self._journal, command)
            self._write_sidecar()
            if self._journal != self._job.table:
                self._label_index.rewrite_table(self._journal, self._job.table, None)

    def _finish_table(self, *, is_complete: bool) -> None:
        job = self._job
        if self._has_sidecar:
            self._label_index.rewrite_table(self._journal, job.table, self._tracker.final_labels())
        self._sidecar.complete = is_complete
        self._write_sidecar()
        if job.table != STDOUT:
            remove_run_state(job.table)
        track_count = len(self._label_index.tracks)
        if job.settings.count and track_count > job.settings.count * len(self._sources):
            logger.warning(
                "%s has %d tracks, more than --count, and all keep their rows; `looks --drop` leaves one out",
                job.table,
                track_count,
            )

    def _update_losses(self) -> None:
        readers = [source.live for source in self._sources if source.live]
        self._sidecar.frames_dropped = sum(reader.dropped_count for reader in readers)
        self._sidecar.reconnections = sum(reader.reconnection_count for reader in readers)
        losses = [f"{source.name}: {loss}" for source in self._sources for loss in list(source.errors)]
        self._sidecar.lost = list(dict.fromkeys([*self._sidecar.lost, *losses]))

    def _write_sidecar(self) -> None:
        self._update_losses()
        if self._has_sidecar:
            write_sidecar(self._job.table, self._sidecar)

    def _summarize(self) -> str:
        sidecar = self._sidecar
        index = self._label_index
        summary = f"frames {sidecar.frames_analysed}, tracks {len(index.tracks)}, rows {index.row_count}"
        if self._is_live:
            summary += f", frames dropped {sidecar.frames_dropped}, reconnections {sidecar.reconnections}"
        return summary


def _create_checkpoints(job: Job, sidecar: Sidecar, *, should_resume: bool) -> CheckpointManager:
    """The job's identity is all that decides its rows. The sources may have moved."""
    fields = sidecar.model_dump(exclude={"recordings": {"__all__": {"path"}}})
    identity = json.dumps([fields, job.openface, job.overlay and job.overlay.name])
    initial = Checkpoint(job=identity, command=job.format_command())
    return CheckpointManager(
        job.table, initial, should_resume=should_resume, output_lag=OVERLAY_LAG_FRAMES if job.overlay else 0
    )


def _is_finished(job: Job, requested: Sidecar) -> bool:
    """Tell whether the table is finished, and refuse one that was made in another way."""
    if not job.table.exists() or get_checkpoint_path(job.table).exists() or (job.overlay and not job.overlay.exists()):
        return False
    if job.openface:
        return is_openface_table(job.table)
    stored = read_sidecar(job.table)
    if stored is None or not stored.complete:
        return False
    difference = stored.find_difference(requested)
    if stored.people_sha256 is None and job.settings.names:  # Only the files' dates can tell.
        written_s = get_sidecar_path(job.table).stat().st_mtime
        if any(path.stat().st_mtime > written_s for path in PersonStore(job.settings.people).files):
            difference = "other enrolled people"
    if difference:
        raise EyelineError(f"{job.table} was made with {difference}; --overwrite replaces it")
    return True
