"""MAF in int8 as an OpenVINO file. It is what a checkpoint runs as on a CPU, so it keeps that fingerprint."""

from pathlib import Path

import numpy as np

from maf_core.compiled import Network, import_openvino
from maf_core.config import MAFConfig
from maf_core.optimised import as_runtime, int8_network
from maf_core.tracklets import embed_tracklets
from maf_core.weights import Weights
from reid_pipeline.embedding.protocol import Tracklets
from reid_pipeline.modelfiles.graph import Graph

CONFIG, FINGERPRINT = "maf_config", "maf_fingerprint"  # in the file's metadata


def write_prepared(weights: Weights, path: Path) -> None:
    model = int8_network(weights).model
    model.set_rt_info(weights.config.model_dump_json(), ["framework", CONFIG])
    model.set_rt_info(weights.fingerprint, ["framework", FINGERPRINT])
    import_openvino().save_model(model, path, compress_to_fp16=False)


class PreparedEmbedder:
    def __init__(self, graph: Graph, callers: int = 1) -> None:
        self.fingerprint: str = graph.metadata[FINGERPRINT]
        self._config = MAFConfig.model_validate_json(graph.metadata[CONFIG])
        self._runtime = as_runtime(Network(graph.model, callers), self._config)
        self.dimension = self._config.width

    def embed_tracklets(self, tracklets: Tracklets) -> np.ndarray:
        return embed_tracklets(self._runtime, self._config, tracklets)
