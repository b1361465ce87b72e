"""Output checks, locks and atomic writes. Every command reserves its outputs here before it writes."""

import hashlib
import os
import secrets
import stat
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from eyeline.errors import EyelineError

IMAGE_SUFFIXES = frozenset(
    (".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".avif", ".pgm", ".ppm", ".heic", ".heif")
)
PRIVATE_MODE = 0o600
SAMPLE_BYTES = 1 << 18
MAX_NAME_SUFFIX_LENGTH = 56
"""Characters of a file name that a derived name keeps. At 4 bytes each, the result stays below 255 bytes."""
REPLACE_RETRY_DELAYS_S = (0.05, 0.2, 0.5)
"""Windows cannot replace an open file, and a virus scanner holds a new file for a moment."""


def compute_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def compute_sample_sha256(path: Path) -> str:
    """Hash a file's size and first `SAMPLE_BYTES`, which identifies hours of video without reading all of it."""
    with path.open("rb") as file:
        return hashlib.sha256(b"%d " % path.stat().st_size + file.read(SAMPLE_BYTES)).hexdigest()


def check_file_size(path: Path, max_mb: int) -> None:
    if path.stat().st_size > max_mb * 10**6:
        raise EyelineError(f"{path} is over {max_mb} MB, which is too large to be what it was given as")


def escape_surrogates(name: str) -> str:
    """Return a file name with the bytes that are not UTF-8 escaped, so that a table can hold it."""
    return name.encode(errors="backslashreplace").decode()


def get_relative_path(path: Path, directory: Path) -> Path:
    """Return `path` relative to `directory`, or absolute if they are on different Windows drives."""
    try:
        return Path(os.path.relpath(path.parent.resolve() / path.name, directory.resolve()))
    except ValueError:
        return path.absolute()


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | str | None] = ()) -> None:
    """Check that no output is another output or an input, whatever link or spelling names it.

    Args:
        outputs: Files to be written. None is ignored.
        inputs: Files that are read. A directory stands for every existing file below it.

    Raises:
        EyelineError: Two paths collide, or an output exists and is not a regular file.
    """
    input_ids = {_identify_file(Path(path)) for path in inputs if path}
    output_by_id: dict[object, Path] = {}
    for path in filter(None, outputs):
        file_id = _identify_file(path.resolve())  # `missing/../a.csv` has no status, and yet names `a.csv`.
        if file_id in input_ids or (path.exists() and not input_ids.isdisjoint(_identify_parents(path))):
            raise EyelineError(f"{path} is an input, and would be overwritten")
        if file_id in output_by_id:
            raise EyelineError(f"{output_by_id[file_id]} and {path} are the same file; give each output its own name")
        if path.exists() and not path.is_file():
            raise EyelineError(f"{path} is a directory or a device, where a file is to be written")
        output_by_id[file_id] = path
    for path in output_by_id.values():
        if not output_by_id.keys().isdisjoint(_identify_parents(path)):
            raise EyelineError(f"{path} lies inside another output, which is a file")


@contextmanager
def reserve_outputs(
    outputs: Iterable[Path | None],
    inputs: Iterable[Path | str | None] = (),
    *,
    overwrite: bool = False,
    replaceable: Collection[Path] = (),
    advice: str = "give another name, or --overwrite",
) -> Iterator[None]:
    """Check the outputs as `check_outputs` does, and lock each against other processes until the block ends.

    Args:
        outputs: Files to be written. None is ignored.
        inputs: Files that are read.
        overwrite: Whether any existing output may be replaced.
        replaceable: Outputs that may be replaced without `overwrite`, such as those of a run that is resumed.
        advice: What the error message suggests if an output exists.

    Raises:
        EyelineError: An output collides, exists, is locked or cannot be written. No file has been changed.
    """
    paths = [path for path in outputs if path]
    check_outputs(paths, inputs)
    with ExitStack() as stack:
        for path in paths:
            stack.enter_context(lock_file(path))
        for path in filter(Path.exists, paths):
            if not (overwrite or path in replaceable):
                raise EyelineError(f"{path} exists already; {advice}")
            try:
                path.open("r+b").close()
            except PermissionError as error:
                raise _create_permission_error(path) from error
        yield


@contextmanager
def reserve_directory(directory: Path) -> Iterator[None]:
    """Lock an output directory, which must be missing or empty."""
    with lock_file(directory):
        if directory.exists() and (directory.is_file() or any(directory.iterdir())):
            raise EyelineError(f"{directory} is not empty; give a new directory")
        yield


@contextmanager
def lock_file(path: Path, *, timeout_s: float = 0) -> Iterator[None]:
    """Hold an exclusive lock for `path`, which the operating system releases however the process ends.

    Missing parent directories are created, and removed afterwards if they are still empty.
    """
    from filelock import FileLock, Timeout  # It imports asyncio, which `--help` does not need.

    real_path = path.resolve()
    lock_path = derive_path(real_path, "eyeline-lock")
    with ExitStack() as stack:
        try:
            for directory in reversed([parent for parent in real_path.parents if not parent.exists()]):
                directory.mkdir(exist_ok=True)
                stack.callback(remove_empty_directory, directory)
            stack.enter_context(FileLock(lock_path, timeout=timeout_s))
            while not lock_path.exists():  # The previous holder unlinked the file that was just locked.
                stack.enter_context(FileLock(lock_path, timeout=timeout_s))
        except Timeout:
            raise EyelineError(f"{path} is being written by another run") from None
        except OSError as error:
            raise EyelineError(f"{path} cannot be written: {error.strerror}") from error
        try:
            yield
        finally:
            with suppress(OSError):
                lock_path.unlink()


def derive_path(path: Path, tag: str) -> Path:
    """Return the path of a hidden helper file beside `path`, with the same suffix."""
    name = path.name
    if len(name) > MAX_NAME_SUFFIX_LENGTH:
        name = hashlib.sha256(os.fsencode(name)).hexdigest()[:8] + name[-MAX_NAME_SUFFIX_LENGTH:]
    return path.with_name(f".{tag}.{name}")


def remove_empty_directory(directory: Path) -> None:
    """Remove `directory`, unless it holds any file."""
    with suppress(OSError):
        directory.rmdir()


def get_file_mode(path: Path) -> int | None:
    """Return the permission bits, or None if the file does not exist."""
    return stat.S_IMODE(path.stat().st_mode) if path.exists() else None


def create_file(path: Path, mode: int | None) -> None:
    """Create `path` if it is missing, and set `mode` before anything is written. None leaves it to the umask."""
    path.touch(0o666 if mode is None else PRIVATE_MODE)
    if mode is not None:
        with suppress(PermissionError):  # FAT and some network file systems have no modes.
            path.chmod(mode)


@contextmanager
def open_appender(path: Path, *, truncate: bool) -> Iterator[Callable[[bytes], None]]:
    """Yield a function that appends bytes without buffering, and either completely or not at all."""
    with path.open("wb" if truncate else "ab", buffering=0) as file:

        def append_bytes(content: bytes) -> None:
            remaining = memoryview(content)
            previous_size = file.tell()
            try:
                while remaining:
                    remaining = remaining[file.write(remaining) :]
            except OSError as error:
                file.truncate(previous_size)
                raise OSError(error.errno, error.strerror, str(path)) from error

        yield append_bytes


@contextmanager
def write_atomically(path: Path, *, mode: int | None = None) -> Iterator[Path]:
    """Yield a temporary path that replaces `path` if the block succeeds.

    A symbolic link is followed. An existing file keeps its group, and its mode unless `mode` is given.
    """
    real_path = path.resolve()
    real_path.parent.mkdir(parents=True, exist_ok=True)
    temporary = derive_path(real_path, f"eyeline-{secrets.token_hex(4)}")
    mode = get_file_mode(real_path) if mode is None else mode
    try:
        create_file(temporary, None if mode is None else PRIVATE_MODE)
        yield temporary
        with temporary.open("r+b") as file:
            os.fsync(file.fileno())
        if hasattr(os, "chown") and real_path.exists():
            with suppress(OSError):  # The user may not be a member of that group.
                os.chown(temporary, -1, real_path.stat().st_gid)
        create_file(temporary, mode)
        _replace_file(temporary, real_path)
    finally:
        temporary.unlink(missing_ok=True)


def _replace_file(source: Path, destination: Path) -> None:
    for delay_s in (0, *REPLACE_RETRY_DELAYS_S):
        time.sleep(delay_s)
        with suppress(PermissionError):
            source.replace(destination)
            return
    raise _create_permission_error(destination)


def _create_permission_error(path: Path) -> EyelineError:
    return EyelineError(f"{path} cannot be replaced: it is read-only, or open in another program such as Excel")


def _identify_file(path: Path) -> object:
    """Return a key that is equal for all names of a file. Letter case is ignored for one that does not exist yet."""
    with suppress(OSError):
        if (status := path.stat()).st_ino:
            return status.st_dev, status.st_ino
    return os.path.realpath(path).casefold()


def _identify_parents(path: Path) -> Iterator[object]:
    return map(_identify_file, path.resolve().parents)
