"""Who is looking where: 3D eye position and gaze for everyone in a video."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eyeline.errors import EyelineError
    from eyeline.geometry.camera import Camera
    from eyeline.pipeline import Tracker
    from eyeline.records import Eye, Frame, Person, Result
    from eyeline.workflows.analyze import looks
    from eyeline.workflows.enroll import enrol
    from eyeline.workflows.evaluating import evaluate
    from eyeline.workflows.track import track

__all__ = [
    "Camera",
    "Eye",
    "EyelineError",
    "Frame",
    "Person",
    "Result",
    "Tracker",
    "enrol",
    "evaluate",
    "looks",
    "track",
]

_HOMES = {
    "Camera": "geometry.camera",
    "EyelineError": "errors",
    "Tracker": "pipeline",
    "enrol": "workflows.enroll",
    "evaluate": "workflows.evaluating",
    "looks": "workflows.analyze",
    "track": "workflows.track",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `eyeline --help` does not wait for OpenVINO."""
    if name not in __all__:
        raise AttributeError(f"module 'eyeline' has no attribute {name!r}")
    return getattr(import_module(f"eyeline.{_HOMES.get(name, 'records')}"), name)
