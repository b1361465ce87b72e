"""Joining the tables of several cameras."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from eyeline.attention.camera_fusion import fuse_cameras
from eyeline.attention.hits import with_hits
from eyeline.attention.scene import Layout, Station
from eyeline.errors import EyelineError
from eyeline.io.sidecar import RecordingInfo, Room, Sidecar, write_sidecar
from eyeline.io.table_writer import check_table_name, write_table
from eyeline.structures.result_table import ResultTable
from eyeline.utils.files import compute_sample_sha256, escape_surrogates, get_relative_path, reserve_outputs
from eyeline.workflows.recording_loader import Recording, open_recording
from eyeline.workflows.report import is_anonymized
from eyeline.workflows.table_files import list_orphans, list_table_files, remove_run_state


def merge_tables(
    tables: Sequence[Path], scene: Path, output: Path, *, overwrite: bool = False, allow_incomplete: bool = False
) -> ResultTable:
    """Write one table in the room's frame. Each input belongs to the scene's camera named like it or its source."""
    check_table_name(output)
    layout = Layout(scene)
    recordings = [open_recording(table, allow_incomplete=allow_incomplete) for table in tables]
    stations = _assign_stations(recordings, layout)
    inputs = [*layout.files, *(path for recording in recordings for path in recording.files)]
    with reserve_outputs(list_table_files(output), inputs, overwrite=overwrite, replaceable=list_orphans(output)):
        room = layout.seen_by(None, None)
        rows = with_hits(fuse_cameras([recording.rows for recording in recordings], stations), room)
        sidecars = [recording.sidecar for recording in recordings if recording.sidecar]
        losses = [loss for recording in recordings for loss in recording.losses]
        losses += [
            f"{recording.table.name}: its run did not finish" for recording in recordings if not recording.is_complete
        ]
        sidecar = Sidecar(
            complete=True,
            camera_guessed=any(sidecar.camera_guessed for sidecar in sidecars),
            frames_analysed=int(rows.frame.max(initial=-1)) + 1,
            lost=list(map(escape_surrogates, losses)),
            recordings={
                escape_surrogates(recording.table.name): _describe_recording(recording, station, output)
                for recording, station in zip(recordings, stations, strict=True)
            },
            versions={"eyeline": version("eyeline")},
            model_sha256=None,
            options={
                "scene": escape_surrogates(scene.name),
                "tables": escape_surrogates(", ".join(table.name for table in tables)),
            },
            targets=list(room.targets),
            room=Room(cameras=room.cameras.tolist(), up=room.up.tolist()),
            anonymized=any(map(is_anonymized, recordings)),
        )
        write_table(output, rows)
        write_sidecar(output, sidecar)
        remove_run_state(output)
    return rows


def _assign_stations(recordings: Sequence[Recording], layout: Layout) -> list[Station]:
    if not layout.stations:
        raise EyelineError(f"{layout.path} has no cameras; merging needs each one's pose")
    stations: list[Station] = []
    for recording in recordings:
        if recording.is_merged:
            raise EyelineError(f"{recording.table} is merged already")
        station = layout.station_of(recording.names[::-1])
        if station is None or any(station is earlier for earlier in stations):
            raise EyelineError(f"{recording.table} and an earlier table belong to the same camera of {layout.path}")
        stations.append(station)
    return stations


def _describe_recording(recording: Recording, station: Station, output: Path) -> RecordingInfo:
    path = recording.media_path
    return RecordingInfo(
        path=escape_surrogates(get_relative_path(path, output.parent).as_posix()) if path else None,
        sample_sha256=compute_sample_sha256(path) if path and path.is_file() else None,
        start_s=recording.media_start_s + station.time_offset_s,
    )
