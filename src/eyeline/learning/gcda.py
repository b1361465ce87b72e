"""One step of gaze-guided contrastive domain adaptation: the body of Algorithm 1's loop."""

from typing import Any

import torch
from torch import Tensor, nn

from eyeline.gaze.inputs import BRANCHES
from eyeline.learning import losses
from eyeline.learning.batches import Batch
from eyeline.learning.module import GazeTraining, eye_loss
from eyeline.learning.network import UAGE, mlp

CONTRASTED = ("head", "body")
PROJECTION_FEATURES, TEMPERATURE = 64, 0.1


class Adaptation(GazeTraining):
    def __init__(
        self, network: UAGE, teacher: UAGE | None, learning_rate: float, steps: int, contrastive_weight: float
    ) -> None:
        """With no `contrastive_weight` (mu 2 of Eq. 6) this is fine-tuning."""
        super().__init__(network, learning_rate, steps, False, teacher)
        self._contrastive_weight = contrastive_weight
        widths = {name: network.image_branches[name].features for name in CONTRASTED}
        self.projections = nn.ModuleDict(
            {name: mlp(width, width, PROJECTION_FEATURES) for name, width in widths.items()}
        )
        self.pair_counts: Tensor
        self.register_buffer("pair_counts", torch.zeros(3, dtype=torch.float64))
        # A few clips would give poor statistics.
        self.freeze_layers([layer for layer in network.modules() if isinstance(layer, nn.BatchNorm2d)])

    @property
    def positives_per_anchor(self) -> tuple[float, float]:
        """All of them, and those from other samples than the anchor's own two views."""
        anchors, every, others = self.pair_counts.tolist()
        return every / max(anchors, 1), others / max(anchors, 1)

    def training_step(self, batch: Batch) -> Tensor:
        batch = self.encode(batch)
        loss = self.gaze_loss(batch)
        if self.network.config.extended:
            loss = loss + self.head_loss(batch) + eye_loss(batch)
        if self._contrastive_weight:
            contrastive = torch.stack([self.contrastive_loss(batch, name) for name in CONTRASTED]).mean()
            self.log("train/contrastive", contrastive)
            loss = losses.adaptation_loss(loss, contrastive, self._contrastive_weight)
        self.log("train/loss", loss)
        return loss

    def contrastive_loss(self, batch: Batch, branch: str) -> Tensor:
        """Each labelled frame is an anchor, among the frames of all processes."""
        usable = self._gathered(batch["labelled"] * batch["present"][..., BRANCHES.index(branch)]) > 0
        embeddings = self._gathered(self.projections[branch](batch[branch]))[usable]
        positives = losses.positive_pairs(self._gathered(batch["gaze"])[usable])
        sample = usable.nonzero()[:, 0] // 2
        counts = usable.sum(), positives.sum(), (positives & (sample[:, None] != sample)).sum()
        self.pair_counts += torch.stack(counts)
        return losses.contrastive_loss(embeddings, positives, TEMPERATURE).sum() / max(len(embeddings), 1)

    def _gathered(self, rows: Tensor) -> Tensor:
        everyone: Any = self.all_gather(rows, sync_grads=rows.requires_grad)
        return everyone.reshape(-1, *rows.shape[1:])
