import json

import cv2
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from eyeline import EyelineError
from eyeline.io.camera_file import read_intrinsics

TYPED = "fx: 600\nfy: 600\ncx: 320\ncy: 240\n"
OPENCV = """# Calibrated on Monday
%YAML:1.0
---
camera_matrix: !!opencv-matrix
   rows: 3
   cols: 3
   dt: d
   data: [ 600., 0., 320., 0., 600., 240., 0., 0., 1. ]
distortion_coefficients: !!opencv-matrix
   rows: 1
   cols: 4
   dt: d
   data: [ -3.0E-01, 1.0e-01, 0., 0. ]
"""
RADIAL = (-0.3, 0.1, 0, 0, 0, 0, 0, 0)


def load_camera(tmp_path, suffix, text):
    (path := tmp_path / f"camera.{suffix}").write_text(text, encoding="utf-8")
    return read_intrinsics(path).get_camera(640, 480)


def format_json(**fields):
    return json.dumps({"fx": 600, "fy": 600, "cx": 320, "cy": 240} | fields)


@pytest.mark.parametrize(
    ("suffix", "text", "expected_terms"),
    [
        ("yaml", OPENCV, RADIAL),
        ("yaml", TYPED + "k1: -3.0E-01\nk2: 1e-1", RADIAL),
        ("yaml", TYPED + "distortion: {k1: -0.3, k2: 0.1}", RADIAL),
        ("yaml", TYPED + "k1: -0.3\nk4: 0.4\nk5: 0.5\nk6: 0.6", (-0.3, 0, 0, 0, 0, 0.4, 0.5, 0.6)),
        ("json", format_json(distortion_coeffs=[-0.3, 0.1, 0, 0]), RADIAL),
        ("json", format_json(dist_coefs=[[-0.3, 0.1, 0, 0, 0]]), RADIAL),
        ("txt", TYPED.replace(":", " =") + "k1 = -3.0E-01\nk2 = 0,1", RADIAL),
    ],
)
def test_read_intrinsics_keeps_distortion(tmp_path, suffix, text, expected_terms):
    camera = load_camera(tmp_path, suffix, text)
    assert (camera.fx, camera.cy, camera.fisheye) == (600, 240, False)
    assert camera.distortion == pytest.approx(expected_terms)


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("txt", TYPED.replace(":", " =") + "k1 = 0.1\nk3 = 0.3\nfisheye = true"),
        ("yaml", TYPED + "model: fisheye\nk1: 0.1\nk3: 0.3"),
        ("json", format_json(model="kannala_brandt4", coeffs=[0.1, 0, 0.3, 0, 0])),
        ("yaml", TYPED + "distortion_model: equidistant\ndistortion_coefficients: {data: [0.1, 0, 0.3, 0]}"),
    ],
)
def test_read_intrinsics_recognizes_fisheye(tmp_path, suffix, text):
    camera = load_camera(tmp_path, suffix, text)
    assert (camera.fisheye, camera.distortion) == (True, (0.1, 0, 0.3, 0))


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("json", format_json(RadialDistortion=[-0.3, 0.1]), "unknown key RadialDistortion"),
        ("json", format_json(lens={"k1": 1}), "unknown key lens"),
        ("json", format_json(model="ftheta"), "'ftheta' is not supported"),
        ("json", format_json(distortion={"k1": 0.1, "s1": 0.1}), "unknown distortion term s1"),
        ("json", format_json(distortion=[0.1] * 12), "at most 8 terms"),
        ("json", format_json(fisheye=True, p1=0.1), "unknown distortion term p1"),
        ("json", format_json(cx=0.5, cy=0.5), "cx is 0.5"),
        ("json", format_json(fx=26, fy=26), "not millimeters"),
        ("json", format_json(fx=26), "fx is 26"),
        ("json", "[" * 200_000, "cannot be read"),
        ("yaml", TYPED + "fx: 700", "fx is given twice"),
        ("yaml", OPENCV + "xi: 1.2", "unknown key xi"),
        ("txt", "600 600 320 240 -0.3", "5 values"),
        ("xml", "<opencv_storage>", "cannot be read"),
    ],
    ids=range(14),
)
def test_read_intrinsics_refuses_by_name(tmp_path, suffix, text, cause):
    with pytest.raises(EyelineError, match=cause):
        load_camera(tmp_path, suffix, text)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.sampled_from(["yml", "xml", "json"]),
    st.floats(300, 3000),
    st.sampled_from([4, 5, 8]).flatmap(lambda size: st.lists(st.floats(-1, 1, width=32), min_size=size, max_size=size)),
)
def test_read_intrinsics_round_trips_opencv_file_storage(tmp_path, suffix, focal, terms):
    storage = cv2.FileStorage(path := tmp_path / f"camera.{suffix}", cv2.FILE_STORAGE_WRITE)
    storage.write("camera_matrix", np.array([[focal, 0, 320], [0, focal, 240], [0, 0, 1]]))
    storage.write("distortion_coefficients", np.array([terms]))
    storage.write("board_squares", 9)
    storage.release()

    intrinsics = read_intrinsics(path)

    assert intrinsics.fx == pytest.approx(focal)
    assert (*intrinsics.distortion, *[0] * 8)[: len(terms)] == pytest.approx(terms)
