"""The `eyeline` command. Commands import what they run only when called, so that help is quick."""

import io
import logging
import os
import signal
import sys
from typing import Annotated

import typer

from eyeline.cli import analyse, evaluate, learn, models, people, scenes, simulate, track
from eyeline.errors import format_error

TRAIN_EXTRA = {"anny", "lightning", "moderngl", "onnx", "OpenEXR", "threadpoolctl", "torch"}

app = typer.Typer(
    help="Who is looking where: 3D eye position and gaze for everyone in a video.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,  # importing it takes as long as all the rest of `--help`
)
app.command("track", help="Write everyone's name, eye position and gaze, frame by frame.")(track.command(gaze=True))
app.command("eyes", help="Write names and eye positions alone, with no neural network.")(track.command(gaze=False))
app.add_typer(people.app, name="people")
app.add_typer(scenes.app, name="scene")
app.add_typer(models.app, name="models")
ANALYSING = analyse.looks, analyse.report, analyse.merge, scenes.calibrate, scenes.label
LEARNING = learn.adapt, evaluate.evaluate, learn.train, simulate.simulate, learn.reproduce
for command in (*ANALYSING, *LEARNING):
    app.command()(command)


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(f"eyeline {version('eyeline')}")
        raise typer.Exit


@app.callback()
def _declare_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command. An error is one line and exit status 1, or a traceback if `EYELINE_DEBUG` is set."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name must not fail in a cp1252 or ASCII console.
        sys.stdout.reconfigure(errors="backslashreplace")
    logging.basicConfig(format="eyeline: %(message)s")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # a service or a batch system stops as Ctrl-C does
    try:
        app()
    except Exception as error:
        if os.environ.get("EYELINE_DEBUG"):
            raise
        if isinstance(error, ModuleNotFoundError) and error.name in TRAIN_EXTRA:
            sys.exit(f"eyeline: this command needs {error.name}; in Eyeline's directory, run: pip install '.[train]'")
        sys.exit(f"eyeline: {format_error(error)}")
