"""Drawing gaze over a frame. Towards the camera is amber and solid; away from it is cyan and dashed."""

import cv2
import numpy as np

from eyeline.attention.hits import head_name
from eyeline.display.drawing import INK, PAPER, SHIFT, Colour, fixed, label, paste
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Image, Pixels, Points
from eyeline.geometry.camera import Camera, project
from eyeline.geometry.directions import normalise
from eyeline.geometry.planar import as_new_array
from eyeline.records import Person, Result

TOWARDS, AWAY = (255, 190, 30), (60, 220, 255)
ARROW_M, SHORTEST_ARROW, LONGEST_ARROW = 0.5, 0.06, 0.25
"""The arrow's length in the world, and its limits side-on as shares of the picture's height."""
CONE_SHARE, CONE_OPACITY = 0.55, 0.16
"""A cone as long as its arrow would hide the face."""
ANGLES = np.linspace(0, 2 * np.pi, 40, endpoint=False)
CIRCLE = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


def draw_overlay(result: Result) -> Image:
    canvas, camera = as_new_array(result.frame.picture), result.frame.camera
    unit = max(min(camera.width, camera.height) / 480, 0.75)
    people = sorted(result.people, key=lambda person: -person.origin[2])
    names = {head_name(person.track): person.name or str(person.track) for person in people}
    gazing = [person for person in people if person.cue]
    for person in gazing:
        _draw_cone(canvas, person, camera)
    for person in people:
        (_draw_arrow if person.cue else _draw_eyes)(canvas, person, camera, unit)
        text = (person.name or str(person.track)) + ("" if person.cue else f"  {person.origin[2]:.2f} m")
        text += f" > {names.get(person.target, person.target)}" if person.target else ""
        tag = label(text, round(12 * unit), PAPER)
        centre, top = project(person.origin, camera)[0], person.box[1]
        paste(canvas, tag, centre - tag.shape[1] / 2, top - tag.shape[0] - 2 * unit)
    left = 4 * unit
    for text, colour in (("towards camera", TOWARDS), ("away", AWAY)) if gazing else ():
        tag = label(text, round(10 * unit), colour)
        paste(canvas, tag, left, camera.height - tag.shape[0] - 4 * unit)
        left += tag.shape[1] + 3 * unit
    return canvas


def _looks_towards(person: Person) -> bool:
    return bool(person.gaze @ person.origin < 0)


def _arrow_m(person: Person, camera: Camera) -> float:
    picture_m = person.origin[2] * camera.height / camera.fy
    return min(np.clip(ARROW_M, SHORTEST_ARROW * picture_m, LONGEST_ARROW * picture_m), 0.5 * person.origin[2])


def _draw_cone(canvas: Image, person: Person, camera: Camera) -> None:
    rim = project(person.origin + _rim(person) * CONE_SHARE * _arrow_m(person, camera), camera)
    _tint(canvas, np.vstack([rim, project(person.origin, camera)]), rim, TOWARDS if _looks_towards(person) else AWAY)


def _draw_arrow(canvas: Image, person: Person, camera: Camera, unit: float) -> None:
    start, tip = project(np.stack([person.origin, person.origin + person.gaze * _arrow_m(person, camera)]), camera)
    towards = _looks_towards(person)
    colour = TOWARDS if towards else AWAY
    length_px = float(np.linalg.norm(tip - start))
    along, barb = normalise(tip - start), 8 * unit
    end_on = length_px < 1.3 * barb
    stops = np.linspace(
        start,
        tip if end_on else tip - along * barb,
        2 if towards else 2 * max(round(length_px / 9 / unit), 1),
    )
    strokes = list(fixed(stops).reshape(-1, 2, 2))
    across = np.array([-along[1], along[0]]) * barb * 0.5
    head = (
        tip + 4 * unit * CIRCLE if end_on else np.stack([tip, tip - along * barb + across, tip - along * barb - across])
    )
    for ink, width in ((INK, round(1.6 * unit) + 2), (colour, round(1.6 * unit))):
        cv2.polylines(canvas, strokes, False, ink, width, cv2.LINE_AA, SHIFT)
        cv2.polylines(canvas, [fixed(head)], True, ink, width, cv2.LINE_AA, SHIFT)
    if towards:
        cv2.fillConvexPoly(canvas, fixed(head), colour, cv2.LINE_AA, SHIFT)


def _draw_eyes(canvas: Image, person: Person, _: Camera, unit: float) -> None:
    """For a person without a gaze: the face's box, and a ring round each pupil."""
    radius = 0.06 * boxes.size(person.box)[0]
    shapes = [fixed(eye.pixel + radius * CIRCLE) for eye in (person.left_eye, person.right_eye) if eye]
    cv2.polylines(canvas, [*shapes, fixed(boxes.corners(person.box))], True, TOWARDS, round(unit), cv2.LINE_AA, SHIFT)


def _rim(person: Person) -> Points:
    """Return unit vectors round the cone's edge."""
    sideways = np.linalg.svd(person.gaze[None])[2][1:]
    half_angle = np.radians(min(person.cone_deg, 90))
    return np.cos(half_angle) * person.gaze + np.sin(half_angle) * CIRCLE @ sideways


def _tint(canvas: Image, cone: Pixels, rim: Pixels, colour: Colour) -> None:
    corner = np.maximum(cone.min(axis=0) - 2, 0).astype(int)
    right, bottom = np.maximum(cone.max(axis=0) + 3, 0).astype(int)
    region = canvas[corner[1] : bottom, corner[0] : right]
    if region.size:
        painted = region.copy()
        cv2.fillConvexPoly(painted, cv2.convexHull(fixed(cone - corner)), colour, cv2.LINE_AA, SHIFT)
        painted = cv2.addWeighted(painted, 2 * CONE_OPACITY, region, 1 - 2 * CONE_OPACITY, 0)
        cv2.polylines(painted, [fixed(rim - corner)], True, colour, 1, cv2.LINE_AA, SHIFT)
        region[:] = cv2.addWeighted(painted, 0.5, region, 0.5, 0)
