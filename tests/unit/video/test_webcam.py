import sys
import threading
import time
from unittest.mock import Mock

import cv2
from counter_frames import create_counter_frames, open_source

from eyeline.video import webcam


def test_webcam_opens_on_main_thread_and_waits_for_macos_permission(monkeypatch):
    threads = []

    def read_frame():
        time.sleep(0.01)
        return True, create_counter_frames(1)[0]

    def create_capture(_):
        threads.append(threading.current_thread())
        return Mock(isOpened=lambda: len(threads) > 2, read=read_frame)

    monkeypatch.setattr(cv2, "VideoCapture", create_capture)
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(webcam, "PERMISSION_POLL_INTERVAL_S", 0)

    assert list(open_source("0", end_s=0.2).frames())
    assert threads == [threading.current_thread()] * 3
