"""The losses, one value for each frame. Equation numbers are those of the UAGE paper."""

import torch
from torch import Tensor
from torch.nn import functional as F

from eyeline.learning.network import Gaussian

CONE_COVERAGE = 0.9
SAME_GAZE = 0.99
"""A cosine: about 8 degrees."""
SMALL_ADULT, CHILD_WEIGHT = -0.1, 30


def kl_divergence(p: Gaussian, q: Gaussian) -> Tensor:
    """Eq. 1, KL(p || q), for diagonal covariances."""
    log_ratio = p.log_variance - q.log_variance
    return 0.5 * ((p.mean - q.mean) ** 2 / q.log_variance.exp() - log_ratio + log_ratio.exp() - 1).sum(dim=-1)


def cosine_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    """Eq. 2, for unit vectors."""
    return 1 - (predicted * truth).sum(dim=-1)


def gaze_loss(divergence: Tensor, cosine: Tensor, divergence_weight: float, cosine_weight: float = 1.0) -> Tensor:
    """Eq. 3."""
    return divergence_weight * divergence + cosine_weight * cosine


def positive_pairs(gazes: Tensor) -> Tensor:
    """Eq. 4: (N, N) flags, whose row i is P(i)."""
    directions = F.normalize(gazes, dim=-1)
    return (directions @ directions.T > SAME_GAZE).fill_diagonal_(False)


def contrastive_loss(embeddings: Tensor, positives: Tensor, temperature: float) -> Tensor:
    """Eq. 5, for (N, features). It is 0 for a sample without positives."""
    directions = F.normalize(embeddings, dim=-1)
    itself = torch.eye(len(directions), dtype=torch.bool, device=directions.device)
    log_shares = (directions @ directions.T / temperature).masked_fill(itself, -1e9).log_softmax(dim=-1)
    return -(log_shares * positives).sum(dim=-1) / positives.sum(dim=-1).clamp_min(1)


def adaptation_loss(gaze: Tensor, contrastive: Tensor, contrastive_weight: float, gaze_weight: float = 1.0) -> Tensor:
    """Eq. 6."""
    return gaze_weight * gaze + contrastive_weight * contrastive


def angle(predicted: Tensor, truth: Tensor) -> Tensor:
    """The angle in radians. Unlike Eq. 2, its gradient does not vanish for small errors."""
    return torch.atan2(torch.linalg.cross(predicted, truth).norm(dim=-1), (predicted * truth).sum(dim=-1))


def cone_loss(log_cone: Tensor, error_rad: Tensor) -> Tensor:
    """The pinball loss, which is least when the cone holds `CONE_COVERAGE` of the errors."""
    excess = error_rad.detach().clamp_min(1e-3).log() - log_cone
    return torch.maximum(CONE_COVERAGE * excess, (CONE_COVERAGE - 1) * excess)


def size_loss(predicted: Tensor, truth: Tensor) -> Tensor:
    """For `Prediction.log_sizes`. Small children are few, and unweighted would all be taken for adults."""
    in_picture, in_life = (predicted - truth).abs().unbind(dim=-1)
    return in_picture + in_life * (1 + CHILD_WEIGHT * (SMALL_ADULT - truth[..., 1]).clamp_min(0))
