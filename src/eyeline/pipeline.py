"""The tracker: it loads the stages, and takes frames through them."""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from eyeline.attention.scene import Layout
from eyeline.attention.watching import Watcher, corrections_for
from eyeline.errors import EyelineError
from eyeline.eyes.cascade import Cascade
from eyeline.eyes.finder import CascadeFinder
from eyeline.eyes.ranging import Given, Sizes
from eyeline.gaze.estimator import GazeEstimator
from eyeline.geometry.arrays import Image
from eyeline.geometry.camera import Camera
from eyeline.inference import registry
from eyeline.inference.engine import Engine
from eyeline.io.camera_file import CameraResolver
from eyeline.io.model_directory import DEFAULT_MODEL, model_sha256, read_config
from eyeline.perception.detector import PersonDetector
from eyeline.perception.finder import NeuralFinder
from eyeline.perception.sightings import Examiner
from eyeline.recognition.face_classifier import Recogniser, load_people
from eyeline.records import Frame, Result
from eyeline.running import Memory, Run, Stages
from eyeline.tracking.finder import Finder
from eyeline.tracking.roster import Labels
from eyeline.video.depth_conversion import DepthConverter
from eyeline.video.image_file import convert_to_rgb8

MOST_GAZE_SAMPLES = 1000


class Tracker:
    """Finds everyone's name, eyes and gaze. Use one for each camera, from one thread at a time.

    With `gaze=False` it finds frontal faces alone, by depth and a cascade, and needs no neural network.
    """

    def __init__(
        self,
        camera: Camera | Path | str | None = None,
        *,
        fov_deg: float | None = None,
        gaze: bool = True,
        model: Path | str | None = None,
        people: Path | str | None = None,
        names: bool = True,
        smooth: bool = True,
        height_m: Given = None,
        pupil_distance_mm: Given = None,
        depth_unit_m: float | None = None,
        depth_max_m: float | None = None,
        scene: Path | str | None = None,
        count: int | None = None,
        device: str = "CPU",
        threads: int | None = None,
        gaze_samples: int = 0,
        seed: int = 0,
    ) -> None:
        if not 0 <= gaze_samples <= MOST_GAZE_SAMPLES * gaze:
            raise EyelineError(f"gaze_samples must be 0 to {MOST_GAZE_SAMPLES}, and needs the gaze model")
        if any(number is not None and number < 1 for number in (count, threads)):
            raise EyelineError("the count of people and of threads must be at least 1")
        if scene and not gaze:
            raise EyelineError("a scene needs the gaze, which `eyes` does not estimate")
        self.lens, sizes = CameraResolver.from_options(camera, fov_deg), Sizes(height_m, pupil_distance_mm)
        self._to_metres = DepthConverter(self.lens.intrinsics, depth_unit_m, depth_max_m)
        layout, enrolled = Layout(Path(scene)) if scene else None, load_people(people) if names else []
        model, engine = Path(model or DEFAULT_MODEL), Engine(device, threads or 0)
        estimator, new_finder = _load(model, smooth, engine) if gaze else (None, partial(CascadeFinder, Cascade()))
        calibrated = gaze and any(person.correction for person in enrolled)
        self.watcher = Watcher(layout, corrections_for(enrolled, model_sha256(model)) if calibrated else {})
        recogniser = Recogniser(enrolled) if enrolled else None
        self.stages = Stages(
            new_finder, estimator, recogniser, self.watcher, sizes, smooth, count, gaze_samples, threads != 1
        )
        self.memory = Memory(np.random.default_rng(seed))
        self._updates = Run(self.stages, self.memory, new_finder(), live=True)

    def update(self, rgb: Image, depth: Image | None = None, time_s: float | None = None) -> Result:
        """Answer at once for the next frame. The time defaults to now.

        `rgb` is (height, width, 3) bytes, or one infrared channel. `depth` is floats in metres, or whole numbers.
        """
        if isinstance(rgb, np.ndarray) and rgb.ndim == 2 and rgb.size and rgb.dtype in (np.uint8, np.uint16):
            rgb = convert_to_rgb8(rgb)
        if not (isinstance(rgb, np.ndarray) and rgb.dtype == np.uint8 and rgb.shape[2:] == (3,) and rgb.size):
            raise EyelineError("a frame must be a NumPy array of uint8, (height, width, 3) or (height, width)")
        camera, time_s = (
            self.lens.get_camera(rgb.shape[1], rgb.shape[0]),
            time.monotonic() if time_s is None else time_s,
        )
        metres = None if depth is None else self._to_metres(depth, camera, "the depth picture")
        index, rgb = self._updates.latest.index + 1 if self._updates.latest else 0, np.ascontiguousarray(rgb)
        frame = Frame(rgb, camera, index, time_s, depth=metres, camera_guessed=self.lens.is_guessed)
        if self.watcher.scene is None:
            self.watcher.begin(frame, "")
        self._updates.push(frame)
        return self._updates.ready.popleft()

    def run(self, frames: Iterable[Frame], live: bool = False, name: str = "") -> Iterator[Result]:
        """Answer for each frame of one recording, looking a little ahead unless it is `live`.

        Where the scene has several cameras, `name` or else the frames' source tells which this is.
        """
        return self._run(iter(frames), self.stages.new_finder(), live, name)

    def run_stills(self, frames: Iterable[Frame], name: str = "") -> Iterator[Result]:
        """Answer for each picture on its own. The detector starts on the next meanwhile."""
        waiting = deque[Iterator[Result]]()
        with ThreadPoolExecutor(1) as detecting:
            for frame in frames:
                finder = self.stages.new_finder()
                if self.stages.overlaps:
                    finder.expect(frame, detecting)
                waiting.append(self._run(iter([frame]), finder, False, name))
                while len(waiting) > (frame.arrived_s is None):  # a live frame waits for no other
                    yield from waiting.popleft()
            yield from chain(*waiting)

    def _run(self, frames: Iterator[Frame], finder: Finder, live: bool, name: str) -> Iterator[Result]:
        memory = self.memory
        for first in islice(frames, 1):
            self.watcher.begin(first, name)
            frames = chain([first], frames)
        memory.labels.update(memory.run.roster.final_labels() if memory.run else {})
        memory.run = Run(self.stages, memory, finder, live)
        yield from self.go_on(frames)

    def go_on(self, frames: Iterator[Frame]) -> Iterator[Result]:
        """Go on with the recording that is in `memory`."""
        run = self.memory.run
        assert run is not None
        with ThreadPoolExecutor(1) as detecting, ThreadPoolExecutor(1) as estimating:
            threads = (detecting, estimating) if self.stages.overlaps else ()
            while run.ready or not run.ended:
                if run.ready:
                    yield run.ready.popleft()
                else:
                    run.push(next(frames, None), *threads)

    def final_labels(self) -> Labels:
        """Return the track and the name for each `Person.visit` that `run` gave, in the light of all that followed."""
        return self.memory.labels | (self.memory.run.roster.final_labels() if self.memory.run else {})


def _load(model: Path, smooth: bool, engine: Engine) -> tuple[GazeEstimator, partial[NeuralFinder]]:
    read_config(model)  # a wrong folder is told before any download
    registry.fetch(registry.POSE)  # offline this fails at once, where the hub's client tries for half a minute
    with ThreadPoolExecutor(1) as thread:
        detector = thread.submit(PersonDetector, engine.half)
        examiner, estimator = Examiner(engine), GazeEstimator(model, smooth, engine.half)
        return estimator, partial(NeuralFinder, detector.result(), examiner)
