"""The feature space in two dimensions, coloured by gaze."""

from collections.abc import Mapping

import cv2
import numpy as np
from sklearn.manifold import TSNE

from eyeline.display.drawing import PAPER, SHIFT, fixed, label, paste
from eyeline.geometry.arrays import Directions, Floats, Image
from eyeline.geometry.directions import to_yaw_pitch

PANEL_PX, MARGIN_PX, KEY_PX = 560, 40, (240, 100)
LEAST_POINTS, PERPLEXITY = 5, 30


def draw_features(panels: Mapping[str, Floats], gazes: Directions) -> Image:
    """Draw one t-SNE of (N, features) under each title. The colours span the gazes that occur."""
    angles = to_yaw_pitch(gazes)
    reach = np.maximum(np.quantile(np.abs(angles), 0.95, axis=0), 5)  # straight up or down, yaw is anything
    sheet = np.full((PANEL_PX + KEY_PX[1] + 70, PANEL_PX * len(panels), 3), 255, np.uint8)
    for number, (title, features) in enumerate(panels.items()):
        places = TSNE(perplexity=min(PERPLEXITY, len(features) / 3), metric="cosine", random_state=0).fit_transform(
            features
        )
        places = (places - places.min(axis=0)) / np.ptp(places, axis=0).clip(1e-6) * (PANEL_PX - 2 * MARGIN_PX)
        centres = fixed(places + np.array([MARGIN_PX + number * PANEL_PX, MARGIN_PX]))
        for centre, colour in zip(centres.tolist(), _colours((angles / reach).clip(-1, 1)).tolist(), strict=True):
            cv2.circle(sheet, centre, 4 << SHIFT, colour, cv2.FILLED, cv2.LINE_AA, SHIFT)
        paste(sheet, label(title, 16, PAPER), number * PANEL_PX + MARGIN_PX, 6)
    key = np.dstack(np.meshgrid(np.linspace(-1, 1, KEY_PX[0]), np.linspace(1, -1, KEY_PX[1])))
    left, top = (sheet.shape[1] - KEY_PX[0]) // 2, PANEL_PX + 10
    sheet[top : top + KEY_PX[1], left : left + KEY_PX[0]] = _colours(key)
    across, up = (
        label(f"true {name} ±{most:.0f}°", 13, PAPER) for name, most in zip(("yaw", "pitch"), reach, strict=True)
    )
    paste(sheet, across, left + (KEY_PX[0] - across.shape[1]) / 2, top + KEY_PX[1] + 6)
    paste(sheet, up, left + KEY_PX[0] + 6, top + KEY_PX[1] / 2 - 9)
    return sheet


def _colours(shares: Floats) -> Image:
    """Hue for yaw and lightness for pitch, each from -1 to 1."""
    hls = np.stack([150 * (shares[..., 0] + 1), 0.5 + 0.32 * shares[..., 1], np.full(shares.shape[:-1], 0.85)], axis=-1)
    rgb = cv2.cvtColor(hls.reshape(-1, 1, 3).astype(np.float32), cv2.COLOR_HLS2RGB)
    return (255 * rgb).astype(np.uint8).reshape(hls.shape)
