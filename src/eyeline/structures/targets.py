"""A target that has been placed in a camera's or the room's frame."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Kind = Literal["screen", "rectangle", "box", "point"]


class Target(BaseModel):
    """A placed target, as sidecars and calibrations store it. Every shape is a box with rounded edges."""

    model_config = ConfigDict(frozen=True)

    name: str
    kind: Kind
    centre: list[float]
    axes: list[list[float]]
    """Rows: along its width, down its height, and into it as seen from the front."""
    size: list[float]
    radius: float = 0.0
    resolution: list[float] | None = None
    region: list[float] | None = None
