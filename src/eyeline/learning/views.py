"""A clip of real pictures as the network's inputs, plain or randomly changed: Algorithm 1's augmentation."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial.transform import Rotation

from eyeline.datasets.clips import Clip, Example
from eyeline.datasets.compositing import CameraLook
from eyeline.gaze import inputs
from eyeline.geometry import boxes
from eyeline.geometry.arrays import Floats, Image
from eyeline.geometry.directions import to_virtual
from eyeline.geometry.face import eye_span
from eyeline.geometry.warp import Patch
from eyeline.io.model_directory import ModelConfig
from eyeline.learning.augment import Sample
from eyeline.records import Sighting

ROLL_DEG = 6.0
HEAD_ERROR, BOX_ERROR = (0.05, 0.05, 0.08), (0.04, 0.02, 0.04, 0.02)
"""Standard deviations: of the head's centre in its sizes and of its size's logarithm; of the edges in box sizes."""
SHRUNK_SHARE, MOST_SHRUNK = 0.3, 0.4
NO_LABEL = np.array([0.0, 0, -1])


def random_twist(rng: np.random.Generator) -> Floats:
    """Return a roll and perhaps a mirroring. It turns the label too, so the two views of a sample must share it."""
    return Rotation.from_euler("z", rng.normal(0, ROLL_DEG), degrees=True).as_matrix() * (rng.choice([-1, 1]), 1, 1)


@dataclass(frozen=True)
class Change:
    """What one view does to every frame of a clip. None of it moves the gaze in the world."""

    look: CameraLook
    resolution: float
    head_error: Floats
    box_error: Floats
    rng: np.random.Generator

    @classmethod
    def random(cls, rng: np.random.Generator) -> Change:
        resolution = MOST_SHRUNK ** rng.random() if rng.random() < SHRUNK_SHARE else 1.0
        return cls(CameraLook.random(rng), resolution, rng.normal(0, HEAD_ERROR), rng.normal(0, BOX_ERROR), rng)

    def misplace(self, sighting: Sighting) -> Sighting:
        size, keypoints = sighting.head[2], sighting.keypoints
        head = np.append(sighting.head[:2] + self.head_error[:2] * size, size * math.exp(self.head_error[2]))
        box = sighting.box + self.box_error * np.tile(boxes.size(sighting.box), 2)
        if keypoints is not None:
            keypoints = keypoints + self.rng.normal(0, 0.02 * size, keypoints.shape) * (1, 1, 0)
        return replace(sighting, box=box, head=head, keypoints=keypoints)

    def refilm(self, crops: dict[str, Image], sighting: Sighting, config: ModelConfig) -> dict[str, Image]:
        size = sighting.head[2]
        head_px = {
            "head_crop": config.head_px / config.head_margin,
            "body_crop": size * min(np.divide(config.body_px, boxes.size(sighting.box))),
        }
        if config.extended and sighting.face:
            head_px["eyes_crop"] = size * config.eye_px[0] / (inputs.EYE_WINDOW * eye_span(sighting.face.eyes))
        # The picture is as soft as its camera made it already, so only the crop's own detail is taken away.
        return crops | {
            name: self.look.apply(crop.reshape(-1, *crop.shape[-2:]), px, px * self.resolution, self.rng).reshape(
                crop.shape
            )
            for name, px in head_px.items()
            for crop in [crops[name]]
        }


class Opened:
    """Some frames of a clip, decoded once for all their views."""

    def __init__(self, clip: Clip, frames: slice) -> None:
        self._frames: list[tuple[Example, tuple[Patch, Patch]]] = [(e, e.patches()) for e in clip.examples[frames]]
        self._labelled = clip.labelled[frames]
        self._gazes = np.where(self._labelled[:, None], clip.gazes[frames], NO_LABEL)

    def view(self, config: ModelConfig, twist: Floats | None = None, change: Change | None = None) -> Sample:
        rows, framings = [], []
        for (example, patches), gaze, labelled in zip(self._frames, self._gazes, self._labelled, strict=True):
            sighting = change.misplace(example.sighting) if change else example.sighting
            framings.append(framing := inputs.Framing.of(sighting, example.camera, config, twist))
            crops = inputs.crops(*patches, sighting, framing, config)
            rows.append({
                **(change.refilm(crops, sighting, config) if change else crops),
                **inputs.from_landmarks(sighting, framing, config),
                **_UNKNOWN,
                "gaze": to_virtual(gaze, framing.rotation).astype(np.float32),
                "labelled": np.float32(labelled),
                "head_px": np.float32(sighting.head[2]),
            })  # fmt: skip
        return inputs.clip_of(rows, framings, [example.time_s for example, _ in self._frames])


_UNKNOWN = {
    "rendered": np.False_,
    "is_head": np.float32(1),
    "openness": np.float32(0),
    **{name: np.zeros(shape, np.float32) for name, shape in (("facing", 3), ("up", 3), ("log_sizes", 2))},
    "pupils": np.zeros((2, 2), np.float32),
}
"""What only the simulator knows. `GazeTraining` fills it in from a teacher."""
