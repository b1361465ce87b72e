"""Axis-aligned boxes: left, top, right, bottom."""

import numpy as np

from eyeline.geometry.arrays import Boxes, Flags, Floats, Pixels


def centre(boxes: Boxes) -> Pixels:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def size(boxes: Boxes) -> Floats:
    """Return (..., 2) widths and heights; zero for a box that is inside out."""
    return np.maximum(boxes[..., 2:] - boxes[..., :2], 0)


def area(boxes: Boxes) -> Floats:
    return size(boxes).prod(axis=-1)


def around(middle: Pixels, extent: Floats | float | np.floating) -> Boxes:
    """Return the boxes with the given centres and sizes."""
    return np.concatenate([middle - extent / 2, middle + extent / 2], axis=-1)


def from_corner_size(boxes: Floats) -> Boxes:
    """Convert from left, top, width and height."""
    return np.concatenate([boxes[..., :2], boxes[..., :2] + boxes[..., 2:]], axis=-1)


def enclosing(pixels: Pixels) -> Boxes:
    """Return the smallest boxes that hold (..., N, 2) pixels."""
    return np.concatenate([pixels.min(axis=-2), pixels.max(axis=-2)], axis=-1)


def corners(box: Boxes) -> Pixels:
    """Return one box's (4, 2) corners, clockwise from the top left."""
    return box[[0, 1, 2, 1, 2, 3, 0, 3]].reshape(4, 2)


def fit_aspect(box: Boxes, aspect: float) -> Boxes:
    """Grow one box about its centre until width / height is `aspect`."""
    width, height = size(box)
    return around(centre(box), max(height, width / aspect) * np.array([aspect, 1]))


def intersection(first: Boxes, second: Boxes) -> Boxes:
    low, high = np.maximum(first[..., :2], second[..., :2]), np.minimum(first[..., 2:], second[..., 2:])
    return np.concatenate([low, high], axis=-1)


def iou(first: Boxes, second: Boxes) -> Floats:
    """Return intersection over union; the arguments broadcast."""
    shared = area(intersection(first, second))
    return shared / np.maximum(area(first) + area(second) - shared, 1e-9)


def share_inside(inner: Boxes, outer: Boxes) -> Floats:
    """Return the share of `inner` that `outer` covers."""
    return area(intersection(inner, outer)) / np.maximum(area(inner), 1e-9)


def contains(box: Boxes, pixels: Pixels) -> Flags:
    return np.asarray(((pixels >= box[..., :2]) & (pixels <= box[..., 2:])).all(axis=-1))
