"""Depth pictures: sampling, registration, units, and folders of them."""

import json

import numpy as np
import PIL.Image
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from eyeline import Camera, EyelineError
from eyeline.geometry.camera import project, unproject
from eyeline.geometry.depth import register, sample_depth
from eyeline.io.camera_file import CameraResolver
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source

CAMERA = Camera.from_fov(60, 64, 48)
PLAIN = {"fx": 55, "fy": 55, "cx": 31.5, "cy": 23.5}


@given(st.floats(1, 62), st.floats(1, 46))
def test_half_size_depth_is_interpolated_bilinearly(u, v):
    rows, columns = np.mgrid[:24, :32].astype(np.float32)
    expected = 1 + 0.1 * (u - 0.5) / 2 + 0.01 * (v - 0.5) / 2
    assert sample_depth(1 + 0.1 * columns + 0.01 * rows, np.array([u, v]), CAMERA) == pytest.approx(expected, abs=0.003)


def test_holes_are_not_averaged_in():
    depth = np.full((48, 64), 2, np.float32)
    depth[:, 32:] = 0
    pixels = np.array([[31.3, 9], [31.9, 9], [-20, 9], [900, 900]])
    assert_allclose(sample_depth(depth, pixels, CAMERA), [2, np.nan, np.nan, np.nan])


@pytest.mark.parametrize(
    ("terms", "fisheye"), [((-0.2, 0.05, 0.002, -0.001, 0, 0, 0, 0), False), ((0.1, 0, 0, 0), True)]
)
@given(u=st.floats(0, 639), v=st.floats(0, 479))
def test_a_lens_round_trip(terms, fisheye, u, v):
    camera = Camera(600, 610, 322, 236, 640, 480, terms, fisheye)
    assert_allclose(project(unproject(np.array([u, v]), camera), camera), (u, v), atol=0.02)


def test_registration_shifts_near_things_more_and_they_hide_far_ones():
    depth = np.full((48, 64), 4, np.float32)
    depth[:, 20:30] = 1
    seen = register(depth, CAMERA, np.eye(3), np.array([0.1, 0, 0]), CAMERA)
    shift = CAMERA.fx * 0.1
    pixels = np.array([[21 + shift, 24], [28 + shift, 24], [15, 24], [23, 24]])
    assert_allclose(sample_depth(seen, pixels, CAMERA), [1, 1, 4, np.nan], atol=0.01)


def write(folder, colours, depths, value=1500, dtype=np.uint16, size=(48, 64), camera=None):
    """Each depth picture is one step further than the last."""
    pictures = {name: np.zeros((48, 64, 3), np.uint8) for name in colours}
    pictures |= {name: np.full(size, value and value + step, dtype) for step, name in enumerate(depths)}
    for name, pixels in pictures.items():
        (folder / name).parent.mkdir(exist_ok=True)
        PIL.Image.fromarray(pixels).save(folder / name)
    if camera:
        (folder / "intrinsics.json").write_text(json.dumps(camera))
    return folder


def distances(folder, **options):
    frames = Source(folder, CameraResolver(), FrameSelection(**options)).frames()
    return [None if frame.depth is None else round(float(frame.depth.max()), 4) for frame in frames]


@pytest.mark.parametrize(
    ("colours", "depths"),
    [
        (["color/2.jpg", "color/10.jpg"], ["depth/2.png", "depth/10.png"]),
        (["RGB/color_2.png", "RGB/color_10.png"], ["Depth/depth_0002.png", "Depth/depth_0010.png"]),
        (["a2_color.png", "a10_color.png"], ["a2_depth.png", "a10_depth.png"]),
        (
            ["rgb/1305031102.175.png", "rgb/1305031102.211.png"],
            ["depth/1305031102.160.png", "depth/1305031102.226.png"],
        ),
    ],
)
def test_pictures_pair_by_name_number_or_time(tmp_path, colours, depths):
    assert distances(write(tmp_path, colours, depths, size=(24, 32))) == [1.5, 1.501]


def test_a_tum_folder_has_its_own_unit_and_times(tmp_path):
    write(tmp_path, ["rgb/1305031102.1.png", "rgb/1305031102.3.png"], ["depth/1305031102.11.png"], value=10_000)
    (tmp_path / "depth.txt").touch()
    assert distances(tmp_path) == [2, None]
    assert [frame.time_s for frame in Source(tmp_path, CameraResolver(), FrameSelection()).frames()] == pytest.approx(
        [0, 0.2], abs=1e-5
    )


def test_a_missing_depth_picture_shifts_no_other(tmp_path, caplog):
    write(tmp_path, [f"color/{n}.png" for n in range(3)], ["depth/0.png", "depth/2.png"])
    assert distances(tmp_path) == [1.5, None, 1.501]
    assert "1 of 3 color images have no depth image, first 1.png" in caplog.text


def test_all_zero_depth_is_no_depth(tmp_path, caplog):
    assert distances(write(tmp_path, ["color/0.png"], ["depth/0.png"], value=0)) == [None]
    assert "all zero" in caplog.text


@pytest.mark.parametrize(
    ("stored", "options"),
    [
        ({"value": 102, "dtype": np.uint8}, {"depth_max_m": 5}),
        ({"value": 20_000}, {"depth_unit_m": 0.0001}),
        ({"value": 8000, "camera": PLAIN | {"depth_scale": 4000}}, {}),
    ],
)
def test_units(tmp_path, stored, options):
    assert distances(write(tmp_path, ["color/0.png"], ["depth/0.png"], **stored), **options) == [2]


def test_extrinsics_in_the_camera_file_register_depth_of_another_shape(tmp_path):
    pose = {"rotation": np.eye(3).tolist(), "translation": [0, 0, 0.1]}
    camera = PLAIN | {"depth_camera": {"fx": 30, "fy": 30, "cx": 19.5, "cy": 19.5}, "depth_to_color": pose}
    assert distances(write(tmp_path, ["color/0.png"], ["depth/0.png"], size=(40, 40), camera=camera)) == [1.6]


@pytest.mark.parametrize(
    ("depth", "stored", "cause"),
    [
        ("depth/7.png", {}, "pair up by name or time"),
        ("depth/0.png", {"value": 100, "dtype": np.uint8}, "--depth-max"),
        ("depth/0.png", {"value": 20_000}, "20 m away"),
        ("depth/0.png", {"value": 150}, "--depth-unit"),
        ("depth/0.png", {"size": (40, 40)}, "another shape"),
        ("depth/0.png", {"camera": PLAIN | {"width": 1280, "height": 720}}, "for 1280x720 images"),
        ("depth/0.png", {"camera": PLAIN | {"cx": 320, "cy": 240}}, "far from the middle"),
    ],
)
def test_a_bad_folder_names_the_cause(tmp_path, depth, stored, cause):
    with pytest.raises(EyelineError, match=cause):
        distances(write(tmp_path, ["color/0.png"], [depth], **stored))
