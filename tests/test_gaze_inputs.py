from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eyeline import EyelineError
from eyeline.eyes.position import Locator
from eyeline.eyes.ranging import Ranger, Sizes
from eyeline.gaze import inputs
from eyeline.geometry import boxes, skeleton
from eyeline.geometry.camera import Camera, pixels_per_radian, project, unproject
from eyeline.geometry.directions import aim, from_virtual
from eyeline.geometry.face import MIRRORED_OUTLINE
from eyeline.geometry.warp import transform
from eyeline.io.model_directory import PRESETS
from eyeline.records import Face, Frame, Head, Sighting

CONFIG, CAMERA = PRESETS["default"], Camera.from_fov(100, 1601, 1201)
MIDDLE, CORNER = np.array([800.0, 600]), np.array([1350.0, 250])


def sighting_at(pixel, turn_deg=20):
    """One person 2 m away, who looks the same from the lens wherever they stand."""
    rotation, scale = aim(unproject(pixel, CAMERA)), pixels_per_radian(pixel, CAMERA) / 2
    cos, sin = np.cos(np.radians(turn_deg)), np.sin(np.radians(turn_deg))

    def see(offsets):
        offsets = np.array(offsets) @ np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
        pixels = project(from_virtual(offsets + np.array([0, 0, 2]), rotation), CAMERA)
        return np.concatenate([pixels, offsets[..., 2:] * scale], axis=-1)

    outline = [(0, -0.07, 0), (0, 0.1, 0), (0.07, 0, 0.06), (-0.07, 0, 0.06), (0, 0, -0.01), (0, 0.04, -0.03)]
    eye = np.array([(0.045, 0, 0), (0.016, 0, 0), (0.03, -0.005, 0), (0.03, 0.004, 0), (0.03, 0, 0)])
    eyes = np.stack([eye, eye * (-1, 1, 1)])
    eyes[:, 4, 0] += 0.003
    joints = see(np.random.default_rng(0).uniform((-0.15, 0, -0.1), (0.15, 0.5, 0.1), (18, 3)))
    joints[:, 2] = 1
    box = boxes.enclosing(see([(-0.3, -0.15, 0), (0.3, 0.7, 0), (0.3, -0.15, 0), (-0.3, 0.7, 0)])[:, :2])
    return Sighting(box, np.append(pixel, 0.225 * scale), joints, Face(see(outline), see(eyes), True))


def mirror_image(sighting):
    def flip(points):
        return points * (-1, 1, 1) + (CAMERA.width - 1, 0, 0)

    face = Face(flip(sighting.face.outline)[MIRRORED_OUTLINE], flip(sighting.face.eyes)[::-1], True)
    box = sighting.box[[2, 1, 0, 3]] * (-1, 1, -1, 1) + (CAMERA.width - 1, 0, CAMERA.width - 1, 0)
    return Sighting(box, flip(sighting.head), flip(sighting.keypoints)[skeleton.MIRRORED], face)


def inputs_of(sighting, twist=None):
    return inputs.from_landmarks(sighting, inputs.Framing.of(sighting, CAMERA, CONFIG, twist), CONFIG)


@pytest.mark.parametrize("name", ["keypoints", "face"])
def test_inputs_do_not_depend_on_the_place_in_the_picture(name):
    assert_allclose(inputs_of(sighting_at(CORNER))[name], inputs_of(sighting_at(MIDDLE))[name], atol=0.02)


@pytest.mark.parametrize("name", ["keypoints", "face", "mask"])
def test_mirroring_the_virtual_camera_equals_mirroring_the_picture(name):
    sighting = sighting_at(CORNER)
    assert_allclose(
        inputs_of(sighting, np.diag([-1.0, 1, 1]))[name], inputs_of(mirror_image(sighting))[name], atol=1e-5
    )


@pytest.mark.parametrize("preset", PRESETS)
def test_the_head_crop_is_centred_and_only_a_plain_one_is_square_to_the_picture(preset):
    config = PRESETS[preset]
    mapping = inputs.Framing.of(sighting_at(CORNER), CAMERA, config).head_map(config)
    assert_allclose(transform(mapping, np.full(2, (config.head_px - 1) / 2)), CORNER, atol=2)
    assert (abs(mapping[2, :2]).max() == 0) == (preset == "paper")


def test_joints_outside_the_box_are_unseen():
    sighting = sighting_at(MIDDLE)
    sighting.keypoints[4, :2] = sighting.box[2:] + 100
    assert inputs_of(sighting)["keypoints"].any(axis=1).tolist() == [index != 4 for index in range(18)]


@pytest.mark.parametrize("fps", [5, 30])
def test_velocity_is_in_heights_a_second_at_any_rate(fps):
    start = Sighting(np.array([780.0, 590, 820, 690]), np.array([800.0, 600, 14]))
    walk = [replace(start, box=start.box + np.array([1, 0, 1, 0]) * 80 * index / fps) for index in range(3)]
    velocity = inputs.velocity_input([inputs.Framing.of(s, CAMERA, CONFIG) for s in walk], np.arange(3) / fps)
    assert_allclose(velocity[:, :2], [(0.8, 0)] * 3, atol=1e-6)


def test_eye_crops_are_centred_on_the_eyes_and_swap_in_a_mirror():
    sighting, middle = sighting_at(CORNER), (np.array(CONFIG.eye_px) - 1) / 2
    plain, mirrored = (
        inputs.Framing.of(sighting, CAMERA, CONFIG, twist).eye_maps(sighting.face, CONFIG)
        for twist in (None, np.diag([-1.0, 1, 1]))
    )
    assert_allclose([transform(each, middle) for each in plain], sighting.face.eyes[:, :2, :2].mean(axis=1), atol=0.1)
    assert_allclose(transform(mirrored[0], np.zeros(2)), transform(plain[1], np.zeros(2)), atol=1e-6)


def measure(stage, sighting, scale=1.0, covered=(False, False)):
    head = Head(np.zeros(3), 0.0, sighting.head[2], scale, np.ones(2), np.array(covered))
    return stage(Frame(None, CAMERA), sighting, head)


@pytest.mark.parametrize("pixel", [MIDDLE, CORNER])
def test_distance_and_eyes_from_face_size(pixel):
    place = measure(Locator(None, smooth=True), sighting_at(pixel))
    left, right = place.left_eye, place.right_eye
    assert_allclose(place.origin, 2 * unproject(pixel, CAMERA), atol=0.12)
    assert left.pixel[0] > right.pixel[0]
    assert np.linalg.norm(left.position - right.position) == pytest.approx(0.06, abs=0.004)


@pytest.mark.parametrize(("turn_deg", "covered"), [(70, (False, False)), (0, (True, False))])
def test_the_far_eye_of_a_profile_and_a_covered_eye_are_empty(turn_deg, covered):
    place = measure(Locator(None, smooth=True), sighting_at(MIDDLE, turn_deg), covered=covered)
    assert place.left_eye is None and place.right_eye is not None


def test_a_given_size_overrules_the_picture_and_narrows_the_doubt():
    sizes, sighting = Sizes(height_m={1: 0.87}, pupil_distance_mm={2: 47.25}), sighting_at(MIDDLE)
    guessed, by_height, by_pupils = (
        measure(Ranger(sizes.scale_of(track), smooth=True), sighting, scale=0.9) for track in (3, 1, 2)
    )
    assert [each.scale for each in (guessed, by_height, by_pupils)] == pytest.approx([0.9, 0.774, 0.75], abs=0.001)
    assert by_pupils.metres / guessed.metres == pytest.approx(0.75 / 0.9)
    assert by_height.sigma_m / by_height.metres < guessed.sigma_m / guessed.metres


@pytest.mark.parametrize("sizes", [{"height_m": 175}, {"height_m": {1: np.nan}}, {"pupil_distance_mm": 0.063}])
def test_a_size_in_the_wrong_unit_is_refused(sizes):
    with pytest.raises(EyelineError, match="metres"):
        Sizes(**sizes)
