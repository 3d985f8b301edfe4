"""Crops in, embeddings out."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from maf_core.compiled import suits_openvino
from maf_core.errors import require
from maf_core.optimised import compile_int8
from maf_core.tracklets import Runtime, embed_tracklets
from maf_core.weights import find_weights


class Embedder:
    """A trained MAF network.

    Args:
        weights: a checkpoint's path or a Hugging Face id. The default is the bundled model.
        device: a torch device such as "cpu" or "cuda:1". The default is a GPU if there is one.
        optimise: on a CPU, run in int8 through OpenVINO. The first use compiles the model, which takes a while.
        threads: how many threads will embed at once, so that an optimised model can share the cores between them.
    """

    def __init__(
        self, weights: str | Path | None = None, *, device: str | None = None, optimise: bool = False, threads: int = 1
    ) -> None:
        self._weights = find_weights(weights)
        self._runtime: Runtime
        if optimise and suits_openvino(device):
            self._runtime = compile_int8(self._weights, threads)
        else:
            require(str(self._weights.path), "torch")
            from maf_core.checkpoint import load_network
            from maf_core.runtime import TorchRuntime

            self._runtime = TorchRuntime(load_network(self._weights), device)

    @property
    def dimension(self) -> int:
        return self._weights.config.width

    @property
    def fingerprint(self) -> str:
        """Names the weights and preprocessing. Embeddings with different fingerprints do not compare."""
        return self._weights.fingerprint

    def embed_tracklets(self, tracklets: Iterable[Sequence[np.ndarray]]) -> np.ndarray:
        """Sequences of RGB uint8 (H, W, 3) crops, of any sizes -> float32 (N, D) with unit rows.

        One crop is an image. A longer tracklet is cut into 4-frame clips, whose embeddings are averaged.
        """
        return embed_tracklets(self._runtime, self._weights.config, tracklets)
