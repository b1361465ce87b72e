"""A large video frame as it was decoded. Only the parts that are looked at are turned into RGB."""

from collections.abc import Callable
from functools import cached_property

import cv2
import numpy as np

from eyeline.geometry.arrays import Image

BT601, BT709 = (0.299, 0.114), (0.2126, 0.0722)
"""The shares of red and of blue in brightness."""


class Planar:
    """YUV 4:2:0, which takes half the memory of RGB."""

    def __init__(
        self, planes: list[Image], shares: tuple[float, float], full_range: bool, whole: Callable[[], Image]
    ) -> None:
        self._planes, self.converted, self.shape = planes, whole, (*planes[0].shape, 3)
        (red, blue), (black, gain, reach) = shares, (0, 1, 2.0) if full_range else (16, 255 / 219, 255 / 112)
        from_u, from_v, green = reach * (1 - blue), reach * (1 - red), 1 - red - blue
        matrix = np.array([[gain, 0, from_v], [gain, -from_u * blue / green, -from_v * red / green], [gain, from_u, 0]])
        self._to_rgb, self._black = np.column_stack([matrix, -matrix @ (black, 128, 128)]), gain * black

    @cached_property
    def rgb(self) -> Image:
        return self.converted()

    def part(self, left: int, top: int, columns: int, rows: int, step: int) -> Image:
        """Return RGB means of squares of `step` pixels. The corner must be even."""
        y, *chroma = (
            plane[top // size : -(-(top + rows * step) // size), left // size : -(-(left + columns * step) // size)]
            for plane, size in zip(self._planes, (1, 2, 2), strict=True)
        )
        u, v = (
            _shrunk(plane, step // 2) if step % 2 == 0 else _resampled(plane, step, columns, rows) for plane in chroma
        )
        return cv2.transform(cv2.merge([_shrunk(y, step), u, v]), self._to_rgb)

    def grey(self, step: int) -> Image:
        return cv2.convertScaleAbs(_shrunk(self._planes[0], step), alpha=self._to_rgb[0, 0], beta=-self._black)


Picture = Image | Planar


def part_of(picture: Picture, left: int, top: int, columns: int, rows: int, step: int) -> Image:
    if isinstance(picture, Planar):
        return picture.part(left, top, columns, rows, step)
    return _shrunk(picture[top : top + rows * step, left : left + columns * step], step)


def shrunk(picture: Picture, step: int) -> Image:
    """Return the means of squares of `step` pixels."""
    return part_of(picture, 0, 0, max(picture.shape[1] // step, 1), max(picture.shape[0] // step, 1), step)


def shrunk_grey(picture: Picture, step: int) -> Image:
    return (
        picture.grey(step) if isinstance(picture, Planar) else cv2.cvtColor(_shrunk(picture, step), cv2.COLOR_RGB2GRAY)
    )


def as_array(picture: Picture) -> Image:
    return picture.rgb if isinstance(picture, Planar) else picture


def as_new_array(picture: Picture) -> Image:
    """Return pixels that may be drawn on."""
    return picture.converted() if isinstance(picture, Planar) else picture.copy()


def _shrunk(image: Image, step: int) -> Image:
    """OpenCV halves many times quicker than it takes any other step."""
    while step > 1:
        part = step if step % 2 else 2
        rows, columns = (max(side // part, 1) for side in image.shape[:2])
        image = cv2.resize(image[: rows * part, : columns * part], (columns, rows), interpolation=cv2.INTER_AREA)
        step //= part
    return image


def _resampled(plane: Image, step: int, columns: int, rows: int) -> Image:
    """For an odd step. At full size each sample stands for four pixels, as in FFmpeg."""
    if step > 1:
        return cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_LINEAR)
    return cv2.resize(plane, None, fx=2, fy=2, interpolation=cv2.INTER_NEAREST)[:rows, :columns]
