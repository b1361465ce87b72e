"""Writing the report: an analysis, its people's thumbnails, and the video that it links to."""

import os
from collections import defaultdict
from pathlib import Path
from urllib.parse import quote

import numpy as np

from eyeline.attention.episodes import frame_interval_s
from eyeline.display.blurring import is_blurred
from eyeline.display.report import Extras, VideoLink, report_page
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Image
from eyeline.geometry.camera import Camera, project
from eyeline.geometry.directions import normalise
from eyeline.geometry.warp import warp, window_map
from eyeline.io.camera_file import CameraResolver
from eyeline.io.overlay_metadata import SLIDES_PER_S, parse_overlay_metadata
from eyeline.structures.result_table import ResultTable
from eyeline.utils.files import compute_sample_sha256, get_relative_path, reserve_outputs, write_atomically
from eyeline.video import video_file
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.lazy_frame import SeekPosition
from eyeline.video.source import Source
from eyeline.workflows.analyze import Analysis
from eyeline.workflows.recording_loader import Recording

THUMBNAIL_PX = 96
THUMBNAIL_M = 0.38
MAX_THUMBNAIL_COUNT = 40


def save_report(
    analysis: Analysis,
    output: Path,
    *,
    video: Path | None = None,
    thumbnails: bool = True,
    anonymize: bool | None = None,
    overwrite: bool = False,
) -> None:
    """Write the page.

    Args:
        analysis: What to show.
        output: The HTML file.
        video: An overlay or the original recording. The default is the overlay that was made with the table.
        thumbnails: Whether to show each person's face.
        anonymize: Whether to leave out faces and enrolled names. None does so if the table's run or `video` hid them.
        overwrite: Whether `output` may exist.
    """
    recording = analysis.recording
    with reserve_outputs([output], [*analysis.input_files, video], overwrite=overwrite):
        if anonymize is None:
            anonymize = is_anonymized(recording) or bool(video and _is_anonymized_overlay(video, recording))
        if video is None and recording.overlay_path and recording.overlay_path.is_file():
            may_link = not anonymize or _is_anonymized_overlay(recording.overlay_path, recording)
            video = recording.overlay_path if may_link else None
        extras = Extras(
            title=recording.table.stem,
            thumbnails=_create_thumbnails(analysis) if thumbnails and not anonymize else {},
            pseudonyms=analysis.mapping.create_pseudonyms() if anonymize else {},
            video=_link_video(video, recording, output) if video else None,
            span_s=_get_span_s(recording),
            notes=_list_notes(recording, anonymize=anonymize),
        )
        page = report_page(analysis.rows, analysis.mapping, analysis.episodes, analysis.scene, extras)
        with write_atomically(output) as temporary:
            temporary.write_text(page, encoding="utf-8")


def is_anonymized(recording: Recording) -> bool:
    """Tell whether the table's run had `--blur-faces`. Where the sidecar does not say, its overlay shows it."""
    if recording.sidecar and recording.sidecar.anonymized is not None:
        return recording.sidecar.anonymized
    overlay = recording.overlay_path
    return bool(overlay and overlay.is_file() and _is_anonymized_overlay(overlay, recording))


def _is_anonymized_overlay(video: Path, recording: Recording) -> bool:
    info = video_file.probe_file(video)
    if metadata := parse_overlay_metadata(info.comment):
        return metadata.anonymized
    if not _is_untagged_overlay(video, info, recording):
        return False
    return all(is_blurred(image) for _, image in video_file.read_images_at(video, [SeekPosition(0, 0.0)]))


def _is_untagged_overlay(video: Path, info: video_file.VideoInfo, recording: Recording) -> bool:
    """An overlay from before 0.5.0 has no metadata. It has one frame for each that was analyzed."""
    if recording.media_path and recording.media_path.samefile(video):
        return False
    if recording.overlay_path and recording.overlay_path.resolve() == video.resolve():
        return True
    return bool(
        recording.sidecar and recording.sidecar.overlay and info.frame_count == recording.sidecar.frames_analysed
    )


def _link_video(video: Path, recording: Recording, page: Path) -> VideoLink:
    path = get_relative_path(video, page.parent)
    url = path.as_uri() if path.is_absolute() else f"./{quote(os.fsencode(path.as_posix()))}"
    info = video_file.probe_file(video)
    metadata = parse_overlay_metadata(info.comment)
    if metadata is None and _is_untagged_overlay(video, info, recording):
        return VideoLink(url, _get_span_s(recording)[0])
    if metadata and metadata.is_slideshow:
        return VideoLink(url, 0.0, 1 / SLIDES_PER_S / frame_interval_s(recording.rows))
    start_s = recording.media_start_s if recording.sidecar else info.start_s
    if recording.is_merged and recording.sidecar:  # Each camera has its own start on the room's clock.
        source_sha256 = metadata.source_sha256 if metadata else compute_sample_sha256(video)
        cameras = recording.sidecar.recordings.values()
        start_s = next((camera.start_s for camera in cameras if camera.sample_sha256 == source_sha256), start_s)
    return VideoLink(url, start_s + (metadata.offset_s if metadata else 0))


def _get_span_s(recording: Recording) -> tuple[float, float]:
    """Return the time that was analyzed, which may begin before anybody appears and end after everybody has left."""
    rows = recording.rows
    interval_s = frame_interval_s(rows)
    start_s, end_s = (rows.time_s[0], rows.time_s[-1] + interval_s) if len(rows) else (0.0, 0.0)
    if recording.frame_ranges:
        first_range = recording.frame_ranges[0]
        if first_range.first_time_s is not None:
            start_s = first_range.first_time_s
        elif len(rows):
            start_s -= (rows.frame[0] - first_range.first_frame) * interval_s
    sidecar = recording.sidecar
    if sidecar and len({frame_range.source for frame_range in sidecar.analysed}) < 2:
        end_s = max(end_s, start_s + sidecar.frames_analysed * interval_s)
    return float(start_s), float(end_s if end_s > start_s else start_s + 1)


def _list_notes(recording: Recording, *, anonymize: bool) -> list[str]:
    sidecar = recording.sidecar
    notes = {
        "The table's sidecar is missing, so frames without people are not known.": sidecar is None,
        "The field of view was guessed, so distances and hits may be off.": sidecar and sidecar.camera_guessed,
        "This report is anonymized: it has no faces and no enrolled names.": anonymize,
    }
    return [*recording.caveats, *(note for note, applies in notes.items() if applies)]


def _create_thumbnails(analysis: Analysis) -> dict[str, Image]:
    """Show those who stay longest, each at their nearest and most frontal."""
    rows = analysis.rows
    recording = analysis.recording
    if recording.media_path is None:
        return {}
    with np.errstate(invalid="ignore", divide="ignore"):
        scores = -np.sum(rows.facing * normalise(rows.origin), axis=1) - np.log(rows.origin[:, 2]) / 2
    scores = np.nan_to_num(scores) - np.where(rows.eyes_shut, 1, 0)
    is_usable = np.isfinite(rows.box).all(axis=1) & (rows.origin[:, 2] > 0)
    candidates = {person: indices[is_usable[indices]] for person, indices in analysis.mapping.group_rows(rows).items()}
    requests = defaultdict(list)
    for person in sorted(candidates, key=lambda person: -len(candidates[person]))[:MAX_THUMBNAIL_COUNT]:
        if len(indices := candidates[person]):
            row = rows[[indices[scores[indices].argmax()]]]
            ranges = [frame_range for frame_range in recording.frame_ranges if frame_range.first_frame <= row.frame[0]]
            camera = ranges[-1].camera if ranges else None
            position = SeekPosition(
                int(row.frame[0]), float(row.time_s[0]), *((camera.width, camera.height) if camera else ())
            )
            requests[position].append((person, row, camera))
    stills = bool(recording.sidecar and recording.sidecar.options.get("stills"))
    source = Source(recording.media_path, CameraResolver(), FrameSelection(stills=stills))
    return {
        person: _crop_head(image, row, camera)
        for position, image in source.read_images_at(list(requests))
        for person, row, camera in requests[position]
    }


def _crop_head(image: Image, row: ResultTable, camera: Camera | None) -> Image:
    if camera:
        camera = camera.window(camera.bounds, image.shape[1], image.shape[0])
        window = boxes.around(project(row.origin[0], camera), THUMBNAIL_M * camera.fx / row.origin[0, 2])
    else:  # The top of the box is surer than a guessed camera.
        side = boxes.size(row.box[0]).min()
        window = boxes.around(np.array([boxes.centre(row.box[0])[0], row.box[0, 1] + side / 2]), side)
    return warp(image, window_map(window, THUMBNAIL_PX, THUMBNAIL_PX), THUMBNAIL_PX, THUMBNAIL_PX)
