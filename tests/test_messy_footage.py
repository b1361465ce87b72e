"""Footage as it comes from phones, camcorders and broken disks gives what clean footage gives."""

import json
import resource
import struct
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import PIL.Image
import pillow_heif
import pytest
from footage import command, encode, room_pictures

import eyeline
from eyeline.geometry.directions import angle_deg
from eyeline.io.camera_file import CameraResolver
from eyeline.tracking.cuts import is_cut
from eyeline.tracking.flow import Glimpse
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source

FINE = {"crf": "10"}


def turned(quarters):
    def write(path, pictures):
        stored = [np.rot90(picture, -quarters) for picture in pictures]
        return encode(path / "a.mp4", stored, prepare=lambda stream: stream.set_display_rotation(90 * quarters), **FINE)

    return write


def squeezed(path, pictures):
    def prepare(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)

    return encode(path / "a.mp4", [cv2.resize(each, (480, 360)) for each in pictures], prepare=prepare, **FINE)


def interlaced(path, pictures):
    """The second field is a fifth of a second later, so that combing would be plain."""
    woven = [picture.copy() for picture in pictures]
    for index, picture in enumerate(woven):
        picture[1::2] = room_pictures()[index + 4][1::2]
    with av.open(path / "a.mts", "w", format="mpegts") as video:
        stream = video.add_stream("libx264", 20, FINE | {"flags": "+ildct+ilme"}, width=640, height=360)
        graph = av.filter.Graph()
        inlet = graph.add_buffer(width=640, height=360, format="yuv420p", time_base=Fraction(1, 20))
        graph.link_nodes(inlet, graph.add("setfield", "tff"), graph.add("buffersink")).configure()
        for index, picture in enumerate(woven):
            frame = av.VideoFrame.from_ndarray(cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420), "yuv420p")
            frame.pts = index
            graph.push(frame)
            video.mux(stream.encode(graph.pull()))
        video.mux(stream.encode())
    return path / "a.mts"


def as_folder(suffix, convert=PIL.Image.fromarray, **options):
    def write(path, pictures):
        pillow_heif.register_heif_opener()
        (folder := path / "mes trames é").mkdir()
        for index, picture in enumerate(pictures):
            convert(picture).save(folder / f"frame{index + 7}{suffix}", **options)
        PIL.Image.new("RGB", (20, 20)).save(folder / "cover.jpg")
        (folder / "Thumbs.db").write_text("stray")
        return folder

    return write


VARIANTS = {
    **{f"turned {90 * quarters}": turned(quarters) for quarters in range(4)},
    "variable rate": lambda path, p: encode(path / "a.mkv", p, times_ms=[0, 40, 105, 150, 215, 250], **FINE),
    "late start": lambda path, p: encode(path / "a.mkv", p, times_ms=[9000 + 50 * i for i in range(6)], **FINE),
    "wide pixels": squeezed,
    "odd size": lambda path, p: encode(path / "a.mkv", [each[:359, :639] for each in p], "ffv1"),
    "interlaced": interlaced,
    "10-bit HEVC": lambda path, p: encode(path / "a b.MOV", p, "libx265", "yuv420p10le", preset="ultrafast", **FINE),
    "VP9": lambda path, p: encode(path / "a.webm", p, "libvpx-vp9", b="0", deadline="realtime", **FINE),
    "AV1": lambda path, p: encode(path / "a.mkv", p, "libsvtav1", preset="10", **FINE),
    "MJPEG": lambda path, p: encode(path / "a.avi", p, "mjpeg", "yuvj420p", qmax="2"),
    "alpha": as_folder(".png", lambda rgb: PIL.Image.fromarray(rgb).convert("RGBA")),
    "HEIC": as_folder(".HEIC", quality=90, enc_params={"preset": "ultrafast"}),
    "grey": as_folder(".png", lambda rgb: PIL.Image.fromarray(rgb).convert("L")),
    "16-bit grey": as_folder(
        ".tif", lambda rgb: PIL.Image.fromarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) * np.uint16(257))
    ),
}


def open_source(path):
    return Source(path, CameraResolver(), FrameSelection())


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return list(eyeline.track(encode(tmp_path_factory.mktemp("clean") / "a.mkv", room_pictures()[:6], "ffv1", "bgr0")))


@pytest.mark.parametrize("name", VARIANTS)
def test_messy_footage_gives_the_clean_answer(tmp_path, clean, name):
    results = list(eyeline.track(VARIANTS[name](tmp_path, room_pictures()[:6])))
    assert [result.frame.index for result in results] == list(range(6))
    apart_deg = []
    for ours, theirs in zip(results, clean, strict=True):
        rgb, expected = (each.frame.rgb[:359, :639].mean(axis=-1) for each in (ours, theirs))
        assert np.abs(rgb - expected).mean() < (6 if "grey" in name else 3)
        assert [person.track for person in ours.people] == [person.track for person in theirs.people] != []
        for one, other in zip(ours.people, theirs.people, strict=True):
            assert angle_deg(one.origin, other.origin) < 1
            apart_deg.append(angle_deg(one.gaze, other.gaze) / other.cone_deg)
    assert np.median(apart_deg) < 0.2


def test_interlacing_leaves_no_comb(tmp_path):
    def comb(rgb):
        return np.mean(np.abs(2 * rgb[1:-1].astype(int) - rgb[:-2] - rgb[2:]) > 60)

    path = interlaced(tmp_path, room_pictures()[:6])
    with av.open(path) as video:
        stored = [frame.to_ndarray(format="rgb24") for frame in video.decode()]
    assert comb(list(open_source(path).frames())[3].rgb) < 0.5 * comb(stored[3])


def test_a_tiled_heic_is_read_whole(tmp_path):
    pillow_heif.register_heif_opener()
    PIL.Image.fromarray(room_pictures()[0]).save(tmp_path / "a.heic", tile_size=256, enc_params={"preset": "ultrafast"})
    assert b"grid" in (tmp_path / "a.heic").read_bytes()
    (frame,) = open_source(tmp_path / "a.heic").frames()
    assert np.abs(frame.rgb.astype(int) - room_pictures()[0]).mean() < 4


def test_a_cut_ends_tracks_and_mixes_no_gaze(tmp_path):
    first = room_pictures()[:10]
    second = [cv2.resize(picture[40:290, 580:135:-1], (640, 360)) for picture in room_pictures()[10:20]]
    results = list(eyeline.track(encode(tmp_path / "both.mkv", first + second, "ffv1", "bgr0")))
    before, after = ({p.track for result in part for p in result.people} for part in (results[:10], results[10:]))
    assert before and after and not before & after
    alone = next(eyeline.track(encode(tmp_path / "second.mkv", second, "ffv1", "bgr0")))
    for one, other in zip(alone.people, results[10].people, strict=True):
        assert angle_deg(one.gaze, other.gaze) < 3


@pytest.mark.parametrize(
    "change",
    [
        lambda rgb: np.roll(rgb, 50, axis=1),
        lambda rgb: rgb // 3,
        lambda rgb: cv2.rectangle(rgb.copy(), (0, 0), (230, 360), (20, 20, 40), cv2.FILLED),
    ],
    ids=["pan", "light", "passer-by"],
)
def test_what_is_no_cut(change):
    camera, rgb = eyeline.Camera.from_fov(60, 640, 360), room_pictures()[0]
    assert not is_cut(*(Glimpse(eyeline.Frame(each, camera)) for each in (rgb, change(rgb))))


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi", "a.ts"])
@pytest.mark.parametrize("fault", ["truncated", "zeroed"])
def test_a_damaged_video_gives_what_decodes_and_says_what_is_lost(tmp_path, caplog, name, fault):
    muxing = {"movflags": "faststart"} if name == "a.mp4" else {}
    path = encode(tmp_path / name, room_pictures()[:60], muxing=muxing, g="5", bf="0", preset="ultrafast")
    whole = open_source(path)
    assert len(list(whole.frames())) == 60 and not whole.errors
    data = path.read_bytes()
    start, stop = len(data) * 45 // 100, len(data) * 55 // 100
    path.write_bytes(data[:start] + (bytes(stop - start) + data[stop:]) * (fault == "zeroed"))
    source = open_source(path)
    assert len(list(source.frames())) >= (45 if fault == "zeroed" else 20)
    assert source.errors and f"{name} is damaged" in caplog.text


def test_a_torn_picture_in_a_folder_is_left_out_and_noted(tmp_path):
    for index in (0, 2):
        PIL.Image.fromarray(room_pictures()[index]).save(tmp_path / f"{index}.jpg")
    (tmp_path / "1.jpg").write_bytes(b"torn")
    run = command("track", tmp_path, "-o", tmp_path / "out.jsonl")
    assert run.returncode == 0 and "1.jpg" in run.stderr
    assert {json.loads(line)["frame"] for line in (tmp_path / "out.jsonl").read_text().splitlines()} == {0, 2}
    assert "1.jpg" in json.loads((tmp_path / "out.jsonl.json").read_text())["lost"][0]


def write_oversized(folder):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 12000, 12000, 8, 2, 0, 0, 0))
    (folder / "big.png").write_bytes(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(bytes(99))))
    (folder / "big.y4m").write_bytes(b"YUV4MPEG2 W16000 H9000 F25:1 Ip A1:1 C420\nFRAME\n" + bytes(99))
    (folder / "model").mkdir()
    for name in (
        "scene.yaml",
        "labels.csv",
        *(f"model/{n}" for n in ("config.json", "weights.safetensors", "frame.onnx", "temporal.onnx")),
    ):
        with (folder / name).open("wb") as file:
            file.truncate(8 * 10**9)  # sparse
    PIL.Image.new("RGB", (32, 32)).save(folder / "wall.png")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("track big.png", "120 megapixels"),
        ("track big.y4m", "40 megapixels"),
        ("track wall.png --scene scene.yaml", "over 1 MB"),
        ("track wall.png --model model", "over 1 MB"),
        ("evaluate labels.csv", "over 500 MB"),
        ("label wall.png --scene scene.yaml --looks labels.csv -o out", "over 100 MB"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, arguments, cause):
    write_oversized(tmp_path)
    run = command(
        *arguments.split(), cwd=tmp_path, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (2**31,) * 2)
    )
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1 and cause in line
