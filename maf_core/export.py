"""A checkpoint in other forms: ONNX for other runtimes, and int8 for shipping."""

from pathlib import Path

import torch
from torch import Tensor, nn

from maf_core.checkpoint import load_network, save_checkpoint
from maf_core.errors import InputError
from maf_core.network.maf import MAF
from maf_core.weights import Weights


def export_onnx(weights: Weights, path: Path, frames: int = 1) -> None:
    """`pixels`, RGB in 0..1, (B, 3, H, W) or (B, frames, 3, H, W) -> unit `embeddings` (B, D). Only B is free."""
    clip_shape = (3, *weights.config.image_size) if frames == 1 else (frames, 3, *weights.config.image_size)
    program = torch.onnx.export(
        _ImagesOrClips(load_network(weights)).eval(),
        (torch.zeros(2, *clip_shape),),  # a batch of 1 would be taken for a constant
        input_names=["pixels"],
        output_names=["embeddings"],
        dynamic_shapes=({0: "batch"},),
        dynamo=True,
        verbose=False,
    )
    save_onnx(program, path, {"fingerprint": weights.fingerprint})


def save_onnx(program: torch.onnx.ONNXProgram | None, path: Path, metadata: dict[str, str]) -> None:
    """Writes one file, which appears whole or not at all."""
    assert program is not None
    program.model.metadata_props.update(metadata)
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()  # stack traces, with the paths of the machine that exported
    program.save(unfinished := path.with_name(f"partial-{path.name}"), external_data=False)
    unfinished.replace(path)


def export_int8(weights: Weights, path: Path) -> None:
    """It keeps the source's fingerprint, so that their embeddings may share a gallery."""
    if path.exists() and path.samefile(weights.path):
        raise InputError(f"{path}: this is the checkpoint itself, which would lose precision; choose another name")
    network = load_network(weights)
    save_checkpoint(network, path, weights.steps, int8=True, splits=weights.splits, fingerprint=weights.fingerprint)


class _ImagesOrClips(nn.Module):
    def __init__(self, network: MAF) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(pixels[:, None] if pixels.ndim == 4 else pixels)
