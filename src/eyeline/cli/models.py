"""`eyeline models`."""

import typer

app = typer.Typer(help="The pretrained models that find people, poses and faces.", no_args_is_help=True)


@app.command()
def fetch() -> None:
    """Download what is missing or damaged. After this, tracking needs no network."""
    from eyeline.inference import registry
    from eyeline.pipeline import Tracker

    for model in registry.FOR_TRACKING:
        registry.fetch(model)
    Tracker(names=False)  # compiles them for this machine
    print(f"The models are in {registry.get_cache_directory()}")


@app.command("list")
def list_models() -> None:
    """Show each model, its licence and whether it is here."""
    from rich.console import Console
    from rich.table import Table

    from eyeline.inference import registry
    from eyeline.io.model_directory import DEFAULT_MODEL, read_config

    table = Table("Job", "From", "Licence", "State", box=None)
    table.add_row("gaze", "Eyeline", read_config(DEFAULT_MODEL).licence, "built in")
    for model in (*registry.FOR_TRACKING, registry.IMAGENET):
        state = "fetched" if registry.is_intact(model) else "damaged" if model.path.exists() else "not fetched"
        table.add_row(model.job, model.origin, model.licence, state)
    Console().print(table)
    print(f"Folder: {registry.get_cache_directory()}")
