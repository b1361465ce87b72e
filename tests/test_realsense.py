"""Replaying recordings that the SDK itself wrote."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from eyeline import EyelineError
from eyeline.geometry.depth import sample_depth
from eyeline.io.camera_file import CameraResolver
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source

pytestmark = pytest.mark.skipif(sys.version_info >= (3, 15), reason="pyrealsense2 has no build for Python 3.15")
FRAMES = 40
ISOLATED = ["unshare", "--map-root-user", "--net"]


def frames_of(path):
    return Source(path, CameraResolver(), FrameSelection()).frames()


@pytest.mark.parametrize(("layout", "channels"), [("rgb8", [1, 0, 0]), ("bgr8", [0, 0, 1]), ("y8", [1, 1, 1])])
def test_a_slow_reader_gets_every_frame_with_its_own_depth_aligned(tmp_path, layout, channels):
    if subprocess.run([*ISOLATED, "true"]).returncode:
        pytest.skip("the SDK's software device is run only in a network namespace, and none can be made")
    path = tmp_path / "walk.db3"
    recorder = Path(__file__).with_name("record_realsense.py")
    subprocess.run([*ISOLATED, sys.executable, recorder, path, layout, str(FRAMES)], check=True)
    for index, frame in enumerate(frames_of(path)):
        time.sleep(0.3 * (index == 5))
        assert (frame.index, frame.time_s) == (index, pytest.approx(index / 30, abs=1e-3))
        assert frame.rgb[0, 0].tolist() == [index * on for on in channels]
        # The sensors are 0.1 m apart, so at 1 m the near half's edge moves from column 32 to 38.
        assert sample_depth(frame.depth, np.array([[34, 24], [45, 24]]), frame.camera) == pytest.approx(
            np.array([1 + index / 1000, 3]), abs=1e-4
        )
    assert (index, frame.camera.fy) == (FRAMES - 1, 61)


def test_a_damaged_recording(tmp_path):
    (tmp_path / "torn.db3").write_bytes(b"torn")
    with pytest.raises(EyelineError, match=r"torn\.db3: RealSense says"):
        next(frames_of(tmp_path / "torn.db3"))
