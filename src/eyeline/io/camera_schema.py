"""The one schema for camera files. A key that it does not know is refused, as it may describe the lens."""

import math
import re
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, FiniteFloat, PositiveInt, model_validator

from eyeline.errors import EyelineError
from eyeline.geometry.camera import Camera
from eyeline.io.camera_formats import MAX_MATRIX_SIZE, create_unique_mapping
from eyeline.io.number_parsing import parse_number

PINHOLE_TERMS = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
FISHEYE_TERMS = ("k1", "k2", "k3", "k4")
KEY_ALIASES = {
    "matrix": "camera_matrix k mtx intrinsics intrinsic_matrix",
    "distortion": "distortion_coefficients distortion_coeffs cam_distortion"
    " dist_coeffs dist_coeff dist_coefs dist d coeffs",
    "width": "image_width",
    "height": "image_height",
    "size": "image_size resolution",
    "cx": "ppx",
    "cy": "ppy",
    "fisheye": "fisheye_model",
    "model": "distortion_model",
    **dict.fromkeys(("depth_unit_m", "depth_max_m", "depth_scale", "depth_camera", "depth_to_color"), ""),
    **dict.fromkeys(("binning_x", "binning_y", "camera_model"), ""),
}
NAME_BY_KEY = {
    alias.replace("_", ""): name for name, aliases in KEY_ALIASES.items() for alias in (name, *aliases.split())
}
METADATA_KEYS = frozenset(
    re.sub(
        "_",
        "",
        # Eyeline's own files and typed ones; ROS; Open3D; the results of a calibration.
        "format_version seed name note notes comment description date serial"
        " camera_name header r p rectification_matrix projection_matrix"
        " device_name serial_number color_format depth_format stream_length_usec"
        " calibration_time rms ret error reprojection_error avg_reprojection_error rvecs tvecs",
    ).split()
)
"""Keys that do not affect the projection of the camera's raw images."""
IS_FISHEYE_BY_MODEL = {
    **dict.fromkeys(("fisheye", "equidistant", "kannalabrandt", "kannalabrandt4", "opencvfisheye"), True),
    **dict.fromkeys(("pinhole", "none", "plumbbob", "rationalpolynomial", "radtan", "opencv"), False),
    **dict.fromkeys(("brownconrady", "modifiedbrownconrady", "inversebrownconrady"), False),
}
MAX_FOV_DEG = 150
MAX_FISHEYE_FOV_DEG = 280
MAX_FOCAL_RATIO = 2.5
"""Between fx and fy. Anamorphic lenses reach 2."""
MAX_SKEW = 0.005
"""As a fraction of fx."""
MIN_PRINCIPAL_POINT_PX = 1
MAX_UNSIZED_OFFSET = 0.12
"""Of the image's side. Without a stated size, a principal point further off center belongs to another size."""
MAX_BASELINE_M = 1.0


def _parse_value(value: Any) -> Any:
    return parse_number(value) if isinstance(value, str) else value


def _flatten_numbers(value: Any) -> list[float]:
    """Return the entries of a list, a list of rows, or a ROS matrix."""
    entries = value.get("data") if isinstance(value, dict) else value
    if not isinstance(entries, list | tuple):
        raise ValueError(f"{str(value)[:40]!r} is not a list of numbers")
    rows = [row if isinstance(row, list) else [row] for row in entries[:MAX_MATRIX_SIZE]]
    numbers = [_parse_value(entry) for row in rows for entry in row[:MAX_MATRIX_SIZE]]
    if not all(isinstance(number, int | float) and abs(number) < 1e12 for number in numbers):
        raise ValueError(f"{str(value)[:40]!r} is not a list of numbers")
    return numbers


Number = Annotated[FiniteFloat, BeforeValidator(_parse_value)]
PositiveNumber = Annotated[Number, Field(gt=0)]
PixelCount = Annotated[PositiveInt, BeforeValidator(_parse_value), Field(lt=10**6)]


class Extrinsics(BaseModel):
    """From the depth sensor's frame to the color camera's, in meters."""

    model_config = ConfigDict(extra="forbid")

    rotation: Annotated[list[float], BeforeValidator(_flatten_numbers), Field(min_length=9, max_length=9)]
    translation: Annotated[list[float], BeforeValidator(_flatten_numbers), Field(min_length=3, max_length=3)]

    @model_validator(mode="after")
    def _check_rigid(self) -> Self:
        rotation = np.reshape(self.rotation, (3, 3))
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) or np.linalg.det(rotation) < 0:
            raise ValueError("the rotation is not a rotation matrix")
        if math.hypot(*self.translation) > MAX_BASELINE_M:
            raise ValueError("the translation is over 1 m; give it in meters")
        return self


class Intrinsics(BaseModel):
    """In pixels. Without a size, they are taken to be for the images that they are used with."""

    fx: PositiveNumber
    fy: PositiveNumber
    cx: Number
    cy: Number
    width: PixelCount | None = None
    height: PixelCount | None = None
    distortion: tuple[Number, ...] = ()
    fisheye: bool = False
    fps: PositiveNumber | None = None
    depth_unit_m: PositiveNumber | None = None
    depth_max_m: PositiveNumber | None = None
    depth_camera: Intrinsics | None = None
    depth_to_color: Extrinsics | None = None

    @model_validator(mode="before")
    @classmethod
    def _normalize_fields(cls, raw_fields: Any) -> Any:
        if not isinstance(raw_fields, dict):
            raise ValueError("expected the keys fx, fy, cx and cy, or camera_matrix")
        original_keys = {_normalize_key(key): key for key in raw_fields}
        fields = create_unique_mapping((_normalize_key(key), value) for key, value in raw_fields.items())
        fields = {name: value for name, value in fields.items() if name not in METADATA_KEYS and value is not None}
        for convert in (_convert_matrix, _convert_size, _convert_model, _convert_terms, _convert_depth_scale):
            fields = create_unique_mapping([*convert(fields).items(), *fields.items()])
        if unknown := [original_keys.get(name, name) for name in fields if name not in cls.model_fields]:
            raise ValueError(f"unknown key {', '.join(unknown[:5])}; Eyeline would ignore what it says of the lens")
        return fields

    @model_validator(mode="after")
    def _check_consistency(self) -> Self:
        term_count = len(FISHEYE_TERMS if self.fisheye else PINHOLE_TERMS)
        if any(self.distortion[term_count:]):
            raise ValueError("distortion: a lens has at most 8 terms, and a fisheye 4")
        terms = (*self.distortion, *[0.0] * term_count)[:term_count]
        self.distortion = terms if any(terms) or self.fisheye else ()
        if max(self.fx, self.fy) > MAX_FOCAL_RATIO * min(self.fx, self.fy):
            raise ValueError(f"fx is {self.fx:g} and fy is {self.fy:g}; both must be in pixels")
        if min(abs(self.cx), abs(self.cy)) <= MIN_PRINCIPAL_POINT_PX:
            raise ValueError(
                f"cx is {self.cx:g} and cy is {self.cy:g}; both must be in pixels from the top left corner"
            )
        if (self.width is None) != (self.height is None):
            raise ValueError("give both width and height, or neither")
        if self.depth_to_color and not self.depth_camera:
            raise ValueError("depth_to_color needs depth_camera, the depth sensor's own intrinsics")
        return self

    def get_camera(self, width: int, height: int, description: str = "camera") -> Camera:
        """Return the camera for images of this size.

        Raises:
            EyelineError: The intrinsics are for another shape of image, or are implausible for this one.
        """
        own_width = self.width or width
        own_height = self.height or height
        camera = Camera(self.fx, self.fy, self.cx, self.cy, own_width, own_height, self.distortion, self.fisheye)
        if not math.isclose(own_width / own_height, width / height, rel_tol=0.01):
            raise EyelineError(
                f"the {description} is for {own_width}x{own_height} images, and this one is {width}x{height}"
            )
        if self.width is None and max(abs(self.cx / width - 0.5), abs(self.cy / height - 0.5)) > MAX_UNSIZED_OFFSET:
            raise EyelineError(
                f"the {description}'s cx and cy are far from the middle of the {width}x{height} image;"
                " add the width and height that they are for"
            )
        half_extent = max(own_width / self.fx, own_height / self.fy) / 2
        fov_deg = 2 * math.degrees(half_extent if self.fisheye else math.atan(half_extent))
        if round(fov_deg) > (MAX_FISHEYE_FOV_DEG if self.fisheye else MAX_FOV_DEG):
            raise EyelineError(
                f"the {description}'s fx of {self.fx:g} gives a field of view of {fov_deg:.0f} degrees;"
                " fx and fy must be in pixels, not millimeters"
            )
        return camera.window(camera.bounds, width, height)


# Each of these removes the keys that it reads from `fields`, and returns the schema's fields for them.


def _convert_matrix(fields: dict[str, Any]) -> dict[str, Any]:
    if "matrix" not in fields:
        return {}
    numbers = _flatten_numbers(fields.pop("matrix"))
    if len(numbers) != 9:
        raise ValueError(f"the camera matrix has {len(numbers)} numbers, not 9")
    matrix = np.reshape(numbers, (3, 3))
    matrix = matrix.T if matrix[2, :2].any() else matrix  # Open3D lists it column by column.
    if matrix[1, 0] or matrix[2].tolist() != [0, 0, 1] or abs(matrix[0, 1]) > MAX_SKEW * abs(matrix[0, 0]):
        raise ValueError("the camera matrix is not [fx 0 cx, 0 fy cy, 0 0 1]")
    converted = {"fx": matrix[0, 0], "fy": matrix[1, 1], "cx": matrix[0, 2], "cy": matrix[1, 2]}
    for name, value in converted.items():
        given = _parse_value(fields.pop(name, value))
        if not (isinstance(given, int | float | np.number) and abs(given - value) < 0.5):
            raise ValueError(f"{name} differs from the camera matrix")
    return {name: float(value) for name, value in converted.items()}


def _convert_size(fields: dict[str, Any]) -> dict[str, Any]:
    region = fields.pop("roi", {})
    binning = _flatten_numbers([fields.pop(name, 0) for name in ("binning_x", "binning_y")])
    if (
        max(binning) > 1
        or not isinstance(region, dict)
        or any(_flatten_numbers([region.get(key, 0) for key in ("x_offset", "y_offset")]))
    ):
        raise ValueError("binning_x, binning_y and roi are not applied; give the intrinsics of the images as they are")
    if "size" not in fields:
        return {}
    size = _flatten_numbers(fields.pop("size"))
    if len(size) != 2:
        raise ValueError("the image size must be a width and a height")
    return {"width": size[0], "height": size[1]}


def _convert_model(fields: dict[str, Any]) -> dict[str, Any]:
    flag = str(fields.pop("fisheye", "")).lower()
    if flag not in ("", "true", "false", "yes", "no", "0", "1", "0.0", "1.0"):
        raise ValueError(f"fisheye is {flag!r}, not true or false")
    claims = {flag in ("true", "yes", "1", "1.0")} if flag else set()
    for key in ("model", "camera_model"):
        model = str(fields.pop(key, ""))
        name = re.sub(r"^distortion\.|[\s_-]", "", model.lower())
        if name and name not in IS_FISHEYE_BY_MODEL:
            raise ValueError(f"the lens model {model!r} is not supported, only pinhole, plumb_bob and fisheye ones")
        if name and (key, name) != ("camera_model", "pinhole"):  # Kalibr calls a fisheye's projection pinhole too.
            claims.add(IS_FISHEYE_BY_MODEL[name])
    if len(claims) > 1:
        raise ValueError("fisheye and the lens model contradict each other")
    return {"fisheye": True in claims}


def _convert_terms(fields: dict[str, Any]) -> dict[str, Any]:
    names = FISHEYE_TERMS if fields["fisheye"] else PINHOLE_TERMS
    terms = {name: fields.pop(name) for name in PINHOLE_TERMS if name in fields}
    if "distortion" in fields:
        given = fields.pop("distortion")
        if terms:
            raise ValueError(f"distortion and {next(iter(terms))} are both given")
        if not isinstance(given, dict) or "data" in given:
            return {"distortion": _flatten_numbers(given)}
        terms = create_unique_mapping((_normalize_key(key), value) for key, value in given.items())
    if unknown := [name for name in terms if name not in names and _flatten_numbers([terms[name]]) != [0]]:
        raise ValueError(f"unknown distortion term {unknown[0]}; this lens model has {', '.join(names)}")
    return {"distortion": _flatten_numbers([terms.get(name, 0) for name in names])}


def _convert_depth_scale(fields: dict[str, Any]) -> dict[str, Any]:
    """It is units per meter in Open3D, and meters per unit in RealSense."""
    if "depth_scale" not in fields:
        return {}
    (scale,) = _flatten_numbers([[fields.pop("depth_scale")]])
    return {"depth_unit_m": min(scale, 1 / scale)} if scale and "depth_unit_m" not in fields else {}


def _normalize_key(key: object) -> str:
    compact_key = re.sub(r"[\s_-]", "", str(key).lower())
    return NAME_BY_KEY.get(compact_key, compact_key)
