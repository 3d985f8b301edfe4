"""The network in int8, for OpenVINO on a CPU."""

import contextlib
import io
import logging
import warnings
from functools import partial
from pathlib import Path

import numpy as np

from maf_core.compiled import CompiledNetwork, import_openvino
from maf_core.config import CLIP_FRAMES
from maf_core.tracklets import resize
from maf_core.weights import Weights

CALIBRATION_CLIPS = 8
SMOOTHING = 0.6  # SmoothQuant's alpha: how much of the activations' range moves into the weights


def compile_int8(weights: Weights, callers: int) -> CompiledNetwork:
    return CompiledNetwork(f"maf-{weights.fingerprint}-int8", partial(_convert, weights), callers)


def _convert(weights: Weights, target: Path) -> None:
    openvino = import_openvino()
    import nncf
    import torch

    from maf_core.checkpoint import load_network
    from maf_core.runtime import FromBytes

    logging.getLogger("nncf").setLevel(logging.ERROR)
    clips = _made_up_clips(weights.config.image_size)
    # NNCF prints progress bars, and has no switch for them.
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()), torch.no_grad():
        model = openvino.convert_model(
            FromBytes(load_network(weights)).eval(),
            example_input=torch.from_numpy(clips[:2]),
            input=[([-1, -1, *clips.shape[2:]], openvino.Type.u8)],
        )
        model = nncf.quantize(
            model,
            nncf.Dataset(clips[:, None]),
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
