"""Scene files, and what rays hit in them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import looking

import eyeline
from eyeline.attention import shapes
from eyeline.attention.hits import with_hits
from eyeline.attention.scene import Layout, Scene
from eyeline.geometry.camera import project
from eyeline.geometry.directions import from_yaw_pitch, normalise
from eyeline.structures.result_table import ResultTable

CAMERA = eyeline.Camera.from_fov(70, 1280, 720)
MONITOR = """targets:
  monitor:
    type: screen
    size: [0.5, 0.3]
    resolution: [1000, 600]
    camera_offset: [0, 0.02]
"""


@pytest.fixture
def scene(tmp_path):
    def read(text, name="clip.mp4", camera=CAMERA, depth=None):
        (tmp_path / "scene.yaml").write_text(text, encoding="utf-8")
        return Layout(tmp_path / "scene.yaml").seen_by([name], camera, depth)

    return read


def hit(scene, *people):
    rows = with_hits(ResultTable.from_rows(people), scene)
    return rows.target[0], rows.spot[0]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff# the lab\r\nTargets:\r\n\tmonitor:\r\n\t\tType: Screen\r\n\t\tSIZE: 50 x 30 cm\r\n"
        "\t\tresolution: 1000x600\r\n\r\n\t\tcamera offset: 0, 20 mm\r\n",
        "targets: {monitor: {type: screen, size: '0,5; 0,3', resolution: 1000 600 px, camera-offset: [0, 2cm, 0]}}",
        "targets: {monitor: {type: screen, size: [500 mm, .3 m], resolution: [1e3, 600], camera_offset: (0 0.02)}}",
    ],
)
def test_a_scene_as_people_type_it(scene, text):
    assert scene(text).targets == scene(MONITOR).targets


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (MONITOR.replace("size", "sise"), "line 4: monitor: sise: no such setting"),
        (MONITOR.replace("0.5, 0.3", "50, 30"), "line 2: .*is the unit missing"),
        (MONITOR.replace("0.5, 0.3", "0,5, 0,3"), "line 4: 0,5 is ambiguous inside brackets"),
        (MONITOR.replace("0.3]", "wide]"), "line 4: .*'wide' is not a length"),
        (MONITOR.replace("0.3]", "0.3"), "line 4: expected ','"),
        (MONITOR.replace("screen", "tv"), "line 3: monitor: type"),
        (MONITOR.replace("    camera_offset: [0, 0.02]\n", ""), "line 2: monitor: a screen is placed by one of"),
        (MONITOR + MONITOR[9:], "line 7: monitor is given twice"),
        (MONITOR.replace("monitor", "Camera"), "line 2: Camera: that name is taken"),
        ("targets:\n  a: {type: point, region: [0, 0, 9, 9]}", "line 2: a: a region needs depth"),
        ("targets:\n  a: {type: point, path: no.csv}", "line 2: a: there is no file 'no.csv'"),
        ("targets:\n  a: {type: rectangle, corners: [0 0 1, 1 0 1, 0 1 1, 1 1 1]}", "line 2: a: the corners are not"),
        ("targets:\n  a: {type: rectangle, size: 1 x 1, corners_px: [0 0, 90 0, 0 90, 90 90]}", "must go round"),
        ("cameras:\n  a: {position: 0 0 2, looks_at: 0 0 0}", "line 2: a: looks_at must not be straight"),
        ("- a\n- b", "line 1: expected lines of"),
        ("a: &a [*a]", "cannot be read as YAML"),
        (
            "a: &a [1, 1, 1]\n"
            + "".join(f"{b}: &{b} [{f'*{a},' * 9}]\n" for a, b in zip("abcdef", "bcdefg", strict=True)),
            "holds over",
        ),
    ],
)
def test_a_wrong_scene_gets_its_line_and_the_cause(scene, text, cause):
    with pytest.raises(eyeline.EyelineError, match=cause):
        scene(text)


def test_a_screen_that_carries_the_camera_is_seen_from_the_users_side(scene):
    # The user's left is the camera's right, and the screen hangs below the camera.
    assert hit(scene(MONITOR), looking((0, 0, 0.6), (0.2, 0.22, 0))) == ("monitor", pytest.approx([100, 400], abs=0.1))
    assert hit(scene(MONITOR), looking((0, 0, -0.6), (0.2, 0.22, 0)))[0] == ""
    (tilted,) = scene(MONITOR + "    camera_tilt_deg: 30\n").targets
    assert tilted.centre == pytest.approx([0, 0.17 * np.cos(np.pi / 6), 0.17 / 2], abs=1e-5)


def test_corners_in_the_picture_and_a_region_with_depth_find_the_true_place(scene):
    right = np.array([np.cos(0.5), 0, np.sin(0.5)])
    corners = (0.3, 0.1, 3) + shapes.CORNERS[:, :2] * (1.2, 0.8) @ [right, (0, 1, 0)]
    pixels = project(corners, CAMERA)
    (poster,) = scene(
        f"targets: {{p: {{type: rectangle, size: [1.2, 0.8], corners_px: {pixels.round().tolist()}}}}}"
    ).targets
    np.testing.assert_allclose(shapes.corners_of(poster)[:4], corners, atol=0.02)

    depth = np.full((360, 640), 3, np.float32)
    depth[:, :330] = 1.5  # somebody before a third of it
    region = [*project(np.array([-0.3, -0.2, 3]), CAMERA), *project(np.array([0.9, 0.6, 3]), CAMERA)]
    (poster,) = scene(f"targets: {{p: {{type: rectangle, region: {np.round(region).tolist()}}}}}", depth=depth).targets
    assert [*poster.centre, *poster.size] == pytest.approx([0.3, 0.2, 3, 1.2, 0.8, 0], abs=0.01)


def test_the_rooms_frame_and_clock_become_the_cameras(scene, tmp_path):
    (tmp_path / "robot.csv").write_text("Robot log\nTime;X;Y;Z\n0:10;0;0;1\n20;0;2,0;1\n")
    text = """
    cameras:
      Left: {position: [-2, 0, 1], looks_at: [0, 0, 1], time_offset: 10 s}
      right: {position: [2, 0, 1], looks_at: [0, 0, 1]}
    targets:
      lamp: {type: point, position: [0, 0, 2]}
      robot: {type: point, path: robot.csv}
    """
    seen = scene(text, "left.mp4")
    assert seen.targets[0].centre == [0, -1, 2]
    np.testing.assert_allclose(seen.centres(seen.targets[1], np.array([5.0, 11])), [[-1, 0, 2], [np.nan] * 3])
    assert scene(text.replace("Left", "room"), "room").targets == seen.targets
    with pytest.raises(eyeline.EyelineError, match=r"no camera named like top\.mp4; it has Left, right"):
        scene(text, "top.mp4")


def points(**places):
    return Scene(
        [shapes.target_at(name, "point", at, np.eye(3), np.zeros(3), radius=0.1) for name, at in places.items()]
    )


@pytest.mark.parametrize(
    ("scene", "changes", "expected"),
    [
        (points(a=(2, 0, 3)), {}, "a"),
        (points(a=(2, 0.2, 3)), {}, "a"),
        (points(a=(2, 0.8, 3)), {}, ""),
        (points(a=(2, 0, 3)), {"gaze_cone_deg": 90}, ""),
        (points(a=(2, 0.2, 3), b=(2, -0.2, 3)), {}, ""),
        (points(a=(3, 0, 3), b=(1.5, 0, 3)), {}, "b"),
        (points(a=(2, 0, 3)), {"left_eye_openness": 0.1}, ""),
        # A wrong distance explains a miss along the camera's ray, and not one across it.
        (points(a=(1, 0, 3.35)), {"gaze_cone_deg": 5}, ""),
        (points(a=(1, 0, 3.35)), {"gaze_cone_deg": 5, "range_sigma_m": 0.3}, "a"),
        (points(a=(1, 0.35, 3)), {"gaze_cone_deg": 5, "range_sigma_m": 0.3}, ""),
    ],
)
def test_a_hit_weighs_the_evidence(scene, changes, expected):
    assert hit(scene, looking((0, 0, 3), (1, 0, 3), **changes))[0] == expected


def test_heads_hands_and_the_camera_are_always_targets():
    other = looking((1, 0, 3), (0, 0, 0), track=7, left_hand_x=0.7, left_hand_y=0.6, left_hand_z=3)
    for place, expected in (((1, 0, 3), "track 7"), ((0.7, 0.6, 3), "track 7 hands"), ((0, 0, 0), "camera")):
        assert hit(Scene(), looking((0, 0, 3), place), other)[0] == expected
    assert hit(Scene(), looking((0, 0, 3), (1, 0, 3)), other | {"frame": 1})[0] == ""


shares = st.floats(-0.5, 0.5)


@given(st.tuples(shares, shares), st.tuples(shares, shares, shares), st.floats(-60, 60), st.floats(-60, 60))
def test_a_ray_at_a_spot_finds_that_spot(share, origin, yaw, pitch):
    into = from_yaw_pitch(np.array([yaw, pitch]))
    right = normalise(np.cross([0, 1, 0], into))
    axes = np.stack([right, np.cross(into, right), into])
    target = shapes.target_at("a", "screen", np.zeros(3), axes, np.array([0.8, 0.5]), resolution=[800, 500])
    spot, origin = (np.add(share, 0.5)) * (800, 500), origin - 2 * into
    point = shapes.nearest_to_ray(target, origin, normalise(shapes.from_spot(target, spot) - origin))
    np.testing.assert_allclose(shapes.to_spot(target, point), spot, atol=0.1)
