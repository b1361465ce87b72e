"""A user's own looks, matched to the table's people, and how far the episodes agree with them."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from eyeline.attention.episodes import ROUNDING_S, Episode
from eyeline.attention.hits import CAMERA
from eyeline.attention.person_mapping import PersonMapping
from eyeline.attention.scene import Scene
from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats, Texts
from eyeline.structures.annotations import LookAnnotation, check_overlaps
from eyeline.structures.result_table import ResultTable

logger = logging.getLogger(__name__)
NO_TARGET_NAMES = ("none", "nothing", "away", "other", "elsewhere")
"""What coders write for a look at no target."""
MAX_LISTED_COUNT = 30
MAX_LATE_START_S = 1.0


@dataclass(frozen=True)
class Agreement:
    frames: int
    share: float
    kappa: float
    """Cohen's; NaN if both sides only ever say one thing."""


def resolve_names(
    looks: Iterable[LookAnnotation], rows: ResultTable, mapping: PersonMapping, scene: Scene
) -> list[LookAnnotation]:
    """Return the looks with people and targets as the analysis calls them. A look at nothing has an empty target.

    Raises:
        EyelineError: A name is unknown, or two looks of one person overlap.
    """
    scene_names = [CAMERA, *(target.name for target in scene.targets)]
    names = [*scene_names, *(f"{person} hands" for person in mapping.everyone)]
    names += set(mapping.get_targets(rows)) - {"", *mapping.everyone}
    target_by_key = dict.fromkeys(NO_TARGET_NAMES, "") | {name.casefold(): name for name in names}
    resolved = []
    skipped = []
    for look in looks:
        person = next(filter(None, map(mapping.find_person, (look.person, *look.person_aliases))), None)
        if person is None and look.is_optional:
            skipped.append(look)
            continue
        if person is None:
            people = ", ".join(mapping.everyone[:MAX_LISTED_COUNT])
            raise EyelineError(f"{look.location}: nobody is called {look.person!r}; there are {people}")
        target = target_by_key.get(" ".join(look.target.casefold().split()), mapping.find_person(look.target))
        if target is None:
            raise EyelineError(
                f"{look.location}: no person or target is called {look.target!r};"
                f" the targets are {', '.join(scene_names)}"
            )
        resolved.append(replace(look, person=person, target=target))
    if skipped:
        tiers = ", ".join(dict.fromkeys(look.person for look in skipped))
        if not resolved:
            raise EyelineError(f"{skipped[0].location}: no tier is named after a person; there are {tiers}")
        logger.warning("these tiers are not read, as they are not named after a person: %s", tiers)
    check_overlaps(resolved)
    end_s = rows.time_s.max(initial=0)
    if late := [look for look in resolved if look.start_s > end_s + MAX_LATE_START_S]:
        logger.warning("%s: %d looks from here start after the last row, at %.1f s", late[0].location, len(late), end_s)
    return resolved


def compute_agreement(
    rows: ResultTable, mapping: PersonMapping, episodes: Sequence[Episode], coding: Sequence[LookAnnotation]
) -> dict[str, Agreement]:
    """Compare frame by frame, from each coded person's first look to their last.

    The key "" pools everybody. Its chance agreement is the frame-weighted mean of each person's own, so knowing whose
    frame it is cannot raise it.
    """
    coded_looks = defaultdict(list)
    for look in coding:
        coded_looks[look.person].append(look)
    found_looks = defaultdict(list)
    for episode in episodes:
        if episode.kind == "look":
            found_looks[episode.person].append(episode)
    indices_by_person = mapping.group_rows(rows)
    counts = {}
    for person, looks in coded_looks.items():
        times_s = np.unique(rows.time_s[indices_by_person[person]])
        span_s = np.array([min(look.start_s for look in looks), max(look.end_s for look in looks)])
        times_s = times_s[slice(*np.searchsorted(times_s, span_s - ROUNDING_S))]
        counts[person] = _count_matches(_sample_targets(times_s, found_looks[person]), _sample_targets(times_s, looks))
    counts[""] = np.sum(list(counts.values()), axis=0)
    return {person: _create_agreement(*person_counts.tolist()) for person, person_counts in counts.items()}


def _sample_targets(times_s: Floats, looks: Sequence[Episode | LookAnnotation]) -> Texts:
    targets = np.full(len(times_s), "", object)
    for look in looks:
        targets[slice(*np.searchsorted(times_s, (look.start_s - ROUNDING_S, look.end_s - ROUNDING_S)))] = look.target
    return targets


def _count_matches(found: Texts, coded: Texts) -> Floats:
    """Return the numbers of frames, of frames that agree, and of those expected to agree by chance."""
    coded_counts = Counter(coded)
    products = sum(count * coded_counts[target] for target, count in Counter(found).items())
    return np.array([len(found), np.sum(found == coded), products / max(len(found), 1)])


def _create_agreement(frame_count: float, match_count: float, chance_count: float) -> Agreement:
    if not frame_count:
        return Agreement(0, math.nan, math.nan)
    kappa = (match_count - chance_count) / (frame_count - chance_count) if chance_count < frame_count else math.nan
    return Agreement(int(frame_count), match_count / frame_count, kappa)
