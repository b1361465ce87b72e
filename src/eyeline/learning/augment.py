"""A rendered clip as the network would meet it: found a little wrongly, filmed badly, among other things."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from eyeline.datasets.compositing import CameraLook, over, pixelated, random_backdrop, with_reflections
from eyeline.datasets.perceived import Perceived
from eyeline.datasets.rendered import Render, layered
from eyeline.gaze import inputs
from eyeline.geometry import boxes, skeleton
from eyeline.geometry.arrays import Boxes, Floats, Image
from eyeline.geometry.camera import project
from eyeline.geometry.directions import to_virtual
from eyeline.geometry.face import HEAD_M, eye_span
from eyeline.geometry.warp import Patch, transform, warp
from eyeline.io.clip_file import LabelledFrame, decode_patch
from eyeline.io.model_directory import ModelConfig
from eyeline.perception.faces import LEAST_HEAD_PX, head_of
from eyeline.perception.irises import LEAST_EYE_SPAN_PX
from eyeline.perception.pose import head_centre
from eyeline.records import Face, Sighting

Sample = dict[str, Image]
"""Arrays by name, each with one row for each frame."""

SHRUNK_SHARE, SMALLEST_HEAD_PX = 0.3, 6
MISSED_HEAD_SHARE = 0.07
"""The head crop shows something else: a hand, a chest or the background."""
ANONYMISED_SHARE, ROLLED_SHARE = 0.04, 0.18
MIRRORED_SKELETON_SHARE, PANNING_SHARE, BYSTANDER_SHARE = 0.05, 0.2, 0.3


@dataclass(frozen=True)
class Mishaps:
    """What goes wrong alike in every frame of a clip."""

    twist: Floats
    look: CameraLook
    resolution: float
    head_error: Floats
    """Of the centre in head sizes, and of the size's logarithm."""
    box_error: Floats
    eye_error: Floats
    """Of each eye's landmarks, in head sizes."""
    glints: Floats
    glare: Floats
    pan: Floats
    """The camera's own motion, in box heights a second."""
    picture_edges: Floats
    """How far the picture goes on past the head (left, top, right) and the box (bottom), in head sizes."""
    face_blocks: int
    """How many blocks across an anonymised face is; 0 if it is left alone."""
    misses_head: bool
    head_from_landmarks: bool
    """The landmarks misplace a turned head in their own ways, which noise alone would not teach."""

    @classmethod
    def random(cls, frame: LabelledFrame, perceived: Perceived, rng: np.random.Generator) -> Mishaps:
        roll = Rotation.from_euler(
            "z", rng.normal(0, 27 if rng.random() < ROLLED_SHARE else 5), degrees=True
        ).as_matrix()
        smallest = min(SMALLEST_HEAD_PX / frame.head[2], 1)
        resolution = smallest ** rng.random() if rng.random() < SHRUNK_SHARE else 1.0
        has_face = perceived.face is not None and frame.head[2] * resolution >= LEAST_HEAD_PX
        head_error = rng.normal(0, (0.045, 0.055, 0.085) if has_face else (0.08, 0.09, 0.14))
        head_error *= 2 if rng.random() < 0.12 else 1
        misses_head = rng.random() < MISSED_HEAD_SHARE
        if misses_head:
            wrong = frame.keypoints[rng.choice([3, 4, 6, 7, 8, 9, 11])] if rng.random() < 0.8 else frame.head[:2]
            away = (wrong - frame.head[:2]) / frame.head[2] + rng.normal(0, 0.3, 2)
            head_error[:2] = away * max(1.3 / np.linalg.norm(away), 1)
        close_up = boxes.size(frame.box)[1] < 2.5 * frame.head[2]
        close = rng.random(4) < ((0.35, 0.5, 0.35, 0.85) if close_up else (0.05, 0.08, 0.05, 0.1 + 0.4 * frame.cut_off))
        edges = np.where(close, rng.uniform((0.35, 0.35, 0.35, 0), (1.5, 1.0, 1.5, 0.05)), 1e3)
        if rng.random() < 0.04:  # a tight crop of the face
            edges[:3] = rng.uniform(0.33, 0.55, 3)
        return cls(
            twist=roll * (rng.choice([-1, 1]), 1, 1),
            look=CameraLook.random(rng),
            resolution=resolution,
            head_error=head_error,
            box_error=rng.normal(0, (0.06, 0.02, 0.06, 0.03)),
            eye_error=rng.normal(0, 0.005, (2, 1, 3)),
            glints=rng.uniform((-3.5, -3.5, 0.5, 0.5, 0.3), (3.5, 2.5, 1.6, 1.4, 1), (rng.poisson(0.8), 5)),
            glare=rng.uniform((-20, -14, 2, 2, 0.1), (20, 14, 12, 8, 0.6), (rng.poisson(0.12), 5)),
            pan=rng.normal(0, (0.5, 0.15)) * (rng.random() < PANNING_SHARE),
            picture_edges=edges,
            face_blocks=int(rng.integers(2, 7))
            * (rng.random() < ANONYMISED_SHARE and frame.facing @ frame.eyes[0] < 0),
            misses_head=bool(misses_head),
            head_from_landmarks=not misses_head and rng.random() < 0.65,
        )


class Augmenter:
    """Makes the samples of one batch. Earlier people in it become bystanders of later ones."""

    def __init__(self, config: ModelConfig, backdrops: Sequence[Image], rng: np.random.Generator) -> None:
        self._config, self._backdrops, self._rng = config, backdrops, rng
        self._cutouts: dict[tuple[int, int], list[Image]] = {}

    def __call__(self, clip: Render) -> Sample:
        config, rng = self._config, self._rng
        mishaps = Mishaps.random(*clip[0], rng)
        head_size, body_size = (config.head_px, config.head_px), config.body_px
        head_scene, body_scene = self._scenery(*head_size, far=1.0), self._scenery(*body_size, far=0.6)
        rows, framings = [], []
        for frame, perceived in clip:
            sighting, picture = self._sight(frame, perceived, mishaps)
            framing = inputs.Framing.of(sighting, frame.camera, config, mishaps.twist)
            drift = mishaps.pan * frame.time_s * boxes.size(sighting.box)[1]
            framings.append(replace(framing, box_centre=framing.box_centre + drift))
            head_map, body_map = framing.head_map(config), framing.body_map(config)
            body_patch = Patch(decode_patch(frame.body_png), frame.body_window)
            head_patch = body_patch if mishaps.misses_head else Patch(decode_patch(frame.head_png), frame.head_window)
            if mishaps.face_blocks:
                nose = project(frame.eyes.mean(axis=0) - 0.04 * frame.up, frame.camera)
                head_patch = pixelated(head_patch, boxes.around(nose, 0.62 * frame.head[2]), mishaps.face_blocks)
            rows.append({
                "head_crop": self._crop(frame, head_patch, head_map, head_scene, picture, mishaps),
                "body_crop": self._crop(frame, body_patch, body_map, body_scene, picture, mishaps),
                **inputs.from_landmarks(sighting, framing, config),
                "is_head": np.float32(not mishaps.misses_head),
                **self._eyes(frame, head_patch, sighting.face, framing, mishaps),
                "head_px": np.float32(sighting.head[2] * mishaps.resolution),
                "log_sizes": np.log([frame.head[2] / sighting.head[2], frame.head_m / HEAD_M], dtype=np.float32),
                "openness": np.float32(frame.openness),
                "labelled": np.float32(1),
                "rendered": np.True_,
                **{
                    name: to_virtual(getattr(frame, name), framing.rotation).astype(np.float32)
                    for name in ("gaze", "facing", "up")
                },
            })  # fmt: skip
        return inputs.clip_of(rows, framings, [frame.time_s for frame, _ in clip])

    def _sight(self, frame: LabelledFrame, perceived: Perceived, mishaps: Mishaps) -> tuple[Sighting, Boxes]:
        """Return what perception might report, and the bounds of the picture that it saw."""
        rng, (centre, size) = self._rng, (frame.head[:2], frame.head[2])
        picture = np.array([*centre, centre[0], frame.box[3]]) + mishaps.picture_edges * size * (-1, -1, 1, 1)
        box = frame.box + (mishaps.box_error + rng.normal(0, 0.008, 4)) * np.tile(boxes.size(frame.box), 2)
        keypoints, face = perceived.keypoints, perceived.face
        if keypoints is not None:
            keypoints = keypoints[skeleton.MIRRORED] if rng.random() < MIRRORED_SKELETON_SHARE else keypoints
            keypoints = keypoints + rng.normal(0, 0.02 * size + 0.25 / mishaps.resolution, (18, 3)) * (1, 1, 0)
        if face is not None:
            seen = size * mishaps.resolution >= LEAST_HEAD_PX and not (mishaps.misses_head or mishaps.face_blocks)
            face = _roughen(face, size, mishaps) if seen else None
        head, error = frame.head, mishaps.head_error + rng.normal(0, 0.02, 3)
        if mishaps.head_from_landmarks and keypoints is not None:
            found = head_of(face) if face else np.append(head_centre(keypoints, size), size)
            if np.linalg.norm(found[:2] - centre) < 0.6 * size:
                head, error = found, error * (0.5, 0.5, 0.6 if face else 1)
        head = np.append(head[:2] + error[:2] * size, head[2] * math.exp(error[2]))
        return Sighting(boxes.intersection(box, picture), head, keypoints, face), picture

    def _eyes(
        self, frame: LabelledFrame, head: Patch, face: Face | None, framing: inputs.Framing, mishaps: Mishaps
    ) -> Sample:
        """Return both eyes' crops, and each pupil's place in its own from -1 to 1."""
        width, height = size = self._config.eye_px
        crops, pupils = np.zeros((2, height, width, 3), np.uint8), np.zeros((2, 2), np.float32)
        if face is None or not self._config.extended:
            return {"eyes_crop": crops, "pupils": pupils}
        layers = [head, Patch(decode_patch(frame.eyes_png), frame.eyes_window)] if frame.eyes_png else [head]
        truth = project(frame.eyes[::-1] if framing.mirrored else frame.eyes, frame.camera)
        maps = framing.eye_maps(face, self._config)
        for side, mapping in enumerate(maps):
            cutout = layered(layers, mapping, *size)
            pupil = transform(np.linalg.inv(mapping), truth[side])
            glints = mishaps.glints * (2 * side - 1, 1, 1, 1, frame.openness > 0.55)
            crops[side] = with_reflections(over(cutout, crops[side] + 90), pupil, glints, mishaps.glare)
            pupils[side] = pupil / size * 2 - 1
        head_px = frame.head[2] * width / (inputs.EYE_WINDOW * eye_span(face.eyes))
        filmed = mishaps.look.apply(np.vstack(list(crops)), head_px, frame.head[2] * mishaps.resolution, self._rng)
        return {"eyes_crop": filmed.reshape(crops.shape), "pupils": pupils}

    def _scenery(self, width: int, height: int, far: float) -> tuple[Image, Image | None, Image]:
        """Return what is behind a person, what is in front, and the desk that may hide their legs."""
        rng, front = self._rng, None
        behind = random_backdrop(self._backdrops, width, height, rng)
        others = self._cutouts.get((width, height))
        if others and rng.random() < BYSTANDER_SHARE:
            shift = rng.choice([-1, 1]) * rng.uniform(0.3, 0.8) * width, rng.normal(0, 0.2 * far) * height
            other = warp(
                others[rng.integers(len(others))],
                np.array([[1, 0, shift[0]], [0, 1, shift[1]], [0, 0, 1]]),
                width,
                height,
            )
            behind, front = (behind, other) if rng.random() < 0.25 else (over(other, behind), None)
        return behind, front, random_backdrop((), width, height, rng)

    def _crop(
        self,
        frame: LabelledFrame,
        patch: Patch,
        mapping: Floats,
        scenery: tuple[Image, Image | None, Image],
        picture: Boxes,
        mishaps: Mishaps,
    ) -> Image:
        behind, front, desk = scenery
        height, width = behind.shape[:2]
        cutout = patch.cut(mapping, width, height)
        self._cutouts.setdefault((width, height), []).append(cutout)
        rgb = over(cutout, behind)
        u, v = np.moveaxis(transform(mapping, _pixel_grid(width, height)), -1, 0)
        if frame.cut_off:
            rgb = cv2.copyTo(desk, (v > frame.box[3]).view(np.uint8), rgb)
        if front is not None:
            rgb = over(front, rgb)
        middle = height // 2, width // 2
        step_px = math.hypot(u[middle] - u[middle[0] - 1, middle[1]], v[middle] - v[middle[0] - 1, middle[1]])
        rgb = mishaps.look.apply(rgb, frame.head[2] / step_px, frame.head[2] * mishaps.resolution, self._rng)
        rgb[(u < picture[0]) | (v < picture[1]) | (u > picture[2]) | (v > picture[3])] = 0
        return rgb


@cache
def _pixel_grid(width: int, height: int) -> Floats:
    return np.mgrid[:width, :height].T.astype(float)


def _roughen(face: Face, head_px: float, mishaps: Mishaps) -> Face:
    eyes = face.eyes + mishaps.eye_error * head_px
    return Face(face.outline, eyes, face.has_irises and eye_span(eyes) * mishaps.resolution >= LEAST_EYE_SPAN_PX)
