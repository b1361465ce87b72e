"""What following needs of either route."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Protocol

from eyeline.geometry.arrays import Boxes, Floats
from eyeline.perception.irises import Readings
from eyeline.records import Crowd, Frame, Sighting


class Finder(Protocol):
    """A route from frames to sightings."""

    is_cheap: bool
    """Whether detecting costs little beside following."""

    def detect(self, frame: Frame) -> tuple[Boxes, Floats]:
        """Return everybody's box, and its score."""

    def expect(self, frame: Frame, thread: Executor) -> None:
        """Hear which frame `detect` will probably be given next."""

    def afresh(self, frame: Frame, box: Boxes, crowd: Crowd) -> Sighting | None:
        """Examine the box that a known person has just been detected in."""

    def newcomer(
        self, frame: Frame, box: Boxes, score: float, crowd: Crowd, others: Sequence[Boxes]
    ) -> Sighting | None:
        """Examine a detected box that no track claims, and that may not be a person."""

    def again(self, frame: Frame, expected: Sighting, crowd: Crowd) -> Sighting | None:
        """Examine somebody who is expected to look like this."""

    def pose_holds(self, frame: Frame, sighting: Sighting) -> bool:
        """Tell whether a sighting has a skeleton that can be trusted."""

    def with_irises(self, frame: Frame, sighting: Sighting, readings: Readings | None = None) -> Sighting:
        """Add what following does without. This alone may be called from any thread."""

    def close_up(self, frame: Frame) -> Sighting | None:
        """Try once more in a picture where nobody was found."""
