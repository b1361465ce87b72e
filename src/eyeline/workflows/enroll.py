"""Enrolling a person from photos, a clip, or a track of an earlier run."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from eyeline.errors import EyelineError
from eyeline.eyes.cascade import Cascade
from eyeline.eyes.finder import CascadeFinder
from eyeline.geometry.arrays import Floats, Pixels
from eyeline.geometry.directions import angle_deg
from eyeline.io.camera_file import CameraResolver
from eyeline.io.table_reader import read_columns
from eyeline.perception.detector import PersonDetector
from eyeline.perception.finder import NeuralFinder
from eyeline.perception.sightings import Examiner
from eyeline.recognition.face_classifier import CONFIDENT_SIMILARITY, MIN_PLAUSIBLE_SIMILARITY, find_different_group
from eyeline.recognition.face_descriptor import LEAST_SPAN_PX, MOST_TURN_DEG, clear_pupils, describe, face_space
from eyeline.recognition.person_store import Enrolled, PersonStore, normalize_name
from eyeline.records import Frame
from eyeline.structures.gaze_correction import Correction
from eyeline.tracking.finder import Finder
from eyeline.tracking.follower import Follower
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source

logger = logging.getLogger(__name__)
MOST_FACES, SAME_PICTURE = 40, 0.999
CLIP_INTERVAL_S = 0.1
BYSTANDER_SIZE = 0.4
"""A face smaller than this share of the largest is in the background."""
PUPIL_COLUMNS = [f"{side}_eye_{axis}" for side in ("left", "right") for axis in "uv"]
TURN_COLUMNS = [f"{name}_{axis}" for name in ("facing", "origin") for axis in "xyz"]


def enrol(
    name: str,
    sources: Sequence[Path | str] | Path | str,
    *,
    people: Path | str | None = None,
    table: Path | str | None = None,
    track: int | None = None,
    cascade: bool = False,
    start_s: float | None = None,
    end_s: float | None = None,
    force: bool = False,
) -> int:
    """Add the faces in photos or clips of one person to the store, and return how many it now holds of them.

    With a `table` and a `track`, the sources are what that table was made from, and may show anybody.
    Faces that are unlike the enrolled ones, or unlike each other, are refused unless `force` is True.
    """
    if (table is None) != (track is None):
        raise EyelineError("give both the table and the track in it")
    store = PersonStore(people)
    name = normalize_name(name)
    paths = [sources] if isinstance(sources, Path | str) else sources
    opened = [Source(path, CameraResolver(), FrameSelection(start_s=start_s, end_s=end_s)) for path in paths]
    if not opened:
        raise EyelineError("give at least one photo or clip")
    if any(source.live for source in opened) and end_s is None:
        raise EyelineError("to enrol from a camera, say with --end for how many seconds")
    if table is not None and track is not None:
        groups = {f"track {track} of {table}": _collect_faces(_of_track(opened, Path(table), track))}
    else:
        finder: Finder = CascadeFinder(Cascade()) if cascade else NeuralFinder(PersonDetector(), Examiner())
        groups = {}
        for source in opened:
            groups |= (
                _of_photos(source, finder)
                if source.images
                else {str(source.path) if source.is_local else source.name: _collect_faces(_of_clip(source, finder))}
            )
    return len(add_faces(store, name, groups, force=force).descriptors)


def add_faces(
    store: PersonStore,
    name: str,
    groups: Mapping[str, list[Floats]],
    *,
    force: bool,
    correction: Correction | None = None,
) -> Enrolled:
    """Store the most varied of a person's old and new face descriptors.

    Args:
        store: The enrolled people.
        name: The person, who may be new.
        groups: Descriptors by what to call their origin in a message. Each group is known to be of one person.
        force: Whether to store a group that seems to be of somebody else.
        correction: A calibration to store too.
    """
    with store.lock_person(name):
        known = store.get(name)
        known_faces = list(known.descriptors) if known else []
        if not force:
            labeled = ({f"the enrolled {known.name}": known_faces} if known else {}) | dict(groups)
            # Photos that are given together, and a calibration, may differ in pose and camera on purpose.
            _check_same_person(labeled, is_strict=known is not None and correction is None)
        faces = np.stack(_collect_faces(chain(known_faces, *groups.values())))
        person = Enrolled(known.name if known else name, faces, correction or (known.correction if known else None))
        store.put(person)
    return person


def _check_same_person(groups: Mapping[str, list[Floats]], *, is_strict: bool) -> None:
    """Refuse a group that is unlike the first. Unless `is_strict`, one that is only doubtful gets a warning."""
    labels = list(groups)
    faces = [np.stack(group) for group in groups.values()]
    doubtful_index = find_different_group(faces, CONFIDENT_SIMILARITY)
    refused_index = doubtful_index if is_strict else find_different_group(faces, MIN_PLAUSIBLE_SIMILARITY)
    if refused_index is not None:
        raise EyelineError(
            f"nothing was stored: the face in {labels[refused_index]} does not look like {labels[0]}."
            " If it is the same person, add --force"
        )
    if doubtful_index is not None:
        logger.warning("check that %s shows the same person as %s", labels[doubtful_index], labels[0])


def _collect_faces(faces: Iterable[Floats]) -> list[Floats]:
    """Keep the most varied, in bounded memory."""
    kept: list[Floats] = []
    for face in faces:
        kept = [*kept, face] if len(kept) < 4 * MOST_FACES else most_varied([*kept, face])
    return most_varied(kept)


def _of_photos(source: Source, finder: Finder) -> dict[str, list[Floats]]:
    """Return each image's face by its path. An image without one is left out of a directory, which may hold a clip."""
    faces = {}
    faceless = []
    for frame in source.frames(stills=True):
        if (face := _only_face(frame, Follower(finder), finder, frame.source)) is None:
            faceless.append(frame.source)
        else:
            faces[str(source.images[frame.index])] = [face]
    if not faces:
        raise _no_face(source)
    if faceless:
        logger.warning("%s: left out %d images with no clear face, first %s", source.path, len(faceless), faceless[0])
    return faces


def _of_clip(source: Source, finder: Finder) -> Iterator[Floats]:
    follower, found = Follower(finder), False
    for frame in _thinned(source.frames()):
        if (face := _only_face(frame, follower, finder, f"{source.path} at {frame.clock_s:.1f} s")) is not None:
            found = True
            yield face
    if not found:
        raise _no_face(source)


def _only_face(frame: Frame, follower: Follower, finder: Finder, where: str) -> Floats | None:
    sightings = [each for each in follower.step(replace(frame, depth=None)).people.values() if each.face]
    largest_px = max((each.head[2] for each in sightings), default=0)
    sightings = [each for each in sightings if each.head[2] > BYSTANDER_SIZE * largest_px]
    if len(sightings) > 1:
        raise EyelineError(f"{where} shows {len(sightings)} faces; crop it, or pick one with --table and --track")
    pupils = clear_pupils(finder.with_irises(frame, sightings[0]).face, frame.camera) if sightings else None
    return None if pupils is None else describe(frame.rgb, pupils)


def _of_track(sources: Sequence[Source], table: Path, track: int) -> Iterator[Floats]:
    """The table has the pupils already, so nothing needs finding."""
    columns = read_columns(table, [*PUPIL_COLUMNS, *TURN_COLUMNS], ["source", *PUPIL_COLUMNS]).columns
    is_own = columns["track"] == track
    pupils, turns = (
        np.column_stack([columns[name][is_own] if name in columns else np.full(is_own.sum(), np.nan) for name in names])
        for names in (PUPIL_COLUMNS, TURN_COLUMNS)
    )
    is_turned = angle_deg(turns[:, :3], -turns[:, 3:]) > MOST_TURN_DEG
    is_clear = (np.linalg.norm(pupils[:, :2] - pupils[:, 2:], axis=1) >= LEAST_SPAN_PX) & ~is_turned
    pupils_by_source = defaultdict[str, dict[int, Pixels]](dict)
    for name, index, pixels in zip(
        *(array[is_clear] for array in (columns["source"][is_own], columns["frame"][is_own], pupils)), strict=True
    ):
        pupils_by_source[name][int(index)] = pixels.reshape(2, 2)
    if not pupils_by_source:
        raise EyelineError(
            f"{table}: track {track} " + ("never shows a clear face" if is_own.any() else "is not in it")
        )
    is_found = False
    for source in sources:
        for frame in source.frames(stills=True):
            pupils_by_frame = _find_by_path(
                pupils_by_source, source.images[frame.index] if source.images else source.path, frame.source
            )
            # An image's name is enough: its number depends on what else was in its directory.
            seen = next(iter(pupils_by_frame.values()), None) if source.images else pupils_by_frame.get(frame.index)
            if seen is not None:
                is_found = True
                yield describe(frame.rgb, seen)
    if not is_found:
        first_name = next(iter(pupils_by_source))
        raise EyelineError(f"track {track} of {table} shows its face in {first_name}, not in the frames given")


def _find_by_path(pupils_by_source: Mapping[str, dict[int, Pixels]], path: Path, name: str) -> dict[int, Pixels]:
    """A table may call a file by its name, or with some of its parent directories."""
    parts = path.absolute().parts
    names = [name, *("/".join(parts[-count:]) for count in range(2, len(parts)))]
    names += [f"{parent}/{name}" for parent in ("/".join(parts[-count:-2]) for count in range(3, len(parts)))]  # RGB-D
    return next((pupils_by_source[candidate] for candidate in names if candidate in pupils_by_source), {})


def _thinned(frames: Iterable[Frame]) -> Iterator[Frame]:
    due_s = -math.inf
    for frame in frames:
        if frame.clock_s >= due_s:
            due_s = frame.clock_s + 0.95 * CLIP_INTERVAL_S
            yield frame


def most_varied(descriptors: list[Floats]) -> list[Floats]:
    """Drop the face that is most like another, until few enough are left and none is there twice."""
    faces = face_space().embed(np.stack(descriptors))
    likeness, kept = np.triu(faces @ faces.T, 1), np.ones(len(faces), bool)
    while kept.sum() > MOST_FACES or likeness.max() > SAME_PICTURE:
        later = np.unravel_index(likeness.argmax(), likeness.shape)[1]
        kept[later], likeness[later], likeness[:, later] = False, -1, -1
    return [descriptor for descriptor, keep in zip(descriptors, kept, strict=True) if keep]


def _no_face(source: Source) -> EyelineError:
    return EyelineError(
        f"{source.path} shows no clear face: it must be within {MOST_TURN_DEG} degrees of frontal,"
        f" with the pupils at least {LEAST_SPAN_PX} px apart"
    )
