"""Where a person looks: fixations and saccades, a head that follows the eyes, and blinks."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eyeline.geometry.arrays import Floats, Points
from eyeline.simulation.appearance import pick, pick_weighted
from eyeline.simulation.movement import Movement, Posture
from eyeline.simulation.rotations import Wobble, bearing, ease, turn

Target = Callable[[Posture, Points], Points]
"""Gives the point looked at, from the looker's posture and eye position."""

INTERESTS: dict[str, dict[str, float]] = {
    "walk": {"path": 7.5, "object": 1.2, "person": 0.8, "hands": 0.15, "anywhere": 0.3},
    "stand": {"path": 1.5, "object": 3, "person": 2, "hands": 0.5, "anywhere": 3},
    "sit": {"path": 1.5, "object": 3, "person": 2, "hands": 1, "anywhere": 3},
    "talk": {"path": 1.5, "object": 1.5, "person": 5, "hands": 0.5, "anywhere": 1.5},
    "work": {"path": 2, "object": 3, "person": 1, "hands": 2, "anywhere": 1},
}
REFIXATION_SHARE = 0.45
"""Of saccades, those that stay near the same thing and leave the head where it is."""
HEAD_LATENCY_S = 0.05
BLINK_S, BLINKS_PER_S = 0.22, 0.28


@dataclass(frozen=True)
class Fixation:
    start_s: float
    target: Target
    eye_offset_deg: Floats
    head_share: Floats
    """How much of the yaw and of the pitch the head takes; the eyes do the rest."""
    head_offset_deg: Floats
    """Yaw, pitch and roll."""


class Attention:
    """A seeded course of looks over `duration_s`. Angles are yaw and pitch from the body's heading."""

    def __init__(
        self,
        movement: Movement,
        duration_s: float,
        rng: np.random.Generator,
        others: Sequence[Target] = (),
        script: Sequence[Fixation] = (),
    ) -> None:
        self._movement, self._others = movement, others
        self._nod = Wobble(rng, 3, 0.8 if movement.activity == "talk" else 0.4)
        self.fixations = list(script) or [self._new_look(-4.0, rng)]
        while not script and (last := self.fixations[-1]).start_s < duration_s:
            start_s = last.start_s + 0.15 + rng.lognormal(-0.6, 0.6)
            if rng.random() < REFIXATION_SHARE:
                self.fixations.append(replace(last, start_s=start_s, eye_offset_deg=rng.normal(0, (8, 5))))
            else:
                self.fixations.append(self._new_look(start_s, rng))
        self._starts = [fixation.start_s for fixation in self.fixations]
        self._blinks = np.cumsum(BLINK_S + rng.exponential(1 / BLINKS_PER_S, int(duration_s) + 12)) - 8

    def head_deg(self, posture: Posture, eyes: Points) -> Floats:
        """Return the head's yaw, pitch and roll. It sets off after the eyes, and takes longer."""
        recent = self._recent(posture.time_s)
        looks = (self._bearing(fixation, posture, eyes)[:2] * fixation.head_share for fixation in recent)
        goals = [np.append(look, 0) + fixation.head_offset_deg for look, fixation in zip(looks, recent, strict=True)]
        angles = goals[0]
        for fixation, goal in zip(recent, goals, strict=True):
            duration_s = 0.25 + 0.004 * float(np.linalg.norm(goal - angles))
            angles = angles + (goal - angles) * ease(0, duration_s, posture.time_s - fixation.start_s - HEAD_LATENCY_S)
        return angles + self._nod(posture.time_s) * (1.8 if self._movement.activity == "talk" else 0.7)

    def gaze(self, posture: Posture, eyes: Points) -> Floats:
        """Return the gaze's yaw and pitch, and the distance looked at."""
        *_, previous, current = self._recent(posture.time_s)
        before, after = (
            self._bearing(fixation, posture, eyes) + np.append(fixation.eye_offset_deg, 0)
            for fixation in (previous, current)
        )
        duration_s = 0.021 + 0.0022 * float(np.linalg.norm((after - before)[:2]))  # the main sequence
        return before + (after - before) * ease(0, duration_s, posture.time_s - current.start_s)

    def blink(self, time_s: float) -> float:
        """Return 0 for open eyes and 1 for shut ones."""
        return float(ease(BLINK_S * 0.6, BLINK_S * 0.15, np.abs(self._blinks - time_s).min()))

    def _recent(self, time_s: float) -> list[Fixation]:
        end = max(bisect_right(self._starts, time_s), 2)
        return self.fixations[max(end - 4, 0) : end]

    @staticmethod
    def _bearing(fixation: Fixation, posture: Posture, eyes: Points) -> Floats:
        offset = (fixation.target(posture, eyes) - eyes) @ turn(posture.heading_deg)
        return np.append(np.clip(bearing(offset), (-115, -80), (115, 75)), np.linalg.norm(offset))

    def _new_look(self, start_s: float, rng: np.random.Generator) -> Fixation:
        movement = self._movement
        interests = dict(INTERESTS[movement.activity])
        interests["hands"] += 6 * ("holding" in movement.arms)
        interest = pick_weighted(rng, interests)
        spread = (5, 4, 3) if interest == "path" and movement.speed_mps else (9, 7, 18 if rng.random() < 0.15 else 5)
        share = rng.uniform((0.6, 0.5), (0.95, 0.9))
        return Fixation(start_s, self._target(interest, start_s, rng), np.zeros(2), share, rng.normal(0, spread))

    def _target(self, interest: str, start_s: float, rng: np.random.Generator) -> Target:
        movement = self._movement
        if interest == "person" and self._others:
            return pick(rng, self._others)
        if interest == "hands":
            left = movement.arms[0] == "holding" or (movement.arms[1] != "holding" and rng.random() < 0.5)
            hand = movement.body.base.index["LeftHand" if left else "RightHand"]
            # What a hand holds lies a little in front of the wrist.
            return lambda posture, _: posture.joints[hand] + turn(posture.heading_deg)[:, 2] * 0.12
        angles, distance_m = {
            "path": (rng.normal((0, -7), (8, 7)), rng.uniform(3, 12)),
            "person": (rng.normal((0, -1), (38, 7)), rng.uniform(0.8, 4)),
            "object": (rng.normal((0, -14), (38, 19)), rng.uniform(0.5, 4)),
            "anywhere": (rng.uniform((-105, -65), (105, 65)), rng.uniform(0.7, 5)),
        }[interest]
        ahead = turn(*angles)[:, 2] * (distance_m + 3 * movement.speed_mps)
        if interest == "path" or movement.activity == "work":
            return lambda posture, eyes: eyes + turn(posture.heading_deg) @ ahead
        places: list[Points] = []

        def fixed_in_the_world(posture: Posture, eyes: Points) -> Points:
            if not places:  # worked out on demand: most fixations of a still are never seen
                then = movement.at(start_s)
                places.append(then.joints[movement.body.base.index["Head"]] + turn(then.heading_deg) @ ahead)
            return places[0]

        return fixed_in_the_world
