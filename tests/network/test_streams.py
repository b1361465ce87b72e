"""Against MediaMTX, which a thread feeds as a camera would."""

import json
import os
import re
import shutil
import signal
import socket
import sys
import threading
import time
import traceback
import urllib.request
from contextlib import suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import count, cycle
from subprocess import DEVNULL, PIPE

import av
import cv2
import numpy as np
import pylsl
import pytest
from certificates import create_tls_context
from counter_frames import read_frames
from footage import EYELINE, command, encode, lines_in, room_pictures, wait_for
from playwright.sync_api import sync_playwright

import eyeline
from eyeline.io.camera_file import CameraResolver
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source

PASSWORD = "hunter2x"
ADDRESS = f"rtsp://lab:{PASSWORD}@127.0.0.1:8554/room"
SERVER = f"""
rtspAddress: 127.0.0.1:8554
rtspTransports: [tcp]
rtspEncryption: optional
rtspsAddress: 127.0.0.1:8322
rtspServerKey: key.pem
rtspServerCert: certificate.pem
rtmp: false
hls: false
webrtc: false
srt: false
authInternalUsers: [{{user: lab, pass: {PASSWORD}, permissions: [{{action: publish}}, {{action: read}}]}}]
paths: {{room: {{}}}}
"""


def paced(pictures, stop):
    start_s = time.monotonic()
    for index, picture in zip(count(), cycle(pictures)):
        if stop.wait(start_s + index / 20 - time.monotonic()):
            return
        yield index, picture


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture
def serve(tmp_path, launch):
    """Return a function that starts the server and its camera."""
    program, stop = shutil.which("mediamtx", path=f"{sys.prefix}/tools/bin:{os.environ['PATH']}"), threading.Event()
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs mediamtx")
    (tmp_path / "server.yml").write_text(SERVER)
    create_tls_context(tmp_path, "IP:127.0.0.1")

    def publish(started):
        with suppress(av.FFmpegError), av.open(ADDRESS, "w", "rtsp", options={"rtsp_transport": "tcp"}) as out:
            options = {"preset": "ultrafast", "tune": "zerolatency", "g": "10"}
            stream = out.add_stream("libx264", 20, options, width=640, height=360)
            for index, picture in paced(room_pictures() + room_pictures()[::-1], stop):
                frame = av.VideoFrame.from_ndarray(picture)
                frame.pts = index
                out.mux(stream.encode(frame))
                started.set()

    def serve():
        server, started = launch(program, "server.yml", cwd=tmp_path, stdout=DEVNULL), threading.Event()
        wait_for(lambda: listening(8554))
        threading.Thread(target=publish, args=[started], daemon=True).start()
        assert started.wait(30)
        return server

    yield serve
    stop.set()


def test_a_stream_is_shown_sent_on_and_reconnected_and_its_password_is_kept(tmp_path, launch, serve, chromium):
    server, table = serve(), tmp_path / "out/live.jsonl"
    run = launch(
        EYELINE, "track", ADDRESS, "-o", table, "--preview", "--lsl", "--video", table.with_suffix(".mp4"), stderr=PIPE
    )
    said = [wait_for(lambda: re.search(r"http://127\.0\.0\.1:\S+", run.stderr.readline()))[0]]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.goto(said[0], wait_until="commit")
        page.wait_for_function("document.images[0]?.naturalWidth == 640")
    with pytest.raises(urllib.error.HTTPError):
        urllib.request.urlopen(said[0].rpartition("/")[0] + "/frames")

    (found,) = pylsl.resolve_bypred("type = 'Gaze' and contains(source_id, 'rtsp')", timeout=30)
    inlet = pylsl.StreamInlet(found)
    values, stamp = inlet.pull_sample(timeout=30)
    assert 0 < pylsl.local_clock() - stamp < 5
    sample = dict(zip(inlet.info().get_channel_labels(), values, strict=True))
    said.append(inlet.info().as_xml())

    server.kill()
    server.wait()
    time.sleep(1.5)
    before = lines_in(table)
    serve()
    wait_for(lambda: lines_in(table) > before + 20)
    run.send_signal(signal.SIGINT)
    said.append(run.stderr.read())
    assert run.wait() == 0 and "is back" in said[-1]
    rows, sidecar = (
        [json.loads(line) for line in table.read_text().splitlines()],
        json.loads(table.with_suffix(".jsonl.json").read_text()),
    )
    assert any((row["frame"], row["gaze_x"]) == (sample["frame"], sample["gaze_x"]) for row in rows)
    assert rows[0]["source"] == "rtsp://127.0.0.1:8554/room" and sidecar["reconnections"] == 1 and sidecar["complete"]
    assert PASSWORD not in "".join(said)
    assert not any(PASSWORD.encode() in path.read_bytes() for path in table.parent.iterdir())


def test_a_slow_reader_gets_the_newest_frame_and_the_drops_are_counted(serve):
    serve()
    source, indices = Source(ADDRESS, CameraResolver(), FrameSelection(end_s=2.5)), []
    for frame in source.frames():
        assert time.monotonic() - frame.arrived_s < 0.25
        indices.append(frame.index)
        time.sleep(0.4)
    assert len(indices) >= 4 and min(np.diff(indices)) >= 3
    assert 0 <= source.live.dropped_count - (indices[-1] + 1 - len(indices)) <= 12


@pytest.mark.parametrize(
    "address", [ADDRESS.replace("lab:", "other:"), f"http://lab:{PASSWORD}@127.0.0.1:9/a?pwd={PASSWORD}"]
)
def test_a_stream_that_fails_says_why_without_the_password(tmp_path, serve, address):
    serve()
    run = command("track", address, cwd=tmp_path)
    assert run.returncode == 1 and "127.0.0.1" in run.stderr and PASSWORD not in run.stderr
    with pytest.raises(eyeline.EyelineError) as raised:
        next(Source(address, CameraResolver(), FrameSelection()).frames())
    assert PASSWORD not in "".join(traceback.format_exception(raised.value)) and raised.value.__context__ is None


def test_rtsps_is_read_only_with_a_trusted_certificate(tmp_path, serve, monkeypatch):
    serve()
    address = ADDRESS.replace("rtsp:", "rtsps:").replace("8554", "8322")

    with pytest.raises(eyeline.EyelineError, match="set EYELINE_CA_FILE"):
        read_frames(address, end_s=0.3)
    monkeypatch.setenv("EYELINE_CA_FILE", str(tmp_path / "certificate.pem"))
    assert read_frames(address, end_s=0.3)


def test_http_is_live_as_jpegs_and_read_whole_as_a_file(tmp_path):
    stop = threading.Event()

    class Camera(SimpleHTTPRequestHandler):
        def do_GET(self):
            if self.path != "/live":
                return super().do_GET()
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=edge")
            self.end_headers()
            with suppress(ConnectionError):
                for _, picture in paced(room_pictures(), stop):
                    jpeg = cv2.imencode(".jpg", picture[..., ::-1])[1].tobytes()
                    self.wfile.write(b"--edge\r\nContent-Type: image/jpeg\r\n\r\n" + jpeg + b"\r\n")
            return None

    encode(tmp_path / "a.mkv", room_pictures()[:30])
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Camera, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        lines = command("track", f"{address}/live", "--end", "4", "-o", "-").stdout.splitlines()
        recorded = list(Source(f"{address}/a.mkv", CameraResolver(), FrameSelection()).frames())
        stop.set()
        server.shutdown()
    assert len({json.loads(line)["frame"] for line in lines}) > 1
    assert [frame.index for frame in recorded] == list(range(30))
