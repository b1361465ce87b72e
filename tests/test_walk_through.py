"""The commands of docs/adapting.md, as they stand there."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import PIL.Image
from metrics import read_csv, vector

from eyeline.geometry.directions import angle_deg


def error_deg(table, truth, direction="gaze"):
    errors = []
    for row in read_csv(Path(table)):
        person = min(truth[row["frame"]], key=lambda each: angle_deg(vector(each, "left_eye"), vector(row, "origin")))
        errors.append(angle_deg(vector(row, direction), vector(person, direction)))
    return np.mean(errors)


def test_the_walk_through_lowers_the_error_in_a_new_room(assets_folder, examples, tmp_path, monkeypatch):
    manual = (examples.parent / "docs/adapting.md").read_text(encoding="utf-8")
    commands = re.search(r"## A walk-through.*?```sh\n(.*?)```", manual, re.S)[1].replace("\\\n", "").splitlines()
    monkeypatch.chdir(tmp_path)
    Path("assets").symlink_to(assets_folder)
    for command in commands:
        program, *words = shlex.split(command, comments=True)
        assert program == "eyeline"
        subprocess.run([sys.executable, "-m", program, *words], check=True)
    truth = {}
    for row in read_csv(Path("room/labels.csv")):
        truth.setdefault(row["frame"], []).append(row)
    assert max(int(row["frame"]) for row in read_csv(Path("labels/labels.csv"))) < int(
        read_csv(Path("after.csv"))[0]["frame"]
    )
    before, after = error_deg("before.csv", truth), error_deg("after.csv", truth)
    print(f"{before:.1f} degrees before, {after:.1f} after")
    assert after < before
    assert error_deg("after.csv", truth, "facing") < error_deg("before.csv", truth, "facing") + 2  # it had no labels
    assert any(row["target"] for row in read_csv(Path("after.csv")))
    assert PIL.Image.open("scene.png").height == 720
