"""Making a rendered patch look as if a real camera had taken it somewhere."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from eyeline.geometry.arrays import Boxes, Floats, Image
from eyeline.geometry.warp import Patch, transform

INFRARED_SHARE, LOW_LIGHT_SHARE = 0.05, 0.04


def over(front: Image, back: Image) -> Image:
    """Return premultiplied RGBA `front` on RGB `back`."""
    clear = cv2.cvtColor(255 - front[..., 3], cv2.COLOR_GRAY2RGB)
    return cv2.add(cv2.cvtColor(front, cv2.COLOR_RGBA2RGB), cv2.multiply(back, clear, scale=1 / 255))


def random_backdrop(pictures: Sequence[Image], width: int, height: int, rng: np.random.Generator) -> Image:
    """Return part of a picture, or a plain wall, with some clutter."""
    if rng.random() < 0.2 or not pictures:
        corners = rng.uniform(20, 250) + rng.normal(0, 12, 3) + rng.normal(0, 12, (2, 2, 1))
        backdrop = cv2.resize(corners.clip(0, 255).astype(np.uint8), (width, height))
    else:
        picture = pictures[int(rng.integers(len(pictures)))]
        rows = int(picture.shape[0] * math.exp(rng.uniform(math.log(0.06), math.log(0.6))))
        columns = min(max(rows * width // height, 1), picture.shape[1])
        top = int((picture.shape[0] - rows) * rng.beta(3, 2.3))
        left = rng.integers(picture.shape[1] - columns + 1)
        backdrop = cv2.resize(picture[top : top + rows, left : left + columns], (width, height))
    for _ in range(rng.poisson(3) * (rng.random() < 0.5)):
        start, end = rng.integers(-width // 4, (width * 5 // 4, height * 5 // 4), (2, 2)).tolist()
        colour = (rng.uniform(0, 230) + rng.normal(0, 30, 3)).clip(0, 255).tolist()
        if rng.random() < 0.5:
            cv2.rectangle(backdrop, start, end, colour, cv2.FILLED)
        else:
            cv2.line(backdrop, start, end, colour, int(rng.integers(1, 2 + width // 16)), cv2.LINE_AA)
    return backdrop


def pixelated(patch: Patch, box: Boxes, blocks: int) -> Patch:
    """Return a patch whose colours inside the box are a few blocks across, as an anonymised face is."""
    left, top, right, bottom = transform(np.linalg.inv(patch.to_picture), box.reshape(2, 2)).clip(0).astype(int).flat
    rgba = patch.pixels.copy()
    if (region := rgba[top:bottom, left:right]).size:
        coarse = cv2.resize(region, (blocks, blocks), interpolation=cv2.INTER_AREA)
        region[:] = cv2.resize(coarse, region.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return Patch(rgba, patch.window)


def with_reflections(eye: Image, pupil: Floats, glints: Floats, glare: Floats) -> Image:
    """Return an eye crop with lamps mirrored in the cornea, and a window or a screen mirrored in a lens.

    Each row of `glints` and `glare` is an offset from the pupil, two radii, all in pixels, and an opacity.
    """
    down, across = np.ogrid[: eye.shape[0], : eye.shape[1]]
    for u, v, wide, high, opacity in np.vstack([glints, glare]):
        distance = ((across - pupil[0] - u) / wide) ** 2 + ((down - pupil[1] - v) / high) ** 2
        eye = (eye + (opacity * np.exp(-(distance**2)))[..., None] * (255 - eye)).astype(np.uint8)
    return eye


@dataclass(frozen=True)
class CameraLook:
    """What a camera does to every frame of a clip alike."""

    colour_matrix: Floats
    curve: Image
    softness: float
    """The size of the finest detail, in the camera's pixels."""
    smear: Floats
    """Motion blur across and down, in head sizes."""
    sharpening: float
    noise: float
    jpeg_quality: int

    @classmethod
    def random(cls, rng: np.random.Generator) -> CameraLook:
        saturation = 0.0 if rng.random() < 0.07 else rng.uniform(0.45, 1.25)
        mix = saturation * np.eye(3) + (1 - saturation) * np.array([0.3, 0.55, 0.15])
        balance = np.exp(rng.normal(0, 0.06, (3, 1)) * (saturation > 0) + rng.normal(0.12, 0.2))
        gamma, noise, kind = math.exp(rng.normal(0, 0.22)), rng.exponential(2.5), rng.random()
        if kind < INFRARED_SHARE:  # skin, irises and dyes all look pale, most like they do in red light
            mix, balance, gamma = np.tile([0.95, 0.3, -0.2], (3, 1)), np.full((3, 1), balance.mean()), gamma * 0.7
        elif kind < INFRARED_SHARE + LOW_LIGHT_SHARE:
            balance, noise = balance * rng.uniform(0.45, 0.75), noise + rng.uniform(1, 4)
        levels = np.linspace(0, 1, 256) ** gamma
        levels += rng.uniform(-0.2, 0.9) * (levels * levels * (3 - 2 * levels) - levels)
        haze = rng.exponential(0.08) * (rng.random() < 0.5)
        curve = (255 * (haze + levels * (1 - 1.5 * min(haze, 0.4)))).clip(0, 255).astype(np.uint8)
        smear = rng.normal(0, (0.07, 0.03)) * (rng.random() < 0.15)
        sharpening = rng.uniform(0, 1.5) * (rng.random() < 0.35)
        quality = int(rng.integers(25, 95)) if rng.random() < 0.6 else 0
        return cls(mix * balance, curve, rng.uniform(1, 1.5), smear, sharpening, noise, quality)

    def apply(self, rgb: Image, head_px: float, camera_head_px: float, rng: np.random.Generator) -> Image:
        """Return `rgb`, in which a head is `head_px` high, as seen by a camera that has `camera_head_px` for it."""
        height, width = rgb.shape[:2]
        rgb = cv2.LUT(cv2.transform(rgb, self.colour_matrix), self.curve)
        across, down = (2 * (np.abs(self.smear) * head_px / 2).round().astype(int) + 1).tolist()
        rgb = cv2.blur(rgb, (across, down))
        scale = min(camera_head_px / head_px / self.softness, 1.0)
        size = max(round(width * scale), 4), max(round(height * scale), 4)
        small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
        if self.sharpening:
            small = cv2.addWeighted(small, 1 + self.sharpening, cv2.blur(small, (3, 3)), -self.sharpening, 0)
        grain = rng.standard_normal((size[1], size[0], 1), np.float32) * np.float32(self.noise)
        small = (small + grain).clip(0, 255).astype(np.uint8)
        if self.jpeg_quality:
            encoded = cv2.imencode(".jpg", small, [cv2.IMWRITE_JPEG_QUALITY, self.jpeg_quality])[1]
            small = np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        return cv2.resize(small, (width, height))
