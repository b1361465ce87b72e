"""Person boxes, from DETR."""

import math
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import cv2
import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats, Image
from eyeline.geometry.planar import Picture, as_array, shrunk
from eyeline.geometry.warp import warp, window_map
from eyeline.inference import detr_graph
from eyeline.inference.calibration_images import sample_tiles
from eyeline.inference.engine import Engine
from eyeline.perception.reuse import Encoded, Features, encode
from eyeline.utils.memory import release_free_pages

PERSON = 1
INPUT_PIXELS = 608 * 448
"""Enough for a walker who is a tenth of the picture's height. Time grows in proportion."""
LEAST_INPUT_PIXELS = 288 * 224
LEAST_INPUT_ROWS = 384
"""People's size goes with a picture's height, so a very wide picture gets more pixels."""
LONGEST_INPUT_CELLS = 64
CROWD, HALF_OVERLAP = 20, 0.08
LEAST_SCORE, SURE_SCORE = 0.5, 0.99
DUPLICATE_IOU, DOUBTFUL_DUPLICATE_IOU = 0.7, 0.45
"""DETR is sure of two people who really overlap, and unsure of its second box round one."""
CLOSER_LOOK_PX, CLOSER_LOOK_MARGIN = 192, 1.8
NEAR_SHARE = 0.4
"""Of the picture's height. Features that are renewed in patches give such a person a worse box."""
LOOKS_PER_RELEASE = 4


class Look(NamedTuple):
    boxes: Boxes
    scores: Floats
    """From the best down."""
    encoded: Encoded | None
    """What the next look at this scene can take as `last`."""


class PersonDetector:
    def __init__(self, engine: Engine = Engine()) -> None:
        self._backbone = engine.load(detr_graph.backbone(_pictures))
        self._transformer = engine.load(detr_graph.transformer(partial(_features, engine)))

    def __call__(self, rgb: Picture, last: Encoded | None = None) -> Look:
        encoded = encode(_input_picture(rgb), self._encode, last)
        found, scores = self._search(rgb, encoded.features)
        kept: list[int] = []
        for index in np.argsort(-scores):
            limit = DUPLICATE_IOU if scores[index] >= SURE_SCORE else DOUBTFUL_DUPLICATE_IOU
            if (_overlap_of_tops(found[kept], found[index]) <= limit).all():
                kept.append(index)
        if encoded.reuses % LOOKS_PER_RELEASE == 0:
            release_free_pages()
        is_near = (boxes.size(found[kept])[:, 1] > NEAR_SHARE * rgb.shape[0]).any()
        return Look(found[kept], scores[kept], None if is_near else encoded)

    def stands_a_closer_look(self, rgb: Picture, box: Boxes) -> bool:
        """Check a small box on an enlarged crop. From afar, DETR takes traffic cones for people."""
        side = boxes.size(box).max() * CLOSER_LOOK_MARGIN
        if side * _input_scale(rgb) > CLOSER_LOOK_PX:
            return True
        mapping = window_map(boxes.around(boxes.centre(box), side), CLOSER_LOOK_PX, CLOSER_LOOK_PX)
        found, _ = self._decode(self._encode(warp(rgb, mapping, CLOSER_LOOK_PX, CLOSER_LOOK_PX)))
        return bool((boxes.iou(found, boxes.around(np.full(2, 0.5), boxes.size(box) / side)) > 0.25).any())

    def _search(self, rgb: Picture, features: Features) -> tuple[Boxes, Floats]:
        """DETR has 100 answers to give and blurs a crowd well before that, so a crowd is searched in halves."""
        sides, (found, scores) = np.array(rgb.shape[1::-1]), self._decode(features)
        found = found * np.tile(sides, 2) - 0.5
        if len(found) < CROWD or _input_scale(rgb) >= 1:
            return found, scores
        axis = int(sides.argmax())
        middle, overlap = sides[axis] // 2, round(sides[axis] * HALF_OVERLAP)
        too_large = boxes.size(found)[:, axis] > 2 * overlap
        parts = [(found[too_large], scores[too_large])]
        for start, stop in ((0, middle + overlap), (middle - overlap, sides[axis])):
            half = as_array(rgb)[start:stop] if axis else as_array(rgb)[:, start:stop]
            found, scores = self._search(half, self._encode(_input_picture(half)))
            found[:, axis::2] += start
            # Each half answers for its own side, and a little beyond: duplicates are removed later.
            own = (boxes.centre(found)[:, axis] - middle) * (-1 if start else 1) < 0.2 * overlap
            parts.append((found[own], scores[own]))
        return np.concatenate([part[0] for part in parts]), np.concatenate([part[1] for part in parts])

    def _decode(self, features: Features) -> tuple[Boxes, Floats]:
        """Return boxes as shares of the picture's size, and their scores."""
        odds, places = (output[0].astype(float) for output in self._transformer(*detr_graph.tokens(features)))
        found = boxes.around(places[:, :2], places[:, 2:]).clip(0, 1)
        wanted = (odds[:, PERSON] >= LEAST_SCORE) & (boxes.area(found) > 0)
        return found[wanted], odds[wanted, PERSON]

    def _encode(self, picture: Image) -> Features:
        return self._backbone(picture[None])[0][0]


def _pictures() -> Iterator[tuple[Image]]:
    return ((picture[None],) for picture in sample_tiles("scenes", 384, 256))


def _features(engine: Engine) -> Iterator[tuple[Features, Floats]]:
    backbone = engine.load(detr_graph.backbone(_pictures))
    return (detr_graph.tokens(backbone(*each)[0][0]) for each in _pictures())


def _input_picture(rgb: Picture) -> Image:
    """It keeps its aspect: padding it would move the boxes."""
    sides, scale = np.array(rgb.shape[1::-1]), _input_scale(rgb)
    size = (
        np.clip(np.round(sides * scale / detr_graph.STRIDE_PX), 2, LONGEST_INPUT_CELLS).astype(int)
        * detr_graph.STRIDE_PX
    )
    halved = shrunk(rgb, 2 ** max(int(-math.log2(scale)), 0))
    shrinks = size[0] < 0.7 * halved.shape[1]
    return cv2.resize(halved, size.tolist(), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR)


def _input_scale(rgb: Picture) -> float:
    height, width = rgb.shape[:2]
    by_area = math.sqrt(np.clip(height * width, LEAST_INPUT_PIXELS, INPUT_PIXELS) / (height * width))
    return max(by_area, min(LEAST_INPUT_ROWS / height, LONGEST_INPUT_CELLS * detr_graph.STRIDE_PX / width, 1))


def _overlap_of_tops(others: Boxes, box: Boxes) -> Floats:
    """Return the IoU above the higher bottom: two boxes of one person differ most in how much leg they hold."""
    pairs = np.stack(np.broadcast_arrays(others, box))
    pairs[..., 3] = pairs[..., 3].min(axis=0)
    return boxes.iou(*pairs)
