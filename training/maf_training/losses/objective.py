"""Eq. 5: the identity loss plus the motion consistency task."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maf_core.network.adapter import PoolingAdapter
from maf_core.network.encoder import pool
from maf_core.network.maf import MAF
from maf_core.network.parts import Parts
from maf_training.curriculum import Batch
from maf_training.losses.distillation import distillation_loss
from maf_training.losses.equivariance import ThinPlateSpline, equivariance_loss
from maf_training.losses.flow import concentration_loss, consistency_loss, entropy, overlap, separation_loss
from maf_training.losses.identity import triplet_loss
from maf_training.recipe import Loss

Terms = dict[str, Tensor]
IMPRINT_LOGIT = 12.0  # for a cosine of 1; about where a trained classifier ends up
HIDDEN_SHARE = 0.8  # a frame that is covered this much no longer shows its person


class Objective(nn.Module):
    """The network with the layers that only training needs."""

    def __init__(self, network: MAF, people: int, settings: Loss) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        self.encoder_neck = nn.BatchNorm1d(network.config.width, affine=False)
        self.classifier = nn.Linear(network.config.width, people, bias=False)
        nn.init.normal_(self.classifier.weight, std=0.001)

    def forward(self, batch: Batch, step: int, taught: Tensor | None = None) -> tuple[Tensor, Terms]:
        """Returns the loss, and its terms for the curves. `taught` holds a teacher's embeddings of the batch."""
        settings, task, network = self.settings, self.settings.motion, self.network
        clips, labels = batch.clips / 255, batch.labels
        features = network.encode(clips)
        embeddings = network.neck(network.fuse(features).float())
        identity, terms = self._identity(embeddings, labels, batch.rivals)
        if settings.encoder_share:
            shown = (batch.covered.mean(2) < HIDDEN_SHARE).flatten()
            frames = self.encoder_neck(pool(features).flatten(0, 1)[shown].float())
            of_encoder, _ = self._identity(frames, labels.repeat_interleave(clips.shape[1])[shown], batch.rivals)
            identity = identity.lerp(of_encoder, settings.encoder_share)
        loss = settings.identity_weight * identity
        if settings.visibility and isinstance(network.adapter, PoolingAdapter):
            logits = network.adapter.visibility(features).float()
            terms["loss/visibility"] = F.binary_cross_entropy_with_logits(logits, 1 - batch.covered)
            loss = loss + settings.visibility * terms["loss/visibility"]
        if taught is not None:
            terms["loss/distillation"] = distillation_loss(embeddings, taught)
            loss = loss + settings.distillation * terms["loss/distillation"]
        if task.weight:
            motion, motion_terms = self._motion(clips, features, labels)
            loss = loss + task.weight * min((step + 1) / (task.ramp_steps + 1), 1) * motion
            terms |= motion_terms
        return loss, {name: term.detach() for name, term in {"loss/total": loss, **terms}.items()}

    @torch.no_grad()
    def imprint(self, labels: list[int], embeddings: Tensor) -> None:
        """Start each person's classifier row at their unit embedding (Qi et al., 2018).

        A checkpoint has no classifier, and a random one would first undo some of what the network has learnt.
        """
        rows = IMPRINT_LOGIT / math.sqrt(embeddings.shape[1]) * embeddings
        self.classifier.weight[labels] = rows.to(self.classifier.weight.device)

    def _identity(self, embeddings: Tensor, labels: Tensor, rivals: Tensor) -> tuple[Tensor, Terms]:
        """Returns Eq. 6. Telling sites apart is no use on a new one, so only the `rivals` compete."""
        logits, places = self.classifier(embeddings).float()[:, rivals], rivals.cumsum(0)[labels] - 1
        cross_entropy = F.cross_entropy(logits, places, label_smoothing=self.settings.label_smoothing)
        triplet = triplet_loss(embeddings, labels)
        return cross_entropy + triplet, {"loss/cross_entropy": cross_entropy, "loss/triplet": triplet}

    def _motion(self, clips: Tensor, features: Tensor, labels: Tensor) -> tuple[Tensor, Terms]:
        """Eq. 4."""
        task, device = self.settings.motion, clips.device
        rows = torch.randperm(len(clips), device=device)[: math.ceil(task.share * len(clips))]
        spline = ThinPlateSpline.random(len(rows), device)
        with torch.autocast(device.type, enabled=False):
            warped_images = spline.warp(clips[rows, 0])
        with torch.set_grad_enabled(task.trains_encoder):
            views = [features[rows, 0], _targets(features, labels, rows), self.network.encoder(warped_images)]
        stacked = self.network.parts(torch.cat(views))
        source, target, warped = (Parts(*view) for view in zip(*(field.chunk(3) for field in stacked), strict=True))
        with torch.autocast(device.type, enabled=False):
            terms = {
                "loss/consistency": consistency_loss(source, target),
                "loss/equivariance": equivariance_loss(source, warped, spline),
                "loss/concentration": concentration_loss(stacked),
                "loss/separation": separation_loss(stacked),
            }
        weights = [1, task.equivariance, task.concentration, task.separation]
        loss = torch.stack([weight * term for weight, term in zip(weights, terms.values(), strict=True)]).sum()
        terms["parts/overlap"] = overlap(stacked)
        return loss, terms | {f"parts/entropy_{part}": value for part, value in enumerate(entropy(source))}


def _targets(features: Tensor, labels: Tensor, rows: Tensor) -> Tensor:
    """Section 4.2: a random later frame of a clip, or another of the batch's images of the same person."""
    if (frames := features.shape[1]) > 1:
        return features[rows, torch.randint_like(rows, 1, frames)]
    same_person = (labels[:, None] == labels).fill_diagonal_(False)
    return features[torch.multinomial(same_person[rows].float(), 1)[:, 0], 0]
