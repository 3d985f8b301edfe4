"""What a worker is told about the models, and how it loads them."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import ray

from maf_core import InputError
from maf_core.compiled import THREADS_VARIABLE
from reid_pipeline.config import Config
from reid_pipeline.embedding import find_embedder
from reid_pipeline.runner.cluster.connection import fetch
from reid_pipeline.runner.models import Models, load_models
from reid_pipeline.runner.session import Options


@dataclass(frozen=True)
class Setup:
    """Every node must come up with the same models, or its observations would not compare with the rest."""

    config: Config
    fingerprint: str
    frame_size: tuple[int, int]  # one for which the detector is made ready
    detector_name: str | None = None

    def tried(self) -> "Setup":
        """Load the models on some node, which names the detector. Bad input shows here, before any results change."""
        return replace(self, detector_name=fetch(_name_detector.remote(self)))

    def load(self, callers: int = 1) -> Models:
        """For so many cameras at once, with a core for each, since the node has other workers."""
        os.environ[THREADS_VARIABLE] = str(callers)
        if (found := find_embedder(self.config.model).fingerprint) != self.fingerprint:
            raise InputError(f"model.weights: are {found}, not {self.fingerprint}; give every node the same file")
        models = load_models(self.config, Options(), [self.frame_size], callers)
        if self.detector_name and _files(models.detector_name or "") != _files(self.detector_name):
            raise InputError(
                f"detector.model: is {models.detector_name}, and {self.detector_name} on another node; "
                "name one that every node has"
            )
        return models

    def gpus(self) -> float:
        """Of the whole cluster, unless the config asks for CPUs."""
        return 0 if self.config.model.device == "cpu" else ray.cluster_resources().get("GPU", 0)


def cpus() -> float:
    """Of the whole cluster. One that scales up from nothing counts as having one."""
    return ray.cluster_resources().get("CPU", 1)


def _files(names: str) -> list[str]:
    """Each node keeps its downloads in a folder of its own."""
    return [Path(name).name for name in names.split(", ")]


@ray.remote(max_calls=1)
def _name_detector(setup: Setup) -> str | None:
    on_cpu = setup.config.model_copy(update={"model": setup.config.model.model_copy(update={"device": "cpu"})})
    return replace(setup, config=on_cpu).load().detector_name
