"""Joining people up when a recording has ended."""

import copy
from collections.abc import Iterable
from itertools import combinations

import numpy as np

from eyeline.tracking.evidence import SAME_OUTFIT, TELLING_OUTFITS
from eyeline.tracking.identities import Identity, Known, absorb, is_same, likeness

UNMISTAKABLE_OUTFIT, STRAY_SHARE = 0.94, 0.2
LEAST_COUNTED_LIKENESS = 0.5
"""Anybody less like all of those who were counted is a bystander."""


def joined(identities: Iterable[Identity], count: int | None) -> Known:
    """Return copies, joined in the light of the whole recording. Those beyond a head count stay as they are."""
    known = {each.key: copy.deepcopy(each, {id(each.track): each.track}) for each in identities if each.rows}
    for one, other in combinations(known.values(), 2):
        if other.key in one.company and _met_by_mistake(one, other, SAME_OUTFIT if count else UNMISTAKABLE_OUTFIT):
            one.company.discard(other.key)
            other.company.discard(one.key)
    for forced in (False, True) if count else (False,):
        pairs = {
            pair: alike
            for pair in combinations(known.values(), 2)
            if (alike := likeness(*pair)) >= LEAST_COUNTED_LIKENESS
        }
        while pairs and not (forced and count and len(known) <= count):
            del pairs[best := max(pairs, key=pairs.__getitem__)]
            if forced or is_same(*best, known):
                kept, gone = sorted(best, key=lambda each: each.number or 0)
                absorb(kept, gone, known)
                pairs = {pair: alike for pair, alike in pairs.items() if kept not in pair and gone not in pair}
                others = ((kept, each) for each in known.values() if each is not kept)
                pairs |= {pair: alike for pair in others if (alike := likeness(*pair)) >= LEAST_COUNTED_LIKENESS}
    longest = sorted(known.values(), key=lambda each: -each.rows)
    for extra in longest[count:] if count else ():
        _share_out(extra, longest[:count])
    return known


def _share_out(extra: Identity, counted: list[Identity]) -> None:
    """One who looks just like a counted person is no bystander, but a track that went from one of them to another."""
    alike = {each: extra.evidence.outfit_likeness(each.evidence) for each in counted}
    if any(value >= SAME_OUTFIT for value in alike.values()):
        for serial, span in list(extra.visits.items()):
            if absent := [
                each for each in counted if _shared_frames([span], each.visits.values()) <= STRAY_SHARE * span[1]
            ]:
                max(absent, key=lambda each: np.nan_to_num(alike[each])).visits[serial] = extra.visits.pop(serial)


def _met_by_mistake(one: Identity, other: Identity, least: float) -> bool:
    """Two who look the same and were hardly ever seen together are one, whose track strayed for a moment."""
    alike = one.evidence.outfit_likeness(other.evidence, least=2 * TELLING_OUTFITS) >= least
    return alike and _shared_frames(one.visits.values(), other.visits.values()) <= STRAY_SHARE * min(
        one.rows, other.rows
    )


def _shared_frames(spans: Iterable[tuple[int, int]], others: Iterable[tuple[int, int]]) -> int:
    (first, rows), (others_first, others_rows) = (np.reshape([*each], (-1, 2)).T for each in (spans, others))
    shared = np.minimum.outer(first + rows, others_first + others_rows) - np.maximum.outer(first, others_first)
    return int(shared.clip(0).sum())
