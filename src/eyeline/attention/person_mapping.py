"""Who the tracks are, after the user has named, merged and dropped some."""

import re
from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from eyeline.attention.hits import hands_name, head_name
from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Indices, Texts
from eyeline.structures.result_table import ResultTable, group_indices


class PersonMapping:
    """Tracks with one name are one person. An unnamed one is called `track 3`.

    Raises:
        EyelineError: A track is not in `rows`, or two tracks of one person are in view together.
    """

    def __init__(
        self,
        rows: ResultTable,
        names: Mapping[int, str] | None = None,
        merge: Mapping[int, int] | None = None,
        drop: Collection[int] = (),
    ) -> None:
        names = names or {}
        merge = merge or {}
        self._dropped_tracks = set(drop)
        self._given_names = {name.casefold() for name in names.values()}
        tracks = np.unique(rows.track).tolist()
        if unknown := {*names, *merge, *merge.values(), *drop} - set(tracks):
            raise EyelineError(f"the table has no track {min(unknown)}")
        is_named = rows.name != ""
        name_by_track = dict(zip(rows.track[is_named].tolist(), rows.name[is_named], strict=True)) | dict(names)
        roots = {track: _find_root(track, merge) for track in tracks}
        for track, root in roots.items():
            if track in name_by_track:
                name_by_track.setdefault(root, name_by_track[track])
        spellings = {name.casefold(): name for name in name_by_track.values()}
        self.people = {
            track: spellings[name_by_track[root].casefold()] if root in name_by_track else head_name(root)
            for track, root in roots.items()
            if track not in self._dropped_tracks
        }
        """By track."""
        self.everyone = list(dict.fromkeys(self.people.values()))
        self._person_by_key = {person.casefold(): person for person in self.everyone}
        self._check_overlaps(self.remove_dropped(rows))

    def remove_dropped(self, rows: ResultTable) -> ResultTable:
        """Return the rows without the dropped tracks, and without any hits on them."""
        if not self._dropped_tracks:
            return rows
        rows = rows[~np.isin(rows.track, list(self._dropped_tracks))]
        cleared = {get_name(track): "" for track in self._dropped_tracks for get_name in (head_name, hands_name)}
        return replace(rows, target=_translate_texts(rows.target, cleared))

    def group_rows(self, rows: ResultTable) -> dict[str, Indices]:
        """Return the indices of each person's rows, in the table's order."""
        return {self.everyone[code]: indices for code, indices in group_indices(self._encode_people(rows)).items()}

    def find_person(self, text: str) -> str | None:
        """Return the person whom a user means by a name, `track 3` or `3`."""
        key = " ".join(text.casefold().split())
        numbered = re.fullmatch(r"(?:track |person )?([0-9]{1,18})", key)
        return self._person_by_key.get(key) or (self.people.get(int(numbered[1])) if numbered else None)

    def get_targets(self, rows: ResultTable) -> Texts:
        """Return each row's target, with people under their names."""
        names = {head_name(track): person for track, person in self.people.items()}
        names |= {hands_name(track): f"{person} hands" for track, person in self.people.items()}
        return _translate_texts(rows.target, names)

    def create_pseudonyms(self) -> dict[str, str]:
        """Return `track 3` for each person, except for those whose name was given and not read from the table."""
        pseudonyms: dict[str, str] = {}
        for track, person in self.people.items():
            is_public = person.casefold() in self._given_names or re.fullmatch(r"track \d+", person)
            pseudonyms.setdefault(person, person if is_public else head_name(track))
        return pseudonyms

    def _encode_people(self, rows: ResultTable) -> Indices:
        code_by_person = {person: code for code, person in enumerate(self.everyone)}
        codes = np.array([code_by_person[person] for person in self.people.values()], int)
        return codes[np.searchsorted(list(self.people), rows.track)]

    def _check_overlaps(self, rows: ResultTable) -> None:
        codes = self._encode_people(rows)
        order = np.lexsort((rows.track, rows.frame, codes))
        tracks = rows.track[order]
        is_shared = (np.diff(codes[order]) == 0) & (np.diff(rows.frame[order]) == 0)
        if not is_shared.any():
            return
        first_track, second_track = tracks[is_shared.argmax() :][:2]
        times_s = rows.time_s[order[1:][is_shared & (tracks[:-1] == first_track) & (tracks[1:] == second_track)]]
        raise EyelineError(
            f"tracks {first_track} and {second_track} cannot both be {self.people[first_track]}: they are in view"
            f" together in {len(times_s)} frames, from {times_s[0]:.2f} to {times_s[-1]:.2f} s."
            " Give them different names, or --drop one"
        )


def _find_root(track: int, merge: Mapping[int, int]) -> int:
    """Follow the merges to their end. In a cycle, its lowest track is the root."""
    chain = [track]
    while chain[-1] in merge:
        if merge[chain[-1]] in chain:
            return min(chain[chain.index(merge[chain[-1]]) :])
        chain.append(merge[chain[-1]])
    return chain[-1]


def _translate_texts(texts: Texts, replacements: Mapping[str, str]) -> Texts:
    return np.array([replacements.get(text, text) for text in texts], object)
