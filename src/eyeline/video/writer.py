"""Writing H.264 video that browsers play, and that can be played at any moment while it is written."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import chain, islice
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.bitstream import BitStreamFilterContext
from av.container import InputContainer, OutputContainer

from eyeline.geometry.arrays import Image
from eyeline.utils.files import create_file, derive_path, get_file_mode, write_atomically

TICKS_PER_S = 90_000
MAX_SIDE_PX = 8192
"""Within the limits of x264 and of H.264's levels."""
BT709, BT601 = 1, 6
"""FFmpeg's numbers. OpenCV converts by the second's matrix, in an eighth of the time that FFmpeg takes."""
IN_FRAGMENTS = {
    "movflags": "frag_every_frame+empty_moov+default_base_moof",
    "flush_packets": "1",
}


@contextmanager
def open_video(
    path: Path, fps: float, quality: int = 20, preset: str = "veryfast", kept: int = 0, comment: str = ""
) -> Iterator[Callable[[Image, float], None]]:
    """Yield a function that adds an image at a time in seconds. The first image sets the size.

    The first `kept` frames of the file that is there stay. Until the end the file is in fragments, which need no index.
    """
    path = path.resolve()
    rate = Fraction(fps).limit_denominator(1001)
    with _open_fragments(path, rate, {"crf": str(quality), "preset": preset}, kept, comment) as write:
        yield write
    if path.exists():
        with (
            write_atomically(path) as temporary,
            av.open(str(path)) as old,
            _mp4(temporary, {"movflags": "+faststart"}, comment) as new,
        ):
            _copy(_packets(old), new.add_stream_from_template(old.streams.video[0]))


@contextmanager
def _open_fragments(
    path: Path, rate: Fraction, options: dict[str, str], kept: int, comment: str
) -> Iterator[Callable[[Image, float], None]]:
    earlier = derive_path(path, "eyeline-earlier")
    if not kept:
        earlier.unlink(missing_ok=True)
    elif not earlier.exists():
        path.rename(earlier)
        create_file(path, get_file_mode(earlier))
    with _mp4(path, IN_FRAGMENTS, comment) as container:
        # With no frame that rests on a later one, the file can be cut anywhere.
        stream = container.add_stream("libx264", rate, options | {"tune": "zerolatency"})
        codec, last_tick = stream.codec_context, -1
        codec.pix_fmt, codec.time_base = "yuv420p", Fraction(1, TICKS_PER_S)
        codec.colorspace, codec.color_primaries, codec.color_trc = BT601, BT709, BT709
        if kept:
            with av.open(str(earlier.absolute())) as old:
                codec.width, codec.height = (before := old.streams.video[0].codec_context).width, before.height
                as_encoded = BitStreamFilterContext("h264_mp4toannexb", old.streams.video[0]).filter
                last_tick = _copy(chain.from_iterable(map(as_encoded, islice(_packets(old), kept))), stream)
            earlier.unlink()

        def write(rgb: Image, time_s: float) -> None:
            nonlocal last_tick
            if last_tick < 0 and not kept:
                scale = min(MAX_SIDE_PX / max(rgb.shape[:2]), 1)
                sides = (math.ceil(side * scale / 2) * 2 for side in rgb.shape[:2])  # 4:2:0 needs even sides.
                codec.height, codec.width = sides
            planes = cv2.cvtColor(_letterbox(rgb, codec.width, codec.height), cv2.COLOR_RGB2YUV_I420)
            frame = av.VideoFrame.from_numpy_buffer(np.asarray(planes, np.uint8), "yuv420p")
            last_tick = max(round(time_s * TICKS_PER_S), last_tick + 1)
            frame.pts, frame.time_base = last_tick, codec.time_base
            container.mux(stream.encode(frame))

        yield write


def _mp4(path: Path, options: dict[str, str], comment: str) -> OutputContainer:
    container = av.open(str(path.absolute()), "w", format="mp4", options=options)
    if comment:
        container.metadata["comment"] = comment
    return container


def _packets(video: InputContainer) -> Iterator[Any]:
    with suppress(av.InvalidDataError):  # the last fragment of a killed run
        yield from (packet for packet in video.demux() if packet.size)


def _copy(packets: Iterable[Any], stream: Any) -> int:
    """Return the time of the last frame, in ticks."""
    last_tick = -1
    for packet in packets:
        packet.stream, last_tick = stream, round(packet.pts * packet.time_base * TICKS_PER_S)
        stream.container.mux(packet)
    return last_tick


def _letterbox(rgb: Image, width: int, height: int) -> Image:
    if rgb.shape[:2] == (height, width):
        return np.ascontiguousarray(rgb)
    scale = min(width / rgb.shape[1], height / rgb.shape[0])
    if not 1 <= scale < 1.01:
        rgb = cv2.resize(
            rgb,
            (max(int(rgb.shape[1] * scale), 1), max(int(rgb.shape[0] * scale), 1)),
            interpolation=cv2.INTER_AREA,
        )
    across, down = width - rgb.shape[1], height - rgb.shape[0]
    return cv2.copyMakeBorder(rgb, down // 2, down - down // 2, across // 2, across - across // 2, cv2.BORDER_CONSTANT)
