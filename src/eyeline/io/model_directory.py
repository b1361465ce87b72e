"""A gaze model's folder, and the JSON config that says how to feed it."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeFloat, PositiveFloat, ValidationError

from eyeline.errors import EyelineError, describe
from eyeline.records import Cue
from eyeline.utils.files import check_file_size, compute_sha256, write_atomically

CONFIG, WEIGHTS = "config.json", "weights.safetensors"
FRAME_GRAPH, EYES_GRAPH, TEMPORAL_GRAPH = "frame.onnx", "eyes.onnx", "temporal.onnx"
MOST_MB = {CONFIG: 1} | dict.fromkeys((WEIGHTS, FRAME_GRAPH, EYES_GRAPH, TEMPORAL_GRAPH), 500)
Size = Annotated[int, Field(gt=0, le=1024)]
Count = Annotated[int, Field(gt=0, le=64)]
DEFAULT_MODEL = Path(__file__).parents[1] / "default_model"
Preset = Literal["default", "paper"]
Component = Literal["head", "body", "pose", "velocity", "face", "eyes", "cvae"]
Ablation = Literal["no-pose", "no-cvae", "no-head", "no-body", "head-only", "keypoints-only"]
ABLATIONS: dict[Ablation, tuple[Component, ...]] = {
    "no-pose": ("pose",),
    "no-cvae": ("cvae",),
    "no-head": ("head", "face", "eyes"),
    "no-body": ("body",),
    "head-only": ("body", "pose", "velocity"),
    "keypoints-only": ("head", "body", "velocity", "face", "eyes"),
}
"""What Table 3's rows, and the paper's two kinds of rival, do without."""


class ModelConfig(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    format_version: Literal[1] = 1
    preset: Preset
    crops: Literal["plain", "virtual"]
    """Cut straight from the picture, or seen through a camera aimed at the head."""
    head_px: Size
    head_margin: PositiveFloat
    """The head crop's side, in head sizes."""
    body_px: tuple[Size, Size]
    """Width and height."""
    eye_px: tuple[Size, Size] = (48, 32)
    pixel_mean: tuple[float, float, float] = (0.485, 0.456, 0.406)
    pixel_std: tuple[float, float, float] = (0.229, 0.224, 0.225)
    frames: Count = 7
    head_blocks: tuple[Count, ...]
    """Residual blocks kept in each stage of ResNet-18."""
    body_blocks: tuple[Count, ...]
    eye_blocks: tuple[Count, ...] = (1, 2)
    pose_channels: tuple[Size, ...]
    hidden: Size
    latent: Size
    extended: bool
    """Whether the network has what Eyeline adds to the paper's; see docs/network.md."""
    without: tuple[Component, ...] = ()
    cone_scale: dict[Cue, PositiveFloat] = {}
    """For each cue, the factor that calibrates the predicted cone."""
    cone_margin_deg: NonNegativeFloat = 0.0
    """Added to the cone in quadrature, for what real pictures have and renders lack."""
    guessed_eyes_margin_deg: NonNegativeFloat = 0.0
    """Added likewise unless the cue is `eyes`: how eyes go with the head is only simulated."""
    fixed_cone_deg: PositiveFloat = 90.0
    """The cone of a network that predicts none."""
    training_data: str = ""
    licence: str = ""


PRESETS: dict[Preset, ModelConfig] = {
    "default": ModelConfig(
        preset="default",
        crops="virtual",
        head_px=64,
        head_margin=1.45,
        body_px=(48, 80),
        head_blocks=(2, 2, 2),
        body_blocks=(2, 1, 1),
        pose_channels=(16, 32, 32),
        hidden=128,
        latent=16,
        extended=True,
        cone_margin_deg=4.0,
        guessed_eyes_margin_deg=10.0,
    ),
    "paper": ModelConfig(
        preset="paper",
        crops="plain",
        head_px=224,
        head_margin=1.2,
        body_px=(192, 256),
        head_blocks=(2, 2, 2, 2),
        body_blocks=(2, 2, 2, 2),
        pose_channels=(64, 64, 64, 64, 128, 128, 128, 256, 256, 256),
        hidden=256,
        latent=32,
        extended=False,
    ),
}


def read_config(folder: Path) -> ModelConfig:
    for name in (CONFIG, WEIGHTS, FRAME_GRAPH, TEMPORAL_GRAPH):
        if not (folder / name).is_file():
            raise EyelineError(f"{folder} is not a gaze model: it has no {name}")
    for name, most_mb in MOST_MB.items():
        if (folder / name).exists():
            check_file_size(folder / name, most_mb)
    try:
        return ModelConfig.model_validate_json((folder / CONFIG).read_bytes())
    except ValidationError as error:
        raise EyelineError(f"{folder / CONFIG}: {describe(error)}") from error


def list_model_files(directory: Path) -> list[Path]:
    """Return the paths of all that a model directory may hold."""
    return [directory / name for name in MOST_MB]


def model_sha256(folder: Path) -> str:
    return compute_sha256(folder / WEIGHTS)


def write_config(folder: Path, config: ModelConfig) -> None:
    with write_atomically(folder / CONFIG) as temporary:
        temporary.write_text(config.model_dump_json(indent=2) + "\n", encoding="utf-8")
