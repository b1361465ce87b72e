"""One training step: the network, its losses and its optimiser."""

import math
from typing import Any

import lightning
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from eyeline.gaze import cues
from eyeline.gaze.inputs import BODY, BRANCHES, EYES, HEAD
from eyeline.inference.engine import has_bf16
from eyeline.learning import losses
from eyeline.learning.batches import Batch
from eyeline.learning.network import UAGE, ImageBranch
from eyeline.records import CUES

TEMPORAL_INPUTS = ("head", "body", "mask", "keypoints", "velocity", "face", "eyes", "present")
DIVERGENCE_WEIGHT = 0.1
"""Lambda 1 of Eq. 3. Much less, and the decoder reads the label from the recognition network."""
EXTENDED_DIVERGENCE_WEIGHT = 0.02
"""A network that also learns through the prior's mean can afford less, which spreads its samples wider."""
WARM_UP_SHARE, WEIGHT_DECAY = 0.03, 0.05


class GazeTraining(lightning.LightningModule):
    def __init__(
        self, network: UAGE, learning_rate: float, steps: int, freeze_backbones: bool, teacher: UAGE | None = None
    ) -> None:
        """Real data has labels for the gaze alone. The `teacher` gives the rest, which would otherwise decay."""
        super().__init__()
        self.network, self.teacher, self._learning_rate, self.steps = network, teacher, learning_rate, steps
        frame = network.frame
        # Directions read straight off each backbone give it a gradient before the LSTMs have learnt to pass one.
        self.head_probe, self.body_probe = nn.Linear(frame.head.features, 9), nn.Linear(frame.body.features, 3)
        self._frozen: list[nn.Module] = [frame, *network.image_branches.values()] if freeze_backbones else []
        if network.eyes is not None:
            # ImageNet's early filters know real pictures, which renders could only spoil; it is faster too.
            self._frozen += frame.head.backbone.early_layers + frame.body.backbone.early_layers
            self._frozen += network.eyes.backbone.early_layers[:-1]
        self.to(memory_format=torch.channels_last)
        self.freeze_layers([teacher] if teacher else [])

    def freeze_layers(self, layers: list[nn.Module]) -> None:
        self._frozen += layers
        for layer in self._frozen:
            layer.requires_grad_(False)
        self.train()

    def train(self, mode: bool = True) -> GazeTraining:
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self

    def encode(self, batch: Batch) -> Batch:
        """Return the batch with features in place of crops, and with the teacher's labels."""
        if "head" in batch:
            return batch
        encoded = self._encode_with(self.network, batch)
        return encoded | self._taught(self.teacher, batch) if self.teacher else encoded

    def _encode_with(self, network: UAGE, batch: Batch) -> Batch:
        encoded = {name: value for name, value in batch.items() if "crop" not in name}
        encoded["eyes"] = batch["gaze"].new_zeros(*batch["is_head"].shape, 2, cues.EYE_FEATURES)
        halved = has_bf16() if self.device.type == "cpu" else torch.cuda.is_bf16_supported(including_emulation=False)
        with torch.autocast(self.device.type, torch.bfloat16, enabled=halved):
            for name, branch in network.image_branches.items():
                present = batch["present"][..., BRANCHES.index(name)] > 0
                encoded[name] = _encode_present(branch, batch[f"{name}_crop"], present)
        return encoded

    @torch.no_grad()
    def _taught(self, teacher: UAGE, batch: Batch) -> Batch:
        assert teacher.frame.is_head is not None
        encoded = self._encode_with(teacher, batch)
        _, facing, up, _, log_sizes = _through_prior(teacher, encoded)
        eyes = encoded["eyes"]
        labels = {"facing": facing, "up": up, "log_sizes": log_sizes, "pupils": eyes[..., cues.PUPIL_PLACE]}
        labels["openness"] = eyes[..., cues.OPENNESS].sigmoid().mean(dim=-1)
        labels["is_head"] = teacher.frame.is_head(encoded["head"])[..., 0].sigmoid()
        for name, label in labels.items():
            label[batch["rendered"]] = batch[name][batch["rendered"]]
        return labels

    def predict(self, batch: Batch) -> tuple[Tensor, ...]:
        """Predict through the prior alone, as inference does."""
        return _through_prior(self.network, self.encode(batch))

    def training_step(self, batch: Batch) -> Tensor:
        encoded = self.encode(batch)
        loss = self.gaze_loss(encoded)
        if self.network.config.extended and "head" not in batch:
            loss = loss + self.head_loss(encoded) + self._probe_loss(encoded) + eye_loss(encoded)
        self.log("train/loss", loss)
        return loss

    def gaze_loss(self, batch: Batch) -> Tensor:
        """Eq. 3, and for an extended network the losses of what else it answers."""
        temporal, gaze, extended = self.network.temporal, batch["gaze"], self.network.config.extended
        features, observed = temporal.observe(*_temporal_inputs(batch))
        mean, drawn, divergence = None, None, gaze.new_zeros(())
        if temporal.has_cvae:
            prior, posterior = (
                temporal.believe(observed),
                temporal.recognise(observed, gaze * batch["labelled"][..., None]),
            )
            mean, drawn, divergence = prior.mean, posterior.sample(), losses.kl_divergence(prior, posterior)
        cosine = losses.cosine_loss(temporal.decode(features, observed, drawn).gaze, gaze)
        loss = losses.gaze_loss(divergence, cosine, EXTENDED_DIVERGENCE_WEIGHT if extended else DIVERGENCE_WEIGHT)
        if not extended:
            return labelled_mean(loss, batch)
        predicted, facing, up, log_cone, log_sizes = temporal.decode(features, observed, mean)
        assert facing is not None and up is not None and log_cone is not None and log_sizes is not None
        error = losses.angle(predicted, gaze)
        head_error = 0.5 * losses.angle(facing, batch["facing"]) + 0.25 * losses.angle(up, batch["up"])
        head_error = head_error + losses.size_loss(log_sizes, batch["log_sizes"])
        self.log("train/error_deg", labelled_mean(error, batch).rad2deg(), prog_bar=True)
        return labelled_mean(0.25 * loss + error + 0.3 * losses.cone_loss(log_cone, error), batch) + head_error.mean()

    def head_loss(self, batch: Batch) -> Tensor:
        """Teach the head branch to tell whether its crop shows a head."""
        assert self.network.frame.is_head is not None
        logits = self.network.frame.is_head(batch["head"])[..., 0]
        loss = F.binary_cross_entropy_with_logits(logits, batch["is_head"], reduction="none")
        return 0.5 * (loss * batch["present"][..., HEAD]).mean()

    def _probe_loss(self, batch: Batch) -> Tensor:
        truth = torch.stack([batch["gaze"], batch["facing"], batch["up"]], dim=-2)
        probed = self.head_probe(batch["head"]).unflatten(-1, (3, 3))
        head = (probed - truth).norm(dim=-1) @ truth.new_tensor([0.4, 0.5, 0.2]) * batch["is_head"]
        body = (self.body_probe(batch["body"]) - batch["gaze"]).norm(dim=-1)
        return labelled_mean(head * batch["present"][..., HEAD] + 0.7 * body * batch["present"][..., BODY], batch)

    def validation_step(self, batch: Batch) -> None:
        batch = self.encode(batch)
        error, best = losses.angle(self.predict(batch)[0], batch["gaze"]).rad2deg().cpu(), cue_of(batch)
        groups = {"all": best >= 0} | {cue: best == index for index, cue in enumerate(CUES)}
        for name, group in groups.items():
            if (chosen := group & (batch["labelled"].cpu() > 0)).any():
                # Every process validates on the same batches, so there is nothing to gather.
                size = int(chosen.sum())
                self.log(
                    f"validation/{name}_deg", error[chosen].mean(), name == "all", batch_size=size, rank_zero_only=True
                )

    def configure_optimizers(self) -> Any:
        trained = [parameter for parameter in self.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in trained if p.ndim > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [p for p in trained if p.ndim <= 1], "weight_decay": 0.0},
        ]
        optimiser = torch.optim.AdamW(groups, self._learning_rate, fused=True)

        def rate(step: int) -> float:
            return min((step + 1) / (WARM_UP_SHARE * self.steps), 0.5 + 0.5 * math.cos(math.pi * step / self.steps))

        return [optimiser], [{"scheduler": torch.optim.lr_scheduler.LambdaLR(optimiser, rate), "interval": "step"}]


def cue_of(encoded: Batch) -> Tensor:
    eyes, present, head_px = (encoded[name].cpu().numpy() for name in ("eyes", "present", "head_px"))
    return torch.from_numpy(cues.best_cue(eyes, present[..., EYES], head_px))


def labelled_mean(values: Tensor, batch: Batch) -> Tensor:
    return (values * batch["labelled"]).sum() / batch["labelled"].sum()


def eye_loss(batch: Batch) -> Tensor:
    """Teach each eye on its own the features that `gaze.cues` lays out."""
    eyes = batch["eyes"]
    miss = (eyes[..., cues.DIRECTION] - batch["gaze"][..., None, :]).norm(dim=-1)
    log_error = (miss.detach().clamp_min(1e-2) / cues.USUAL_ERROR_RAD).log()
    opening = batch["openness"][..., None].expand_as(miss)
    # Weighting by precision spends the backbone on the eyes that can be read.
    precision = (-eyes[..., cues.LOG_ERROR].detach()).exp().clamp(0.3, 2)
    loss = 3 * precision * miss + 0.15 * F.smooth_l1_loss(
        eyes[..., cues.LOG_ERROR], log_error, reduction="none", beta=0.5
    )
    loss = loss + F.binary_cross_entropy_with_logits(eyes[..., cues.OPENNESS], opening, reduction="none")
    loss = loss + 0.5 * (eyes[..., cues.PUPIL_PLACE] - batch["pupils"]).norm(dim=-1).clamp(max=1)
    return labelled_mean(loss.mean(dim=-1) * batch["present"][..., EYES], batch)


def _temporal_inputs(batch: Batch) -> list[Tensor]:
    return [batch[name].float() for name in TEMPORAL_INPUTS]


def _through_prior(network: UAGE, encoded: Batch) -> tuple[Tensor, ...]:
    return network.temporal(*_temporal_inputs(encoded), encoded["gaze"].new_zeros(()))


def _encode_present(branch: ImageBranch, crops: Tensor, present: Tensor) -> Tensor:
    chosen = crops[present] if present.any() else crops[0, :1]
    # Kernels are compiled for each batch size, so a few crops are repeated to keep the sizes few.
    encoded = branch(torch.cat([chosen, chosen[: -len(chosen) % 4]]))[: int(present.sum())].float()
    features = encoded.new_zeros(*present.shape, *encoded.shape[1:])
    features[present] = encoded
    return features
