"""The error that Eyeline raises for what a user can put right, and its formatting."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError

MAX_LISTED_COUNT = 5
OUT_OF_MEMORY = re.compile(
    r"bad_alloc|(failed to|cannot|can't|unable to) (alloc|map segment|start new thread)|insufficient memory"
    r"|\.cpp:\d+:\s+Resource temporarily unavailable",
    re.I,
)
"""How OpenCV, OpenVINO, PyTorch, the dynamic loader and `threading` report a failed allocation."""


class EyelineError(Exception):
    """Bad input or a missing resource. The message is one line that names the cause."""


def describe(error: ValidationError) -> str:
    """Return what is wrong with a file's fields, on one line."""
    return "; ".join(
        ": ".join([*map(str, issue["loc"]), issue["msg"].removeprefix("Value error, ")]) for issue in error.errors()[:4]
    )


def format_names(names: Sequence[object]) -> str:
    """Return the first `MAX_LISTED_COUNT` names for a message, and the count of the others."""
    return _format_first_items(names, separator=", ", conjunction=" and")


def format_causes(causes: Sequence[str]) -> str:
    """Return the same as `format_names` for clauses, which may contain commas."""
    return _format_first_items(causes, separator="; ", conjunction="; and")


def _format_first_items(items: Sequence[object], *, separator: str, conjunction: str) -> str:
    listed = separator.join(map(str, items[:MAX_LISTED_COUNT]))
    return f"{listed}{conjunction} {len(items) - MAX_LISTED_COUNT} more" if items[MAX_LISTED_COUNT:] else listed


def format_error(error: BaseException) -> str:
    """Return a one-line message for any exception, without the credentials of any URL in it."""
    if isinstance(error, EyelineError):
        message = str(error)
    elif isinstance(error, MemoryError) or OUT_OF_MEMORY.search(str(error)):
        message = "out of memory; raise the memory limit, or use fewer --workers or smaller frames"
    elif isinstance(error, OSError):
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    else:
        message = f"{type(error).__name__}: {error}"
    return re.sub(r"(\w\w:/+)\S*@", r"\1", " ".join(message.splitlines()))
