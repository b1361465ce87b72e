"""The manual's examples run, its other commands parse, and its links and references lead somewhere."""

import re
import shlex
import shutil
from pathlib import Path

import PIL.Image
import pytest
import typer
from footage import ROOM, encode, room_pictures

import eyeline
from eyeline.cli import app

ROOT = ROOM.parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RUN_HERE = ("README", "tracking", "python", "running", "scenes", "looks", "people")
"""The rest need devices, data sets or minutes of rendering. `test_walk_through` runs those of adapting.md."""
OUT_OF_REACH = re.compile(r" 0\b|--scheduler|calibrate|rgbd-folder|eyeline merge|--table")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.S)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line.partition(" | ")[0], comments=True)[1:] for line in lines if line.startswith("eyeline ")]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_commands_parse_and_links_lead_somewhere(page):
    for words in commands(page):
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command, words = command.commands[words[0]], words[1:]
        command.make_context("eyeline", words)
    text = page.read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
    for file, name in re.findall(r"`([\w/]+\.py):(\w+)`", text):
        source = (ROOT / file if file.startswith("benchmarks") else ROOT / "src/eyeline" / file).read_text(
            encoding="utf-8"
        )
        assert re.search(rf"^(def |class )?{name}\b", source, re.M)


@pytest.mark.parametrize("page", [page for page in PAGES if page.stem in RUN_HERE], ids=lambda page: page.stem)
def test_the_examples_run(page, real, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("EYELINE_PEOPLE", "people")
    for folder in ("photos", "study/day1"):
        Path(folder).mkdir(parents=True)
    shutil.copy(encode(Path("meeting.mp4"), room_pictures()[:4]), "study/day1/a.mp4")
    PIL.Image.fromarray(room_pictures()[0]).save("photos/1.jpg")
    for name in ("ana", "ana-1", "ana-2"):
        shutil.copy(min(real.glob("london/neutral/*.jpg")), f"{name}.jpg")
    Path("scene.yaml").write_text(blocks(ROOT / "docs/scenes.md", "yaml")[0], encoding="utf-8")
    Path("robot.csv").write_text("time_s,x,y,z\n0,0,0,2\n9,1,0,2\n")
    Path("my-coding.csv").write_text("0, 0.2, track 1, toy\n")
    if page.stem == "looks":
        app(["track", "meeting.mp4", "--scene", "scene.yaml"], standalone_mode=False)
    for words in commands(page):
        if not OUT_OF_REACH.search(" ".join(["eyeline", *words])):
            assert not app(words, standalone_mode=False)
    names = {
        "eyeline": eyeline,
        "rgb": room_pictures()[0][:, :480].repeat(4, 0).repeat(4, 1)[::3, ::3].copy(),
        "t": 0.0,
    }
    for block in blocks(page, "python"):
        exec(block, names)
