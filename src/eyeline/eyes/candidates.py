"""Where depth says that a head can be, so that the cascade searches nowhere else."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from eyeline.geometry.arrays import Boxes, Flags, Floats
from eyeline.geometry.camera import Camera

COLUMNS = 128
RANGE_M = (0.15, 6.0)
STANDOFF_M, NOISE_PER_M2 = 0.07, 0.01
"""How far a head must stand before what is round it; a car's headrest is about twice that."""
CLEAR = np.array([[-0.16, 0], [0.16, 0], [0, -0.19]])
"""Metres across and down from the middle of a face to points that miss its head: either side, and above."""
SOLID = np.array([[-0.035, 0], [0.035, 0], [0, -0.05], [0, 0.05]])
"""Points that are still on the face."""
FACE_DEPTH_M, DEPTH_STEP = 0.15, 1.2
"""Regions are split where the distance, and so the size to search, changes by this factor."""
LEAST_SIDE_M, REACH_M = 0.05, 0.11


@dataclass(frozen=True)
class Candidate:
    region: Boxes
    z_m: float
    stands_free: bool
    """On both sides and above, as few things but heads do."""


def find_candidates(depth: Floats, camera: Camera) -> list[Candidate]:
    """Return the regions round things that are as wide as a face, and stand free above and to one side or both."""
    columns = min(COLUMNS, depth.shape[1])
    cell_px, rows = camera.width / columns, max(round(columns * camera.height / camera.width), 1)
    sampled = cv2.resize(depth, (columns, rows), interpolation=cv2.INTER_NEAREST_EXACT)
    coarse: Floats = np.where(sampled > 0, sampled, np.float32(1e3))
    coarse = np.where(coarse < 1e3, coarse, cv2.erode(coarse, np.ones((3, 3), np.uint8)))  # larger holes count as far
    steps = np.vstack([CLEAR, SOLID]) * (camera.fx, camera.fy) / cell_px
    v, u = np.mgrid[:rows, :columns].astype(np.float32)
    left, right, above, *solid = (
        cv2.remap(coarse, u + across / coarse, v + down / coarse, cv2.INTER_NEAREST, None, cv2.BORDER_REPLICATE)
        - coarse
        for across, down in steps.tolist()
    )
    standoff = STANDOFF_M + NOISE_PER_M2 * coarse**2
    is_solid = (np.abs(solid) < FACE_DEPTH_M).sum(axis=0) >= 3
    # What is nearer may be a hand, a neighbour or a car's roof. A slanting wall comes as near as it goes far.
    top_free = (np.abs(above) > standoff) | (v + steps[2, 1] / coarse < 0)
    possible = is_solid & top_free & (coarse > RANGE_M[0]) & (coarse < RANGE_M[1])
    both_sides = np.minimum(left, right) > standoff
    one_side = (np.maximum(left, right) > standoff) & ((np.abs(left + right) > standoff) | (np.abs(left) > 0.3))
    return [
        Candidate(region, z_m, stands_free)
        for stands_free, cells in ((True, both_sides), (False, one_side & ~both_sides))
        for region, z_m in _regions(possible & cells, coarse, cell_px, camera.fx)
    ]


def _regions(cells: Flags, coarse: Floats, cell_px: float, focal_px: float) -> Iterator[tuple[Boxes, float]]:
    while cells.any():
        layer = cells & (coarse < coarse[cells].min() * DEPTH_STEP + FACE_DEPTH_M)
        cells = cells & ~layer
        _, labels, stats, _ = cv2.connectedComponentsWithStats(layer.view(np.uint8))
        distances = np.bincount(labels[layer].astype(int), coarse[layer])[1:] / stats[1:, cv2.CC_STAT_AREA]
        for (left, top, width, height, area), z_m in zip(stats[1:].tolist(), distances.tolist(), strict=True):
            if area * cell_px**2 >= (LEAST_SIDE_M * focal_px / z_m) ** 2:
                reach = REACH_M * focal_px / z_m * np.array([-1, -1, 1, 1])
                yield np.array([left, top, left + width, top + height]) * cell_px + reach, z_m
