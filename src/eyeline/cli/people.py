"""`eyeline people`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from eyeline.cli import options

app = typer.Typer(help="Enrol the people whom `track` and `eyes` should name.", no_args_is_help=True)


@app.command()
def add(
    name: str,
    sources: Annotated[list[Path], Argument(help="Photos, folders of them, or clips, of this person alone.")],
    people: options.People = None,
    table: Annotated[Path | None, Option(help="An earlier run's table of these sources, with --track.")] = None,
    track: Annotated[int | None, Option(help="The person's number in that table.")] = None,
    cascade: Annotated[bool, Option("--cascade", help="Find the face as `eyes` does, with no download.")] = False,
    start: options.Start = None,
    end: options.End = None,
    force: options.Force = False,
) -> None:
    """Enrol somebody, or add more faces of them."""
    from eyeline.workflows.enroll import enrol

    faces = enrol(
        name, sources, people=people, table=table, track=track, cascade=cascade, start_s=start, end_s=end, force=force
    )
    print(f"Enrolled {name}: faces {faces}")


@app.command("list")
def list_people(people: options.People = None) -> None:
    """Show who is enrolled, and with how many faces."""
    from eyeline.recognition.person_store import PersonStore

    store = PersonStore(people)
    for person in (everyone := store.everyone()):
        print(f"{person.name}\t{len(person.descriptors)}")
    typer.echo(f"{len(everyone)} enrolled in {store.folder}", err=True)


@app.command()
def remove(name: str, people: options.People = None) -> None:
    """Delete all that is stored about somebody."""
    from eyeline.recognition.person_store import PersonStore

    PersonStore(people).remove(name)
    print(f"Removed {name}")
