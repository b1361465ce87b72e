"""Hits, episodes, merging and calibration, end to end. Each function yields names, figures and targets."""

import tempfile
import time
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import PIL.Image
import yaml
from kiosk import measured_depth
from metrics import read_csv, vector
from studio import SEED, Script

import eyeline
from eyeline.attention import shapes
from eyeline.attention.scene import Layout
from eyeline.cli import app
from eyeline.geometry.directions import angle_deg, normalise
from eyeline.io.looks_file import read_looks
from eyeline.io.model_directory import DEFAULT_MODEL
from eyeline.io.table_writer import write_table
from eyeline.simulation import meeting as meetings
from eyeline.simulation.renderer import Viewpoint
from eyeline.simulation.rotations import Wobble, bearing
from eyeline.simulation.scenes import film
from eyeline.structures.annotations import LookAnnotation
from eyeline.structures.result_table import ResultTable
from eyeline.workflows.calibrate import Calibration
from eyeline.workflows.recording_loader import open_recording

MEETING_FRAMES, SECOND_FRAMES = 280, 120
SECOND_VIEW = Viewpoint.looking(np.array([1.9, 1.6, 1.3]), np.array([-0.1, 1.05, -0.3]))
"""Over a shoulder: the back of one head overlaps two faces."""
SCREEN = "targets: {screen: {type: screen, size: 53 x 30 cm, resolution: 1920 x 1080, camera_offset: [0, 0.01]}}"
SCREEN_USERS, DOT_FPS, DOT_FRAMES = 4, 5, 5
HEAD_PLACES_M = ((-0.08, 0.17, 0.58), (0.08, 0.12, 0.63), (0.0, 0.14, 0.60))
"""To the side of, below and before the camera. The last is scored."""


def run(*words):
    app([*map(str, words)], standalone_mode=False)


def filmed_meeting(bench, name, view, frames, number=0):
    """Return the folder of a meeting, with a stereo camera's noise in its depth."""
    folder = bench.work / f"meeting{number}" / name
    if not (folder / "scene.yaml").exists():
        rng = np.random.default_rng([SEED + 3, number])
        meeting = meetings.arrange(bench.studio.assets, rng, MEETING_FRAMES / meetings.FPS)
        list(film(replace(meeting.stage, viewpoint=view), bench.studio.assets, rng, folder, SEED, frames, (1280, 720)))
        for path in sorted((folder / "depth").iterdir()):
            depth = measured_depth(np.array(PIL.Image.open(path), np.float32) / 1000, rng, (640, 360))
            PIL.Image.fromarray((1000 * depth).round().astype(np.uint16)).save(path, compress_level=1)
        meetings.write_truth(meeting, folder)
    return folder


def tracked(bench, folder, source, name):
    table = bench.work / f"{name}.csv"
    model = ["--model", bench.model] if bench.model else []
    run("track", source, "-o", table, "--camera", folder / "intrinsics.json", "--no-names", "--overwrite", *model)
    return table


def seats(rows):
    """Name each track after its seat. One that is a metre from any is nobody. The rows are in the room's frame."""
    places = {track: np.median(rows.origin[rows.track == track], axis=0)[::2] for track in set(rows.track.tolist())}
    away_m = {track: np.linalg.norm(meetings.SEATS - at, axis=1) for track, at in places.items()}
    return {track: f"track {each.argmin() + 1}" if each.min() < 1 else "nobody" for track, each in away_m.items()}


def in_room(rows, view):
    return replace(rows, origin=rows.origin @ view.rotation + view.position, gaze=rows.gaze @ view.rotation)


def right_share(analysis, looks, frames):
    """Every person in every frame counts, with a row or without."""
    rows, people = analysis.rows, analysis.cast.people
    said = dict(
        zip(zip(map(people.get, rows.track), rows.frame, strict=True), analysis.cast.targets(rows), strict=True)
    )
    pairs = [
        (said.get((look.person, frame), ""), look.target)
        for look in looks
        for frame in range(frames)
        if look.start_s <= frame / meetings.FPS < look.end_s
    ]
    return np.mean([ours == truth for ours, truth in pairs]), np.mean([not ours for ours, _ in pairs])


def mutual_f1(episodes, looks):
    """An episode is found if one of the same pair overlaps it by at least half of their union."""
    spans = []
    for one, other in ((a, b) for a in looks for b in looks if (a.target, b.target) == (b.person, a.person)):
        start_s, end_s, pair = max(one.start_s, other.start_s), min(one.end_s, other.end_s), {one.person, other.person}
        if one.person < other.person and end_s > start_s:
            joined = next((s for s in spans if s[0] == pair and start_s <= s[2] + 1e-6 and end_s >= s[1]), None)
            spans += [] if joined else [[pair, start_s, end_s]]
            if joined:
                joined[1:] = min(joined[1], start_s), max(joined[2], end_s)
    spans = [span for span in spans if span[2] - span[1] >= 0.15]
    ours = [({each.person, each.other}, each.start_s, each.end_s) for each in episodes if each.kind == "mutual gaze"]
    found = sum(
        any(pair == who and min(b, d) - max(a, c) >= 0.5 * (max(b, d) - min(a, c)) for who, c, d in ours)
        for pair, a, b in spans
    )
    return 2 * found / (len(spans) + len(ours)), len(spans)


def meeting(bench, number=0):
    folder = filmed_meeting(bench, "front", meetings.VIEW, MEETING_FRAMES, number)
    looks, things = read_looks(folder / "looks.csv"), {"toy": meetings.TOY, **meetings.BOARDS}
    eyes = np.array([(x, 1.2, z) for x, z in meetings.SEATS])[:, None]
    bearings = np.array([*things.values()]) - eyes
    yield "least angle between two targets", f"{angle_deg(bearings, bearings[:, [1, 2, 0]]).min():.0f}°", "at least 30°"
    for name, source, least in (("with depth", folder, 90), ("without", folder / "scene.mp4", 80)):
        table = tracked(bench, folder, source, f"meeting{number} {name}")
        names = seats(in_room(open_recording(table).rows, meetings.VIEW))
        analysis = eyeline.looks(table, folder / "scene.yaml", names=names)
        right, empty = right_share(analysis, looks, MEETING_FRAMES)
        yield f"{name}: frames with the right target; with none", f"{right:.1%}; {empty:.1%}", f"at least {least}%"
        yield f"{name}: F1 of mutual gaze", "{:.2f} ({} episodes)".format(*mutual_f1(analysis.episodes, looks)), "0.85"
        shares = [
            sum(each.dwell_s for each in analysis.dwell if each.target == thing)
            / sum(look.end_s - look.start_s for look in looks if look.target == thing)
            for thing in things
        ]
        yield f"{name}: dwell on {', '.join(things)}", ", ".join(f"{share - 1:+.0%}" for share in shares), "within 10%"
        yield f"{name}: Cohen's kappa", f"{analysis.against(folder / 'looks.csv')[''].kappa:.2f}", ""


def two_cameras(bench):
    views, scene = {"front": meetings.VIEW, "side": SECOND_VIEW}, bench.work / "two.yaml"
    front = filmed_meeting(bench, "front", meetings.VIEW, MEETING_FRAMES)
    folders = {"front": front, "side": filmed_meeting(bench, "side", SECOND_VIEW, SECOND_FRAMES)}
    scene.write_text(yaml.safe_dump(meetings.scene_file(views)))
    tables = {name: tracked(bench, folder, folder / "scene.mp4", name) for name, folder in folders.items()}
    run("merge", *tables.values(), "--scene", scene, "-o", bench.work / "both.csv", "--overwrite")
    truth = {(f"track {row['person']}", int(row["frame"])): row for row in read_csv(front / "labels.csv")}
    for name, table in (tables | {"both": bench.work / "both.csv"}).items():
        rows = open_recording(table).rows
        rows = (in_room(rows, views[name]) if name in views else rows)[rows.frame < SECOND_FRAMES]
        names = seats(rows)
        rows = rows[[names[track] != "nobody" for track in rows.track]]
        true = [truth[names[track], frame] for track, frame in zip(rows.track, rows.frame, strict=True)]
        gazes, left, right = (np.array([vector(row, key) for row in true]) for key in ("gaze", "left_eye", "right_eye"))
        errors = angle_deg(rows.gaze, gazes @ meetings.VIEW.rotation)
        off_m = np.linalg.norm(meetings.VIEW.see(rows.origin) - (left + right) / 2, axis=1)
        analysis = eyeline.looks(table, scene, names=names)
        share = right_share(analysis, read_looks(front / "looks.csv"), SECOND_FRAMES)[0]
        figures = (
            f"{errors.mean():.1f}°; {np.mean(errors <= rows.cone_deg):.0%}; {100 * off_m.mean():.0f} cm; {share:.1%}"
        )
        yield (
            f"{name}, {len(names)} tracks: gaze error; inside the cone; position error; right target",
            figures,
            "",
        )


def write_four_cameras(folder, work, model=None, end_s=100):
    """Track the four real cameras, and return their tables and their scene."""
    cameras = {}
    for node in ElementTree.parse(folder / "Calib.qca.txt").iter("camera"):
        name, pose, lens = node.get("serial"), node.find("transform"), node.find("intrinsic")
        rotation = np.diag([1, -1, -1]) @ [[float(pose.get(f"r{i}{j}")) for j in "123"] for i in "123"]
        cameras[name] = {"position": [f"{pose.get(axis)} mm" for axis in "xyz"], "rotation": rotation.tolist()}
        numbers = (
            float(lens.get(key)) / 64 for key in ("focalLengthU", "focalLengthV", "centerPointU", "centerPointV")
        )
        (work / f"{name}.txt").write_text(" ".join(map(str, numbers)))
        options = (
            "--camera",
            work / f"{name}.txt",
            "--end",
            end_s,
            "--overwrite",
            *(["--model", model] if model else []),
        )
        run("track", folder / f"{name}.mp4", "-o", work / f"{name}.csv", "--no-names", *options)
    (work / "four.yaml").write_text(yaml.safe_dump({"cameras": cameras}))
    return [work / f"{name}.csv" for name in cameras], work / "four.yaml"


def four_merged(bench):
    tables, scene = write_four_cameras(bench.data / "four-cameras", bench.work, bench.model)
    run("merge", *tables, "--scene", scene, "-o", bench.work / "four.csv", "--overwrite")
    rows, apart_m = open_recording(bench.work / "four.csv").rows, []
    main = min(
        set(rows.track),
        key=lambda track: np.linalg.norm(np.median(rows.origin[rows.track == track], axis=0)[:2] - (-0.8, 0)),
    )
    main = rows[rows.track == main]
    for table, station in zip(tables, Layout(scene).stations.values(), strict=True):
        own = open_recording(table).rows
        seen = (main.origin - station.position) @ station.rotation.T
        for frame, place in zip(main.frame, seen, strict=True):
            rays = normalise(own.origin[own.frame == frame])
            apart_m.append(np.linalg.norm(np.cross(rays, place), axis=1).min(initial=9))
    tracks = sum(len(set(open_recording(table).rows.track)) for table in tables)
    yield (
        "tracks before and after; the subject's share of the frames",
        f"{tracks}, {len(set(rows.track))}; {len(main) / len(set(rows.frame)):.0%}",
        "",
    )
    yield "the subject's merged eyes, from each camera's ray: median", f"{100 * np.median(apart_m):.1f} cm", ""


class AtDots(Script):
    """Looks at each dot with a personal bias, as an eye's visual axis differs from its optical one."""

    def __init__(self, rng, places, bias_deg):
        super().__init__()
        self._places, self._bias_deg, self._wobble = places, bias_deg, Wobble(rng, 3, 0.2)
        self._share = rng.uniform(0.1, 0.4)

    def _towards(self, posture, eyes):
        return self._places[min(int(posture.time_s * DOT_FPS + 0.5) // DOT_FRAMES, len(self._places) - 1)] - eyes

    def head_deg(self, posture, eyes):
        return np.append(self._share * bearing(self._towards(posture, eyes)), 0) + 2 * self._wobble(posture.time_s)

    def gaze(self, posture, eyes):
        towards = self._towards(posture, eyes)
        return np.append(bearing(towards) + self._bias_deg, np.linalg.norm(towards))


def sittings(bench, number, screen):
    """Return frames and looks for three head positions. The true screen lies a little off the scene's."""
    rng, camera = np.random.default_rng([SEED + 4, number]), eyeline.Camera.from_fov(70, 1280, 720)
    actor, bias_deg = bench.studio.sitter(rng, Script(), rng.uniform(20, 65)), rng.normal(0, 2.5, 2)
    centre, eyes = np.add(screen.centre, rng.normal(0, 0.01, 3)), actor.at(0).pupils.mean(axis=0)
    grid = np.array([(u, v) for u in (115, 960, 1805) for v in (86, 540, 994)], float)
    spots = np.vstack([rng.permutation(grid), rng.permutation(grid), rng.uniform((100, 80), (1820, 1000), (9, 2))])
    times_s = np.arange(len(spots) * DOT_FRAMES) / DOT_FPS
    views = [Viewpoint.looking(at := eyes + place, at - (0, 0, 1)) for place in np.repeat(HEAD_PLACES_M, 9, axis=0)]
    places = [
        (centre + shapes.from_spot(screen, spot)) @ v.rotation + v.position
        for spot, v in zip(spots, views, strict=True)
    ]
    actor.attention = AtDots(rng, places, bias_deg)
    frames, _ = bench.studio.film(actor, times_s, camera, [view for view in views for _ in range(DOT_FRAMES)], rng)
    dot_s = DOT_FRAMES / DOT_FPS
    return frames, [
        LookAnnotation("", n * dot_s, (n + 1) * dot_s, "user", "screen", tuple(spot)) for n, spot in enumerate(spots)
    ]


def screen(bench):
    (scene := bench.work / "screen.yaml").write_text(SCREEN)
    placed, misses_cm = Layout(scene).seen_by([""], None), []
    for number in range(SCREEN_USERS):
        frames, looks = sittings(bench, number, placed.targets[0])
        learnt, scored = frames[: 18 * DOT_FRAMES], frames[18 * DOT_FRAMES :]
        with tempfile.TemporaryDirectory() as scratch:
            people = Path(scratch, "people")
            for frame in learnt[::20]:
                PIL.Image.fromarray(frame.rgb).save(Path(scratch, f"{frame.index}.jpg"))
            eyeline.enrol("user", scratch, people=people)

            def miss_cm(people=people, scored=scored, looks=looks):
                results = eyeline.Tracker(model=bench.model, people=people, scene=scene).run(scored)
                hits = [(r.people[0].target_uv, looks[r.frame.index // DOT_FRAMES].spot) for r in results if r.people]
                off = [np.linalg.norm(uv - spot) * 53 / 1920 for uv, spot in hits if uv is not None]
                return np.mean(off), len(off) / len(scored)

            before = miss_cm()
            calibration = Calibration("user", people, bench.model or DEFAULT_MODEL, None)
            fit = calibration.recorded(bench.tracker().run(learnt), placed, looks[:18])
            misses_cm.append((*before, *miss_cm(), 100 * fit.after_m))
    before, hit_before, after, hit, reported = np.array(misses_cm).T
    each = ", ".join(f"{value:.1f}" for value in after)
    yield "before: miss; frames that hit the screen", f"{before.mean():.1f} cm; {hit_before.mean():.0%}", ""
    yield "calibrated, at a third head position", f"{after.mean():.1f} cm ({each}); {hit.mean():.0%}", "at most 3 cm"
    yield "what `calibrate` reported", f"{reported.mean():.1f} cm", ""


def hour_of_five(minutes=60, fps=30):
    """Return made-up rows of five people round a table, who look at each other and about, anew every 1.5 s."""
    rng, frames = np.random.default_rng(0), minutes * 60 * fps
    places = np.array([(-1, 0, 2), (-0.6, 0, 2.8), (0, 0, 3.1), (0.6, 0, 2.8), (1, 0, 2), (0, 0.4, 2), (0, 0, 0)])
    frame, seat = np.divmod(np.arange(5 * frames), 5)
    aims = places[rng.integers(7, size=(frames // 45 + 1, 5))[frame // 45, seat]] - places[seat] + 1e-3
    gazes, origins = (
        normalise(normalise(aims) + rng.normal(0, 0.07, aims.shape)),
        places[seat] + rng.normal(0, 0.02, aims.shape),
    )
    columns = {"frame": frame, "time_s": frame / fps, "track": seat + 1, "source": ["hour.mp4"] * len(frame)}
    columns |= {"gaze_cone_deg": rng.uniform(8, 25, len(frame)), "range_sigma_m": np.full(len(frame), 0.2)}
    vectors = {
        "gaze": gazes,
        "facing": gazes,
        "origin": origins,
        "left_hand": origins + 0.3,
        "right_hand": origins + 0.35,
    }
    columns |= {f"{name}_{axis}": each[:, at] for name, each in vectors.items() for at, axis in enumerate("xyz")}
    columns |= {name: rng.random(len(frame)) for name in ("box_left", "box_top", "box_right", "box_bottom")}
    columns |= {f"{side}_eye_openness": rng.uniform(0.25, 1, len(frame)) for side in ("left", "right")}
    return ResultTable.from_columns(
        columns | {"cue": ["head"] * len(frame), "range_from": ["face"] * len(frame)}, len(frame)
    )


def long_report(bench):
    scene, page = bench.work / "hour.yaml", bench.work / "hour.html"
    scene.write_text(SCREEN[:-1] + ", toy: {type: box, position: [0, 0.4, 2], size: [0.2, 0.2, 0.2]}}")
    for ending in ("csv", "parquet"):
        if not (table := bench.work / f"hour.{ending}").exists():
            write_table(table, hour_of_five())
        start_s = time.perf_counter()
        run("report", table, "-o", page, "--scene", scene, "--overwrite")
        figures = f"{time.perf_counter() - start_s:.1f} s; {page.stat().st_size / 1e6:.1f} MB"
        yield f"an hour of five people at 30 frames/s, from {ending}", figures, "10 s; 10 MB"


BENCHMARKS = (meeting, two_cameras, four_merged, screen, long_report)
