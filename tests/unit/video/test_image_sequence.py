import numpy as np
import PIL.Image
import pytest
from counter_frames import create_counter_frames, open_source, read_counter, read_frames

from eyeline import EyelineError
from eyeline.video.discovery import create_distinct_names, find_recordings


def write_image(path, pixels=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(create_counter_frames(1)[0] if pixels is None else pixels).save(path)


@pytest.mark.parametrize(
    ("numbers", "expected_times_s", "expected_errors"),
    [
        ([0, 1, 2, 25, 26], [0, 0.1, 0.2, 2.5, 2.6], ["no frames between 0.20 and 2.50 s"]),
        ([10, 20, 30], [0, 0.1, 0.2], []),
    ],
)
def test_numbered_frames_keep_their_gaps(tmp_path, numbers, expected_times_s, expected_errors):
    for number in numbers:
        write_image(tmp_path / f"cam2_f{number:04}.png")
    source = open_source(tmp_path, fps=10)

    assert [frame.time_s for frame in source.frames()] == pytest.approx(expected_times_s)
    assert list(source.errors) == expected_errors


def test_photos_with_gaps_in_their_numbers_are_not_damaged(tmp_path):
    for number in (1, 2, 3, 20):
        write_image(tmp_path / f"IMG_{number:04}.png")
    source = open_source(tmp_path)

    assert len(list(source.frames(stills=True))) == 4
    assert not source.errors


def test_short_tum_timestamps_give_times_and_depth_unit(tmp_path):
    for stamp in ("9.9", "10.0", "10.25"):
        write_image(tmp_path / f"rgb/{stamp}.png")
        write_image(tmp_path / f"depth/{stamp}01.png", np.full((64, 96), 10_000, np.uint16))
    (tmp_path / "depth.txt").touch()

    frames = read_frames(tmp_path)

    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.1, 0.35])
    assert [frame.depth[0, 0] for frame in frames] == pytest.approx([2, 2, 2])


@pytest.mark.parametrize(("max_value", "second_value", "expected_m"), [(65535, 65535, 0), (4095, 3000, 3)])
def test_pgm_depth_keeps_its_stored_values(tmp_path, max_value, second_value, expected_m):
    values = np.full((64, 96), 2000, ">u2")
    values[0, 1] = second_value
    write_image(tmp_path / "color/0.png")
    (tmp_path / "depth").mkdir()
    (tmp_path / "depth/0.pgm").write_bytes(b"P5 96 64 %d\n" % max_value + values.tobytes())

    assert read_frames(tmp_path)[0].depth[0, :2] == pytest.approx([2, expected_m])


@pytest.mark.parametrize(
    ("suffix", "expected_times_s"), [("tiff", [0, 0.5, 1]), ("webp", [0, 0.1, 0.3]), ("png", [0, 0.1, 0.3])]
)
def test_multi_frame_image_yields_every_frame(tmp_path, suffix, expected_times_s):
    first, *rest = map(PIL.Image.fromarray, create_counter_frames(3))
    first.save(tmp_path / f"a.{suffix}", save_all=True, append_images=rest, duration=[100, 200, 100], lossless=True)

    frames = read_frames(tmp_path / f"a.{suffix}", fps=2)

    assert [read_counter(frame.rgb) for frame in frames] == [0, 1, 2]
    assert [frame.time_s for frame in frames] == pytest.approx(expected_times_s)


def test_image_with_an_extreme_side_is_refused(tmp_path):
    write_image(tmp_path / "a.png", np.zeros((100, 100_000), np.uint8))
    with pytest.raises(EyelineError, match="32000 pixels a side"):
        read_frames(tmp_path / "a.png")


@pytest.mark.parametrize("image_name", ["images/x.jpg", "color/x.jpg", "p01.jpg"])
def test_find_recordings_returns_videos_beside_images(tmp_path, caplog, image_name):
    write_image(tmp_path / image_name)
    (tmp_path / "p01.mp4").touch()
    (tmp_path / "p02.MOV").touch()

    assert find_recordings(tmp_path) == [tmp_path / "p01.mp4", tmp_path / "p02.MOV"]
    assert "not tracked" in caplog.text


def test_find_recordings_names_a_video_that_it_skips(tmp_path, caplog):
    write_image(tmp_path / "color/0.png")
    write_image(tmp_path / "depth/0.png")
    (tmp_path / "preview.mp4").touch()

    assert find_recordings(tmp_path) == []
    assert "preview.mp4" in caplog.text


def test_create_distinct_names_adds_only_the_needed_directories():
    sources = ["a/day1/cam.mp4", "b/day1/cam.mp4", "a/day2/cam.mp4", "a/door.mp4"]
    assert create_distinct_names(sources) == ["a/day1/cam.mp4", "b/day1/cam.mp4", "day2/cam.mp4", "door.mp4"]
