"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from eyeline.io.number_parsing import parse_time


def seconds(text: str) -> float:
    try:
        return parse_time(text)
    except ValueError as error:
        raise typer.BadParameter(str(error)) from None


def by_track(texts: list[str] | None, option: str) -> float | dict[int, float] | None:
    """Parse one 0.87 for everybody, or any number of 2=0.87 by track."""
    if not texts:
        return None
    pairs = [text.replace(",", ".").split("=") for text in texts]
    try:
        if len(pairs) == len(pairs[0]) == 1:
            return float(pairs[0][0])
        return {int(track): float(value) for track, value in pairs}
    except ValueError:
        raise typer.BadParameter("give one number for everybody, or TRACK=NUMBER for each", param_hint=option) from None


def pairs[Value](texts: list[str] | None, option: str, kind: Callable[[str], Value]) -> dict[int, Value]:
    """Parse any number of TRACK=VALUE."""
    values: dict[int, Value] = {}
    try:
        for track, value in (text.split("=", 1) for text in texts or ()):
            if values.setdefault(int(track), kind(value)) != kind(value):
                raise typer.BadParameter(f"track {track} is given two values", param_hint=option)
    except ValueError:
        raise typer.BadParameter("give a track's number, then =, then the value", param_hint=option) from None
    return values


Name = Annotated[list[str] | None, Option(metavar="TRACK=NAME", help="Name a track. Tracks of one name are merged.")]
Sources = Annotated[
    list[str],
    typer.Argument(
        help="Videos, pictures, folders of either, RGB-D folders, a webcam's number, a stream's URL, or `realsense`."
    ),
]
Output = Annotated[
    Path | None,
    Option(
        "--output",
        "-o",
        help="A .csv, .parquet or .jsonl file; a folder for one CSV each; - for JSON lines.",
        show_default="this folder",
    ),
]
Video = Annotated[
    Path | None, Option(help="Write an overlay: .mp4, or .png or .jpg for one picture, or a folder for many.")
]
Stills = Annotated[bool, Option("--stills", help="Treat each picture or frame on its own.")]
CameraFile = Annotated[Path | None, Option(help="Intrinsics: OpenCV, ROS, Open3D, or plain fx, fy, cx and cy.")]
Fov = Annotated[
    float | None, Option(metavar="DEG", help="Field of view across the longer side.", show_default="60, as a guess")
]
Start = Annotated[float | None, Option(parser=seconds, metavar="T", help="Begin here: 90 or 1:30.")]
End = Annotated[float | None, Option(parser=seconds, metavar="T", help="Stop before this time.")]
Fps = Annotated[float | None, Option(help="The frame rate of a folder of frames, or of a video without timestamps.")]
DepthUnit = Annotated[
    float | None, Option(metavar="M", help="One step of a 16-bit depth picture.", show_default="0.001")
]
DepthMax = Annotated[float | None, Option(metavar="M", help="What 255 stands for in an 8-bit depth picture.")]
People = Annotated[
    Path | None, Option(metavar="DIR", help="The folder of enrolled people.", show_default="in your user data")
]
Names = Annotated[bool, Option(help="Name the people who are enrolled.")]
Height = Annotated[
    list[str] | None, Option(metavar="[TRACK=]M", help="Standing height, for better distances without depth.")
]
PupilDistance = Annotated[
    list[str] | None, Option(metavar="[TRACK=]MM", help="The distance between the pupils, likewise.")
]
Smooth = Annotated[bool, Option(help="Steady directions and positions over time.")]
SceneFile = Annotated[Path | None, Option(metavar="FILE", help="A scene file, which names what can be looked at.")]
Model = Annotated[Path | None, Option(metavar="DIR", help="A model folder from `eyeline adapt` or `train`.")]
DATA_HELP = "A folder with a labels.csv, the output of `simulate`, GAFA or Gaze360."
Data = Annotated[Path, typer.Argument(help=DATA_HELP)]
OpenPifPaf = Annotated[
    bool, Option("--openpifpaf", help="Take poses from the JSON that OpenPifPaf wrote beside each picture or video.")
]
Count = Annotated[
    int | None,
    Option(min=1, metavar="N", help="How many people there are: join tracks down to that. No row is deleted."),
]
BlurFaces = Annotated[bool, Option("--blur-faces", help="Hide faces and names in the overlay and the preview.")]
Preview = Annotated[bool, Option("--preview", help="Show the overlay in a browser on this machine.")]
Lsl = Annotated[bool, Option("--lsl", help="Offer live results to the local network, on the Lab Streaming Layer.")]
Rate = Annotated[float | None, Option(metavar="HZ", help="Analyse at most this many frames a second.")]
Threads = Annotated[int | None, Option(min=1, metavar="N", help="Use at most this many cores.", show_default="all")]
Device = Annotated[str, Option(metavar="NAME", help="An OpenVINO device, such as GPU or NPU.")]
Workers = Annotated[
    int | None, Option(min=1, metavar="N", help="Recordings to track at once.", show_default="one for each core")
]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Track the recordings on this Dask cluster.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results.")]
AllowIncomplete = Annotated[bool, Option("--allow-incomplete", help="Accept a table whose run did not finish.")]
Force = Annotated[bool, Option("--force", help="Store faces even if they do not look like this person's.")]
