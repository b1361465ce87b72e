"""Viola and Jones's cascade on any part of a picture, at any tilt, and the eyes by anatomical proportions."""

import math
from dataclasses import dataclass
from itertools import chain, repeat
from pathlib import Path

import cv2
import numpy as np

from eyeline.eyes.descent import find_pupils
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Image, Pixels
from eyeline.geometry.warp import transform, warp_grey

ALPHA, BETA = 0.315, 0.39
"""Eq. 4's offsets from the face box's side and top to an eye, in box sides."""
SPAN = 1 - 2 * ALPHA
SCALE_STEP, SURE_VOTES = 1.1, 15
COARSE_PX, FINE_PX = 24, 49
"""The smallest face sought is resized to one of these. Below twice its own 24 px, OpenCV tries every other pixel."""
CONFIRMED_SPANS, CONFIRMED_REGION = (0.85, 1.2), 1.45


@dataclass(frozen=True)
class Hit:
    pupils: Pixels
    """The left and the right one."""
    votes: int

    @property
    def span_px(self) -> float:
        return math.dist(*self.pupils)

    @property
    def box(self) -> Boxes:
        """The cascade's square, centred on the face whatever its tilt."""
        left, right = self.pupils
        down = (left - right)[::-1] * (-1, 1) * (0.5 - BETA) / SPAN
        return boxes.around((left + right) / 2 + down, self.span_px / SPAN)

    def overlaps(self, other: Hit) -> bool:
        return bool(boxes.share_inside(self.box, other.box) + boxes.share_inside(other.box, self.box) >= 0.8)


def eyes_by_proportion(box: Boxes) -> Pixels:
    """Eqs. 4 and 5, in pixels. The person's left eye is on the picture's right."""
    return box[:2] + boxes.size(box) * np.array([[1 - ALPHA, BETA], [ALPHA, BETA]])


class Cascade:
    def __init__(self) -> None:
        # On Windows, OpenCV cannot open a path with characters outside the ANSI code page, so Python reads the file.
        xml = (Path(cv2.__file__).parent / "data/haarcascade_frontalface_default.xml").read_text(encoding="utf-8")
        storage = cv2.FileStorage(xml, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
        self._classifier = cv2.CascadeClassifier()
        self._classifier.read(storage.getFirstTopLevelNode())

    def search(self, rgb: Image, region: Boxes, spans_px: tuple[float, float]) -> list[Hit]:
        """Return the faces in `region` whose pupils are about this far apart.

        A first pass takes any window that the cascade accepts, and a second counts the votes round it.
        """
        hits: list[Hit] = []
        for rough in self._scan(rgb, region, spans_px, 0.0, COARSE_PX, 0):
            if not any(hit.votes >= SURE_VOTES and hit.overlaps(rough) for hit in hits):
                hits.append(self.confirm(rgb, rough.pupils))
        return hits

    def confirm(self, rgb: Image, guess: Pixels) -> Hit:
        """Find the pupils and count the votes there: centred and level, a face gains and a chance pattern loses."""
        pupils = find_pupils(rgb, guess)
        rough, (across, down) = Hit(pupils, 0), pupils[0] - pupils[1]
        region = boxes.around(boxes.centre(rough.box), CONFIRMED_REGION * boxes.size(rough.box))
        spans_px = CONFIRMED_SPANS[0] * rough.span_px, CONFIRMED_SPANS[1] * rough.span_px
        hits = self._scan(rgb, region, spans_px, math.atan2(down, across), FINE_PX, 1)
        return Hit(pupils, max((hit.votes for hit in hits), default=0))

    def _scan(
        self, rgb: Image, region: Boxes, spans_px: tuple[float, float], roll_rad: float, face_px: int, neighbours: int
    ) -> list[Hit]:
        step = spans_px[0] / SPAN / face_px
        width, height = np.maximum(boxes.size(region) / step, 1).astype(int).tolist()
        cos, sin = math.cos(roll_rad) * step, math.sin(roll_rad) * step
        mapping = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
        mapping[:2, 2] = boxes.centre(region) - mapping[:2, :2] @ (width - 1, height - 1) / 2
        # Unequalised, a dark face before a bright wall has too little contrast for the cascade.
        grey = cv2.equalizeHist(warp_grey(rgb, mapping, width, height))
        sizes = (face_px,) * 2, (math.ceil(face_px * spans_px[1] / spans_px[0]),) * 2
        found, votes = self._classifier.detectMultiScale2(grey, SCALE_STEP, neighbours, 0, *sizes)
        return [
            Hit(transform(mapping, eyes_by_proportion(np.array([u, v, u + side, v + side]) - 0.5)), int(count))
            for (u, v, side, _), count in zip(found, chain(votes, repeat(1)), strict=False)
        ]
