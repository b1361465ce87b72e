import math

import av
import cv2
import numpy as np
import PIL.Image
import pytest
from footage import encode, room_pictures
from samples import marked_picture

from eyeline import EyelineError
from eyeline.geometry.planar import Planar
from eyeline.geometry.warp import square_map, warp
from eyeline.io.camera_file import CameraResolver
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source
from eyeline.video.writer import open_video


def frames(path, **selection):
    return list(Source(path, CameraResolver(), FrameSelection(**selection)).frames())


def white_corner(rgb):
    corners = {"top left": (4, 4), "top right": (4, -4), "bottom right": (-4, -4), "bottom left": (-4, 4)}
    return [name for name, place in corners.items() if rgb[place].min() > 200]


@pytest.fixture
def uneven_video(tmp_path):
    with open_video(tmp_path / "un even é.mp4", 10) as write:
        for time_s in (0, 0.1, 0.35, 0.4, 1.0):
            write(marked_picture(), time_s)
    return tmp_path / "un even é.mp4"


def test_times_come_from_the_container(uneven_video):
    assert [frame.time_s for frame in frames(uneven_video)] == pytest.approx([0, 0.1, 0.35, 0.4, 1.0])


def test_a_span_keeps_the_frame_numbers(uneven_video):
    assert [frame.index for frame in frames(uneven_video, start_s=0.3, end_s=1.0)] == [2, 3]
    with pytest.raises(EyelineError, match="none between"):
        frames(uneven_video, start_s=5)


@pytest.mark.parametrize(("degrees", "corner"), [(-90, "top right"), (180, "bottom right"), (90, "bottom left")])
def test_a_rotation_tag_is_applied(tmp_path, degrees, corner):
    with av.open(tmp_path / "phone.mp4", "w") as video:
        stream = video.add_stream("libx264", 10, width=64, height=48)
        stream.set_display_rotation(degrees)
        video.mux(stream.encode(av.VideoFrame.from_ndarray(marked_picture())) + stream.encode())
    (frame,) = frames(tmp_path / "phone.mp4")
    assert white_corner(frame.rgb) == [corner]
    assert (frame.camera.width, frame.camera.height) == ((64, 48) if degrees == 180 else (48, 64))


def test_exif_orientation_is_applied(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6  # turn clockwise to view
    PIL.Image.fromarray(marked_picture()).save(tmp_path / "photo.JPG", exif=exif)
    assert white_corner(frames(tmp_path / "photo.JPG")[0].rgb) == ["top right"]


def test_sixteen_bit_grey_keeps_its_shades(tmp_path):
    PIL.Image.fromarray(np.full((8, 8), 0x8000, np.uint16)).save(tmp_path / "grey.png")
    assert frames(tmp_path / "grey.png")[0].rgb[0, 0].tolist() == [128] * 3


def test_a_folder_is_read_in_natural_order_without_strays(tmp_path):
    for name in ("frame10.png", "Frame2.png", "frame1.png"):
        PIL.Image.fromarray(marked_picture()).save(tmp_path / name)
    for name in ("notes.txt", "._frame1.png"):
        (tmp_path / name).write_text("stray")
    assert [frame.source for frame in frames(tmp_path)] == ["frame1.png", "Frame2.png", "frame10.png"]
    assert all(math.isnan(frame.time_s) for frame in frames(tmp_path))
    assert [frame.time_s for frame in frames(tmp_path, fps=4)] == [0, 0.25, 2.25]


def test_pictures_of_different_sizes_need_stills(tmp_path):
    for width in (64, 80):
        PIL.Image.fromarray(marked_picture(width)).save(tmp_path / f"{width}.png")
    assert len(frames(tmp_path, stills=True)) == 2
    with pytest.raises(EyelineError, match="--stills"):
        frames(tmp_path)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.mp4", b""),
        ("a.mp4", b"not a video" * 99),
        ("a.jpg", b"nor a photo"),
        ("a.txt", b"some notes\n" * 99),
    ],
)
def test_unreadable_files_are_named(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(EyelineError, match=name):
        frames(tmp_path / name)


@pytest.mark.parametrize("kind", ["tagged", "untagged", "full range"])
def test_crops_from_a_large_frames_planes_match_those_from_its_rgb(tmp_path, kind):
    picture, rng = cv2.resize(room_pictures()[0], (1918, 1078)), np.random.default_rng(0)
    if kind == "tagged":
        with open_video(tmp_path / "a.mp4", 10) as write:
            write(picture, 0)
    else:
        encode(tmp_path / "a.mp4", [picture], pixels="yuvj420p" if kind == "full range" else "yuv420p")
    (frame,) = frames(tmp_path / "a.mp4")
    assert isinstance(frame.picture, Planar) and np.abs(frame.rgb.astype(int) - picture).mean() < 3
    for side in np.geomspace(20, 2500, 40):
        mapping = square_map(rng.uniform(-100, (2000, 1200)), side, rng.normal(), 64)
        assert np.abs(warp(frame.picture, mapping, 64, 64).astype(int) - warp(frame.rgb, mapping, 64, 64)).mean() < 2
