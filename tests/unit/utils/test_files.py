import os
import stat
from pathlib import Path

import pytest

from eyeline import EyelineError
from eyeline.utils import files
from eyeline.utils.files import check_outputs, get_relative_path, reserve_outputs, write_atomically


@pytest.fixture
def input_file(tmp_path):
    (path := tmp_path / "data/input.csv").parent.mkdir()
    path.write_text("original")
    return path


@pytest.mark.parametrize("alias", ["same", "dots", "symlink", "hardlink", "linked_directory"])
def test_check_outputs_refuses_any_name_of_an_input(tmp_path, input_file, alias):
    (tmp_path / "symlink").symlink_to(input_file)
    (tmp_path / "hardlink").hardlink_to(input_file)
    (tmp_path / "linked").symlink_to(input_file.parent)
    paths = {"same": "data/input.csv", "dots": "missing/../data/input.csv", "linked_directory": "linked/input.csv"}

    with pytest.raises(EyelineError, match="is an input"):
        check_outputs([tmp_path / paths.get(alias, alias)], [input_file])


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["x.csv", "x.csv"], "the same file"),
        (["x.csv", "X.CSV"], "the same file"),
        (["x.csv", "x.csv/y.csv"], "inside another output"),
        (["data"], "is a directory"),
    ],
)
def test_check_outputs_refuses_colliding_outputs(tmp_path, input_file, names, cause):
    with pytest.raises(EyelineError, match=cause):
        check_outputs([tmp_path / name for name in names])


def test_check_outputs_protects_existing_files_in_an_input_directory(input_file):
    check_outputs([input_file.with_name("new.csv")], [input_file.parent])
    with pytest.raises(EyelineError, match="is an input"):
        check_outputs([input_file], [input_file.parent])


def test_reserve_outputs_excludes_a_second_writer_and_leaves_no_files(tmp_path):
    output = tmp_path / "new/directory/out.mp4"
    with reserve_outputs([output]):
        with pytest.raises(EyelineError, match="another run"), reserve_outputs([output], overwrite=True):
            pass
        with pytest.raises(EyelineError, match="another run"), reserve_outputs([output], overwrite=True):
            pass
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_write_atomically_keeps_mode_and_symlink(tmp_path, input_file, mode):
    input_file.chmod(mode)
    (link := tmp_path / "link.csv").symlink_to(input_file)

    with write_atomically(link) as temporary:
        assert stat.S_IMODE(temporary.stat().st_mode) == 0o600
        temporary.write_text("new")

    assert link.is_symlink() and input_file.read_text() == "new"
    assert stat.S_IMODE(input_file.stat().st_mode) == mode


def test_write_atomically_names_a_file_that_another_program_holds(input_file, monkeypatch):
    def refuse_replace(*_):
        raise PermissionError(13, "Access is denied")

    monkeypatch.setattr(Path, "replace", refuse_replace)
    monkeypatch.setattr(files, "REPLACE_RETRY_DELAYS_S", (0,))

    with pytest.raises(EyelineError, match="open in another program"), write_atomically(input_file) as temporary:
        temporary.write_text("new")

    assert [path.read_text() for path in input_file.parent.iterdir()] == ["original"]


def test_write_atomically_takes_the_longest_file_name(tmp_path):
    with reserve_outputs([path := tmp_path / f"{'é' * 125}.csv"]), write_atomically(path) as temporary:
        temporary.write_text("new")
    assert path.read_text() == "new"


def test_get_relative_path_is_absolute_across_windows_drives(tmp_path, monkeypatch):
    def refuse_relpath(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    with monkeypatch.context() as patch:
        patch.setattr(os.path, "relpath", refuse_relpath)
        path = get_relative_path(tmp_path / "a.mp4", tmp_path / "out")
    assert path == tmp_path / "a.mp4"
