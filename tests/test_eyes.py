"""The route with no neural network, on real faces before depth that is drawn here."""

import cv2
import numpy as np
import pytest
from footage import command
from metrics import read_csv

import eyeline
from eyeline.eyes.cascade import eyes_by_proportion
from eyeline.geometry.camera import unproject
from eyeline.video.image_file import read_image

CAMERA, WALL_M = eyeline.Camera.from_fov(60, 960, 720), 4.0


class Portraits:
    def __init__(self, real):
        self._folder, self._labels = real / "london", read_csv(real / "london/pupils.csv")

    def stage(self, *placed, roll_deg=0):
        """Return colour, half-size depth and pupils for heads given as (who, u, z in metres)."""
        rgb, depth, pupils = np.full((720, 960, 3), 200, np.uint8), np.full((720, 960), WALL_M, np.float32), []
        for who, u, z_m in placed:
            label, px_per_m = self._labels[who], CAMERA.fx / z_m
            eyes = np.array([[float(label[f"{side}_eye_{axis}"]) for axis in "uv"] for side in ("left", "right")])
            scale = 0.063 * px_per_m / np.linalg.norm(eyes[0] - eyes[1])
            mapping = cv2.getRotationMatrix2D(eyes.mean(axis=0), roll_deg, scale)
            mapping[:, 2] += (u, 300) - eyes.mean(axis=0)
            down, across = (np.mgrid[:720, :960] - np.array([300, u])[:, None, None]) / px_per_m
            inside = np.hypot(across / 0.09, down / 0.14) < 1
            rgb[inside] = cv2.warpAffine(read_image(self._folder / label["file"]), mapping, (960, 720))[inside]
            depth[inside] = (z_m - 0.012 + 8 * across**2)[inside]
            pupils.append(eyes @ mapping[:, :2].T + mapping[:, 2])
        return rgb, depth[::2, ::2], pupils


@pytest.fixture(scope="module")
def portraits(real):
    return Portraits(real)


def tracker(**options):
    return eyeline.Tracker(CAMERA, gaze=False, **options)


def test_eyes_by_proportion():
    assert eyes_by_proportion(np.array([100.0, 50, 300, 250])) == pytest.approx(np.array([[237, 128], [163, 128]]))


def test_three_people_in_metres(portraits):
    distances = 0.8, 1.5, 2.4
    rgb, depth, pupils = portraits.stage(*zip(range(3), (200, 500, 780), distances, strict=True))
    people = sorted(tracker().update(rgb, depth).people, key=lambda person: person.box[0])
    for person, truth, z_m in zip(people, pupils, distances, strict=True):
        rays = unproject(truth, CAMERA)
        assert [person.left_eye.position, person.right_eye.position] == pytest.approx(
            rays / rays[:, 2:] * z_m, abs=0.012
        )
        assert person.range_from == "depth" and np.isnan(person.gaze).all()


@pytest.mark.parametrize("change", [lambda z: np.full_like(z, 1), lambda z: np.where(z < 2, 1, z), lambda z: z * 2])
def test_a_poster_a_cut_out_and_a_giant_get_no_row(portraits, change):
    rgb, depth, _ = portraits.stage((0, 480, 1.0))
    assert tracker().update(rgb, change(depth)).people == ()


def test_without_depth_and_in_infrared(portraits):
    rgb, *_ = portraits.stage((0, 480, 1.0))
    (person,) = tracker().update(rgb[..., 0].astype(np.uint16) * 4).people
    assert (person.range_from, person.origin[2]) == ("face", pytest.approx(1, abs=0.12))


def test_a_face_is_followed_through_a_tilt(portraits):
    following = tracker()
    for index, roll_deg in enumerate(range(0, 42, 2)):
        rgb, depth, (pupils,) = portraits.stage((0, 480 + 3 * index, 1.0), roll_deg=roll_deg)
        (person,) = following.update(rgb, depth, index / 30).people
        assert person.track == 1
    assert [person.left_eye.pixel, person.right_eye.pixel] == pytest.approx(pupils, abs=4)


def play(portraits, script, **options):
    """Run spells of (seconds, who is where), and return the last frame's (track, name) from left to right for each."""
    following, time_s, seen = tracker(**options), 0.0, []
    for seconds, placed in script:
        rgb, depth, _ = portraits.stage(*placed)
        for _ in range(round(10 * seconds)):
            people, time_s = following.update(rgb, depth, time_s).people, time_s + 0.1
        seen.append([(person.track, person.name) for person in sorted(people, key=lambda person: person.box[0])])
    return seen


def test_somebody_who_returns_gets_their_track_back_and_nobody_else_does(portraits):
    script = (1, [(0, 300, 1.0)]), (5, []), (3, [(1, 300, 1.0)]), (5, []), (3, [(0, 700, 1.3)])
    first, _, other, _, returned = play(portraits, script)
    assert first == returned != other


def test_somebody_who_steps_into_a_short_gap_does_not_inherit_the_name(portraits, real, tmp_path):
    eyeline.enrol("Ana", real / "london/neutral/001.jpg", people=tmp_path, cascade=True)
    first, _, second = play(portraits, [(1, [(0, 300, 1.0)]), (0.5, []), (3, [(1, 300, 1.0)])], people=tmp_path)
    assert (first, second) == ([(1, "Ana")], [(2, None)])


def test_a_name_is_never_on_two_people(portraits, real, tmp_path):
    eyeline.enrol("Ana", real / "london/neutral/001.jpg", people=tmp_path, cascade=True)
    ((*twins,),) = play(portraits, [(1, [(0, 300, 1.0), (0, 700, 1.2)])], people=tmp_path)
    assert sorted(str(name) for _, name in twins) == ["Ana", "None"]


def test_the_command_needs_no_model(real, tmp_path, monkeypatch):
    monkeypatch.setenv("EYELINE_MODELS", str(tmp_path / "models"))
    run = command("eyes", real / "realsense", "-o", tmp_path / "eyes.csv", "--video", tmp_path / "eyes.mp4")
    rows = read_csv(tmp_path / "eyes.csv")
    assert len(rows) >= 64, run.stderr
    assert {(row["range_from"], row["gaze_x"]) for row in rows} == {("depth", "")}
    assert not (tmp_path / "models").exists()
