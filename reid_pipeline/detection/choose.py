"""Which detector runs, and on which runtime."""

import logging
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from maf_core import InputError
from maf_core.compiled import suits_openvino
from maf_core.weights import is_hub_id
from reid_pipeline.config import DetectorConfig, InputSizes
from reid_pipeline.detection.base import blank, fit
from reid_pipeline.detection.exported.detector import PROBE_SIZE, ExportedDetector
from reid_pipeline.detection.hub import HubDetector
from reid_pipeline.detection.names import Unreachable
from reid_pipeline.detection.sized import SizedDetector, input_side
from reid_pipeline.detection.yolo import YoloDetector, find_yolo
from reid_pipeline.detection.yolo_compiled import NO_KEYS, CompiledYoloDetector, NotCompilable
from reid_pipeline.modelfiles.files import graph_file
from reid_pipeline.modelfiles.graph import Graph
from reid_pipeline.modelfiles.prepared import prepared_file

DEFAULT = "yolo26n.pt"
FALLBACK = "facebook/detr-resnet-50"
FILE_KEYS = "colour_order", "pixel_max", "mean", "std", "resize"

log = logging.getLogger(__name__)


def find_detector(name: str | None) -> str:
    """Returns the path or Hugging Face id of the model that will run."""
    return str(prepared_file("detector", name) or find_source(name))


def find_source(name: str | None) -> str:
    """Returns the path or Hugging Face id of the model that a config names.

    Only the default falls back, and only on a machine that has no way to its download.
    """
    if name is not None:
        return name if is_hub_id(name) else str(find_yolo(name))
    try:
        return str(find_yolo(DEFAULT))
    except Unreachable:
        log.warning("%s could not be downloaded, so %s finds the people. It is much slower.", DEFAULT, FALLBACK)
        return FALLBACK


def open_detector(
    model: str,
    sizes: InputSizes,
    device: str | None,
    frame_sizes: Iterable[tuple[int, int]] = (),
    callers: int = 1,
    config: DetectorConfig = NO_KEYS,
) -> SizedDetector:
    """Loads what `find_detector` found, and makes it ready for frames of these widths and heights."""
    path, frame_sizes = Path(model), list(frame_sizes)
    if file := graph_file(model):
        graph = Graph(file, "detector.model")
        # Only Ultralytics' own runtime can put a file on a GPU, and only if it was made by Ultralytics.
        if device in (None, "cpu") or graph.metadata.get("author") != "Ultralytics" or not find_spec("ultralytics"):
            return _open_file(graph, sizes, frame_sizes, callers, config)
    refuse_keys(config, FILE_KEYS, model)
    if is_hub_id(model) or (path / "config.json").exists():
        network = HubDetector(model, device, config.person_class)
        return SizedDetector(network, sizes, can_zoom=network.takes_any_size)
    if path.suffix == ".pt" and suits_openvino(device):
        try:
            first = fit(blank(*frame_sizes[0]), input_side(sizes, *frame_sizes[0])) if frame_sizes else PROBE_SIZE
            return _ready(SizedDetector(CompiledYoloDetector(path, callers, config, first), sizes), frame_sizes)
        except NotCompilable:
            log.info("%s is no YOLO, so torch runs it", path.name)
    return SizedDetector(YoloDetector(path, device, config.person_class), sizes, can_zoom=path.suffix == ".pt")


def refuse_keys(config: DetectorConfig, keys: Iterable[str], model: str) -> None:
    for key in keys:
        if getattr(config, key) is not None:
            raise InputError(f"detector.{key}: is for an ONNX or OpenVINO file, and not for {model}; remove it")


def _open_file(
    graph: Graph, sizes: InputSizes, frame_sizes: Iterable[tuple[int, int]], callers: int, config: DetectorConfig
) -> SizedDetector:
    network = ExportedDetector(graph, config, callers)
    log.info("%s: %s.", graph.path, network)
    if network.size and sizes.given not in (None, max(network.size)):
        log.warning("%s has its size built in, so detector.size does not apply; export it with open sides", graph.path)
    return _ready(SizedDetector(network, sizes, can_zoom=network.size is None), frame_sizes)


def _ready(detector: SizedDetector, frame_sizes: Iterable[tuple[int, int]]) -> SizedDetector:
    for size in frame_sizes:
        detector(blank(*size))
    return detector
