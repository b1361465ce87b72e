"""What `eyeline calibrate` stores with a person."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field, FiniteFloat, PositiveFloat

from eyeline.structures.targets import Target

TERMS = 5


class Correction(BaseModel):
    format_version: Literal[1] = 1
    model_sha256: str
    """Another model makes other errors."""
    weights: Annotated[list[tuple[FiniteFloat, FiniteFloat]], Field(min_length=TERMS, max_length=TERMS)]
    """Degrees of yaw and pitch to add: a constant, and so much for each degree of the gaze's and the head's two."""
    cone_factor: PositiveFloat
    screen: Target
    """As the scene gave it. The fitted one stands in for it as long as the scene still does."""
    fitted_screen: Target
