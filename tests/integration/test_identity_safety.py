"""Names and faces appear only where they belong."""

import shutil
from pathlib import Path

import pytest
from footage import create_interrupter, encode, invoke_cli, snapshot_files
from metrics import read_csv

from eyeline import EyelineError
from eyeline.video.image_file import read_image
from eyeline.workflows.job_runner import run_job
from eyeline.workflows.track_job import Job

JPEG_IN_BASE64 = "/9j/"


@pytest.fixture(autouse=True)
def enroll_ana(released, tmp_path, monkeypatch):
    monkeypatch.setenv("EYELINE_PEOPLE", str(shutil.copytree(released / "people", tmp_path / "people")))
    Path("videos").mkdir()
    encode("videos/a.mp4", [read_image(released / "ana-2.jpg")] * 14, crf="12")


@pytest.mark.parametrize("delete_overlay", [False, True])
def test_report_of_a_blurred_run_has_no_faces_or_names(delete_overlay):
    invoke_cli("track", "videos/a.mp4", "--video", "overlay.mp4", "--blur-faces")
    if delete_overlay:
        Path("overlay.mp4").unlink()

    invoke_cli("report", "a.csv", "-o", "default.html")
    invoke_cli("report", "a.csv", "-o", "named.html", "--no-anonymize")

    for text in (JPEG_IN_BASE64, '"Ana"'):
        assert text in Path("named.html").read_text()
        assert text not in Path("default.html").read_text()


def test_resume_is_refused_after_a_person_is_removed():
    with pytest.raises(KeyboardInterrupt):
        run_job(Job(["videos/a.mp4"], Path("a.csv")), create_interrupter(1))
    invoke_cli("people", "remove", "Ana")

    with pytest.raises(EyelineError, match="enrolled people"):
        invoke_cli("track", "videos/a.mp4", "-o", "a.csv")


def test_batch_is_not_finished_after_enrollment_changes(released):
    invoke_cli("track", "videos", "-o", "tables")
    assert "finished already" in invoke_cli("track", "videos", "-o", "tables")
    invoke_cli("people", "add", "Ben", released / "ben-1.jpg")

    with pytest.raises(EyelineError, match=r"other enrolled people|1 of 1"):
        invoke_cli("track", "videos", "-o", "tables")
    assert {row["name"] for row in read_csv(Path("tables/a.csv"))} == {"Ana"}


def test_people_add_refuses_a_stranger_unless_forced(released):
    stored_files = snapshot_files(Path("people"))

    with pytest.raises(EyelineError, match=r"ben-1\.jpg does not look like the enrolled Ana.*--force"):
        invoke_cli("people", "add", "ana", released / "ben-1.jpg")

    assert snapshot_files(Path("people")) == stored_files
    assert "faces 2" in invoke_cli("people", "add", "ana", released / "ana-2.jpg")
    assert "faces 3" in invoke_cli("people", "add", "ana", released / "ben-1.jpg", "--force")
