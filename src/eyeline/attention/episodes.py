"""Looks, mutual gaze, joint attention and shut eyes, as spans of time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from eyeline.attention.person_mapping import PersonMapping
from eyeline.geometry.arrays import Floats, Texts
from eyeline.records import ASSUMED_FPS
from eyeline.structures.result_table import ResultTable

Kind = Literal["look", "mutual gaze", "joint attention", "eyes closed"]
Span = tuple[float, float]
MIN_DURATION_S, MAX_GAP_S = 0.15, 0.3
"""A fixation is seldom shorter than the first, and a blink seldom longer than the second."""
ROUNDING_S = 1e-4


@dataclass(frozen=True)
class Episode:
    kind: Kind
    person: str
    target: str
    """Empty for mutual gaze and closed eyes."""
    other: str
    """The second person of mutual gaze or joint attention."""
    start_s: float
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s


@dataclass(frozen=True)
class Dwell:
    person: str
    target: str
    glances: int
    dwell_s: float
    first_look_s: float
    longest_s: float


def frame_interval_s(rows: ResultTable) -> float:
    steps = np.diff(np.unique(rows.time_s))
    return float(np.median(steps)) if len(steps) else 1 / ASSUMED_FPS


def spans_of(
    times_s: Floats, values: Texts, interval_s: float, min_duration_s: float, max_gap_s: float
) -> list[tuple[float, float, str]]:
    """Return the runs of one value. A gap is bridged unless something else in it lasts long enough to count."""
    if not len(times_s):
        return []
    following_s = np.append(times_s[1:], np.inf)
    absent = following_s - times_s > 1.5 * interval_s
    lasts = np.flatnonzero(absent | np.append(values[1:] != values[:-1], True))
    starts_s, ends_s = times_s[np.append(0, lasts[:-1] + 1)], np.where(absent, times_s + interval_s, following_s)[lasts]
    spans: list[tuple[float, float, str]] = []
    for start_s, end_s, value in zip(starts_s.tolist(), ends_s.tolist(), values[lasts], strict=True):
        if not value:
            continue
        for place in range(len(spans) - 1, -1, -1):
            earlier_start_s, earlier_end_s, earlier = spans[place]
            if start_s - earlier_end_s > max_gap_s + ROUNDING_S:
                break
            if earlier == value:
                start_s = earlier_start_s
                del spans[place:]
                break
            if earlier_end_s - earlier_start_s >= min_duration_s - ROUNDING_S:
                break
        spans.append((start_s, end_s, value))
    return [span for span in spans if span[1] - span[0] >= min_duration_s - ROUNDING_S]


def find_episodes(rows: ResultTable, mapping: PersonMapping, min_duration_s: float, max_gap_s: float) -> list[Episode]:
    """Return the episodes in order of their start."""
    targets = mapping.get_targets(rows)
    lid_states = np.where(rows.eyes_shut, "shut", "")
    limits = (frame_interval_s(rows), min_duration_s, max_gap_s)
    episodes = []
    for person, indices in mapping.group_rows(rows).items():
        times_s = rows.time_s[indices]
        for start_s, end_s, target in spans_of(
            times_s, np.where(targets[indices] == person, "", targets[indices]), *limits
        ):
            episodes.append(Episode("look", person, target, "", start_s, end_s))
        for start_s, end_s, _ in spans_of(times_s, lid_states[indices], *limits):
            episodes.append(Episode("eyes closed", person, "", "", start_s, end_s))
    shared = _find_shared_episodes([episode for episode in episodes if episode.kind == "look"], mapping, min_duration_s)
    return sorted([*episodes, *shared], key=lambda episode: episode.start_s)


def find_overlapping_pairs(spans: Sequence[Span]) -> Iterator[tuple[int, int]]:
    """Yield the indices, the lower first, of each two spans that overlap. Time is linear in spans and pairs."""
    active: list[int] = []
    for index in sorted(range(len(spans)), key=spans.__getitem__):
        active = [earlier for earlier in active if spans[earlier][1] > spans[index][0]]
        yield from ((min(earlier, index), max(earlier, index)) for earlier in active)
        active.append(index)


def dwell_of(episodes: Sequence[Episode]) -> list[Dwell]:
    looks = defaultdict(list)
    for episode in episodes:
        if episode.kind == "look":
            looks[episode.person, episode.target].append(episode)
    dwells = [
        Dwell(*pair, len(each), sum(durations), each[0].start_s, max(durations))
        for pair, each in looks.items()
        if (durations := [look.duration_s for look in each])
    ]
    return sorted(dwells, key=lambda dwell: (dwell.person, -dwell.dwell_s))


def _find_shared_episodes(looks: Sequence[Episode], mapping: PersonMapping, min_duration_s: float) -> list[Episode]:
    """Return mutual gaze and joint attention, from looks that are in the order of `mapping.everyone`."""
    ranks = {person: rank for rank, person in enumerate(mapping.everyone)}
    groups = defaultdict[tuple[Kind, object], list[Episode]](list)
    for look in looks:
        groups["joint attention", look.target].append(look)
        if look.target in ranks:
            groups["mutual gaze", frozenset((look.person, look.target))].append(look)
    episodes = []
    for (kind, _), group in groups.items():
        for first_index, second_index in find_overlapping_pairs([(look.start_s, look.end_s) for look in group]):
            first, second = group[first_index], group[second_index]
            start_s = max(first.start_s, second.start_s)
            end_s = min(first.end_s, second.end_s)
            if end_s - start_s >= max(min_duration_s - ROUNDING_S, ROUNDING_S):
                target = first.target if kind == "joint attention" else ""
                episodes.append(Episode(kind, first.person, target, second.person, start_s, end_s))
    return sorted(episodes, key=lambda episode: (ranks[episode.person], ranks[episode.other], episode.target))
