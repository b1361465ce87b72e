"""Where results go besides the table: the overlay, the preview and the Lab Streaming Layer."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from eyeline.display.blurring import Blurrer
from eyeline.display.drawing import PICTURE_SUFFIXES, save_picture
from eyeline.display.overlay import draw_overlay
from eyeline.display.preview import serve_preview
from eyeline.io.lsl import open_outlet
from eyeline.io.overlay_metadata import SLIDES_PER_S, OverlayMetadata
from eyeline.io.sidecar import Sidecar
from eyeline.records import Result
from eyeline.utils.concurrency import in_background
from eyeline.video.source import Source
from eyeline.video.writer import open_video
from eyeline.workflows.track_job import Job

logger = logging.getLogger(__name__)
MAX_QUEUED_FRAMES = 3
OVERLAY_LAG_FRAMES = MAX_QUEUED_FRAMES + 2
"""The muxer writes a fragment when it gets the frame after it."""


@contextmanager
def open_sinks(job: Job, source: Source, sidecar: Sidecar, first_time_s: float) -> Iterator[Callable[[Result], None]]:
    """Yield a function that takes each result. An error in the first one is raised at once, and others a little later.

    Args:
        job: Which sinks to open.
        source: The source that they show.
        sidecar: It tells how many frames an earlier run has put in the overlay.
        first_time_s: The time of the overlay's first frame.
    """
    is_slideshow = source.stills and bool(source.images)
    blur_result = Blurrer() if job.blur_faces else None
    with ExitStack() as stack:
        push_result = stack.enter_context(open_outlet(source.name)) if job.lsl else None
        preview = stack.enter_context(serve_preview()) if job.preview else None
        if preview:
            logger.warning("the preview is at %s", preview.url)
        write_frame = None
        if job.overlay and job.overlay.suffix.lower() not in PICTURE_SUFFIXES:
            metadata = OverlayMetadata(
                eyeline_overlay_version=1,
                anonymized=job.blur_faces,
                is_slideshow=is_slideshow,
                offset_s=first_time_s - source.start_s,
                source_sha256=sidecar.recordings[source.name].sample_sha256,
            )
            fps = SLIDES_PER_S if is_slideshow else source.fps
            write_frame = stack.enter_context(
                open_video(
                    job.overlay,
                    fps,
                    quality=23,
                    preset="ultrafast",
                    kept=sidecar.frames_analysed,
                    comment=metadata.model_dump_json(),
                )
            )

        def draw_result(result: Result) -> None:
            result = blur_result(result) if blur_result else result
            is_watched = preview is not None and preview.is_watched
            if not (job.overlay or is_watched):
                return
            image = draw_overlay(result)
            if preview and is_watched:
                preview.show(image)
            if write_frame:
                frame = result.frame
                write_frame(image, frame.index / SLIDES_PER_S if is_slideshow else frame.clock_s - first_time_s)
            elif job.overlay:
                save_picture(image, job.overlay)

        submit_result = stack.enter_context(in_background(draw_result, MAX_QUEUED_FRAMES))
        is_first = True

        def send_result(result: Result) -> None:
            nonlocal is_first
            if push_result:
                push_result(result)
            if job.overlay or preview:
                (draw_result if is_first else submit_result)(result)
            is_first = False

        yield send_result
