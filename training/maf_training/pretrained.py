"""Starting the visual encoder from a ViT or DINOv2 in Hugging Face's format, or from a MAF checkpoint."""

import math
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional as F

from maf_core import InputError
from maf_core.checkpoint import load_network, save_checkpoint
from maf_core.config import MAFConfig
from maf_core.network.maf import MAF
from maf_core.weights import HUB_FILE, download, find_weights

ENCODER_SETTINGS = (
    "image_size",
    "pixel_mean",
    "pixel_std",
    "patch",
    "width",
    "heads",
    "encoder_layers",
    "encoder_layer_scale",
)

RENAMES = {  # applied in order
    "vit.": "",
    "embeddings.cls_token": "class_token",
    "embeddings.position_embeddings": "positions",
    "embeddings.patch_embeddings.projection": "patches",
    "encoder.layer": "blocks",
    "attention.attention": "attention",
    "attention.output.dense": "attention.out",
    "layernorm_before": "attention.norm",
    "layernorm_after": "mlp.norm",
    "intermediate.dense": "mlp.expand",
    "output.dense": "mlp.reduce",
    "norm1": "attention.norm",
    "norm2": "mlp.norm",
    "layer_scale1.lambda1": "attention.gain",
    "layer_scale2.lambda1": "mlp.gain",
    "fc1": "expand",
    "fc2": "reduce",
    "layernorm": "norm",
}


def load_encoder(network: MAF, checkpoint: str | None) -> None:
    """Takes the encoder of a MAF checkpoint, or with none the pretrained one."""
    if checkpoint is None:
        load_pretrained_encoder(network)
        return
    weights = find_weights(checkpoint)
    for key in ENCODER_SETTINGS:
        if (theirs := getattr(weights.config, key)) != (ours := getattr(network.config, key)):
            raise InputError(f"encoder_from: {weights.path} has model.{key}={theirs}, not {ours}; set it to match")
    network.encoder.load_state_dict(load_network(weights).encoder.state_dict())


def load_pretrained_encoder(network: MAF) -> None:
    """Read `config.encoder`, a hub id or a folder. A shallower encoder takes the first blocks."""
    config = network.config
    local = Path(config.encoder, HUB_FILE)
    tensors = {}
    for name, tensor in load_file(local if local.is_file() else download(config.encoder)).items():
        for theirs, ours in RENAMES.items():
            name = name.replace(theirs, ours)
        tensors[name] = tensor
    if ("blocks.0.mlp.gain" in tensors) != config.encoder_layer_scale:
        raise InputError(f"model.encoder_layer_scale: set it to {not config.encoder_layer_scale} for {config.encoder}")
    try:
        tensors["positions"] = _resize_positions(tensors["positions"], config.grid)
        network.encoder.load_state_dict({name: tensors[name] for name in network.encoder.state_dict()})
    except (KeyError, RuntimeError):
        raise InputError(
            f"model.encoder: {config.encoder} is not a ViT or DINOv2 of width {config.width}, patch "
            f"{config.patch} and at least {config.encoder_layers} layers; set those sizes to match it"
        ) from None


def save_plain_encoder(config: MAFConfig, path: Path, int8: bool = False) -> None:
    """A checkpoint that embeds with the pretrained encoder alone. It is the same file each time."""
    torch.manual_seed(0)  # for the part heads, which embedding never runs and the fingerprint covers
    network = MAF(config.model_copy(update={"adapter_queries": 0, "motion_layers": 0, "fusion_layers": 0}))
    load_pretrained_encoder(network)
    save_checkpoint(network, path, steps=0, int8=int8)


def _resize_positions(positions: Tensor, grid: tuple[int, int]) -> Tensor:
    side = math.isqrt(positions.shape[1] - 1)
    square = positions[:, 1:].mT.unflatten(2, (side, side))
    return torch.cat([positions[:, :1], F.interpolate(square, grid, mode="bicubic").flatten(2).mT], dim=1)
