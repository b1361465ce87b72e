"""Which crops are encoded.

Somebody without a face has two views, which take turns as far as time allows. A face at rest skips quick frames.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import starmap

from eyeline.gaze.estimator import GazeEstimator, Observation, Subject, View
from eyeline.geometry import boxes
from eyeline.geometry.camera import Camera
from eyeline.geometry.warp import Whole
from eyeline.records import Frame, Sighting
from eyeline.tracking.tracks import Track

OLDEST_NEAR_S, OLDEST_FAR_S = 0.05, 0.25
"""For how long a view stands in for the frames after it."""
OLDEST_BODY_S = 0.5
"""The body turns slowly, and adds little to the head."""


@dataclass
class _Slot:
    """One view of one person."""

    head_s: float = -math.inf
    body_s: float = -math.inf
    latest: Observation | None = None


class Observer:
    def __init__(self, estimator: GazeEstimator) -> None:
        self._estimator, self._slots = estimator, dict[Track, list[_Slot]]()
        self._camera: Camera | None = None

    def __call__(self, seen: Sequence[tuple[Frame, dict[Track, Sighting]]]) -> list[dict[Track, Observation]]:
        plans = [self._plan(frame, people) for frame, people in seen]
        views = [view for plan in plans for slots in plan.values() for _, view in slots if view]
        encoded = iter(self._estimator.encode(views))

        def filled(slot: _Slot, view: View | None) -> Observation:
            if view:
                fresh = next(encoded)
                slot.latest = replace(fresh, features=slot.latest.features | fresh.features) if slot.latest else fresh
            assert slot.latest is not None
            return slot.latest

        return [
            {t: _brought_to(list(starmap(filled, plan[t])), each, frame.clock_s) for t, each in people.items()}
            for (frame, people), plan in zip(seen, plans, strict=True)
        ]

    def _plan(self, frame: Frame, people: dict[Track, Sighting]) -> dict[Track, list[tuple[_Slot, View | None]]]:
        """Return each person's slots, with what is to be encoded afresh for them."""
        whole, now_s = Whole(frame.picture), frame.clock_s
        before = self._slots if frame.camera == self._camera else {}  # A view's framing holds for one camera.
        self._camera = frame.camera
        plan, self._slots = dict[Track, list[tuple[_Slot, View | None]]](), {}
        oldest_body_s = OLDEST_BODY_S * self._estimator.config.extended
        for track, sighting in people.items():
            twists, slots = self._estimator.twists_for(sighting), before.get(track, [])
            slots = self._slots[track] = slots if len(slots) == len(twists) else [_Slot() for _ in twists]
            subject, plan[track] = Subject(sighting, frame.camera, now_s, whole, whole), []
            for slot, twist, due in zip(slots, twists, _due(slots, now_s, sighting), strict=True):
                view = View(subject, twist, not 0 <= now_s - slot.body_s < oldest_body_s) if due else None
                if view:
                    slot.head_s, slot.body_s = now_s, now_s if view.with_body else slot.body_s
                plan[track].append((slot, view))
        return plan


def _due(slots: list[_Slot], now_s: float, sighting: Sighting) -> list[bool]:
    if len(slots) == 1:
        is_repeat = sighting.face and sighting.face.unchanged and sighting.face_is_still
        return [not (is_repeat and 0 <= now_s - slots[0].head_s < OLDEST_NEAR_S)]
    oldest_s = OLDEST_FAR_S if sighting.is_far else OLDEST_NEAR_S
    due = [not 0 <= now_s - slot.head_s < oldest_s for slot in slots]
    # Two of one age would stay in step, so one goes early.
    is_early = slots[0].head_s == slots[1].head_s and now_s - slots[0].head_s >= oldest_s / 3
    return [True, False] if is_early and not any(due) else due


def _brought_to(views: list[Observation], sighting: Sighting, time_s: float) -> Observation:
    def now(view: Observation, mirrored: Observation | None) -> Observation:
        framing = (
            view.framing if view.time_s == time_s else replace(view.framing, box_centre=boxes.centre(sighting.box))
        )
        return Observation(sighting, time_s, framing, view.features, view.head_odds, mirrored)

    return now(views[0], now(views[1], None) if views[1:] else None)
