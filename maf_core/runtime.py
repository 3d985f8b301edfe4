"""Running the network with torch."""

import numpy as np
import torch

from maf_core.network.maf import MAF


class TorchRuntime:
    """On a GPU, in half precision, where there is one."""

    def __init__(self, network: MAF, device: str | None = None) -> None:
        self.device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        self.network = network.to(self.device)

    def __call__(self, clips: np.ndarray) -> np.ndarray:
        """RGB uint8 (B, T, H, W, 3) -> unit embeddings (B, D)."""
        with torch.inference_mode(), torch.autocast(self.device.type, enabled=self.device.type == "cuda"):
            pixels = torch.from_numpy(clips).to(self.device).permute(0, 1, 4, 2, 3) / 255
            return self.network(pixels).float().cpu().numpy()
