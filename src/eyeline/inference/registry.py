"""The pretrained models that Eyeline downloads, and the cache that holds them."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import platformdirs

from eyeline.errors import EyelineError, format_error
from eyeline.inference import downloads
from eyeline.utils.files import compute_sha256, write_atomically

MEDIAPIPE_WHEELS = (
    "mediapipe-0.10.21-cp311-cp311-manylinux_2_28_x86_64.whl",
    "mediapipe-0.10.20-cp311-cp311-manylinux_2_28_x86_64.whl",
)
"""Later releases hold no models. The files are the same on every platform."""
MEDIAPIPE_ASSETS_URL = "https://storage.googleapis.com/mediapipe-assets"
"""Where MediaPipe's own build gets the same files."""


@dataclass(frozen=True)
class Pretrained:
    file: str
    job: str
    origin: str
    """A repository on the Hugging Face hub, or a module of MediaPipe."""
    revision: str
    """A commit of that repository, or the path and generation of the file among MediaPipe's assets."""
    sha256: str
    licence: str = "Apache-2.0"

    @property
    def path(self) -> Path:
        return get_cache_directory() / self.file


PEOPLE = Pretrained(
    "detr-resnet-50.safetensors",
    "people",
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
)
POSE = Pretrained(
    "pose_landmark_full.tflite",
    "pose",
    "mediapipe/modules/pose_landmark",
    "modules/pose_landmark/pose_landmark_full.tflite?generation=1782183658450386",
    "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f",
)
FACE_BOX = Pretrained(
    "face_detection_short_range.tflite",
    "face box",
    "mediapipe/modules/face_detection",
    "tasks/testdata/vision/face_detection_short_range.tflite?generation=1782184645070605",
    "bbff11cebd1eb27a1e004cae0b0e63ec8c551cbf34a4451148b4908b8db3eca8",
)
FACE_MESH = Pretrained(
    "face_landmark.tflite",
    "face mesh",
    "mediapipe/modules/face_landmark",
    "tasks/testdata/vision/face_landmark.tflite?generation=1782184659286057",
    "1055cb9d4a9ca8b8c688902a3a5194311138ba256bcc94e336d8373a5f30c814",
)
IRIS = Pretrained(
    "iris_landmark.tflite",
    "iris",
    "mediapipe/modules/iris_landmark",
    "modules/iris_landmark/iris_landmark.tflite?generation=1782183567532581",
    "d1744d2a09c25f501d39eba4faff47e53ecca8852c5ce19bce8eeac39357521f",
)
PALM = Pretrained(
    "palm_detection_full.tflite",
    "stray hands",
    "mediapipe/modules/palm_detection",
    "model_maker/models/gesture_recognizer/palm_detection_full.tflite?generation=1782183277660934",
    "1b14e9422c6ad006cde6581a46c8b90dd573c07ab7f3934b5589e7cea3f89a54",
)
IMAGENET = Pretrained(
    "resnet18.safetensors",
    "training only",
    "timm/resnet18.a1_in1k",
    "491b427b45c94c7fb0e78b5474cc919aff584bbf",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
)
MEDIAPIPE_MODELS = (POSE, FACE_BOX, FACE_MESH, IRIS, PALM)
FOR_TRACKING = (PEOPLE, *MEDIAPIPE_MODELS)

type Download = Callable[[Path], dict[Pretrained, Path]]
"""Downloads into a directory, and returns the file of each model that came with it."""


def get_cache_directory() -> Path:
    return Path(os.environ.get("EYELINE_MODELS") or platformdirs.user_cache_path("eyeline") / "models")


def is_intact(model: Pretrained) -> bool:
    return model.path.is_file() and compute_sha256(model.path) == model.sha256


def fetch(model: Pretrained) -> Path:
    """Return the model's file. If it is missing or damaged, take it from the first source that has its SHA-256.

    Raises:
        EyelineError: Every source failed. The message gives each cause.
    """
    if is_intact(model):
        return model.path
    get_cache_directory().mkdir(parents=True, exist_ok=True)
    sources_by_cause: dict[str, list[str]] = {}
    for source_name, download in _list_sources(model):
        with tempfile.TemporaryDirectory(dir=get_cache_directory()) as scratch:
            try:
                files = download(Path(scratch))
            except Exception as error:  # Each client has its own family of errors.
                sources_by_cause.setdefault(downloads.describe_failure(error), []).append(source_name)
                continue
            intact_files = {owner: path for owner, path in files.items() if compute_sha256(path) == owner.sha256}
            for owner, path in intact_files.items():
                with write_atomically(owner.path) as temporary:
                    shutil.move(path, temporary)
        if model in intact_files:
            return model.path
        sources_by_cause.setdefault("it does not have the expected SHA-256", []).append(source_name)
    causes = "; ".join(f"{' and '.join(dict.fromkeys(names))}: {cause}" for cause, names in sources_by_cause.items())
    message = (
        f"could not download {model.file} ({causes}). Run `eyeline models fetch` once that is solved,"
        f" or copy another machine's models to {get_cache_directory()}"
    )
    raise EyelineError(format_error(EyelineError(message)))


def _list_sources(model: Pretrained) -> Iterator[tuple[str, Download]]:
    if mirror := os.environ.get("EYELINE_MODEL_MIRROR"):
        yield "EYELINE_MODEL_MIRROR", partial(_download_url, model, f"{mirror.rstrip('/')}/{model.file}")
    if model not in MEDIAPIPE_MODELS:
        for revision in (model.revision, "main"):
            yield f"{model.origin} at {revision[:7]}", partial(_download_from_hub, model, revision)
        return
    for index_url in downloads.list_index_urls():
        yield "the package index", partial(_download_wheel, index_url)
    yield "MediaPipe's assets", partial(_download_url, model, f"{MEDIAPIPE_ASSETS_URL}/{model.revision}")


def _download_url(model: Pretrained, url: str, directory: Path) -> dict[Pretrained, Path]:
    return {model: downloads.download_url(url, directory / model.file)}


def _download_from_hub(model: Pretrained, revision: str, directory: Path) -> dict[Pretrained, Path]:
    return {model: downloads.download_from_hub(model.origin, revision, directory)}


def _download_wheel(index_url: str, directory: Path) -> dict[Pretrained, Path]:
    members = [f"{model.origin}/{model.file}" for model in MEDIAPIPE_MODELS]
    paths = downloads.extract_from_wheel(index_url, "mediapipe", MEDIAPIPE_WHEELS, members, directory)
    return dict(zip(MEDIAPIPE_MODELS, paths, strict=True))
