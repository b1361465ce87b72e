"""A run that is stopped in any way leaves a readable table, and goes on to the same end."""

import json
import pickle
import resource
import signal
import subprocess
import sys
from itertools import count
from types import SimpleNamespace

import av
import pyarrow.parquet as pq
import pytest
from footage import command, encode, get_pair_frames, lines_in, wait_for

from eyeline import EyelineError
from eyeline.io import checkpoint
from eyeline.io.table_reader import iterate_batches
from eyeline.video.frame_selection import FrameSelection
from eyeline.workflows import checkpointing
from eyeline.workflows.job_runner import run_job
from eyeline.workflows.track import Settings
from eyeline.workflows.track_job import Job

EAGER = """
from eyeline.workflows import checkpointing
checkpointing.MIN_INTERVAL_S, checkpointing.MAX_TIME_FRACTION = 0.1, 1
from eyeline.cli import main
main()
"""
FRAMES = 140


def start(*arguments, **options):
    return subprocess.Popen(
        [sys.executable, "-c", EAGER, "track", *map(str, arguments)], stderr=subprocess.PIPE, text=True, **options
    )


def stopped_after(lines, path, how, *arguments):
    with start(*arguments) as run:
        wait_for(lambda: lines_in(path) > lines or run.poll() is not None)
        run.send_signal(how)
        assert run.wait() != 0
        return run.stderr.read()


def rows(path):
    batches = pq.read_table(path).to_batches() if path.suffix == ".parquet" else iterate_batches(path)
    return [row for batch in batches for row in batch.to_pylist()]


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return encode(tmp_path_factory.mktemp("long") / "clip.mp4", get_pair_frames()[:FRAMES], g="12")


@pytest.fixture(scope="module")
def whole(clip):
    assert command("track", clip, "-o", clip.with_suffix(".csv")).returncode == 0
    return rows(clip.with_suffix(".csv"))


def test_killed_twice_a_run_ends_with_the_same_rows_and_a_whole_overlay(tmp_path, clip, whole):
    table, overlay = tmp_path / "out.csv", tmp_path / "out.mp4"
    for lines in (60, 110):
        stopped_after(lines, table, signal.SIGKILL, clip, "-o", table, "--video", overlay)
        assert len(rows(table)) >= lines and not json.loads(table.with_suffix(".csv.json").read_text())["complete"]
        with av.open(overlay) as video:
            assert next(video.decode()).width == 256
    run = command("track", clip, "-o", table, "--video", overlay)
    assert "going on after" in run.stderr and rows(table) == whole
    with av.open(overlay) as video:
        assert [round(frame.time * 20) for frame in video.decode()] == list(range(FRAMES))
    assert json.loads(table.with_suffix(".csv.json").read_text())["frames_analysed"] == FRAMES
    assert {path.name for path in tmp_path.iterdir() if path.name[0] != "."} == {"out.csv", "out.csv.json", "out.mp4"}


def test_ctrl_c_leaves_parquet_that_opens_and_other_options_do_not_resume_it(tmp_path, clip, whole):
    table, journal = tmp_path / "out.parquet", tmp_path / "out.parquet.unfinished.csv"
    assert "the same command goes on" in stopped_after(80, journal, signal.SIGINT, clip, "-o", table)
    assert len(rows(table)) >= 80
    assert "other sources, options" in command("track", clip, "-o", table, "--fov", "70").stderr
    saved = journal.read_bytes()
    journal.write_bytes(saved.replace(b"clip.mp4", b"clop.mp4"))
    assert "has been changed" in command("track", clip, "-o", table).stderr
    journal.write_bytes(saved)
    assert command("track", clip, "-o", table).returncode == 0
    assert rows(table) == whole and not journal.exists()


def test_a_full_disk_leaves_whole_rows_and_a_second_run_is_kept_out(tmp_path, clip, whole):
    table, room = tmp_path / "out.jsonl", 120_000
    with start(clip, "-o", table, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))) as run:
        wait_for(lambda: lines_in(table))
        run.send_signal(signal.SIGSTOP)
        assert "another run" in command("track", clip, "-o", table, "--overwrite").stderr
        run.send_signal(signal.SIGCONT)
        assert run.wait() == 1 and "Traceback" not in run.stderr.read()
    assert 0 < len(rows(table)) < len(whole)
    assert command("track", clip, "-o", table).returncode == 0
    assert rows(table) == whole


def test_a_folder_of_videos_outlasts_a_bad_one_and_skips_what_is_finished(tmp_path):
    (videos := tmp_path / "study" / "day 2").mkdir(parents=True)
    for path in (videos / "b.MKV", videos.parent / "a.mp4"):
        encode(path, get_pair_frames()[:4])
    (videos / "bad.mp4").write_text("not a video")
    (videos / "notes.txt").write_text("stray")
    first = command("track", "study", "-o", "tables", "--video", "overlays", cwd=tmp_path)
    assert first.returncode == 1 and "bad.mp4 cannot be read" in first.stderr and "1 of 3" in first.stderr
    tables = [tmp_path / "tables/a.csv", tmp_path / "tables/day 2/b.csv"]
    assert all(map(rows, tables)) and (tmp_path / "overlays/day 2/b.gaze.mp4").exists()
    (videos / "bad.mp4").unlink()
    written = [table.stat().st_mtime_ns for table in tables]
    second = command("track", "study", "-o", "tables", cwd=tmp_path)
    assert second.returncode == 0 and second.stderr.count("finished already") == 2
    assert command("track", "study", "-o", "tables", "--fov", "80", cwd=tmp_path).stderr.count("other options") == 2
    assert written == [table.stat().st_mtime_ns for table in tables]


def test_checkpoint_is_a_few_seconds_old_on_a_slow_machine(tmp_path, clip, monkeypatch):
    """By the fake clocks, each frame takes 0.2 s and capturing the state takes 1 s."""
    clock = SimpleNamespace(now_s=0.0, monotonic=lambda: clock.now_s, thread_time=count().__next__)

    def interrupt_at_frame_70(_, results):
        for result in results:
            clock.now_s += 0.2
            if result.frame.index == 70:
                raise KeyboardInterrupt
            yield result

    monkeypatch.setattr(checkpointing, "time", clock)
    with pytest.raises(KeyboardInterrupt):
        run_job(Job([clip], tmp_path / "a.csv"), interrupt_at_frame_70)

    stored, _ = checkpoint.read_checkpoint(tmp_path / "a.csv")
    assert (70 - json.loads(stored.sidecar)["frames_analysed"]) * 0.2 <= 5.2


@pytest.mark.parametrize("thing", [print, subprocess.Popen, checkpoint.Path, EyelineError])
def test_a_checkpoint_can_name_nothing_but_a_trackers_state(thing):
    with pytest.raises(EyelineError, match="no part of"):
        checkpoint.deserialize_state(pickle.dumps(thing), str)


@pytest.mark.parametrize(
    "options",
    [
        {"selection": FrameSelection(stills=True, rate=2, end_s=6)},
        {"settings": Settings(gaze=False)},
        {"selection": FrameSelection(end_s=2.5), "openface": True},
    ],
    ids=["stills", "eyes", "two sources"],
)
def test_other_kinds_of_run_go_on_too(tmp_path, clip, monkeypatch, options):
    def interrupted(_, results):
        for result in results:
            if next(numbers) == last:
                raise KeyboardInterrupt
            yield result

    monkeypatch.setattr(checkpointing, "MIN_INTERVAL_S", 0)
    monkeypatch.setattr(checkpointing, "MAX_TIME_FRACTION", 1e9)
    (tmp_path / "other.mp4").symlink_to(clip)
    sources = [clip, tmp_path / "other.mp4"] if "openface" in options else [clip]
    unbroken, broken = (Job(sources, tmp_path / name, **options) for name in ("a.csv", "b.csv"))
    numbers, last = count(), 10 if options.get("selection", FrameSelection()).stills else 75
    run_job(unbroken)
    with pytest.raises(KeyboardInterrupt):
        run_job(broken, interrupted)
    assert checkpoint.read_checkpoint(broken.table)[1]
    run_job(broken)
    assert broken.table.read_bytes() == unbroken.table.read_bytes()
