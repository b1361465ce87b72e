"""Presentation times that never go backwards, from containers that store them badly."""

import heapq
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags
from av.video.frame import PictureType

type Packet = av.Packet[Any]
DECODE_ORDER_FORMATS = ("avi", "asf")
"""They store decoding times alone. FFmpeg guesses presentation times for them, wrongly for H.264 and HEVC."""
PREROLL_S = 2.0
"""A frame may depend on frames from before the keyframe that precedes it."""
POSTROLL_S = 1.0
"""A frame may be stored after frames that are shown later."""


def has_timestamps(container: InputContainer) -> bool:
    """Tell whether the frames' times are recorded. For bare MJPEG, FFmpeg makes up 25 frames a second."""
    name = container.format.name
    is_bare = bool(container.format.flags & Flags.no_timestamps.value) or name.endswith("pipe") or name == "mpjpeg"
    return not is_bare or name == "mpegvideo"  # Its sequence header must state the rate.


def join_segments(packets: Iterable[Packet], container: InputContainer, fps: float) -> Iterator[Packet]:
    """Shift timestamps that start again, as in concatenated files, to continue after the frames before them."""
    time_base = container.streams.video[0].time_base
    frame_ticks = max(round(1 / fps / float(time_base)), 1) if time_base else 1
    may_restart_anywhere = bool(container.format.flags & Flags.ts_discont.value)
    stores_decode_order = container.format.name in DECODE_ORDER_FORMATS
    offset = 0
    max_pts = last_dts = -math.inf
    for packet in packets:
        if stores_decode_order and packet.dts is not None:
            packet.pts = packet.dts
        if packet.pts is not None and not packet.is_discard:
            dts = packet.pts if packet.dts is None else packet.dts
            is_early_keyframe = packet.is_keyframe and packet.pts + offset < max_pts
            if is_early_keyframe or (may_restart_anywhere and packet.dts is not None and dts + offset < last_dts):
                offset = int(max_pts) + frame_ticks - packet.pts
            packet.pts += offset
            if packet.dts is not None:
                packet.dts += offset
                last_dts = packet.dts
            max_pts = max(max_pts, packet.pts)
        yield packet


def select_packets(
    container: InputContainer, packets: Iterable[Packet], spans_s: Sequence[tuple[float, float]]
) -> Iterator[Packet]:
    """Yield the packets that are needed to decode the frames in `spans_s`, which are in order.

    Reading packets without decoding them is quick and exact. Seeking is not exact in MPEG-TS.
    """
    if container.format.name in DECODE_ORDER_FORMATS and container.streams.video[0].codec_context.has_b_frames:
        # Frames are timed by counting them, and the B-frames after an open GOP's keyframe would be missing.
        yield from packets
        return
    remaining_spans = list(reversed(spans_s))
    since_keyframe: list[Packet] = []
    for packet in packets:
        time_s = math.nan if packet.pts is None else packet.pts * float(packet.time_base)
        if packet.is_keyframe:
            since_keyframe.clear()
        since_keyframe.append(packet)
        if not time_s < remaining_spans[-1][0] - PREROLL_S:
            yield from since_keyframe
            since_keyframe.clear()
        if time_s > remaining_spans[-1][1] + POSTROLL_S and len(remaining_spans) > 1:
            remaining_spans.pop()


class PresentationClock:
    """Gives decoded frames their timestamps in presentation order.

    Where a container stamps reordered frames in decoding order, the n-th frame out has the n-th timestamp in.
    `best_effort_timestamp` only notices that after some frames, and goes backwards again at the stream's end.
    """

    def __init__(self) -> None:
        self._pending_pts: list[int] = []
        self._last_packet_pts = self._last_frame_pts = -math.inf
        self._is_in_decode_order = True
        self._has_b_frames = False

    def add_packet(self, packet: Packet) -> None:
        if packet.pts is not None and self._is_in_decode_order:
            self._is_in_decode_order = packet.pts >= self._last_packet_pts
            self._last_packet_pts = packet.pts
            if not packet.is_discard:
                heapq.heappush(self._pending_pts, packet.pts)

    def stamp_frame(self, frame: av.VideoFrame) -> None:
        pts = frame.best_effort_timestamp if frame.pts is None else frame.pts
        if pts is None:
            return
        self._has_b_frames |= frame.pict_type == PictureType.B
        is_reordered = self._is_in_decode_order and self._has_b_frames
        # An earlier timestamp that is still pending at a keyframe belongs to a frame that did not decode.
        while self._pending_pts and self._pending_pts[0] < pts and (frame.key_frame or not is_reordered):
            heapq.heappop(self._pending_pts)
        if self._pending_pts and (is_reordered or self._pending_pts[0] == pts):
            pts = heapq.heappop(self._pending_pts)
        self._last_frame_pts = max(pts, self._last_frame_pts)
        frame.pts = int(self._last_frame_pts)
