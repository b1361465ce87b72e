"""Tracks over ten rendered minutes in which five people cross a room, leave it and come back."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from attention import run
from metrics import idf1, pair_up, read_csv
from studio import SEED

from eyeline.simulation import room
from eyeline.simulation.actor import Actor
from eyeline.simulation.figure import random_figure
from eyeline.simulation.movement import Movement
from eyeline.simulation.parts import Model
from eyeline.simulation.renderer import Viewpoint
from eyeline.simulation.rotations import bearing
from eyeline.simulation.scenes import Stage, film
from eyeline.workflows.recording_loader import open_recording

PEOPLE, FPS, SIZE = 5, 6, (960, 540)
VIEW = Viewpoint.looking(np.array([0, 2.0, 3.8]), np.array([0, 1.0, 0]))
SPOTS = np.array([(-1.5, 0.7), (-1.7, -0.6), (-0.9, -1.5), (0.1, -1.1), (1.0, -1.6), (1.8, -0.5), (1.3, 0.8)])
DOORS = np.array([(side * 5.0, z) for side in (-1, 1) for z in (-1.2, 0, 1.2)])
STAY_S, AWAY_S, LEAVING_SHARE, ELBOW_ROOM_M = (15, 50), (8, 45), 0.45, 0.45
LEAST_SWAP_S = 1.0


@dataclass
class Leg:
    start_s: float
    duration_s: float
    start: np.ndarray
    end: np.ndarray
    actor: Actor


class Visitor:
    """Stands in for an actor: walks and stays, one leg after another."""

    def __init__(self, assets, rng):
        self._assets, self._rng = assets, rng
        self.figure, self.legs = random_figure(assets, rng, rng.uniform(20, 65)), []
        door = rng.choice(DOORS)
        self.stay(0, door, rng.uniform(0, 12))
        self.movement = self.legs[0].actor.movement

    @property
    def free_s(self):
        return self.legs[-1].start_s + self.legs[-1].duration_s

    def stay(self, start_s, spot, duration_s):
        heading = bearing(np.array([-spot[0], 0, 0.6 - spot[1]]))[0] + self._rng.normal(0, 25)
        movement = Movement(
            self._assets, self.figure.body, self._rng.choice(["stand", "talk"]), self._rng, spot, heading
        )
        self.legs.append(Leg(start_s, duration_s, spot, spot, Actor(self.figure, movement, duration_s + 30, self._rng)))

    def walk(self, goal):
        spot = self.legs[-1].end
        heading = bearing(np.insert(goal - spot, 1, 0))[0]
        movement = Movement(self._assets, self.figure.body, "walk", self._rng, spot, heading)
        duration_s = np.linalg.norm(goal - spot) / movement.speed_mps
        return Leg(self.free_s, duration_s, spot, goal, Actor(self.figure, movement, duration_s, self._rng))

    def leg_at(self, time_s):
        return next(leg for leg in reversed(self.legs) if leg.start_s <= time_s)

    def at(self, time_s):
        leg = self.leg_at(time_s)
        self.movement = leg.actor.movement
        return leg.actor.at(time_s - leg.start_s)


def place(leg, time_s):
    return leg.start + (leg.end - leg.start) * min((time_s - leg.start_s) / leg.duration_s, 1)


def is_outside(spot):
    return abs(spot[0]) > 4.5


def arrange(assets, rng, duration_s):
    visitors = [Visitor(assets, rng) for _ in range(PEOPLE)]
    while (next_one := min(visitors, key=lambda visitor: visitor.free_s)).free_s < duration_s:
        here, others = next_one.legs[-1].end, [each for each in visitors if each is not next_one]
        leaves = not is_outside(here) and rng.random() < LEAVING_SHARE
        goal = rng.choice(DOORS if leaves else SPOTS[(here != SPOTS).any(axis=1)])
        leg = next_one.walk(goal)
        clear = all(
            is_outside(theirs := place(other.leg_at(time_s), time_s))
            or np.linalg.norm(theirs - place(leg, time_s)) > ELBOW_ROOM_M
            for time_s in leg.start_s + np.arange(0, leg.duration_s + 12, 0.15)
            for other in others
        )
        if clear:
            next_one.legs.append(leg)
            next_one.stay(next_one.free_s, goal, rng.uniform(*(AWAY_S if leaves else STAY_S)))
        else:
            next_one.legs[-1].duration_s += 0.5
    return Stage(visitors, Model(room.room(-3.0, rng)), VIEW, 70, FPS, (0, 1, 0), 4.5)


def filmed(bench, number, minutes):
    folder, rng = bench.work / f"comings{number}", np.random.default_rng([SEED + 5, number])
    if not (folder / "done").exists():
        stage = arrange(bench.studio.assets, rng, 60 * minutes)
        list(film(stage, bench.studio.assets, rng, folder, SEED, 60 * minutes * FPS, SIZE, rgbd=False))
        (folder / "done").touch()
    return folder


def score(table, folder):
    rows, truth, found = open_recording(table).rows, defaultdict(dict), defaultdict(dict)
    for row in read_csv(folder / "labels.csv"):
        box = [float(row[f"box_{edge}"]) for edge in ("left", "top", "right", "bottom")]
        truth[int(row["frame"])][row["person"]] = box
    for frame, track, box in zip(rows.frame, rows.track, rows.box, strict=True):
        found[frame][track] = box
    whose, frames = defaultdict(list), sorted(truth.keys() | found.keys())
    for real, ours in ((truth[frame], found[frame]) for frame in frames):
        for person, track in pair_up([*real.values()], [*ours.values()]):
            whose[[*ours][track]].append([*real][person])
    strays = [
        len([*spell])
        for people in whose.values()
        for person, spell in groupby(people)
        if person != Counter(people).most_common(1)[0][0]
    ]
    returns = sum(person not in truth[frame - 1] for frame in frames for person in truth[frame]) - PEOPLE
    swaps = sum(length >= LEAST_SWAP_S * FPS for length in strays)
    overall = idf1([truth[frame] for frame in frames], [found[frame] for frame in frames])
    return returns, f"{len(set(rows.track))}; {swaps}; {sum(strays)} of {len(rows)}; {overall:.3f}"


def comings(bench, number=0, minutes=10):
    folder, table = filmed(bench, number, minutes), bench.work / f"comings{number}.csv"
    for name, options in (("count not given", ()), ("--count 5", ("--count", PEOPLE))):
        run("track", folder / "scene.mp4", "-o", table, "--fov", 70, "--no-names", "--overwrite", *options)
        returns, figures = score(table, folder)
        yield f"{name}, {returns} returns: tracks; swaps of a second; rows on another person; IDF1", figures, "5; 0"


BENCHMARKS = (comings,)
