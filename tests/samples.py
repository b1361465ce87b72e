"""Small records and files that can be checked on paper."""

import numpy as np

from eyeline import Camera, Eye, Frame, Person, Result
from eyeline.io.table_writer import open_table
from eyeline.structures.result_table import COLUMNS

CAMERA = Camera.from_fov(90, 200, 200)


def person(**changes):
    fields = {
        "track": 3,
        "box": np.array([80.0, 80, 120, 190]),
        "origin": np.array([0.0, 0, 2]),
        "range_from": "face",
        "range_sigma_m": 0.2,
        "gaze": np.array([0.6, 0, -0.8]),
        "cone_deg": 10.0,
        "facing": np.array([0.0, 0, -1]),
        "head_roll_deg": 0.0,
        "cue": "eyes",
        "left_eye": Eye(np.array([101.0, 99.5]), np.array([0.03, 0, 2]), 0.9),
    }
    return Person(**fields | changes)


def result(*people, source="clip.mp4", time_s=0.5):
    return Result(Frame(np.zeros((200, 200, 3), np.uint8), CAMERA, 7, time_s, source), people)


def marked_picture(width=64, height=48):
    """Black, with a white top left corner."""
    picture = np.zeros((height, width, 3), np.uint8)
    picture[:16, :16] = 255
    return picture


def looking(origin, at, **changes):
    """Return a table's row of somebody who looks at a point."""
    gaze = np.subtract(at, origin) / np.linalg.norm(np.subtract(at, origin))
    row = dict.fromkeys(COLUMNS) | {"source": "clip.mp4", "frame": 0, "time_s": 0.0, "track": 1, "cue": "head"}
    for name, vector in (("origin", origin), ("gaze", gaze), ("facing", gaze)):
        row |= {f"{name}_{axis}": float(value) for axis, value in zip("xyz", vector, strict=True)}
    return row | {"gaze_cone_deg": 10.0, "range_sigma_m": 0.01} | changes


ANA, BEN, TOY = (-1, 0, 3), (1, 0, 3), (0, 1, 3)
TOY_SCENE = "targets: {'<b>toy</b>': {type: rectangle, corners: [-.2 .8 2.9, .2 .8 2.9, .2 1.2 3.1, -.2 1.2 3.1]}}"


def write_conversation(path, name="Ana"):
    """Six seconds at ten frames a second.

    Ana looks at Ben for 3 s, with a blink at 1 s, and then at the toy. Ben looks at the ceiling for 2 s, at Ana for 2 s
    and at the toy for 2 s, in the last half second of which he is track 3.
    """
    with open_table(path) as writer:
        for frame in range(60):
            moment = {"frame": frame, "time_s": frame / 10}
            lids = dict.fromkeys(("left_eye_openness", "right_eye_openness"), 0.1 if frame in (10, 11) else 0.9)
            ana = looking(ANA, BEN if frame < 30 else TOY, name=name, **moment, **lids)
            writer.write_rows(
                [ana, looking(BEN, [(1, -2, 3), ANA, TOY][frame // 20], track=2 + (frame >= 55), **moment)]
            )
    path.with_name("scene.yaml").write_text(TOY_SCENE)
    return path
