"""A network as one safetensors file that carries its own config."""

import hashlib
import json
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor

from maf_core.errors import InputError
from maf_core.network.maf import MAF
from maf_core.weights import FORMAT_VERSION, HEADER_KEY, Weights

SCALE = ":scale"


def save_checkpoint(network: MAF, path: Path, steps: int, int8: bool = False) -> None:
    """Write atomically. `int8` stores matrices at a quarter of the size, under the same fingerprint."""
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in network.state_dict().items()}
    config = network.config.model_dump(mode="json")
    digest = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().tobytes())
    header = {
        "version": FORMAT_VERSION,
        "config": config,
        "fingerprint": digest.hexdigest()[:16],
        "steps": steps,
    }
    partial = path.with_name(path.name + ".partial")
    save_file(_quantise(tensors) if int8 else tensors, partial, metadata={HEADER_KEY: json.dumps(header)})
    partial.replace(path)


def load_network(weights: Weights) -> MAF:
    """The network in float32 on the CPU, ready to embed."""
    tensors = load_file(weights.path)
    for name in [name.removesuffix(SCALE) for name in tensors if name.endswith(SCALE)]:
        tensors[name] = tensors[name] * tensors.pop(name + SCALE)
    network = MAF(weights.config)
    try:
        network.load_state_dict(tensors)
    except RuntimeError:
        raise InputError(f"{weights.path}: its tensors do not fit its own config; get the file again") from None
    return network.eval()


def _quantise(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Symmetric int8, with one scale for each output row of a linear layer."""
    stored = dict(tensors)
    for name, tensor in tensors.items():
        if name.endswith(".weight") and tensor.ndim == 2:
            scale = tensor.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            stored[name], stored[name + SCALE] = (tensor / scale).round().to(torch.int8), scale
    return stored
