"""What has been seen of somebody, and whether two lots of it are of one person."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

import numpy as np

from eyeline.geometry.arrays import Floats

TELLING_FACES, TELLING_OUTFITS = 4, 3
LEAST_VOTE_SHARE, LASTING_VOTES, LEAST_LASTING_SHARE = 0.4, 8, 0.1
"""A name that has had many votes outlasts a long spell of poor views."""
SAME_FACE, OTHER_FACE = 0.62, 0.45
"""Cosines between two visits' mean faces. On real faces, about 1 in 1500 pairs of strangers is over the first, and 1 in
30 pairs of one person is under the second."""
SAME_OUTFIT, OTHER_OUTFIT = 0.9, 0.75
"""One person's are about 0.9 to 0.97 alike, and two people's seldom over 0.8."""


@dataclass
class Evidence:
    faces: int = 0
    face_sum: Floats | float = 0.0
    outfits: int = 0
    outfit_sum: Floats | float = 0.0
    votes: Counter[str] = field(default_factory=Counter)
    scores: defaultdict[str, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, other: Evidence) -> None:
        self.faces, self.face_sum = self.faces + other.faces, self.face_sum + other.face_sum
        self.outfits, self.outfit_sum = self.outfits + other.outfits, self.outfit_sum + other.outfit_sum
        self.votes += other.votes
        for name, score in other.scores.items():
            self.scores[name] += score

    def face_likeness(self, other: Evidence) -> float:
        """NaN unless both have shown enough."""
        return _cosine(self.face_sum, other.face_sum) if min(self.faces, other.faces) >= TELLING_FACES else np.nan

    def outfit_likeness(self, other: Evidence, least: int = TELLING_OUTFITS) -> float:
        telling = min(self.outfits, other.outfits) >= least
        return _cosine(self.outfit_sum, other.outfit_sum) if telling else np.nan

    def is_named_apart(self, other: Evidence) -> bool:
        return None not in (self.claim, other.claim) and self.claim != other.claim

    @property
    def claim(self) -> str | None:
        for name, votes in self.votes.most_common(1):
            if votes >= self.faces * (LEAST_LASTING_SHARE if votes >= LASTING_VOTES else LEAST_VOTE_SHARE):
                return name
        return None


def _cosine(one: Floats | float, other: Floats | float) -> float:
    """For outfits, the mean over the bands that both have shown."""
    lengths = np.sqrt(np.vecdot(one, one) * np.vecdot(other, other))
    return float((np.vecdot(one, other) / np.maximum(lengths, 1e-12)).sum() / np.count_nonzero(lengths))
