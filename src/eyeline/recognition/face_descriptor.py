"""A face as numbers: aligned by its pupils, described by HOG, and rid of what varies within one person."""

import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Floats, Image, Pixels
from eyeline.geometry.camera import Camera, unproject
from eyeline.geometry.directions import angle_deg, normalise
from eyeline.geometry.face import PUPIL, face_axes
from eyeline.geometry.planar import Picture
from eyeline.geometry.warp import pupils_map, warp_grey
from eyeline.imaging.hog import create_hog
from eyeline.records import Face

ALIGNMENT_VERSION = 1
"""Covers everything that `describe` does. People enrolled under one version cannot be compared under another."""
CROP_PX, PUPILS_IN_CROP = (60, 72), np.array([[41.5, 30.0], [17.5, 30.0]])
CELL_PX, BINS = 6, 12
LEAST_SPAN_PX, MOST_TURN_DEG = 14, 55
FACE_SPACE = Path(__file__).with_name("face_space.safetensors")

_HOG = create_hog(CROP_PX, cell_px=CELL_PX, bin_count=BINS)
FEATURES = _HOG.getDescriptorSize()


def clear_pupils(face: Face | None, camera: Camera) -> Pixels | None:
    """Return the left and the right pupil of a face that is large and frontal enough to be recognised."""
    if face is None:
        return None
    pupils = face.eyes[:, PUPIL, :2]
    turn_deg = angle_deg(face_axes(face.outline)[2], -unproject(pupils.mean(axis=0), camera))
    clear = math.dist(*pupils) >= LEAST_SPAN_PX and turn_deg <= MOST_TURN_DEG
    return pupils if clear and boxes.contains(camera.bounds, pupils).all() else None


def align(rgb: Picture, pupils: Pixels) -> Image:
    return warp_grey(rgb, pupils_map(pupils, PUPILS_IN_CROP), *CROP_PX)


def hog(aligned: Image) -> Floats:
    """Eqs. 2 and 3: gradients' magnitudes, summed by direction in cells and normalised in blocks of four."""
    return np.asarray(_HOG.compute(aligned))


def describe(rgb: Picture, pupils: Pixels) -> Floats:
    return hog(align(rgb, pupils))


def mirrored(descriptors: Floats) -> Floats:
    """Return what `describe` would say of the faces' mirror images. OpenCV lists blocks and cells column by column."""
    blocks = descriptors.reshape(-1, CROP_PX[0] // CELL_PX - 1, CROP_PX[1] // CELL_PX - 1, 2, 2, BINS)
    return blocks[:, ::-1, :, ::-1][..., BINS // 2 - 1 - np.arange(BINS)].reshape(descriptors.shape)


@dataclass(frozen=True)
class FaceSpace:
    """A linear map under which light, pose and expression count for little. Learnt from rendered people."""

    mean: Floats
    axes: Floats
    strangers: Floats
    """Rendered people in this space, who give an SVM something to tell even one enrolled person from."""

    def embed(self, descriptors: Floats) -> Floats:
        # A product this large would wake the BLAS library's threads, which then spin on a core for a while.
        return normalise(np.einsum("...i,ij->...j", descriptors - self.mean, self.axes))


@cache
def face_space() -> FaceSpace:
    return FaceSpace(**{name: array.astype(np.float32) for name, array in load_file(FACE_SPACE).items()})
