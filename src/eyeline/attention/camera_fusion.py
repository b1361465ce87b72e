"""Several cameras' tables as one, in the room's frame."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from eyeline.attention.episodes import find_overlapping_pairs, frame_interval_s
from eyeline.attention.scene import Station
from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats, Indices
from eyeline.geometry.directions import normalise
from eyeline.structures.result_table import ResultTable, group_indices

ROOM = "room"
"""The `source` of a merged table."""
LATERAL_SIGMA_M = 0.04
"""Across the camera's ray, from the eyes' position in the head."""
LATERAL_SIGMA_RAD = 0.015
"""Across the camera's ray, from the camera's pose."""
MAX_SIGMAS = 3.5
MIN_SHARED_FRAMES = 3
MAX_COMPARED_FRAMES = 500
MIN_CONE_FRACTION = 0.85
"""Of the best camera's cone. Cameras that cannot see the eyes all make the same mistake, so little of it cancels."""
MAX_TIME_ERROR = 0.6
"""How far a camera's frame may be from an output frame, in that camera's frame intervals."""
MAX_RATE_RATIO = 1000
MAX_CAMERA_GAP_S = 24 * 3600


@dataclass(frozen=True, eq=False)
class _View:
    """One track of one camera, with a row for each output frame in which it is present."""

    camera_index: int
    name: str
    frames: Indices
    rows: ResultTable
    covariance: Floats


@dataclass(eq=False)
class _Cluster:
    """The views of one person."""

    views: list[_View]
    name: str
    conflicts: set[_View] = field(default_factory=set)
    """The views that cannot be this person."""


@dataclass(frozen=True)
class _Clock:
    """The output frames, of which frame 0 is at `start_s`."""

    start_s: float
    interval_s: float
    frame_count: int


def fuse_cameras(tables: Sequence[ResultTable], stations: Sequence[Station]) -> ResultTable:
    """Return one table at the fastest camera's rate. Each of the others gives its nearest frame.

    Time and memory are linear in the rows and in the pairs of tracks that are in view together.
    """
    tables = [_transform_to_room(rows, station) for rows, station in zip(tables, stations, strict=True)]
    if not any(map(len, tables)):
        return ResultTable.from_rows([])
    clock = _create_clock([rows for rows in tables if len(rows)])
    views = []
    for camera_index, (rows, station) in enumerate(zip(tables, stations, strict=True)):
        interval_s = frame_interval_s(rows)
        for indices in group_indices(rows.track).values():
            views.append(_create_view(camera_index, rows[indices], station, clock, interval_s))
    clusters = _cluster_views([view for view in views if len(view.frames)])
    clusters.sort(key=lambda cluster: min(view.frames[0] for view in cluster.views))
    fused = ResultTable.from_parts(
        _fuse_views(cluster, track, clock) for track, cluster in enumerate(clusters, start=1)
    )
    return fused[np.lexsort((fused.track, fused.frame))]


def _transform_to_room(rows: ResultTable, station: Station) -> ResultTable:
    rows = rows[np.isfinite(rows.origin[:, 0])]
    points = {
        name: getattr(rows, name) @ station.rotation + station.position
        for name in ("origin", "left_hand", "right_hand")
    }
    directions = {name: getattr(rows, name) @ station.rotation for name in ("gaze", "facing")}
    return replace(rows, time_s=rows.time_s + station.time_offset_s, **points, **directions)


def _create_clock(tables: Sequence[ResultTable]) -> _Clock:
    starts_s = [rows.time_s[0] for rows in tables]
    ends_s = [rows.time_s[-1] for rows in tables]
    if (gap_s := max(starts_s) - min(ends_s)) > MAX_CAMERA_GAP_S:
        raise EyelineError(
            f"one camera starts {gap_s:.0f} s after another has ended; each time_offset must refer to the same origin"
        )
    intervals_s = [frame_interval_s(rows) for rows in tables]
    interval_s = min(intervals_s)
    if max(intervals_s) > MAX_RATE_RATIO * interval_s:
        raise EyelineError(f"one table has over {MAX_RATE_RATIO} times the frame rate of another; check their time_s")
    fastest = tables[intervals_s.index(interval_s)]
    if duration_s := float(np.ptp(fastest.time_s)):  # Rounded timestamps would make the clock drift.
        interval_s = duration_s / round(duration_s / interval_s)
    first, last = (round((time_s - fastest.time_s[0]) / interval_s) for time_s in (min(starts_s), max(ends_s)))
    return _Clock(fastest.time_s[0] + first * interval_s, interval_s, last - first + 1)


def _create_view(camera_index: int, rows: ResultTable, station: Station, clock: _Clock, interval_s: float) -> _View:
    tolerance_s = MAX_TIME_ERROR * interval_s
    radius = math.ceil(tolerance_s / clock.interval_s)
    centers = np.round((rows.time_s - clock.start_s) / clock.interval_s).astype(int)
    frames = np.unique((centers[:, None] + np.arange(-radius, radius + 1)).clip(0, clock.frame_count - 1))
    times_s = clock.start_s + frames * clock.interval_s
    nearest = np.searchsorted((rows.time_s[1:] + rows.time_s[:-1]) / 2, times_s)
    is_close = np.abs(rows.time_s[nearest] - times_s) <= tolerance_s
    name = rows.name[-1]
    rows = rows[nearest[is_close]]
    offset = rows.origin - station.position
    lateral_m = np.hypot(LATERAL_SIGMA_M, LATERAL_SIGMA_RAD * np.linalg.norm(offset, axis=1))[:, None, None]
    axial = normalise(offset) * np.nan_to_num(rows.range_sigma_m, nan=1.0)[:, None]
    return _View(
        camera_index, name, frames[is_close], rows, lateral_m**2 * np.eye(3) + axial[:, :, None] * axial[:, None]
    )


def _compute_distance(first: _View, second: _View) -> float:
    """Return the median Mahalanobis distance: NaN with too few shared frames, and infinite for two people."""
    shorter, longer = sorted((first, second), key=lambda view: len(view.frames))
    longer_indices = np.searchsorted(longer.frames, shorter.frames).clip(max=len(longer.frames) - 1)
    indices = np.flatnonzero(longer.frames[longer_indices] == shorter.frames)
    if len(indices) < min(MIN_SHARED_FRAMES, len(shorter.frames)):
        return math.nan
    if first.camera_index == second.camera_index:
        return math.inf
    indices = indices[:: 1 + len(indices) // MAX_COMPARED_FRAMES]
    longer_indices = longer_indices[indices]
    offsets = shorter.rows.origin[indices] - longer.rows.origin[longer_indices]
    scaled = np.linalg.solve(shorter.covariance[indices] + longer.covariance[longer_indices], offsets[..., None])[
        ..., 0
    ]
    distance = float(np.median(np.sqrt(np.sum(offsets * scaled, axis=1))))
    return min(distance, MAX_SIGMAS) if first.name and first.name == second.name else distance


def _cluster_views(views: Sequence[_View]) -> list[_Cluster]:
    """Join the closest pairs first and then namesakes, unless that would put somebody in two positions."""
    cluster_by_view = {view: _Cluster([view], view.name) for view in views}
    links = []
    for first_index, second_index in find_overlapping_pairs([(view.frames[0], view.frames[-1] + 1) for view in views]):
        first, second = views[first_index], views[second_index]
        distance = _compute_distance(first, second)
        if distance <= MAX_SIGMAS:
            links.append((distance, first_index, second_index))
        elif distance > 2 * MAX_SIGMAS:
            cluster_by_view[first].conflicts.add(second)
            cluster_by_view[second].conflicts.add(first)

    def join_clusters(first: _Cluster, second: _Cluster) -> bool:
        smaller, larger = sorted((first, second), key=lambda cluster: len(cluster.views) + len(cluster.conflicts))
        if first is second:
            return True
        if len({first.name, second.name} - {""}) > 1 or not larger.conflicts.isdisjoint(smaller.views):
            return False
        larger.views += smaller.views
        larger.conflicts |= smaller.conflicts
        larger.name = larger.name or smaller.name
        cluster_by_view.update(dict.fromkeys(smaller.views, larger))
        return True

    for _, first_index, second_index in sorted(links):
        join_clusters(cluster_by_view[views[first_index]], cluster_by_view[views[second_index]])
    for main_view, view in _pair_namesakes(views):
        if not join_clusters(cluster_by_view[main_view], cluster_by_view[view]):
            cluster_by_view[view].name = ""  # Two people in view together cannot have one name.
    return list(dict.fromkeys(cluster_by_view.values()))


def _pair_namesakes(views: Sequence[_View]) -> Iterator[tuple[_View, _View]]:
    """Pair each named view with the longest view of that name."""
    views_by_name = defaultdict(list)
    for view in views:
        if view.name:
            views_by_name[view.name].append(view)
    for namesakes in views_by_name.values():
        longest = max(namesakes, key=lambda view: len(view.frames))
        yield from ((longest, view) for view in namesakes)


def _fuse_views(cluster: _Cluster, track: int, clock: _Clock) -> ResultTable:
    """Positions are weighted by their inverse covariance, and directions by the inverse square of their cones."""
    rows = ResultTable.from_parts(view.rows for view in cluster.views)
    row_frames = np.concatenate([view.frames for view in cluster.views])
    order = np.lexsort((rows.cone_deg, row_frames))
    frames, starts = np.unique(row_frames[order], return_index=True)
    rows = rows[order]
    precision = np.linalg.inv(np.concatenate([view.covariance for view in cluster.views])[order])

    def sum_by_frame(values: Floats) -> Floats:
        return np.add.reduceat(np.nan_to_num(values), starts)

    best = rows[starts]
    covariance = np.linalg.inv(sum_by_frame(precision))
    weights = rows.cone_deg[:, None] ** -2
    origin = (covariance @ sum_by_frame(precision @ rows.origin[..., None]))[..., 0]
    with np.errstate(divide="ignore", invalid="ignore"):
        sums = (sum_by_frame(weights * directions) for directions in (rows.gaze, rows.facing))
        gaze, facing = (total / np.linalg.norm(total, axis=1, keepdims=True) for total in sums)
        cone_deg = np.maximum(sum_by_frame(weights)[:, 0] ** -0.5, MIN_CONE_FRACTION * best.cone_deg)
    return replace(
        best,
        source=np.full(len(frames), ROOM, object),
        frame=frames,
        time_s=clock.start_s + frames * clock.interval_s,
        track=np.full(len(frames), track),
        name=np.full(len(frames), cluster.name, object),
        box=np.full_like(best.box, np.nan),
        origin=origin,
        range_sigma_m=np.sqrt(np.linalg.eigvalsh(covariance)[:, -1]),
        gaze=gaze,
        facing=facing,
        cone_deg=cone_deg,
        left_hand=best.left_hand + origin - best.origin,
        right_hand=best.right_hand + origin - best.origin,
    )
