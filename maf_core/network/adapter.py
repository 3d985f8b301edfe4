"""The visual adapter (section 3.1)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maf_core.config import CLIP_FRAMES, MAFConfig
from maf_core.network.layers import Attention, FeedForward, learnt
from maf_core.network.pooling import KEY_SHRINK, Pooling, blobs, body_points, cell_centres

VISIBLE_LOGIT = 2.0  # at the start, since most patches are not covered
DISSENT_PENALTY = 4.0  # at the start, in logits for each unit of a frame's mean square distance from its clip


class VisualAdapter(nn.Module):
    """L learnt queries read every patch of every frame, so an image and a clip come out the same size."""

    def __init__(self, config: MAFConfig) -> None:
        super().__init__()
        self.queries = learnt(1, config.adapter_queries, config.width, std=0.2)
        self.frame_positions = learnt(CLIP_FRAMES, 1, config.width)
        # No LayerScale: this branch is the only way in for the picture.
        self.attention = Attention(config.width, config.heads, gain=None)
        self.mlp = FeedForward(config.width, config.mlp_ratio, config.layer_scale)
        self.norm = nn.LayerNorm(config.width)

    def forward(self, features: Tensor) -> Tensor:
        """Returns visual tokens (B, L, D) for the encoder's features (B, T, 1 + N, D)."""
        return self.norm(self.mlp(self.attention(*self._inputs(features))))

    def weights(self, features: Tensor) -> Tensor:
        """Returns where each query looks, (B, L, T * N)."""
        return self.attention.weights(*self._inputs(features))

    def _inputs(self, features: Tensor) -> tuple[Tensor, Tensor]:
        context = (features[:, :, 1:] + self.frame_positions[: features.shape[1]]).flatten(1, 2)
        return self.queries.expand(features.shape[0], -1, -1), context


class PoolingAdapter(nn.Module):
    """Each visual token is a weighted mean of the patches about one place on the body, over all frames.

    A patch counts for less if it or its frame seems covered, or if its frame is unlike the clip's others.
    """

    def __init__(self, config: MAFConfig) -> None:
        super().__init__()
        width, hidden = config.width, config.width // KEY_SHRINK
        self._class_share, self._cover_penalty = config.class_share, config.cover_penalty
        places = cell_centres(*config.grid).flatten(0, 1)
        self.pooling = Pooling(width, blobs(body_points(config.adapter_queries), places))
        self.visible = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, hidden), nn.GELU(), nn.Linear(hidden, 1))
        self.log_dissent_penalty = nn.Parameter(torch.tensor([DISSENT_PENALTY]).log())
        self.mlp = FeedForward(width, config.mlp_ratio, config.layer_scale)
        self.norm = nn.LayerNorm(width)

    def forward(self, features: Tensor) -> Tensor:
        """Returns visual tokens (B, L, D) for the encoder's features (B, T, 1 + N, D)."""
        return self.norm(self.mlp(self.pooling(*self._inputs(features))))

    def weights(self, features: Tensor) -> Tensor:
        """Returns where each query looks, (B, L, T * N)."""
        return self.pooling.weights(*self._inputs(features))

    def visibility(self, features: Tensor) -> Tensor:
        """Returns the logit (B, T, N) that each patch is not covered."""
        return self.visible(features[:, :, 1:])[..., 0] + VISIBLE_LOGIT

    def _inputs(self, features: Tensor) -> tuple[Tensor, Tensor]:
        # With its frame's class token in each patch, even attention gives much what the encoder has learnt to pool.
        patches = features[:, :, 1:] + self._class_share * features[:, :, :1]
        frames = F.layer_norm(patches.mean(2), self.norm.normalized_shape)
        dissent = (frames - frames.mean(1, keepdim=True)).square().mean(-1, keepdim=True)
        visible = F.logsigmoid(self.visibility(features).float())
        # The encoder spreads a cover over all of a frame's patches, so a clear frame is better even where both show.
        clear = self._cover_penalty * (visible.logsumexp(2, keepdim=True) - math.log(visible.shape[2]))
        return patches, visible + clear - self.log_dissent_penalty.exp() * dissent
