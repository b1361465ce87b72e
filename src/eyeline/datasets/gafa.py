"""GAFA (Nonaka, Nobuhara and Nishino), as released or as its own script packs it, with the official split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from eyeline.datasets.cache import cache_path, stamp
from eyeline.datasets.clips import CLIP_FRAMES, Clip, Example, Lazy, Part, StoredPatch, encode_jpeg, head_in
from eyeline.datasets.perceived import supplied_keypoints
from eyeline.errors import EyelineError
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats, Indices
from eyeline.geometry.camera import Camera
from eyeline.geometry.directions import normalise
from eyeline.geometry.warp import window_map
from eyeline.io.restricted_pickle import read_pickle
from eyeline.records import ASSUMED_FPS, Sighting

ANNOTATION, PACKED = "annotation.pickle", "image.pickle"
CAMERA = Camera(1423.79, 1427.31, 1307.92, 1015.34, 2616, 2031)
"""The size is taken as twice the principal point. No crop depends on it."""
CROP_PX = (192, 256)
SCENES = {"lab": "Office", "living_room": "LR", "kitchen": "Kitchen", "library": "Library", "courtyard": "Courtyard"}
"""The folders, and Table 1's names for them."""
TRAINING = (
    *("library/1026_3", "library/1028_2", "library/1028_5", "lab/1013_1", "lab/1014_1"),
    *("kitchen/1022_4", "kitchen/1015_4", "living_room/004", "living_room/005", "courtyard/004", "courtyard/005"),
)
TEST = ("lab/1013_2", "living_room/006", "kitchen/1022_2", "library/1029_2", "courtyard/002", "courtyard/003")
VALIDATION_SHARE = 0.1
FROM_BODY_25 = [*range(8), *range(9, 19)]


def is_gafa(folder: Path) -> bool:
    return any(any((folder / scene).glob(f"*/*/{ANNOTATION}")) for scene in SCENES)


@dataclass(frozen=True)
class _Film:
    """One camera's annotations for one session, with a row for each frame."""

    folder: Path
    pictures: Path
    frames: Indices
    gazes: Floats
    heads: Boxes
    bodies: Boxes
    keypoints: Floats

    @classmethod
    def read(cls, folder: Path) -> _Film:
        fields = read_pickle(folder / ANNOTATION)
        try:
            frames = np.array(fields["index"], int)
            gazes, heads, bodies = (
                np.array(fields[key], float).reshape(len(frames), width)
                for key, width in (("gazes", 3), ("head_bb", 4), ("body_bb", 4))
            )
            joints = np.array(fields["keypoins"], np.float32).reshape(len(frames), 25, -1 if len(frames) else 3)
        except (KeyError, TypeError, ValueError, IndexError) as error:
            raise EyelineError(f"{folder / ANNOTATION} is not a GAFA annotation: {error!r}") from error
        # Where the joints come without a confidence, a found one counts as sure.
        keypoints = np.dstack([joints, joints.any(axis=-1)])[:, FROM_BODY_25, :3].astype(np.float32)
        heads, bodies = map(boxes.from_corner_size, (heads, bodies))
        return cls(folder, folder, frames, normalise(gazes), heads, bodies, keypoints)

    def clips(self) -> Iterator[range]:
        """Yield the rows of every seventh run of 7 frames, leaving out those with a gap or a missing label."""
        usable = (np.abs(self.gazes).sum(axis=1) > 0) & (boxes.area(self.heads) > 0) & (boxes.area(self.bodies) > 0)
        for first in range(0, len(self.frames) - CLIP_FRAMES + 1, CLIP_FRAMES):
            rows = slice(first, first + CLIP_FRAMES)
            if (np.diff(self.frames[rows]) == 1).all() and usable[rows].all():
                yield range(rows.start, rows.stop)

    def name(self, row: int) -> str:
        return f"{self.frames[row]:06}.jpg"

    def example(self, row: int) -> Example:
        sighting = Sighting(self.bodies[row], head_in(self.heads[row]), self.keypoints[row])
        patch = StoredPatch(self.pictures / self.name(row), self.bodies[row])
        return Example(CAMERA, self.frames[row] / ASSUMED_FPS, sighting, patch, patch)


class Gafa:
    def __init__(self, folder: Path, openpifpaf: bool) -> None:
        self._openpifpaf, self._films = openpifpaf, dict[str, _Film]()
        training, test = self._read(folder, TRAINING, "train"), self._read(folder, TEST, "test")
        kept = int((1 - VALIDATION_SHARE) * len(training))
        self.clips = training[:kept] + [replace(clip, part="validation") for clip in training[kept:]] + test

    def _read(self, folder: Path, sessions: Sequence[str], part: Part) -> list[Clip]:
        clips = []
        for session in sessions:
            for path in sorted((folder / session).glob(f"*/{ANNOTATION}")):
                name, scene = f"{session}/{path.parent.name}", SCENES[session.partition("/")[0]]
                film = self._films[name] = _Film.read(path.parent)
                clips += [Clip(name, rows, film.gazes[rows], session, scene, part, True) for rows in film.clips()]
        return clips

    def fill(self, clips: Sequence[Clip]) -> Iterator[Clip]:
        film = self._films[clips[0].recording]
        if not (film.folder / film.name(clips[0].frames[0])).exists() and (film.folder / PACKED).exists():
            film = replace(film, pictures=_unpacked(film.folder / PACKED))
        present = {path.name for path in film.pictures.iterdir()}
        for clip in clips:
            for row in clip.frames:
                if film.name(row) not in present:
                    raise EyelineError(f"{film.folder} lacks the picture {film.name(row)}")
                if self._openpifpaf:
                    mapping, head = window_map(film.bodies[row], *CROP_PX), head_in(film.heads[row])
                    found = supplied_keypoints(film.folder / film.name(row), None, mapping, head)
                    film.keypoints[row] = 0 if found is None else found
            yield replace(clip, examples=Lazy(film.example, clip.frames))


def _unpacked(path: Path) -> Path:
    """Return a cached folder of a pickle's pictures. Held in memory, all of GAFA's would take over 100 GB."""
    folder = cache_path(stamp(path))
    if not (finished := folder / "finished").exists():
        folder.mkdir(parents=True, exist_ok=True)
        pictures = read_pickle(path)
        if not (isinstance(pictures, dict) and all(np.ndim(rgb) == 3 for rgb in pictures.values())):
            raise EyelineError(f"{path} does not hold pictures by their names")
        for name, rgb in pictures.items():
            if (stem := Path(str(name)).stem).isdecimal():
                (folder / f"{int(stem):06}.jpg").write_bytes(encode_jpeg(rgb))
        finished.touch()
    return folder
