"""The depth camera paper's set-up, rendered: three users before a screen, in a cluttered room with face posters."""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
from studio import SEED, Script, filmed, viewpoint

import eyeline
from eyeline.datasets.compositing import over
from eyeline.simulation import room
from eyeline.simulation.actor import Actor
from eyeline.simulation.appearance import dye, pick
from eyeline.simulation.lighting import random_lighting
from eyeline.simulation.meshes import sheet
from eyeline.simulation.movement import Movement
from eyeline.simulation.parts import Material, Model, Part, Shading
from eyeline.simulation.renderer import Viewpoint
from eyeline.simulation.rotations import Wobble, bearing

CAMERA, DEPTH_SIZE, FPS = eyeline.Camera.from_fov(60, 1280, 960), (640, 480), 30
VIEW = Viewpoint.looking(np.array([0, 1.5, 0]), np.array([0, 1.5, -1]))
BACK_M, DEPTH_RANGE_M = -4.6, (0.3, 12)
NOISE_AT_1_M, HOLE_SHARE = 0.0025, 0.03
"""A stereo camera's noise grows with the square of the distance: 10 mm at 2 m."""


class Watching(Script):
    """Looks about a screen beside the camera, with a head that wanders and tilts, and blinks."""

    def __init__(self, rng):
        self._head, self._eyes, blink_s = Wobble(rng, 3, 0.3), Wobble(rng, 2, 0.7), rng.uniform(0, 3.5)
        self.blink = lambda time_s: float(abs(time_s - blink_s) < 0.08)

    def head_deg(self, posture, eyes):
        return np.append(0.8 * bearing(VIEW.position - eyes), 0) + self._head(posture.time_s) * (7, 4, 7)

    def gaze(self, posture, eyes):
        return np.append(bearing(VIEW.position - eyes) + self._eyes(posture.time_s) * 5, 2)


def measured_depth(depth, rng, size=DEPTH_SIZE):
    """Return a stereo camera's view of true depth: blotchy noise, holes in patches and beside edges, millimetres."""
    depth = cv2.resize(depth, size, interpolation=cv2.INTER_NEAREST_EXACT)
    noise, patches = (cv2.GaussianBlur(rng.standard_normal(depth.shape, np.float32), (0, 0), 2) for _ in range(2))
    shadow = cv2.dilate((np.diff(depth, axis=1, append=0) < -0.3).view(np.uint8), np.ones((1, 7)), anchor=(0, 0)) > 0
    holes = shadow | (patches > np.quantile(patches[::4, ::4], 1 - HOLE_SHARE))
    return np.where(holes, 0, (depth + noise / noise.std() * NOISE_AT_1_M * depth**2).round(3)).astype(np.float32)


class Kiosk:
    """One room and its three users: adults with nothing over the face but glasses or hair."""

    def __init__(self, studio, number):
        self._studio, self._rng = studio, np.random.default_rng([SEED + 2, number])
        rng, renderer = self._rng, studio.renderer
        self.figures = [studio.sitter(rng, Script(), rng.uniform(18, 70)).figure for _ in range(3)]
        self._lighting = random_lighting(pick(rng, studio.assets.panoramas), np.array([0, 0, 1.0]), rng)
        with tempfile.TemporaryDirectory() as scratch:
            scenery = Model(room.room(BACK_M, rng) + self._clutter() + self._posters(Path(scratch)))
            with renderer.load(scenery) as drawable:
                drawable.move(scenery.pose(np.eye(4)[None, :3]))
                renderer.light(self._lighting, [], np.zeros(3), 5)
                self._room = renderer.draw([drawable], VIEW, CAMERA, DEPTH_RANGE_M)[..., :3].copy()
        self._room_depth = renderer.depth(CAMERA)

    def clip(self, distances_m, frames):
        """Return frames, and for each the users' left and right pupils in metres."""
        rng, renderer, actors = self._rng, self._studio.renderer, []
        for figure, side, distance_m in zip(self.figures, rng.permutation([-1, 0, 1]), distances_m, strict=True):
            spot = side * min(0.36 * distance_m, 0.9) + rng.normal(0, 0.015), -distance_m - 0.1
            movement = Movement(self._studio.assets, figure.body, "stand", rng, spot)
            movement.arms = ("hanging", "hanging")
            actors.append(Actor(figure, movement, frames / FPS, rng))
            actors[-1].attention = Watching(rng)
        pictures, truths = [], []
        with ExitStack() as stack:
            drawables = [stack.enter_context(renderer.load(figure.model)) for figure in self.figures]
            for index in range(frames):
                moments = [actor.at(index / FPS) for actor in actors]
                for drawable, moment in zip(drawables, moments, strict=True):
                    drawable.move(moment.vertices, moment.eye_frames)
                renderer.light(self._lighting, [], np.zeros(3), 5)
                rgb = over(renderer.draw(drawables, VIEW, CAMERA, DEPTH_RANGE_M, 1.5), self._room)
                depth = renderer.depth(CAMERA)
                depth = measured_depth(np.where(depth > 0, depth, self._room_depth), rng)
                pictures.append(eyeline.Frame(filmed(rgb, rng), CAMERA, index, index / FPS, depth=depth))
                truths.append(np.array([VIEW.see(moment.pupils) for moment in moments]))
        return pictures, truths

    def _clutter(self):
        rng, parts = self._rng, []
        for _ in range(40):
            base = rng.uniform((-2.8, 0, BACK_M + 0.2), (2.8, 1.1, BACK_M + 0.7))
            parts += room.block(tuple(base), tuple(rng.uniform(0.1, 0.5, 3)), dye(rng) + 0.03, int(rng.integers(8)))
        return parts

    def _posters(self, folder):
        """Four on the wall, from life size to three times that."""
        rng, parts, camera = self._rng, [], eyeline.Camera.from_fov(25, 256, 256)
        for number, x in enumerate(np.array([-2, -0.7, 0.7, 2]) + rng.normal(0, 0.1, 4)):
            model = self._studio.sitter(rng, Script())
            (frame,), _ = self._studio.film(model, [0], camera, [viewpoint(model, camera, 170)], rng)
            PIL.Image.fromarray(frame.rgb).save(texture := folder / f"{number}.png")
            side = 0.34 * (1, 1.3, 2, 3)[number]
            mesh = sheet(
                np.array([[[-1, -1, 0], [1, -1, 0]], [[-1, 1, 0], [1, 1, 0]]]) * side / 2 + (x, 2.5, BACK_M + 0.1)
            )
            parts.append(Part(mesh, Material(Shading.CLOTH, texture), mesh.vertices, np.zeros(4), np.ones(1)))
        return parts
