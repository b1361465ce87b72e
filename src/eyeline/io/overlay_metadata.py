"""What an overlay says about itself, as JSON in the MP4 file's comment."""

from typing import Literal

from pydantic import BaseModel, ValidationError

SLIDES_PER_S = 2


class OverlayMetadata(BaseModel):
    eyeline_overlay_version: Literal[1]
    anonymized: bool = False
    is_slideshow: bool = False
    """Whether it shows separate images, at `SLIDES_PER_S`."""
    offset_s: float = 0.0
    """What a player of the source shows at the overlay's first frame."""
    source_sha256: str | None = None


def parse_overlay_metadata(comment: str) -> OverlayMetadata | None:
    """Return None for any other video's comment."""
    try:
        return OverlayMetadata.model_validate_json(comment)
    except ValidationError:
        return None
