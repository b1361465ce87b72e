"""A room to put people in: a floor, walls, panels and furniture."""

import numpy as np

from eyeline.geometry.arrays import Floats, Points
from eyeline.simulation.appearance import dye
from eyeline.simulation.meshes import sheet
from eyeline.simulation.parts import Material, Part, Shading
from eyeline.simulation.rotations import turn

HALF_WIDTH_M, WALL_HEIGHT_M = 7.0, 5.0
WOOD = np.array([0.36, 0.22, 0.11])


def room(back_m: float, rng: np.random.Generator) -> list[Part]:
    """Return a floor from z = 8 back to `back_m`, and three walls."""
    length_m = 8 - back_m
    wall = rng.uniform(0.45, 0.7) * rng.uniform(0.85, 1, 3)
    parts = block(
        (0, -0.1, back_m + length_m / 2),
        (2 * HALF_WIDTH_M, 0.1, length_m),
        rng.uniform(0.2, 0.35) * np.array([1, 0.93, 0.85]),
        24,
    )
    parts += block((0, 0, back_m), (2 * HALF_WIDTH_M, WALL_HEIGHT_M, 0.1), wall)
    for side in (-1, 1):
        parts += block((side * HALF_WIDTH_M, 0, back_m + length_m / 2), (0.1, WALL_HEIGHT_M, length_m), wall)
    for x in np.arange(1 - HALF_WIDTH_M, HALF_WIDTH_M, 1.7):
        if rng.random() < 0.6:
            parts += block(
                (x, rng.uniform(1.1, 1.4), back_m + 0.06),
                (*rng.uniform(0.5, 1.1, 2), 0.04),
                dye(rng) + 0.05,
                3,
            )
        if rng.random() < 0.4:
            parts += block((x, 0, back_m + 0.3), (1.2, rng.uniform(0.5, 0.9), 0.5), WOOD * rng.uniform(0.5, 1.5))
    return parts


def chair(hips: Points, heading_deg: float) -> list[Part]:
    seat_m, place = hips[1] - 0.13, hips * (1, 0, 1)
    blocks = [((0, 0, 0), (0.36, seat_m, 0.36)), ((0, seat_m, -0.24), (0.4, 0.42, 0.04))]
    return [part for base, size in blocks for part in block(base, size, np.full(3, 0.04), 0, place, heading_deg)]


def desk(hips: Points, heading_deg: float) -> list[Part]:
    top_m = hips[1] + 0.14
    blocks = [
        ((0, top_m, 0.62), (1.3, 0.035, 0.65), WOOD),
        ((0, 0, 0.88), (1.24, top_m, 0.03), WOOD * 0.7),
    ]
    place = hips * (1, 0, 1)
    return [part for base, size, colour in blocks for part in block(base, size, colour, 0, place, heading_deg)]


def block(
    base: tuple[float, ...],
    size: tuple[float, ...],
    colour: Floats,
    tiles: int = 0,
    place: Points | float = 0.0,
    heading_deg: float = 0.0,
) -> list[Part]:
    """Return the faces of a box that stands on `base`, then is turned and moved to `place`."""
    material = Material(Shading.PLAIN, accent=np.array([tiles, 0.3 * bool(tiles), 0]))
    square = np.array([[[-1, -1, 1], [-1, 1, 1]], [[1, -1, 1], [1, 1, 1]]]) / 2
    parts = []
    for yaw, pitch in ((0, 0), (90, 0), (180, 0), (270, 0), (0, 90)):
        corners = (square @ turn(yaw, pitch).T + (0, 0.5, 0)) * size + base
        mesh = sheet(corners @ turn(heading_deg).T + place)
        parts.append(Part(mesh, material, mesh.vertices, np.append(colour, 1), np.ones(1)))
    return parts
