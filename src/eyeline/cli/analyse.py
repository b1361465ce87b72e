"""`eyeline looks`, `report` and `merge`, which work on saved tables."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from eyeline.cli import options, terminal
from eyeline.errors import EyelineError

if TYPE_CHECKING:
    from eyeline.workflows.analyze import Analysis

Table = Annotated[Path, Argument(help="A table from `eyeline track` or `merge`.")]
MinDuration = Annotated[float, Option(metavar="S", help="Shorter episodes are left out.")]
MaxGap = Annotated[float, Option(metavar="S", help="A look goes on across gaps up to this long.")]
Merge = Annotated[list[str] | None, Option(metavar="TRACK=TRACK", help="The first track is the second's person.")]
Drop = Annotated[list[int] | None, Option(metavar="TRACK", help="Leave a track out.")]
Source = Annotated[Path | None, Option(help="The recording, if the table holds several or it lies elsewhere.")]
MOST_PRINTED = 40


def looks(
    table: Table,
    output: Annotated[Path | None, Option("--output", "-o", help="The episodes: .csv, or .eaf for ELAN.")] = None,
    scene: options.SceneFile = None,
    dwell: Annotated[Path | None, Option(help="A CSV file of glances, dwell and first look.")] = None,
    against: Annotated[
        Path | None, Option(help="Your own coding, as a looks or ELAN file: print Cohen's kappa.")
    ] = None,
    min_duration: MinDuration = 0.15,
    max_gap: MaxGap = 0.3,
    name: options.Name = None,
    merge: Merge = None,
    drop: Drop = None,
    source: Source = None,
    people: options.People = None,
    allow_incomplete: options.AllowIncomplete = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Find who looked at what and when, mutual gaze, joint attention and closed eyes."""
    from eyeline.utils.files import reserve_outputs
    from eyeline.workflows.analyze import check_episodes_name

    if output:
        check_episodes_name(output)
    analysis = _analyse(table, scene, min_duration, max_gap, name, merge, drop, source, people, allow_incomplete)
    agreements = analysis.against(against) if against else {}
    with reserve_outputs([output, dwell], analysis.input_files, overwrite=overwrite):
        if output:
            analysis.save(output)
        if dwell:
            analysis.save_dwell(dwell)
    rows = [[d.person, d.target, str(d.glances), f"{d.dwell_s:.1f}", f"{d.first_look_s:.1f}"] for d in analysis.dwell]
    terminal.print_table([["Person", "Target", "Glances", "Dwell, s", "First look, s"], *rows[:MOST_PRINTED]])
    if len(rows) > MOST_PRINTED:
        print(f"... and {len(rows) - MOST_PRINTED} more; --dwell writes them all")
    for person, each in agreements.items():
        kappa = "undefined" if math.isnan(each.kappa) else f"{each.kappa:.2f}"
        print(f"{person or 'Everybody'}: Cohen's kappa {kappa}; the same in {each.share:.0%} of {each.frames} frames")


def report(
    table: Table,
    output: Annotated[Path, Option("--output", "-o", help="The .html file to write.")],
    scene: options.SceneFile = None,
    video: Annotated[
        Path | None,
        Option(help="An overlay or the recording itself, to link to.", show_default="that of `track --video`"),
    ] = None,
    source: Source = None,
    thumbnails: Annotated[bool, Option(help="Show each person's face.")] = True,
    anonymize: Annotated[
        bool | None, Option(help="Leave out faces and enrolled names.", show_default="if tracked with --blur-faces")
    ] = None,
    min_duration: MinDuration = 0.15,
    max_gap: MaxGap = 0.3,
    name: options.Name = None,
    merge: Merge = None,
    drop: Drop = None,
    people: options.People = None,
    allow_incomplete: options.AllowIncomplete = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Write one page that works offline: timeline, who looks at whom, dwell, heat maps and data quality."""
    from eyeline.workflows.report import save_report

    if output.suffix.lower() not in (".html", ".htm"):
        raise EyelineError(f"{output}: the name must end in .html")
    if video and not video.is_file():
        raise typer.BadParameter(f"{video}: no such file", param_hint="--video")
    analysis = _analyse(table, scene, min_duration, max_gap, name, merge, drop, source, people, allow_incomplete)
    save_report(analysis, output, video=video, thumbnails=thumbnails, anonymize=anonymize, overwrite=overwrite)
    print(f"Wrote {output}")


def merge(
    tables: Annotated[list[Path], Argument(help="One table for each camera.")],
    scene: Annotated[Path, Option(metavar="FILE", help="A scene file with the cameras' poses.")],
    output: Annotated[Path, Option("--output", "-o", help="A .csv, .parquet or .jsonl file.")],
    allow_incomplete: options.AllowIncomplete = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Join several cameras' tables into one, in the room's frame."""
    from eyeline.workflows.merge import merge_tables

    rows = merge_tables(tables, scene, output, overwrite=overwrite, allow_incomplete=allow_incomplete)
    print(f"{output}: people {len(set(rows.track))}, rows {len(rows)}")


def _analyse(
    table: Table,
    scene: options.SceneFile,
    min_duration: MinDuration,
    max_gap: MaxGap,
    name: options.Name,
    merge: Merge,
    drop: Drop,
    source: Source,
    people: options.People,
    allow_incomplete: options.AllowIncomplete,
) -> Analysis:
    from eyeline.workflows import analyze

    return analyze.looks(
        table,
        scene,
        min_duration_s=min_duration,
        max_gap_s=max_gap,
        names=options.pairs(name, "--name", str),
        merge=options.pairs(merge, "--merge", int),
        drop=drop or (),
        source=source,
        people=people,
        allow_incomplete=allow_incomplete,
    )
