"""Pictures of the truth beside the prediction, as in the UAGE paper's Fig. 3."""

from collections.abc import Sequence

import cv2
import numpy as np

from eyeline.datasets.clips import Example
from eyeline.display.drawing import INK, PAPER, SHIFT, Colour, fixed, label, paste
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Directions, Image, Pixels
from eyeline.geometry.camera import unproject
from eyeline.geometry.directions import aim, angle_deg, to_virtual
from eyeline.geometry.warp import transform, window_map

TRUTH, PREDICTION = (70, 230, 120), (255, 80, 200)
TILE_PX, COLUMNS, GAP_PX, LEGEND_PX = (210, 280), 6, 6, 30
ARROW_PX, DIAL_PX = 70, 26


def draw_gallery(rows: Sequence[tuple[Example, Directions, Directions]]) -> Image:
    """Each row is an example, its true gaze and the predicted one."""
    width, height = np.add(TILE_PX, GAP_PX)
    sheet = np.full((-(-len(rows) // COLUMNS) * height + LEGEND_PX, COLUMNS * width + GAP_PX, 3), PAPER, np.uint8)
    for number, row in enumerate(rows):
        top, left = LEGEND_PX + number // COLUMNS * height, GAP_PX + number % COLUMNS * width
        sheet[top : top + TILE_PX[1], left : left + TILE_PX[0]] = _tile(*row)
    left = GAP_PX
    for text, colour in (("truth", TRUTH), ("prediction", PREDICTION), ("dial: from above, camera below", PAPER)):
        paste(sheet, tag := label(text, 14, colour), left, 5)
        left += tag.shape[1] + GAP_PX
    return sheet


def _tile(example: Example, truth: Directions, prediction: Directions) -> Image:
    sighting = example.sighting
    shown = boxes.enclosing(
        np.concatenate([sighting.box, boxes.around(sighting.head[:2], 2 * sighting.head[2])]).reshape(4, 2)
    )
    mapping = window_map(boxes.fit_aspect(shown, TILE_PX[0] / TILE_PX[1]), *TILE_PX)
    tile = example.body.open().cut(mapping, *TILE_PX)
    head, dial = transform(np.linalg.inv(mapping), sighting.head[:2]), np.subtract(TILE_PX, DIAL_PX + 5)
    cv2.circle(tile, dial.tolist(), DIAL_PX, INK, cv2.FILLED, cv2.LINE_AA)
    rotation = aim(unproject(sighting.head[:2], example.camera))
    for gaze, colour in ((truth, TRUTH), (prediction, PREDICTION)):
        x, y, z = to_virtual(gaze, rotation)
        _arrow(tile, head, ARROW_PX * np.array([x, y]), colour)
        _arrow(tile, dial, (DIAL_PX - 3) * np.array([x, -z]), colour)
    paste(tile, label(f"{angle_deg(truth, prediction):.0f}°", 15, PAPER), 4, TILE_PX[1] - 26)
    return tile


def _arrow(tile: Image, start: Pixels, offset: Pixels, colour: Colour) -> None:
    ends = fixed(np.stack([start, start + offset])).tolist()
    for ink, width in ((INK, 4), (colour, 2)):
        cv2.arrowedLine(tile, ends[0], ends[1], ink, width, cv2.LINE_AA, SHIFT, tipLength=0.2)
