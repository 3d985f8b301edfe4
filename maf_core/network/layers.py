"""Pre-norm transformer layers, shared by all four modules."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def learnt(*shape: int, std: float = 0.02) -> nn.Parameter:
    return nn.Parameter(std * torch.randn(shape))


class _Branch(nn.Module):
    """A residual branch, with LayerScale (Touvron et al., 2021) if `gain` is given."""

    def __init__(self, width: int, gain: float | None) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width, eps=1e-6)
        self.gain = None if gain is None else nn.Parameter(torch.full((width,), gain))

    def add(self, tokens: Tensor, update: Tensor) -> Tensor:
        return tokens + (update if self.gain is None else self.gain * update)


class Attention(_Branch):
    """Tokens (B, Q, D) read a context (B, K, D), or each other if there is none."""

    def __init__(self, width: int, heads: int, gain: float | None) -> None:
        super().__init__(width, gain)
        self.heads = heads
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(self, tokens: Tensor, context: Tensor | None = None) -> Tensor:
        read = F.scaled_dot_product_attention(*self._project(tokens, context))
        return self.add(tokens, self.out(read.transpose(1, 2).flatten(2)))

    def weights(self, tokens: Tensor, context: Tensor | None = None) -> Tensor:
        """Where each token looks, (B, Q, K), averaged over the heads."""
        query, key, _ = self._project(tokens, context)
        return (query @ key.mT * query.shape[-1] ** -0.5).softmax(-1).mean(1)

    def _project(self, tokens: Tensor, context: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
        tokens = self.norm(tokens)
        context = tokens if context is None else context
        query, key, value = (
            projected.unflatten(-1, (self.heads, -1)).transpose(1, 2)
            for projected in (self.query(tokens), self.key(context), self.value(context))
        )
        return query, key, value


class FeedForward(_Branch):
    def __init__(self, width: int, ratio: int, gain: float | None) -> None:
        super().__init__(width, gain)
        self.expand = nn.Linear(width, ratio * width)
        self.reduce = nn.Linear(ratio * width, width)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.add(tokens, self.reduce(F.gelu(self.expand(self.norm(tokens)))))


class Block(nn.Module):
    """Self-attention, then a feed-forward network."""

    def __init__(self, width: int, heads: int, mlp_ratio: int, gain: float | None) -> None:
        super().__init__()
        self.attention = Attention(width, heads, gain)
        self.mlp = FeedForward(width, mlp_ratio, gain)

    def forward(self, tokens: Tensor, first_only: bool = False) -> Tensor:
        """Returns the tokens (B, Q, D), or with `first_only` the first alone, which spares the others' work."""
        if first_only:
            return self.mlp(self.attention(tokens[:, :1], self.attention.norm(tokens)))
        return self.mlp(self.attention(tokens))
