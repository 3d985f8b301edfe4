"""Weighted means of two networks of one shape."""

from torch import nn


def move_toward(network: nn.Module, other: nn.Module, share: float) -> None:
    """In place, for parameters and running statistics. Counters stay as they are."""
    targets = other.state_dict()
    for name, tensor in network.state_dict().items():
        if tensor.is_floating_point():
            tensor.lerp_(targets[name], share)
