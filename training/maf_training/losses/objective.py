"""Eq. 5: the identity loss plus the motion consistency task."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maf_core.network.encoder import pool
from maf_core.network.maf import MAF
from maf_core.network.parts import Parts
from maf_training.losses.equivariance import ThinPlateSpline, equivariance_loss
from maf_training.losses.flow import concentration_loss, consistency_loss, entropy, overlap, separation_loss
from maf_training.losses.identity import triplet_loss
from maf_training.recipe import Loss

Terms = dict[str, Tensor]
IMPRINT_LOGIT = 12.0  # for a cosine of 1; about where a trained classifier ends up


class Objective(nn.Module):
    """The network with the layers that only training needs."""

    def __init__(self, network: MAF, people: int, settings: Loss) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        self.encoder_neck = nn.BatchNorm1d(network.config.width, affine=False)
        self.classifier = nn.Linear(network.config.width, people, bias=False)
        nn.init.normal_(self.classifier.weight, std=0.001)

    def forward(self, clips: Tensor, labels: Tensor, step: int) -> tuple[Tensor, Terms]:
        """RGB in 0..1 (B, T, 3, H, W) and labels (B,) -> the loss, and its terms for the curves."""
        settings, task = self.settings, self.settings.motion
        features = self.network.encode(clips)
        identity, terms = self._identity(self.network.neck(self.network.fuse(features)), labels)
        if settings.encoder_share:
            frames = self.encoder_neck(pool(features).flatten(0, 1))
            of_encoder, _ = self._identity(frames, labels.repeat_interleave(clips.shape[1]))
            identity = identity.lerp(of_encoder, settings.encoder_share)
        loss = settings.identity_weight * identity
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

    def _identity(self, embeddings: Tensor, labels: Tensor) -> tuple[Tensor, Terms]:
        """Eq. 6."""
        logits = self.classifier(embeddings).float()
        cross_entropy = F.cross_entropy(logits, labels, label_smoothing=self.settings.label_smoothing)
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
