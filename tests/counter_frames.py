"""Small frames that show their index in binary, for tests of order and time."""

import numpy as np

from eyeline.io.camera_file import CameraResolver
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source

BIT_VALUES = 1 << np.arange(8)


def create_counter_frames(count, width=96, height=64):
    """The bottom half has one bar for each bit. The top half scrolls, so that an encoder has a use for B-frames."""
    noise = np.random.default_rng(0).integers(0, 255, (height // 2, width, 1), np.uint8)
    frames = [np.zeros((height, width, 3), np.uint8) for _ in range(count)]
    for index, frame in enumerate(frames):
        frame[: height // 2] = np.roll(noise, index, axis=1)
        frame[height // 2 :, np.repeat(index & BIT_VALUES > 0, width // len(BIT_VALUES))] = 255
    return frames


def read_counter(rgb):
    columns = ((np.arange(len(BIT_VALUES)) + 0.5) * rgb.shape[1] / len(BIT_VALUES)).astype(int)
    return int(BIT_VALUES[rgb[len(rgb) * 3 // 4, columns, 1] > 128].sum())


def open_source(path, **selection):
    return Source(path, CameraResolver(), FrameSelection(**selection))


def read_frames(path, **selection):
    return list(open_source(path, **selection).frames())
