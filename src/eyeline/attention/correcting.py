"""One person's own errors of gaze: fitted together with the screen's place, and taken out afterwards."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from eyeline.attention import shapes
from eyeline.geometry.arrays import Directions, Floats, Pixels, Points
from eyeline.geometry.directions import (
    aim,
    angle_deg,
    from_virtual,
    from_yaw_pitch,
    normalise,
    rotation_about,
    to_virtual,
    to_yaw_pitch,
)
from eyeline.structures.gaze_correction import TERMS, Correction
from eyeline.structures.result_table import ResultTable
from eyeline.structures.targets import Target

WIDEST_DEG = 35
"""A correction stops growing here, as dots on a screen say nothing of wider angles."""
FADING_CONES_DEG = (15, 25)
"""The errors corrected are the eyes', so the correction fades out as the cone widens from the first to the second."""
WEIGHT_PRIORS = np.array([[6, 6], [0.2, 0.08], [0.08, 0.3], [0.12, 0.06], [0.06, 0.15]])
SCREEN_PRIORS = np.array([0.02, 0.02, 0.02, *np.radians([6, 3, 2])])
"""Standard deviations of the weights, and of the screen's shift in metres and turn."""
DOT_NOISE_DEG = 1.2
LEAST_CONE_FACTOR = 0.3


@dataclass(frozen=True)
class Dot:
    spot: Pixels
    rows: ResultTable


def corrected(
    correction: Correction, origin: Points, gaze: Directions, facing: Directions, cone_deg: float
) -> tuple[Directions, float]:
    """Return the gaze and its cone."""
    share = float(np.interp(cone_deg, FADING_CONES_DEG, (1, 0)))
    gaze = _apply(share * np.array(correction.weights), origin, gaze, facing)
    return gaze, cone_deg * (1 + share * (correction.cone_factor - 1))


def fit_correction(dots: Sequence[Dot], screen: Target, model_sha256: str) -> tuple[Correction, Floats, Floats]:
    """Also return each dot's mean miss on the screen, in metres: uncorrected, and by a fit that left its spot out."""
    before, after, ratios = [], [], []
    fits = {spot: _fit([d for d in dots if tuple(d.spot) != spot], screen) for spot in {tuple(d.spot) for d in dots}}
    for dot in dots:
        rows, (weights, fitted) = dot.rows, fits[tuple(dot.spot)]
        gaze = _apply(weights, rows.origin, rows.gaze, rows.facing)
        before.append(_miss_m(dot, screen, rows.gaze))
        after.append(_miss_m(dot, fitted, gaze))
        ratios.append(angle_deg(gaze, _place(dot, fitted) - rows.origin) / rows.cone_deg)
    weights, fitted = _fit(dots, screen)
    factor = max(float(np.quantile(np.concatenate(ratios), 0.95)), LEAST_CONE_FACTOR)  # later sittings differ more
    correction = Correction(
        model_sha256=model_sha256, weights=weights.tolist(), cone_factor=factor, screen=screen, fitted_screen=fitted
    )
    return correction, np.array(before), np.array(after)


def _apply(weights: Floats, origin: Points, gaze: Directions, facing: Directions) -> Directions:
    rotation = aim(normalise(origin))
    angles, head = (to_yaw_pitch(to_virtual(direction, rotation)) for direction in (gaze, facing))
    terms = np.concatenate([np.ones_like(angles[..., :1]), angles, np.nan_to_num(head)], axis=-1)
    return from_virtual(from_yaw_pitch(angles + terms.clip(-WIDEST_DEG, WIDEST_DEG) @ weights), rotation)


def _fit(dots: Sequence[Dot], screen: Target) -> tuple[Floats, Target]:
    from scipy.optimize import least_squares  # slow to import, and tracking does without

    origin, gaze, facing = (
        np.array([np.median(getattr(dot.rows, name), axis=0) for dot in dots]) for name in ("origin", "gaze", "facing")
    )
    offsets = shapes.from_spot(screen, np.array([dot.spot for dot in dots]))

    def parts(sigmas: Floats) -> tuple[Floats, Points, Floats]:
        shift, turn = np.split(sigmas[2 * TERMS :] * SCREEN_PRIORS, 2)
        return sigmas[: 2 * TERMS].reshape(-1, 2) * WEIGHT_PRIORS, shift, rotation_about(turn)

    def residuals(sigmas: Floats) -> Floats:
        weights, shift, turn = parts(sigmas)
        wanted = normalise((screen.centre + offsets) @ turn.T + shift - origin)
        misses = np.degrees(_apply(weights, origin, gaze, facing) - wanted) / DOT_NOISE_DEG
        # A dot that was not looked at must not drag the rest.
        misses /= (1 + np.sum(misses**2, axis=1, keepdims=True) / 9) ** 0.25
        return np.concatenate([misses.ravel(), sigmas])

    weights, shift, turn = parts(least_squares(residuals, np.zeros(2 * TERMS + 6)).x)
    return weights, shapes.moved(screen, turn, shift)


def _place(dot: Dot, screen: Target) -> Points:
    return screen.centre + shapes.from_spot(screen, dot.spot)


def _miss_m(dot: Dot, screen: Target, gaze: Directions) -> float:
    origin, normal = dot.rows.origin, screen.axes[2]
    along = ((screen.centre - origin) @ normal / (gaze @ normal).clip(0.05))[:, None]
    return float(np.linalg.norm(origin + along * gaze - _place(dot, screen), axis=1).mean())
