"""Naming real faces from single pictures, through `enrol` and both routes, with strangers allowed for."""

import tempfile
from collections import defaultdict
from itertools import combinations

import numpy as np
from depth import ROUTES
from metrics import largest, read_csv, vector
from real import TOWARDS_CAMERA, frames_of

import eyeline
from eyeline.geometry.directions import angle_deg
from eyeline.recognition.face_classifier import CONFIDENT_SIMILARITY, MIN_PLAUSIBLE_SIMILARITY, find_different_group
from eyeline.recognition.person_store import PersonStore


def names_given(enrolled, asked):
    """Enrol {name: photos}, and yield each route with the (true, given) names of the {name: photos} asked about."""
    with tempfile.TemporaryDirectory() as store:
        for name, photos in enrolled.items():
            for photo in photos:
                try:
                    eyeline.enrol(name, photo, people=store, force=True)
                except eyeline.EyelineError as error:
                    print("not enrolled:", error)
        for route, gaze in ROUTES.items():
            tracker, pairs = eyeline.Tracker(gaze=gaze, people=store), []
            for name, photos in asked.items():
                for photo in photos:
                    (result,) = tracker.run(frames_of(photo))
                    pairs.append((name, largest(result.people).name if result.people else None, bool(result.people)))
            yield route, pairs


def shares(pairs):
    right, wrong, found = np.mean(
        [(given == name, given not in (None, name), found) for name, given, found in pairs], 0
    )
    return f"{right:.3f} (misnamed {wrong:.3f}, found {found:.3f})"


def orl_names(bench):
    enrolled, asked = (
        {f"s{subject}": [bench.data / f"orl/s{subject}/{shot}.pgm" for shot in shots] for subject in range(1, 41)}
        for shots in (range(1, 6), range(6, 11))
    )
    for route, pairs in names_given(enrolled, asked):
        yield f"{route}: 5 enrolled and 5 asked, of 40 people", shares(pairs), "at least 0.97"


def pointing04_names(bench):
    series = defaultdict(lambda: defaultdict(list))
    for row in read_csv(bench.data / "pointing04/labels.csv"):
        if angle_deg(vector(row, "gaze"), TOWARDS_CAMERA) <= 30.01:
            series[row["series"]][row["person"]].append(bench.data / "pointing04" / row["file"])
    for route, pairs in names_given(series["1"], series["2"]):
        yield f"{route}: within 30°, series 1 to series 2", shares(pairs), "at least 0.98"


def london_names(bench):
    neutral, smiling = (
        {path.stem: [path] for path in sorted(bench.data.glob(f"london/{mood}/*.jpg"))}
        for mood in ("neutral", "smiling")
    )
    for count, targets in ((30, ("at least 0.90", "at most 2%")), (3, ("", "")), (1, ("", ""))):
        enrolled = dict(list(neutral.items())[: 2 * count : 2])
        strangers = {name: smiling[name] + neutral[name] for name in neutral if name not in enrolled}
        for route, pairs in names_given(enrolled, smiling | strangers):
            yield (
                f"{route}, {count} enrolled: smiling photos named",
                shares([p for p in pairs if p[0] in enrolled]),
                targets[0],
            )
            named = [given is not None for name, given, _ in pairs if name in strangers]
            yield (
                f"{route}, {count} enrolled: of {len(named)} strangers' photos, named",
                f"{np.mean(named):.1%}",
                targets[1],
            )


def enrollment(bench):
    """Error rates of the two checks against adding a stranger, over all pairs of photos."""
    photos_by_set = {
        "ORL": {path: path.parent.name for path in sorted(bench.data.glob("orl/s*/[1-5].pgm"))},
        "London": {path: path.stem for path in sorted(bench.data.glob("london/*/*.jpg"))},
    }
    for set_name, person_by_photo in photos_by_set.items():
        faces = []
        for photo in person_by_photo:
            with tempfile.TemporaryDirectory() as store:
                eyeline.enrol("subject", photo, people=store)
                faces.append(PersonStore(store).get("subject").descriptors)
        pairs = list(combinations(zip(faces, person_by_photo.values(), strict=True), 2))
        is_same = np.array([first[1] == second[1] for first, second in pairs])
        for check, threshold in (("enrolled person", CONFIDENT_SIMILARITY), ("new person", MIN_PLAUSIBLE_SIMILARITY)):
            is_accepted = np.array([find_different_group([a[0], b[0]], threshold) is None for a, b in pairs])
            rates = f"{is_accepted[~is_same].mean():.2%}; {1 - is_accepted[is_same].mean():.1%}"
            yield f"{set_name}, {check}: strangers accepted; own photos refused", rates, ""


BENCHMARKS = (orl_names, pointing04_names, london_names, enrollment)
