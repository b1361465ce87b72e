import numpy as np
import pytest
from samples import person, result

from eyeline import Camera, Frame, Result
from eyeline.display.blurring import Blurrer
from eyeline.display.overlay import AWAY, TOWARDS, draw_overlay


def painted(gaze, colour):
    """Return the (u, v) offsets from the eyes of the pixels of one colour, above the legend."""
    picture = draw_overlay(result(person(gaze=np.array(gaze))))[:170].astype(int)
    return np.argwhere(abs(picture - colour).max(axis=-1) < 40)[:, ::-1] - 99.5


@pytest.mark.parametrize(
    ("gaze", "colour", "other"),
    [((0.8, 0, -0.6), TOWARDS, AWAY), ((0, -0.8, -0.6), TOWARDS, AWAY), ((-0.8, 0, 0.6), AWAY, TOWARDS)],
)
def test_the_arrow_points_along_the_gaze_in_the_colour_of_its_side(gaze, colour, other):
    middle = painted(gaze, colour).mean(axis=0)
    assert middle @ gaze[:2] / np.linalg.norm(middle) > 0.78
    assert not len(painted(gaze, other))


@pytest.mark.parametrize(("gaze", "colour"), [((0.0, 0, -1), TOWARDS), ((0.0, 0, 1), AWAY)])
def test_a_gaze_along_the_line_of_sight_still_shows(gaze, colour):
    assert len(painted(gaze, colour)) > 5


def test_drawing_leaves_the_frame_alone_and_copes_with_the_edge():
    edge = result(person(origin=np.array([-0.21, -0.2, 0.2]), box=np.array([0.0, 0, 5, 5]), cone_deg=170.0))
    assert draw_overlay(edge).any()
    assert not edge.frame.rgb.any()


def test_blurring_hides_heads_newcomers_and_names():
    rng, blur = np.random.default_rng(0), Blurrer()
    detail = rng.integers(2, size=(30, 30, 1)).repeat(6, 0).repeat(6, 1) * 255
    empty = np.full((720, 1280, 3), 128, np.uint8)
    known = empty.copy()
    known[100:280, 100:280] = detail
    joined = known.copy()
    joined[100:280, 800:980] = detail
    camera, head = Camera.from_fov(60, 1280, 720), np.array([190.0, 190, 180])
    for index, rgb in enumerate((known, joined)):
        hidden = blur(Result(Frame(rgb, camera, index, index / 30), (person(name="Ana"),), (head,)))
    assert hidden.frame.rgb[100:280, 100:280].std() < 6 and hidden.frame.rgb[100:280, 800:980].std() < 15
    assert hidden.people[0].name is None
