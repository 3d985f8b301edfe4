"""Running the network with torch."""

import numpy as np
import torch
from torch import Tensor, nn

from maf_core.batching import Batcher
from maf_core.errors import InputError
from maf_core.network.maf import MAF

GPU_CALLS = 8  # that share a batch


class FromBytes(nn.Module):
    """RGB uint8 (B, T, H, W, 3) -> unit embeddings (B, D)."""

    def __init__(self, network: MAF) -> None:
        super().__init__()
        self.network = network

    def forward(self, clips: Tensor) -> Tensor:
        return self.network(clips.permute(0, 1, 4, 2, 3).float() / 255)


def choose_device(name: str | None) -> torch.device:
    """The named device, or a GPU if there is one."""
    try:
        return torch.empty(0, device=name or ("cuda" if torch.cuda.is_available() else "cpu")).device
    except (RuntimeError, AssertionError):
        raise InputError(f'torch has no device "{name}" on this machine; leave the device out, or use "cpu"') from None


class TorchRuntime:
    """On a GPU, in half precision and in batches across threads."""

    def __init__(self, network: MAF, device: str | None = None) -> None:
        self._device = choose_device(device)
        self._network = FromBytes(network).to(self._device)
        # A CPU gains nothing from larger batches, and its results would depend on the threads' timing.
        self._batcher = Batcher(self._embed, GPU_CALLS if self._device.type == "cuda" else 1)

    def __call__(self, clips: np.ndarray) -> np.ndarray:
        return self._batcher(clips, clips.shape[1:])

    def _embed(self, calls: list[np.ndarray]) -> list[np.ndarray]:
        with torch.inference_mode(), torch.autocast(self._device.type, enabled=self._device.type == "cuda"):
            embeddings = self._network(torch.from_numpy(np.concatenate(calls)).to(self._device)).float().cpu()
        return [rows.numpy() for rows in embeddings.split([len(clips) for clips in calls])]
