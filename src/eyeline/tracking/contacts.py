"""Who overlaps whom. Two tracks may swap there, and neither person's outfit is seen purely."""

from collections.abc import Mapping

import numpy as np

from eyeline.geometry import boxes
from eyeline.geometry.arrays import Boxes
from eyeline.records import Sighting
from eyeline.tracking.tracks import Track

TOUCHING_IOU, PARTED_IOU, SAME_PLACE_IOU = 0.2, 0.08, 0.4
LONGEST_HIDING_S, LONGEST_HANDOVER_S = 30.0, 1.0


class Contacts:
    """Somebody who vanishes behind another is taken to be there still, as the detector may see the two as one."""

    def __init__(self) -> None:
        self._touching, self._since_s = dict[Track, tuple[float, Boxes]](), dict[Track, float]()
        self.doubles = set[tuple[Track, Track]]()
        """Pairs that may be one person, as a track has only just begun on top of another."""

    def parted(self, people: Mapping[Track, Sighting], time_s: float) -> set[Track]:
        """Take the next frame, and return those who have just come clear."""
        before, self._since_s = self._touching, {track: self._since_s.get(track, time_s) for track in people}
        places = {track: (time_s, sighting.box) for track, sighting in people.items()}
        places |= {t: place for t, place in before.items() if t not in people and time_s - place[0] < LONGEST_HIDING_S}
        tracks, every = list(places), np.reshape([box for _, box in places.values()], (-1, 4))
        overlaps = boxes.iou(every[:, None], every[: len(people)]) - np.eye(len(every), len(people))
        self.doubles = set()
        for one, other in np.argwhere(overlaps > PARTED_IOU).tolist():
            if time_s - self._since_s[tracks[other]] >= LONGEST_HANDOVER_S:
                continue
            if one < len(people):
                self.doubles |= {(tracks[one], tracks[other]), (tracks[other], tracks[one])}
            elif overlaps[one, other] > SAME_PLACE_IOU and self._since_s[tracks[other]] > places[tracks[one]][0]:
                overlaps[one] = 0  # the hidden one is back, as a new track
        most = np.append(overlaps.max(axis=0, initial=0), overlaps[len(people) :].max(axis=1, initial=0))
        self._touching = {
            track: places[track]
            for track, overlap in zip(tracks, most.tolist(), strict=True)
            if overlap > (PARTED_IOU if track in before else TOUCHING_IOU)
        }
        return before.keys() - self._touching.keys()

    def boxes_beside(self, track: Track, people: Mapping[Track, Sighting]) -> Boxes:
        places = {t: box for t, (_, box) in self._touching.items()} | {t: each.box for t, each in people.items()}
        return np.reshape([box for other, box in places.items() if other is not track], (-1, 4))
