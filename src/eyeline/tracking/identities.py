"""People as the roster knows them, and which of them are one."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from eyeline.geometry.arrays import Boxes
from eyeline.tracking.evidence import OTHER_FACE, OTHER_OUTFIT, SAME_FACE, SAME_OUTFIT, TELLING_OUTFITS, Evidence
from eyeline.tracking.tracks import Track, misfit

Place = tuple[float, Boxes]
"""A time and a box."""
SAME_COLOURS, BOX_DISCOUNT = 0.75, 0.1
"""Whole boxes, with their background, look that much more alike than outfits."""
NEARBY_OUTFIT, LONGEST_ABSENCE_S, PLACES_KEPT = 0.77, 20.0, 100
"""Enough for one who turns up where another has just vanished."""
BRIEF_COLOURS, BRIEF_ABSENCE_S = 0.88, 3.0
OUTFIT_LEAD, RIVAL_ROWS = 0.04, 15
"""Over the likeness to anybody well seen who is known to be another person, so that a uniform joins nobody."""
COUNTED_OUTFIT = 0.82
"""Enough once as many people as were counted have been seen."""


@dataclass(eq=False)
class Identity:
    """One person, as far as is known."""

    key: int
    track: Track
    shot: int
    """Counts the cuts before it."""
    first_frame: int
    last_frame: int
    number: int | None = None
    rows: int = 0
    visits: dict[int, tuple[int, int]] = field(default_factory=dict)
    """By serial, the first frame and the number of rows of each that has any."""
    comings: list[Place] = field(default_factory=list)
    goings: list[Place] = field(default_factory=list)
    """Within the picture: at its edge, one person's exit is the next one's entrance."""
    evidence: Evidence = field(default_factory=Evidence)
    company: set[int] = field(default_factory=set)
    """The keys of those who were in view at the same time, and so are other people."""
    same_as: Identity | None = None


Known = dict[int, Identity]


def absorb(kept: Identity, gone: Identity, known: Known) -> None:
    del known[gone.key]
    kept.evidence.add(gone.evidence)
    kept.number, kept.rows, gone.same_as = kept.number or gone.number, kept.rows + gone.rows, kept
    kept.visits |= gone.visits
    kept.company |= gone.company
    kept.comings, kept.goings = (kept.comings + gone.comings)[-PLACES_KEPT:], (kept.goings + gone.goings)[-PLACES_KEPT:]
    if gone.last_frame > kept.last_frame:
        kept.track, kept.last_frame = gone.track, gone.last_frame
    for key in gone.company & known.keys():
        known[key].company = known[key].company - {gone.key} | {kept.key}


def likeness(one: Identity, other: Identity) -> float:
    """Return the best guess from 0 to 1, however little has been seen."""
    if other.key in one.company or one.shot != other.shot or one.evidence.is_named_apart(other.evidence):
        return 0.0
    if one.evidence.claim and one.evidence.claim == other.evidence.claim:
        return 1.0
    outfit, face = one.evidence.outfit_likeness(other.evidence, least=1), one.evidence.face_likeness(other.evidence)
    outfit = float(one.track.colours @ other.track.colours) - BOX_DISCOUNT if math.isnan(outfit) else outfit
    return max(outfit + (0 if math.isnan(face) else 0.2 * (face - 0.5)), 1e-3)


def is_same(one: Identity, other: Identity, known: Known, all_seen: bool = False) -> bool:
    """Without a head count, a name is never handed on by clothes alone."""
    if not (alike := likeness(one, other)) or (one.evidence.claim and one.evidence.claim == other.evidence.claim):
        return bool(alike)
    face, outfit = one.evidence.face_likeness(other.evidence), one.evidence.outfit_likeness(other.evidence)
    if face >= SAME_FACE and (outfit >= OTHER_OUTFIT or one.track.colours @ other.track.colours >= SAME_COLOURS):
        return True
    if not all_seen and (one.evidence.claim or other.evidence.claim or face < OTHER_FACE):
        return False
    # Faces that are on their way will tell better, and boxes that hold only a face are all alike.
    well_seen = one.evidence.outfit_likeness(other.evidence, least=2 * TELLING_OUTFITS) > 0
    awaits_faces = min(one.evidence.faces, other.evidence.faces) and math.isnan(face + outfit) and not well_seen
    if awaits_faces or not (one.evidence.outfits or other.evidence.outfits):
        return False
    # A small or half hidden person's outfit is read poorly, so after a brief absence their box's colours count too.
    if (
        alike > 0.6
        and one.track.colours @ other.track.colours >= BRIEF_COLOURS
        and _follow(one, other, BRIEF_ABSENCE_S)
    ):
        return True
    nearby = one.evidence.outfit_likeness(other.evidence, least=1) >= NEARBY_OUTFIT and _follow(
        one, other, LONGEST_ABSENCE_S
    )
    if not (nearby or outfit >= (COUNTED_OUTFIT if all_seen else SAME_OUTFIT)):
        return False
    rivals = ((a, known[key]) for a, b in ((one, other), (other, one)) for key in b.company & known.keys())
    return not any(
        a.evidence.outfit_likeness(rival.evidence) > alike - OUTFIT_LEAD
        for a, rival in rivals
        if rival.rows >= RIVAL_ROWS
    )


def name_of(identity: Identity, known: Mapping[int, Identity]) -> str | None:
    """Of two who were seen together and claim one name, the likelier has it."""
    if (name := identity.evidence.claim) is None:
        return None
    rivals = [known[key] for key in identity.company & known.keys() if known[key].evidence.claim == name]
    best = max([identity, *rivals], key=lambda one: (one.evidence.scores[name] / (one.evidence.faces + 1), one.key))
    return name if best is identity else None


def _follow(one: Identity, other: Identity, longest_s: float) -> bool:
    """Tell whether either turned up about where the other had just vanished."""
    return any(
        misfit(left, came[None], slack=1 + min(abs(came_s - left_s), 2))[0] < 0.8
        for earlier, later in ((one, other), (other, one))
        for left_s, left in earlier.goings
        for came_s, came in later.comings
        if -1 <= came_s - left_s <= longest_s
    )
