"""Video files, through PyAV."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, dropwhile
from pathlib import Path

import av
from av.container import InputContainer

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Image
from eyeline.geometry.planar import as_array
from eyeline.io.number_parsing import parse_time
from eyeline.records import ASSUMED_FPS
from eyeline.video.decode_errors import DecodeErrorLog, GapDetector
from eyeline.video.frame_conversion import (
    MAX_PIXEL_COUNT,
    DecodedFrame,
    FrameConverter,
    check_frame_size,
    deinterlace_frames,
)
from eyeline.video.lazy_frame import LazyFrame, SeekPosition
from eyeline.video.timestamps import Packet, PresentationClock, has_timestamps, join_segments, select_packets

SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".f4v", ".mkv", ".webm", ".avi", ".divx", ".wmv", ".asf", ".flv"),
    *(".mpg", ".mpeg", ".m2v", ".ts", ".mts", ".m2ts", ".m2t", ".tod", ".vob", ".ogv", ".mxf", ".dv", ".dav", ".nut"),
    *(".gif", ".mjpg", ".mjpeg", ".h264", ".264", ".h265", ".265", ".hevc", ".y4m", ".ivf", ".rm", ".rmvb", ".apng"),
}
"""What is taken for a video in a directory. A file that is named is tried whatever its suffix."""
DECODER_OPTIONS = {"max_pixels": str(MAX_PIXEL_COUNT)}
TIME_TOLERANCE_S = 1e-4


@dataclass(frozen=True)
class VideoInfo:
    """What the container states. It may be wrong about `frame_count`."""

    frame_count: int | None
    fps: float | None
    has_timestamps: bool = True
    start_s: float = 0.0
    """The timestamp at which a player shows 0:00."""
    comment: str = ""


def probe_file(path: Path) -> VideoInfo:
    with _open_file(path) as container:
        return probe_container(container, path)


def probe_container(container: InputContainer, name: object) -> VideoInfo:
    stream = container.streams.video[0]
    check_frame_size(stream.codec_context.width, stream.codec_context.height, name)
    fps = float(stream.guessed_rate or 0)
    frame_count = stream.frames or round((container.duration or 0) / av.time_base * fps)
    start_s = max(container.start_time or 0, 0) / av.time_base
    comment = container.metadata.get("comment", "")
    return VideoInfo(frame_count or None, fps or None, has_timestamps(container), start_s, comment)


def read_file(path: Path, fps: float, errors: DecodeErrorLog, since: SeekPosition | None) -> Iterator[LazyFrame]:
    with _open_file(path) as container:
        yield from read_container(container, path, fps, errors, since)


def read_container(
    container: InputContainer, name: object, fps: float, errors: DecodeErrorLog, since: SeekPosition | None
) -> Iterator[LazyFrame]:
    """Yield every frame that decodes, from `since` on or earlier. The time is NaN if the container has none."""
    is_timed = has_timestamps(container)
    packets = read_packets(container, fps, errors)
    first_index = 0
    if since and is_timed and not math.isnan(since.time_s):
        frames = decode_packets(container, select_packets(container, packets, [(since.time_s, math.inf)]), errors)
        frames = dropwhile(lambda decoded: decoded.frame.time != since.time_s, frames)
        first_index = since.frame_index
    else:
        frames = decode_packets(container, packets, errors)
    converter = FrameConverter(name, (since.width, since.height) if since and first_index else (0, 0))
    gap_detector = GapDetector(fps, errors)
    time_s = None
    for index, decoded in enumerate(frames, first_index):
        time_s = decoded.frame.time if is_timed and decoded.frame.time is not None else math.nan
        gap_detector.add_frame(time_s)
        yield LazyFrame(index, time_s, converter.prepare_frame(decoded))
    if time_s is None:
        raise EyelineError(
            f"{name} has no frame that decodes: it is damaged, or over {MAX_PIXEL_COUNT // 10**6} megapixels"
        )
    gap_detector.check_end(_get_declared_end_s(container))


def read_images_at(path: Path, positions: Iterable[SeekPosition]) -> Iterator[tuple[SeekPosition, Image]]:
    """Yield the frame at each position, in one pass. A position past the end gives nothing."""
    remaining = sorted(set(positions), reverse=True)
    with _open_file(path) as container:
        is_timed = has_timestamps(container)
        errors = DecodeErrorLog()
        packets = read_packets(container, float(container.streams.video[0].guessed_rate or ASSUMED_FPS), errors)
        if is_timed:
            packets = select_packets(
                container, packets, [(position.time_s, position.time_s) for position in reversed(remaining)]
            )
        for index, decoded in enumerate(decode_packets(container, packets, errors) if remaining else ()):
            time_s = (decoded.frame.time or 0) + TIME_TOLERANCE_S
            while remaining and (time_s >= remaining[-1].time_s if is_timed else index >= remaining[-1].frame_index):
                position = remaining.pop()
                image = FrameConverter(path, (position.width, position.height)).prepare_frame(decoded)()
                yield position, as_array(image)
            if not remaining:
                return


def read_packets(container: InputContainer, fps: float, errors: DecodeErrorLog) -> Iterator[Packet]:
    packets = (packet for packet in container.demux(container.streams.video[0]) if packet.size)
    try:
        yield from join_segments(packets, container, fps)
    except av.InvalidDataError:
        errors.add("the rest cannot be read")


def decode_packets(
    container: InputContainer, packets: Iterable[Packet], errors: DecodeErrorLog, *, low_latency: bool = False
) -> Iterator[DecodedFrame]:
    """Yield progressive frames in presentation order. `low_latency` does without decoding several frames at once."""
    codec = container.streams.video[0].codec_context
    codec.options = dict(DECODER_OPTIONS)
    if not low_latency:
        codec.thread_type = "AUTO"
    return deinterlace_frames(_decode_frames(container, packets, errors))


def _decode_frames(
    container: InputContainer, packets: Iterable[Packet], errors: DecodeErrorLog
) -> Iterator[DecodedFrame]:
    stream = container.streams.video[0]
    codec = stream.codec_context
    aspect_ratio = float(stream.sample_aspect_ratio or 1)
    is_set_by_container = aspect_ratio != float(codec.sample_aspect_ratio or 1)
    clock = PresentationClock()
    time_s = 0.0
    for packet in chain(packets, [None]):
        if packet is not None:
            clock.add_packet(packet)
        try:
            frames = stream.decode(packet)
            is_damaged = packet is not None and packet.is_corrupt
        except av.FFmpegError as error:
            if isinstance(error, MemoryError):
                raise
            frames = []
            is_damaged = True
        for frame in frames:
            frame.time_base = stream.time_base or frame.time_base  # The last frames come from no packet.
            clock.stamp_frame(frame)
            time_s = frame.time or time_s
            is_damaged |= frame.is_corrupt
            # PyAV has no aspect ratio on a frame. The decoder's is ahead of the frames until the next keyframe.
            if frame.key_frame and not is_set_by_container:
                aspect_ratio = float(codec.sample_aspect_ratio or 1)
            yield DecodedFrame(frame, aspect_ratio)
        if is_damaged:
            errors.add(f"damage near {time_s:.0f} s")


def _open_file(path: Path) -> InputContainer:
    try:
        # An absolute path cannot be mistaken for a URL.
        container = av.open(str(path.absolute()), options=DECODER_OPTIONS)
    except av.FFmpegError as error:
        lacks_index = path.suffix.lower() in (".mp4", ".mov") and isinstance(error, av.InvalidDataError)
        hint = "; if it was cut short, it lacks the index that a camera writes last" if lacks_index else ""
        raise EyelineError(f"{path} cannot be read as a video: {error.strerror}{hint}") from error
    if not container.streams.video or container.format.name == "tty":  # FFmpeg renders any text file as a video.
        container.close()
        raise EyelineError(f"{path} holds no video")
    if container.streams.video[0].codec_context is None:
        container.close()
        raise EyelineError(f"{path} holds video in a format that cannot be decoded")
    return container


def _get_declared_end_s(container: InputContainer) -> float:
    """Audio may go on after the video, so the container's own duration counts only where there is none."""
    stream = container.streams.video[0]
    if container.format.name == "avi" and stream.frames and stream.time_base:  # Its duration is what is left of it.
        return float(stream.frames * stream.time_base)
    if stream.duration and stream.time_base:
        return float(((stream.start_time or 0) + stream.duration) * stream.time_base)
    if tagged_duration := stream.metadata.get("DURATION"):
        with suppress(ValueError):
            return parse_time(tagged_duration)
    return (container.duration or 0) / av.time_base if len(container.streams) == 1 else 0.0
