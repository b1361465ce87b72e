"""A look that a person has coded."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise

from eyeline.errors import EyelineError

OVERLAP_TOLERANCE_S = 0.0015
"""Times are written to the millisecond, and a start plus a duration is rounded twice."""


@dataclass(frozen=True)
class LookAnnotation:
    location: str
    """The file and its line or tier, for messages."""
    start_s: float
    end_s: float
    person: str
    target: str
    spot: tuple[float, float] | None = None
    """On a screen in pixels, or on a rectangle in meters."""
    person_aliases: tuple[str, ...] = ()
    """Further names to try if nobody is called `person`, such as an ELAN tier's participant."""
    is_optional: bool = False
    """Whether it may be no look at all, as on an ELAN tier of comments. It is skipped if it names nobody."""


def check_overlaps(looks: Iterable[LookAnnotation]) -> None:
    """Refuse two looks of one person at one time."""
    looks_by_person = defaultdict(list)
    for look in looks:
        looks_by_person[look.person.casefold()].append(look)
    for own_looks in looks_by_person.values():
        for first, second in pairwise(sorted(own_looks, key=lambda look: look.start_s)):
            if first.end_s - second.start_s > OVERLAP_TOLERANCE_S:
                file_prefix = re.sub(r"(?<=, )(line \d+|tier .*)$", "", first.location)
                raise EyelineError(
                    f"{first.location} and {second.location.removeprefix(file_prefix)} overlap: {first.person} has two"
                    f" looks from {second.start_s:g} to {min(first.end_s, second.end_s):g} s"
                )
