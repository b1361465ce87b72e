"""What the report's page is given to draw. Its size follows the number of episodes, not of frames."""

import base64
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from eyeline.attention import shapes
from eyeline.attention.episodes import Episode, frame_interval_s
from eyeline.attention.person_mapping import PersonMapping
from eyeline.attention.scene import Scene
from eyeline.display.page import inline_page
from eyeline.geometry.arrays import Floats, Image
from eyeline.records import CUES
from eyeline.structures.result_table import ResultTable
from eyeline.structures.targets import Target

HEAT_CELLS, PLAN_POINTS, WIDEST_CONE_DEG = 64, 160, 90


@dataclass(frozen=True)
class VideoLink:
    url: str
    start_s: float
    """The table's time at the video's start."""
    rate: float = 1.0
    """Seconds of video for each second of the table."""


@dataclass(frozen=True)
class Extras:
    title: str
    thumbnails: Mapping[str, Image]
    pseudonyms: Mapping[str, str]
    """What the page calls these people."""
    video: VideoLink | None
    span_s: tuple[float, float]
    notes: Sequence[str]


def report_page(
    rows: ResultTable, mapping: PersonMapping, episodes: Sequence[Episode], scene: Scene, extras: Extras
) -> str:
    people, interval_s = mapping.everyone, frame_interval_s(rows)
    places = {person: place for place, person in enumerate(people)}
    things = [target.name for target in scene.targets]
    hands = {f"{person} hands": place for person, place in places.items()}
    things += sorted({each.target for each in episodes} - {*things, *people, *hands, ""})
    codes = {name: ["thing", place] for place, name in enumerate(things)}
    codes |= {name: ["head", place] for name, place in places.items()} | {
        name: ["hands", p] for name, p in hands.items()
    }
    targets = {name: place for place, name in enumerate(codes)}
    data = {
        "title": extras.title,
        "span": _rounded(extras.span_s),
        "video": extras.video and vars(extras.video),
        "interval": interval_s,
        "notes": extras.notes,
        "people": [
            _person(
                extras.pseudonyms.get(person, person), rows[indices], interval_s, scene, extras.thumbnails.get(person)
            )
            for person, indices in mapping.group_rows(rows).items()
        ],
        "things": things,
        "targets": list(codes.values()),
        "episodes": {
            kind: [
                [
                    places[e.person],
                    targets.get(e.target, -1),
                    places.get(e.other, -1),
                    round(e.start_s, 2),
                    round(e.end_s, 2),
                ]
                for e in episodes
                if e.kind == kind
            ]
            for kind in ("look", "mutual gaze", "joint attention", "eyes closed")
        },
        "flats": [
            {"thing": place, "size": target.size[:2], "resolution": target.resolution, "cells": _cells(target)}
            for place, target in enumerate(scene.targets)
            if shapes.is_flat(target)
        ],
        "plan": {
            "cameras": _rounded(scene.from_above(scene.cameras)),
            "outlines": [_rounded(outline(target, scene)) for target in scene.targets],
        },
    }
    return inline_page("report", data)


def outline(target: Target, scene: Scene) -> Floats:
    """Return a target's corners from above or, if it moves, its path."""
    if (path := scene.paths.get(target.name)) is not None:
        return scene.from_above(path[:: 1 + len(path) // PLAN_POINTS, 1:])
    return cv2.convexHull(scene.from_above(shapes.corners_of(target)).astype(np.float32))[:, 0].astype(float)


def _person(name: str, rows: ResultTable, interval_s: float, scene: Scene, thumbnail: Image | None) -> dict[str, Any]:
    breaks = np.flatnonzero(np.diff(rows.time_s) > 1.5 * interval_s)
    present = np.column_stack([rows.time_s[np.append(0, breaks + 1)], rows.time_s[np.append(breaks, -1)] + interval_s])
    some = rows[np.flatnonzero(np.isfinite(rows.origin[:, 0] + rows.gaze[:, 0]))[:: 1 + len(rows) // PLAN_POINTS]]
    jpeg = b"" if thumbnail is None else cv2.imencode(".jpg", thumbnail[..., ::-1])[1].tobytes()
    cones = rows.cone_deg[np.isfinite(rows.cone_deg)].clip(0, WIDEST_CONE_DEG)
    return {
        "name": name,
        "tracks": np.unique(rows.track).tolist(),
        "thumbnail": base64.b64encode(jpeg).decode(),
        "present": present.round(3).tolist(),
        "rows": len(rows),
        "hits": int(np.count_nonzero(rows.target)),
        "depth": int(np.sum(rows.range_from == "depth")),
        "cues": [int(np.sum(rows.cue == cue)) for cue in CUES],
        "cones": np.bincount(cones.round().astype(int)).tolist(),
        "rays": _rounded(np.hstack([scene.from_above(some.origin), scene.from_above(some.gaze)])),
        "heat": {place: _heat(rows, each) for place, each in enumerate(scene.targets) if shapes.is_flat(each)},
    }


def _cells(target: Target) -> list[int]:
    return [max(round(HEAT_CELLS * side / max(target.size)), 1) for side in target.size[:2]]


def _heat(rows: ResultTable, target: Target) -> list[list[int]]:
    """Return the cells hit, counted along the rows, and how often. Near misses, which lie on the edge, are not."""
    spots, cells = rows.spot[(rows.target == target.name) & np.isfinite(rows.spot[:, 0])], np.array(_cells(target))
    shares = spots / (target.resolution or target.size[:2])
    column, row = (shares[(np.abs(shares - 0.5) < 0.497).all(axis=1)] * cells).astype(int).T
    return np.column_stack(np.unique(row * cells[0] + column, return_counts=True)).tolist()


def _rounded(values: Any) -> Any:
    return np.round(np.asarray(values, float), 2).tolist()
