"""Giving a finished table's rows the track and the name that their person had in the end."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import batched, groupby
from operator import itemgetter
from pathlib import Path

from eyeline.attention.hits import hands_name, head_name
from eyeline.io.table_reader import iterate_batches
from eyeline.io.table_writer import open_table
from eyeline.records import Result
from eyeline.structures.result_table import CHUNK_ROW_COUNT, Row
from eyeline.tracking.roster import Labels
from eyeline.utils.files import get_file_mode, write_atomically

type Label = tuple[int, str | None]


class RowLabelIndex:
    """Which visit each row of a table belongs to, and what it was labeled with."""

    def __init__(self) -> None:
        self._visits = array("I")
        self._labels = set[tuple[int, Label]]()
        self.tracks = set[int]()

    @property
    def row_count(self) -> int:
        return len(self._visits)

    def add_result(self, result: Result) -> None:
        self._visits.extend(person.visit for person in result.people)
        self._labels.update((person.visit, (person.track, person.name)) for person in result.people)
        self.tracks.update(person.track for person in result.people)

    def rewrite_table(self, journal: Path, table: Path, final_labels: Labels | None) -> None:
        """Make `table` from the rows in `journal`, which may be the same file. Every row is kept."""
        is_final = final_labels is None or all(final_labels[visit] == label for visit, label in self._labels)
        if journal == table and is_final:
            return
        with write_atomically(table, mode=get_file_mode(journal)) as temporary, open_table(temporary) as writer:
            if final_labels is None or is_final:
                for batch in iterate_batches(journal):
                    writer.write_batch(batch)
                return
            self.tracks = set()
            rows = (row for batch in iterate_batches(journal) for row in batch.to_pylist())
            for chunk in batched(
                relabel_rows(zip(rows, self._visits, strict=True), final_labels), CHUNK_ROW_COUNT, strict=False
            ):
                self.tracks.update(int(row["track"] or 0) for row in chunk)
                writer.write_rows(list(chunk))


def relabel_rows(rows_with_visits: Iterable[tuple[Row, int]], final_labels: Labels) -> Iterator[Row]:
    """Yield every row with its final track and name. Hits on people follow their new numbers.

    Where two rows of one frame would get the same track, the younger track's row gets a new number of its own.
    """
    last_track = max((track for track, _ in final_labels.values()), default=0)
    spare_tracks: dict[object, int] = {}
    for _, frame_rows in groupby(rows_with_visits, lambda pair: (pair[0]["source"], pair[0]["frame"])):
        relabeled: dict[int, Row] = {}
        new_targets: dict[object, str] = {}
        for row, visit in frame_rows:
            track, name = final_labels[visit]
            if track in relabeled:
                track = spare_tracks.setdefault(row["track"], last_track + len(spare_tracks) + 1)
                name = None
            relabeled[track] = row | {"track": track, "name": name}
            new_targets |= {get_name(int(row["track"] or 0)): get_name(track) for get_name in (head_name, hands_name)}
        for _, row in sorted(relabeled.items(), key=itemgetter(0)):
            yield row | {"target": new_targets.get(row["target"], row["target"])}
