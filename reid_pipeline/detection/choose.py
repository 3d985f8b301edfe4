"""Which detector runs, and on which runtime."""

import logging
from collections.abc import Iterable
from pathlib import Path

from maf_core.compiled import suits_openvino
from maf_core.weights import is_hub_id
from reid_pipeline.config import InputSizes
from reid_pipeline.detection.base import blank
from reid_pipeline.detection.hub import HubDetector
from reid_pipeline.detection.names import Unreachable
from reid_pipeline.detection.sized import SizedDetector
from reid_pipeline.detection.yolo import YoloDetector, find_yolo
from reid_pipeline.detection.yolo_compiled import CompiledYoloDetector, NotCompilable

DEFAULT = "yolo26n.pt"
FALLBACK = "facebook/detr-resnet-50"

log = logging.getLogger(__name__)


def find_detector(name: str | None) -> str:
    """Returns the path or Hugging Face id of the model that will run.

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
    model: str, sizes: InputSizes, device: str | None, frame_sizes: Iterable[tuple[int, int]] = (), callers: int = 1
) -> SizedDetector:
    """Loads what `find_detector` found, and makes it ready for frames of these widths and heights."""
    path = Path(model)
    if is_hub_id(model) or (path / "config.json").exists():
        network = HubDetector(model, device)
        return SizedDetector(network, sizes, can_zoom=network.takes_any_size)
    if path.suffix == ".pt" and suits_openvino(device):
        compiled = SizedDetector(CompiledYoloDetector(path, callers), sizes)
        try:
            for size in frame_sizes:
                compiled(blank(*size))
        except NotCompilable:
            log.info("%s is no YOLO, so torch runs it", path.name)
        else:
            return compiled
    return SizedDetector(YoloDetector(path, device), sizes, can_zoom=path.suffix == ".pt")
