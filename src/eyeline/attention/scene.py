"""A scene file's targets, in the frame of one camera or of the room."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePath

import numpy as np

from eyeline.attention import placing
from eyeline.attention.shapes import moved
from eyeline.errors import EyelineError
from eyeline.geometry.arrays import Floats, Points
from eyeline.geometry.camera import Camera
from eyeline.geometry.directions import cross, normalise
from eyeline.io.scene_file import BUILT_IN, SceneFile, TargetEntry
from eyeline.io.yaml_loader import read_document
from eyeline.structures.targets import Target

CAMERA_UP = np.array([0.0, -1, 0])


@dataclass(frozen=True)
class Station:
    """A camera in the room. A room's point x is `rotation @ (x - position)` to it."""

    position: Points
    rotation: Floats
    time_offset_s: float = 0.0
    """Added to its times, this gives the room's."""


@dataclass(frozen=True)
class Scene:
    targets: Sequence[Target] = ()
    paths: Mapping[str, Floats] = field(default_factory=dict)
    """For each target that moves, rows of a time and a centre."""
    cameras: Points = field(default_factory=lambda: np.zeros((1, 3)))
    up: Points = field(default_factory=CAMERA_UP.copy)

    def centres(self, target: Target, times_s: Floats) -> Points:
        """NaN before and after a target's path."""
        if (path := self.paths.get(target.name)) is None:
            return np.broadcast_to(target.centre, (len(times_s), 3))
        return np.column_stack([np.interp(times_s, path[:, 0], axis, np.nan, np.nan) for axis in path.T[1:]])

    def find(self, name: str) -> Target | None:
        return next((target for target in self.targets if target.name.casefold() == name.casefold()), None)

    def from_above(self, points: Points) -> Floats:
        """Return (..., 2): to the right of and ahead of the first camera or, in a room, along two of its axes."""
        across = np.eye(3)[int(abs(self.up[0]) > 0.9)]
        across = normalise(across - (across @ self.up) * self.up)
        return points @ np.column_stack([across, cross(self.up, across)])


class Layout:
    """A scene file, read and checked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file, self._lines = read_document(path, SceneFile, ("targets", "cameras"))
        room_up = np.eye(3)["xyz".index(self._file.up[-1])] * (-1 if self._file.up[0] == "-" else 1)
        self._up = room_up if self._file.cameras else CAMERA_UP
        self.stations = {name: self._station(name) for name in self._file.cameras}
        self._paths = {name: self._read_path(name, e.path) for name, e in self._file.targets.items() if e.path}
        names = [name.casefold() for name in self._file.targets]
        for name, entry in self._file.targets.items():
            if BUILT_IN.fullmatch(name) or names.count(name.casefold()) > 1 or not name.isprintable() or not name:
                raise self._error("targets", name, "that name is taken, or is not plain text")
            if len(self.stations) > 1 and _is_by_camera(entry):
                raise self._error("targets", name, "with several cameras, give it coordinates in the room")

    def station_of(self, names: Iterable[str]) -> Station | None:
        """Return the camera named like one of these files; None if the scene has no cameras."""
        if len(self.stations) < 2:
            return next(iter(self.stations.values()), None)
        names, known = list(names), {name.casefold(): station for name, station in self.stations.items()}
        for name in names:
            if station := known.get(name.casefold()) or known.get(PurePath(name).stem.casefold()):
                return station
        raise EyelineError(f"{self.path} has no camera named like {names[0]}; it has {', '.join(self.stations)}")

    def seen_by(
        self,
        names: Sequence[str] | None,
        camera: Camera | None,
        depth: Floats | None = None,
        earlier: Sequence[Target] = (),
    ) -> Scene:
        """Return the scene for the recording with one of these names or, for None, in the room's frame.

        Without depth, a region is looked for among the targets that were placed `earlier`.
        """
        station = None if names is None else self.station_of(names)
        view = station or Station(np.zeros(3), np.eye(3))
        rotation, shift = view.rotation, -view.rotation @ view.position
        targets = []
        for name, entry in self._file.targets.items():
            try:
                if names is None and _is_by_camera(entry):
                    raise ValueError("for a merged table, give it coordinates in the room")
                target = self._place(name, entry, camera, depth, earlier)
            except ValueError as error:
                raise self._error("targets", name, str(error)) from error
            targets.append(target if _is_by_camera(entry) else moved(target, rotation, shift))
        paths = {
            name: np.column_stack([path[:, 0] - view.time_offset_s, path[:, 1:] @ rotation.T + shift])
            for name, path in self._paths.items()
        }
        cameras = np.array([each.position for each in ([view] if station else self.stations.values() or [view])])
        return Scene(targets, paths, cameras @ rotation.T + shift, rotation @ self._up)

    def _place(
        self, name: str, entry: TargetEntry, camera: Camera | None, depth: Floats | None, earlier: Sequence[Target]
    ) -> Target:
        if entry.camera_offset:
            return placing.placed(name, entry, placing.by_camera_offset(entry))
        if not _is_by_camera(entry):
            return placing.placed(name, entry, placing.by_coordinates(entry, self._up))
        for target in earlier if entry.region else ():
            if (target.kind, target.region) == (entry.type, entry.region):
                return target.model_copy(update={"name": name, "resolution": entry.resolution})
        if entry.region and depth is None:
            raise ValueError("a region needs depth; `eyeline scene check` on an RGB-D source prints its coordinates")
        if camera is None:
            raise ValueError("it is placed in the picture, and the table's sidecar is missing; give it coordinates")
        pose = placing.by_region(entry, camera, depth) if entry.region and depth is not None else None
        return placing.placed(name, entry, pose or placing.by_picture_corners(entry, camera))

    def _station(self, name: str) -> Station:
        entry = self._file.cameras[name]
        if entry.rotation:
            rotation = np.array(entry.rotation)
        else:
            forwards = normalise(np.subtract(entry.looks_at or 0, entry.position))
            right = normalise(cross(forwards, self._up))
            rotation = np.stack([right, cross(forwards, right), forwards])
        if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.02) or np.linalg.det(rotation) < 0:
            cause = "it is not a rotation matrix" if entry.rotation else "looks_at must not be straight above or below"
            raise self._error("cameras", name, cause)
        return Station(np.array(entry.position), rotation, entry.time_offset)

    @property
    def files(self) -> list[Path]:
        """The scene file, and the files of its moving targets."""
        return [self.path, *(self._locate_file(entry.path) for entry in self._file.targets.values() if entry.path)]

    def _locate_file(self, file: str) -> Path:
        return self.path.parent / file.replace("\\", "/")

    def _read_path(self, name: str, file: str) -> Floats:
        from eyeline.io.trajectory_file import read_trajectory  # It imports PyArrow, which tracking does not need.

        if not (path := self._locate_file(file)).is_file():
            raise self._error("targets", name, f"there is no file {file!r}")
        return read_trajectory(path)

    def _error(self, section: str, name: str, cause: str) -> EyelineError:
        return EyelineError(f"{self.path}, line {self._lines[section, name]}: {name}: {cause}")


def _is_by_camera(entry: TargetEntry) -> bool:
    return bool(entry.corners_px or entry.region or entry.camera_offset)
