"""One recording's rows, from a saved table or straight from the tracker."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import batched
from pathlib import Path, PurePath

import numpy as np

from eyeline.attention.camera_fusion import ROOM
from eyeline.errors import EyelineError, format_causes, format_names
from eyeline.geometry.camera import Camera
from eyeline.io.checkpoint import get_checkpoint_path
from eyeline.io.sidecar import FrameRange, RecordingInfo, Sidecar, get_sidecar_path, sum_lost_time_s
from eyeline.io.table_reader import StoredTable, read_table
from eyeline.io.table_writer import get_journal_path
from eyeline.records import ASSUMED_FPS, Result
from eyeline.structures.result_table import CHUNK_ROW_COUNT, ResultTable, Row, create_rows
from eyeline.utils.files import compute_sample_sha256
from eyeline.video import image_file, video_file

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Recording:
    table: Path
    rows: ResultTable
    """In order of frame, and all with a time."""
    source: str
    """The video's or the directory's name; empty if it is not known."""
    sidecar: Sidecar | None
    is_complete: bool
    given_path: Path | None = None
    """Where the user says that the recording is."""

    @property
    def is_merged(self) -> bool:
        """Whether the rows are in the room's frame. A recording may be called `room` too, but its rows have boxes."""
        return bool(self.sidecar and self.sidecar.room) or (self.source == ROOM and bool(np.isnan(self.rows.box).all()))

    @property
    def names(self) -> list[str]:
        """What a scene might call its camera."""
        return [name for name in (self.source, self.table.name) if name]

    @cached_property
    def frame_ranges(self) -> list[FrameRange]:
        ranges = self.sidecar.analysed if self.sidecar else []
        return [frame_range for frame_range in ranges if frame_range.source == self.source] or ranges

    @property
    def camera(self) -> Camera | None:
        """That of the first frame."""
        return self.frame_ranges[0].camera if self.frame_ranges else None

    @property
    def info(self) -> RecordingInfo | None:
        return self.sidecar.recordings.get(self.source) if self.sidecar else None

    @property
    def losses(self) -> list[str]:
        """Descriptions of the frames that could not be read."""
        lost = self.sidecar.lost if self.sidecar else []
        all_names = {frame_range.source for frame_range in self.sidecar.analysed} if self.sidecar else set()
        return [loss for loss in lost if loss.startswith(f"{self.source}: ")] if self.source in all_names else lost

    @property
    def caveats(self) -> list[str]:
        """Sentences on the time that the rows do not cover."""
        caveats = []
        if not self.is_complete:
            last_s = self.rows.time_s.max(initial=0)
            caveats.append(f"Tracking stopped before the end of the recording, so the rows end at {last_s:.1f} s.")
        if losses := self.losses:
            lost_s = sum_lost_time_s(losses)
            summary = "The recording is damaged or incomplete"
            if lost_s:
                summary = f"{lost_s:.1f} s of the recording were lost, and no look is counted there"
            caveats.append(f"{summary} ({format_causes(losses)}).")
        return caveats

    @property
    def expected_path(self) -> Path | None:
        """Where the recording was when it was tracked or, if that is not known, beside the table."""
        if self.is_merged or not self.source or "://" in self.source:
            return None
        return self.table.parent / (self.info.path if self.info and self.info.path else self.source)

    @cached_property
    def media_path(self) -> Path | None:
        """The recording's file or directory, if it can be found. Another file of the same name does not count."""
        if self.given_path and self.given_path.exists():
            return self.given_path
        candidates = [self.expected_path, self.table.parent / PurePath(self.source).name] if self.expected_path else []
        return next((path for path in candidates if path.exists() and self._matches_file(path)), None)

    @cached_property
    def media_start_s(self) -> float:
        """The `time_s` at which a player of the recording shows 0:00."""
        if self.info:
            return self.info.start_s
        if self.media_path and self.media_path.suffix.lower() in video_file.SUFFIXES:
            return video_file.probe_file(self.media_path).start_s
        first_range = next(iter(self.frame_ranges), None)
        return (first_range.first_time_s or 0.0) if first_range and first_range.first_frame == 0 else 0.0

    @property
    def overlay_path(self) -> Path | None:
        return self.table.parent / self.sidecar.overlay if self.sidecar and self.sidecar.overlay else None

    @property
    def files(self) -> list[Path | None]:
        """The table and all that belongs to it, which no analysis may overwrite."""
        companions = (get_sidecar_path(self.table), get_checkpoint_path(self.table), get_journal_path(self.table))
        infos = self.sidecar.recordings.values() if self.sidecar else ()
        media = [self.media_path, self.expected_path, *(self.table.parent / info.path for info in infos if info.path)]
        images = [
            path
            for directory in media
            if directory and directory.is_dir()
            for path in directory.rglob("*")
            if image_file.is_image(path)
        ]
        return [
            self.table,
            *companions,
            self.overlay_path,
            *(path for path in media if path and not path.is_dir()),
            *images,
        ]

    def _matches_file(self, path: Path) -> bool:
        if path.is_dir() or not self.sidecar:
            return True
        if self.info and self.info.sample_sha256:
            return compute_sample_sha256(path) == self.info.sample_sha256
        return not self.sidecar.inputs or f"{path.name}, {path.stat().st_size} bytes" in self.sidecar.inputs


def open_recording(table: Path, source: Path | str | None = None, *, allow_incomplete: bool = False) -> Recording:
    """Read one recording of a table, and log the time that its rows do not cover.

    Args:
        table: The table's file.
        source: The recording's name or path. It is needed if the table holds several.
        allow_incomplete: Whether to accept a table whose run did not finish.
    """
    stored = read_table(table, allow_incomplete=allow_incomplete)
    name = _select_name(table, stored, source)
    rows = stored.recordings.get(name) or ResultTable.from_rows([])
    if np.isnan(rows.time_s).any():
        logger.warning(
            "%s has no times, so %g frames a second are assumed; `track --fps` sets them", table, ASSUMED_FPS
        )
        rows = replace(rows, time_s=rows.frame / ASSUMED_FPS)
    recording = Recording(table, rows, name, stored.sidecar, stored.is_complete, Path(source) if source else None)
    for caveat in recording.caveats:
        logger.warning("%s: %s", table, caveat)
    return recording


def collect_rows(rows: Iterable[Row]) -> ResultTable:
    return ResultTable.from_parts(map(ResultTable.from_rows, batched(rows, CHUNK_ROW_COUNT, strict=False)))


def create_timed_rows(result: Result) -> list[Row]:
    """Return a frame's rows, with the assumed time where the frame has none."""
    return [row | {"time_s": result.frame.clock_s} for row in create_rows(result)]


def _select_name(table: Path, stored: StoredTable, source: Path | str | None) -> str:
    tracked_names = [frame_range.source for frame_range in stored.sidecar.analysed] if stored.sidecar else []
    # Namesakes are listed with numbers, and not under their common name as well.
    empty_names = [name for name in tracked_names if f"{name} (1)" not in stored.recordings]
    names = list(dict.fromkeys([*stored.recordings, *empty_names]))
    if source is None or len(names) < 2:
        matches = list(stored.recordings) or names[:1] or [""]
    elif str(source) in names:
        matches = [str(source)]
    else:
        given_parts = PurePath(source).parts
        absolute_parts = Path(source).absolute().parts
        name_parts = {name: PurePath(name).parts for name in names}
        matches = [name for name, parts in name_parts.items() if absolute_parts[-len(parts) :] == parts]
        matches = matches or [name for name, parts in name_parts.items() if parts[-len(given_parts) :] == given_parts]
    if len(matches) != 1:
        raise EyelineError(f"{table} holds the recordings {format_names(names)}; choose one with --source")
    return matches[0]
