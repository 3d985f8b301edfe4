"""The visual adapter (section 3.1)."""

from torch import Tensor, nn

from maf_core.config import CLIP_FRAMES, MAFConfig
from maf_core.network.layers import Attention, FeedForward, learnt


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

    def forward(self, patches: Tensor) -> Tensor:
        """(B, T, N, D) -> visual tokens (B, L, D)."""
        context = (patches + self.frame_positions[: patches.shape[1]]).flatten(1, 2)
        return self.norm(self.mlp(self.attention(self.queries.expand(patches.shape[0], -1, -1), context)))
