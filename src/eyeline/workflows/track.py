"""Tracking one recording, as a stream of results."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from eyeline.attention.scene import Layout
from eyeline.errors import EyelineError
from eyeline.eyes.ranging import Given
from eyeline.geometry.camera import Camera
from eyeline.io.camera_file import CameraResolver
from eyeline.io.model_directory import DEFAULT_MODEL, list_model_files
from eyeline.pipeline import Tracker
from eyeline.recognition.person_store import PersonStore
from eyeline.records import Frame, Result
from eyeline.utils.concurrency import prefetched
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source

Progress = Callable[[Source, Iterator[Result]], Iterator[Result]]
FRAMES_AHEAD = 3


@dataclass(frozen=True)
class Settings:
    """The arguments of a `Tracker` that has a source to give it frames."""

    camera: Camera | Path | str | None = None
    fov_deg: float | None = None
    gaze: bool = True
    model: Path | str | None = None
    people: Path | str | None = None
    names: bool = True
    smooth: bool = True
    height_m: Given = None
    pupil_distance_mm: Given = None
    scene: Path | str | None = None
    count: int | None = None
    device: str = "CPU"
    threads: int | None = None

    def list_files(self) -> list[Path]:
        """Return the files that a tracker with these settings reads."""
        return [
            *([Path(self.camera)] if isinstance(self.camera, Path | str) else []),
            *(Layout(Path(self.scene)).files if self.scene else []),
            *list_model_files(Path(self.model or DEFAULT_MODEL)),
            *(PersonStore(self.people).files if self.names else []),
        ]


def track(
    source: Path | str,
    *,
    stills: bool = False,
    camera: Camera | Path | str | None = None,
    fov_deg: float | None = None,
    gaze: bool = True,
    model: Path | str | None = None,
    people: Path | str | None = None,
    names: bool = True,
    start_s: float | None = None,
    end_s: float | None = None,
    fps: float | None = None,
    depth_unit_m: float | None = None,
    depth_max_m: float | None = None,
    smooth: bool = True,
    height_m: Given = None,
    pupil_distance_mm: Given = None,
    scene: Path | str | None = None,
    count: int | None = None,
    rate: float | None = None,
    device: str = "CPU",
    threads: int | None = None,
    gaze_samples: int = 0,
    seed: int = 0,
) -> Iterator[Result]:
    """Yield a result for each frame of a source. With `gaze=False` this is `eyeline eyes`."""
    selection = FrameSelection(stills, start_s, end_s, fps, depth_unit_m, depth_max_m, rate)
    opened = Source(source, CameraResolver.from_options(camera, fov_deg), selection)
    settings = Settings(
        camera, fov_deg, gaze, model, people, names, smooth, height_m, pupil_distance_mm, scene, count, device, threads
    )
    return generate_results(opened, Tracker(**vars(settings), gaze_samples=gaze_samples, seed=seed))


def generate_results(source: Source, tracker: Tracker, rest: Iterator[Frame] | None = None) -> Iterator[Result]:
    """If the source fails midway, the frames before the failure are still answered for.

    `rest` are the frames that a tracker with a restored memory has yet to see.
    """
    failures: list[EyelineError] = []

    def readable() -> Iterator[Frame]:
        try:
            frames = rest or source.frames()
            yield from prefetched(frames, FRAMES_AHEAD) if tracker.stages.overlaps and not source.live else frames
        except EyelineError as error:
            failures.append(error)

    if source.stills:
        yield from tracker.run_stills(readable(), source.name)
    else:
        yield from tracker.go_on(readable()) if rest else tracker.run(readable(), bool(source.live), source.name)
    if failures:
        raise failures[0]
