"""No command overwrites an input, and one that is refused changes no file."""

import shutil
import stat
from pathlib import Path

import PIL.Image
import pytest
from footage import invoke_cli, room_pictures, snapshot_files
from samples import write_conversation

import eyeline
from eyeline import EyelineError
from eyeline.utils.files import reserve_outputs


@pytest.fixture(scope="module")
def tracked_directory(short_video, examples, tmp_path_factory):
    directory = tmp_path_factory.mktemp("tracked")
    video = shutil.copy(short_video, directory / "v.mp4")
    shutil.copy(examples / "room.json", directory / "c.csv.json")
    invoke_cli("track", video, "-o", directory / "t.csv", "--video", directory / "overlay.mp4")
    (directory / "scene.yaml").write_text("cameras: {t.csv: {position: [0, 0, 1], looks_at: [0, 1, 1]}}")
    (directory / "coding.csv").write_text("0,1,track 1,camera\n")
    (directory / "labels.csv").write_text("file,gaze_x,gaze_y,gaze_z\nphoto.png,0,0,-1\n")
    PIL.Image.fromarray(room_pictures()[0]).save(directory / "photo.png")
    (directory / "link.csv").symlink_to("v.mp4")
    return directory


@pytest.fixture
def tracked_files(tracked_directory, tmp_path):
    shutil.copytree(tracked_directory, tmp_path, symlinks=True, dirs_exist_ok=True)
    return snapshot_files(tmp_path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("looks t.csv -o x.csv --dwell x.csv", "the same file"),
        ("looks t.csv --source v.mp4 --dwell v.mp4", "is an input"),
        ("looks t.csv --dwell v.mp4", "is an input"),
        ("looks t.csv --dwell t.csv.json", "is an input"),
        ("looks t.csv --dwell overlay.mp4", "is an input"),
        ("looks t.csv -o link.csv", "is an input"),
        ("looks t.csv --against coding.csv -o coding.csv", "is an input"),
        ("looks t.csv --scene scene.yaml --dwell scene.yaml", "is an input"),
        ("merge t.csv --scene scene.yaml -o t.csv", "is an input"),
        ("scene check scene.yaml photo.png -o photo.png", "is an input"),
        ("evaluate labels.csv --camera c.csv.json --json c.csv.json", "is an input"),
        ("evaluate labels.csv --pictures photo.png", "is an input"),
        ("evaluate labels.csv --pictures x.png --features x.png", "the same file"),
        ("track photo.png -o x.csv --video photo.png", "is an input"),
        ("track v.mp4 -o x.csv --video v.mp4", "is an input"),
        ("track v.mp4 -o link.csv", "is an input"),
        ("track v.mp4 --camera c.csv.json -o c.csv", "is an input"),
        ("track v.mp4 -o x.csv --video t.csv/overlay.mp4", "cannot be written"),
    ],
)
def test_command_refuses_colliding_files_despite_overwrite(tmp_path, tracked_files, arguments, cause):
    with pytest.raises(EyelineError, match=cause):
        invoke_cli(*arguments.split(), "--overwrite")
    assert snapshot_files(tmp_path) == tracked_files


def test_track_refuses_an_overlay_that_another_run_writes(tmp_path, tracked_files):
    with reserve_outputs([Path("shared.mp4")]), pytest.raises(EyelineError, match="another run"):
        invoke_cli("track", "v.mp4", "-o", "x.csv", "--video", "shared.mp4", "--overwrite")
    assert snapshot_files(tmp_path) == tracked_files


@pytest.mark.parametrize(
    ("arguments", "names"),
    [
        ("looks t.csv -o a.csv --dwell b.csv", ["a.csv", "b.csv"]),
        ("report t.csv -o a.html", ["a.html"]),
        ("merge t.csv --scene scene.yaml -o a.csv", ["a.csv", "a.csv.json"]),
        ("track v.mp4 --end 0.1 -o a.parquet --video a.mp4", ["a.parquet", "a.parquet.json", "a.mp4"]),
    ],
)
def test_overwrite_keeps_file_modes(tracked_files, arguments, names):
    for name in names:
        Path(name).touch(0o600)

    invoke_cli(*arguments.split(), "--overwrite")

    assert all(Path(name).stat().st_size for name in names)
    assert {stat.S_IMODE(Path(name).stat().st_mode) for name in names} == {0o600}


def test_openface_overwrite_removes_the_stale_sidecar(tracked_files):
    invoke_cli("track", "v.mp4", "--end", 0.1, "-o", "t.csv", "--format", "openface", "--overwrite")
    assert "face_id" in Path("t.csv").read_text() and not Path("t.csv.json").exists()


def test_sidecar_of_a_deleted_table_does_not_block_tracking(tracked_files):
    Path("t.csv").unlink()
    assert "frames 2," in invoke_cli("track", "v.mp4", "--end", 0.1, "-o", "t.csv")


def test_user_file_in_the_sidecars_position_is_kept(tmp_path, tracked_files):
    with pytest.raises(EyelineError, match=r"c\.csv\.json exists"):
        invoke_cli("track", "v.mp4", "-o", "c.csv")
    assert snapshot_files(tmp_path) == tracked_files


def test_analysis_save_refuses_its_own_table(tmp_path):
    with pytest.raises(EyelineError, match="is an input"):
        eyeline.looks(table := write_conversation(tmp_path / "a.csv")).save(table)
