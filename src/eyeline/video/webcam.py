"""A webcam, by its number."""

import sys
import time
from functools import partial
from pathlib import Path

import cv2

from eyeline.errors import EyelineError
from eyeline.video.live_reader import Connection, LiveFrame

PERMISSION_TIMEOUT_S = 20.0
PERMISSION_POLL_INTERVAL_S = 1.0
SETTINGS = {
    # Most webcams start at 640x480, which shows too little of the eyes, and reach 30 frames/s above it only as JPEG.
    cv2.CAP_PROP_FOURCC: cv2.VideoWriter.fourcc(*"MJPG"),
    cv2.CAP_PROP_FRAME_WIDTH: 1280,
    cv2.CAP_PROP_FRAME_HEIGHT: 720,
}


def is_webcam(path: Path) -> bool:
    return str(path).isdecimal() and len(str(path)) <= 2 and not path.exists()


def connect(path: Path) -> Connection:
    capture = _open_capture(int(str(path)))
    try:
        for setting, value in SETTINGS.items():
            capture.set(setting, value)
        while (read := capture.read())[0]:
            yield LiveFrame(partial(cv2.cvtColor, read[1], cv2.COLOR_BGR2RGB))
        hint = ", or this program lacks camera access in System Settings" if sys.platform == "darwin" else ""
        raise EyelineError(f"webcam {path} is not there, or is in use{hint}")
    finally:
        capture.release()


def _open_capture(number: int) -> cv2.VideoCapture:
    """On macOS, OpenCV's first attempt shows the permission prompt and fails without waiting for the answer."""
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # It warns for each driver that it tries.
    deadline_s = time.monotonic() + PERMISSION_TIMEOUT_S
    capture = cv2.VideoCapture(number)
    while sys.platform == "darwin" and not capture.isOpened() and time.monotonic() < deadline_s:
        time.sleep(PERMISSION_POLL_INTERVAL_S)
        capture = cv2.VideoCapture(number)
    return capture
