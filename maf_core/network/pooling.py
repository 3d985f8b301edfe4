"""Attention whose result is a weighted mean of what it reads, so that it keeps the encoder's feature space."""

import math

import torch
from torch import Tensor, nn

from maf_core.network.layers import learnt

KEY_SHRINK = 4  # a key is this many times narrower than a token
BLOB_RADII = (0.5, 0.2)  # of the area that a query reads at first, in half widths and half heights of the crop


class Pooling(nn.Module):
    """Learnt queries weigh tokens by their content and their place. Values are not projected.

    A projection starts at random and has to learn to pass the picture on, which a short run never does.
    """

    def __init__(self, width: int, layout: Tensor) -> None:
        """`layout` (Q, N) holds the logits that each query starts with for each place."""
        super().__init__()
        self.layout = nn.Parameter(layout)
        self.queries = learnt(len(layout), width // KEY_SHRINK)
        self.key = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width // KEY_SHRINK), nn.GELU())

    def forward(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        """Returns (B, Q, D) for tokens (B, T, N, D). `bias` (B, T, N) adds to every query's logits."""
        return self.weights(tokens, bias) @ tokens.flatten(1, 2)

    def weights(self, tokens: Tensor, bias: Tensor | None = None) -> Tensor:
        """Returns where each query looks, (B, Q, T * N)."""
        logits = self.key(tokens) @ self.queries.T + self.layout.T
        if bias is not None:
            logits = logits + bias[..., None]
        return logits.flatten(1, 2).transpose(1, 2).softmax(-1)


def cell_centres(height: int, width: int, device: torch.device | None = None) -> Tensor:
    """Returns (H, W, 2), in the coordinates of `grid_sample` with align_corners=False."""
    x, y = ((2 * torch.arange(size, device=device) + 1) / size - 1 for size in (width, height))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)


def body_points(count: int) -> Tensor:
    """Returns (count, 2) points in two columns, from head to foot."""
    return cell_centres(math.ceil(count / 2), 2).flatten(0, 1)[:count] * torch.tensor([0.5, 0.95])


def blobs(centres: Tensor, places: Tensor, radii: tuple[float, float] = BLOB_RADII, floor: float = -4) -> Tensor:
    """Returns the logits (Q, N) of a Gaussian about each of the centres (Q, 2), at the places (N, 2)."""
    offsets = (places - centres[:, None]) / torch.tensor(radii)
    return (-0.5 * offsets.square().sum(-1)).clamp(min=floor)
