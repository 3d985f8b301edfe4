"""The fusion encoder (section 3.3)."""

import torch
from torch import Tensor, nn

from maf_core.config import MAFConfig
from maf_core.network.layers import Block, learnt
from maf_core.network.pooling import Pooling


class FusionEncoder(nn.Module):
    def __init__(self, config: MAFConfig) -> None:
        super().__init__()
        self.class_token = learnt(1, 1, config.width)
        tokens = config.visual_tokens + (config.motion_queries if config.fuses_motion else 0)
        self.pooling = Pooling(config.width, torch.zeros(1, tokens)) if config.pooled_tokens else None
        self.from_visual = nn.Linear(config.width, config.width)
        self.from_motion = nn.Linear(config.width, config.width) if config.fuses_motion else None
        self.blocks = nn.ModuleList(
            Block(config.width, config.heads, config.mlp_ratio, config.layer_scale) for _ in range(config.fusion_layers)
        )
        self.norm = nn.LayerNorm(config.width)

    def forward(self, visual: Tensor, motion: Tensor | None, skip: Tensor | None) -> Tensor:
        """Visual (B, L, D) and motion (B, K, D) tokens -> h_cls (B, D). `skip` (B, D) joins the class token."""
        first = self.class_token.expand(visual.shape[0], -1, -1)
        if self.pooling is not None:
            first = first + self.pooling((visual if motion is None else torch.cat([visual, motion], dim=1))[:, None])
        tokens = [first if skip is None else first + skip[:, None], self.from_visual(visual)]
        if self.from_motion is not None:
            tokens.append(self.from_motion(motion))
        joined = torch.cat(tokens, dim=1)
        *earlier, last = self.blocks
        for block in earlier:
            joined = block(joined)
        return self.norm(last(joined, first_only=True)[:, 0])
