"""Clips for tests, and running the command."""

import subprocess
import sys
import time
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import cv2
from typer.testing import CliRunner

from eyeline.cli import app

EYELINE = Path(sys.executable).with_name("eyeline")
ROOM = Path(__file__).parents[1] / "examples/room.mp4"
PAIR_WIDTH_PX = 256
ISOLATE = Path(__file__).with_name("isolate")


def command(*arguments, **options):
    return subprocess.run([EYELINE, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def wait_for(condition, patience_s=90):
    end_s = time.monotonic() + patience_s
    while not (value := condition()):
        assert time.monotonic() < end_s, "waited in vain"
        time.sleep(0.02)
    return value


def lines_in(path):
    return path.read_bytes().count(b"\n") if path.exists() else 0


@cache
def room_pictures():
    with av.open(ROOM) as video:
        return [
            cv2.resize(frame.to_ndarray(format="rgb24"), (640, 360), interpolation=cv2.INTER_AREA)
            for frame in video.decode()
        ]


@cache
def get_pair_frames():
    """Return 160 frames that are quick to track: one person sits, and one walks out of view and back."""
    frames = [image[:, :PAIR_WIDTH_PX] for image in room_pictures()]
    return frames + frames[::-1]


def encode(
    path,
    pictures,
    codec="libx264",
    pixels="yuv420p",
    times_ms=None,
    prepare=lambda stream: None,
    muxing=None,
    **options,
):
    """Write 20 frames a second, unless the times are given."""
    with av.open(path, "w", options=muxing or {}) as video:
        stream = video.add_stream(codec, 20, options, pix_fmt=pixels)
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.time_base = Fraction(1, 1000 if times_ms else 20)
        prepare(stream)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(picture.copy(), "rgb24")
            frame.pts = times_ms[index] if times_ms else index
            video.mux(stream.encode(frame))
        video.mux(stream.encode())
    return path


def invoke_cli(*arguments):
    """Run a command in this process, and return its stdout and stderr. An EyelineError is raised."""
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def create_interrupter(frame_index):
    """Return a progress function for `run_job` that acts as Ctrl-C at this frame."""

    def interrupt_results(_, results):
        for result in results:
            if result.frame.index == frame_index:
                raise KeyboardInterrupt
            yield result

    return interrupt_results


def snapshot_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}
