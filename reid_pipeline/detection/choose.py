"""Which detector runs, and on which runtime."""

import logging
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import numpy as np

from maf_core import InputError
from maf_core.compiled import suits_openvino
from maf_core.weights import is_hub_id
from reid_pipeline.config import Config
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.hub import HubDetector
from reid_pipeline.detection.yolo import YoloDetector, find_yolo
from reid_pipeline.detection.yolo_compiled import STRIDE_PX, CompiledYoloDetector, NotCompilable
from reid_pipeline.types import Frame

DEFAULT = "yolo26n.pt"
FALLBACK = "facebook/detr-resnet-50"

log = logging.getLogger(__name__)


def find_detector(name: str | None) -> str:
    """The path or Hugging Face id of the model that will run. One that the user named never falls back."""
    if name is not None:
        return name if is_hub_id(name) else str(find_yolo(name))
    try:
        return str(find_yolo(DEFAULT))
    except InputError:
        log.warning("%s could not be downloaded, so %s finds the people. It is much slower.", DEFAULT, FALLBACK)
        return FALLBACK


def open_detector(model: str, config: Config, frame_sizes: Iterable[tuple[int, int]], callers: int = 1) -> Detector:
    """Load what `find_detector` found, and make it ready for frames of these widths and heights."""
    size, device, path = partial(_input_size, config), config.model.device, Path(model)
    if is_hub_id(model) or (path / "config.json").exists():
        return HubDetector(model, size, device)
    if path.suffix == ".pt" and suits_openvino(device):
        compiled = CompiledYoloDetector(path, size, callers)
        try:
            for width, height in frame_sizes:
                compiled(Frame(0, 0, width, height, lambda w, h: np.zeros((h, w, 3), np.uint8)))
        except NotCompilable:
            log.info("%s is no YOLO, so torch runs it", path.name)
        else:
            return compiled
    return YoloDetector(path, size, device)


def _input_size(config: Config, frame: Frame) -> int:
    own = STRIDE_PX * max(round(config.pace.largest_zoom * max(frame.width, frame.height) / STRIDE_PX), 2)
    return config.detector.size or min(own, config.pace.largest_size)
