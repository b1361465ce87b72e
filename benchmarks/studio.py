"""Whole pictures of one rendered person, in an outfit and before a background that training never saw."""

from dataclasses import dataclass

import cv2
import numpy as np

import eyeline
from eyeline.datasets.compositing import over, random_backdrop
from eyeline.geometry import boxes
from eyeline.geometry.camera import project
from eyeline.simulation.actor import Actor
from eyeline.simulation.appearance import pick
from eyeline.simulation.assets import Assets
from eyeline.simulation.figure import random_figure
from eyeline.simulation.lighting import backdrop, random_lighting
from eyeline.simulation.movement import Movement
from eyeline.simulation.renderer import Renderer, Viewpoint
from eyeline.simulation.rotations import turn

SEED = 1000
"""Not one of the training seeds, so the people are new too."""
NOISE, JPEG_QUALITY = 2, 90


@dataclass
class Truth:
    gaze: np.ndarray
    facing: np.ndarray
    origin: np.ndarray
    head_px: float
    openness: float


@dataclass
class Script:
    """Stands in for an actor's attention: the head stays level, and the eyes do as they are told."""

    eyes_deg: object = lambda _: (0, 0)
    blink: object = lambda _: 0.0

    def head_deg(self, *_):
        return np.zeros(3)

    def gaze(self, posture, _):
        return np.array([*self.eyes_deg(posture.time_s), 2.0])


class Studio:
    def __init__(self, assets):
        self.assets, self.renderer = Assets(assets, held_out=True), Renderer(shadow_size=768)

    def actor(self, rng, activity="stand", duration_s=1, years=None):
        figure = random_figure(self.assets, rng, years)
        return Actor(figure, Movement(self.assets, figure.body, activity, rng), duration_s, rng)

    def sitter(self, rng, script, years=None):
        """Return somebody who stands still and follows a script, with no dark glasses, mask or hand on the face."""
        while {"sunglasses", "mask"} & {*(actor := self.actor(rng, years=years)).figure.looks.values()}:
            pass
        actor.attention, actor.movement.arms = script, ("hanging", "hanging")
        return actor

    def film(self, actor, times, camera, viewpoints, rng):
        """Return frames with a little noise and compression, and the truth about each."""
        panorama, renderer = pick(rng, self.assets.panoramas), self.renderer
        behind = random_backdrop([backdrop(panorama)], camera.width, camera.height, rng)
        lighting = random_lighting(panorama, -viewpoints[0].rotation[2], rng)
        frames, truths = [], []
        with renderer.load(actor.figure.model) as drawable:
            for index, (time_s, view) in enumerate(zip(times, viewpoints, strict=True)):
                moment, rgb = actor.at(time_s), behind.copy()
                drawable.move(moment.vertices, moment.eye_frames)
                renderer.light(lighting, [drawable], moment.head_centre - (0, 0.6, 0), 1.1)
                outline = boxes.enclosing(project(view.see(moment.vertices[:, :3]), camera)) + np.array([-2, -2, 2, 2])
                left, top, right, bottom = window = boxes.intersection(outline, camera.bounds + 0.5).astype(int)
                part = camera.window(window - 0.5, right - left, bottom - top)
                rgb[top:bottom, left:right] = over(
                    renderer.draw([drawable], view, part, (0.1, 40)), rgb[top:bottom, left:right]
                )
                frames.append(eyeline.Frame(filmed(rgb, rng), camera, index, float(time_s)))
                head_px = view.ball_in_picture(moment.head_centre, actor.figure.body.head_size, camera)[2]
                directions = view.rotation @ moment.gaze, view.rotation @ moment.head_rotation[:, 2]
                truths.append(Truth(*directions, view.see(moment.pupils).mean(axis=0), head_px, moment.openness))
        return frames, truths


def filmed(rgb, rng):
    rgb = (rgb + NOISE * rng.standard_normal((*rgb.shape[:2], 1), np.float32)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", rgb, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1], cv2.IMREAD_COLOR)


def viewpoint(actor, camera, head_px, azimuth_deg=0, elevation_deg=0, time_s=0):
    """Return the view in which the head has this size, with as much of the body below it as fits."""
    head, size = actor.at(time_s).head_centre, actor.figure.body.head_size
    distance_m = camera.fy * size / head_px
    position = head + turn(azimuth_deg, elevation_deg)[:, 2] * distance_m
    position[1] = max(position[1], 0.1)
    spare_m = max(camera.height / 2 / head_px - 1.2, 0) * size
    return Viewpoint.looking(position, head - (0, min(spare_m, 0.6), 0))
