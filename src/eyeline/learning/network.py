"""UAGE (Lan, Hu and Liu), section 3.1, split so that each frame is encoded once."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eyeline.gaze import cues
from eyeline.gaze.inputs import BODY, EYES, FACE, FACE_FEATURES, HEAD, POSE, VELOCITY, kept_branches
from eyeline.io.model_directory import ModelConfig
from eyeline.learning.resnet import ResNet
from eyeline.learning.stgcn import STGCN

MASK_POOL_PX, MASK_FEATURES = 8, 16
POSE_FEATURES, VELOCITY_FEATURES, FACE_OUTPUTS, LABEL_FEATURES = 64, 32, 96, 32


class Gaussian(NamedTuple):
    mean: Tensor
    log_variance: Tensor

    def sample(self, noise: Tensor | None = None) -> Tensor:
        noise = torch.randn_like(self.mean) if noise is None else noise
        return self.mean + noise * (self.log_variance / 2).exp()


class Prediction(NamedTuple):
    """Each has (clips, frames) in front. Directions are in each frame's virtual camera."""

    gaze: Tensor
    facing: Tensor | None = None
    up: Tensor | None = None
    log_cone: Tensor | None = None
    """Of the cone's half-angle in radians."""
    log_sizes: Tensor | None = None
    """Of the head's true size over the sighting's, and over an average adult's."""


def mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class ImageBranch(nn.Module):
    mean: Tensor
    std: Tensor

    def __init__(self, config: ModelConfig, blocks: tuple[int, ...], width: int, height: int) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(config.pixel_mean), persistent=False)
        self.register_buffer("std", 255 * torch.tensor(config.pixel_std), persistent=False)
        self.backbone = ResNet(blocks)
        self.features = self.backbone.channels
        self.summary = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Flatten())
        if config.extended:
            # A trimmed backbone has not yet related the parts of its crop, so averaging would lose their layout.
            cells, self.features = (
                (width // self.backbone.stride) * (height // self.backbone.stride),
                config.hidden,
            )
            self.summary = nn.Sequential(
                nn.Conv2d(self.backbone.channels, 64, 1, bias=False),
                nn.BatchNorm2d(64),
                nn.ReLU(),
                nn.Flatten(),
                nn.Linear(64 * cells, self.features),
                nn.LayerNorm(self.features),
            )

    def forward(self, crops: Tensor) -> Tensor:
        """Encode (N, height, width, 3) bytes."""
        return self.summary(self.backbone(((crops.float() - self.mean) / self.std).permute(0, 3, 1, 2)))


class EyeBranch(ImageBranch):
    """Gives each eye the features that `gaze.cues` lays out."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, config.eye_blocks, *config.eye_px)
        self.output = mlp(self.features, self.features, cues.EYE_FEATURES)
        self.unmirror: Tensor
        self.register_buffer("unmirror", torch.ones(2, cues.EYE_FEATURES), persistent=False)
        self.unmirror[0, 0] = -1

    def forward(self, eye_crops: Tensor) -> Tensor:
        """Encode (N, 2, height, width, 3) bytes."""
        crops = eye_crops.flatten(0, 1).float()
        # An eye in the shadow of a brow should look like one in the light.
        crops = crops - crops.mean(dim=(1, 2), keepdim=True)
        crops = crops / (crops.abs().mean(dim=(1, 2, 3), keepdim=True) * 1.5 + 4)
        features = self.summary(self.backbone(crops.permute(0, 3, 1, 2)))
        return self.output(features).reshape(-1, 2, cues.EYE_FEATURES) * self.unmirror


class FrameEncoder(nn.Module):
    """The head and body branches' backbones."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.head = ImageBranch(config, config.head_blocks, config.head_px, config.head_px)
        self.body = ImageBranch(config, config.body_blocks, *config.body_px)
        self.is_head = nn.Linear(self.head.features, 1) if config.extended else None

    def forward(self, head_crop: Tensor, body_crop: Tensor) -> tuple[Tensor, ...]:
        head, body = self.head(head_crop), self.body(body_crop)
        return (head, body) if self.is_head is None else (head, body, self.is_head(head)[:, 0].sigmoid())


class TemporalModel(nn.Module):
    """The other branches, the CVAE and the decoder."""

    def __init__(self, config: ModelConfig, image_features: int) -> None:
        super().__init__()
        self.extended, hidden = config.extended, config.hidden
        mask_cells = (config.body_px[0] // MASK_POOL_PX) * (config.body_px[1] // MASK_POOL_PX)
        self.head_position = nn.Sequential(
            nn.AvgPool2d(MASK_POOL_PX), nn.Flatten(2), nn.Linear(mask_cells, MASK_FEATURES)
        )
        self.pose = STGCN(config.pose_channels, POSE_FEATURES)
        self.velocity = nn.Linear(3 if self.extended else 2, VELOCITY_FEATURES)
        self.face = mlp(FACE_FEATURES, FACE_OUTPUTS, FACE_OUTPUTS) if self.extended else None
        features = image_features + MASK_FEATURES + POSE_FEATURES + VELOCITY_FEATURES
        features += (FACE_OUTPUTS + 2 * cues.EYE_FEATURES) * self.extended
        self.kept: Tensor
        self.register_buffer("kept", torch.tensor(kept_branches(config)).float(), persistent=False)
        self.has_cvae = "cvae" not in config.without
        if self.has_cvae:
            self.observation_encoder = nn.LSTM(features, hidden, batch_first=True)
            self.label_encoder = nn.LSTM(3, LABEL_FEATURES, batch_first=True)
            self.prior = mlp(hidden, hidden, 2 * config.latent)
            self.recognition = mlp(hidden + LABEL_FEATURES, hidden, 2 * config.latent)
        decoded = hidden + config.latent if self.has_cvae else features
        self.decoder = nn.LSTM(decoded, hidden // 2, batch_first=True, bidirectional=True)
        self.output = mlp(hidden + features, 2 * hidden, 14) if self.extended else mlp(hidden, hidden, 3)

    def observe(
        self,
        head: Tensor,
        body: Tensor,
        mask: Tensor,
        keypoints: Tensor,
        velocity: Tensor,
        face: Tensor,
        eyes: Tensor,
        present: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return the branches' features side by side, and their embedding h_x. A missing branch gives zeros."""
        branches = [
            (HEAD, head),
            (HEAD, self.head_position(mask)),
            (BODY, body),
            (POSE, self.pose(keypoints)),
            (VELOCITY, self.velocity(velocity[..., : self.velocity.in_features]).relu()),
        ]
        if self.face is not None:
            branches += [(FACE, self.face(face)), (EYES, eyes.flatten(2))]
        present = present * self.kept
        features = torch.cat([output * present[..., index : index + 1] for index, output in branches], dim=-1)
        return features, self.observation_encoder(features)[0] if self.has_cvae else features

    def believe(self, observed: Tensor) -> Gaussian:
        """The prior network, p(Z | X)."""
        return Gaussian(*self.prior(observed).chunk(2, dim=-1))

    def recognise(self, observed: Tensor, gaze: Tensor) -> Gaussian:
        """The recognition network, q(Z | X, Y)."""
        return Gaussian(*self.recognition(torch.cat([observed, self.label_encoder(gaze)[0]], dim=-1)).chunk(2, dim=-1))

    def decode(self, features: Tensor, observed: Tensor, latent: Tensor | None) -> Prediction:
        decoded = self.decoder(observed if latent is None else torch.cat([observed, latent], dim=-1))[0]
        if not self.extended:
            return Prediction(F.normalize(self.output(decoded), dim=-1))
        # The frame's own features go round the LSTMs, which would blur a glance.
        outputs = self.output(torch.cat([decoded, features], dim=-1))
        gaze, facing, up, log_cone, log_sizes, trust = outputs.split([3, 3, 3, 1, 2, 2], dim=-1)
        # Each eye's own answer is added by its precision: layers that had to pass it on would shrink large angles.
        eyes = torch.stack(features[..., -2 * cues.EYE_FEATURES :].chunk(2, dim=-1), dim=-2)
        weights = (trust - 2 * eyes[..., cues.LOG_ERROR].detach()).clamp(max=4).exp()
        gaze = gaze + (weights[..., None] * eyes[..., cues.DIRECTION]).sum(dim=-2)
        gaze, facing, up = (F.normalize(direction, dim=-1) for direction in (gaze, facing, up))
        return Prediction(gaze, facing, up, log_cone[..., 0], 0.1 * log_sizes)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        """The inputs are those of `observe`, and then noise for z. Zeros give the prior's mean."""
        features, observed = self.observe(*inputs[:-1])
        latent = self.believe(observed).sample(inputs[-1]) if self.has_cvae else None
        return tuple(part for part in self.decode(features, observed, latent) if part is not None)


class UAGE(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.frame = FrameEncoder(config)
        self.eyes = EyeBranch(config) if config.extended else None
        self.temporal = TemporalModel(config, self.frame.head.features + self.frame.body.features)

    @property
    def image_branches(self) -> dict[str, ImageBranch]:
        return {"head": self.frame.head, "body": self.frame.body} | ({"eyes": self.eyes} if self.eyes else {})
