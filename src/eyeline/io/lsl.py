"""A Lab Streaming Layer outlet: one sample for each person in each frame, stamped with the frame's arrival."""

import math
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from eyeline.errors import EyelineError
from eyeline.records import Result
from eyeline.structures.result_table import SIDES, create_rows

STREAM_NAME = "Eyeline"
STREAM_TYPE = "Gaze"


class Channel(NamedTuple):
    """The fields of XDF's gaze metadata. Where XDF defines no `type`, the name follows its style."""

    type: str
    unit: str
    eye: str = "both"


CHANNELS = {
    "frame": Channel("FrameNumber", "count"),
    "track": Channel("PersonId", "count"),
    **{f"origin_{axis}": Channel(f"Position{axis.upper()}", "meters") for axis in "xyz"},
    **{f"gaze_{axis}": Channel(f"Direction{axis.upper()}", "normalized") for axis in "xyz"},
    **{f"gaze_{angle}_deg": Channel(angle.title(), "degrees") for angle in ("yaw", "pitch", "cone")},
    **{f"{side}_eye_openness": Channel("Openness", "normalized", side) for side in SIDES},
}
"""By the table's column, which is the channel's label."""


@contextmanager
def open_outlet(source: str) -> Iterator[Callable[[Result], None]]:
    try:
        import pylsl
    except (ImportError, RuntimeError) as error:
        raise EyelineError("--lsl needs pylsl; in Eyeline's directory, run: pip install '.[lsl]'") from error
    # A recorder replaces a lost stream by any other with its source ID. Host names are not unique among cloned
    # machines, and a new run has new track numbers, so each run gets its own ID.
    source_id = f"eyeline {source} {uuid.uuid4()}"
    info = pylsl.StreamInfo(STREAM_NAME, STREAM_TYPE, len(CHANNELS), pylsl.IRREGULAR_RATE, pylsl.cf_double64, source_id)
    channels_element = info.desc().append_child("channels")
    for label, channel in CHANNELS.items():
        element = channels_element.append_child("channel")
        for key, value in {"label": label, **channel._asdict()}.items():
            element.append_child_value(key, value)
    outlet = pylsl.StreamOutlet(info)

    def push_result(result: Result) -> None:
        arrived_s = pylsl.local_clock() - (time.monotonic() - (result.frame.arrived_s or time.monotonic()))
        for row in create_rows(result):
            outlet.push_sample([math.nan if row[name] is None else row[name] for name in CHANNELS], arrived_s)

    yield push_result
