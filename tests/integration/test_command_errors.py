"""The installed command works, or fails with one line."""

import os
import resource
from importlib.metadata import version
from pathlib import Path

import pytest
from footage import command, invoke_cli
from metrics import read_csv
from samples import write_conversation

from eyeline import EyelineError


def test_version_option_prints_the_package_version():
    assert invoke_cli("--version") == f"eyeline {version('eyeline')}\n"


@pytest.mark.parametrize("encoding", ["ascii", "cp1252"])
def test_non_latin_name_survives_a_narrow_console(encoding):
    write_conversation(Path("a.csv"), "李明")
    environment = os.environ | {
        "PYTHONIOENCODING": encoding,
        "LC_ALL": "C",
        "PYTHONUTF8": "0",
        "PYTHONCOERCECLOCALE": "0",
    }

    run = command("looks", "a.csv", "--dwell", "dwell.csv", env=environment)

    assert (run.returncode, run.stderr) == (0, "") and r"\u674e\u660e" in run.stdout
    assert "李明" in Path("dwell.csv").read_text(encoding="utf-8")


def test_memory_cap_gives_one_line(short_video):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_DATA, (450 * 10**6,) * 2)

    run = command("track", short_video, preexec_fn=limit_memory)

    assert run.returncode == 1 and "out of memory" in run.stderr.splitlines()[-1] and "Traceback" not in run.stderr


def merge_with_offsets(first_offset_s, second_offset_s):
    pose = "position: [0, 0, 1], looks_at: [0, 1, 1], time_offset:"
    tables = [write_conversation(Path(name)) for name in ("a.csv", "b.csv")]
    Path("cameras.yaml").write_text(f"cameras: {{a: {{{pose} {first_offset_s}}}, b: {{{pose} {second_offset_s}}}}}")
    invoke_cli("merge", *tables, "--scene", "cameras.yaml", "-o", "room.csv")


def test_merge_and_report_take_epoch_time_offsets():
    merge_with_offsets(1_700_000_000, 1_700_000_001)
    invoke_cli("report", "room.csv", "-o", "room.html")

    times_s = [float(row["time_s"]) - 1_700_000_000 for row in read_csv(Path("room.csv"))]
    assert (min(times_s), max(times_s)) == pytest.approx((0, 6.9), abs=1e-3)


def test_merge_refuses_time_offsets_with_different_origins():
    with pytest.raises(EyelineError, match="each time_offset must refer to the same origin"):
        merge_with_offsets(0, 1_700_000_000)
