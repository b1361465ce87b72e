"""One face's box and mesh, from MediaPipe's models."""

import math

import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats, Pixels, expit
from eyeline.geometry.directions import normalise
from eyeline.geometry.face import (
    CHIN,
    FOREHEAD,
    LEFT_CHEEK,
    OUTER,
    RIGHT_CHEEK,
)
from eyeline.geometry.planar import Picture
from eyeline.geometry.warp import square_map, transform, warp
from eyeline.inference import registry
from eyeline.inference.engine import Engine, Graph
from eyeline.perception.spotter import Spotter
from eyeline.records import Face

BOX_INPUT_PX, MESH_INPUT_PX = 128, 192
MESH_MARGIN = 1.5
LEAST_MESH_SCORE = 0.5
LEAST_HEAD_PX = 36
"""Below this the mesh is a guess."""
SEARCH_SIDE = 2.4
"""In head sizes: how far round a head its face is looked for."""
OUTLINE = [10, 152, 454, 234, 168, 1]
EYES = [[263, 362, 386, 374], [33, 133, 159, 145]]
HEAD_PER_FACE, CENTRE_ABOVE_CHEEKS = 1.48, 0.095
"""The head's size over the face's, and its centre's height in head sizes; fitted on renders."""


def head_of(face: Face) -> Floats:
    """Return the head's centre and size."""
    outline = face.outline
    across, upwards = outline[LEFT_CHEEK] - outline[RIGHT_CHEEK], outline[FOREHEAD] - outline[CHIN]
    size = HEAD_PER_FACE * math.sqrt(math.hypot(*upwards) * math.hypot(*across))
    up = normalise(upwards - across * (upwards @ across) / (across @ across))
    u, v, _ = (outline[LEFT_CHEEK] + outline[RIGHT_CHEEK]) / 2 + up * CENTRE_ABOVE_CHEEKS * size
    return np.array([u, v, size])


class FaceFinder:
    def __init__(self, engine: Engine = Engine()) -> None:
        self._spot = Spotter(engine, registry.FACE_BOX, BOX_INPUT_PX, black=-1)
        self._mesh = engine.single.load(Graph.pretrained(registry.FACE_MESH))

    def at_head(self, rgb: Picture, head: Floats) -> Face | None:
        """Return the face of the head with about this centre and size."""
        if head[2] < LEAST_HEAD_PX:
            return None
        return self.within(rgb, boxes.around(head[:2], SEARCH_SIDE * head[2]), boxes.around(head[:2], 1.3 * head[2]))

    def within(self, rgb: Picture, searched: Boxes, allowed: Boxes) -> Face | None:
        """Return the clearest face in `searched` whose centre is in `allowed`."""
        spot = self._spot(rgb, searched, allowed)
        rough = spot and self._landmarks(rgb, spot.centre, spot.side, spot.points[1] - spot.points[0])
        return self.follow(rgb, rough) if rough else None

    def follow(self, rgb: Picture, last: Face) -> Face | None:
        """Return the face that is about where `last` is."""
        across = last.eyes[0, OUTER, :2] - last.eyes[1, OUTER, :2]
        level = np.array([across, [-across[1], across[0]]]) / np.linalg.norm(across)
        box = boxes.enclosing(last.outline[:, :2] @ level.T)
        return self._landmarks(rgb, boxes.centre(box) @ level, float(boxes.size(box).max()), across)

    def _landmarks(self, rgb: Picture, centre: Pixels, side: float, across: Pixels) -> Face | None:
        side *= MESH_MARGIN
        mapping = square_map(centre, side, math.atan2(across[1], across[0]), MESH_INPUT_PX)
        points, logit = self._mesh(warp(rgb, mapping, MESH_INPUT_PX, MESH_INPUT_PX)[None])
        if expit(logit.item()) < LEAST_MESH_SCORE:
            return None
        points = points.reshape(-1, 3)[[*OUTLINE, *EYES[0], *EYES[1]]]
        points = np.column_stack([transform(mapping, points[:, :2] - 0.5), points[:, 2] * side / MESH_INPUT_PX])
        eyes = points[len(OUTLINE) :].reshape(2, -1, 3)
        eyes = np.concatenate([eyes, eyes.mean(axis=1, keepdims=True)], axis=1)
        return Face(points[: len(OUTLINE)], eyes, has_irises=False)
