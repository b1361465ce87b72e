"""The videos that speed is measured on. Short clips run forwards and backwards, so that they have no cuts."""

from dataclasses import replace
from fractions import Fraction
from functools import wraps
from itertools import cycle, islice

import av
import cv2
import numpy as np

HD, UHD = (1920, 1080), (3840, 2160)


def pictures_of(path):
    with av.open(path) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]


def looped(pictures, count):
    return islice(cycle(pictures + pictures[-2:0:-1]), count)


def kept(make):
    """Turn a function that yields pictures into one that returns their file, at 30 frames a second."""

    @wraps(make)
    def path_of(bench, *arguments):
        path = bench.work / f"{' '.join(map(str, (make.__name__, *arguments)))}.mp4"
        if not path.exists():
            with av.open(unfinished := path.with_suffix(".part"), "w", "mp4") as video:
                stream = video.add_stream("libx264", 30, {"preset": "veryfast"})
                for index, picture in enumerate(make(bench, *arguments)):
                    if not index:
                        stream.codec_context.height, stream.codec_context.width = picture.shape[:2]
                    frame = av.VideoFrame.from_ndarray(picture)
                    frame.pts = index
                    video.mux(stream.encode(frame))
                video.mux(stream.encode())
            unfinished.rename(path)
        return path

    return path_of


@kept
def signer(bench, frames):
    return looped(pictures_of(bench.data / "videos/signer-1.mkv"), frames)


@kept
def table(bench, frames, height):
    """Four rendered people at a table, all near enough for their irises."""
    if not (folder := bench.work / "table").exists():
        from studio import SEED

        from eyeline.simulation import meeting, scenes

        rng = np.random.default_rng([SEED + 6])
        stage = replace(meeting.arrange(bench.studio.assets, rng, 5).stage, fps=30)
        list(scenes.film(stage, bench.studio.assets, rng, folder, SEED, 120, HD, rgbd=False))
    size = HD if height == HD[1] else UHD
    return (
        cv2.resize(each, size, interpolation=cv2.INTER_CUBIC)
        for each in looped(pictures_of(folder / "scene.mp4"), frames)
    )


@kept
def choir(bench, people):
    """The signer in each of up to 30 cells."""
    cells = [
        cv2.resize(each[:432], (320, 216), interpolation=cv2.INTER_AREA)
        for each in pictures_of(bench.data / "videos/signer-1.mkv")
    ]
    cells = list(looped(cells, 180))
    for index in range(150):
        picture = np.full((1080, 1920, 3), 150, np.uint8)
        for person in range(people):
            row, column = divmod(person, 6)
            picture[216 * row : 216 * (row + 1), 320 * column : 320 * (column + 1)] = cells[index + person]
        yield picture


@kept
def empty(bench):
    """The street with its walkers taken out, and a camera's noise put back."""
    rng, still = np.random.default_rng(0), np.median(pictures_of(bench.data / "videos/vtest.avi")[::20], axis=0)
    return looped([(still + rng.normal(0, 3, still.shape)).clip(0, 255).astype(np.uint8) for _ in range(20)], 1800)


def repeated(bench, source, times):
    """Return a video several times over, without encoding it again."""
    if not (path := bench.work / f"{source.stem} x{times}.mkv").exists():
        with av.open(source) as old, av.open(path, "w") as new:
            stream = new.add_stream_from_template(old.streams.video[0])
            length = round(Fraction(old.duration, av.time_base) / old.streams.video[0].time_base)
            for offset in range(0, times * length, length):
                with av.open(source) as again:
                    for packet in (each for each in again.demux(video=0) if each.size):
                        packet.pts, packet.dts = (packet.dts if packet.pts is None else packet.pts) + offset, None
                        packet.stream = stream
                        new.mux(packet)
    return path
