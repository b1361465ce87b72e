"""The training crops of `eyeline simulate`."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import PIL.Image

from eyeline.datasets.cache import cache_path, cached
from eyeline.datasets.clips import BODY_PATCH_PX, CLIP_FRAMES, HEAD_PATCH_PX, Clip, Example, StoredPatch, windows_of
from eyeline.datasets.compositing import CameraLook, over, random_backdrop
from eyeline.datasets.perceived import Perceived, face_in, keypoints_in, pack, unpack
from eyeline.geometry import boxes, skeleton
from eyeline.geometry.arrays import Boxes, Image
from eyeline.geometry.warp import Patch, window_map
from eyeline.io.clip_file import BACKDROPS, LabelledFrame, decode_patch, read_clips
from eyeline.perception.pose import REACH_ABOVE_HEAD
from eyeline.records import Sighting
from eyeline.utils.files import compute_sha256

Render = list[tuple[LabelledFrame, Perceived]]
"""A clip with all that the simulator knows of it, and no backdrop yet."""


def crop_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[!.]*.parquet"))


class Rendered:
    """Filled clips stand for photographs: each has one backdrop and one camera, and its true boxes."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.clips = folder, list[Clip]()
        self._stored = {path.name: read_clips(path) for path in crop_files(folder)}
        self.backdrops = {
            path.name: np.array(PIL.Image.open(path).convert("RGB"))
            for path in sorted((folder / BACKDROPS).glob("*.jpg"))
        }
        for name, clips in self._stored.items():
            first = 0
            for frames in clips:
                for start in range(0, len(frames), CLIP_FRAMES):
                    gazes = np.stack([frame.gaze for frame in frames[start : start + CLIP_FRAMES]])
                    rows = range(first + start, first + start + len(gazes))
                    self.clips.append(Clip(name, rows, gazes, str(frames[0].person), frames[0].activity))
                first += len(frames)

    def renders(self, name: str) -> list[Render]:
        """Return one file's clips. Their poses and faces are found once, and cached by the file's hash."""
        frames = [frame for clip in self._stored[name] for frame in clip]
        path = cache_path(compute_sha256(self._folder / name))
        arrays, rows = cached(path, lambda: pack(map(self._perceive, frames))), iter(range(len(frames)))
        return [[(frame, unpack(arrays, next(rows))) for frame in clip] for clip in self._stored[name]]

    def fill(self, clips: Sequence[Clip]) -> Iterator[Clip]:
        rows = [row for render in self.renders(clips[0].recording) for row in render]
        for clip in clips:
            seed = zlib.crc32(rows[clip.frames[0]][0].body_png)
            yield replace(clip, examples=[self._example(*rows[row], seed) for row in clip.frames])

    def _example(self, frame: LabelledFrame, perceived: Perceived, seed: int) -> Example:
        sighting = Sighting(frame.box, frame.head, perceived.keypoints, perceived.face)
        head_window, body_window = windows_of(sighting)
        heads = [(frame.head_png, frame.head_window), (frame.eyes_png, frame.eyes_window)][: 1 + bool(frame.eyes_png)]
        head = _enlarged(heads, head_window, HEAD_PATCH_PX)
        body = _enlarged([(frame.body_png, frame.body_window)], body_window, BODY_PATCH_PX)
        patches = (self._photograph(patch, frame, np.random.default_rng(seed)) for patch in (head, body))
        return Example(frame.camera, frame.time_s, sighting, *map(StoredPatch.of, patches))

    def _perceive(self, frame: LabelledFrame) -> Perceived:
        rng = np.random.default_rng(zlib.crc32(frame.head_png))
        body = self._photograph(Patch(decode_patch(frame.body_png), frame.body_window), frame, rng)
        hips = frame.keypoints[skeleton.HIPS].mean(axis=0)
        upwards = frame.head[:2] - hips
        reach = max(np.linalg.norm(upwards) + REACH_ABOVE_HEAD * frame.head[2], 0.45 * boxes.size(frame.box).max())
        square = np.stack([hips, hips + upwards / np.linalg.norm(upwards) * reach])
        keypoints = keypoints_in(body, square + rng.normal(0, 0.04 * reach, (2, 2)))
        head = self._photograph(Patch(decode_patch(frame.head_png), frame.head_window), frame, rng)
        return Perceived(keypoints, face_in(head, frame.head))

    def _photograph(self, cutout: Patch, frame: LabelledFrame, rng: np.random.Generator) -> Patch:
        look, (height, width) = CameraLook.random(rng), cutout.pixels.shape[:2]
        rgb = over(cutout.pixels, random_backdrop([*self.backdrops.values()], width, height, rng))
        return Patch(look.apply(rgb, frame.head[2] / cutout.to_picture[0, 0], frame.head[2], rng), cutout.window)


def layered(patches: Sequence[Patch], mapping: Image, width: int, height: int) -> Image:
    """Return a crop of RGBA patches, in which each later, finer one replaces the others where it is opaque."""
    cutout = patches[0].cut(mapping, width, height)
    for patch in patches[1:]:
        detail = patch.cut(mapping, width, height)
        cutout = cv2.copyTo(detail, (detail[..., 3] == 255).view(np.uint8), cutout)
    return cutout


def _enlarged(layers: Sequence[tuple[bytes, Boxes]], window: Boxes, longest_px: int) -> Patch:
    patches, extent = [Patch(decode_patch(png), shown) for png, shown in layers], boxes.size(window)
    scale = min(1 / patches[-1].to_picture[0, 0], longest_px / extent.max())
    width, height = np.maximum(extent * scale, 4).round().astype(int).tolist()
    return Patch(layered(patches, window_map(window, width, height), width, height), window)
