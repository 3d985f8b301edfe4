"""Learning from a larger network. Only similarities are compared, so the two may differ in every size."""

import torch
from torch import Tensor
from torch.nn import functional as F

from maf_core.checkpoint import load_network
from maf_core.weights import Weights

TEMPERATURE = 0.1  # on cosines


class Teacher:
    """A trained network that embeds the student's batches, stretched to its own size."""

    def __init__(self, weights: Weights, device: torch.device) -> None:
        self._network = load_network(weights).to(device)

    @torch.no_grad()
    def __call__(self, clips: Tensor) -> Tensor:
        """Returns unit embeddings (B, D) for uint8 clips (B, T, 3, H, W)."""
        frames = F.interpolate(clips.flatten(0, 1) / 255, self._network.config.image_size, mode="bilinear")
        return self._network(frames.unflatten(0, clips.shape[:2]))


def distillation_loss(student: Tensor, teacher: Tensor) -> Tensor:
    """Returns the KL between the two networks' rankings of the batch, for embeddings (B, D) and (B, D')."""
    with torch.autocast(student.device.type, enabled=False):
        return F.kl_div(_ranking(student), _ranking(teacher), reduction="batchmean", log_target=True)


def _ranking(embeddings: Tensor) -> Tensor:
    units = F.normalize(embeddings.float())
    others = ~torch.eye(len(units), dtype=torch.bool, device=units.device)
    return ((units @ units.T)[others].view(len(units), -1) / TEMPERATURE).log_softmax(1)
