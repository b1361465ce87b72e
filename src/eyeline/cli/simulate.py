"""`eyeline simulate`, which needs the extra `train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from eyeline.errors import EyelineError


def simulate(
    output: Annotated[Path, Option("--output", "-o", help="The folder to write.")],
    assets: Annotated[Path, Option(help="The folder of bodies' clothes, motion capture and panoramas.")],
    scene: Annotated[bool, Option("--scene", help="Render one whole RGB-D scene instead of training crops.")] = False,
    meeting: Annotated[
        bool, Option("--meeting", help="Render four people at a table, with a scene file and a looks file.")
    ] = False,
    faces: Annotated[bool, Option("--faces", help="Render only close faces, which teach the eye branch.")] = False,
    view: Annotated[
        Literal["ceiling", "eye-level"] | None, Option(help="Render only distant people, from this height.")
    ] = None,
    people: Annotated[int | None, Option(min=1, max=1_000_000, show_default="100, or 5 in a scene")] = None,
    clips: Annotated[int, Option(min=1, max=100, help="Training clips of each person.")] = 2,
    frames: Annotated[
        int | None, Option(min=1, max=100_000, help="Frames in a clip.", show_default="7, or 90 in a scene")
    ] = None,
    size: Annotated[tuple[int, int], Option(min=32, max=2048, metavar="W H", help="A scene's picture size.")] = (
        960,
        540,
    ),
    seed: Annotated[int, Option(min=0, max=2**31 - 1)] = 0,
    workers: Annotated[
        int | None, Option(min=1, help="Processes that render crops.", show_default="one for each core")
    ] = None,
) -> None:
    """Render labelled people: crops for training, or a whole scene for tests."""
    import numpy as np
    from rich.progress import Progress

    from eyeline.simulation import meeting as meetings
    from eyeline.simulation.assets import Assets
    from eyeline.simulation.dataset import render_dataset
    from eyeline.simulation.scenes import busy_room, film
    from eyeline.utils.concurrency import count_usable_cores

    if scene + meeting + faces + bool(view) > 1:
        raise EyelineError("give only one of --scene, --meeting, --faces and --view")
    arranged = None
    if scene or meeting:
        total, loaded, rng = frames or 90, Assets(assets), np.random.default_rng(seed)
        arranged = meetings.arrange(loaded, rng, max(total / meetings.FPS, 2)) if meeting else None
        stage = arranged.stage if arranged else busy_room(loaded, rng, people or 5, total)
        steps = film(stage, loaded, rng, output, seed, total, size)
    else:
        total = people or 100
        shots = view or ("faces" if faces else "mixed")
        steps = render_dataset(assets, output, seed, total, clips, frames or 7, shots, workers or count_usable_cores())
    with Progress(transient=True) as progress:
        task = progress.add_task("Rendering", total=total)
        for done in steps:
            progress.advance(task, done)
    if arranged:
        meetings.write_truth(arranged, output)
    print(f"Wrote {output}")
