"""What each ray hits: every target's odds against the others, and against looking at none of them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from eyeline.attention import shapes
from eyeline.attention.scene import Scene
from eyeline.eyes.ranging import GUESSED_LENS_DOUBT
from eyeline.geometry.arrays import Flags, Floats, Indices, Points
from eyeline.geometry.directions import normalise
from eyeline.structures.result_table import CHUNK_ROW_COUNT, ResultTable
from eyeline.structures.targets import Target

CAMERA = "camera"
HEAD_RADIUS_M, HAND_RADIUS_M, CAMERA_RADIUS_M = 0.12, 0.08, 0.02
HAND_DOUBT_M = 0.15
HAND_PRIOR, CAMERA_PRIOR = 0.1, 0.15
"""How often these are looked at, against a head or a small named target."""
SMALL_SR = 0.05
"""A target larger than this draws more looks, as the root of its solid angle."""
ELSEWHERE_PER_SR = 0.5
LEAST_ODDS = 0.5
"""A hit must have this share of all the odds."""
WIDEST_CONE_DEG = 60
"""A wider cone tells no more than a side of the room."""
TAIL, SIGMAS_PER_CONE = 3, 3.3
"""Errors follow Student's t with this many degrees of freedom, of which that many sigmas hold nine in ten."""
REACH_CONES, RIVALS, HIDING = 2.0, 3, 0.8
"""Targets further off are not weighed. Among the best few, one takes up to that much from those behind it."""


def head_name(track: int) -> str:
    return f"track {track}"


def hands_name(track: int) -> str:
    return f"track {track} hands"


@dataclass(frozen=True)
class _Candidates:
    """Pairs of a row and something near its ray."""

    row: Indices
    code: Indices
    """A place in the list of names."""
    offset: Points
    """From the eyes to the point nearest the ray."""
    odds: Floats
    inside: Floats
    """The chance that the true ray passes through it."""
    solid_sr: Floats
    spot: Floats


def with_hits(
    rows: ResultTable, scene: Scene, own_screens: Mapping[str, tuple[Target, Target]] | None = None
) -> ResultTable:
    """Return rows, which are in order of frame, with `target` and `spot` filled.

    `own_screens` has, by person, a screen of the scene and where their calibration found it.
    """
    cuts = np.unique(np.searchsorted(rows.frame, rows.frame[CHUNK_ROW_COUNT::CHUNK_ROW_COUNT]))
    parts = [_hits(rows[a:b], scene, own_screens or {}) for a, b in pairwise([0, *cuts, len(rows)])]
    return replace(rows, target=np.concatenate([p[0] for p in parts]), spot=np.concatenate([p[1] for p in parts]))


def _hits(rows: ResultTable, scene: Scene, own_screens: Mapping[str, tuple[Target, Target]]) -> tuple[Floats, Floats]:
    tracks, owners = np.unique(rows.track, return_inverse=True)
    names = [name(track) for name in (head_name, hands_name) for track in tracks] + [CAMERA]
    seeing = np.isfinite(rows.gaze[:, 0] + rows.origin[:, 0]) & (rows.cone_deg <= WIDEST_CONE_DEG) & ~rows.eyes_shut
    found = list(_people(rows, seeing, owners, len(tracks), scene))
    for camera in scene.cameras:
        found.append(
            _balls(rows, np.flatnonzero(seeing), camera, CAMERA_RADIUS_M, 0, len(names) - 1, CAMERA_PRIOR, scene)
        )
    for target in scene.targets:
        others = seeing
        for person, (nominal, fitted) in own_screens.items():
            if nominal == target:
                found.append(_shape(rows, np.flatnonzero(seeing & (rows.name == person)), fitted, len(names), scene))
                others = others & (rows.name != person)
        found.append(_shape(rows, np.flatnonzero(others), target, len(names), scene))
        names.append(target.name)
    every = _Candidates(
        *(np.concatenate(parts) for parts in zip(*(vars(each).values() for each in found), strict=True))
    )
    best = _choose(every, len(rows))
    codes, spots = np.append(every.code, len(names)), np.vstack([every.spot, [np.nan, np.nan]])
    return np.array([*names, ""], object)[codes[best]], spots[best]


def _people(rows: ResultTable, seeing: Flags, owners: Indices, tracks: int, scene: Scene) -> Iterator[_Candidates]:
    first, last = (np.searchsorted(rows.frame, rows.frame, side) for side in ("left", "right"))
    counts = (last - first) * seeing
    looker = np.repeat(np.arange(len(rows)), counts)
    other = first[looker] + np.arange(len(looker)) - np.repeat(np.cumsum(counts) - counts, counts)
    looker, other = looker[looker != other], other[looker != other]
    # A wrongly guessed lens moves everybody alike, so between people that part of the doubt cancels.
    sigma_m, lens_m = np.nan_to_num(rows.range_sigma_m), GUESSED_LENS_DOUBT * np.linalg.norm(rows.origin, axis=1)
    sigma_m = np.sqrt(sigma_m**2 - (sigma_m > lens_m) * lens_m**2)
    rows = replace(rows, range_sigma_m=sigma_m)
    yield _balls(rows, looker, rows.origin[other], HEAD_RADIUS_M, sigma_m[other], owners[other], 1.0, scene)
    for hands in (rows.left_hand, rows.right_hand):
        doubt_m = np.hypot(sigma_m[other], HAND_DOUBT_M)
        yield _balls(rows, looker, hands[other], HAND_RADIUS_M, doubt_m, tracks + owners[other], HAND_PRIOR, scene)


def _within_reach(rows: ResultTable, looker: Indices, offset: Points, radius_m: Floats | float) -> Indices:
    distance_m = np.sqrt(np.einsum("ij,ij->i", offset, offset)).clip(1e-3)
    angle = np.arccos((np.einsum("ij,ij->i", offset, rows.gaze[looker]) / distance_m).clip(-1, 1))
    slack_m = radius_m + np.nan_to_num(rows.range_sigma_m)[looker]
    return np.flatnonzero(angle < REACH_CONES * np.radians(rows.cone_deg[looker]) + 2 * slack_m / distance_m)


def _balls(
    rows: ResultTable,
    looker: Indices,
    centres: Points,
    radius_m: float,
    doubt_m: Floats | float,
    code: Indices | int,
    prior: float,
    scene: Scene,
) -> _Candidates:
    offset = centres - rows.origin[looker]
    near = _within_reach(rows, looker, offset, radius_m + doubt_m)
    doubts_m, codes = (np.broadcast_to(each, len(looker))[near] for each in (doubt_m, code))
    odds, inside, solid_sr = _weigh(rows, looker[near], offset[near], radius_m, np.pi * radius_m**2, doubts_m, scene)
    return _Candidates(
        looker[near], codes, offset[near], prior * odds, inside, solid_sr, np.full((len(near), 2), np.nan)
    )


def _shape(rows: ResultTable, looker: Indices, target: Target, code: int, scene: Scene) -> _Candidates:
    to_centre = scene.centres(target, rows.time_s[looker]) - rows.origin[looker]
    near = _within_reach(rows, looker, to_centre, np.linalg.norm(target.size) / 2 + target.radius)
    if target.kind == "screen":  # it shows nothing from behind
        near = near[to_centre[near] @ target.axes[2] > 0]
    looker, to_centre = looker[near], to_centre[near]
    point = shapes.nearest_to_ray(target, -to_centre, rows.gaze[looker])
    area_m2 = shapes.area_facing(target, normalise(to_centre + point))
    odds, inside, solid_sr = _weigh(rows, looker, to_centre + point, target.radius, area_m2, 0.0, scene)
    spot = shapes.to_spot(target, point) if shapes.is_flat(target) else np.full((len(near), 2), np.nan)
    return _Candidates(looker, np.full(len(near), code), to_centre + point, odds, inside, solid_sr, spot)


def _weigh(
    rows: ResultTable,
    looker: Indices,
    offset: Points,
    radius_m: float,
    area_m2: Floats | float,
    doubt_m: Floats | float,
    scene: Scene,
) -> tuple[Floats, Floats, Floats]:
    """Return the density of this gaze if the target was meant, the chance of passing through it, and its size."""

    def dot(first: Floats, second: Floats) -> Floats:
        return np.einsum("ij,ij->i", first, second)

    distance_m, gaze = np.sqrt(dot(offset, offset)).clip(1e-3), rows.gaze[looker]
    towards = offset / distance_m[:, None]
    cosine = dot(towards, gaze).clip(-1, 1)
    miss = (np.arccos(cosine) - np.arcsin((radius_m / distance_m).clip(max=1))).clip(0)
    # A wrong distance slides the eyes along the camera's ray, which turns the target's bearing along one line.
    ray = normalise(rows.origin[looker] - scene.cameras[0])
    slide = np.hypot(np.nan_to_num(rows.range_sigma_m[looker]), doubt_m) / distance_m
    slide = (ray - dot(ray, towards)[:, None] * towards) * slide[:, None]
    narrow = (np.radians(rows.cone_deg[looker]).clip(1e-3) / SIGMAS_PER_CONE) ** 2
    wide = narrow + dot(slide, slide)
    squared = miss**2 * (1 - dot(normalise(gaze - cosine[:, None] * towards), slide) ** 2 / wide) / narrow
    closeness, blur = (1 + squared / TAIL) ** (-TAIL / 2 - 1), np.sqrt(narrow * wide)
    solid_sr = area_m2 / (distance_m**2 + area_m2 / (2 * np.pi))
    # The integral of the closeness over the target, along its rim, and round its corners.
    extent_sr = solid_sr + np.pi * np.sqrt(2 * solid_sr * blur) + 2 * np.pi * blur
    return np.sqrt(1 + solid_sr / SMALL_SR) * closeness / extent_sr, closeness * solid_sr / extent_sr, solid_sr


def _choose(found: _Candidates, count: int) -> Indices:
    """Return each row's candidate, or -1."""
    if not len(found.row):
        return np.full(count, -1)
    order = np.lexsort((-found.odds, found.row))
    rank = np.arange(len(order)) - np.searchsorted(found.row[order], found.row[order])
    rivals = np.full((count, RIVALS), -1)
    rivals[found.row[order][rank < RIVALS], rank[rank < RIVALS]] = order[rank < RIVALS]
    there, offset = rivals >= 0, found.offset[rivals]
    distance_m, towards = np.linalg.norm(offset, axis=-1), normalise(offset)
    # [row, i, j] tells how far rival i stands in the way of rival j.
    apart = 2 - 2 * towards @ towards.swapaxes(1, 2)
    in_the_way = np.exp(-apart * np.pi / 2 / found.solid_sr[rivals][..., None].clip(1e-9))
    in_the_way *= there[..., None] & (distance_m[..., None] < 0.9 * distance_m[:, None])
    odds = there * found.odds[rivals] * (1 - HIDING * in_the_way).prod(axis=1)
    elsewhere = ELSEWHERE_PER_SR * (1 - (there * found.inside[rivals]).max(axis=1))
    same = found.code[rivals][..., None] == found.code[rivals][:, None]  # two hands, or several cameras
    pooled = (odds[:, None] * same).sum(axis=-1) * there
    sure = pooled.max(axis=1) >= LEAST_ODDS * (odds.sum(axis=1) + elsewhere)
    return np.where(sure, rivals[np.arange(count), pooled.argmax(axis=1)], -1)
