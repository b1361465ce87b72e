"""Speed and memory beside a peer in the same run: python benchmarks/speed.py [NAME...]."""

import compileall
import json
import os
import subprocess
import sys
import threading
import time
import venv
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple

import accuracy
import clips
import cv2
import numpy as np

HERE, EYELINE = Path(__file__).parent, Path(sys.executable).with_name("eyeline")
RUNS = int(os.environ.get("RUNS", 5))
API = """
import sys, time, eyeline
results = eyeline.track(sys.argv[1], names=False)
start = time.perf_counter()
rows = [len(result.people) for result in results]
print(time.perf_counter() - start, len(rows), sum(rows))
"""
LINES = """
import json, sys, eyeline
for result in eyeline.track(sys.argv[1], names=False, end_s=float(sys.argv[2])):
    if result.people:
        print(json.dumps({"frame": result.frame.index}), flush=True)
"""
WEIGHED = """
import os, sys  # a child starts with its parent's peak, so the parent must be small
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_maxrss)
sys.exit(bool(status))
"""
DECODE = """
import sys, time, av
with av.open(sys.argv[1]) as video:
    video.streams.video[0].codec_context.thread_type, start = "AUTO", time.perf_counter()
    frames = sum(1 for _ in video.decode(video=0))
print(time.perf_counter() - start, frames, 0)
"""


class Cost(NamedTuple):
    busy_s: float
    frames: int
    rows: int
    whole_s: float
    peak_mb: float

    @property
    def rate(self):
        return self.frames / self.busy_s


def measure(command, check=True):
    start = time.perf_counter()
    run = subprocess.run([sys.executable, "-S", "-c", WEIGHED, *map(str, command)], capture_output=True, check=check)
    *words, peak_kb = run.stdout.split()
    figures = map(float, words) if "python" in Path(command[0]).name else (0, 0, 0)
    return Cost(*figures, time.perf_counter() - start, float(peak_kb) / 1024)


def medians(*commands, runs=RUNS):
    """The commands take turns, so that a machine that slows down slows them all."""
    rounds = [[measure(command) for command in commands] for _ in range(runs)]
    return [Cost(*each) for each in np.median(rounds, axis=0)]


def holistic(bench):
    """MediaPipe needs NumPy 1, so it gets an environment of its own."""
    if not (python := HERE.parent / ".venv-mediapipe/bin/python").exists():
        venv.create(python.parents[1], with_pip=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "mediapipe==0.10.21"], check=True)
    return [python, HERE / "holistic.py", clips.signer(bench, 300)]


def api(video):
    return [sys.executable, "-c", API, video]


def decode(video):
    return [sys.executable, "-c", DECODE, video]


def track(bench, video, *options):
    return [EYELINE, "track", video, "-o", bench.work / "timed.csv", "--no-names", "--overwrite", *options]


def both_ways(bench, video, *options):
    """The command's start-up is what it takes for a single frame."""
    return api(video), track(bench, video, *options), track(bench, video, "--end", 0.001, *options)


def rate_of(called, whole, bare):
    return (called.frames - 1) / (whole.whole_s - bare.whole_s)


def people(bench):
    near, crowd = clips.signer(bench, 900), bench.data / "videos/vtest.avi"
    peer, *ours = medians(holistic(bench), *both_ways(bench, near), *both_ways(bench, crowd))
    yield "MediaPipe Holistic, one person", f"{peer.rate:.0f} frames/s; {peer.peak_mb:.0f} MB", ""
    for name, costs, target in (("one near person", ours[:3], 3), ("a crowd", ours[3:], 2)):
        rates = costs[0].rate, rate_of(*costs)
        figures = ", ".join(f"{rate:.0f} frames/s = {rate / peer.rate:.2f} x Holistic" for rate in rates)
        peaks = f"{costs[0].peak_mb:.0f}, {costs[1].peak_mb:.0f} MB"
        yield f"{name}: Python, command", f"{figures}; {peaks}", f"{target} x; 800 MB"


def four_in_hd(bench):
    video = clips.table(bench, 900, 1080)
    overlay = track(bench, video, "--video", bench.work / "timed.mp4")
    called, whole, bare, drawn = medians(*both_ways(bench, video), overlay)
    rates = called.rate, rate_of(called, whole, bare), rate_of(called, drawn, bare)
    peaks = ", ".join(f"{cost.peak_mb:.0f}" for cost in (called, whole, drawn))
    figures = ", ".join(f"{rate / 30:.2f}" for rate in rates) + f" x real time; {peaks} MB"
    yield "Python, command, with the overlay", figures, "1.5, 1.5, 1; 800 MB"


def network(_):
    paper_ms, ours_ms = medians([sys.executable, HERE / "networks.py"])[0][:2]
    yield (
        "for each person and frame: `paper` in PyTorch; ours",
        f"{paper_ms:.1f} ms; {ours_ms:.2f} ms = {paper_ms / ours_ms:.0f} x",
        "25 x",
    )


def live(bench, seconds=10):
    """From handing a JPEG to a socket on loopback, to reading the result's line."""
    jpegs = [cv2.imencode(".jpg", each[..., ::-1])[1].tobytes() for each in clips.pictures_of(clips.signer(bench, 900))]

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=e\r\n\r\n--e\r\n")
            start_s, sent_s = time.monotonic(), []
            self.server.sent_s = sent_s
            with suppress(ConnectionError):
                for index, jpeg in enumerate(jpegs):
                    time.sleep(max(start_s + index / 30 - time.monotonic(), 0))
                    sent_s.append(time.monotonic())
                    self.wfile.write(
                        b"Content-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n--e\r\n" % (len(jpeg), jpeg)
                    )

    def delays_ms(command):
        with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            frames = ((time.monotonic(), json.loads(line)["frame"]) for line in process.stdout)
            delays = [1000 * (now_s - server.sent_s[frame]) for now_s, frame in frames if frame >= 60]
        return *np.quantile(delays, (0.5, 0.95, 1)), len(delays)

    with ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        commands = {
            "Python": [sys.executable, "-c", LINES, address, seconds],
            "command": [EYELINE, "track", address, "--no-names", "--end", seconds, "-o", "-"],
        }
        for name, command in commands.items():
            figures = np.median([delays_ms(command) for _ in range(RUNS)], axis=0)
            yield (
                f"{name}: median, 95th percentile, worst",
                "{:.0f}, {:.0f}, {:.0f} ms ({:.0f} frames)".format(*figures),
                "50 ms",
            )
        server.shutdown()


def start(bench):
    def first_line_s(command):
        start_s = time.perf_counter()
        with subprocess.Popen([*map(str, command)], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            assert process.stdout.readline()
            elapsed_s = time.perf_counter() - start_s
            process.kill()
        return elapsed_s

    video = clips.signer(bench, 900)
    commands = (
        [sys.executable, "-c", LINES, video, 99],
        [EYELINE, "track", video, "--no-names", "-o", "-"],
        [EYELINE, "--help"],
    )
    seconds = np.median([[first_line_s(command) for command in commands] for _ in range(RUNS)], axis=0)
    yield "to the first result: Python, command; `--help`", "{:.2f}, {:.2f} s; {:.2f} s".format(*seconds), "2 s; 0.3 s"


def growth(bench):
    counts = 1, 3, 10, 30
    costs = medians(*(api(clips.choir(bench, count)) for count in counts), runs=min(RUNS, 3))
    found = ", ".join(f"{cost.rows / cost.frames:.1f}" for cost in costs)
    yield (
        f"ms for a frame with {found} people",
        ", ".join(f"{1000 / cost.rate:.0f}" for cost in costs),
        "no faster than the people",
    )
    videos = {"1080p": clips.table(bench, 300, 1080), "4K": clips.table(bench, 240, 2160), "nobody": clips.empty(bench)}
    for name, video in videos.items():
        ours, bare = medians(api(video), decode(video), runs=min(RUNS, 3))
        yield (
            f"{name}: ms for a frame; for decoding alone",
            f"{1000 / ours.rate:.1f}; {1000 / bare.rate:.1f}; {ours.peak_mb:.0f} MB",
            "",
        )


def length(bench):
    crowd, near = (
        clips.repeated(bench, bench.data / "videos" / name, n) for name, n in (("vtest.avi", 4), ("signer-1.mkv", 1410))
    )
    for name, video, ends_s, options in (
        ("the crowd, 32 s and ten times that", crowd, (32, 320), ()),
        ("one person at --rate 5, a minute and an hour", near, (60, 3600), ("--rate", 5)),
    ):
        peaks = (measure(track(bench, video, "--end", end_s, *options)).peak_mb for end_s in ends_s)
        yield f"peak memory: {name}", "{:.0f}, {:.0f} MB".format(*peaks), "flat"


if __name__ == "__main__":
    compileall.compile_dir(HERE.parent / "src", quiet=1)  # as installing does
    accuracy.main(__doc__, {run.__name__: run for run in (people, four_in_hd, network, live, start, growth, length)})
