"""Finding and reading a camera file, and the choice of a camera for an image."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import ValidationError

from eyeline.errors import EyelineError, describe
from eyeline.geometry.camera import Camera
from eyeline.io.camera_formats import read_camera_fields
from eyeline.io.camera_schema import MAX_FOV_DEG, Intrinsics

GUESSED_FOV_DEG = 60.0
"""Across the longer side. Webcams and phones are mostly within 15 degrees of it."""
MIN_FOV_DEG = 1
CAMERA_FILE_NAME = re.compile(
    r"(?!.*(depth|extrinsic|\.(csv|jsonl|parquet)\.)).*(intrinsic|cam|calib).*\.(json|ya?ml|xml|txt)", re.I
)


@dataclass(frozen=True)
class CameraResolver:
    """What is known about the camera, before the size of its images is."""

    intrinsics: Intrinsics | None = None
    fov_deg: float | None = None

    @classmethod
    def from_options(cls, camera: Camera | Path | str | None, fov_deg: float | None) -> CameraResolver:
        if camera is not None and fov_deg is not None:
            raise EyelineError("give a camera or a field of view, not both")
        if fov_deg is not None and not MIN_FOV_DEG <= fov_deg <= MAX_FOV_DEG:
            raise EyelineError(f"the field of view is {fov_deg:g}; it must be {MIN_FOV_DEG} to {MAX_FOV_DEG} degrees")
        if isinstance(camera, Camera):
            return cls(
                _validate_fields(asdict(camera) | {"distortion": list(map(float, camera.distortion))}, "the camera")
            )
        return cls(None if camera is None else read_intrinsics(Path(camera)), fov_deg)

    @property
    def is_guessed(self) -> bool:
        return self.intrinsics is None and self.fov_deg is None

    def get_camera(self, width: int, height: int) -> Camera:
        if self.intrinsics is None:
            return Camera.from_fov(self.fov_deg or GUESSED_FOV_DEG, width, height)
        return self.intrinsics.get_camera(width, height)


def read_intrinsics(path: Path) -> Intrinsics:
    return _validate_fields(read_camera_fields(path), str(path))


def find_camera_file(directory: Path) -> Path | None:
    paths = sorted(path for path in directory.glob("[!.]*") if CAMERA_FILE_NAME.fullmatch(path.name))
    if len(paths) > 1:
        names = " and ".join(path.name for path in paths)
        raise EyelineError(f"{directory} holds the camera files {names}; choose the color camera's with --camera")
    return paths[0] if paths else None


def _validate_fields(fields: object, location: str) -> Intrinsics:
    try:
        return Intrinsics.model_validate(fields)
    except ValidationError as error:
        raise EyelineError(f"{location}: {describe(error)}") from error
