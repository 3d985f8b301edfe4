"""Ultralytics' detectors through their own runtime: on GPUs, and for formats such as TensorRT."""

import logging
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import supervision as sv

from maf_core import InputError
from maf_core.batching import Batcher
from maf_core.compiled import cache_folder
from maf_core.errors import require
from reid_pipeline.detection.base import MIN_SCORE, NMS_IOU
from reid_pipeline.detection.classes import chosen_classes
from reid_pipeline.detection.names import check_detector_name, unknown_detector
from reid_pipeline.types import Frame

GPU_FRAMES = 16  # in one batch


def import_ultralytics() -> Any:
    """Import it with its usage events and its pip installs off. Downloads of weights still work."""
    import torch  # noqa: F401 (first, or ultralytics would hold torch to one thread)

    os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", ORT_DISABLE_TELEMETRY="1")
    os.environ.setdefault("YOLO_VERBOSE", "false")
    import ultralytics
    from ultralytics.utils.events import events

    events.enabled = False  # in case the program had imported it before us
    return ultralytics


def find_yolo(name: str) -> Path:
    """A file as it is, or one of Ultralytics' published models, downloaded once into the cache."""
    check_detector_name(name)
    cached = cache_folder() / name
    if Path(name).exists():
        if _is_damaged(Path(name)):
            raise InputError(f"detector.model: {name} is damaged; get the file again")
        return Path(name)
    if cached.exists() and not _is_damaged(cached):
        return cached
    require(f"detector.model: {name}", "torch", "ultralytics")
    import_ultralytics()
    from ultralytics.utils import downloads

    from reid_pipeline.detection.download import download

    if name not in downloads.GITHUB_ASSETS_NAMES:
        raise unknown_detector(name)
    cached.unlink(missing_ok=True)
    download(downloads, cached)
    return cached


def _is_damaged(path: Path) -> bool:
    """A .pt file is a zip archive, whose checksums torch does not look at."""
    if not zipfile.is_zipfile(path):
        return False  # loading it says what is wrong
    with zipfile.ZipFile(path) as archive:
        return archive.testzip() is not None


def load_yolo(path: Path, person_class: Sequence[str] | None = None) -> tuple[Any, list[int]]:
    """Returns the model, and which of its classes are people."""
    require(f"detector.model: {path}", "torch", "ultralytics")
    ultralytics = import_ultralytics()
    logging.getLogger("ultralytics").setLevel(logging.ERROR)
    try:
        # Ultralytics passes every path through its downloader, which drops the apostrophes from it.
        with patch("ultralytics.utils.downloads.attempt_download_asset", lambda file, **_: str(file)):
            model = ultralytics.YOLO(path)
            names = model.names
    except Exception as error:  # a broken file raises whatever its unpickler or runtime does
        raise InputError(
            f"detector.model: ultralytics cannot load {path} ({type(error).__name__}); give one of its model files"
        ) from None
    if model.task not in ("detect", "pose", "segment"):
        raise InputError(f'detector.model: {path} gives no boxes of the class "person"; choose another model')
    return model, chosen_classes(str(path), names, person_class)


class YoloDetector:
    def __init__(self, path: Path, device: str | None, person_class: Sequence[str] | None = None) -> None:
        require(f"detector.model: {path}", "torch", "ultralytics")
        from maf_core.runtime import choose_device

        self._model, people = load_yolo(path, person_class)
        # Half precision takes effect on GPUs only.
        self._settings: dict[str, Any] = {
            "conf": MIN_SCORE,
            "iou": NMS_IOU,
            "device": str(chosen := choose_device(device)),
            "quantize": 16,
        }
        self._settings |= {"classes": people, "agnostic_nms": True}
        is_batched = path.suffix == ".pt" and chosen.type == "cuda"  # exports have a fixed batch size
        self._batcher = Batcher(self._detect, GPU_FRAMES if is_batched else 1)

    def __call__(self, frame: Frame, size: int) -> sv.Detections:
        return self._batcher((frame.bgr(), size), (frame.width, frame.height, size))

    def _detect(self, frames: list[tuple[np.ndarray, int]]) -> list[sv.Detections]:
        """Takes BGR frames of one shape, each with the same input size."""
        results = self._model.predict([bgr for bgr, _ in frames], imgsz=frames[0][1], verbose=False, **self._settings)
        found = (result.boxes.cpu().numpy() for result in results)
        return [
            sv.Detections(boxes.xyxy.astype(np.float32), confidence=boxes.conf.astype(np.float32)) for boxes in found
        ]
