import struct
from fractions import Fraction

import av
import numpy as np
import PIL.Image
import pytest
from counter_frames import create_counter_frames, read_counter, read_frames
from footage import encode
from samples import marked_picture

DISPLAY_MATRICES = {
    (1, 0, 0, 1): lambda image: image,
    (-1, 0, 0, 1): np.fliplr,
    (1, 0, 0, -1): np.flipud,
    (-1, 0, 0, -1): lambda image: np.rot90(image, 2),
    (0, 1, -1, 0): lambda image: np.rot90(image, -1),
    (0, -1, 1, 0): np.rot90,
    (0, 1, 1, 0): lambda image: image.swapaxes(0, 1),
    (0, -1, -1, 0): lambda image: np.rot90(image, 2).swapaxes(0, 1),
}
"""What a player does to the stored image, by (a, b, c, d) of ISO 14496-12's matrix."""


def concatenate_streams(path, *parts):
    path.write_bytes(b"".join(part.read_bytes() for part in parts))
    return path


@pytest.mark.parametrize("matrix", DISPLAY_MATRICES, ids=str)
def test_frames_follow_each_display_matrix(tmp_path, matrix):
    content = bytearray(encode(path := tmp_path / "a.mp4", [marked_picture()] * 2).read_bytes())
    a, b, c, d = (entry << 16 for entry in matrix)
    struct.pack_into(">9i", content, content.rfind(b"tkhd") + 44, a, b, 0, c, d, 0, 0, 0, 1 << 30)
    path.write_bytes(content)

    frame = read_frames(path)[0]

    np.testing.assert_array_equal(frame.rgb > 128, DISPLAY_MATRICES[matrix](marked_picture()) > 128)
    assert (frame.camera.height, frame.camera.width) == frame.rgb.shape[:2]


@pytest.mark.parametrize("options", [{}, {"flags": "+ildct+ilme"}], ids=["progressive", "interlaced"])
@pytest.mark.parametrize(
    ("size", "pixel_format", "aspect_ratio", "expected_shape"),
    [
        ((96, 64), "yuv420p", 1, (128, 192)),
        ((384, 256), "yuv420p", 1, (256, 384)),
        ((128, 192), "yuv420p", 1, (192, 128)),
        ((192, 128), "yuv444p", 1, (128, 192)),
        ((144, 128), "yuv420p", Fraction(4, 3), (128, 192)),
    ],
)
def test_frames_survive_a_format_change(tmp_path, options, size, pixel_format, aspect_ratio, expected_shape):
    def set_aspect_ratio(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(aspect_ratio)

    first = encode(tmp_path / "1.ts", create_counter_frames(12, 192, 128), **options)
    images = create_counter_frames(24, *size)[12:]
    second = encode(tmp_path / "2.ts", images, pixels=pixel_format, prepare=set_aspect_ratio, **options)

    frames = read_frames(concatenate_streams(tmp_path / "both.ts", first, second))

    assert [read_counter(frame.rgb) for frame in frames] == list(range(24))
    assert [frame.rgb.shape[:2] for frame in frames] == [(128, 192)] * 12 + [expected_shape] * 12
    np.testing.assert_allclose(np.diff([frame.time_s for frame in frames]), 0.05, atol=1e-3)


@pytest.mark.parametrize("bit_count", [10, 12, 16])
def test_sixteen_bit_video_equals_png_of_same_values(tmp_path, bit_count):
    values = np.linspace(0, 2**bit_count - 1, 64 * 48).astype(np.uint16).reshape(48, 64)
    PIL.Image.fromarray(values).save(tmp_path / "a.png")
    with av.open(tmp_path / "a.mkv", "w") as container:
        stream = container.add_stream("ffv1", 20, width=64, height=48, pix_fmt="gray16le")
        container.mux([*stream.encode(av.VideoFrame.from_ndarray(values, "gray16le")), *stream.encode()])

    video_rgb, png_rgb = (read_frames(tmp_path / name)[0].rgb for name in ("a.mkv", "a.png"))

    np.testing.assert_array_equal(video_rgb, png_rgb)
    assert video_rgb.max() > 120


@pytest.mark.parametrize(
    ("width", "height", "red_yuv"),
    [(640, 480, (81, 90, 240)), (1280, 720, (63, 102, 240)), (1920, 1080, (63, 102, 240))],
)
def test_untagged_video_uses_bt709_from_hd(tmp_path, width, height, red_yuv):
    planes = np.repeat(np.uint8(red_yuv), np.array([4, 1, 1]) * width * height // 4)
    (path := tmp_path / "a.y4m").write_bytes(
        b"YUV4MPEG2 W%d H%d F20:1 Ip\nFRAME\n" % (width, height) + planes.tobytes()
    )

    np.testing.assert_allclose(read_frames(path)[0].rgb[100, 100], (255, 0, 0), atol=3)
