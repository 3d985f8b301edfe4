"""The network in int8, for OpenVINO on a CPU."""

import contextlib
import hashlib
import io
import logging
import math
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from maf_core.compiled import CompiledNetwork, Network, import_openvino
from maf_core.config import CLIP_FRAMES, MAFConfig
from maf_core.errors import require
from maf_core.tracklets import Runtime, resize
from maf_core.weights import Weights

CALIBRATION_CLIPS = 8
SMOOTHING = 0.6  # SmoothQuant's alpha: how much of the activations' range moves into the weights
SLOTS = math.lcm(3, CLIP_FRAMES)  # three frames and four both fill them evenly
PAIR = 2  # frames in the pipeline's usual clip
IMAGES = 4  # in one batch; more gain little


def compile_int8(weights: Weights, callers: int) -> Runtime:
    return as_runtime(int8_network(weights, callers), weights.config)


def int8_network(weights: Weights, callers: int = 1) -> Network:
    """The cache goes by the file's bytes. A fingerprint is only read from the header, which a damaged copy shares."""
    digest = hashlib.sha256(weights.path.read_bytes()).hexdigest()[:16]
    return CompiledNetwork(f"maf-{digest}-int8", partial(_convert, weights), callers)


def as_runtime(network: Network, config: MAFConfig) -> Runtime:
    runtime = partial(_embed, network)
    for length in 1, PAIR:  # so that no camera waits for them to compile
        runtime(np.zeros((1, length, *config.image_size, 3), np.uint8))
    return runtime


def _embed(network: Network, clips: np.ndarray) -> np.ndarray:
    """Each shape of input costs a second of compiling and 80 MB, so three frames are padded to four."""
    count, length = clips.shape[:2]
    if length == PAIR:
        return np.concatenate([network(clip[None], np.arange(PAIR)) for clip in clips])
    if length > 1:
        padded, slots = clips[:, np.arange(CLIP_FRAMES) % length], np.arange(SLOTS) % length
        return np.concatenate([network(clip[None], slots) for clip in padded])
    batched = count - count % IMAGES
    batches = [*clips[:batched].reshape(-1, IMAGES, *clips.shape[1:]), *clips[batched:, None]]
    return np.concatenate([network(batch, np.arange(1)) for batch in batches])


def _convert(weights: Weights, target: Path) -> None:
    require(str(weights.path), "torch", "nncf")
    openvino = import_openvino()
    import nncf
    import torch

    from maf_core.checkpoint import load_network
    from maf_core.runtime import FromSlots

    logging.getLogger("nncf").setLevel(logging.ERROR)
    clips, slots = _made_up_clips(weights.config.image_size), np.arange(CLIP_FRAMES)
    # NNCF prints progress bars, and has no switch for them.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()), torch.no_grad():
        model = openvino.convert_model(
            FromSlots(load_network(weights)).eval(),
            example_input=(torch.from_numpy(clips[:2]), torch.from_numpy(slots)),
            input=[([-1, -1, *clips.shape[2:]], openvino.Type.u8), ([-1], openvino.Type.i64)],
        )
        model = nncf.quantize(
            model,
            nncf.Dataset([(clip[None], slots) for clip in clips]),
            subset_size=len(clips),
            model_type=nncf.ModelType.TRANSFORMER,
            advanced_parameters=nncf.AdvancedQuantizationParameters(
                disable_bias_correction=True, smooth_quant_alphas=nncf.AdvancedSmoothQuantParameters(matmul=SMOOTHING)
            ),
        )
    openvino.save_model(model, target, compress_to_fp16=False)


def _made_up_clips(size: tuple[int, int]) -> np.ndarray:
    """Coloured clouds to calibrate on. A ViT's ranges hardly depend on the picture, so no footage is needed."""
    random = np.random.default_rng(0)
    frames = []
    for _ in range(CALIBRATION_CLIPS * CLIP_FRAMES):
        octaves = [resize(random.integers(256, size=(n, n // 2, 3), dtype=np.uint8), size) for n in (4, 10, 40)]
        cloud = np.average(octaves, axis=0, weights=[0.5, 0.35, 0.15]) - 128
        grey = cloud.mean(-1, keepdims=True)
        saturation, contrast, brightness = random.uniform([0.2, 1, 70], [1, 2.5, 170])
        frames.append(brightness + contrast * (grey + saturation * (cloud - grey)))
    return np.clip(frames, 0, 255).astype(np.uint8).reshape(CALIBRATION_CLIPS, CLIP_FRAMES, *size, 3)
