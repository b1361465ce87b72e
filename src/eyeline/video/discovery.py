"""The recordings in a directory, and the names by which a table tells its sources apart."""

import logging
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from eyeline.errors import EyelineError, format_names
from eyeline.utils.files import escape_surrogates
from eyeline.video import network_stream, realsense, video_file
from eyeline.video.image_file import get_natural_sort_key, is_image
from eyeline.video.image_sequence import COLOR_DIRECTORY_NAMES, DEPTH_DIRECTORY_NAMES, find_subdirectory

logger = logging.getLogger(__name__)
OVERLAY_SUFFIX = ".gaze.mp4"


def find_recordings(directory: Path) -> list[Path]:
    """Return the videos and RealSense recordings in and below `directory`, or none if it is a directory of frames.

    Whatever is left out is named in a warning.
    """
    files = list(_walk_files(directory))
    videos = [path for path in files if path.suffix.lower() in video_file.SUFFIXES or realsense.is_recording(path)]
    videos.sort(key=lambda path: (path.parent, get_natural_sort_key(path)))
    overlays = [path for path in videos if path.name.endswith(OVERLAY_SUFFIX)]
    _warn_skipped(overlays, "overlays by their names")
    videos = [path for path in videos if not path.name.endswith(OVERLAY_SUFFIX)]
    images = [path for path in files if is_image(path)]
    is_rgbd = all(find_subdirectory(directory, names) for names in (COLOR_DIRECTORY_NAMES, DEPTH_DIRECTORY_NAMES))
    if is_rgbd or sum(path.parent == directory for path in images) > len(videos):  # A video may have a thumbnail.
        _warn_skipped(videos, f"videos in a directory of {'RGB-D ' if is_rgbd else ''}frames")
        return []
    if videos:
        _warn_skipped(list(dict.fromkeys(path.parent for path in images)), "the images in a directory of videos")
    return videos


def get_source_name(source: Path | str) -> str:
    """Return a file's name, or a stream's address without its credentials. A link keeps its own name."""
    address = network_stream.parse_address(source)
    return escape_surrogates(network_stream.get_public_name(address) if address else _get_parts(source)[-1])


def create_distinct_names(sources: Sequence[Path | str]) -> list[str]:
    """Return each source's name, with as many parent directories as it takes to tell namesakes apart."""
    names = [get_source_name(source) for source in sources]
    depth = 1
    while clashing := {name for name, count in Counter(names).items() if count > 1}:
        depth += 1
        for index, source in enumerate(sources):
            if names[index] not in clashing:
                continue
            if network_stream.parse_address(source):
                names[index] += f" ({index + 1})"
            elif depth > len(_get_parts(source)):
                raise EyelineError(f"{source} is given twice")
            else:
                names[index] = escape_surrogates("/".join(_get_parts(source)[-depth:]))
    return names


def _get_parts(source: Path | str) -> tuple[str, ...]:
    return Path(os.path.normpath(Path(source).absolute())).parts


def _walk_files(directory: Path) -> Iterator[Path]:
    """Yield the files that are not hidden. Links to directories are followed, each directory once."""
    visited = set()
    for parent, directory_names, file_names in directory.walk(on_error=_warn_unreadable, follow_symlinks=True):
        is_new = parent.resolve() not in visited
        visited.add(parent.resolve())
        directory_names[:] = sorted(name for name in directory_names if is_new and not name.startswith("."))
        yield from (parent / name for name in file_names if is_new and not name.startswith("."))


def _warn_unreadable(error: OSError) -> None:
    logger.warning("%s is not searched: %s", error.filename, error.strerror)


def _warn_skipped(paths: list[Path], reason: str) -> None:
    if paths:
        logger.warning("not tracked, as %s: %s; name them as sources to track them", reason, format_names(paths))
