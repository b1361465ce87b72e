import hashlib
import subprocess
import sys
from dataclasses import replace
from itertools import islice

import cv2
import huggingface_hub
import numpy as np
import pytest
from footage import room_pictures
from hypothesis import given
from hypothesis import strategies as st

import eyeline
from eyeline import EyelineError
from eyeline.geometry import boxes
from eyeline.geometry.planar import shrunk
from eyeline.inference import detr_graph, registry
from eyeline.inference.engine import Engine, Graph
from eyeline.io.camera_file import CameraResolver
from eyeline.perception.detector import PersonDetector
from eyeline.perception.reuse import encode
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.image_file import read_image
from eyeline.video.source import Source

MODEL = replace(registry.PEOPLE, sha256=hashlib.sha256(b"weights").hexdigest())


@pytest.fixture
def serve(monkeypatch, tmp_path):
    """Stand in for the hub, with an empty cache."""
    monkeypatch.setenv("EYELINE_MODELS", str(tmp_path))

    def serve(content):
        def download(repository, name, revision, local_dir):
            assert huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY
            assert revision in (MODEL.revision, "main")
            if content is None:
                raise ConnectionError
            (local_dir / name).write_bytes(content)
            return local_dir / name

        monkeypatch.setattr(huggingface_hub, "hf_hub_download", download)

    return serve


def test_a_damaged_model_is_fetched_again_and_then_needs_no_network(serve):
    MODEL.path.write_bytes(b"wei")
    serve(b"weights")
    assert registry.fetch(MODEL).read_bytes() == b"weights"
    serve(None)
    assert registry.fetch(MODEL).read_bytes() == b"weights"


@pytest.mark.parametrize(("content", "message"), [(b"tampered", "SHA-256"), (None, "eyeline models fetch")])
def test_a_failed_download_says_why_and_leaves_nothing(serve, tmp_path, content, message):
    serve(content)
    with pytest.raises(EyelineError, match=message):
        registry.fetch(MODEL)
    assert not list(tmp_path.iterdir())


WATCHED_RUN = """
import os, sys
for name in ("CI", "OPENVINO_TELEMETRY_OPTOUT"):  # either would switch OpenVINO's analytics off for us
    os.environ.pop(name, None)
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "urllib.Request", "os.fork"):
        os._exit(print(event, flush=True) or 1)
sys.addaudithook(refuse)
import eyeline
assert next(eyeline.track(sys.argv[1], end_s=0.01)).people
assert "torch" not in sys.modules
"""


def test_tracking_tries_no_connection_and_imports_no_torch(examples):
    for model in registry.FOR_TRACKING:
        registry.fetch(model)
    run = subprocess.run([sys.executable, "-c", WATCHED_RUN, examples / "room.mp4"], capture_output=True, text=True)
    assert run.returncode == 0, run.stdout + run.stderr


FIRST_RUN = """
import sys, time, hashlib, dataclasses, huggingface_hub, numpy
from eyeline.inference import registry
from eyeline.inference import detr_graph
from eyeline.inference.engine import Engine, Graph
from eyeline.io.model_directory import DEFAULT_MODEL
content = (DEFAULT_MODEL / "eyes.onnx").read_bytes()
def download(repository, name, revision, local_dir):
    with (local_dir / name).open("wb") as file:
        for start in range(0, len(content), 200_000):
            file.write(content[start : start + 200_000])
            time.sleep(0.1)
    return local_dir / name
huggingface_hub.hf_hub_download = download
model = dataclasses.replace(registry.PEOPLE, file="a.onnx", sha256=hashlib.sha256(content).hexdigest())
print(Engine().load(Graph.of(registry.fetch(model)))(numpy.ones((1, 2, 32, 48, 3), numpy.uint8))[0].sum())
"""


def test_first_runs_at_once_and_a_damaged_compiled_model_do_no_harm(tmp_path, monkeypatch):
    monkeypatch.setenv("EYELINE_MODELS", str(tmp_path))
    runs = [subprocess.Popen([sys.executable, "-c", FIRST_RUN], stdout=subprocess.PIPE) for _ in range(2)]
    (answer,) = {run.communicate()[0] for run in runs}
    assert answer and sorted(path.name for path in tmp_path.iterdir()) == ["a.onnx", "compiled"]
    (compiled,) = (tmp_path / "compiled").iterdir()
    compiled.write_bytes(compiled.read_bytes()[:-999] + bytes(999))
    assert subprocess.check_output([sys.executable, "-c", FIRST_RUN]) == answer


def test_eight_bits_find_the_people_that_the_whole_detector_finds():
    quick, whole = PersonDetector(), PersonDetector()
    whole._backbone, whole._transformer = (
        Engine().load(replace(part(None), identity=part.__name__))
        for part in (detr_graph.backbone, detr_graph.transformer)
    )
    for picture in room_pictures()[::25]:
        (ours, *_), (theirs, scores, _) = quick(picture), whole(picture)
        assert boxes.iou(theirs[scores > 0.95, None], ours).max(axis=1).min() > 0.75


def test_half_precision_leaves_the_face_mesh_where_it_is(real):
    crop = cv2.resize(read_image(min(real.glob("london/neutral/*.jpg"))), (192, 192), interpolation=cv2.INTER_AREA)
    quick = Engine().load(Graph.pretrained(registry.FACE_MESH))(crop[None])
    exact = Engine().load(Graph.of(registry.fetch(registry.FACE_MESH)))(crop[None] / np.float32(255))
    assert exact[1].item() > 0
    assert np.abs(quick[0] - exact[0]).mean() < 0.08  # rounding the answers to bf16 alone gives twice that


def test_reused_features_find_the_people_that_fresh_ones_find(real):
    detector, encoded, overlaps, reuses = PersonDetector(), None, [], []
    for frame in islice(Source(real / "videos/vtest.avi", CameraResolver(), FrameSelection()).frames(), 0, 60, 10):
        (found, _, encoded), fresh = detector(frame.rgb, encoded), detector(frame.rgb)
        overlaps += boxes.iou(fresh.boxes[fresh.scores > 0.99, None], found).max(axis=1).tolist()
        reuses.append(encoded.reuses)
    assert reuses[-1] > 2 and np.median(overlaps) > 0.85 and min(overlaps) > 0.5


@given(*[st.integers(0, 200)] * 2, *[st.integers(24, 100)] * 2)
def test_only_a_window_round_a_change_is_encoded_and_none_of_the_change_is_missed(left, top, width, height):
    shown = []

    def backbone(picture):
        shown.append(picture.size)
        return shrunk(picture, detr_graph.STRIDE_PX).astype(np.float32)

    before = np.random.default_rng(0).integers(100, size=(320, 416, 3), dtype=np.uint8)
    after = before.copy()
    after[top : top + height, left : left + width] += 120
    first = encode(before, backbone, None)
    features = encode(after, backbone, first).features
    assert len(shown) == 2 and shown[1] < 0.5 * shown[0]
    assert np.array_equal(features, backbone(after)) and np.array_equal(first.features, backbone(before))
    assert np.array_equal(encode(before + 1, backbone, first).features, backbone(before + 1))


def test_an_unknown_device_is_named():
    with pytest.raises(EyelineError, match="no device TOASTER"):
        eyeline.Tracker(device="toaster")
