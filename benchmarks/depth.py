"""Figures for depth cameras and `eyes`. Each function yields rows of a name, a measurement and a target."""

import tempfile
import time
from collections import Counter, defaultdict
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import skimage.data
import skimage.feature
from kiosk import CAMERA, Kiosk
from metrics import largest, read_csv
from scipy.optimize import linear_sum_assignment

import eyeline
from eyeline.geometry import boxes
from eyeline.geometry.camera import project

KIOSKS, FRAMES = range(8), 5
DISTANCES_M = (1.0, 1.5, 2.0, 2.5, 3.0, 3.5, "random")
SAME_FACE_M = 0.06
"""A found face's eyes must be this near the true ones, across the picture."""
ROUTES = {"track": True, "eyes": False}


def haar(name):
    cascade = cv2.CascadeClassifier(f"{cv2.data.haarcascades}haarcascade_frontalface_{name}.xml")
    return lambda frame: cascade.detectMultiScale(cv2.cvtColor(frame.rgb, cv2.COLOR_RGB2GRAY), 1.1, 3, minSize=(40, 40))


def lbp():
    cascade = skimage.feature.Cascade(skimage.data.lbp_frontal_face_cascade_filename())
    return lambda frame: [
        (face["c"], face["r"], face["width"], face["height"])
        for face in cascade.detect_multi_scale(frame.rgb, 1.1, 1.5, (40, 40), (400, 400))
    ]


def matches(found_px, truth):
    """Pair the midpoints of found eyes with true ones."""
    middles = truth.mean(axis=1)
    apart_px = np.linalg.norm(np.reshape(found_px, (-1, 1, 2)) - project(middles, CAMERA), axis=-1)
    apart_m = np.minimum(apart_px * middles[:, 2] / CAMERA.fx, SAME_FACE_M)
    return [pair for pair in zip(*linear_sum_assignment(apart_m), strict=True) if apart_m[pair] < SAME_FACE_M]


def kiosk_footage(studio, number):
    """Return three portraits of each user, a clip at each distance with its truth, and the users' fringes."""
    kiosk, rng = Kiosk(studio, number), np.random.default_rng(number)
    portraits = defaultdict(list)
    for distance_m in (1.0, 1.3, 1.8):
        (frame,), (truth,) = kiosk.clip([distance_m] * 3, 1)
        # A poster in a portrait would rightly be refused as a second face.
        behind = cv2.resize(frame.depth, frame.rgb.shape[1::-1], interpolation=cv2.INTER_NEAREST) > distance_m + 1
        picture = PIL.Image.fromarray(np.where(behind[..., None], np.uint8(128), frame.rgb))
        for user, middle in enumerate(project(truth.mean(axis=1), CAMERA)):
            box = boxes.around(middle, 0.32 * CAMERA.fx / distance_m)
            portraits[user].append(picture.crop(tuple(box)))
    spots = {key: rng.uniform(1, 3.5, 3) if key == "random" else [key] * 3 for key in DISTANCES_M}
    clips = {key: kiosk.clip(distances_m, FRAMES) for key, distances_m in spots.items()}
    return portraits, clips, [figure.looks["fringe"] for figure in kiosk.figures]


def kiosk(bench, numbers=KIOSKS, with_rivals=True):
    """Tables 1 to 3 of the paper. The whole-frame rivals, which are slow, get each clip's first frame."""
    rivals = {"Haar default": haar("default"), "Haar alt2": haar("alt2"), "LBP": lbp()} if with_rivals else {}
    counts, errors_mm = defaultdict(Counter), defaultdict(list)

    def score(key, found_px, truth):
        pairs = matches(found_px, truth)
        counts[key].update(right=len(pairs), found=len(found_px), there=len(truth))
        return pairs

    for number in numbers:
        portraits, clips, fringes = kiosk_footage(bench.studio, number)
        with tempfile.TemporaryDirectory() as scratch:
            for user, pictures in portraits.items():
                (folder := Path(scratch, str(user))).mkdir()
                for index, picture in enumerate(pictures):
                    picture.save(folder / f"{index}.png")
                eyeline.enrol(str(user), folder, people=Path(scratch, "people"), force=True)
            tracker = eyeline.Tracker(gaze=False, people=Path(scratch, "people"))
        for key, (frames, truths) in clips.items():
            for result, truth in zip(tracker.run(frames), truths, strict=True):
                for fringe in fringes:
                    counts[fringe].update(there=1)
                for found, user in score((key, "eyes"), [project(p.origin, CAMERA) for p in result.people], truth):
                    person = result.people[found]
                    counts[key, "eyes"].update(
                        named=person.name == str(user), misnamed=person.name not in (None, str(user))
                    )
                    counts[fringes[user]].update(right=1, named=person.name == str(user))
                    eyes = np.array([person.left_eye.position, person.right_eye.position])
                    errors_mm[key] += [*1000 * np.linalg.norm(eyes - truth[user], axis=1)]
            for name, detect in rivals.items():
                score((key, name), [(u + w / 2, v + 0.39 * h) for u, v, w, h in detect(frames[0])], truths[0])
    for key in DISTANCES_M:
        ours, label = counts[key, "eyes"], key if key == "random" else f"{key} m"
        scores = {name: counts[key, name] for name in ("eyes", *rivals)}
        f1 = ", ".join(f"{name} {2 * n['right'] / (n['found'] + n['there']):.3f}" for name, n in scores.items())
        yield f"{label}: F1", f1, "at least 0.995"
        yield (
            f"{label}: precision, recall",
            f"{ours['right'] / ours['found']:.3f}, {ours['right'] / ours['there']:.3f}",
            "",
        )
        named = f"{ours['named'] / ours['right']:.3f}; {ours['misnamed'] / ours['right']:.3f}"
        yield f"{label}: named rightly; wrongly", named, "at least 0.99"
        near = key != "random" and key <= 2
        yield f"{label}: median 3D eye error", f"{np.median(errors_mm[key]):.1f} mm", "at most 10 mm" * near
    for fringe in ("none", "over an eye"):
        there, right, named = (counts[fringe][name] for name in ("there", "right", "named"))
        yield (
            f"all distances, fringe {fringe} ({there} faces): recall; named",
            f"{right / there:.3f}; {named / right:.3f}",
            "",
        )


def eyes_speed(bench, numbers=range(3)):
    """Three users at 1280x960, decoding aside; medians of five runs."""
    whole_frame, ratios = haar("default"), defaultdict(list)

    def seconds_a_frame(work, frames):
        start = time.perf_counter()
        work(frames)
        return (time.perf_counter() - start) / len(frames)

    tracker = bench.tracker(gaze=False)
    works = {
        "a second of video": lambda frames: list(tracker.run(frames)),
        "each frame as a still": lambda frames: [list(tracker.run([frame])) for frame in frames],
    }
    for number in numbers:
        frames, _ = Kiosk(bench.studio, number).clip(np.random.default_rng(number).uniform(1, 3.5, 3), 30)
        for index in range(5):
            peer_s = seconds_a_frame(lambda frames: list(map(whole_frame, frames)), frames[index : index + 2])
            for name, work in works.items():
                ratios[name].append((peer_s / (ours_s := seconds_a_frame(work, frames)), 1000 * ours_s))
    for (name, rows), target in zip(ratios.items(), ("at least 15", ""), strict=True):
        ratio, ours_ms = np.median(rows, axis=0)
        yield f"{name}: times as fast as whole-frame Haar", f"{ratio:.1f} ({ours_ms:.1f} ms a frame)", target


def real_depth(bench):
    folder = bench.data / "realsense"
    for (route, gaze), target in zip(ROUTES.items(), ("38", "32"), strict=True):
        results = list(bench.track(folder, gaze=gaze, fps=10))
        people = [[person for person in result.people if person.range_from == "depth"] for result in results]
        parting = np.mean([np.mean([person.origin[0] for person in pair]) for pair in people if len(pair) == 2])
        sides = [sum(any(side * (p.origin[0] - parting) > 0 for p in seen) for seen in people) for side in (-1, 1)]
        yield (
            f"{route}: of 40 frames, those with the left figure, and the right, placed by depth",
            sides,
            f"at least {target}",
        )
        tracks = {person.track for result in results for person in result.people}
        yield f"{route}: tracks; most people in a frame", f"{len(tracks)}; {max(map(len, people))}", "2; 2"
        (result,) = bench.track(bench.data / "five-backs", gaze=gaze)
        backs = [person for person in result.people if person.box[0] > 0.15 * result.frame.camera.width]
        eyes = sum(eye is not None for person in backs for eye in (person.left_eye, person.right_eye))
        by_depth = sum(person.range_from == "depth" for person in backs)
        yield f"{route}: five-backs, eyes seen on the backs; backs placed by depth", f"{eyes}; {by_depth}", "no eyes"


def pupils(bench):
    labels = {row["file"]: row for row in read_csv(bench.data / "london/pupils.csv")}
    for (route, gaze), target in zip(ROUTES.items(), ("2.5%", "4%"), strict=True):
        errors = []
        for file, label in labels.items():
            truth = np.array([[float(label[f"{side}_eye_{axis}"]) for axis in "uv"] for side in ("left", "right")])
            people = next(bench.track(bench.data / "london" / file, gaze=gaze)).people
            if people and (person := largest(people)).left_eye and person.right_eye:
                misses = np.linalg.norm([person.left_eye.pixel, person.right_eye.pixel] - truth, axis=1)
                errors.append(misses.max() / np.linalg.norm(truth[0] - truth[1]))
        name = f"{route}: mean error of the worse eye over the pupils' distance, {len(errors)} of {len(labels)} photos"
        yield name, f"{np.mean(errors):.1%}", f"at most {target}"


BENCHMARKS = (kiosk, eyes_speed, real_depth, pupils)
