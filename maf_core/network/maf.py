"""The whole network: encoder -> adapter -> motion-aware transformer -> fusion encoder."""

from typing import NamedTuple

from torch import Tensor, nn
from torch.nn import functional as F

from maf_core.config import MAFConfig
from maf_core.network.adapter import PoolingAdapter, VisualAdapter
from maf_core.network.encoder import VisualEncoder, pool
from maf_core.network.fusion import FusionEncoder
from maf_core.network.motion import MotionTransformer
from maf_core.network.parts import PartHeads, Parts


class Tokens(NamedTuple):
    visual: Tensor  # (B, L, D)
    motion: Tensor | None  # (B, K, D)


class MAF(nn.Module):
    """One set of weights for an image (T=1) and a clip (T up to 4). A module of size 0 is left out."""

    def __init__(self, config: MAFConfig) -> None:
        super().__init__()
        self.config = config
        self.encoder = VisualEncoder(config)
        adapter = PoolingAdapter if config.pooled_tokens else VisualAdapter
        self.adapter = adapter(config) if config.adapter_queries else None
        self.motion = MotionTransformer(config) if config.motion_layers else None
        self.part_heads = PartHeads(config)
        self.fusion = FusionEncoder(config) if config.fusion_layers else None
        self.neck = nn.BatchNorm1d(config.width, affine=False)  # BNNeck (Luo et al., 2019)

    def forward(self, clips: Tensor) -> Tensor:
        """RGB in 0..1, (B, T, 3, H, W) -> unit embeddings (B, D)."""
        return F.normalize(self.neck(self.fuse(self.encode(clips))), dim=-1)

    def encode(self, clips: Tensor) -> Tensor:
        """(B, T, 3, H, W) -> features (B, T, 1 + N, D), each frame on its own."""
        return self.encoder(clips.flatten(0, 1)).unflatten(0, (-1, clips.shape[1]))

    def tokens(self, features: Tensor) -> Tokens:
        """Returns the tokens that the fusion encoder reads, for features (B, T, 1 + N, D)."""
        visual = self._visual(features)
        return Tokens(visual, self.motion(visual) if self.motion and self.config.fuses_motion else None)

    def fuse(self, features: Tensor, tokens: Tokens | None = None) -> Tensor:
        """Returns h_cls (B, D), before the neck. The swap test gives `tokens` in place of the features' own."""
        pooled = pool(features).mean(1)
        if self.fusion is None:
            return pooled
        visual, motion = self.tokens(features) if tokens is None else tokens
        return self.fusion(visual, motion, pooled if self.config.encoder_skip else None)

    def parts(self, features: Tensor) -> Parts:
        """Part maps, key points and affine matrices of single frames, from their features (B, 1 + N, D)."""
        visual = self._visual(features[:, None])
        # With no motion tokens, groups of visual ones stand in (Table 6). With no adapter they are horizontal stripes.
        motion = self.motion(visual) if self.motion else F.adaptive_avg_pool1d(visual.mT, self.config.motion_queries).mT
        return self.part_heads(motion, features[:, 1:])

    def _visual(self, features: Tensor) -> Tensor:
        return features[:, :, 1:].mean(1) if self.adapter is None else self.adapter(features)
