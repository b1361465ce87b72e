"""A sighting as the network's inputs. Inference and training both come through here."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from eyeline.geometry import boxes, skeleton
from eyeline.geometry import face as landmarks
from eyeline.geometry.arrays import Boxes, Flags, Floats, Image, Pixels
from eyeline.geometry.camera import Camera, project, unproject
from eyeline.geometry.directions import aim
from eyeline.geometry.warp import Patch, Whole, window_map
from eyeline.io.model_directory import ModelConfig
from eyeline.records import Face, Sighting

BRANCHES = ("head", "body", "pose", "velocity", "face", "eyes")
HEAD, BODY, POSE, VELOCITY, FACE, EYES = range(len(BRANCHES))
FACE_FEATURES = 17
BODY_MARGIN = 1.1
SIDES = np.array([[0, -0.5], [0.5, 0], [0, 0.5], [-0.5, 0]])
"""The middles of a box's sides."""
LEAST_CONFIDENCE = 0.3
SKELETON_UNIT = 3.0
"""In head sizes."""
EYEBALL_PER_SPAN = 0.19
"""An eyeball's radius, 12 mm, over the distance between the eyes."""
FASTEST = 3.0
"""In box heights a second. Anything faster is a jump of the box."""
EYE_WINDOW = 0.72
"""An eye crop's width, over the distance between the eyes."""


@dataclass(frozen=True)
class Framing:
    """How one sighting is shown to the network. Places are on the virtual camera's plane z = 1."""

    camera: Camera
    rotation: Floats
    """From the real camera to the virtual one. A reflection gives the mirror image."""
    head: Boxes
    box: Boxes
    box_centre: Pixels
    plane_per_px: float

    @classmethod
    def of(cls, sighting: Sighting, camera: Camera, config: ModelConfig, twist: Floats | None = None) -> Framing:
        """`twist` rolls or mirrors the virtual camera, which is how training augments."""
        rotation = aim(unproject(sighting.head[:2], camera)) if config.crops == "virtual" else np.eye(3)
        rotation = rotation if twist is None else twist @ rotation
        centre = boxes.centre(sighting.box)
        sides = sighting.head[:2] + SIDES * sighting.head[2], centre + SIDES * boxes.size(sighting.box)
        head, box = _on_plane(np.array(sides), camera, rotation)
        head_size = math.sqrt(math.dist(head[0], head[2]) * math.dist(head[1], head[3]))
        head_box = boxes.around(head.sum(axis=0) / 4, head_size)
        return cls(camera, rotation, head_box, boxes.enclosing(box), centre, head_size / sighting.head[2])

    @property
    def mirrored(self) -> bool:
        return bool(cv2.determinant(self.rotation) < 0)

    def place(self, pixels: Pixels) -> Floats:
        return _on_plane(pixels, self.camera, self.rotation)

    def head_map(self, config: ModelConfig) -> Floats:
        """Return the map from the head crop's pixels to the picture's."""
        window = boxes.around(boxes.centre(self.head), boxes.size(self.head) * config.head_margin)
        return self._map(window, config.head_px, config.head_px)

    def body_map(self, config: ModelConfig) -> Floats:
        return self._map(self._body_window(config), *config.body_px)

    def eye_maps(self, face: Face, config: ModelConfig) -> list[Floats]:
        """Return the left and the right eye's maps. The left crop is mirrored, so that one backbone serves both."""
        _, eyes = self.landmarks_of(face)
        size = EYE_WINDOW * landmarks.eye_span(eyes) * np.array(config.eye_px) / config.eye_px[0]
        windows = boxes.around(eyes[:, [landmarks.OUTER, landmarks.INNER], :2].mean(axis=1), size)
        left, right = (self._map(window, *config.eye_px) for window in windows)
        return [left @ np.array([[-1, 0, config.eye_px[0] - 1], [0, 1, 0], [0, 0, 1]]), right]

    def head_crop(self, patch: Patch | Whole, config: ModelConfig) -> Image:
        return patch.cut(self.head_map(config), config.head_px, config.head_px)

    def body_crop(self, patch: Patch | Whole, config: ModelConfig) -> Image:
        return patch.cut(self.body_map(config), *config.body_px)

    def eyes_crop(self, patch: Patch | Whole, face: Face, config: ModelConfig) -> Image:
        return np.array([patch.cut(mapping, *config.eye_px) for mapping in self.eye_maps(face, config)])

    def landmarks_of(self, face: Face) -> tuple[Floats, Floats]:
        """Return the face's outline and eyes as the virtual camera sees them."""
        outline, eyes = (
            np.concatenate([self.place(points[..., :2]), points[..., 2:] * self.plane_per_px], axis=-1)
            for points in (face.outline, face.eyes)
        )
        return (outline[landmarks.MIRRORED_OUTLINE], eyes[::-1]) if self.mirrored else (outline, eyes)

    def head_mask(self, config: ModelConfig) -> Flags:
        """Return the body crop's pixels: true inside the head's box."""
        window = self._body_window(config)
        across, down = (
            window[axis] + np.arange(0.5, count) * ((window[axis + 2] - window[axis]) / count)
            for axis, count in enumerate(config.body_px)
        )
        left, top, right, bottom = self.head
        return ((down >= top) & (down <= bottom))[:, None] & (across >= left) & (across <= right)

    def _body_window(self, config: ModelConfig) -> Boxes:
        padded = boxes.around(boxes.centre(self.box), boxes.size(self.box) * BODY_MARGIN)
        return boxes.fit_aspect(padded, config.body_px[0] / config.body_px[1])

    def _map(self, window: Boxes, width: int, height: int) -> Floats:
        to_rays = self.rotation.T @ window_map(window, width, height)
        if not self.camera.distortion:
            return self.camera.matrix @ to_rays
        # Within one crop, a lens is close to the homography through four of its points.
        inner = boxes.corners(np.array([0.2, 0.2, 0.8, 0.8]) * (width, height, width, height))
        seen = project(np.column_stack([inner, np.ones(4)]) @ to_rays.T, self.camera)
        return cv2.getPerspectiveTransform(inner.astype(np.float32), seen.astype(np.float32)).astype(float)


def crops(
    head: Patch | Whole, body: Patch | Whole, sighting: Sighting, framing: Framing, config: ModelConfig
) -> dict[str, Image]:
    """Return the pictures that the network sees."""
    eyes = np.zeros((2, *config.eye_px[::-1], 3), np.uint8)
    if config.extended and sighting.face:
        eyes = framing.eyes_crop(head, sighting.face, config)
    return {
        "head_crop": framing.head_crop(head, config),
        "body_crop": framing.body_crop(body, config),
        "eyes_crop": eyes,
    }


def skeleton_input(sighting: Sighting, framing: Framing) -> Floats:
    """Return (18, 3): each joint's place from the head, and its confidence; zeros for an unseen joint."""
    if sighting.keypoints is None:
        return np.zeros((len(skeleton.JOINTS), 3), np.float32)
    keypoints = sighting.keypoints[skeleton.MIRRORED] if framing.mirrored else sighting.keypoints
    places = (framing.place(keypoints[:, :2]) - boxes.centre(framing.head)) / boxes.size(framing.head) / SKELETON_UNIT
    in_view = boxes.contains(sighting.box + 0.3 * sighting.head[2] * np.array([-1, -1, 1, 1]), keypoints[:, :2])
    seen = in_view & (keypoints[:, 2] >= LEAST_CONFIDENCE)
    return (np.column_stack([places, keypoints[:, 2]]) * seen[:, None]).astype(np.float32)


def face_input(sighting: Sighting, framing: Framing) -> Floats:
    """Return the face's axes, and the nose, pupils and lids relative to it; zeros without a face."""
    face = sighting.face
    if face is None:
        return np.zeros(FACE_FEATURES, np.float32)
    outline, eyes = framing.landmarks_of(face)
    _, up, forwards = landmarks.face_axes(outline)
    span = landmarks.eye_span(eyes)
    nose = outline[landmarks.NOSE_TIP] - outline[[landmarks.LEFT_CHEEK, landmarks.RIGHT_CHEEK]].mean(axis=0)
    corners = eyes[:, [landmarks.OUTER, landmarks.INNER]].mean(axis=1, keepdims=True)
    offsets = (eyes - corners)[..., :2] / (EYEBALL_PER_SPAN * span) * face.has_irises
    lids = offsets[:, [landmarks.UPPER, landmarks.LOWER]] @ up[:2]
    parts = (
        forwards,
        up,
        nose[:2] / span,
        2 * offsets[:, landmarks.PUPIL].ravel(),
        lids.ravel(),
        [face.has_irises],
    )
    return np.concatenate(parts, dtype=np.float32)


def velocity_input(framings: Sequence[Framing], times_s: Sequence[float]) -> Floats:
    """Return (frames, 3): the box's motion in heights a second, and the interval's logarithm about 0.1 s."""
    if len(framings) == 1:
        return np.zeros((1, 3), np.float32)
    centres, later = np.array([each.box_centre for each in framings]), framings[1:]
    pairs, rotations = np.stack([centres[:-1], centres[1:]], axis=1), np.array([each.rotation for each in later])
    places, intervals_s = _on_plane(pairs, framings[0].camera, rotations), np.maximum(np.diff(times_s), 1e-3)[:, None]
    speeds = (places[:, 1] - places[:, 0]) / boxes.size(np.array([each.box for each in later]))[:, 1:] / intervals_s
    rows = np.hstack([speeds.clip(-FASTEST, FASTEST), np.log(intervals_s / 0.1).clip(-1.5, 1.0)], dtype=np.float32)
    return rows[[0, *range(len(rows))]]


def kept_branches(config: ModelConfig) -> Flags:
    return np.array([branch not in config.without for branch in BRANCHES])


def from_landmarks(sighting: Sighting, framing: Framing, config: ModelConfig) -> dict[str, Any]:
    """Return one frame's inputs other than the crops. `present` tells which of `BRANCHES` have something to see."""
    has_face = config.extended and sighting.face is not None
    present = np.array([1, 1, sighting.keypoints is not None, 0, has_face, has_face], np.float32)
    return {
        "mask": framing.head_mask(config),
        "keypoints": skeleton_input(sighting, framing),
        "face": face_input(sighting, framing),
        "present": present * kept_branches(config),
    }


def clip_of(
    frames: Sequence[Mapping[str, Any]], framings: Sequence[Framing], times_s: Sequence[float]
) -> dict[str, Floats]:
    """Stack frames' inputs, and add the velocity that only a clip has."""
    clip = {name: np.array([frame[name] for frame in frames]) for name in frames[0]}
    clip["present"][:, VELOCITY] = len(frames) > 1
    return clip | {"velocity": velocity_input(framings, times_s)}


def _on_plane(pixels: Pixels, camera: Camera, rotation: Floats) -> Floats:
    rays = unproject(pixels, camera) @ rotation.mT
    return rays[..., :2] / np.maximum(rays[..., 2:], 0.2)  # a near body can reach behind a camera aimed at its head
