"""`eyeline track` and `eyeline eyes`."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from eyeline.cli import options, terminal
from eyeline.errors import EyelineError

if TYPE_CHECKING:
    from eyeline.workflows.track_job import Job


def command(gaze: bool) -> Callable[..., None]:
    """Return `track`, or `eyes`, which has the same options but for the gaze model."""

    def run(
        sources: options.Sources,
        output: options.Output = None,
        video: options.Video = None,
        stills: options.Stills = False,
        camera: options.CameraFile = None,
        fov: options.Fov = None,
        people: options.People = None,
        names: options.Names = True,
        model: Annotated[
            Path | None, typer.Option(help="A model folder from `eyeline adapt` or `train`.", hidden=not gaze)
        ] = None,
        scene: Annotated[
            Path | None, typer.Option(metavar="FILE", help="A scene file: fill the target columns.", hidden=not gaze)
        ] = None,
        table_format: Annotated[
            Literal["eyeline", "openface"], typer.Option("--format", help="Whose columns to write.", hidden=not gaze)
        ] = "eyeline",
        start: options.Start = None,
        end: options.End = None,
        fps: options.Fps = None,
        depth_unit: options.DepthUnit = None,
        depth_max: options.DepthMax = None,
        height: options.Height = None,
        pupil_distance: options.PupilDistance = None,
        smooth: options.Smooth = True,
        count: options.Count = None,
        blur_faces: options.BlurFaces = False,
        preview: options.Preview = False,
        lsl: options.Lsl = False,
        rate: options.Rate = None,
        threads: options.Threads = None,
        device: options.Device = "CPU",
        workers: options.Workers = None,
        scheduler: options.Scheduler = None,
        overwrite: options.Overwrite = False,
    ) -> None:
        from eyeline.video.frame_selection import FrameSelection
        from eyeline.workflows.track import Settings
        from eyeline.workflows.track_job import Job

        if (model or table_format == "openface") and not gaze:
            raise typer.BadParameter("`eyes` runs no gaze model; `track` does", param_hint="--model or --format")
        if blur_faces and not gaze:
            raise typer.BadParameter("`eyes` misses all but frontal faces; use `track`", param_hint="--blur-faces")
        sizes = options.by_track(height, "--height"), options.by_track(pupil_distance, "--pupil-distance")
        settings = Settings(camera, fov, gaze, model, people, names, smooth, *sizes, scene, count, device, threads)
        selection = FrameSelection(stills, start, end, fps, depth_unit, depth_max, rate)
        openface = table_format == "openface"
        job = Job(sources, output, video, selection, settings, overwrite, openface, blur_faces, preview, lsl)
        _run(job, workers, scheduler)

    return run


def _run(job: Job, workers: int | None, scheduler: str | None) -> None:
    from eyeline.utils.concurrency import limit_opencv
    from eyeline.workflows.batch import run_jobs
    from eyeline.workflows.track_job import split_job

    limit_opencv()
    jobs, failures = split_job(job), 0
    for done, saved in enumerate(run_jobs(jobs, workers, scheduler, terminal.frames_progress), start=1):
        place, failures = f"[{done}/{len(jobs)}] " * (len(jobs) > 1), failures + saved.failed
        print(f"{place}{saved.table}: {'FAILED: ' * saved.failed}{saved.summary}", file=sys.stderr)
    if failures:
        raise EyelineError(f"{failures} of {len(jobs)} recordings failed")
    if job.overlay:
        print(f"{job.overlay}: overlay", file=sys.stderr)
