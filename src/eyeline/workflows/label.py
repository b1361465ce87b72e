"""From a recording and a looks file to labelled clips that `adapt` reads."""

import json
import logging
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path, PurePath

import numpy as np

from eyeline.attention.agreement import resolve_names
from eyeline.attention.labelling import label_look, warn_if_alike
from eyeline.attention.person_mapping import PersonMapping
from eyeline.attention.scene import Layout, Scene
from eyeline.datasets.clips import CLIP_FRAMES, encode_jpeg
from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Directions, Indices
from eyeline.geometry.camera import project
from eyeline.io.csv_dialect import write_rows
from eyeline.io.labels_file import GAZE, LABELS
from eyeline.structures.annotations import LookAnnotation
from eyeline.structures.result_table import ResultTable
from eyeline.utils.files import compute_sample_sha256
from eyeline.video.source import Source
from eyeline.workflows.recording_loader import open_recording

logger = logging.getLogger(__name__)
MOST_CLIPS = 4
"""Of one look, whose frames are much alike."""
COLUMNS = ("file", "frame", "person", "target", "u", "v", *GAZE)


@dataclass(frozen=True)
class Labelled:
    looks: int
    labels: int


def rows_from_table(
    table: Path, source: Source, layout: Layout, *, allow_incomplete: bool = False
) -> tuple[ResultTable, Scene]:
    recording = open_recording(table, source.path, allow_incomplete=allow_incomplete)
    first = next(source.frames())
    if recording.source and PurePath(recording.source).name != source.name:
        raise EyelineError(f"{table} was made from {recording.source}, not from {source.name}")
    if (
        recording.info
        and source.files
        and recording.info.sample_sha256 not in (None, compute_sample_sha256(source.files[0]))
    ):
        raise EyelineError(f"{table} was made from another {source.name} than {source.path}")
    if recording.camera and not np.allclose(recording.camera.matrix, first.camera.matrix):
        raise EyelineError(f"{table} was made with another camera; repeat its --camera or --fov")
    return recording.rows, layout.seen_by([source.name], first.camera, first.depth)


def save_labels(
    source: Source, rows: ResultTable, scene: Scene, looks: list[LookAnnotation], names: Mapping[int, str], output: Path
) -> Labelled:
    """Write `output`, which the caller has reserved. It appears whole or not at all."""
    mapping = PersonMapping(rows, names)
    indices_by_person = mapping.group_rows(rows)
    chosen = list[tuple[LookAnnotation, Indices, Directions]]()
    looks = resolve_names(looks, rows, mapping, scene)
    for look in looks:
        if look.target:
            found, gazes = label_look(look, rows, indices_by_person, scene)
            if len(kept := _spread(len(found))):
                chosen.append((look, found[kept], gazes[kept]))
    if not chosen:
        raise EyelineError("no look has a steady frame: each must last over 0.6 s, with its person in view")
    if (unused := sum(bool(look.target) for look in looks) - len(chosen)) > 0:
        logger.warning("%d looks gave no label: too short, or with their person or target out of view", unused)
    everything = np.concatenate([found for _, found, _ in chosen])
    warn_if_alike(rows.origin[everything], np.concatenate([gazes for *_, gazes in chosen]))
    output = output.resolve()
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=output.parent) as scratch:
        _write(folder := Path(scratch, "labels"), source, rows, chosen)
        if output.exists():
            shutil.copymode(output, folder)
            output.rmdir()
        shutil.move(folder, output)
    return Labelled(len(chosen), len(everything))


def _spread(count: int) -> Indices:
    """Return all of a short look, and a few clips spread over a long one."""
    if count <= MOST_CLIPS * CLIP_FRAMES:
        return np.arange(count)
    return (np.linspace(0, count - CLIP_FRAMES, MOST_CLIPS).astype(int)[:, None] + np.arange(CLIP_FRAMES)).ravel()


def _write(
    folder: Path, source: Source, rows: ResultTable, chosen: list[tuple[LookAnnotation, Indices, Directions]]
) -> None:
    """Looks that overlap share a folder of frames, so that none is both learnt from and held out."""
    wanted, number, last = defaultdict(list), 0, -1
    for look, found, gazes in sorted(chosen, key=lambda each: rows.frame[each[1][0]]):
        number, last = number + (rows.frame[found[0]] > last), max(last, rows.frame[found[-1]])
        for row, gaze in zip(found, gazes, strict=True):
            wanted[rows.frame[row]].append((number, look, rows.origin[row], gaze))
    lines: list[tuple[object, ...]] = [COLUMNS]
    for frame in source.frames():
        for number, look, origin, gaze in wanted.pop(frame.index, ()):
            if not (path := folder / f"{number:04}/{frame.index:06}.jpg").exists():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(encode_jpeg(frame.rgb))
            numbers = *project(origin, frame.camera).round(1), *gaze.round(5)
            lines.append((path.relative_to(folder).as_posix(), frame.index, look.person, look.target, *numbers))
        if not wanted:
            break
    else:
        raise EyelineError(f"{source.path} ends before frame {min(wanted)} of the table")
    if frame.camera_guessed:
        logger.warning("the camera is a guess, and so are the labels; give --fov or --camera")
    write_rows(folder / LABELS, lines)
    (folder / "camera.json").write_text(json.dumps(asdict(frame.camera) | {"fps": source.fps}, indent=2) + "\n")
