"""Affine flows between two views of a person, and the terms that shape the part maps."""

import torch
from torch import Tensor
from torch.nn import functional as F

from maf_core.network.parts import Parts
from maf_core.network.pooling import cell_centres

FLOOR = 1e-6  # keeps logarithms and roots of empty cells finite
PART_VARIANCE = 0.08  # of a blob that covers about a tenth of a body
NEIGHBOURLY_OVERLAP = 0.6  # of such blobs side by side


def flow(source: Parts, target: Parts) -> Tensor:
    """Eq. 2: for each part, where each cell of the target lies in the source. (B, K, H, W, 2)."""
    linear = source.affines @ torch.linalg.inv(target.affines)
    return source.keypoints[:, :, None, None] + torch.einsum("bkij,bkhwj->bkhwi", linear, _offsets(target))


def predict_maps(source: Parts, target: Parts) -> Tensor:
    """Eq. 3, read as a warp. It is normalised again, or pushing mass off the grid would lower the KL."""
    moved = F.grid_sample(source.maps.flatten(0, 1)[:, None], flow(source, target).flatten(0, 1), align_corners=False)
    moved = moved.view_as(source.maps) + FLOOR
    return moved / moved.sum((2, 3), keepdim=True)


def consistency_loss(source: Parts, target: Parts) -> Tensor:
    """The KL term of Eq. 4, summed over the parts."""
    predicted = predict_maps(source, target)
    return (predicted * (predicted.log() - (target.maps + FLOOR).log())).sum((1, 2, 3)).mean()


def concentration_loss(parts: Parts) -> Tensor:
    """How far the maps are from the size of a body part, summed over the parts.

    Too tight counts too: a map that shrinks to one cell gives its key point no gradient, and stops following the body.
    """
    variance = (parts.maps * _offsets(parts).square().sum(-1)).sum((2, 3))
    return (variance - PART_VARIANCE).abs().sum(1).mean()


def overlap(parts: Parts) -> Tensor:
    """Each map's Bhattacharyya coefficient with its nearest other, averaged. 1 is a collapse."""
    roots = (parts.maps.flatten(2) + FLOOR**2).sqrt()
    others = 1 - torch.eye(roots.shape[1], device=roots.device)
    return (roots @ roots.mT * others).amax(2).mean()


def separation_loss(parts: Parts) -> Tensor:
    return (overlap(parts) - NEIGHBOURLY_OVERLAP).relu()


def entropy(parts: Parts) -> Tensor:
    """Of each map, in nats. (K,)."""
    return torch.special.entr(parts.maps).sum((2, 3)).mean(0)


def _offsets(parts: Parts) -> Tensor:
    height, width = parts.maps.shape[2:]
    return cell_centres(height, width, parts.maps.device) - parts.keypoints[:, :, None, None]
