"""Ultralytics' detectors through their own runtime: on GPUs, and for formats other than .pt."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import supervision as sv

from maf_core import InputError
from maf_core.batching import Batcher
from maf_core.compiled import cache_folder
from reid_pipeline.detection.base import MIN_SCORE
from reid_pipeline.detection.names import check_detector_name, unknown_detector
from reid_pipeline.types import Frame

NMS_IOU = 0.7
GPU_FRAMES = 16  # in one batch


def import_ultralytics() -> Any:
    """Import it with its usage events and its pip installs off. Downloads of weights still work."""
    import torch  # noqa: F401 (first, or ultralytics would hold torch to one thread)

    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    os.environ.setdefault("YOLO_VERBOSE", "false")
    import ultralytics
    from ultralytics.utils.events import events

    events.enabled = False  # in case the program had imported it before us
    return ultralytics


def find_yolo(name: str) -> Path:
    """A file as it is, or one of Ultralytics' published models, downloaded once into the cache."""
    check_detector_name(name)
    cached = cache_folder() / name
    for path in Path(name), cached:
        if path.exists():
            return path
    import_ultralytics()
    from ultralytics.utils import downloads

    if name not in downloads.GITHUB_ASSETS_NAMES:
        raise unknown_detector(name)
    cached.parent.mkdir(parents=True, exist_ok=True)
    try:
        return Path(downloads.attempt_download_asset(cached, progress=False))
    except ConnectionError:
        raise InputError(f"detector.model: {name} could not be downloaded; copy it here and give its path") from None


def load_yolo(path: Path) -> tuple[Any, int]:
    """The model, and which of its classes is a person."""
    ultralytics = import_ultralytics()
    logging.getLogger("ultralytics").setLevel(logging.ERROR)
    try:
        model = ultralytics.YOLO(path)
        names = model.names
    except Exception as error:  # a broken file raises whatever its unpickler or runtime does
        raise InputError(
            f"detector.model: ultralytics cannot load {path} ({type(error).__name__}); give one of its model files"
        ) from None
    people = [index for index, name in names.items() if name.lower() in ("person", "pedestrian") or len(names) == 1]
    if not people or model.task not in ("detect", "pose", "segment"):
        raise InputError(f'detector.model: {path} gives no boxes of the class "person"; choose another model')
    return model, people[0]


class YoloDetector:
    def __init__(self, path: Path, size: Callable[[Frame], int], device: str | None) -> None:
        from maf_core.runtime import choose_device

        self._model, person = load_yolo(path)
        self._size = size
        # Half precision takes effect on GPUs only.
        self._settings = {"classes": [person], "conf": MIN_SCORE, "iou": NMS_IOU, "device": device, "quantize": 16}
        is_batched = path.suffix == ".pt" and choose_device(device).type == "cuda"  # exports have a fixed batch size
        self._batcher = Batcher(self._detect, GPU_FRAMES if is_batched else 1)

    def __call__(self, frame: Frame) -> sv.Detections:
        return self._batcher((frame.bgr(), self._size(frame)), (frame.width, frame.height))

    def _detect(self, frames: list[tuple[np.ndarray, int]]) -> list[sv.Detections]:
        """BGR frames of one shape, each with the input size that goes with it."""
        results = self._model.predict([bgr for bgr, _ in frames], imgsz=frames[0][1], verbose=False, **self._settings)
        found = (result.boxes.cpu().numpy() for result in results)
        return [
            sv.Detections(boxes.xyxy.astype(np.float32), confidence=boxes.conf.astype(np.float32)) for boxes in found
        ]
