"""Seconds and memory of the other commands, on a small and a large input: python benchmarks/commands.py."""

import shutil

import accuracy
import attention
import clips
from speed import EYELINE, measure

from eyeline.io.table_writer import write_table


def commands(bench):
    """Each is run once, start-up included, in an order in which one's output is the next one's input."""
    data, out, assets = bench.data, bench.work / "commands", ("--assets", bench.assets)
    shutil.rmtree(out, ignore_errors=True)
    write_table(out / "minute.csv", attention.hour_of_five(minutes=1))
    write_table(out / "hour.csv", attention.hour_of_five())
    room, people, portrait = out / "room", ("--people", out / "people"), min(data.glob("london/neutral/*.jpg"))
    marks = "--scene", room / "scene.yaml", "--looks", room / "looks.csv"
    runs = {
        "`track --stills`, one photo": ("track", portrait, "-o", out / "a.csv"),
        "`track --stills`, 60 photos": ("track", data / "london/smiling", "--stills", "-o", out / "b.csv"),
        "`eyes`, 40 RGB-D frames": ("eyes", data / "realsense", "-o", out / "c.csv"),
        "`eyes`, 300 frames of colour": ("eyes", clips.signer(bench, 300), "-o", out / "d.csv"),
        "`people add`, one photo": ("people", "add", "Ana", portrait, *people),
        "`people add`, a clip of 10 s": ("people", "add", "Ben", clips.signer(bench, 300), *people),
        "`report`, a minute of five people": ("report", out / "minute.csv", "-o", out / "a.html"),
        "`report`, an hour of five people": ("report", out / "hour.csv", "-o", out / "b.html"),
        "`simulate`, 2 people's crops": ("simulate", "-o", out / "few", *assets, "--people", 2),
        "`simulate`, 50 people's crops": ("simulate", "-o", out / "many", *assets, "--people", 50),
        "`simulate`, a meeting of 160 frames": (
            "simulate",
            "-o",
            room,
            *assets,
            "--meeting",
            "--frames",
            160,
            "--size",
            480,
            270,
        ),
        "`label`, 5 s": ("label", room, *marks, "--end", 5, "-o", out / "short"),
        "`label`, 20 s": ("label", room, *marks, "-o", out / "long"),
        "`evaluate`, those 5 s": ("evaluate", out / "short"),
        "`evaluate`, 50 people's crops": ("evaluate", out / "many"),
        "`adapt`, those 20 s, 20 steps": ("adapt", out / "long", "-o", out / "a", "--hold-out", "clips", "--steps", 20),
        "`adapt`, 50 people's crops, 60 steps": ("adapt", out / "many", "-o", out / "b", "--steps", 60),
    }
    for name, words in runs.items():
        cost = measure([EYELINE, *words], check=words[0] != "adapt")  # it fails if its model is no better
        yield name, f"{cost.whole_s:.1f} s; {cost.peak_mb:.0f} MB", ""


if __name__ == "__main__":
    accuracy.main(__doc__, {"commands": commands})
