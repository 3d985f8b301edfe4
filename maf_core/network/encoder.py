"""The visual encoder (section 3.1)."""

import torch
from torch import Tensor, nn

from maf_core.config import MAFConfig
from maf_core.network.layers import Block, learnt


class VisualEncoder(nn.Module):
    """A ViT. It is written out here so that a checkpoint's tensor names depend on no other library."""

    pixel_mean: Tensor
    pixel_std: Tensor

    def __init__(self, config: MAFConfig) -> None:
        super().__init__()
        rows, columns = config.grid
        gain = 1.0 if config.encoder_layer_scale else None
        self.register_buffer("pixel_mean", torch.tensor(config.pixel_mean).view(3, 1, 1), persistent=False)
        self.register_buffer("pixel_std", torch.tensor(config.pixel_std).view(3, 1, 1), persistent=False)
        self.patches = nn.Conv2d(3, config.width, config.patch, stride=config.patch)
        self.class_token = learnt(1, 1, config.width)
        self.positions = learnt(1, 1 + rows * columns, config.width)
        self.blocks = nn.Sequential(*(Block(config.width, config.heads, 4, gain) for _ in range(config.encoder_layers)))
        self.norm = nn.LayerNorm(config.width, eps=1e-6)

    def forward(self, images: Tensor) -> Tensor:
        """RGB in 0..1, (B, 3, H, W) -> the class token and N patch features, (B, 1 + N, D)."""
        patches = self.patches((images - self.pixel_mean) / self.pixel_std).flatten(2).transpose(1, 2)
        tokens = torch.cat([self.class_token.expand(patches.shape[0], -1, -1), patches], dim=1)
        return self.norm(self.blocks(tokens + self.positions))


def pool(features: Tensor) -> Tensor:
    """One vector for each frame: (..., 1 + N, D) -> (..., D)."""
    return features[..., 0, :] + features[..., 1:, :].mean(-2)
