"""Tracks, and which detection belongs to which."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import lap
import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes, Floats, Pixels
from eyeline.geometry.directions import normalise
from eyeline.geometry.planar import Picture
from eyeline.geometry.warp import warp, window_map

LONGEST_OCCLUSION_S = 3.0
VELOCITY_SPAN_S = 1.3
MOST_COST = 1.0
COLOUR_BINS = 6
SHADOW_VOTE = 3
"""A person hardly ever looks like a shadow, while a shadow that is half hidden often looks like a person."""
LEAST_LIKENESS = 0.85
"""The Bhattacharyya coefficient: about 0.96 for one person, and 0.65 for two."""


@dataclass(eq=False)
class Track:
    colours: Floats
    """A running mean over key frames."""
    seen_s: float
    latest_colours: Floats | None = None
    lost: bool = False
    misses: int = 0
    """Key frames in a row on which the detector did not find the person."""
    poses_skipped: int = 0
    shadow_votes: int = 0
    """Above 0, it has looked like a shadow too often to get rows. It is still followed, or it would be found anew."""
    detections: deque[tuple[float, Boxes]] = field(default_factory=lambda: deque(maxlen=8))
    flows: deque[Pixels] = field(default_factory=lambda: deque(maxlen=9))
    """The latest velocities that optical flow measured."""

    def detected(self, box: Boxes, colours: Floats, time_s: float) -> None:
        self.colours, self.latest_colours = normalise(0.7 * self.colours + 0.3 * colours), colours
        self.detections.append((time_s, box))
        self.misses = 0

    def rescale(self, scale: float) -> None:
        """Convert the pixel measurements to frames of `scale` times the size."""
        self.detections = deque(((time_s, box * scale) for time_s, box in self.detections), self.detections.maxlen)
        self.flows = deque((flow * scale for flow in self.flows), self.flows.maxlen)

    def vote_on_shadow(self, is_flat: bool, has_face: bool) -> None:
        surest = -4 * SHADOW_VOTE
        self.shadow_votes = surest if has_face else max(self.shadow_votes + (SHADOW_VOTE if is_flat else -1), surest)

    def looks_like(self, rgb: Picture, box: Boxes) -> bool:
        """Tell whether the box still shows this person, and not what has come in front of them."""
        known = [self.colours] if self.latest_colours is None else [self.colours, self.latest_colours]
        return bool((np.stack(known) @ colours_of(rgb, box)).max() >= LEAST_LIKENESS)

    @property
    def velocity(self) -> Pixels:
        """In pixels a second, from the last few detections or, until there are two, from flow."""
        last_s, last = self.detections[-1]
        first_s, first = next(found for found in self.detections if last_s - found[0] <= VELOCITY_SPAN_S)
        if last_s - first_s < 0.2:
            return np.median(self.flows, axis=0) if self.flows else np.zeros(2)
        return (boxes.centre(last) - boxes.centre(first)) / (last_s - first_s)

    def coasted(self, time_s: float) -> Boxes:
        """Return the box where steady motion since the last detection would have taken it."""
        last_s, last = self.detections[-1]
        return last + np.tile(self.velocity * min(time_s - last_s, 2.0), 2)


def colours_of(rgb: Picture, box: Boxes) -> Floats:
    """Return the square roots of colour histograms of three bands down the middle of a box."""
    middle = boxes.around(boxes.centre(box), boxes.size(box) * (0.55, 0.9))
    # Gamma spreads the dark shades, in which most coats differ.
    levels = np.sqrt(
        cv2.blur(warp(rgb, window_map(middle, 12, 36), 12, 36), (2, 2)).reshape(3, -1, 3) / np.float32(256)
    )
    histograms = soft_histogram(levels, COLOUR_BINS)
    return np.sqrt(histograms.ravel() / histograms.sum())


def soft_histogram(levels: Floats, bins: int) -> Floats:
    """Return (..., bins, bins * bins) from (..., pixels, 3) levels of 0 to 1. Each counts for its two nearest."""
    centres = np.arange(bins, dtype=np.float32)[:, None]
    first, second, third = np.maximum(
        1 - np.abs(np.moveaxis(levels, -1, 0)[..., None, :].copy() * (bins - 1) - centres), 0
    )
    pairs = (second[..., None, :] * third[..., None, :, :]).reshape(*levels.shape[:-2], bins * bins, -1)
    return first @ pairs.swapaxes(-1, -2)


def associate(
    tracks: Sequence[Track],
    carried: dict[Track, Boxes],
    found: Boxes,
    scores: Floats,
    colours: Sequence[Floats],
    time_s: float,
) -> dict[int, Track]:
    """Return the track of each detection that has one. `carried` holds the boxes that flow predicts."""
    if not len(tracks) or not len(found):
        return {}
    costs = np.empty((len(tracks), len(found)))
    for row, track in zip(costs, tracks, strict=True):
        unseen_s = time_s - track.detections[-1][0] if track.lost else 0.0
        by_motion = misfit(
            track.coasted(time_s), found, slack=1 + 0.9 * unseen_s + (len(track.detections) < 2) * track.lost
        )
        by_flow = misfit(carried[track], found, slack=1) if track in carried else by_motion
        unlike = np.sqrt(np.maximum(1 - np.stack(colours) @ track.colours, 0))
        row[:] = 0.65 * np.minimum(by_flow, by_motion) + 0.15 * np.minimum(np.maximum(by_flow, by_motion), 1)
        row += 1.5 * unlike + 0.1 * track.lost + 0.4 * (1 - scores)
    _, columns, _ = lap.lapjv(costs, extend_cost=True, cost_limit=MOST_COST)  # SciPy's takes 0.5 s to import
    return {column: track for track, column in zip(tracks, columns.tolist(), strict=True) if column >= 0}


def misfit(expected: Boxes, found: Boxes, slack: float) -> Floats:
    """Return 0 for the same box, and about 1 for one a body's width away or of half the height."""
    size = np.maximum(boxes.size(expected), boxes.size(found))
    # Tops, not centres: a desk or a passer-by that hides the legs leaves the top where it is.
    across = (boxes.centre(found)[:, 0] - boxes.centre(expected)[0]) / np.maximum(size[:, 0], 0.45 * size[:, 1])
    down = (found[:, 1] - expected[1]) / (0.45 * size[:, 1])
    growth = np.log(np.maximum(boxes.size(found)[:, 1], 1) / max(boxes.size(expected)[1], 1))
    return np.hypot(across, down) / slack + 0.8 * np.abs(growth)
