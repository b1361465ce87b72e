"""Whole RGB-D scenes of several people, with the truth about each."""

import csv
import json
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import PIL.Image

from eyeline.errors import EyelineError
from eyeline.geometry import boxes, skeleton
from eyeline.geometry.arrays import Floats
from eyeline.geometry.camera import Camera, project
from eyeline.simulation import room
from eyeline.simulation.actor import Actor, Moment, eye_level
from eyeline.simulation.appearance import pick
from eyeline.simulation.assets import Assets
from eyeline.simulation.behaviour import Target
from eyeline.simulation.figure import random_figure
from eyeline.simulation.lighting import random_lighting
from eyeline.simulation.movement import Movement
from eyeline.simulation.parts import Model
from eyeline.simulation.renderer import Renderer, Viewpoint
from eyeline.utils.files import reserve_directory
from eyeline.video.writer import open_video

FORMAT_VERSION, FPS, FOV_DEG, MOST_PEOPLE = 1, 20, 60, 40
ROLES = (
    # activity, x and z in metres, heading; each further five people stand in a row behind
    ("sit", (-1.15, 1.1), 25),
    ("talk", (1.25, 0.9), 205),
    ("talk", (0.75, -0.3), 20),
    ("walk", (0.0, -1.3), 90),
    ("walk", (0.5, -2.2), -90),
)
ROW_DEPTH_M = 5.0


@dataclass(frozen=True)
class Stage:
    actors: list[Actor]
    scenery: Model
    viewpoint: Viewpoint
    fov_deg: float
    fps: int
    middle: tuple[float, float, float]
    radius_m: float
    """Shadows are cast within this of the middle."""


def busy_room(assets: Assets, rng: np.random.Generator, people: int, frames: int) -> Stage:
    if people > MOST_PEOPLE:
        raise EyelineError(f"a scene holds at most {MOST_PEOPLE} people")
    actors = _cast(assets, people, frames / FPS, rng)
    back_m = 1 - ROW_DEPTH_M * -(-people // len(ROLES))
    parts = room.room(back_m, rng)
    for posture in (actor.movement.at(0) for actor in actors if actor.movement.activity == "sit"):
        parts += room.chair(posture.joints[0], posture.heading_deg) + room.desk(posture.joints[0], posture.heading_deg)
    viewpoint = Viewpoint.looking(np.array([rng.uniform(-0.3, 0.3), rng.uniform(1.5, 2.2), 4.3]), np.array([0, 1.0, 0]))
    return Stage(actors, Model(parts), viewpoint, FOV_DEG, FPS, (0, 1, back_m / 2 + 1), 4 - back_m / 2)


def film(
    stage: Stage,
    assets: Assets,
    rng: np.random.Generator,
    folder: Path,
    seed: int,
    frames: int,
    size: tuple[int, int],
    rgbd: bool = True,
) -> Iterator[int]:
    """Write scene.mp4, intrinsics.json, labels.csv and, with `rgbd`, color/ and depth/. Yields 1 for each frame."""
    actors, scenery, viewpoint, fps = stage.actors, stage.scenery, stage.viewpoint, stage.fps
    camera = Camera.from_fov(stage.fov_deg, *size)
    lighting = random_lighting(pick(rng, assets.panoramas), -viewpoint.rotation[2], rng)
    renderer = Renderer(shadow_size=2048)

    with reserve_directory(folder), ExitStack() as stack:
        for name in ("color", "depth") if rgbd else ("",):
            (folder / name).mkdir(parents=True, exist_ok=True)
        header = {"format_version": FORMAT_VERSION, "seed": seed, "fps": fps, "depth_unit_m": 0.001}
        (folder / "intrinsics.json").write_text(json.dumps(asdict(camera) | header, indent=2) + "\n")
        fixed, *drawables = (
            stack.enter_context(renderer.load(m)) for m in (scenery, *(a.figure.model for a in actors))
        )
        fixed.move(scenery.pose(np.eye(4)[None, :3]))
        write_video = stack.enter_context(open_video(folder / "scene.mp4", fps))
        labels = csv.writer(stack.enter_context((folder / "labels.csv").open("w", newline="")))
        labels.writerow(COLUMNS)
        for index in range(frames):
            moments, file = [actor.at(index / fps) for actor in actors], f"{index:06}.png"
            for drawable, moment in zip(drawables, moments, strict=True):
                drawable.move(moment.vertices, moment.eye_frames)
            renderer.light(lighting, drawables, np.array(stage.middle), stage.radius_m)
            rgb = np.ascontiguousarray(renderer.draw([fixed, *drawables], viewpoint, camera, (0.3, 60))[..., :3])
            depth = renderer.depth(camera)
            if rgbd:
                for name, picture in (("color", rgb), ("depth", (depth * 1000).round().astype(np.uint16))):
                    PIL.Image.fromarray(picture).save(folder / name / file, compress_level=2)
            write_video(rgb, index / fps)
            for person, (actor, moment) in enumerate(zip(actors, moments, strict=True), start=1):
                if (values := _labels(actor, moment, viewpoint, camera, depth)) is not None:
                    labels.writerow(
                        [
                            f"color/{file}" if rgbd else "scene.mp4",
                            index,
                            person,
                            actor.movement.activity,
                            *values.round(5),
                        ]
                    )
            yield 1


def _cast(assets: Assets, people: int, duration_s: float, rng: np.random.Generator) -> list[Actor]:
    figures, movements = [random_figure(assets, rng) for _ in range(people)], []
    for number, figure in enumerate(figures):
        activity, (x, z), heading_deg = ROLES[number % len(ROLES)]
        spot = x + rng.normal(0, 0.1), z - ROW_DEPTH_M * (number // len(ROLES))
        # Walkers pass their spot halfway through, so that they cross.
        movements.append(
            Movement(assets, figure.body, activity, rng, spot, heading_deg + rng.normal(0, 4), duration_s / 2)
        )

    def face_of(other: Movement) -> Target:
        return lambda posture, _: eye_level(other, other.at(posture.time_s))

    def in_front(looker: Movement, other: Movement) -> bool:
        posture = looker.at(duration_s / 2)
        return bool((other.at(duration_s / 2).joints[0] - posture.joints[0]) @ posture.rotations[0, :, 2] > 0.3)

    return [
        Actor(
            figure,
            movement,
            duration_s,
            rng,
            [face_of(other) for other in movements if in_front(movement, other)],
        )
        for figure, movement in zip(figures, movements, strict=True)
    ]


COLUMNS = [
    *("file", "frame", "person", "activity", "u", "v", "head_px", "head_visible", "openness"),
    *(f"box_{edge}" for edge in ("left", "top", "right", "bottom")),
    *(f"{vector}_{axis}" for vector in ("gaze", "facing", "left_eye", "right_eye") for axis in "xyz"),
    *(f"{joint}_{axis}" for joint in skeleton.JOINTS for axis in "uv"),
]


def _labels(actor: Actor, moment: Moment, viewpoint: Viewpoint, camera: Camera, depth: Floats) -> Floats | None:
    """Return the numbers of `COLUMNS`, or None for somebody whose head is outside the picture."""
    head = viewpoint.ball_in_picture(moment.head_centre, actor.figure.body.head_size, camera)
    if not boxes.contains(camera.bounds + np.array([1, 1, -1, -1]) * 0.01, head[:2]):
        return None
    visible = depth[round(head[1]), round(head[0])] > viewpoint.see(moment.head_centre)[2] - actor.figure.body.head_size
    box = boxes.intersection(boxes.enclosing(project(viewpoint.see(moment.vertices[:, :3]), camera)), camera.bounds)
    directions = np.stack([moment.gaze, moment.head_rotation[:, 2]]) @ viewpoint.rotation.T
    keypoints = project(viewpoint.see(moment.keypoints), camera)
    return np.concatenate(
        [head, [visible, moment.openness], box, *directions, *viewpoint.see(moment.pupils), *keypoints]
    )
