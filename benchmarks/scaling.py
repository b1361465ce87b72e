"""Time and memory of `merge`, `looks` and `report` on ten times the rows and tracks: python benchmarks/scaling.py."""

import time
from dataclasses import replace

import accuracy
import attention
import numpy as np
from speed import EYELINE, medians

import eyeline
from eyeline.io.table_writer import write_table
from eyeline.workflows.merge import merge_tables
from eyeline.workflows.report import save_report

FRAMES_PER_TRACK = 36
MINUTES_BY_TRACK_COUNT = {250: 1, 2500: 10}
SCENE = """cameras:
  a: {position: [0, 0, 1], looks_at: [0, 1, 1]}
  b: {position: [0.02, 0, 1], looks_at: [0, 1, 1]}
"""


def write_inputs(directory, minutes):
    """Write two cameras' tables of five generated people, whose tracks are each `FRAMES_PER_TRACK` frames long."""
    rows = attention.hour_of_five(minutes)
    rows = replace(rows, track=rows.track + 5 * (rows.frame // FRAMES_PER_TRACK))
    for name in "ab":
        write_table(directory / f"{name}.csv", rows)
    (directory / "scene.yaml").write_text(SCENE)


def list_operations(directory):
    """Return each operation's command arguments and API call."""
    first, second, scene = (directory / name for name in ("a.csv", "b.csv", "scene.yaml"))
    merged, episodes, page = (directory / name for name in ("room.csv", "looks.csv", "report.html"))
    return {
        "merge": (
            [first, second, "--scene", scene, "-o", merged],
            lambda: merge_tables([first, second], scene, merged, overwrite=True),
        ),
        "looks": ([first, "-o", episodes], lambda: eyeline.looks(first).save(episodes)),
        "report": ([first, "-o", page], lambda: save_report(eyeline.looks(first), page, overwrite=True)),
    }


def measure_call_s(function):
    start_s = time.perf_counter()
    function()
    return time.perf_counter() - start_s


def measure_scaling(bench):
    operations = []
    for track_count, minutes in MINUTES_BY_TRACK_COUNT.items():
        write_inputs(directory := bench.work / f"scaling-{track_count}", minutes)
        operations.append(list_operations(directory))
    for name in operations[0]:
        small, large = medians(*([EYELINE, name, *by_name[name][0], "--overwrite"] for by_name in operations))
        times = f"{small.whole_s:.1f} s to {large.whole_s:.1f} s, {large.whole_s / small.whole_s:.1f} times"
        yield f"`{name}`, command", f"{times}; {small.peak_mb:.0f} to {large.peak_mb:.0f} MB", "12 times"
        rounds = [[measure_call_s(by_name[name][1]) for by_name in operations] for _ in range(5)]
        small_s, large_s = np.median(rounds, axis=0)
        yield (
            f"`{name}`, without start-up",
            f"{small_s:.2f} s to {large_s:.2f} s, {large_s / small_s:.1f} times",
            "12 times",
        )


if __name__ == "__main__":
    accuracy.main(__doc__, {"scaling": measure_scaling})
