"""Ultralytics' detectors through OpenVINO. With a warm cache neither torch nor ultralytics is loaded."""

import hashlib
import math
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import supervision as sv

from maf_core.compiled import CompiledNetwork, import_openvino
from reid_pipeline.detection.base import MIN_SCORE, NMS_IOU, STRIDE_PX, fit, letterbox
from reid_pipeline.detection.yolo import exportable
from reid_pipeline.types import Frame


class NotCompilable(Exception):
    """The model's output is not a YOLO head's."""


class CompiledYoloDetector:
    """Keeps one network for each input shape, since OpenVINO is fastest on fixed shapes."""

    def __init__(self, path: Path, callers: int, person_class: Sequence[str] | None = None) -> None:
        self._convert, self._callers = partial(_convert, path, person_class), callers
        self._digest = hashlib.sha256(path.read_bytes() + "\n".join(person_class or ()).encode()).hexdigest()[:16]
        self._networks: dict[tuple[int, ...], CompiledNetwork] = {}
        self._lock = threading.Lock()

    def __call__(self, frame: Frame, size: int) -> sv.Detections:
        width, height = fit(frame, size)
        padded = STRIDE_PX * math.ceil(width / STRIDE_PX), STRIDE_PX * math.ceil(height / STRIDE_PX)
        picture, to_frame = letterbox(frame, (width, height), padded)
        rows = self._network(picture.shape[:2])(picture[None])[0].T
        rows = rows[rows[:, 4] >= MIN_SCORE]
        found = sv.Detections(to_frame(sv.xcycwh_to_xyxy(rows[:, :4])), confidence=rows[:, 4])
        return found.with_nms(NMS_IOU, class_agnostic=True)

    def _network(self, shape: tuple[int, ...]) -> CompiledNetwork:
        if network := self._networks.get(shape):  # without the lock, which is held while another shape compiles
            return network
        with self._lock:
            if shape not in self._networks:
                name = f"people-{self._digest}-{shape[1]}x{shape[0]}"
                self._networks[shape] = CompiledNetwork(name, partial(self._convert, shape), self._callers)
            return self._networks[shape]


def _convert(weights: Path, person_class: Sequence[str] | None, shape: tuple[int, ...], target: Path) -> None:
    """Write a model from RGB uint8 (1, H, W, 3) to (1, 5, boxes): centre, size and the score of a person."""
    openvino = import_openvino()
    with exportable(weights, person_class) as (yolo, people):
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
