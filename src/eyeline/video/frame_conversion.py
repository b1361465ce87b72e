"""From decoded frames to upright RGB images with square pixels. Any property may change from one frame to the next."""

import struct
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, groupby

import av
import av.filter
import cv2
import numpy as np
from av.sidedata.sidedata import SideDataContainer
from av.video.reformatter import ColorRange, VideoReformatter

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Image
from eyeline.geometry.camera import has_same_aspect
from eyeline.geometry.planar import BT601, BT709, Picture, Planar
from eyeline.video.image_file import MAX_SIDE_PX, convert_to_rgb8

MAX_PIXEL_COUNT = 40_000_000
"""A little over 8K."""
MIN_PLANAR_PIXEL_COUNT = 1_500_000
AVCOL_SPC_BT709 = 1
AVCOL_SPC_UNSPECIFIED = 2
LUMA_COEFFICIENTS = {AVCOL_SPC_BT709: BT709, AVCOL_SPC_UNSPECIFIED: BT601, 5: BT601, 6: BT601}
"""By FFmpeg's numbers for color spaces."""
MIN_HD_SIZE = (1280, 720)
FLIP_CODES = {(True, False): 1, (False, True): 0, (True, True): -1}
"""OpenCV's, by whether to flip horizontally and vertically."""


@dataclass(frozen=True)
class DecodedFrame:
    frame: av.VideoFrame
    sample_aspect_ratio: float


@dataclass(frozen=True)
class Orientation:
    """One of the eight display matrices: a transposition, and then flips."""

    transpose: bool = False
    flip_horizontally: bool = False
    flip_vertically: bool = False

    @classmethod
    def from_frame(cls, frame: av.VideoFrame) -> Orientation:
        # `frame.side_data` would cache the container in a reference cycle, which keeps the pixels alive.
        matrix = SideDataContainer(frame).get("DISPLAYMATRIX")  # type: ignore[call-arg]
        if matrix is None:
            return cls()
        a, b, _, c, d = struct.unpack_from("5i", matrix)  # (x, y) is shown at (a x + c y, b x + d y).
        if abs(a) + abs(d) >= abs(b) + abs(c):
            return cls(flip_horizontally=a < 0, flip_vertically=d < 0)
        return cls(transpose=True, flip_horizontally=c < 0, flip_vertically=b < 0)

    def transform_size(self, size: tuple[int, int]) -> tuple[int, int]:
        return (size[1], size[0]) if self.transpose else size

    def transform_image(self, image: Image) -> Image:
        image = cv2.transpose(image) if self.transpose else image
        flip_code = FLIP_CODES.get((self.flip_horizontally, self.flip_vertically))
        return image if flip_code is None else cv2.flip(image, flip_code)


class FrameConverter:
    """Converts one stream's frames, in order.

    A frame of the same shape as the ones before it, but smaller, is enlarged to their size, as a player shows it.
    """

    def __init__(self, name: object, reference_size: tuple[int, int] = (0, 0)) -> None:
        self._name = name
        self._reference_size = reference_size
        self._reformatter = VideoReformatter()  # Setting one up takes longer than using it.
        self._reformatter_lock = threading.Lock()

    def prepare_frame(self, decoded: DecodedFrame) -> Callable[[], Picture]:
        """Fix the frame's geometry now, and return a function that converts its pixels."""
        frame = decoded.frame
        orientation = Orientation.from_frame(frame)
        size = orientation.transform_size((max(round(frame.width * decoded.sample_aspect_ratio), 1), frame.height))
        check_frame_size(*size, self._name)
        if size[0] > self._reference_size[0] or not has_same_aspect(size, self._reference_size):
            self._reference_size = size
        return partial(self._load_image, frame, orientation.transform_size(self._reference_size), orientation)

    def _load_image(self, frame: av.VideoFrame, size: tuple[int, int], orientation: Orientation) -> Picture:
        is_hd = max(size) >= MIN_HD_SIZE[0] or min(size) >= MIN_HD_SIZE[1]
        if frame.colorspace == AVCOL_SPC_UNSPECIFIED and is_hd and frame.format.name.startswith(("yuv4", "nv")):
            frame.colorspace = AVCOL_SPC_BT709  # As ITU-R BT.709 defines HD, and as players assume.
        is_plain = frame.format.name in ("yuv420p", "yuvj420p") and size == (frame.width, frame.height)
        is_large = frame.width * frame.height >= MIN_PLANAR_PIXEL_COUNT
        if not (is_plain and is_large and orientation == Orientation() and frame.colorspace in LUMA_COEFFICIENTS):
            return orientation.transform_image(self._convert_to_rgb(frame, size))
        planes = [
            np.frombuffer(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
            for plane in frame.planes
        ]
        is_full_range = frame.color_range == ColorRange.JPEG or frame.format.name == "yuvj420p"
        return Planar(
            planes, LUMA_COEFFICIENTS[frame.colorspace], is_full_range, partial(self._convert_to_rgb, frame, size)
        )

    def _convert_to_rgb(self, frame: av.VideoFrame, size: tuple[int, int]) -> Image:
        components = frame.format.components
        # A sensor may fill only the low bits of 16.
        is_raw = components[0].bits == 16 and (frame.format.is_rgb or len(components) <= 2)
        pixel_format = ("rgb48le" if frame.format.is_rgb else "gray16le") if is_raw else "rgb24"
        with self._reformatter_lock:  # A planar image is converted on whichever thread needs it.
            pixels = self._reformatter.reformat(frame, *size, format=pixel_format, threads=1).to_ndarray()
        return convert_to_rgb8(pixels) if is_raw else pixels


def check_frame_size(width: int, height: int, name: object) -> None:
    if width * height > MAX_PIXEL_COUNT or max(width, height) > MAX_SIDE_PX:
        raise EyelineError(
            f"{name} is {width}x{height}; a video may have {MAX_PIXEL_COUNT // 10**6} megapixels at most,"
            f" and {MAX_SIDE_PX} pixels a side"
        )


def deinterlace_frames(frames: Iterable[DecodedFrame]) -> Iterator[DecodedFrame]:
    """Yield one progressive frame for each frame. A filter graph takes one format, so each change starts a new one."""

    def get_format(decoded: DecodedFrame) -> tuple[object, ...]:
        frame = decoded.frame
        return (
            frame.width,
            frame.height,
            frame.format.name,
            frame.colorspace,
            frame.color_range,
            decoded.sample_aspect_ratio,
        )

    for _, segment in groupby(frames, get_format):
        for decoded in segment:
            if decoded.frame.interlaced_frame:
                yield from _filter_segment(decoded, segment)  # noqa: B031
            else:
                yield decoded


def _filter_segment(first: DecodedFrame, rest: Iterator[DecodedFrame]) -> Iterator[DecodedFrame]:
    graph = av.filter.Graph()
    source = graph.add_buffer(first.frame, time_base=first.frame.time_base)
    graph.link_nodes(
        source, graph.add("bwdif", "mode=send_frame:deint=interlaced"), graph.add("buffersink")
    ).configure()
    for frame in chain([first.frame], (decoded.frame for decoded in rest), [None]):
        graph.vpush(frame)
        with suppress(av.BlockingIOError, av.EOFError):
            while True:
                yield DecodedFrame(graph.vpull(), first.sample_aspect_ratio)
