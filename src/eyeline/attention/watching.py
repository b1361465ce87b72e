"""Personal corrections and hits, for each frame's people as they come."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

from eyeline.attention.correcting import corrected
from eyeline.attention.hits import with_hits
from eyeline.attention.scene import Layout, Scene
from eyeline.recognition.person_store import Enrolled
from eyeline.records import Frame, Person, Result
from eyeline.structures.gaze_correction import Correction
from eyeline.structures.result_table import ResultTable, create_rows
from eyeline.structures.targets import Target

logger = logging.getLogger(__name__)


def corrections_for(people: Sequence[Enrolled], model_sha256: str | None) -> dict[str, Correction]:
    corrections = {person.name: person.correction for person in people if person.correction}
    for name in [name for name, each in corrections.items() if each.model_sha256 != model_sha256]:
        logger.warning("%s was calibrated with another gaze model, so that is not applied; calibrate again", name)
        del corrections[name]
    return corrections


def own_screens(corrections: Mapping[str, Correction]) -> dict[str, tuple[Target, Target]]:
    return {name: (each.screen, each.fitted_screen) for name, each in corrections.items()}


class Watcher:
    def __init__(self, layout: Layout | None, corrections: Mapping[str, Correction]) -> None:
        self._layout, self._corrections = layout, corrections
        self.scene: Scene | None = None

    def begin(self, frame: Frame, recording: str) -> None:
        """Place the targets by a recording's first frame."""
        if self._layout:
            self.scene = self._layout.seen_by([recording or frame.source], frame.camera, frame.depth)

    def __call__(self, result: Result) -> Result:
        result = replace(result, people=tuple(map(self._corrected, result.people)))
        if self.scene is None or not result.people:
            return result
        # Through the table's own rows, so that a saved table gives just the same hits.
        rows = ResultTable.from_rows(create_rows(result))
        rows.time_s[:] = result.frame.clock_s
        rows = with_hits(rows, self.scene, own_screens(self._corrections))
        people = (
            replace(person, target=target or None, target_uv=None if math.isnan(spot[0]) else spot)
            for person, target, spot in zip(result.people, rows.target, rows.spot, strict=True)
        )
        return replace(result, people=tuple(people))

    def _corrected(self, person: Person) -> Person:
        if (correction := self._corrections.get(person.name or "")) is None:
            return person
        gaze, cone_deg = corrected(correction, person.origin, person.gaze, person.facing, person.cone_deg)
        return replace(person, gaze=gaze, cone_deg=cone_deg)
