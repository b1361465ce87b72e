"""Who looked at what, from a saved table."""

import logging
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath

import numpy as np

from eyeline.attention.agreement import Agreement, compute_agreement, resolve_names
from eyeline.attention.episodes import MAX_GAP_S, MIN_DURATION_S, Dwell, Episode, dwell_of, find_episodes
from eyeline.attention.hits import CAMERA, with_hits
from eyeline.attention.person_mapping import PersonMapping
from eyeline.attention.scene import Layout, Scene
from eyeline.attention.watching import own_screens
from eyeline.errors import EyelineError
from eyeline.io import elan
from eyeline.io.csv_dialect import write_rows
from eyeline.io.looks_file import read_looks
from eyeline.recognition.person_store import PersonStore, normalize_name
from eyeline.structures.result_table import ResultTable
from eyeline.utils.files import check_outputs
from eyeline.workflows.recording_loader import Recording, open_recording

logger = logging.getLogger(__name__)
EPISODE_COLUMNS = ("kind", "person", "target", "other", "start_s", "end_s", "duration_s")
DWELL_COLUMNS = ("person", "target", "glances", "dwell_s", "first_look_s", "longest_s")
EPISODE_SUFFIXES = (".csv", elan.SUFFIX)


@dataclass(frozen=True)
class Analysis:
    episodes: list[Episode]
    """In order of their start."""
    dwell: list[Dwell]
    rows: ResultTable
    mapping: PersonMapping
    scene: Scene
    recording: Recording
    input_files: list[Path | None]
    """What the analysis was made from. Nothing is saved over these."""

    @property
    def caveats(self) -> list[str]:
        """Sentences on the time that is lost or was not tracked. Empty for a whole recording."""
        return self.recording.caveats

    def against(self, coding: Path | str) -> dict[str, Agreement]:
        """Compare with a looks file or an ELAN file, for each person in it. The key "" holds everybody."""
        media_name = PurePath(self.recording.source).name
        coded = read_looks(Path(coding), media_name=media_name, media_start_s=self.recording.media_start_s)
        self.input_files.append(Path(coding))
        coded = resolve_names(coded, self.rows, self.mapping, self.scene)
        return compute_agreement(self.rows, self.mapping, self.episodes, coded)

    def save(self, path: Path | str) -> None:
        """Write the episodes as .csv, or as .eaf for ELAN."""
        path = Path(path)
        check_episodes_name(path)
        check_outputs([path], self.input_files)
        if path.suffix.lower() == elan.SUFFIX:
            media = self._find_video()
            elan.write_tiers(path, self._group_tiers(), media=media, media_start_s=self.recording.media_start_s)
        else:
            write_rows(path, [EPISODE_COLUMNS, *(_get_cells(episode, EPISODE_COLUMNS) for episode in self.episodes)])

    def save_dwell(self, path: Path | str) -> None:
        check_outputs([Path(path)], self.input_files)
        write_rows(Path(path), [DWELL_COLUMNS, *(_get_cells(dwell, DWELL_COLUMNS) for dwell in self.dwell)])

    def _find_video(self) -> Path | None:
        path = self.recording.media_path or self.recording.expected_path
        if path is None or path.is_dir() or not path.suffix:
            return None
        if not self.recording.media_path:
            logger.warning("%s was not found, so ELAN will ask for it; --source gives its path", path)
        return path

    def _group_tiers(self) -> elan.Tiers:
        tiers: dict[tuple[str, str], list[tuple[float, float, str]]] = {}
        for episode in sorted(
            self.episodes, key=lambda item: (item.kind != "look", item.kind, item.person, item.other)
        ):
            people = " + ".join(filter(None, (episode.person, episode.other)))
            tier = (
                (people, elan.LOOKS_TYPE) if episode.kind == "look" else (f"{episode.kind}: {people}", elan.OTHER_TYPE)
            )
            tiers.setdefault(tier, []).append((episode.start_s, episode.end_s, episode.target or episode.kind))
        return tiers


def looks(
    table: Path | str,
    scene: Path | str | None = None,
    *,
    min_duration_s: float = MIN_DURATION_S,
    max_gap_s: float = MAX_GAP_S,
    names: Mapping[int, str] | None = None,
    merge: Mapping[int, int] | None = None,
    drop: Collection[int] = (),
    source: Path | str | None = None,
    people: Path | str | None = None,
    allow_incomplete: bool = False,
) -> Analysis:
    """Find the episodes in a table.

    Without a scene, the table's own targets stand or, if it has none, people and the camera are the targets.
    A table whose run did not finish is refused, unless `allow_incomplete` is True.
    """
    for parameter, value in {"min_duration_s": min_duration_s, "max_gap_s": max_gap_s}.items():
        if not 0 <= value < np.inf:
            raise EyelineError(f"{parameter} must be a number of seconds from 0, got {value}")
    layout = Layout(Path(scene)) if scene else None
    recording = open_recording(Path(table), source, allow_incomplete=allow_incomplete)
    given_names = {track: normalize_name(name) for track, name in (names or {}).items()}
    mapping = PersonMapping(recording.rows, given_names, merge, drop)
    rows = mapping.remove_dropped(recording.rows)
    placed_scene = _place_scene(recording, layout)
    if len(rows) and np.isnan(rows.gaze).all():
        raise EyelineError(f"{table} has no gaze; make it with `eyeline track`, not `eyeline eyes`")
    target_keys = {CAMERA, *(target.name.casefold() for target in placed_scene.targets)}
    if clashes := [person for person in mapping.everyone if person.casefold() in target_keys]:
        raise EyelineError(f"{clashes[0]} is the name of both a person and a target")
    store = PersonStore(people)
    if layout or not (rows.target.any() or placed_scene.targets or recording.is_merged):
        corrections = {person.name: person.correction for person in store.everyone() if person.correction}
        rows = with_hits(rows, placed_scene, own_screens(corrections))
    episodes = find_episodes(rows, mapping, min_duration_s, max_gap_s)
    input_files = [*recording.files, *(layout.files if layout else ()), *store.files]
    return Analysis(episodes, dwell_of(episodes), rows, mapping, placed_scene, recording, input_files)


def check_episodes_name(path: Path) -> None:
    if path.suffix.lower() not in EPISODE_SUFFIXES:
        raise EyelineError(f"{path}: the name must end in {' or '.join(EPISODE_SUFFIXES)}")


def _place_scene(recording: Recording, layout: Layout | None) -> Scene:
    sidecar = recording.sidecar
    stored_targets = (sidecar and sidecar.targets) or []
    if layout:
        return layout.seen_by(
            None if recording.is_merged else recording.names, recording.camera, earlier=stored_targets
        )
    if sidecar and sidecar.room:
        return Scene(stored_targets, cameras=np.array(sidecar.room.cameras), up=np.array(sidecar.room.up))
    return Scene(stored_targets)


def _get_cells(record: object, columns: Collection[str]) -> list[object]:
    return [round(value, 3) if isinstance(value := getattr(record, name), float) else value for name in columns]
