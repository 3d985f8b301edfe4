"""Ultralytics' detectors through OpenVINO. With a warm cache neither torch nor ultralytics is loaded."""

import hashlib
import math
import shutil
import tempfile
import threading
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import supervision as sv

from maf_core.compiled import CompiledNetwork, import_openvino
from reid_pipeline.detection.base import MIN_SCORE, STRIDE_PX, fit
from reid_pipeline.detection.yolo import NMS_IOU, load_yolo
from reid_pipeline.types import Frame

PADDING_GREY = 114  # as in YOLO's training


class NotCompilable(Exception):
    """The model's output is not a YOLO head's."""


class CompiledYoloDetector:
    """Keeps one network for each input shape, since OpenVINO is fastest on fixed shapes."""

    def __init__(self, path: Path, callers: int) -> None:
        self._path, self._callers = path, callers
        self._digest = hashlib.sha256(path.read_bytes()).hexdigest()[:16]
        self._networks: dict[tuple[int, ...], CompiledNetwork] = {}
        self._lock = threading.Lock()

    def __call__(self, frame: Frame, size: int) -> sv.Detections:
        width, height = fit(frame, size)
        shape = tuple(STRIDE_PX * math.ceil(side / STRIDE_PX) for side in (height, width))
        top, left = (shape[0] - height) // 2, (shape[1] - width) // 2
        canvas = np.full((1, *shape, 3), PADDING_GREY, np.uint8)
        canvas[0, top : top + height, left : left + width] = frame.pixels(width, height)

        rows = self._network(shape)(canvas)[0].T
        rows = rows[rows[:, 4] >= MIN_SCORE]
        xyxy = (sv.xcycwh_to_xyxy(rows[:, :4]) - [left, top] * 2) * ([frame.width / width, frame.height / height] * 2)
        found = sv.Detections(sv.clip_boxes(xyxy, (frame.width, frame.height)), confidence=rows[:, 4])
        return found.with_nms(NMS_IOU, class_agnostic=True)

    def _network(self, shape: tuple[int, ...]) -> CompiledNetwork:
        if network := self._networks.get(shape):  # without the lock, which is held while another shape compiles
            return network
        with self._lock:
            if shape not in self._networks:
                name = f"people-{self._digest}-{shape[1]}x{shape[0]}"
                self._networks[shape] = CompiledNetwork(name, partial(_convert, self._path, shape), self._callers)
            return self._networks[shape]


def _convert(weights: Path, shape: tuple[int, ...], target: Path) -> None:
    """Write a model from RGB uint8 (1, H, W, 3) to (1, 5, boxes): centre, size and the score of a person."""
    openvino = import_openvino()
    load_yolo(weights)  # so that a message names the user's file, not the copy
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        # Ultralytics exports next to the weights, where we may not write.
        yolo, people = load_yolo(Path(shutil.copy(weights, Path(folder, "weights.pt"))))
        if type(yolo).__name__ != "YOLO":
            raise NotCompilable
        exported = Path(yolo.export(format="openvino", imgsz=list(shape), device="cpu"), "weights.xml")
        steps = openvino.preprocess.PrePostProcessor(openvino.Core().read_model(exported))
        steps.input().tensor().set_element_type(openvino.Type.u8).set_layout(openvino.Layout("NHWC"))
        steps.input().model().set_layout(openvino.Layout("NCHW"))
        steps.input().preprocess().convert_element_type(openvino.Type.f32).scale(255.0)
        model = steps.build()
        ops, output = openvino.opset13, model.get_results()[0].input_value(0)
        score = ops.reduce_max(ops.gather(output, [4 + index for index in people], 1), [1], keep_dims=True)
        wanted = ops.concat([ops.gather(output, [0, 1, 2, 3], 1), score], 1)
        openvino.save_model(openvino.Model([wanted], model.get_parameters()), target)
