"""The two heads of the motion consistency task (Figure 3). Embedding does not run them."""

import math
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maf_core.config import MAFConfig
from maf_core.network.pooling import blobs, body_points, cell_centres

# Entries stay this close to the identity's, so singular values lie in 0.2..1.8 and Eq. 2 can invert.
AFFINE_RANGE = 0.4


class Parts(NamedTuple):
    """Points are (x, y), from -1 to 1 across the crop."""

    maps: Tensor  # (B, K, H, W); each sums to 1
    keypoints: Tensor  # (B, K, 2)
    affines: Tensor  # (B, K, 2, 2)


class PartHeads(nn.Module):
    def __init__(self, config: MAFConfig) -> None:
        super().__init__()
        self.grid, self.map_size = config.grid, config.map_size
        self.layout = nn.Parameter(_two_columns(config.motion_queries, config.map_size))
        self.maps = _mlp(config.width, math.prod(config.map_size))  # MLP-1
        self.kernels = _mlp(config.width, config.width) if config.maps_read_patches else None
        self.affines = _mlp(config.width, 4)  # MLP-2

    def forward(self, motion: Tensor, patches: Tensor) -> Parts:
        """Motion tokens (B, K, D) and patch features (B, N, D) of single frames. Always float32."""
        logits = self.layout + self.maps(motion).unflatten(-1, self.map_size)
        if self.kernels is not None:
            matches = self.kernels(motion) @ patches.mT * patches.shape[-1] ** -0.5
            logits = logits + F.interpolate(matches.unflatten(-1, self.grid), self.map_size, mode="bilinear")
        maps = logits.float().flatten(2).softmax(-1).unflatten(-1, self.map_size)
        # Soft-argmax in place of the paper's maximum, which has no gradient.
        keypoints = (maps[..., None] * cell_centres(*self.map_size, maps.device)).sum((2, 3))
        offsets = self.affines(motion).float().tanh().unflatten(-1, (2, 2))
        return Parts(maps, keypoints, torch.eye(2, device=maps.device) + AFFINE_RANGE * offsets)


def _mlp(width: int, outputs: int) -> nn.Sequential:
    hidden = width // 2
    return nn.Sequential(nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, outputs))


def _two_columns(parts: int, map_size: tuple[int, int]) -> Tensor:
    """Logits (K, H, W) of blobs from head to foot. Parts that start as copies of each other stay so."""
    places = cell_centres(*map_size).flatten(0, 1)
    return blobs(body_points(parts), places, radii=(0.3, 0.2), floor=-12).unflatten(1, map_size)
