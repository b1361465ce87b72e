"""What the analysis commands know of the recordings behind a table."""

import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import pytest
from footage import create_interrupter, encode, get_pair_frames, invoke_cli, room_pictures
from metrics import read_csv

import eyeline
from eyeline import EyelineError
from eyeline.workflows import checkpointing
from eyeline.workflows.job_runner import run_job
from eyeline.workflows.track_job import Job


def count_frames_by_track(table):
    return sorted(np.unique_counts([row["track"] for row in read_csv(Path(table))]).counts.tolist())


def test_namesake_videos_are_distinct_sources(short_video):
    for day in ("day1", "day2"):
        Path(day).mkdir()
        shutil.copy(short_video, day)

    invoke_cli("track", "day1/cam.mp4", "day2/cam.mp4", "--end", 0.2, "-o", "all.csv")

    assert {row["source"] for row in read_csv(Path("all.csv"))} == {"day1/cam.mp4", "day2/cam.mp4"}
    with pytest.raises(EyelineError, match="choose one with --source"):
        eyeline.looks("all.csv")
    assert set(eyeline.looks("all.csv", source="day2/cam.mp4").rows.source) == {"day2/cam.mp4"}


def test_namesake_frame_directories_are_distinct_sources():
    for day in ("day1", "day2"):
        Path(day, "cam").mkdir(parents=True)
        for index in range(3):
            PIL.Image.fromarray(room_pictures()[index]).save(f"{day}/cam/{index}.jpg")

    invoke_cli("track", "day1/cam", "day2/cam", "--fps", 20, "-o", "all.csv")

    assert set(eyeline.looks("all.csv", source="day2/cam").rows.source) == {f"day2/cam/{i}.jpg" for i in range(3)}


@pytest.mark.parametrize("table", ["t.csv", "t.parquet"])
def test_unfinished_table_is_refused_with_the_resuming_command(short_video, table):
    with pytest.raises(KeyboardInterrupt):
        run_job(Job([short_video], Path(table)), create_interrupter(8))
    Path("scene.yaml").write_text("cameras: {cam.mp4: {position: [0, 0, 1], looks_at: [0, 1, 1]}}")
    Path("looks.csv").write_text("0,1,track 1,camera")
    label_arguments = f"label {short_video} --scene scene.yaml --looks looks.csv -o labels --table"

    for arguments in ("looks", "report -o a.html", "merge --scene scene.yaml -o a.csv", label_arguments):
        with pytest.raises(EyelineError, match="is unfinished") as raised:
            invoke_cli(*arguments.split(), table)
    assert "Tracking stopped" in eyeline.looks(table, allow_incomplete=True).caveats[0]

    invoke_cli(*str(raised.value).partition("resume it with: eyeline ")[2].split())
    analysis = eyeline.looks(table)
    assert (analysis.rows.frame.max(), analysis.caveats) == (11, [])


def test_label_refuses_overlapping_looks(short_video):
    Path("scene.yaml").write_text("targets: {toy: {type: point, position: [0, 1, 2]}}")
    Path("looks.csv").write_text("0,2,track 1,camera\n1,3,track 1,toy\n")

    with pytest.raises(EyelineError, match=r"line 1 .*line 2"):
        invoke_cli("label", short_video, "--scene", "scene.yaml", "--looks", "looks.csv", "-o", "labels")


def test_lost_time_is_reported(caplog):
    encode("a.mkv", room_pictures()[:12], times_ms=[*range(0, 400, 50), *range(2350, 2550, 50)])
    invoke_cli("track", "a.mkv")

    invoke_cli("report", "a.csv", "-o", "a.html")

    assert "2.0 s of the recording were lost" in caplog.text
    assert "2.0 s of the recording were lost" in Path("a.html").read_text()


def test_eaf_has_player_times_and_a_link_to_a_video_elsewhere():
    Path("videos").mkdir()
    video = encode(Path("videos/a.ts"), room_pictures()[:12], muxing={"output_ts_offset": "1.4"})
    invoke_cli("track", video, "-o", "tables/a.csv")
    analysis = eyeline.looks("tables/a.csv")

    analysis.save("a.eaf")

    root = ElementTree.parse("a.eaf").getroot()
    first_ms = min(int(slot.get("TIME_VALUE")) for slot in root.iter("TIME_SLOT"))
    assert analysis.rows.time_s[0] >= 1.4
    assert first_ms == round(1000 * (analysis.episodes[0].start_s - analysis.rows.time_s[0]))
    assert root.find("HEADER/MEDIA_DESCRIPTOR").get("MEDIA_URL") == video.absolute().as_uri()
    assert analysis.against("a.eaf")[""].share == 1


def test_count_keeps_the_rows_of_extra_tracks(short_video, caplog):
    invoke_cli("track", short_video, "-o", "all.csv")
    invoke_cli("track", short_video, "-o", "two.csv", "--count", 2)

    assert count_frames_by_track("two.csv") == count_frames_by_track("all.csv") == [12] * 4
    assert "--drop" in caplog.text


@pytest.mark.parametrize("sizes", [[(640, 360), (320, 180), (640, 360)], [(480, 270), (960, 540), (640, 360)]], ids=str)
def test_tracks_continue_across_resolution_changes(sizes):
    with Path("a.ts").open("wb") as file:
        for index, size in enumerate(sizes):
            images = [np.array(PIL.Image.fromarray(rgb).resize(size)) for rgb in room_pictures()[8 * index :][:8]]
            file.write(encode(Path("part.ts"), images, crf="12").read_bytes())

    invoke_cli("track", "a.ts", "--video", "overlay.mp4")

    assert count_frames_by_track("a.csv")[-4:] == [24] * 4


def test_resumed_run_equals_an_unbroken_one_across_resolution_changes(monkeypatch):
    with Path("a.ts").open("wb") as file:
        for index, size in enumerate([(256, 360), (384, 540), (192, 270)]):
            images = [np.array(PIL.Image.fromarray(rgb).resize(size)) for rgb in get_pair_frames()[20 * index :][:20]]
            file.write(encode(Path("part.ts"), images).read_bytes())
    monkeypatch.setattr(checkpointing, "MAX_INTERVAL_S", 0)
    run_job(Job(["a.ts"], Path("unbroken.csv")))
    with pytest.raises(KeyboardInterrupt):
        run_job(Job(["a.ts"], Path("resumed.csv")), create_interrupter(50))

    run_job(Job(["a.ts"], Path("resumed.csv")))

    assert Path("resumed.csv").read_bytes() == Path("unbroken.csv").read_bytes()
