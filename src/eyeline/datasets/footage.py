"""A user's pictures and videos with a labels.csv. People are found in them just as `track` finds them."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import groupby
from pathlib import Path

import numpy as np

from eyeline.datasets.cache import cache_path, cached, stamp
from eyeline.datasets.clips import BODY_PATCH_PX, CLIP_FRAMES, HEAD_PATCH_PX, Clip, Example, StoredPatch, windows_of
from eyeline.datasets.perceived import Perceived, pack, supplied_keypoints, unpack
from eyeline.errors import EyelineError
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Floats
from eyeline.geometry.warp import Patch
from eyeline.io.camera_file import CameraResolver, find_camera_file
from eyeline.io.labels_file import Label, read_labels
from eyeline.perception.detector import PersonDetector
from eyeline.perception.finder import NeuralFinder
from eyeline.perception.sightings import Examiner
from eyeline.records import ASSUMED_FPS, Frame, Sighting
from eyeline.tracking.look_ahead import finished_scenes
from eyeline.tracking.tracks import Track
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.image_file import count_frames, get_natural_sort_key, is_image
from eyeline.video.source import Source

logger = logging.getLogger(__name__)
CLEARLY_LARGEST = 1.5
"""Without u and v, a label is for the person whose head is this many times the size of any other."""


@dataclass
class _Recording:
    path: Path
    labels: list[Label] = field(default_factory=list)
    pictures: dict[int, Path] = field(default_factory=dict)
    """By frame, where the labels name each one's file."""


class Footage:
    def __init__(self, path: Path, lens: CameraResolver, openpifpaf: bool) -> None:
        self._path, self._openpifpaf = path, openpifpaf
        own_camera = find_camera_file(path.parent) if lens.is_guessed else None
        self._lens = CameraResolver.from_options(own_camera, None) if own_camera else lens
        self._recordings = {str(each.path): each for each in _recordings(path, read_labels(path))}
        self._labels = {
            _clip(name, recording, labels): labels
            for name, recording in self._recordings.items()
            for labels in _neighbours(recording.labels)
        }
        self.clips = list(self._labels)

    @cached_property
    def _models(self) -> tuple[PersonDetector, Examiner]:
        return PersonDetector(), Examiner()

    def fill(self, clips: Sequence[Clip]) -> Iterator[Clip]:
        recording = self._recordings[clips[0].recording]
        wanted = sorted({frame for clip in clips for frame in clip.frames})
        files = [stamp(path) for path in recording.pictures.values() or [recording.path]]
        try:
            arrays = cached(cache_path(files, self._lens, wanted), lambda: self._find(recording, wanted))
            seen = defaultdict[int, dict[int, Sighting]](dict)
            for row, (frame, track, *place) in enumerate(arrays["places"]):
                found, (box, head) = unpack(arrays, row), np.split(place, [4])
                seen[int(frame)][int(track)] = Sighting(box, head, found.keypoints, found.face)
            pieces = [piece for clip in clips for piece in self._by_track(clip, seen)]
            examples = self._examples(recording, wanted, pieces, seen)
        except EyelineError as error:
            raise EyelineError(f"{self._path}, line {recording.labels[0].line}: {error}") from error
        for label in (label for clip in clips for label in self._labels[clip]):
            if (label.frame or 0) not in examples:
                raise EyelineError(f"{self._path}, line {label.line}: {label.file.name} has no frame {label.frame}")
        for track, clip in pieces:
            yield clip if track is None else replace(clip, examples=[examples[at][track] for at in clip.frames])

    def _frames(self, recording: _Recording, wanted: Sequence[int]) -> Iterator[Frame]:
        if recording.pictures:
            fps = (self._lens.intrinsics and self._lens.intrinsics.fps) or ASSUMED_FPS
            for index in wanted:
                (frame,) = Source(recording.pictures[index], self._lens, FrameSelection()).frames()
                yield replace(frame, index=index, time_s=index / fps)
            return
        chosen = set(wanted)
        for frame in Source(recording.path, self._lens, FrameSelection()).frames():
            if frame.index in chosen:
                yield frame
            if frame.index >= wanted[-1]:
                return

    def _find(self, recording: _Recording, wanted: Sequence[int]) -> dict[str, Floats]:
        """Follow everybody through each unbroken run of the frames."""
        places, found, numbers = [], [], dict[Track, int]()
        for _, run in groupby(enumerate(self._frames(recording, wanted)), lambda pair: pair[1].index - pair[0]):
            for scene in finished_scenes(NeuralFinder(*self._models), (frame for _, frame in run)):
                for track, each in scene.people.items():
                    places.append([scene.frame.index, numbers.setdefault(track, len(numbers)), *each.box, *each.head])
                    found.append(Perceived(each.keypoints, each.face))
        return pack(found) | {"places": np.reshape(places, (-1, 9))}

    def _by_track(self, clip: Clip, seen: Mapping[int, Mapping[int, Sighting]]) -> Iterator[tuple[int | None, Clip]]:
        """Cut a clip into the unbroken runs in which its labels' person is there. The track is None for nobody."""
        tracks = {label: self._meant(label, seen[label.frame or 0]) for label in self._labels[clip]}
        for track in dict.fromkeys(tracks.values()):
            theirs = {label.frame or 0: label.gaze for label in tracks if tracks[label] == track}
            there = [at for at in clip.frames if track is None or track in seen[at]]
            for _, run in groupby(enumerate(there), lambda pair: pair[1] - pair[0]):
                if theirs.keys() & (frames := [at for _, at in run]):
                    yield track, replace(clip, frames=frames, gazes=_gazes(theirs, frames))

    def _meant(self, label: Label, people: Mapping[int, Sighting]) -> int | None:
        if (pixel := label.pixel) is not None:
            away = {track: np.linalg.norm(each.head[:2] - pixel) / each.head[2] for track, each in people.items()}
            hit = [track for track in people if away[track] < 1 or boxes.contains(people[track].box, pixel)]
            return min(hit, key=away.__getitem__, default=None)
        tracks = sorted(people, key=lambda track: -people[track].head[2])
        if len(tracks) > 1 and people[tracks[0]].head[2] < CLEARLY_LARGEST * people[tracks[1]].head[2]:
            logger.warning("%s, line %d is left out: give u and v to pick one of the people", self._path, label.line)
            return None
        return tracks[0] if tracks else None

    def _examples(
        self,
        recording: _Recording,
        wanted: Sequence[int],
        pieces: Sequence[tuple[int | None, Clip]],
        seen: Mapping[int, Mapping[int, Sighting]],
    ) -> dict[int, dict[int, Example]]:
        """Return the examples by frame and track."""
        needed = {(at, track) for track, clip in pieces for at in clip.frames}
        return {
            frame.index: {
                track: self._example(recording, frame, sighting)
                for track, sighting in seen[frame.index].items()
                if (frame.index, track) in needed
            }
            for frame in self._frames(recording, wanted)
        }

    def _example(self, recording: _Recording, frame: Frame, sighting: Sighting) -> Example:
        if self._openpifpaf:
            picture = recording.pictures.get(frame.index) or (recording.path.is_dir() and recording.path / frame.source)
            file, at = (picture, None) if picture else (recording.path, frame.index)
            sighting = replace(sighting, keypoints=supplied_keypoints(file, at, np.eye(3), sighting.head))
        whole = Patch(frame.rgb, frame.camera.bounds)
        patches = map(whole.part, windows_of(sighting), (HEAD_PATCH_PX, BODY_PATCH_PX), strict=False)
        return Example(frame.camera, frame.clock_s, sighting, *map(StoredPatch.of, patches))


def _recordings(path: Path, labels: Sequence[Label]) -> list[_Recording]:
    """A picture stands alone, unless the pictures of its folder have different frame numbers."""
    is_still = cache(lambda file: is_image(file) and count_frames(file) == 1)
    numbered = defaultdict[Path, set[tuple[int | None, Path]]](set)
    for label in labels:
        try:
            is_single_image = is_still(label.file)
        except EyelineError as error:
            raise EyelineError(f"{path}, line {label.line}: {error}") from error
        if is_single_image:
            numbered[label.file.parent].add((label.frame, label.file))
        elif label.frame is None:
            raise EyelineError(
                f"{path}, line {label.line}: {label.file.name} is not a single image, so it needs a frame"
            )
    sequences = {
        folder for folder, pairs in numbered.items() if len({at for at, _ in pairs} - {None}) == len(pairs) > 1
    }
    recordings: dict[Path, _Recording] = {}
    for label in labels:
        in_sequence = is_still(label.file) and label.file.parent in sequences
        key = label.file.parent if in_sequence else label.file
        recording = recordings.setdefault(key, _Recording(key))
        if is_still(label.file):
            label = label if in_sequence else replace(label, frame=None)
            recording.pictures[label.frame or 0] = label.file
        recording.labels.append(label)
    return [recordings[key] for key in sorted(recordings, key=lambda key: (key.parent, get_natural_sort_key(key)))]


def _neighbours(labels: Sequence[Label]) -> list[list[Label]]:
    """Group labels that are probably one person's, within a clip's length of each other."""
    groups: list[list[Label]] = []
    oldest = 0
    for label in sorted(labels, key=lambda label: label.frame or 0):
        at = label.frame or 0
        while oldest < len(groups) and at - (groups[oldest][0].frame or 0) >= CLIP_FRAMES:
            oldest += 1
        open_groups = [
            group
            for group in groups[oldest:]
            if (group[-1].person, group[-1].scene) == (label.person, label.scene) and (group[-1].frame or 0) < at
        ]
        if open_groups:
            min(open_groups, key=lambda group: _apart(group[-1], label)).append(label)
        else:
            groups.append([label])
    return groups


def _apart(first: Label, second: Label) -> float:
    return 0.0 if first.pixel is None or second.pixel is None else math.dist(first.pixel, second.pixel)


def _clip(name: str, recording: _Recording, labels: Sequence[Label]) -> Clip:
    """Centre a window on the labels."""
    gazes = {label.frame or 0: label.gaze for label in labels}
    first = (min(gazes) + max(gazes)) // 2 - CLIP_FRAMES // 2
    first = max(first, max(gazes) - CLIP_FRAMES + 1)
    frames = [
        at for at in range(max(first, 0), first + CLIP_FRAMES) if not recording.pictures or at in recording.pictures
    ]
    return Clip(name, frames, _gazes(gazes, frames), labels[0].person, labels[0].scene)


def _gazes(by_frame: Mapping[int, Floats], frames: Sequence[int]) -> Floats:
    return np.stack([by_frame.get(at, np.full(3, np.nan)) for at in frames])
