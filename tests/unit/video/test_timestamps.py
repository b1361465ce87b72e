import numpy as np
import pytest
from counter_frames import create_counter_frames, open_source, read_counter, read_frames
from footage import encode

from eyeline.video.lazy_frame import SeekPosition

CONTAINERS = [
    ("avi", "libx264"),
    ("avi", "mpeg4"),
    ("asf", "libx264"),
    ("ts", "libx264"),
    ("ts", "mpeg2video"),
    ("mp4", "libx264"),
    ("mkv", "libx264"),
    ("flv", "libx264"),
]


@pytest.fixture(params=CONTAINERS, ids="-".join)
def b_frame_video(request, tmp_path):
    suffix, codec = request.param
    return encode(tmp_path / f"a.{suffix}", create_counter_frames(80), codec, bf="3", g="30", qmax="4")


def test_times_follow_presentation_order(b_frame_video):
    source = open_source(b_frame_video)

    frames = list(source.frames())

    assert [read_counter(frame.rgb) for frame in frames] == list(range(80))
    np.testing.assert_allclose(np.diff([frame.time_s for frame in frames]), 0.05, atol=1e-3)
    assert not source.errors


def test_read_images_at_returns_the_requested_frames(b_frame_video):
    frames = read_frames(b_frame_video)
    indices = [0, 29, 38, 79]

    images = open_source(b_frame_video).read_images_at([SeekPosition(index, frames[index].time_s) for index in indices])

    assert [read_counter(image) for _, image in images] == indices


@pytest.mark.parametrize("index", [1, 59, 75])
def test_resumed_read_equals_the_rest_of_a_whole_read(b_frame_video, index):
    expected = [(frame.index, frame.time_s, frame.rgb.sum()) for frame in read_frames(b_frame_video)[index:]]

    frames = open_source(b_frame_video).frames(since=SeekPosition(*expected[0][:2]))

    assert [(frame.index, frame.time_s, frame.rgb.sum()) for frame in frames] == expected


@pytest.mark.parametrize(
    ("name", "codec", "pixel_format"), [("a.mjpeg", "mjpeg", "yuvj420p"), ("a.h264", "libx264", "yuv420p")]
)
def test_fps_sets_the_times_of_a_bare_stream(tmp_path, name, codec, pixel_format):
    frames = read_frames(encode(tmp_path / name, create_counter_frames(6), codec, pixel_format), fps=10)
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.1, 0.2, 0.3, 0.4, 0.5])
