"""The motion-aware transformer (section 3.2)."""

from torch import Tensor, nn

from maf_core.config import MAFConfig
from maf_core.network.layers import Attention, Block, learnt
from maf_core.network.pooling import Pooling, blobs, body_points, cell_centres


class MotionTransformer(nn.Module):
    """One learnt query for each body part. A layer is cross-attention, self-attention and feed-forward."""

    def __init__(self, config: MAFConfig) -> None:
        super().__init__()
        layers = range(config.motion_layers)
        self.queries = learnt(1, config.motion_queries, config.width, std=0.2)
        self.pooling = None
        if config.pooled_tokens:
            places = body_points(config.visual_tokens) if config.adapter_queries else cell_centres(*config.grid)
            self.pooling = Pooling(config.width, blobs(body_points(config.motion_queries), places.view(-1, 2)))
        self.reads = nn.ModuleList(Attention(config.width, config.heads, config.layer_scale) for _ in layers)
        self.blocks = nn.ModuleList(
            Block(config.width, config.heads, config.mlp_ratio, config.layer_scale) for _ in layers
        )
        self.norm = nn.LayerNorm(config.width)

    def forward(self, visual: Tensor) -> Tensor:
        """Visual tokens (B, L, D) -> motion tokens (B, K, D)."""
        motion = self.queries.expand(visual.shape[0], -1, -1)
        if self.pooling is not None:
            motion = motion + self.pooling(visual[:, None])
        for read, block in zip(self.reads, self.blocks, strict=True):
            motion = block(read(motion, visual))
        return self.norm(motion)
