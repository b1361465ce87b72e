import pytest

from eyeline import EyelineError
from eyeline.io.scene_file import SceneFile
from eyeline.io.trajectory_file import read_trajectory
from eyeline.io.yaml_loader import read_document

SCREEN = "type: screen\n    size: 53 x 30 cm\n    camera_offset: [0, 1 cm]\n    resolution: "
POINT = "type: point\n    position: "


def read_target(tmp_path, text):
    (path := tmp_path / "scene.yaml").write_text(f"targets:\n  toy:\n    {text}\n")
    return read_document(path, SceneFile, ["targets"])[0].targets["toy"]


@pytest.mark.parametrize(
    ("text", "field", "expected"),
    [
        (SCREEN + "1920 x 1080", "size", [0.53, 0.3]),
        (SCREEN + "1920x1080 px", "resolution", [1920, 1080]),
        (POINT + "[1 m, 0.5 m, 200 cm]", "position", [1, 0.5, 2]),
        (POINT + "(1; 0,5; 2)", "position", [1, 0.5, 2]),
        (POINT + "[1,0,2]\n    radius: 0,15", "radius", 0.15),
    ],
)
def test_scene_file_reads_numbers_as_meant(tmp_path, text, field, expected):
    assert getattr(read_target(tmp_path, text), field) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SCREEN + "1,920 x 1,080", "line 6: .*'1,920' is ambiguous"),
        (SCREEN + "1.920 x 1.080", "line 6: .*thousands separator"),
        ("{type: point, position: [1, 0, 2], radius: 0,15}", "line 3: 0,15 is ambiguous"),
        (POINT + "[1, 0.5, 200 cm]", "line 4: .*ambiguous whether cm"),
        (POINT + "[1,5, 2]", "line 4: 1,5 is ambiguous"),
    ],
)
def test_scene_file_refuses_ambiguous_numbers(tmp_path, text, cause):
    with pytest.raises(EyelineError, match=cause):
        read_target(tmp_path, text)


def test_read_trajectory_takes_columns_by_name(tmp_path):
    (path := tmp_path / "path.csv").write_text("Toy\nZ;Y;X;Time (s)\n3;2;1,5;1\n3;2;1;0\n3;2;1;0\n;;;\n")
    assert read_trajectory(path).tolist() == [[0, 1, 2, 3], [1, 1.5, 2, 3]]


def test_read_trajectory_refuses_two_positions_at_one_time(tmp_path):
    (path := tmp_path / "path.csv").write_text("time_s,x,y,z\n0,1,2,3\n1,1,2,3\n0,1,2,4\n")
    with pytest.raises(EyelineError, match="lines 2 and 4"):
        read_trajectory(path)
