"""The scene file: what can be looked at, and where the cameras stand."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, AliasChoices, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from eyeline.io.number_parsing import parse_number, parse_time
from eyeline.structures.targets import Kind

METRES = {"": 1.0, "m": 1.0, "cm": 0.01, "mm": 0.001, "in": 0.0254, "ft": 0.3048}
FURTHEST_M, LARGEST_SIDE_M, MOST_TARGETS = 200, 25, 500
"""Anything beyond the first two was surely typed in another unit."""
TIMES_SIGN = re.compile(r"\s*(?:(?<!p)x|\N{MULTIPLICATION SIGN})\s*", re.I)
MIN_RESOLUTION_PX = 16
BUILT_IN = re.compile(r"camera|track \d+( hands)?", re.I)
PLACEMENTS: dict[Kind, tuple[str, ...]] = {
    "screen": ("corners", "corners_px", "region", "camera_offset"),
    "rectangle": ("corners", "corners_px", "region"),
    "box": ("position", "region"),
    "point": ("position", "region"),
}


def _split_numbers(text: str) -> list[str]:
    """Split `0.5 0.3`, `0.5, 0.3`, `53 x 30 cm` or `(0,5; 0,3)`. A unit after `a x b` holds for both."""
    text = re.sub(r"\s+(?=[a-wA-W])", "", text.strip("() "))
    if TIMES_SIGN.search(text):
        items = TIMES_SIGN.split(text)
        last_unit = re.sub(r".*[^a-z]", "", items[-1].lower())
        return [item if item[-1:].isalpha() else item + last_unit for item in items]
    if ";" in text:
        return text.split(";")
    return re.split(r",?\s+" if re.search(r"\s", text) else r",", text)


def _parse_numbers(value: Any, counts: tuple[int, ...], *, is_length: bool = False) -> list[float]:
    """Parse a list, or text that `_split_numbers` takes. Lengths are converted to meters."""
    items = _split_numbers(value) if isinstance(value, str) else value
    if not isinstance(items, list) or len(items) not in counts:
        found = f", and there are {len(items)}" if isinstance(items, list) else ""
        raise ValueError(f"it takes {' or '.join(map(str, counts))} numbers{found}")
    factors = METRES if is_length else {"": 1, "px": 1}
    numbers = []
    units = []
    for item in items:
        match = re.fullmatch(r"(.*[\d.])\s*([a-z]*)", str(item).strip().lower())
        if not match or match[2] not in factors:
            raise ValueError(f"{item!r} is not a {'length' if is_length else 'number'}")
        # 1,250 m would be beyond the limit, so that comma is a decimal mark.
        number = parse_number(match[1], "," if is_length and factors[match[2]] == 1 and "," in match[1] else None)
        if is_length and abs(number * factors[match[2]]) > FURTHEST_M:
            raise ValueError(f"{item} is too large; lengths are in metres unless they end in cm or mm")
        numbers.append(number * factors[match[2]])
        units.append(match[2])
    if factors[units[-1]] != 1 and any(number and not unit for number, unit in zip(numbers, units, strict=True)):
        raise ValueError(f"it is ambiguous whether {units[-1]} holds for every number; give each its unit")
    return numbers


def _check_resolution(resolution: list[float]) -> list[float]:
    if any(side < MIN_RESOLUTION_PX or side % 1 for side in resolution):
        raise ValueError(f"it takes whole numbers from {MIN_RESOLUTION_PX}, without a thousands separator")
    return resolution


def _metres(*counts: int) -> BeforeValidator:
    return BeforeValidator(lambda value: _parse_numbers(value, counts, is_length=True))


def _plain(*counts: int) -> BeforeValidator:
    return BeforeValidator(lambda value: _parse_numbers(value, counts))


def _offset_s(value: Any) -> float:
    text = str(value).replace("\N{MINUS SIGN}", "-")
    return -parse_time(text[1:]) if text.startswith("-") else parse_time(text.removeprefix("+"))


Point = Annotated[list[float], _metres(3)]
Angle = Annotated[float, BeforeValidator(lambda value: _parse_numbers([value], (1,))[0])]
FOUR = Field(min_length=4, max_length=4)


class _Typed(BaseModel):
    model_config = ConfigDict(extra="forbid")


class TargetEntry(_Typed):
    type: Annotated[Kind, BeforeValidator(lambda value: str(value).lower())]
    size: Annotated[list[float], _metres(2, 3)] | None = None
    radius: Annotated[
        float, BeforeValidator(lambda value: _parse_numbers([value], (1,), is_length=True)[0]), Field(ge=0)
    ] = 0.05
    resolution: Annotated[list[float], _plain(2), AfterValidator(_check_resolution)] | None = None
    position: Point | None = Field(None, validation_alias=AliasChoices("position", "centre", "center"))
    turn_deg: Angle = 0.0
    corners: Annotated[list[Point], FOUR] | None = None
    corners_px: Annotated[list[Annotated[list[float], _plain(2)]], FOUR] | None = None
    region: Annotated[list[float], _plain(4)] | None = None
    camera_offset: Annotated[list[float], _metres(2, 3)] | None = None
    camera_tilt_deg: Angle = 0.0
    path: str | None = None

    @model_validator(mode="after")
    def _is_placed(self) -> Self:
        allowed = PLACEMENTS[self.type]
        given = [name for name in (*PLACEMENTS["screen"], "position") if getattr(self, name) is not None]
        if not (len(given) == 1 and given[0] in allowed) and not (self.path and not given and "position" in allowed):
            raise ValueError(f"a {self.type} is placed by one of {', '.join(allowed)}")
        sides = 3 if self.type == "box" else 2
        if self.size is None and (self.corners_px or self.camera_offset or (sides == 3 and not self.region)):
            raise ValueError("it needs a size")
        if self.size and (self.type == "point" or len(self.size) != sides):
            raise ValueError("a point has a radius" if self.type == "point" else f"its size takes {sides} numbers")
        if self.size and not 0 < min(self.size) <= max(self.size) <= LARGEST_SIDE_M:
            raise ValueError(f"each side must be above 0 and at most {LARGEST_SIDE_M} m; is the unit missing?")
        if (self.type == "screen") != bool(self.resolution):
            raise ValueError("a screen, and nothing else, has a resolution")
        if self.region and not (self.region[0] < self.region[2] and self.region[1] < self.region[3]):
            raise ValueError("a region is left, top, right, bottom")
        return self


class CameraEntry(_Typed):
    position: Point
    looks_at: Point | None = None
    rotation: Annotated[list[Annotated[list[float], _plain(3)]], Field(min_length=3, max_length=3)] | None = None
    """Its rows are the camera's right, down and forward axes in the room."""
    time_offset: Annotated[float, BeforeValidator(_offset_s)] = 0.0

    @model_validator(mode="after")
    def _is_aimed(self) -> Self:
        if (self.looks_at is None) == (self.rotation is None):
            raise ValueError("a camera needs either looks_at or rotation")
        return self


class SceneFile(_Typed):
    format_version: Literal["1"] = "1"
    up: Annotated[Literal["x", "y", "z", "-x", "-y", "-z"], BeforeValidator(lambda value: str(value).lower())] = "z"
    cameras: dict[str, CameraEntry] = {}
    targets: Annotated[dict[str, TargetEntry], Field(max_length=MOST_TARGETS)] = {}
