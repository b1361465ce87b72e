import time

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import marked_picture

from eyeline import EyelineError
from eyeline.io.camera_file import CameraResolver
from eyeline.video.discovery import get_source_name
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source

PLACES = (
    "rtsp://admin:{}@cam:554/live",
    "rtsp:/admin:{}@cam/live?channel=1",
    "http://cam/video.cgi?user=admin&pwd={}",
    "rtsp://cam/user=admin_password={}_channel=1",
)


@given(st.sampled_from(PLACES), st.text("ab@/:?#&=%; ", max_size=5))
def test_no_part_of_a_password_is_in_a_streams_name(place, middle):
    assert "Q" not in get_source_name(place.format(f"Q{middle}Q"))


def test_a_webcam_that_is_unplugged_comes_back(monkeypatch):
    lives = iter([3, 0, 1000])

    class Webcam:
        def __init__(self, number):
            self.left, self.set, self.release = next(lives), lambda *_: None, lambda: None

        def read(self):
            time.sleep(0.02)
            self.left -= 1
            return self.left >= 0, marked_picture() * np.uint8([1, 0, 0])

    monkeypatch.setattr(cv2, "VideoCapture", Webcam)
    source = Source("0", CameraResolver(), FrameSelection(end_s=1.5))
    frames = list(source.frames())
    assert frames[0].rgb[0, 0].tolist() == [0, 0, 255]
    assert source.live.reconnection_count == 1 and np.diff([frame.time_s for frame in frames]).max() > 0.7


def test_a_webcam_that_was_never_there_is_an_error():
    with pytest.raises(EyelineError, match="webcam 63 is not there"):
        next(Source("63", CameraResolver(), FrameSelection()).frames())
