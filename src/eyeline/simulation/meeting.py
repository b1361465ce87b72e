"""Four people at a table who look where a script tells them, with the scene file and the looks file to match."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from eyeline.geometry.arrays import Points
from eyeline.io.csv_dialect import write_rows
from eyeline.simulation import room
from eyeline.simulation.actor import Actor
from eyeline.simulation.assets import Assets
from eyeline.simulation.behaviour import Attention, Fixation, Target
from eyeline.simulation.figure import Figure, random_figure
from eyeline.simulation.movement import Movement
from eyeline.simulation.parts import Model
from eyeline.simulation.renderer import Viewpoint
from eyeline.simulation.rotations import bearing
from eyeline.simulation.scenes import Stage

FPS, FOV_DEG = 8, 70
VIEW = Viewpoint.looking(np.array([0, 1.45, 2.0]), np.array([0, 1.05, 0]))
SEATS = ((-1.0, 0.05), (-0.45, -0.85), (0.45, -0.85), (1.0, 0.05))
"""From the camera's left to its right, round a table at the origin."""
TOY, TOY_M = np.array([0, 0.8, 0.0]), 0.2
BOARDS = {"screen": np.array([-0.9, 1.75, 2.1]), "poster": np.array([0.9, 1.75, 2.1])}
"""On the wall behind the camera."""
BOARD_M, SCREEN_PX = (0.8, 0.45), (1920, 1080)
LOOK_S, MUTUAL_SHARE, PERSON_SHARE = (1.4, 2.6), 0.6, 0.25


@dataclass(frozen=True)
class Meeting:
    stage: Stage
    looks: list[tuple[float, float, int, int | str]]
    """Start, end, the seat that looks, and a seat or a target."""
    places: dict[tuple[int, float], Points]
    """The point looked at, by seat and start."""


def arrange(assets: Assets, rng: np.random.Generator, duration_s: float) -> Meeting:
    figures = [_adult(assets, rng) for _ in SEATS]
    parts = room.room(-2.5, rng) + room.block((0, 0.66, 0), (1.15, 0.04, 1.0), room.WOOD)
    parts += room.block((0, 0, 0), (0.5, 0.66, 0.5), room.WOOD * 0.6)
    parts += room.block(tuple(TOY - (0, TOY_M / 2, 0)), (TOY_M,) * 3, np.array([0.7, 0.08, 0.05]))
    actors = []
    for figure, (x, z) in zip(figures, SEATS, strict=True):
        movement = Movement(assets, figure.body, "sit", rng, (x, z), bearing(np.array([-x, 0, 0.5 - z]))[0])
        parts += room.chair(movement.at(0).joints[0], movement.at(0).heading_deg)
        actors.append(Actor(figure, movement, duration_s, rng))
    # Where each one's eyes are, near enough, whichever way they turn.
    heads = [
        np.mean([actor.at(time_s).head_centre for time_s in np.linspace(0, duration_s, 5)], axis=0) for actor in actors
    ]
    looks, every_place = _script(rng, duration_s), dict[tuple[int, float], Points]()
    for seat, actor in enumerate(actors):
        places = [(start_s, _place(target, heads, rng)) for start_s, _, who, target in looks if who == seat]
        every_place |= {(seat, start_s): place for start_s, place in places}
        actor.attention = Attention(actor.movement, duration_s, rng, script=_fixations(places, rng))
    return Meeting(Stage(actors, Model(parts), VIEW, FOV_DEG, FPS, (0, 1, 0), 2.2), looks, every_place)


def write_truth(meeting: Meeting, folder: Path) -> None:
    """People go by their tracks, which are numbered from the left."""

    def name(who: int | str) -> str:
        return f"track {who + 1}" if isinstance(who, int) else who

    def spot(what: int | str, place: Points) -> list[float]:
        if isinstance(what, int) or what not in BOARDS:
            return []
        shares = 0.5 - (place - BOARDS[what])[:2] / BOARD_M
        return (shares * SCREEN_PX).round().tolist() if what == "screen" else (shares * BOARD_M).round(2).tolist()

    rows = [
        (round(start_s, 2), round(end_s, 2), name(who), name(what), *spot(what, meeting.places[who, start_s]))
        for start_s, end_s, who, what in meeting.looks
    ]
    write_rows(folder / "looks.csv", [("start", "end", "person", "target", "u", "v"), *rows])
    (folder / "scene.yaml").write_text(
        yaml.safe_dump(scene_file({"scene": VIEW}), default_flow_style=None, sort_keys=False)
    )


def scene_file(views: dict[str, Viewpoint]) -> dict[str, object]:
    corners = np.array([[1, 1, 0], [-1, 1, 0], [-1, -1, 0], [1, -1, 0]]) * (*BOARD_M, 0) / 2
    screen, poster = ((centre + corners).round(3).tolist() for centre in BOARDS.values())
    cameras = {
        name: {"position": view.position.round(3).tolist(), "rotation": view.rotation.round(5).tolist()}
        for name, view in views.items()
    }
    targets = {
        "toy": {"type": "box", "position": TOY.tolist(), "size": [TOY_M] * 3},
        "screen": {"type": "screen", "corners": screen, "resolution": [*SCREEN_PX]},
        "poster": {"type": "rectangle", "corners": poster},
    }
    return {"format_version": 1, "up": "y", "cameras": cameras, "targets": targets}


def _adult(assets: Assets, rng: np.random.Generator) -> Figure:
    while "sunglasses" in (figure := random_figure(assets, rng, rng.uniform(20, 65))).looks.values():
        pass
    return figure


def _script(rng: np.random.Generator, duration_s: float) -> list[tuple[float, float, int, int | str]]:
    """Everybody moves on at about the same time. In most turns, two look at each other."""
    turns_s = np.append(0, np.cumsum(rng.uniform(*LOOK_S, int(duration_s))))
    turns_s = turns_s[turns_s < duration_s - 1]
    starts_s = np.vstack(
        [turns_s[:, None] + rng.uniform(0, 0.3, (len(turns_s), len(SEATS))), [duration_s] * len(SEATS)]
    )
    starts_s[0], seats, looks = 0, range(len(SEATS)), list[tuple[float, float, int, int | str]]()
    for turn in range(len(turns_s)):
        one, other = rng.permutation(len(SEATS))[:2].tolist()
        pair = {one: other, other: one} if rng.random() < MUTUAL_SHARE else {}
        for seat in seats:
            choices: Sequence[int | str] = (
                [s for s in seats if s != seat] if rng.random() < PERSON_SHARE else ["toy", *BOARDS]
            )
            target = pair[seat] if seat in pair else choices[int(rng.integers(len(choices)))]
            looks.append((float(starts_s[turn, seat]), float(starts_s[turn + 1, seat]), seat, target))
    return looks


def _place(target: int | str, heads: Sequence[Points], rng: np.random.Generator) -> Points:
    if isinstance(target, int):
        return heads[target]
    return TOY if target == "toy" else BOARDS[target] + rng.uniform(-0.3, 0.3, 3) * (*BOARD_M, 0)


def _fixations(places: Sequence[tuple[float, Points]], rng: np.random.Generator) -> list[Fixation]:
    """The head takes its usual share of each turn, and strays as it does in training."""

    def fixed(place: Points) -> Target:
        return lambda *_: place

    return [
        Fixation(start_s, fixed(place), np.zeros(2), rng.uniform((0.6, 0.5), (0.95, 0.9)), rng.normal(0, (9, 7, 5)))
        for start_s, place in [(-4.0, places[0][1]), (-2.0, places[0][1]), *places[1:]]
    ]
