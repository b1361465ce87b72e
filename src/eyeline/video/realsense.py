"""RealSense cameras and recordings, through pyrealsense2."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Image
from eyeline.geometry.camera import Camera
from eyeline.geometry.depth import register
from eyeline.records import Frame
from eyeline.video.lazy_frame import LazyFrame
from eyeline.video.live_reader import Connection, LiveFrame

DEVICE = re.compile(r"realsense(?::(\w+))?")
SUFFIXES = (".bag", ".db3")
PATIENCE_MS, POLL_MS = 10_000, 200
TO_RGB = {
    "rgb8": None,
    "bgr8": cv2.COLOR_BGR2RGB,
    "rgba8": cv2.COLOR_RGBA2RGB,
    "bgra8": cv2.COLOR_BGRA2RGB,
    "y8": cv2.COLOR_GRAY2RGB,
    "yuyv": cv2.COLOR_YUV2RGB_YUYV,
    "uyvy": cv2.COLOR_YUV2RGB_UYVY,
}


def is_device(path: Path) -> bool:
    return bool(DEVICE.fullmatch(str(path))) and not path.exists()


def is_recording(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def connect(path: Path) -> Connection:
    yield from (LiveFrame(frame.load_image) for frame in read_recording(path))


def read_recording(path: Path) -> Iterator[LazyFrame]:
    """Yield the colour frames, or else the infrared ones, with depth aligned to them and time from the first."""
    try:
        import pyrealsense2 as rs
    except ImportError as error:
        hint = "in Eyeline's folder, run: pip install '.[realsense]'"
        raise EyelineError(f"{path} needs pyrealsense2 and libusb ({error}); {hint}") from error
    try:
        yield from _shots(rs, path)
    except RuntimeError as error:
        raise EyelineError(f"{path}: RealSense says: {' '.join(str(error).split())}") from error


def _shots(rs: Any, path: Path) -> Iterator[LazyFrame]:
    everything = _config(rs, path).resolve(rs.pipeline(_context(rs)))
    streams = {stream.stream_type(): stream for stream in everything.get_streams()}
    shown, ranger = streams.get(rs.stream.color) or streams.get(rs.stream.infrared), streams.get(rs.stream.depth)
    if shown is None:
        raise EyelineError(f"{path} has no colour or infrared stream")
    camera, first_ms = _camera(rs, shown), None
    if is_recording(path):
        # Each stream is replayed on its own: when the SDK pairs them, it sometimes loses the first picture.
        pictures, depths = (_sets(rs, path, stream) if stream else iter(()) for stream in (shown, ranger))
        pairs = _paired((each[0] for each in pictures), (each[0] for each in depths), 1000 / max(shown.fps(), 1))
    else:
        pairs = ((each.first(shown.stream_type()), each.get_depth_frame()) for each in _sets(rs, path))

    def load_image(picture: Any, stored: Any) -> Frame:
        depth = None
        if ranger and stored:
            pose, stored = ranger.get_extrinsics_to(shown), stored.as_depth_frame()
            metres = np.multiply(stored.get_data(), stored.get_units(), dtype=np.float32)
            rotation = np.reshape(pose.rotation, (3, 3)).T  # stored column by column
            depth = register(metres, _camera(rs, ranger), rotation, np.array(pose.translation), camera)
        return Frame(_rgb(picture.as_video_frame()), camera, depth=depth if depth is not None and depth.any() else None)

    for index, (picture, stored) in enumerate(pairs):
        first_ms = picture.timestamp if first_ms is None else first_ms
        yield LazyFrame(index, (picture.timestamp - first_ms) / 1000, partial(load_image, picture, stored))


def _context(rs: Any) -> Any:
    return rs.context({"dds": {"enabled": False}})  # or it would search the network for cameras


def _config(rs: Any, path: Path) -> Any:
    config = rs.config()
    if is_recording(path):
        config.enable_device_from_file(str(path), repeat_playback=False)
    elif serial := str(path).partition(":")[2]:
        config.enable_device(serial)
    return config


def _sets(rs: Any, path: Path, only: Any = None) -> Iterator[Any]:
    """Yield a camera's sets of frames, or those of one stream of a recording."""
    pipeline, config, playback = rs.pipeline(_context(rs)), _config(rs, path), None
    if only:
        config.enable_stream(only.stream_type(), only.stream_index())
        playback = config.resolve(pipeline).get_device().as_playback()
        playback.set_real_time(False)  # before the start, or frames are lost
    pipeline.start(config)
    try:
        while playback is None:
            yield pipeline.wait_for_frames(PATIENCE_MS)
        while True:
            ended = playback.current_status() == rs.playback_status.stopped
            arrived, frames = pipeline.try_wait_for_frames(POLL_MS)
            if arrived:
                yield frames
            elif ended:
                return
    finally:
        pipeline.stop()


def _paired(pictures: Iterator[Any], depths: Iterator[Any], longest_gap_ms: float) -> Iterator[tuple[Any, Any]]:
    """Yield each picture with the depth that is nearest in time, or with None."""
    nearest, following = next(depths, None), next(depths, None)
    for picture in pictures:
        while nearest and following and nearest.timestamp + following.timestamp < 2 * picture.timestamp:
            nearest, following = following, next(depths, None)
        yield picture, nearest if nearest and abs(nearest.timestamp - picture.timestamp) <= longest_gap_ms else None


def _rgb(picture: Any) -> Image:
    layout = picture.profile.format().name
    if layout not in TO_RGB:
        raise EyelineError(f"RealSense pictures in the format {layout} cannot be read; record RGB8 or Y8")
    pixels = np.array(picture.get_data()).view(np.uint8).reshape(picture.height, picture.width, -1)
    return pixels if (conversion := TO_RGB[layout]) is None else cv2.cvtColor(pixels, conversion)


def _camera(rs: Any, stream: Any) -> Camera:
    """The SDK's three Brown-Conrady models all project with OpenCV's terms, bar a second-order difference."""
    lens = stream.as_video_stream_profile().intrinsics
    fisheye = lens.model == rs.distortion.kannala_brandt4
    terms = tuple(lens.coeffs[: 4 if fisheye else 5]) if any(lens.coeffs) and lens.model != rs.distortion.none else ()
    return Camera(lens.fx, lens.fy, lens.ppx, lens.ppy, lens.width, lens.height, terms, fisheye)
