"""Training clips: a head patch and a body patch of one person, seen from anywhere."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes
from eyeline.geometry.camera import Camera, project, unproject
from eyeline.geometry.directions import aim
from eyeline.io.clip_file import LabelledFrame, encode_patch
from eyeline.simulation.actor import Actor, Moment
from eyeline.simulation.appearance import pick, pick_weighted
from eyeline.simulation.assets import Assets
from eyeline.simulation.figure import random_figure
from eyeline.simulation.lighting import random_lighting
from eyeline.simulation.movement import Movement
from eyeline.simulation.renderer import Drawable, Renderer, Viewpoint
from eyeline.simulation.rotations import bearing, turn

View = Literal["mixed", "faces", "ceiling", "eye-level"]
ELEVATIONS_DEG = {"ceiling": (30, 60), "eye-level": (-8, 12)}
"""These two views show distant people alone."""
NEAR_SHARE, PORTRAIT_SHARE = 0.5, 0.4
"""Of clips, and of near ones. A portrait is taken from before the face, whichever way that is turned."""
ACTIVITIES_NEAR = {"walk": 1, "stand": 3, "sit": 3.5, "talk": 2, "work": 0.5}
ACTIVITIES_FAR = {"walk": 5, "stand": 1.6, "sit": 1.5, "talk": 1, "work": 0.9}
HEAD_PX_FACE, HEAD_PX_NEAR, HEAD_PX_FAR = (150, 400), (55, 340), (5, 60)
FRAME_RATES = (4, 40)
HEAD_WINDOW, BODY_MARGIN = 2.1, 1.25
"""A patch's side over the head's size and over the box's: room for training to move the crop."""
FACE_PATCH_PX, HEAD_PATCH_PX, BODY_PATCH_PX, EYES_PATCH_PX = 256, 104, 144, 160
"""The most that is kept. Only a face that shows its eyes is worth many pixels."""
EYES_MARGIN = 0.16
"""In head sizes, round the pupils."""


@dataclass(frozen=True)
class Shot:
    camera: Camera
    viewpoint: Viewpoint
    shown_heads: float
    """How far below the head's centre the person can be seen, in head sizes."""


def person_clips(
    assets: Assets, renderer: Renderer, seed: int, person: int, clips: int, frames: int, view: View
) -> Iterator[LabelledFrame]:
    """Yield the frames of one person's clips. They depend on the arguments alone."""
    rng = np.random.default_rng([seed, person])
    figure = random_figure(assets, rng)
    with renderer.load(figure.model) as drawable:
        for clip in range(clips):
            near = rng.random() < NEAR_SHARE if view == "mixed" else view == "faces"
            activity = pick_weighted(rng, ACTIVITIES_NEAR if near else ACTIVITIES_FAR)
            times = np.arange(frames) / _log_uniform(rng, FRAME_RATES)
            actor = Actor(figure, Movement(assets, figure.body, activity, rng), times[-1], rng)
            moments = [actor.at(time_s) for time_s in times]
            shot = random_shot(actor, moments, near, view, rng)
            lighting = random_lighting(pick(rng, assets.panoramas), -shot.viewpoint.rotation[2], rng)
            casters = [drawable] if rng.random() < 0.6 else []  # none under soft light
            for time_s, moment in zip(times, moments, strict=True):
                drawable.move(moment.vertices, moment.eye_frames)
                radius_m = min(1.2, 0.25 + 0.15 * shot.shown_heads)
                renderer.light(lighting, casters, moment.head_centre - (0, radius_m - 0.35, 0), radius_m)
                yield _frame(renderer, drawable, actor, moment, shot, seed << 32 | person, clip, time_s)


def _log_uniform(rng: np.random.Generator, limits: tuple[float, float]) -> float:
    return math.exp(rng.uniform(*np.log(limits)))


def random_shot(actor: Actor, moments: list[Moment], near: bool, view: View, rng: np.random.Generator) -> Shot:
    face = view == "faces"
    head = moments[len(moments) // 2].head_centre
    travel_m = float(np.linalg.norm(moments[-1].head_centre - moments[0].head_centre))
    if near:
        # Small heads are easily made from large ones later, so large ones are rendered more often.
        head_px, distance_m = _log_uniform(rng, HEAD_PX_FACE if face else HEAD_PX_NEAR), _log_uniform(rng, (0.4, 3.5))
        elevation = rng.normal(2, 12) if rng.random() < 0.85 else rng.uniform(-40, 55)
        shown = pick(rng, [rng.uniform(0.55, 1.3), rng.uniform(0.8, 2), rng.uniform(1.5, 4), rng.uniform(2, 9)])
    else:
        head_px = max(_log_uniform(rng, HEAD_PX_FAR), _log_uniform(rng, HEAD_PX_FAR))
        distance_m = _log_uniform(rng, (2.5, 25))
        elevation = pick(rng, [rng.normal(2, 6), rng.uniform(5, 35), rng.uniform(5, 35), rng.uniform(-30, 70)])
        if view in ELEVATIONS_DEG:
            elevation = rng.uniform(*ELEVATIONS_DEG[view])
        hidden = rng.random() < (0.7 if actor.movement.activity == "sit" else 0.2)
        shown = rng.uniform(1.3, 5) if hidden else math.inf
    from_the_front = rng.random() < (0.8 if near else 0.12)
    heading = actor.movement.at(0).heading_deg
    azimuth = heading + (rng.normal(0, 25) if from_the_front else rng.uniform(-180, 180))
    if face or (near and rng.random() < PORTRAIT_SHARE):
        azimuth, elevation = bearing(moments[len(moments) // 2].head_rotation[:, 2]) + rng.normal(0, (17, 12))
    position = head + turn(azimuth, elevation)[:, 2] * (distance_m + 1.5 * travel_m)
    position[1] = max(position[1], 0.1)

    focal = head_px * float(np.linalg.norm(position - head)) / actor.figure.body.head_size
    camera = Camera(focal, focal, 959.5, 539.5, 1920, 1080)
    # The person stands anywhere in a picture of ordinary width, not on its axis.
    place = np.array([camera.cx, camera.cy]) + rng.uniform(-1, 1, 2) * np.minimum(
        focal * np.array([0.4, 0.25]), (900, 500)
    )
    aimed = Viewpoint.looking(position, head, rng.normal(0, 2))
    return Shot(camera, Viewpoint(position, aim(unproject(place, camera)).T @ aimed.rotation), shown)


def _frame(
    renderer: Renderer,
    drawable: Drawable,
    actor: Actor,
    moment: Moment,
    shot: Shot,
    person: int,
    clip: int,
    time_s: float,
) -> LabelledFrame:
    camera, viewpoint = shot.camera, shot.viewpoint
    head = viewpoint.ball_in_picture(moment.head_centre, actor.figure.body.head_size, camera)
    centre, size = head[:2], head[2]
    points = viewpoint.see(moment.vertices[::5, :3])
    outline = project(points[points[:, 2] > 0.1], camera)
    shown = outline[:, 1] <= centre[1] + shot.shown_heads * size
    box = boxes.intersection(boxes.enclosing(outline[shown]), boxes.around(centre, 20 * size))
    facing, up = (
        viewpoint.rotation @ moment.head_rotation[:, 2],
        viewpoint.rotation @ moment.head_rotation[:, 1],
    )
    distance_m = float(viewpoint.see(moment.head_centre)[2])
    depth_range = (max(distance_m - 2.5, 0.1), distance_m + 2.5)

    def patch(window: Boxes, longest_px: int, small_parts: bool) -> bytes:
        extent = boxes.size(window)
        width, height = np.maximum(extent * min(1, longest_px / float(extent.max())), 4).round().astype(int).tolist()
        view = camera.window(window, width, height)
        oversample = 3 if height < 40 else 2 if max(width, height) <= HEAD_PATCH_PX else 1.5
        rgba = renderer.draw([drawable], viewpoint, view, depth_range, oversample, small_parts)
        if not shown.all():
            rgba[max(round((box[3] - window[1]) / extent[1] * height), 0) :] = 0
        return encode_patch(rgba)

    head_window = boxes.around(centre, HEAD_WINDOW * size)
    body_window = boxes.around(boxes.centre(box), boxes.size(boxes.fit_aspect(box, 0.6)) * BODY_MARGIN)
    body_window = boxes.intersection(
        body_window, boxes.around(boxes.centre(box), boxes.size(box) + 0.5 * boxes.size(box).max())
    )
    shows_eyes = facing @ unproject(centre, camera) < -0.3
    eyes = viewpoint.see(moment.pupils)
    eyes_window = boxes.enclosing(project(eyes, camera)) + EYES_MARGIN * size * np.array([-1, -1, 1, 1])
    finer = shows_eyes and HEAD_WINDOW * size > FACE_PATCH_PX
    return LabelledFrame(
        person=person,
        clip=clip,
        activity=actor.movement.activity,
        time_s=float(time_s),
        camera=camera,
        head_png=patch(head_window, FACE_PATCH_PX if shows_eyes else HEAD_PATCH_PX, size > 12),
        head_window=head_window,
        eyes_png=patch(eyes_window, EYES_PATCH_PX, True) if finer else b"",
        eyes_window=eyes_window,
        body_png=patch(body_window, BODY_PATCH_PX, shot.shown_heads < 3),
        body_window=body_window,
        box=box,
        cut_off=not shown.all(),
        head=head,
        head_m=actor.figure.body.head_size,
        keypoints=project(viewpoint.see(moment.keypoints), camera),
        eyes=eyes,
        openness=moment.openness,
        gaze=viewpoint.rotation @ moment.gaze,
        facing=facing,
        up=up,
    )
