"""Ultralytics' detectors through OpenVINO. With a warm cache neither torch nor ultralytics is loaded."""

import hashlib
from functools import partial
from pathlib import Path

from maf_core.compiled import cached_model, import_openvino, read_model
from reid_pipeline.config import DetectorConfig
from reid_pipeline.detection.exported.detector import PROBE_SIZE, ExportedDetector
from reid_pipeline.detection.to_onnx import yolo_to_onnx
from reid_pipeline.detection.yolo import load_yolo
from reid_pipeline.modelfiles.graph import Graph

NO_KEYS = DetectorConfig()


class NotCompilable(Exception):
    """The model's head is not a plain YOLO's."""


class CompiledYoloDetector(ExportedDetector):
    """Runs a .pt file as its ONNX export, so that the two, and a prepared folder, give the very same boxes."""

    def __init__(
        self, path: Path, callers: int, config: DetectorConfig = NO_KEYS, first: tuple[int, int] = PROBE_SIZE
    ) -> None:
        digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        model = cached_model(f"people-{digest}", partial(_convert, path, config.person_class))
        super().__init__(Graph(path, "detector.model", model), config, callers, first)


def _convert(weights: Path, person_class: tuple[str, ...] | None, target: Path) -> None:
    if type(load_yolo(weights, person_class)[0]).__name__ != "YOLO":
        raise NotCompilable
    yolo_to_onnx(weights, person_class, exported := target.with_suffix(".onnx"))
    import_openvino().save_model(read_model(exported), target, compress_to_fp16=False)
