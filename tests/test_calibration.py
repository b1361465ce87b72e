"""One camera, as various programs and people write it."""

import json
from contextlib import suppress

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eyeline import EyelineError
from eyeline.io.camera_file import read_intrinsics

MATRIX, TERMS = [600.5, 0, 320, 0, 610, 240, 0, 0, 1], [-0.1, 0.02, 0, 0, 0.003]
ROS = f"""image_width: 640
image_height: 480
camera_matrix: {{rows: 3, cols: 3, data: {MATRIX}}}
distortion_model: plumb_bob
distortion_coefficients: {{rows: 1, cols: 5, data: {TERMS}}}
"""
ECHOED = f"header: {{seq: 1}}\nheight: 480\nwidth: 640\nD: {TERMS}\nK: {MATRIX}\n---\nheader: {{seq: 2}}\n"


def check(path, terms=()):
    camera = read_intrinsics(path).get_camera(640, 480)
    assert (camera.fx, camera.fy, camera.cx, camera.cy) == pytest.approx((600.5, 610, 320, 240))
    assert camera.distortion[:5] == pytest.approx(terms)


@pytest.mark.parametrize("suffix", [".yml", ".xml", ".json"])
def test_opencv(tmp_path, suffix):
    storage = cv2.FileStorage(str(path := tmp_path / f"camera{suffix}"), cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", np.reshape(MATRIX, (3, 3)))
    storage.write("distortion_coefficients", np.array(TERMS))
    storage.release()
    check(path, TERMS)


@pytest.mark.parametrize("text", [ROS, ECHOED])
def test_ros(tmp_path, text):
    (tmp_path / "camera.yaml").write_text(text)
    check(tmp_path / "camera.yaml", TERMS)


def test_open3d(tmp_path):
    fields = {"width": 640, "height": 480, "intrinsic_matrix": np.reshape(MATRIX, (3, 3)).T.ravel().tolist()}
    (tmp_path / "camera.json").write_text(json.dumps(fields))
    check(tmp_path / "camera.json")


@pytest.mark.parametrize(
    "text",
    [
        "600.5 610 320 240",
        "600.5, 610, 320, 240\n",
        "\ufeffFX = 600.5\r\nFY = 610\r\n\r\nCX = 320\r\nCY = 240\r\n",
        "fx: 600,5\nfy: 610\ncx: 320\ncy: 240",
        "fx=600.5, fy=610, cx=320, cy=240",
        "My webcam\nfx;fy;cx;cy\n600,5;610;320;240\n",
        "cx,cy,fx,fy\n320,240,600.5,610",
        "# K\n600.5 0 320\n0 610 240\n0 0 1",
    ],
)
def test_typed_by_hand(tmp_path, text):
    (tmp_path / "camera.txt").write_text(text, encoding="utf-8")
    check(tmp_path / "camera.txt")


@given(
    st.sampled_from([".txt", ".yaml", ".json", ".xml"]),
    st.lists(
        st.sampled_from([*"{}[]:,; \n-<>/1K", "fx", "fy", "cx", "cy", "data", "600", "depth_scale", '"']), max_size=30
    ),
)
def test_nonsense_gives_an_error_of_ours_or_a_camera(tmp_path_factory, suffix, pieces):
    (path := tmp_path_factory.getbasetemp() / f"camera{suffix}").write_text("".join(pieces))
    with suppress(EyelineError):
        assert read_intrinsics(path).fx > 0
