"""Progress bars and tables."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eyeline.records import Result
    from eyeline.video.source import Source


def progress(items: Sequence[Any], name: str) -> Iterable[Any]:
    from rich.console import Console
    from rich.progress import track

    console = Console(stderr=True)
    return track(items, name, console=console, transient=True, disable=not console.is_terminal)


def frames_progress(source: Source, results: Iterator[Result]) -> Iterator[Result]:
    from rich import progress as bars
    from rich.console import Console

    console = Console(stderr=True)
    name = bars.TextColumn("{task.description}", markup=False)
    columns = name, bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeRemainingColumn()
    with bars.Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task(source.name, total=source.length)
        for result in results:
            bar.advance(task)
            yield result


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first row is the header. No cell is cut short, however narrow the terminal."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    table = Table(*(Column(Text(name)) for name in rows[0]), box=box.SIMPLE_HEAD, pad_edge=False)
    for row in rows[1:]:
        table.add_row(*map(Text, row))
    Console(width=10_000).print(table)
