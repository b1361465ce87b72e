"""What `eyeline track` is asked to do, and its division into one job for each table."""

import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path

from eyeline.display.drawing import PICTURE_SUFFIXES
from eyeline.errors import EyelineError
from eyeline.io import model_directory, table_writer, yaml_loader
from eyeline.io.camera_file import CameraResolver
from eyeline.io.sidecar import RecordingInfo, Sidecar
from eyeline.recognition.person_store import PersonStore
from eyeline.utils.files import (
    check_file_size,
    check_outputs,
    compute_sample_sha256,
    compute_sha256,
    escape_surrogates,
    get_relative_path,
)
from eyeline.video import network_stream
from eyeline.video.discovery import OVERLAY_SUFFIX, create_distinct_names, find_recordings, get_source_name
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.image_file import is_image
from eyeline.video.source import Source
from eyeline.workflows.table_files import list_table_files
from eyeline.workflows.track import Settings


@dataclass(frozen=True)
class Job:
    sources: Sequence[Path | str] = field(repr=False)  # An address may hold a password.
    output: Path | None = None
    overlay: Path | None = None
    selection: FrameSelection = field(default_factory=FrameSelection)
    settings: Settings = field(default_factory=Settings)
    overwrite: bool = False
    openface: bool = False
    blur_faces: bool = False
    preview: bool = False
    lsl: bool = False
    in_batch: bool = False
    """If so, a table that is finished already is no error."""

    @property
    def table(self) -> Path:
        assert self.output is not None
        return self.output

    @property
    def output_files(self) -> list[Path | None]:
        return [*([] if self.table == table_writer.STDOUT else list_table_files(self.table)), self.overlay]

    def open_sources(self) -> list[Source]:
        resolver = CameraResolver.from_options(self.settings.camera, self.settings.fov_deg)
        has_several_directories = sum(Path(source).is_dir() for source in self.sources) > 1
        return [
            Source(source, resolver, self.selection, name=name, qualify_images=has_several_directories)
            for source, name in zip(self.sources, create_distinct_names(self.sources), strict=True)
        ]

    def create_sidecar(self, sources: Sequence[Source]) -> Sidecar:
        """Return the sidecar of this job before its first frame."""
        settings = self.settings
        model = Path(settings.model or model_directory.DEFAULT_MODEL)
        if settings.gaze:
            model_directory.read_config(model)
        options = vars(self.selection) | vars(settings) | {"threads": None}
        files = [Path(file) for file in (settings.camera, settings.scene) if isinstance(file, Path | str)]
        files = [file for file in files if file.is_file()]
        for file in files:
            check_file_size(file, yaml_loader.MAX_MB)
        has_video = self.overlay and self.overlay.suffix.lower() not in PICTURE_SUFFIXES
        return Sidecar(
            versions={package: version(package) for package in ("eyeline", "openvino", "av")},
            model_sha256=model_directory.model_sha256(model) if settings.gaze else None,
            people_sha256=PersonStore(settings.people).compute_sha256() if settings.names else "",
            options={
                key: escape_surrogates(value.name) if isinstance(value, Path) else value
                for key, value in options.items()
            },
            inputs=[*map(_describe_source, self.sources), *map(compute_sha256, files)],
            recordings={source.name: self._describe_recording(source) for source in sources},
            overlay=self._format_path(self.overlay) if self.overlay and has_video else None,
            anonymized=self.blur_faces,
        )

    def format_command(self) -> str:
        """Return the shell command that runs this job from any directory, without a stream's credentials."""
        selection, settings = self.selection, self.settings
        options = {
            "-o": self.table,
            "--video": self.overlay,
            "--format": "openface" if self.openface else None,
            "--blur-faces": self.blur_faces,
            "--stills": selection.stills,
            "--start": selection.start_s,
            "--end": selection.end_s,
            "--fps": selection.fps,
            "--rate": selection.rate,
            "--depth-unit": selection.depth_unit_m,
            "--depth-max": selection.depth_max_m,
            "--camera": settings.camera,
            "--fov": settings.fov_deg,
            "--model": settings.model,
            "--people": settings.people,
            "--no-names": not settings.names,
            "--no-smooth": not settings.smooth,
            "--height": settings.height_m,
            "--pupil-distance": settings.pupil_distance_mm,
            "--scene": settings.scene,
            "--count": settings.count,
            "--device": None if settings.device == "CPU" else settings.device,
        }
        words = ["eyeline", "track" if settings.gaze else "eyes"]
        for source in self.sources:
            words.append(
                get_source_name(source) if network_stream.parse_address(source) else str(Path(source).absolute())
            )
        for flag, value in options.items():
            if isinstance(value, dict):
                words += [word for track, size in value.items() for word in (flag, f"{track}={size}")]
            elif value is True:
                words.append(flag)
            elif value is not None and value is not False:
                words += [flag, str(value.absolute() if isinstance(value, Path) else value)]
        return escape_surrogates(subprocess.list2cmdline(words) if sys.platform == "win32" else shlex.join(words))

    def _describe_recording(self, source: Source) -> RecordingInfo:
        if not source.is_local:
            return RecordingInfo(start_s=source.start_s)
        sample_sha256 = compute_sample_sha256(source.files[0])
        return RecordingInfo(path=self._format_path(source.path), sample_sha256=sample_sha256, start_s=source.start_s)

    def _format_path(self, path: Path) -> str:
        return escape_surrogates(get_relative_path(path, self.table.parent).as_posix())


def split_job(job: Job) -> list[Job]:
    """Return one job if the output names a file; otherwise one for each recording, in that directory or this one."""
    if job.blur_faces and not (job.overlay or job.preview):
        raise EyelineError("--blur-faces is for an overlay; add --video or --preview")
    if job.settings.count and job.selection.stills:
        raise EyelineError("--count joins tracks through a recording, which --stills has none of")
    output, overlay = job.output, job.overlay
    named_sources = [pair for source in job.sources for pair in _expand_source(source)]
    overlay_directory = overlay if overlay and (overlay.is_dir() or not overlay.suffix) else None
    if output == table_writer.STDOUT or (output is not None and output.suffix and not output.is_dir()):
        if output != table_writer.STDOUT:
            table_writer.check_table_name(output)
        jobs = [replace(job, sources=[source for source, _ in named_sources])]
    else:
        name, use_count = Counter(name.casefold() for _, name in named_sources).most_common(1)[0]
        if use_count > 1:
            raise EyelineError(
                f"{use_count} sources would share the table {name}.csv; track them apart, or into one with -o FILE"
            )
        in_batch = [source for source, _ in named_sources] != list(job.sources[:1])
        jobs = [
            replace(job, sources=[source], output=(output or Path()) / f"{name}.csv", in_batch=in_batch)
            for source, name in named_sources
        ]
    if overlay and len(named_sources) > 1 and not (overlay_directory and len(jobs) > 1):
        raise EyelineError("an overlay shows one source; give one, or directories for both -o and --video")
    if overlay_directory:
        jobs = [
            replace(part, overlay=overlay_directory / f"{name}{OVERLAY_SUFFIX}")
            for part, (_, name) in zip(jobs, named_sources, strict=True)
        ]
    elif overlay and overlay.suffix.lower() not in (".mp4", *PICTURE_SUFFIXES):
        raise EyelineError(f"{overlay}: the overlay's name must end in .mp4, or for one image in .png or .jpg")
    if job.openface and jobs[0].table.suffix.lower() != ".csv":
        raise EyelineError("OpenFace's format is CSV, so the output's name must end in .csv")
    # Each job checks its own files again, but only here are one's outputs compared with another's sources.
    source_files = [source for source, _ in named_sources if Path(source).is_file()]
    check_outputs([path for part in jobs for path in part.output_files], source_files)
    return jobs


def _expand_source(source: Path | str) -> list[tuple[Path | str, str]]:
    """Return each recording with the name for its results. Those in a directory keep their relative paths."""
    if network_stream.parse_address(source):
        return [(source, "stream")]
    path = Path(source)
    if not path.is_dir():
        return [(source, path.stem.replace(":", "-"))]
    recordings = find_recordings(path)
    if not recordings:
        return [(source, path.resolve().name)]
    return [(recording, recording.relative_to(path).with_suffix("").as_posix()) for recording in recordings]


def _describe_source(source: Path | str) -> str:
    path = Path(source)
    name = get_source_name(source)
    if network_stream.parse_address(source) or not path.exists():
        return name
    if path.is_dir():
        return f"{name}, {sum(map(is_image, path.rglob('*')))} pictures"
    return f"{name}, {path.stat().st_size} bytes"
