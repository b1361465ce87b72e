"""Skeletons from OpenPifPaf's `--json-output`, in the files that it writes beside its input."""

from functools import lru_cache
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, TypeAdapter, ValidationError

from eyeline.errors import EyelineError, describe
from eyeline.geometry import skeleton
from eyeline.geometry.arrays import Floats

COCO_JOINTS = 17
IMAGE_JSON_SUFFIX = ".predictions.json"
VIDEO_JSON_SUFFIX = ".openpifpaf.json"


class _Prediction(BaseModel):
    keypoints: Annotated[list[FiniteFloat], Field(min_length=3 * COCO_JOINTS)]
    """x, y and confidence. The whole-body model starts with the same joints."""


class _VideoLine(BaseModel):
    frame: int
    predictions: list[_Prediction]


_PREDICTIONS = TypeAdapter(list[_Prediction])


def read_skeletons(file: Path, frame: int | None = None) -> list[Floats]:
    """Return everybody's (18, 3) keypoints in a picture, or in a video's frame counted from 0."""
    path = file.with_name(file.name + (IMAGE_JSON_SUFFIX if frame is None else VIDEO_JSON_SUFFIX))
    if not path.is_file():
        raise EyelineError(f"{path} is missing; OpenPifPaf writes it with --json-output")
    try:
        if frame is None:
            return _skeletons(_PREDICTIONS.validate_json(path.read_bytes()))
        return _by_frame(path, path.stat().st_mtime_ns).get(frame + 1, [])
    except ValidationError as error:
        raise EyelineError(f"{path} is not OpenPifPaf's output: {describe(error)}") from error


@lru_cache(maxsize=1)
def _by_frame(path: Path, _modified: int) -> dict[int, list[Floats]]:
    with path.open("rb") as file:
        lines = map(_VideoLine.model_validate_json, filter(bytes.strip, file))
        return {line.frame: _skeletons(line.predictions) for line in lines}


def _skeletons(predictions: list[_Prediction]) -> list[Floats]:
    found = [skeleton.from_coco(np.reshape(each.keypoints[: 3 * COCO_JOINTS], (-1, 3))) for each in predictions]
    for joints in found:  # a missing shoulder lies at the origin
        joints[skeleton.NECK, 2] = joints[skeleton.SHOULDERS, 2].min()
    return found
