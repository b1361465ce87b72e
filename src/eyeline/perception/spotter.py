"""MediaPipe's small detectors of faces and of palms, which share one layout."""

from dataclasses import dataclass

import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Pixels, expit
from eyeline.geometry.planar import Picture
from eyeline.geometry.warp import square_map, transform, warp
from eyeline.inference import registry
from eyeline.inference.engine import Engine, Graph

LEAST_SCORE = 0.45
ANCHORS_BY_STRIDE = {8: 2, 16: 6}


@dataclass(frozen=True)
class Spot:
    centre: Pixels
    side: float
    points: Pixels
    """For a face, the right and the left eye come first."""


class Spotter:
    def __init__(self, engine: Engine, model: registry.Pretrained, input_px: int, black: float) -> None:
        """The model takes colours from `black` to 1."""
        self._network, self._input_px = engine.single.load(Graph.pretrained(model, black=black)), input_px
        self._anchors = np.vstack(
            [
                np.mgrid[stride / 2 : input_px : stride, stride / 2 : input_px : stride]
                .T.reshape(-1, 2)
                .repeat(count, axis=0)
                for stride, count in ANCHORS_BY_STRIDE.items()
            ]
        )

    def __call__(self, rgb: Picture, searched: Boxes, allowed: Boxes) -> Spot | None:
        """Return the clearest find in `searched` whose centre is in `allowed`."""
        mapping = square_map(boxes.centre(searched), float(boxes.size(searched).max()), 0, self._input_px)
        crop = warp(rgb, mapping, self._input_px, self._input_px)
        offsets, logits = self._network(crop[None])
        offsets = offsets.reshape(len(self._anchors), -1, 2)
        centres = transform(mapping, offsets[:, 0] + self._anchors - 0.5)
        scores = expit(logits.ravel()) * boxes.contains(allowed, centres)
        best = int(scores.argmax())
        if scores[best] < LEAST_SCORE:
            return None
        points = transform(mapping, offsets[best, 2:] + self._anchors[best] - 0.5)
        return Spot(centres[best], offsets[best, 1].max() * mapping[0, 0], points)
