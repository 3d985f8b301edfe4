"""AdamW with a rate for each depth."""

from collections import defaultdict

from torch import Tensor
from torch.optim import AdamW

from maf_core.network.encoder import VisualEncoder
from maf_training.losses.objective import Objective
from maf_training.recipe import Optimiser


def freeze(encoder: VisualEncoder, layers: int) -> None:
    """Stops the first blocks, and all before them, from learning. The backward pass then ends above them."""
    if layers:
        encoder.requires_grad_(False)
        for learning in (*encoder.blocks[layers:], encoder.norm):
            learning.requires_grad_(True)


def make_optimiser(objective: Objective, settings: Optimiser) -> AdamW:
    """Each group keeps its `full_rate`, which the schedule scales. Only weight matrices decay."""
    groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
    for name, parameter in objective.named_parameters():
        decay = settings.weight_decay if name.endswith(".weight") and parameter.ndim > 1 else 0.0
        groups[_rate(name, objective.network.config.encoder_layers, settings), decay].append(parameter)
    return AdamW(
        [{"params": members, "full_rate": rate, "weight_decay": decay} for (rate, decay), members in groups.items()],
        fused=True,
    )


def _rate(name: str, layers: int, settings: Optimiser) -> float:
    match name.split("."):
        case ["classifier", *_]:
            return settings.classifier_rate
        case ["network", "encoder", "blocks", block, *_]:
            return settings.encoder_rate * settings.layer_decay ** (layers - 1 - int(block))
        case ["network", "encoder", part, *_] if part != "norm":
            return settings.encoder_rate * settings.layer_decay**layers
    return settings.head_rate
