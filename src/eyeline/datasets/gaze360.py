"""Gaze360 (Kellnhofer, Recasens, Stent, Matusik and Torralba), with the official split."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import scipy.io

from eyeline.datasets.cache import cache_path, cached, stamp
from eyeline.datasets.clips import CLIP_FRAMES, Clip, Example, Lazy, Part, StoredPatch, head_in
from eyeline.datasets.perceived import Perceived, face_in, keypoints_in, pack, supplied_keypoints, unpack
from eyeline.errors import EyelineError
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Flags, Floats
from eyeline.geometry.camera import Camera
from eyeline.geometry.directions import normalise
from eyeline.perception.pose import square_below
from eyeline.records import Sighting

METADATA = "metadata.mat"
PICTURE_PX = (3382, 4096)
FOCAL_PX = 2100.0
"""A guess. Each person gets a camera whose axis runs through their head, so it hardly shapes the crops."""
TO_OUR_AXES = (-1, -1, 1)
"""Its x is left, its y up, and its z runs from the camera to the eyes."""
PARTS: dict[int, Part] = {0: "train", 1: "validation", 2: "test"}


class Gaze360:
    """A recording here is one person's track. A clip's frames are rows of the metadata, sorted by track and frame."""

    def __init__(self, folder: Path, openpifpaf: bool) -> None:
        self._folder, self._openpifpaf = folder, openpifpaf
        try:
            stored = scipy.io.loadmat(folder / METADATA, squeeze_me=True)
            keys = np.stack([stored[key] for key in ("recording", "person_identity", "frame")], axis=-1).astype(int)
            heads, bodies = (
                boxes.from_corner_size(stored[f"person_{part}_bbox"] * np.tile(PICTURE_PX, 2))
                for part in ("head", "body")
            )
            order = np.lexsort(keys.T[::-1])
            order = order[(boxes.area(heads[order]) > 0) & (boxes.area(bodies[order]) > 0)]
            self._keys, self._heads, self._bodies = keys[order], heads[order], bodies[order]
            self._names, self._times_s = np.atleast_1d(stored["recordings"]), stored["ts"][order]
            gazes, splits = normalise(stored["gaze_dir"][order].astype(float)) * TO_OUR_AXES, stored["split"][order]
        except (KeyError, ValueError, IndexError, scipy.io.matlab.MatReadError) as error:
            raise EyelineError(f"{folder / METADATA} is not Gaze360's metadata: {error!r}") from error
        self._tracks, self.clips = dict[str, range](), list[Clip]()
        steps = np.diff(self._keys, axis=0)
        for track in _runs(np.count_nonzero(steps[:, :2], axis=1) > 0):
            self._tracks[self._track(track[0])] = track
        for run in _runs((steps != (0, 0, 1)).any(axis=1)):
            name = self._track(run[0])
            for place, row in enumerate(run):
                if part := PARTS.get(int(splits[row])):
                    rows = run[max(place - CLIP_FRAMES // 2, 0) : place + CLIP_FRAMES // 2 + 1]
                    labels = np.where(np.equal(rows, row)[:, None], gazes[row], np.nan)
                    self.clips.append(Clip(name, rows, labels, name, part=part))

    def fill(self, clips: Sequence[Clip]) -> Iterator[Clip]:
        track = self._tracks[clips[0].recording]
        path = cache_path(stamp(self._folder / METADATA), clips[0].recording)
        arrays = cached(path, lambda: pack(map(self._perceive, track)))
        for row in {row for clip in clips for row in clip.frames} if self._openpifpaf else ():
            mapping, head = self._patch(row, "body").open().to_picture, head_in(self._heads[row])
            found = supplied_keypoints(self._picture(row, "body"), None, mapping, head)
            arrays["keypoints"][row - track[0]] = np.nan if found is None else found
        make = partial(self._example, arrays, track[0])
        for clip in clips:
            yield replace(clip, examples=Lazy(make, clip.frames))

    def _track(self, row: int) -> str:
        return f"{self._names[self._keys[row, 0]]}/{self._keys[row, 1]:06}"

    def _picture(self, row: int, part: str) -> Path:
        recording, person, frame = self._keys[row]
        return self._folder / "imgs" / str(self._names[recording]).strip() / part / f"{person:06}" / f"{frame:06}.jpg"

    def _patch(self, row: int, part: str) -> StoredPatch:
        return StoredPatch(self._picture(row, part), (self._heads if part == "head" else self._bodies)[row])

    def _perceive(self, row: int) -> Perceived:
        head = head_in(self._heads[row])
        keypoints = keypoints_in(self._patch(row, "body").open(), square_below(head), passes=2)
        return Perceived(keypoints, face_in(self._patch(row, "head").open(), head))

    def _example(self, arrays: dict[str, Floats], first: int, row: int) -> Example:
        head, found = head_in(self._heads[row]), unpack(arrays, row - first)
        sighting = Sighting(self._bodies[row], head, found.keypoints, found.face)
        camera = Camera(FOCAL_PX, FOCAL_PX, head[0], head[1], *PICTURE_PX)
        return Example(camera, float(self._times_s[row]), sighting, self._patch(row, "head"), self._patch(row, "body"))


def _runs(breaks: Flags) -> list[range]:
    """Return the runs of rows, given whether each row after the first starts a new one."""
    starts = [0, *(np.flatnonzero(breaks) + 1).tolist()]
    return list(map(range, starts, [*starts[1:], len(breaks) + 1], strict=True))
