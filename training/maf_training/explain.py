"""What the network sees in a clip."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from maf_core.network.layers import Attention
from maf_core.network.maf import MAF
from maf_core.tracklets import resize


@dataclass(frozen=True)
class Explanation:
    frames: np.ndarray  # RGB uint8 (T, H, W, 3), as the network got them
    maps: np.ndarray  # (T, K, h, w); each sums to 1
    keypoints: np.ndarray  # (T, K, 2), as (x, y) from -1 to 1
    attention: np.ndarray  # (T, rows, columns)


@torch.inference_mode()
def explain(network: MAF, crops: list[np.ndarray]) -> Explanation:
    """Of one to four crops. The attention is the adapter's or, with no adapter, the encoder's class token's."""
    frames = np.stack([resize(crop, network.config.image_size) for crop in crops])
    clip = torch.from_numpy(frames).permute(0, 3, 1, 2)[None] / 255
    parts = network.parts(network.encode(clip)[0])
    attention = _attention(network, clip).reshape(len(frames), *network.config.grid)
    return Explanation(frames, parts.maps.numpy(), parts.keypoints.numpy(), attention.numpy())


def _attention(network: MAF, clip: Tensor) -> Tensor:
    if network.adapter is not None:
        return network.adapter.weights(network.encode(clip)).mean(1)
    layer = network.encoder.blocks[-1].attention
    assert isinstance(layer, Attention)
    seen: list[Tensor] = []
    with layer.register_forward_pre_hook(lambda _, inputs: seen.append(layer.weights(*inputs))):
        network.encode(clip)
    return seen[0][:, 0, 1:]
