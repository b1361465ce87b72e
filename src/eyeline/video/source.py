"""One input, checked and ready to give frames."""

import logging
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

from eyeline.errors import EyelineError, format_causes
from eyeline.geometry.arrays import Image
from eyeline.io.camera_file import CameraResolver, find_camera_file
from eyeline.records import ASSUMED_FPS, Frame
from eyeline.utils.files import escape_surrogates
from eyeline.video import image_file, network_stream, realsense, video_file, webcam
from eyeline.video.decode_errors import DecodeErrorLog
from eyeline.video.depth_conversion import DepthConverter
from eyeline.video.discovery import get_source_name
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.image_sequence import ImageSequence, read_directory
from eyeline.video.lazy_frame import LazyFrame, SeekPosition
from eyeline.video.live_reader import Connection, LiveReader
from eyeline.video.video_file import VideoInfo

logger = logging.getLogger(__name__)


class Source:
    """A video, an image, a directory of frames, a stream or a camera.

    Args:
        given: Its path, address or number.
        resolver: What is known of its camera.
        selection: The frames to read.
        name: What the table calls it. The default is its file name.
        qualify_images: Whether a directory's images are called `name/image` and not by their own names alone.
    """

    def __init__(
        self,
        given: Path | str,
        resolver: CameraResolver,
        selection: FrameSelection,
        *,
        name: str | None = None,
        qualify_images: bool = False,
    ) -> None:
        address = network_stream.parse_address(given)
        self.path = Path(given)
        self.name = name or get_source_name(given)
        self.errors = DecodeErrorLog()
        self._selection = selection
        self._stream = network_stream.NetworkStream(address) if address else None
        if not (address or is_device(self.path) or self.path.exists()):
            raise EyelineError(f"{given}: no such file or directory")
        self._is_directory = not address and self.path.is_dir()
        self._image_prefix = f"{self.name}/" if qualify_images else ""
        self._page_count = 0
        self._sequence = ImageSequence()
        if self._is_directory:
            self._sequence = read_directory(self.path, stills=selection.stills)
        elif not address and image_file.is_image(self.path):
            self._page_count = image_file.count_frames(self.path)
            self._sequence = ImageSequence([self.path], positions=[0]) if self._page_count == 1 else self._sequence
        self.images = self._sequence.images
        self.stills = selection.stills or len(self.images) == 1
        self._camera_file = find_camera_file(self.path) if self._sequence.depths and resolver.is_guessed else None
        self._resolver = CameraResolver.from_options(self._camera_file, None) if self._camera_file else resolver
        self._given_fps = selection.fps or (self._resolver.intrinsics.fps if self._resolver.intrinsics else None)
        info = self._probe()
        self.live = None if info else LiveReader(self._get_connector(), self.name, self.errors)
        self._has_timestamps = info is None or info.has_timestamps
        self.fps = (None if self._has_timestamps else self._given_fps) or (info and info.fps) or ASSUMED_FPS
        self.start_s = info.start_s if info and self._has_timestamps else 0.0
        self.length = selection.estimate_frame_count(info.frame_count if info else None, self.fps)
        if selection.fps and self._has_timestamps and not math.isclose(selection.fps, self.fps, rel_tol=0.01):
            logger.warning("%s has timestamps of its own, so --fps is not applied to it", self.name)
        has_span = (selection.start_s, selection.end_s) != (None, None)
        if has_span and self.images and not (self._has_timestamps or self._given_fps):
            raise EyelineError(f"{given}: images have no times, so a start or an end needs their frame rate")

    @property
    def is_local(self) -> bool:
        return not (self.live or self._stream)

    @property
    def files(self) -> list[Path]:
        """Everything that is read."""
        if not self.is_local:
            return []
        return [*(self.images or [self.path]), *self._sequence.depths.values(), *filter(None, [self._camera_file])]

    def frames(self, stills: bool = False, since: SeekPosition | None = None) -> Iterator[Frame]:
        """`stills` allows images of different sizes, and gaps in their numbers."""
        if stills and not self._given_fps:
            self._sequence = replace(self._sequence, positions=list(range(len(self.images))))
        first_camera = None
        selected = self._selection.select_frames(
            self._read_timed_frames(since), self.fps, since.frame_index if since else 0
        )
        for frame in filter(None, map(self._load_frame, selected)):
            first_camera = first_camera or frame.camera
            if self.images and not (stills or self.stills) and frame.camera != first_camera:
                raise EyelineError(
                    f"{self.images[frame.index]} differs in size from the frames before it;"
                    " for separate photos, use --stills"
                )
            yield frame
        if first_camera is None:
            cause = next(iter(self.errors), "it has none between the start and the end that were asked for")
            raise EyelineError(f"{self.name} gave no frames: {cause}")
        if errors := list(self.errors):
            logger.warning("%s is damaged: %s", self.name, format_causes(errors))

    def read_images_at(self, positions: list[SeekPosition]) -> Iterator[tuple[SeekPosition, Image]]:
        """Yield the images of a local source's frames at `positions`, without converting the others."""
        if not (self.images or self._page_count or realsense.is_recording(self.path)):
            yield from video_file.read_images_at(self.path, positions)
            return
        position_by_index = {position.frame_index: position for position in positions}
        for lazy_frame in self._read_frames(None):
            if (position := position_by_index.pop(lazy_frame.index, None)) and (frame := self._load_frame(lazy_frame)):
                yield position, frame.rgb
            if not position_by_index:
                return

    def _probe(self) -> VideoInfo | None:
        """Return None for a live source."""
        times_s = self._sequence.times_s
        if self._stream:
            return self._stream.probe()
        if times_s:
            return VideoInfo(len(times_s), (len(times_s) - 1) / times_s[-1] if times_s[-1] else None)
        if self.images or self._page_count:
            return VideoInfo(len(self.images) or self._page_count, None, has_timestamps=False)
        if realsense.is_recording(self.path):
            return VideoInfo(None, None)
        return None if is_device(self.path) else video_file.probe_file(self.path)

    def _get_connector(self) -> Callable[[], Connection]:
        if self._stream:
            return self._stream.connect
        return partial(webcam.connect if webcam.is_webcam(self.path) else realsense.connect, self.path)

    def _read_timed_frames(self, since: SeekPosition | None) -> Iterator[LazyFrame]:
        for frame in self._read_frames(since):
            lacks_time = math.isnan(frame.time_s) and self._given_fps
            yield replace(frame, time_s=frame.index / self.fps) if lacks_time else frame

    def _read_frames(self, since: SeekPosition | None) -> Iterator[LazyFrame]:
        if self.live:
            return self.live.read_frames(self._selection.span_s[1])
        if self._stream:
            return self._stream.read_recording(self.fps, self.errors, since)
        if self.images:
            return self._read_sequence()
        if self._page_count:
            pages = enumerate(image_file.read_frames(self.path))
            return (LazyFrame(index, time_s, rgb.view) for index, (time_s, rgb) in pages)
        if realsense.is_recording(self.path):
            return realsense.read_recording(self.path)
        return video_file.read_file(self.path, self.fps, self.errors, since)

    def _load_frame(self, lazy_frame: LazyFrame) -> Frame | None:
        loaded = lazy_frame.load_image()
        if loaded is None:
            return None
        if not isinstance(loaded, Frame):
            loaded = Frame(
                loaded, self._resolver.get_camera(*loaded.shape[1::-1]), camera_guessed=self._resolver.is_guessed
            )
        elif not (self.images or self._resolver.is_guessed):  # A given camera replaces a RealSense's own.
            loaded = replace(loaded, camera=self._resolver.get_camera(*loaded.rgb.shape[1::-1]))
        name = self.name
        if self._is_directory:
            name = self._image_prefix + escape_surrogates(self.images[lazy_frame.index].name)
        return replace(
            loaded,
            rgb=loaded.picture,
            index=lazy_frame.index,
            time_s=lazy_frame.time_s,
            source=name,
            arrived_s=lazy_frame.arrived_s,
        )

    def _read_sequence(self) -> Iterator[LazyFrame]:
        sequence = self._sequence
        intrinsics = self._resolver.intrinsics
        unit_m = self._selection.depth_unit_m or (intrinsics and intrinsics.depth_unit_m) or sequence.depth_unit_m
        convert_depth = DepthConverter(intrinsics, unit_m, self._selection.depth_max_m)
        times_s = sequence.times_s or [position / (self._given_fps or math.nan) for position in sequence.positions]
        gap_ends = {
            index for index, (earlier, later) in enumerate(pairwise(sequence.positions), 1) if later > earlier + 1
        }
        for index, (path, time_s) in enumerate(zip(self.images, times_s, strict=True)):
            if index in gap_ends and self._given_fps:
                self.errors.add_gap(times_s[index - 1], time_s)
            elif index in gap_ends:
                self.errors.add(escape_surrogates(f"frames are missing before {path.name}; --fps keeps their time"))
            yield LazyFrame(index, time_s, partial(self._load_sequence_image, path, convert_depth))

    def _load_sequence_image(self, path: Path, convert_depth: DepthConverter) -> Frame | None:
        depth_path = self._sequence.depths.get(path)
        try:
            rgb = image_file.read_image(path)
            stored_depth = image_file.read_depth(depth_path) if depth_path else None
            if self._is_directory and (frame_count := image_file.count_frames(path)) > 1:
                self.errors.add(
                    escape_surrogates(f"{path.name} has {frame_count} frames, and only its first is read here")
                )
        except EyelineError as error:
            if len(self.images) == 1:
                raise
            self.errors.add(escape_surrogates(str(error).replace(str(self.path), self.name)))
            return None
        camera = self._resolver.get_camera(*rgb.shape[1::-1])
        depth = None if stored_depth is None else convert_depth(stored_depth, camera, str(depth_path))
        return Frame(rgb, camera, depth=depth, camera_guessed=self._resolver.is_guessed)


def is_device(path: Path) -> bool:
    return webcam.is_webcam(path) or realsense.is_device(path)
