"""One frame with the people who are followed through it."""

from dataclasses import dataclass, field, replace

from eyeline.records import Frame, Sighting
from eyeline.tracking.flow import Glimpse
from eyeline.tracking.tracks import Track


@dataclass
class Scene:
    """Later frames may still add to it or correct it."""

    frame: Frame
    glimpse: Glimpse
    count: int
    """Of the frames before it that were not skipped."""
    people: dict[Track, Sighting] = field(default_factory=dict)
    after_cut: bool = False

    def without_shadows(self) -> Scene:
        return replace(self, people={track: each for track, each in self.people.items() if track.shadow_votes <= 0})
