"""Running the network with torch."""

import numpy as np
import torch
from torch import Tensor, nn

from maf_core.errors import InputError
from maf_core.network.maf import MAF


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
    """In half precision on a GPU."""

    def __init__(self, network: MAF, device: str | None = None) -> None:
        self._device = choose_device(device)
        self._network = FromBytes(network).to(self._device)

    def __call__(self, clips: np.ndarray) -> np.ndarray:
        with torch.inference_mode(), torch.autocast(self._device.type, enabled=self._device.type == "cuda"):
            return self._network(torch.from_numpy(clips).to(self._device)).float().cpu().numpy()
