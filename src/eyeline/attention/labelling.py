"""Gaze labels without an eye tracker: from where the eyes are to where the target is."""

import logging
from bisect import bisect_left
from collections.abc import Mapping, Sequence

import numpy as np

from eyeline.attention import shapes
from eyeline.attention.hits import CAMERA
from eyeline.attention.scene import Scene
from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Directions, Floats, Indices, Points
from eyeline.geometry.directions import aim, angle_deg, normalise, to_virtual
from eyeline.structures.annotations import LookAnnotation
from eyeline.structures.result_table import ResultTable

logger = logging.getLogger(__name__)
SETTLING_S, LEAVING_S = 0.4, 0.2
"""Left out at a look's start and end: eyes and head take time to arrive, and typed times are rough."""
BLINK_OPENNESS, BLINK_MARGIN_S = 0.4, 0.1
LARGE_TARGET_DEG = 12
"""From its centre to its edge."""
DISTINCT_DEG, LEAST_DIRECTIONS, LEAST_SPREAD_DEG = 10, 6, 15


def steady_rows(look: LookAnnotation, rows: ResultTable, own: Indices) -> Indices:
    """Return those of the rows `own`, which are in order of time, that lie inside a look and away from blinks."""
    start, stop = (bisect_left(own, time_s, key=rows.time_s.__getitem__) for time_s in (look.start_s, look.end_s))
    during = own[start:stop]
    times_s = rows.time_s[during]
    blinks_s = times_s[np.fmax(*rows.openness[during].T) < BLINK_OPENNESS]
    first, last = (np.searchsorted(blinks_s, times_s + margin_s) for margin_s in (-BLINK_MARGIN_S, BLINK_MARGIN_S))
    inside = (times_s >= look.start_s + SETTLING_S - 1e-4) & (times_s <= look.end_s - LEAVING_S + 1e-4)
    return during[inside & (first == last)]


def label_look(
    look: LookAnnotation, rows: ResultTable, indices_by_person: Mapping[str, Indices], scene: Scene
) -> tuple[Indices, Directions]:
    """Return rows of the look, and the true gaze in each."""
    chosen = steady_rows(look, rows, indices_by_person[look.person])
    offsets = _aim_points(look, rows, chosen, indices_by_person, scene) - rows.origin[chosen]
    known = np.isfinite(offsets[:, 0])
    chosen, gazes = chosen[known], normalise(offsets[known])
    if not len(chosen):
        return chosen, gazes
    # The model may be off all through a look. Where it is off in another way, the eyes have strayed.
    errors = rows.gaze[chosen] - gazes
    strayed = np.degrees(np.linalg.norm(errors - np.median(errors, axis=0), axis=1)) > rows.cone_deg[chosen]
    target = scene.find(look.target)
    if target and not look.spot:
        radius_m = np.linalg.norm(target.size) / 2 + target.radius
        if (radius_deg := np.degrees(np.arctan2(radius_m, np.linalg.norm(offsets[known][0])))) > LARGE_TARGET_DEG:
            message = "%s: %s spans %.0f° either way, and its centre is taken as the spot looked at"
            logger.warning(message, look.location, target.name, radius_deg)
    return chosen[~strayed], gazes[~strayed]


def warn_if_alike(origins: Points, gazes: Sequence[Directions] | Directions) -> None:
    """Directions count as the network sees them, from a camera aimed at the head."""
    seen, distinct = to_virtual(np.asarray(gazes), aim(normalise(origins))), list[Floats]()
    for direction in seen:
        if len(distinct) < LEAST_DIRECTIONS and all(angle_deg(direction, known) > DISTINCT_DEG for known in distinct):
            distinct.append(direction)
    if len(distinct) < LEAST_DIRECTIONS:
        message = "the labels point in only %d directions; a model adapted on fewer than %d may learn just those"
        logger.warning(message, len(distinct), LEAST_DIRECTIONS)
    elif (spread_deg := angle_deg(seen, seen.mean(axis=0)).mean()) < LEAST_SPREAD_DEG:
        logger.warning("the labels are much alike, %.0f° from their mean; add targets further apart", spread_deg)


def _aim_points(
    look: LookAnnotation, rows: ResultTable, chosen: Indices, indices_by_person: Mapping[str, Indices], scene: Scene
) -> Points:
    if target := scene.find(look.target):
        if look.spot and not shapes.is_flat(target):
            raise EyelineError(f"{look.location}: u and v are for screens and rectangles, and {target.name} is neither")
        return scene.centres(target, rows.time_s[chosen]) + (spot_of(look, scene) if look.spot else 0)
    if look.target == CAMERA:
        return scene.cameras[:1]
    if look.target not in indices_by_person:
        raise EyelineError(f"{look.location}: the place of {look.target} is not known well enough for a label")
    theirs = indices_by_person[look.target]
    nearest = theirs[np.searchsorted(rows.frame[theirs], rows.frame[chosen]).clip(max=len(theirs) - 1)]
    return np.where((rows.frame[nearest] == rows.frame[chosen])[:, None], rows.origin[nearest], np.nan)


def spot_of(look: LookAnnotation, scene: Scene) -> Points:
    """Return a look's spot, from its target's centre."""
    target = scene.find(look.target)
    assert target and look.spot
    extent = target.resolution or target.size[:2]
    if not all(0 <= place <= side for place, side in zip(look.spot, extent, strict=True)):
        raise EyelineError(
            f"{look.location}: u and v lie outside {target.name}, which is {extent[0]:g} by {extent[1]:g}"
        )
    if target.resolution and any(1 <= place < 10 and place % 1 for place in look.spot):
        raise EyelineError(f"{look.location}: u and v are pixels; write them without a thousands separator")
    return shapes.from_spot(target, np.array(look.spot))
