"""A scene drawn over a frame and from above, so that a mistake in it shows."""

from itertools import cycle

import cv2
import numpy as np

from eyeline.attention import shapes
from eyeline.attention.scene import Scene
from eyeline.display.drawing import INK, PAPER, SHIFT, Colour, fixed, label, paste
from eyeline.display.overlay import AWAY, TOWARDS, draw_overlay
from eyeline.display.report import outline
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Image, Pixels, Points
from eyeline.geometry.camera import project, unproject
from eyeline.records import Result
from eyeline.structures.targets import Target

COLOURS: tuple[Colour, ...] = ((70, 230, 120), (255, 110, 210), (150, 170, 255), (255, 130, 90), (230, 230, 90))
EDGES = [(side + corner, side + (corner + 1) % 4) for side in (0, 4) for corner in range(4)] + [
    (n, n + 4) for n in range(4)
]
HEIGHT_PX, MARGIN_M, NEAREST_M = 720, 0.6, 0.05
GRID = (52, 56, 66)


def draw_scene(result: Result, scene: Scene) -> Image:
    picture = draw_overlay(result)
    scale = HEIGHT_PX / len(picture)
    picture = cv2.resize(picture, (round(picture.shape[1] * scale), HEIGHT_PX), interpolation=cv2.INTER_AREA)
    for target, colour in zip(scene.targets, cycle(COLOURS)):
        _draw_in_picture(picture, result, _at_start(target, scene), colour)
    return np.hstack([picture, _from_above(result, scene)])


def _at_start(target: Target, scene: Scene) -> Target:
    path = scene.paths.get(target.name)
    return target if path is None else target.model_copy(update={"centre": path[0, 1:].tolist()})


def _draw_in_picture(picture: Image, result: Result, target: Target, colour: Colour) -> None:
    """Edges are drawn in short pieces, as part of one may lie behind the camera. A dot marks the top left corner."""
    camera = result.frame.camera.window(result.frame.camera.bounds, *picture.shape[1::-1])
    corners = shapes.corners_of(target)
    starts, ends = corners[np.transpose(EDGES)]
    points: Points = np.linspace(starts, ends, 40, axis=1)
    pixels = project(np.dstack([points[..., :2], points[..., 2].clip(NEAREST_M)]), camera).clip(-1e4, 1e4)
    seen = (points[..., 2] > NEAREST_M) & boxes.contains(camera.bounds, pixels)
    for edge, shown in zip(pixels, seen, strict=True):
        cv2.polylines(picture, [fixed(edge[shown])], False, colour, 2, cv2.LINE_AA, SHIFT)
    if seen[0, 0] and target.kind != "box":
        radius = max(target.radius * camera.fx / corners[0, 2], 5)
        cv2.circle(picture, fixed(pixels[0, 0]).tolist(), round(radius) << SHIFT, colour, 3, cv2.LINE_AA, SHIFT)
    if seen.any():
        _name(picture, target.name, np.array([pixels[seen][:, 0].mean(), pixels[seen][:, 1].max()]), colour)


def _from_above(result: Result, scene: Scene) -> Image:
    camera = result.frame.camera
    outlines = [outline(target, scene) for target in scene.targets]
    eyes = [scene.from_above(person.origin) for person in result.people]
    extent = boxes.enclosing(np.vstack([scene.from_above(scene.cameras), *outlines, *eyes]))
    side_m = boxes.size(extent).max() + 2 * MARGIN_M
    plan = np.full((HEIGHT_PX, HEIGHT_PX, 3), INK, np.uint8)

    def placed(points: Pixels) -> Pixels:
        return ((points - boxes.centre(extent)) * (1, -1) / side_m + 0.5) * HEIGHT_PX

    def stroke(points: Pixels, colour: Colour, width: int, closed: bool = False) -> None:
        cv2.polylines(
            plan, [fixed(placed(np.vstack([points, points[-1:]])))], closed, colour, width, cv2.LINE_AA, SHIFT
        )

    step_m = next((step for step in (0.1, 0.5, 1, 5) if side_m / step < 16), 25)
    for at in np.arange(-20, 21)[:, None] * step_m + np.round(boxes.centre(extent) / step_m) * step_m:
        for along in np.eye(2) * 21 * step_m:
            stroke(np.stack([at - along - along, at + along + along]), GRID, 1)
    lens = scene.from_above(scene.cameras[0])
    for ray in unproject(np.array([[0, camera.cy], [camera.width, camera.cy]]), camera):
        stroke(np.stack([lens, lens + side_m * scene.from_above(ray)]), (120, 126, 138), 1)
    stroke(lens[None], PAPER, 12)
    _name(plan, "camera", placed(lens), PAPER)
    for target, points, colour in zip(scene.targets, outlines, cycle(COLOURS)):
        stroke(points, colour, 3 if len(points) > 1 else 12, target.name not in scene.paths)
        if target.kind == "screen":  # the side that it shows
            stroke(
                scene.from_above(target.centre - np.outer(np.array([0, 0.04 * side_m]), np.array(target.axes[2]))),
                colour,
                2,
            )
        _name(plan, target.name, np.array([placed(points)[:, 0].mean(), placed(points)[:, 1].max()]), colour)
    for person, place in zip(result.people, eyes, strict=True):
        colour = TOWARDS if person.gaze @ person.origin < 0 else AWAY
        stroke(np.stack([place, place + 0.1 * side_m * scene.from_above(person.gaze)]), colour, 2)
        stroke(place[None], colour, 14)
        _name(plan, person.name or str(person.track), placed(place), PAPER)
    paste(plan, label(f"from above; a square is {step_m:g} m", 15, PAPER), 6, HEIGHT_PX - 28)
    return plan


def _name(canvas: Image, text: str, below: Pixels, colour: Colour) -> None:
    tag = label(text, 15, colour)
    paste(canvas, tag, below[0] - tag.shape[1] / 2, below[1] + 10)
