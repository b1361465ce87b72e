"""Figures on real pictures. Each function yields rows of a name, a measurement and a target."""

import json
from dataclasses import replace
from xml.etree import ElementTree

import cv2
import numpy as np
import PIL.Image
from metrics import idf1, in_wide_picture, largest, off_path_deg, pair_up, read_csv, vector, walkers

import eyeline
from eyeline.gaze.inputs import EYEBALL_PER_SPAN
from eyeline.geometry import boxes, face
from eyeline.geometry.camera import project
from eyeline.geometry.directions import aim, angle_deg, normalise, to_yaw_pitch
from eyeline.io.camera_file import CameraResolver
from eyeline.perception.faces import FaceFinder
from eyeline.perception.irises import IrisFinder
from eyeline.video.frame_selection import FrameSelection
from eyeline.video.source import Source

POINTING_HEAD_PX = 196
"""From chin to crown: the median over the frontal pictures."""
TOWARDS_CAMERA = np.array([0, 0, -1])


def frames_of(path):
    return Source(path, CameraResolver(), FrameSelection()).frames()


def subject(tracker, frame):
    """Return the largest person in a still, or None."""
    (result,) = tracker.run([frame])
    return largest(result.people) if result.people else None


def _pointing04(bench, scale):
    labels = {row["file"]: vector(row, "gaze") for row in read_csv(bench.data / "pointing04/labels.csv")}
    tracker, rows = bench.tracker(), []
    for frame in frames_of(bench.data / "pointing04"):
        rgb = cv2.resize(frame.rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        if person := subject(tracker, replace(frame, rgb=rgb, camera=CameraResolver().get_camera(*rgb.shape[1::-1]))):
            label = labels[frame.source]
            rows.append((angle_deg(person.gaze, label), person.cone_deg, angle_deg(label, TOWARDS_CAMERA) <= 45.01))
    return f"{len(rows) / len(labels):.1%}", *np.array(rows).T


def pointing04(bench):
    found, errors, cones, frontal = _pointing04(bench, 1)
    yield "pictures with a row", found, "at least 99%"
    yield "mean gaze error", f"{errors.mean():.1f}°", "at most 18°"
    errors, cones = errors[frontal > 0], cones[frontal > 0]
    yield "within 45° of frontal: mean error", f"{errors.mean():.1f}°", ""
    yield "within 45° of frontal: inside the cone", f"{np.mean(errors <= cones):.1%}", "at least 80%"
    yield "within 45° of frontal: median cone", f"{np.median(cones):.1f}°", "at most 25°"


def pointing04_small(bench):
    found, errors, *_ = _pointing04(bench, 24 / POINTING_HEAD_PX)
    yield "head of 24 px: pictures with a row", found, ""
    yield "head of 24 px: mean gaze error", f"{errors.mean():.1f}°", "at most 24°"


def london(bench):
    tracker, rng = bench.tracker(), np.random.default_rng(0)
    photos = [frame for mood in ("neutral", "smiling") for frame in frames_of(bench.data / "london" / mood)]
    wide = (in_wide_picture(photo.rgb, rng.choice([-1, 1], 2) * rng.uniform((350, 0), (620, 220))) for photo in photos)
    for name, frames in (("as taken", photos), ("off-centre in a 100° picture", wide)):
        people = [person for frame in frames if (person := subject(tracker, frame))]
        errors = np.array([angle_deg(person.gaze, -person.origin) for person in people])
        yaw, pitch = np.mean([to_yaw_pitch(aim(normalise(p.origin)) @ p.gaze) for p in people], axis=0)
        yield f"{name}, {len(people)} photos: mean angle from the lens", f"{errors.mean():.1f}°", "at most 4°"
        inside = np.mean(errors <= [person.cone_deg for person in people])
        yield f"{name}: bias in yaw, pitch; inside the cone", f"{yaw:+.1f}°, {pitch:+.1f}°; {inside:.0%}", ""


def iris_slope(bench):
    """Hold the network's yaw against plain geometry: the iris's offset on a 12 mm eyeball, in frontal faces."""
    finder, irises, pairs = FaceFinder(), IrisFinder(), []
    stills = (result for folder in sorted(bench.data.glob("orl/s*")) for result in bench.track(folder, stills=True))
    for result in stills:
        bounds = result.frame.camera.bounds
        found = finder.within(result.frame.rgb, boxes.around(boxes.centre(bounds), 1.4 * boxes.size(bounds)), bounds)
        if found and result.people and (person := largest(result.people)).cue == "eyes":
            found = irises(result.frame.rgb, found)
            head_yaw = to_yaw_pitch(face.face_axes(found.outline)[2])[0]
            offset = np.mean(found.eyes[:, face.PUPIL, 0] - found.eyes[:, [face.OUTER, face.INNER], 0].mean(axis=1))
            by_iris = np.degrees(np.arcsin(np.clip(offset / (EYEBALL_PER_SPAN * face.eye_span(found.eyes)), -1, 1)))
            if abs(head_yaw) < 10:
                pairs.append((by_iris, to_yaw_pitch(aim(normalise(person.origin)) @ person.gaze)[0] - head_yaw))
    by_iris, ours = np.array(pairs).T
    measured = f"{np.polyfit(by_iris, ours, 1)[0]:.2f}; {np.corrcoef(by_iris, ours)[0, 1]:.2f}"
    yield f"{len(pairs)} frontal ORL faces: slope of our eye-in-head yaw on the iris's; r", measured, "0.85 to 1.15"


def gaze_samples(bench):
    folder = bench.data / "gaze-samples"
    storage = cv2.FileStorage(str(folder / "mpii/calibration/cameraCalib.xml"), cv2.FILE_STORAGE_READ)
    (fx, _, cx), (_, fy, cy), _ = storage.getNode("camera_matrix").mat()
    (result,) = bench.track(folder / "mpii/example/day01_0087.jpg", camera=eyeline.Camera(fx, fy, cx, cy, 1280, 720))
    person = largest(result.people)
    samples = [("mpii", person, np.array([-0.1278, 0.0046, -0.012]) - person.origin)]
    label = json.loads(next(folder.glob("recalib/*.json")).read_text())["gaze"]
    # It has no intrinsics; its eyes, 63 mm and 197 px apart at 313 mm, give about this field of view.
    (result,) = bench.track(next(folder.glob("recalib/*.png")), fov_deg=89)
    for name, person, truth in [*samples, ("recalib", largest(result.people), np.array(label["vector"]))]:
        ours, theirs = ("{:+.0f}°, {:+.0f}°".format(*to_yaw_pitch(gaze)) for gaze in (person.gaze, truth))
        error = f"{angle_deg(person.gaze, truth):.1f}° (yaw, pitch {ours} against {theirs})"
        yield f"{name}: error; cone", f"{error}; {person.cone_deg:.1f}°", ""


def four_cameras(bench):
    gazes = []
    for node in ElementTree.parse(bench.data / "four-cameras/Calib.qca.txt").iter("camera"):
        path = bench.data / "four-cameras" / f"{node.get('serial')}.mp4"
        names = "focalLengthU", "focalLengthV", "centerPointU", "centerPointV"
        picture = next(frames_of(path)).camera
        camera = eyeline.Camera(
            *(float(node.find("intrinsic").get(n)) / 64 for n in names), picture.width, picture.height
        )
        # Qualisys has y up, and z towards the back of the camera.
        rotation = np.array([[float(node.find("transform").get(f"r{i}{j}")) for j in "123"] for i in "123"])
        rotation = np.diag([1, -1, -1]) @ rotation
        seen = [{person.track: person for person in result.people} for result in bench.track(path, camera=camera)]
        main = largest(seen[0].values()).track
        gazes.append([people[main].gaze @ rotation if main in people else np.full(3, np.nan) for people in seen])
    gazes = np.array([row[: min(map(len, gazes))] for row in gazes])
    whole = np.isfinite(gazes).all(axis=(0, 2))
    yield "frames with a row in all four", f"{whole.mean():.0%}", ""
    apart = angle_deg(gazes, normalise(gazes.sum(axis=0)))[:, whole]
    each = ", ".join(f"{value:.0f}°" for value in np.median(apart, axis=1))
    yield "median angle from the four cameras' mean", f"{np.median(apart):.1f}° ({each})", "at most 18°"


def vtest(bench):
    path, camera = bench.data / "videos/vtest.avi", eyeline.Camera.from_fov(60, 768, 576)
    rows = list(walkers([result.people for result in bench.track(path)], fps=10))
    on_path = [off_path_deg(person, movement, camera) <= 45 for _, person, movement in rows]
    yield f"gaze within 45° of the path, {len(rows)} rows", f"{np.mean(on_path):.1%}", "at least 88%"
    tracker = bench.tracker()
    stills = {frame.index: next(tracker.run([frame])).people for frame in frames_of(path)}
    on_path = [
        off_path_deg(stills[index][match], movement, camera) <= 45
        for index, person, movement in rows
        for _, match in pair_up([person.box], [still.box for still in stills[index]])
    ]
    yield f"each frame as a still, {len(on_path)} rows", f"{np.mean(on_path):.1%}", "at least 75%"


def _kitti(bench, shift):
    """Cut off `shift` rows and thrice as many columns. Return heading and range errors, and the labels' count."""
    folder, tracker, headings, ranges, labelled = bench.data / "kitti", bench.tracker(), [], [], 0
    for path in sorted(folder.glob("image_2/*.png")):
        line = next(line for line in (folder / f"calib/{path.stem}.txt").read_text().splitlines() if line[:2] == "P2")
        fx, _, cx, _, _, fy, cy = map(float, line.split()[1:8])
        rgb, corner = np.array(PIL.Image.open(path))[shift:, 3 * shift :].copy(), np.array([3, 1, 3, 1]) * shift
        (result,) = tracker.run([eyeline.Frame(rgb, eyeline.Camera(fx, fy, *(cx, cy) - corner[:2], *rgb.shape[1::-1]))])
        rows = [line.split() for line in (folder / f"label_2/{path.stem}.txt").read_text().splitlines()]
        rows = [np.array(row[4:], float) for row in rows if row[0] == "Pedestrian" and int(row[2]) < 2]
        labelled += len(rows)
        for label, found in pair_up([row[:4] - corner for row in rows], [person.box for person in result.people]):
            (*_, depth, heading), person = rows[label], result.people[found]
            headings.append(angle_deg(person.gaze[::2], np.array([np.cos(heading), -np.sin(heading)])))
            ranges.append(abs(person.origin[2] / depth - 1))
    return np.array(headings), ranges, labelled


def kitti(bench):
    runs = [_kitti(bench, shift) for shift in range(10)]
    counts = np.array([(len(headings), np.sum(headings <= 45)) for headings, *_ in runs])
    _, ranges, labelled = runs[0]
    yield f"of {labelled}: found; also within 45° of their heading", "{}; {}".format(*counts[0]), "at least 12"
    yield "the same, as the mean over ten crops a few pixels apart", "{:.1f}; {:.1f}".format(*counts.mean(axis=0)), ""
    yield "median error of distance", f"{np.median(ranges):.1%}", ""


def realsense(bench):
    folder, errors = bench.data / "realsense", []
    for result in bench.track(folder / "color", camera=folder / "cam_params_realsense.json", fps=10):
        depth = np.array(PIL.Image.open(folder / "depth" / result.frame.source)) / 1000
        for person in result.people:
            u, v = project(person.origin, result.frame.camera).round().astype(int)
            patch = depth[max(v - 6, 0) : v + 7, max(u - 6, 0) : u + 7]
            errors.append(person.origin[2] / np.median(patch[patch > 0]) - 1)
    measured = f"{np.nanmean(np.abs(errors)):.1%} (bias {np.nanmean(errors):+.1%})"
    yield f"distance against the depth camera's, {len(errors)} rows", measured, "at most 10%"


def five_backs(bench):
    (result,) = bench.track(bench.data / "five-backs/color.png", camera=bench.data / "five-backs/intrinsics.json")
    people = sorted(result.people, key=lambda person: person.box[0])
    yield "people", len(people), 5
    yield "gaze_z of the four backs", ", ".join(f"{person.gaze[2]:.2f}" for person in people[1:]), "above 0"


def counts(bench):
    for name, expected in (("classroom.gif", 4), ("signer-1.mkv", 1), ("bottles.mp4", 0)):
        rows = [person.track for result in bench.track(bench.data / "videos" / name) for person in result.people]
        yield f"{name}: tracks ({len(rows)} rows)", len(set(rows)), expected


def mot15(bench):
    results = bench.track(bench.data / "mot15/street.mp4")
    found = [{person.track: person.box for person in result.people} for result in results]
    truth = [{} for _ in found]
    for frame, identity, left, top, width, height in np.loadtxt(bench.data / "mot15/gt.txt", delimiter=",")[:, :6]:
        truth[int(frame) - 1][identity] = (left, top, left + width, top + height)
    yield "IDF1", f"{idf1(truth, found):.3f}", "at least 0.60"


def mirror(bench):
    every = []
    for name in ("signer-1.mkv", "two-heads.gif", "classroom.gif", "store-aisle.gif", "corridor.gif"):
        frames = list(frames_of(bench.data / "videos" / name))
        flipped = (replace(frame, rgb=frame.rgb[:, ::-1].copy()) for frame in frames)
        errors = []
        for plain, mirrored in zip(bench.tracker().run(frames), bench.tracker().run(flipped), strict=True):
            last = plain.frame.camera.width - 1
            back = [person.box[[2, 1, 0, 3]] * (-1, 1, -1, 1) + (last, 0, last, 0) for person in mirrored.people]
            for one, other in pair_up([person.box for person in plain.people], back):
                errors.append(angle_deg(plain.people[one].gaze, mirrored.people[other].gaze * (-1, 1, 1)))
        yield f"{name}: gaze against mirrored gaze", f"{np.mean(errors):.1f}°", "at most 8°"
        every += errors
    yield "all five clips", f"{np.mean(every):.1f}°", "at most 8°"


def jitter(bench):
    for smooth, target in ((True, "under 1°"), (False, "")):
        results = bench.track(bench.data / "videos/signer-1.mkv", smooth=smooth)
        gazes = np.array([largest(result.people).gaze for result in results])[30:]
        step = np.median(angle_deg(gazes[1:], gazes[:-1]))
        yield f"signer-1.mkv from frame 30, smoothing {'on' if smooth else 'off'}: median step", f"{step:.2f}°", target


BENCHMARKS = (
    *(pointing04, pointing04_small, london, iris_slope, gaze_samples, four_cameras, vtest, kitti, realsense),
    *(five_backs, counts, mot15, mirror, jitter),
)
