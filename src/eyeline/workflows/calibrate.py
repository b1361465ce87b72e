"""Calibrating one person at one screen, from dots shown live or from a recording of them."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from eyeline.attention.correcting import FADING_CONES_DEG, Dot, fit_correction
from eyeline.attention.labelling import spot_of, steady_rows
from eyeline.attention.scene import Scene
from eyeline.display.dots import ROUNDS, serve_dots
from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats
from eyeline.io.model_directory import model_sha256
from eyeline.recognition.face_descriptor import describe
from eyeline.recognition.person_store import PersonStore
from eyeline.records import Result
from eyeline.structures.annotations import LookAnnotation
from eyeline.structures.result_table import ResultTable
from eyeline.structures.targets import Target
from eyeline.workflows.enroll import add_faces
from eyeline.workflows.recording_loader import collect_rows, create_timed_rows

LEAST_SPOTS = 5
REACTION_S = 0.3
"""A dot that has just appeared is not yet a look."""


@dataclass(frozen=True)
class Calibrated:
    """Misses are means over the dots, in metres on the screen. Each is scored by a fit that left it out."""

    dots: int
    before_m: float
    after_m: float
    screen_moved_m: float


class Calibration:
    def __init__(self, name: str, people: Path | None, model: Path, screen: str | None, *, force: bool = False) -> None:
        """`force` stores the calibration even if the face at the screen does not look like this person's."""
        self._force = force
        self._store, self._model, self._screen_name = PersonStore(people), model, screen
        if (person := self._store.get(name)) is None:
            raise EyelineError(f"nobody called {name} is enrolled; `eyeline people add` enrols")
        self._person, self._faces = person, dict[int, Floats]()

    def screen_in(self, scene: Scene) -> Target:
        screens = [target for target in scene.targets if target.kind == "screen" and target.name not in scene.paths]
        screens = [each for each in screens if (self._screen_name or each.name).casefold() == each.name.casefold()]
        if len(screens) > 1:
            raise EyelineError("the scene has several screens; choose one with --screen")
        if not screens:
            raise EyelineError(f"the scene has no fixed screen {self._screen_name or ''}".strip())
        return screens[0]

    def live(self, results: Iterable[Result], scene: Scene, show: Callable[[str], None]) -> Calibrated:
        """`show` is given the address of the page. No picture is kept."""
        screen, lags_s = self.screen_in(scene), list[float]()

        def until_done() -> Iterator[Result]:
            for result in results:
                lags_s.append(time.monotonic() - result.frame.clock_s)
                yield result
                if showing.done.is_set():
                    return

        with serve_dots() as showing:
            show(showing.url)
            rows = self._collect_user_rows(until_done())
        if not showing.done.is_set():
            raise EyelineError("the camera stopped before the last dot")
        looks = []
        for (number, index), span in showing.spans.items():
            u, v = np.multiply(ROUNDS[number][index], screen.resolution or 0)
            start_s, end_s = np.subtract(span, min(lags_s))
            looks.append(LookAnnotation("a dot", start_s + REACTION_S, end_s, self._person.name, screen.name, (u, v)))
        return self._fit(rows, looks, scene)

    def recorded(self, results: Iterable[Result], scene: Scene, looks: Sequence[LookAnnotation]) -> Calibrated:
        name, screen = self._person.name, self.screen_in(scene).name
        theirs = [
            each
            for each in looks
            if (each.person.casefold(), each.target.casefold()) == (name.casefold(), screen.casefold())
        ]
        if not theirs:
            raise EyelineError(
                f"no look is {name}'s at {screen}; a line is like: 0:02, 0:04, {name}, {screen}, 960, 540"
            )
        for look in theirs:
            if look.spot is None:
                raise EyelineError(f"{look.location}: the dot's u and v, in the screen's pixels, are missing")
            spot_of(look, scene)
        return self._fit(self._collect_user_rows(results), theirs, scene)

    def _fit(self, rows: ResultTable, looks: Sequence[LookAnnotation], scene: Scene) -> Calibrated:
        screen, clear = self.screen_in(scene), np.flatnonzero(rows.cone_deg < FADING_CONES_DEG[1])
        dots = [
            Dot(np.array(look.spot), rows[chosen]) for look in looks if len(chosen := steady_rows(look, rows, clear))
        ]
        if (spots := len({tuple(dot.spot) for dot in dots})) < LEAST_SPOTS:
            raise EyelineError(f"the face was clear for {spots} different dots, and it takes {LEAST_SPOTS}")
        correction, before, after = fit_correction(dots, screen, model_sha256(self._model))
        if after.mean() >= before.mean():
            raise EyelineError(
                f"nothing was stored: on dots held out, the miss went from {100 * before.mean():.1f} cm"
                f" to {100 * after.mean():.1f} cm"
            )
        # The correction is of use only where the person is named, so their faces at this screen are enrolled too.
        seconds = {int(dot.rows.time_s[0]) for dot in dots}
        faces = [self._faces[second] for second in sorted(seconds & self._faces.keys())]
        groups = {"the calibration": faces} if faces else {}
        add_faces(self._store, self._person.name, groups, force=self._force, correction=correction)
        moved_m = np.linalg.norm(np.subtract(correction.fitted_screen.centre, screen.centre))
        return Calibrated(len(dots), float(before.mean()), float(after.mean()), float(moved_m))

    def _collect_user_rows(self, results: Iterable[Result]) -> ResultTable:
        return collect_rows(row for result in results for row in create_timed_rows(self._user(result)))

    def _user(self, result: Result) -> Result:
        """Keep the one who is nearest to the camera, and note their face once a second."""
        nearest, second = sorted(result.people, key=lambda person: person.origin[2])[:1], int(result.frame.clock_s)
        for person in nearest:
            if person.left_eye and person.right_eye and second not in self._faces:
                pupils = np.stack([person.left_eye.pixel, person.right_eye.pixel])
                self._faces[second] = describe(result.frame.rgb, pupils)
        return Result(result.frame, tuple(nearest))
