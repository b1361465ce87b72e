"""A source that is being tracked for a command other than `track`."""

from itertools import chain
from pathlib import Path

from eyeline.attention.scene import Scene
from eyeline.io.camera_file import CameraResolver
from eyeline.pipeline import Tracker
from eyeline.structures.result_table import ResultTable
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source
from eyeline.workflows.recording_loader import collect_rows, create_timed_rows
from eyeline.workflows.relabel import relabel_rows
from eyeline.workflows.track import Progress, Settings, generate_results


class OpenRecording:
    """A source whose first frame has been answered for, so that its scene is placed."""

    def __init__(self, path: Path | str, selection: FrameSelection, settings: Settings) -> None:
        self.source = Source(path, CameraResolver.from_options(settings.camera, settings.fov_deg), selection)
        self._tracker = Tracker(**vars(settings))
        results = generate_results(self.source, self._tracker)
        self.first = next(results)
        self.results = chain([self.first], results)
        self.scene = self._tracker.watcher.scene or Scene()

    def track_rows(self, progress: Progress) -> ResultTable:
        """Return all rows, each with its person's final track and name."""
        rows_with_visits = [
            (row, person.visit)
            for result in progress(self.source, self.results)
            for row, person in zip(create_timed_rows(result), result.people, strict=True)
        ]
        return collect_rows(relabel_rows(rows_with_visits, self._tracker.final_labels()))
