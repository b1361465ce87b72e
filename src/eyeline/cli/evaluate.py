"""`eyeline evaluate`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from eyeline.cli import options, terminal
from eyeline.errors import EyelineError

if TYPE_CHECKING:
    from eyeline.workflows.evaluating import Evaluation


def evaluate(
    data: options.Data,
    model: Annotated[Path | None, Option(metavar="DIR", help="The model to score.", show_default="the default")] = None,
    json_file: Annotated[Path | None, Option("--json", help="Also write the figures; - prints them alone.")] = None,
    pictures: Annotated[Path | None, Option(help="Draw the truth beside the prediction, as .png or .jpg.")] = None,
    features: Annotated[Path | None, Option(help="Plot the feature space, coloured by gaze.")] = None,
    before: Annotated[
        Path | None, Option(metavar="DIR", help="The model to plot beside --model.", show_default="the default")
    ] = None,
    sample_z: Annotated[
        int | None, Option(min=0, metavar="SEED", help="Draw z as the paper does, in place of the prior's mean.")
    ] = None,
    fraction: Annotated[float, Option(help="Score only this share of the labels.")] = 1.0,
    camera: options.CameraFile = None,
    fov: options.Fov = None,
    openpifpaf: options.OpenPifPaf = False,
    overwrite: options.Overwrite = False,
) -> None:
    """Score a gaze model on labelled data."""
    from eyeline.datasets.opening import list_dataset_files
    from eyeline.display.drawing import check_picture_name
    from eyeline.io.model_directory import DEFAULT_MODEL, list_model_files, read_config
    from eyeline.utils.files import reserve_outputs, write_atomically
    from eyeline.workflows import evaluating

    to_stdout = json_file == Path("-")
    if json_file and not to_stdout and json_file.suffix.lower() != ".json":
        raise EyelineError(f"{json_file}: the name must end in .json")
    for path in filter(None, (pictures, features)):
        check_picture_name(path)
    read_config(before or DEFAULT_MODEL)
    model_files = [
        path for directory in (model, before, DEFAULT_MODEL) if directory for path in list_model_files(directory)
    ]
    outputs = [None if to_stdout else json_file, pictures, features]
    with reserve_outputs(outputs, [camera, *model_files, *list_dataset_files(data)], overwrite=overwrite):
        result = evaluating.evaluate(
            data,
            model,
            camera=camera,
            fov_deg=fov,
            openpifpaf=openpifpaf,
            fraction=fraction,
            z_seed=sample_z,
            progress=terminal.progress,
        )
        figures = json.dumps(result.as_json(), indent=2) + "\n"
        if to_stdout:
            sys.stdout.write(figures)
        else:
            _print(result)
            if json_file:
                with write_atomically(json_file) as temporary:
                    temporary.write_text(figures, encoding="utf-8")
        if pictures or features:
            from eyeline.workflows.illustrating import save_feature_plot, save_gallery

            if pictures:
                save_gallery(result, pictures)
            if features:
                save_feature_plot(result, before or (model and DEFAULT_MODEL), features)


def _print(result: Evaluation) -> None:
    from eyeline.workflows.evaluating import MODEL

    def share(value: float | None) -> str:
        return "-" if value is None else f"{value:.1%}"

    rows = [["3D/2D error, °", *result.sides, "Labels", "Answered", "Inside the cone"]]
    for groups in (result.scenes, result.sides):
        for name, own in groups[MODEL].items():
            counts = str(own.labels), share(own.answered / own.labels if own.labels else None), share(own.inside_cone)
            rows.append([name, *(scores[name].cell for scores in groups.values()), *counts])
    terminal.print_table(rows)
