"""The overlay as it is drawn, in a browser on this machine."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2

from eyeline.display.serving import HTML, Answer, serve
from eyeline.geometry.arrays import Image

PAGE = b"""<!doctype html><title>Eyeline</title><link rel="icon" href="data:,">
<body style="margin:0;background:#101218">
<img alt="The live overlay" style="display:block;width:100vw;height:100vh;object-fit:contain">
<script>document.images[0].src = location.pathname + "/frames"</script>"""
PART = b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n--frame\r\n"


class Preview:
    """A slow browser misses frames, and holds nothing up."""

    def __init__(self) -> None:
        self.url, self._watchers, self._changed = "", 0, threading.Condition()
        self._picture: Image | None = None

    @property
    def is_watched(self) -> bool:
        return self._watchers > 0

    def show(self, picture: Image | None) -> None:
        """None ends the showing."""
        with self._changed:
            self._picture = picture
            self._changed.notify_all()

    def answer(self, _: str, path: list[str]) -> Answer:
        if path == ["frames"]:
            return "multipart/x-mixed-replace; boundary=frame", self._frames()
        return None if path else (HTML, [PAGE])

    def _frames(self) -> Iterator[bytes]:
        with self._changed:
            self._watchers += 1
        try:
            yield b"--frame\r\n"
            while (picture := self._next()) is not None:
                jpeg = cv2.imencode(".jpg", cv2.cvtColor(picture, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
                yield PART % (len(jpeg), jpeg.tobytes())
        finally:
            with self._changed:
                self._watchers -= 1

    def _next(self) -> Image | None:
        with self._changed:
            self._changed.wait()
            return self._picture


@contextmanager
def serve_preview() -> Iterator[Preview]:
    preview = Preview()
    with serve(preview.answer) as preview.url:
        try:
            yield preview
        finally:
            preview.show(None)
