"""The one place that builds an embedder: from weights, from a plugin, or from the user's object."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import maf_core
from maf_core import InputError
from maf_core.weights import find_weights
from reid_pipeline.config.models import ModelConfig
from reid_pipeline.embedding.exported import ExportedEmbedder, ExportedModel
from reid_pipeline.embedding.own import OwnEmbedder
from reid_pipeline.embedding.prepared import FINGERPRINT, PreparedEmbedder
from reid_pipeline.embedding.protocol import Embedder
from reid_pipeline.modelfiles.files import graph_file
from reid_pipeline.modelfiles.graph import Graph
from reid_pipeline.modelfiles.plugins import load_plugin
from reid_pipeline.modelfiles.prepared import prepared_file


@dataclass(frozen=True)
class FoundEmbedder:
    """A model whose fingerprint is known, so that a store can refuse it before the slow step of loading it."""

    name: str  # for messages
    fingerprint: str
    _load: Callable[[int], Embedder]

    def load(self, callers: int = 1) -> Embedder:
        """Returns an embedder that gives float32 unit rows, and that so many threads can call at once."""
        return self._load(callers)


def find_embedder(config: ModelConfig, own: Embedder | None = None) -> FoundEmbedder:
    """Returns the user's own embedder, or else the one that the config names."""
    if own is not None:
        return _loaded("your own", own if isinstance(own, maf_core.Embedder) else OwnEmbedder(own, "embedder"))
    if config.plugin:
        _refuse_file_keys(config, "a plugin")
        return _loaded(f"the plugin {config.plugin}", _plugin(config.plugin))
    if path := prepared_file("reid", config.weights) or graph_file(config.weights):
        return _from_file(path, config)
    weights = find_weights(config.weights)
    _refuse_file_keys(config, "MAF")
    return FoundEmbedder(
        config.weights or "bundled",
        weights.fingerprint,
        lambda callers: maf_core.Embedder(weights.path, device=config.device, optimise=True, threads=callers),
    )


def _from_file(path: Path, config: ModelConfig) -> FoundEmbedder:
    graph = Graph(path, "model.weights")
    if FINGERPRINT in graph.metadata:
        _refuse_file_keys(config, "MAF")
        return FoundEmbedder(str(path), graph.metadata[FINGERPRINT], partial(PreparedEmbedder, graph))
    model = ExportedModel(graph, config)
    return FoundEmbedder(f"{path}, {model}", model.fingerprint, partial(ExportedEmbedder, model))


def _loaded(name: str, embedder: Embedder) -> FoundEmbedder:
    return FoundEmbedder(name, embedder.fingerprint, lambda callers: embedder)


@cache
def _plugin(name: str) -> Embedder:
    """Only the loaded plugin knows its fingerprint, so a process keeps it."""
    return OwnEmbedder(load_plugin("model.plugin", "embedders", name)(), "model.plugin")


def _refuse_file_keys(config: ModelConfig, what: str) -> None:
    for key in config.model_dump(exclude={"weights", "plugin", "device"}, exclude_none=True):
        raise InputError(f"model.{key}: is for an ONNX or OpenVINO file, and {what} prepares its own crops; remove it")
