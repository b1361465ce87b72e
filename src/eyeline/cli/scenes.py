"""`eyeline scene check`, `label` and `calibrate`, which hold a scene against a recording."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from eyeline.cli import options, terminal
from eyeline.errors import EyelineError

app = typer.Typer(help="Work with scene files.", no_args_is_help=True)
Source = Annotated[Path, Argument(help="A video, a folder of frames, an RGB-D folder or a camera.")]
Scene = Annotated[Path, Option(metavar="FILE", help="A scene file, which names what can be looked at.")]


@app.command()
def check(
    scene: Annotated[Path, Argument(help="The scene file.")],
    source: Source,
    output: Annotated[Path, Option("--output", "-o", help="The .png or .jpg to write.")] = Path("scene.png"),
    camera: options.CameraFile = None,
    fov: options.Fov = None,
    start: options.Start = None,
    fps: options.Fps = None,
    depth_unit: options.DepthUnit = None,
    depth_max: options.DepthMax = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw a scene over the first frame and from above, and print where each target is."""
    from eyeline.display.drawing import check_picture_name, save_picture
    from eyeline.display.sketch import draw_scene
    from eyeline.utils.files import reserve_outputs
    from eyeline.video.frame_selection import FrameSelection
    from eyeline.workflows.open_recording import OpenRecording
    from eyeline.workflows.track import Settings

    check_picture_name(output)
    selection = FrameSelection(True, start, None, fps, depth_unit, depth_max)
    settings = Settings(camera, fov, scene=scene)
    started = OpenRecording(source, selection, settings)
    with reserve_outputs([output], [*settings.list_files(), *started.source.files], overwrite=overwrite):
        save_picture(draw_scene(started.first, started.scene), output)
    rows = [["Target", "Type", "Centre in the camera's frame, m", "Size, m"]]
    for target in started.scene.targets:
        centre = "moves" if target.name in started.scene.paths else ", ".join(f"{x:.2f}" for x in target.centre)
        rows.append([target.name, target.kind, centre, " x ".join(f"{side:.2f}" for side in target.size if side)])
    terminal.print_table(rows)
    print(f"Wrote {output}" + ". The camera is a guess; give --fov or --camera" * started.first.frame.camera_guessed)


def label(
    source: Source,
    scene: Scene,
    looks: Annotated[Path, Option(metavar="FILE", help="Lines like: 0:12, 0:15, Ana, door")],
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")],
    table: Annotated[Path | None, Option(help="This source's table, to spare tracking it again.")] = None,
    name: options.Name = None,
    end: options.End = None,
    camera: options.CameraFile = None,
    fov: options.Fov = None,
    people: options.People = None,
    fps: options.Fps = None,
    depth_unit: options.DepthUnit = None,
    depth_max: options.DepthMax = None,
    allow_incomplete: options.AllowIncomplete = False,
) -> None:
    """Make labelled clips for `adapt` from a list of who looked at what."""
    from eyeline.attention.scene import Layout
    from eyeline.io.camera_file import CameraResolver
    from eyeline.io.looks_file import read_looks
    from eyeline.utils.files import reserve_directory
    from eyeline.video import source as sources
    from eyeline.video.frame_selection import FrameSelection
    from eyeline.workflows.label import rows_from_table, save_labels
    from eyeline.workflows.open_recording import OpenRecording
    from eyeline.workflows.track import Settings

    names = options.pairs(name, "--name", str)
    selection = FrameSelection(end_s=end, fps=fps, depth_unit_m=depth_unit, depth_max_m=depth_max)
    opened = sources.Source(source, CameraResolver.from_options(camera, fov), selection)
    if opened.live:
        raise EyelineError("labels are made from a recording, not from a live camera")
    coded = read_looks(looks, media_name=opened.name, media_start_s=opened.start_s)
    coded = [replace(look, end_s=min(look.end_s, end)) for look in coded if look.start_s < end] if end else coded
    with reserve_directory(output):
        if table:
            rows, placed = rows_from_table(table, opened, Layout(scene), allow_incomplete=allow_incomplete)
        else:
            started = OpenRecording(source, selection, Settings(camera, fov, people=people, scene=scene))
            rows, placed = started.track_rows(terminal.frames_progress), started.scene
        made = save_labels(opened, rows, placed, coded, names, output)
    print(f"Wrote {output}: {made.labels} labels from {made.looks} looks")


def calibrate(
    name: Annotated[str, Argument(help="Somebody who is enrolled.")],
    source: Source,
    scene: Scene,
    looks: Annotated[
        Path | None, Option(metavar="FILE", help="For a recording, lines like: 0:02, 0:04, Ana, screen, 960, 540")
    ] = None,
    screen: Annotated[str | None, Option(help="Which of the scene's screens, if it has several.")] = None,
    camera: options.CameraFile = None,
    fov: options.Fov = None,
    people: options.People = None,
    model: options.Model = None,
    fps: options.Fps = None,
    depth_unit: options.DepthUnit = None,
    depth_max: options.DepthMax = None,
    browser: Annotated[bool, Option(help="Open the page of dots.")] = True,
    force: options.Force = False,
) -> None:
    """Fit one person's gaze and their screen's place to dots. `track` then applies both."""
    import webbrowser

    from eyeline.io.looks_file import read_looks
    from eyeline.io.model_directory import DEFAULT_MODEL
    from eyeline.video.frame_selection import FrameSelection
    from eyeline.workflows.calibrate import Calibration
    from eyeline.workflows.open_recording import OpenRecording
    from eyeline.workflows.track import Settings

    def show(url: str) -> None:
        print(f"The dots are at {url}", flush=True)
        if browser:
            webbrowser.open(url)

    calibration = Calibration(name, people, model or DEFAULT_MODEL, screen, force=force)
    selection = FrameSelection(fps=fps, depth_unit_m=depth_unit, depth_max_m=depth_max)
    # Without names, no earlier calibration is applied.
    started = OpenRecording(source, selection, Settings(camera, fov, model=model, names=False, scene=scene))
    if bool(started.source.live) == bool(looks):
        raise EyelineError("a recording needs --looks, and a live camera takes none")
    if looks:
        coded = read_looks(looks, media_name=started.source.name, media_start_s=started.source.start_s)
        fit = calibration.recorded(terminal.frames_progress(started.source, started.results), started.scene, coded)
    else:
        fit = calibration.live(started.results, started.scene, show)
    print(
        f"Mean miss on {fit.dots} dots held out: {100 * fit.before_m:.1f} cm before, {100 * fit.after_m:.1f} cm after."
    )
    print(
        f"Stored with {name}, along with their faces. The screen's centre moved by {100 * fit.screen_moved_m:.1f} cm."
    )
