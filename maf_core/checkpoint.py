"""A network as one safetensors file that carries its own config."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch import Tensor

from maf_core.errors import InputError
from maf_core.network.maf import MAF
from maf_core.weights import FORMAT_VERSION, HEADER_KEY, Weights, checksum

SCALE = ":scale"


def save_checkpoint(
    network: MAF,
    path: Path,
    steps: int,
    int8: bool = False,
    *,
    splits: Mapping[str, int] | None = None,
    fingerprint: str | None = None,
) -> None:
    """Write atomically. `int8` stores matrices at a quarter of the size, under the same fingerprint.

    `fingerprint` is for a copy of another checkpoint, whose tensors may have been rounded already.
    """
    tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in network.state_dict().items()}
    stored = _quantise(tensors) if int8 else tensors
    config = network.config.model_dump(mode="json")
    header = {
        "version": FORMAT_VERSION,
        "config": config,
        "fingerprint": fingerprint or _fingerprint(config, tensors),
        "checksum": checksum(stored, lambda name: stored[name].numpy()),
        "steps": steps,
        "splits": dict(splits or {}),
    }
    partial = path.with_name(path.name + ".partial")
    # Not save_file, whose files only their owner can read.
    partial.write_bytes(save(stored, {HEADER_KEY: json.dumps(header)}))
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


def _fingerprint(config: dict[str, Any], tensors: dict[str, Tensor]) -> str:
    digest = hashlib.sha256(json.dumps(config, sort_keys=True).encode())
    for name in sorted(tensors):
        digest.update(tensors[name].numpy().tobytes())
    return digest.hexdigest()[:16]


def _quantise(tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    """Symmetric int8, with one scale for each output row of a linear layer."""
    stored = dict(tensors)
    for name, tensor in tensors.items():
        if name.endswith(".weight") and tensor.ndim == 2:
            scale = tensor.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
            stored[name], stored[name + SCALE] = (tensor / scale).round().to(torch.int8), scale
    return stored
