"""Running the network with torch."""

import logging
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from maf_core.batching import Batcher
from maf_core.errors import InputError
from maf_core.network.maf import MAF

GPU_CALLS = 8  # that share a batch

log = logging.getLogger(__name__)


class FromBytes(nn.Module):
    """RGB uint8 (B, T, H, W, 3) -> unit embeddings (B, D)."""

    def __init__(self, network: MAF) -> None:
        super().__init__()
        self.network = network

    def forward(self, clips: Tensor) -> Tensor:
        return self.network(_to_float(clips))


class FromSlots(nn.Module):
    """RGB uint8 (B, T, H, W, 3) and frame numbers (S,) -> unit embeddings (B, D) of the frames that are named.

    Attention and pooling are weighted means, so naming every frame of a clip equally often gives the clip's embedding.
    That lets one shape of input serve clips of any length. This takes the network over, and is for export alone.
    """

    def __init__(self, network: MAF) -> None:
        super().__init__()
        self.network = network
        self.frame_positions = getattr(network.adapter, "frame_positions", None)
        if self.frame_positions is not None:
            delattr(network.adapter, "frame_positions")  # torch lets no plain tensor replace a parameter

    def forward(self, clips: Tensor, slots: Tensor) -> Tensor:
        if self.network.adapter is not None and self.frame_positions is not None:
            self.network.adapter.frame_positions = self.frame_positions.index_select(0, slots)
        features = self.network.encode(_to_float(clips)).index_select(1, slots)
        return F.normalize(self.network.neck(self.network.fuse(features)), dim=-1)


def _to_float(clips: Tensor) -> Tensor:
    return clips.permute(0, 1, 4, 2, 3).float() / 255


def choose_device(name: str | None) -> torch.device:
    """Returns the named device, or else a GPU on which this build of torch runs, or else the CPU."""
    if not name:
        cards = (torch.cuda.current_device(), *range(torch.cuda.device_count())) if torch.cuda.is_available() else ()
        return next((torch.device("cuda", card) for card in cards if _is_usable(card)), torch.device("cpu"))
    try:
        device = torch.empty(0, device=name).device
    except (RuntimeError, AssertionError):
        raise InputError(f'torch has no device "{name}" on this machine; leave the device out, or use "cpu"') from None
    if fault := _fault(device):
        raise InputError(f'{fault}, or use "cpu"')
    return device


@cache
def _is_usable(card: int) -> bool:
    if fault := _fault(torch.device("cuda", card)):
        log.warning("%s. Until then it is left unused.", fault)
    return fault is None


def _fault(device: torch.device) -> str | None:
    """Runs a kernel, since torch lists a card that it was not built for, and even allocates memory on it."""
    try:
        torch.ones(1, device=device).cpu()
    except RuntimeError as error:
        cause = str(error).partition("\n")[0]
        return f'torch {torch.__version__} cannot run on "{device}" ({cause}); install a build of torch for this card'
    return None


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
