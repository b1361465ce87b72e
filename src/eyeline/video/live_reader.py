"""A live source: a reader thread, the frames that wait for the tracker, and a new connection when one fails."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from typing import NamedTuple

from eyeline.errors import EyelineError
from eyeline.video.decode_errors import DecodeErrorLog
from eyeline.video.lazy_frame import LazyFrame, LoadImage

logger = logging.getLogger(__name__)
MIN_RETRY_DELAY_S = 0.25
MAX_RETRY_DELAY_S = 4.0
POLL_INTERVAL_S = 0.1
JOIN_TIMEOUT_S = 1.0
MAX_QUEUE_LENGTH = 8
MAX_REPLAY_S = 120.0
"""A segmented stream repeats its last segments on a new connection. A larger step back means that it has restarted."""


class LiveFrame(NamedTuple):
    load_image: LoadImage
    stream_time_s: float | None = None
    """Of a segmented stream, whose frames arrive in bursts. None for a frame that is timed by its arrival."""


type Connection = Generator[LiveFrame]
"""It raises EyelineError if it fails, and returns if the stream has ended for good."""


class LiveReader:
    """Keeps only the newest of the frames that are timed by arrival, and every frame of a segmented stream.

    Frames are numbered as they arrive, so those that were dropped leave gaps.
    """

    def __init__(self, connect: Callable[[], Connection], name: str, errors: DecodeErrorLog) -> None:
        self.dropped_count = 0
        self.reconnection_count = 0
        self._connect = connect
        self._name = name
        self._errors = errors
        self._condition = threading.Condition()
        self._stop_event = threading.Event()
        self._queue = deque[LazyFrame | Exception | None]()
        self._last_frame: LazyFrame | None = None
        self._first_arrival_s = 0.0
        self._stream_origin_s: float | None = None
        self._is_disconnected = False

    def read_frames(self, end_s: float) -> Iterator[LazyFrame]:
        """The first connection is made on the calling thread: macOS asks for camera access only on the main one."""
        connection = self._connect()
        first_frame = next(connection, None)
        if first_frame is None:
            return
        self._first_arrival_s = time.monotonic()
        self._enqueue_frame(first_frame)
        reader = threading.Thread(target=self._run_reader, args=[connection], daemon=True)
        reader.start()
        try:
            while True:
                with self._condition:
                    if not self._condition.wait_for(lambda: self._queue, POLL_INTERVAL_S):
                        follows_clock = self._is_disconnected or self._stream_origin_s is None
                        if follows_clock and time.monotonic() - self._first_arrival_s >= end_s:
                            return
                        continue
                    item = self._queue.popleft()
                    self._condition.notify_all()
                if isinstance(item, Exception):
                    raise item
                if item is None:
                    return
                yield item
        finally:
            self._stop_event.set()
            reader.join(JOIN_TIMEOUT_S)

    def _run_reader(self, connection: Connection) -> None:
        outcome = None
        try:
            self._read_until_end(connection)
        except Exception as error:  # It is raised again where the frames are awaited.
            outcome = error
        with self._condition:
            self._queue.append(outcome)
            self._condition.notify_all()

    def _read_until_end(self, connection: Connection) -> None:
        delay_s = 0.0
        while True:
            try:
                with closing(connection):
                    for frame in connection:
                        if self._stop_event.is_set():
                            break
                        self._enqueue_frame(frame)
                        delay_s = 0.0
                return
            except EyelineError as error:
                if not self._is_disconnected:
                    logger.warning("%s; trying to reconnect", error)
                self._is_disconnected = True
                delay_s = min(max(2 * delay_s, MIN_RETRY_DELAY_S), MAX_RETRY_DELAY_S)
            if self._stop_event.wait(delay_s):
                return
            connection = self._connect()

    def _enqueue_frame(self, frame: LiveFrame) -> None:
        arrived_s = time.monotonic() if self._last_frame else self._first_arrival_s
        time_s = self._compute_time_s(frame, arrived_s)
        if time_s is None:
            return
        if self._is_disconnected and self._last_frame:
            logger.warning("%s is back", self._name)
            self._errors.add_gap(self._last_frame.time_s, time_s)
            self.reconnection_count += 1
            self._is_disconnected = False
        self._last_frame = LazyFrame(
            self._last_frame.index + 1 if self._last_frame else 0, time_s, frame.load_image, arrived_s
        )
        with self._condition:
            if frame.stream_time_s is None:
                self.dropped_count += len(self._queue)
                self._queue.clear()
            while len(self._queue) >= MAX_QUEUE_LENGTH and not self._stop_event.is_set():
                self._condition.wait(POLL_INTERVAL_S)
            self._queue.append(self._last_frame)
            self._condition.notify_all()

    def _compute_time_s(self, frame: LiveFrame, arrived_s: float) -> float | None:
        """Return the time since the first frame, or None for a frame that has been read before."""
        elapsed_s = arrived_s - self._first_arrival_s
        if frame.stream_time_s is None:
            return elapsed_s
        if self._stream_origin_s is None or self._last_frame is None:
            self._stream_origin_s = frame.stream_time_s
            return 0.0
        step_s = frame.stream_time_s - self._stream_origin_s - self._last_frame.time_s
        if step_s < -MAX_REPLAY_S:
            step_s = max(arrived_s - (self._last_frame.arrived_s or arrived_s), POLL_INTERVAL_S)
            self._stream_origin_s = frame.stream_time_s - self._last_frame.time_s - step_s
        return frame.stream_time_s - self._stream_origin_s if step_s > 0 else None
