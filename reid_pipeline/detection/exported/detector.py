"""Feeding a detector's file, and turning its answer into people."""

import logging
import math
from typing import Any

import numpy as np
import supervision as sv

from maf_core.compiled import Network
from reid_pipeline.config import DetectorConfig
from reid_pipeline.detection.base import NMS_IOU, PADDING_GREY, STRIDE_PX, fit, letterbox
from reid_pipeline.detection.classes import chosen_classes
from reid_pipeline.detection.exported import detr, labelled, yolo
from reid_pipeline.detection.exported.form import COCO_CLASSES, Form, Outputs, Size, operations, unknown_form
from reid_pipeline.modelfiles.graph import Graph, name_of, shape_of
from reid_pipeline.modelfiles.pixels import BYTES, UNIT, Pixels, choose_pixels
from reid_pipeline.types import Frame

PROBE_SIZE = 384, 256
SIZES_INPUT = "orig_target_sizes"
COCO_PERSON = {1: 0, COCO_CLASSES: 0, 91: 1}  # by the number of classes; 91 are COCO's own ids, which count from 1
# A graph that picks its own boxes does so by sums and positions that 16 bits cannot hold.
NEED_PRECISION = {"TopK", "NonMaxSuppression", "GridSample"}

log = logging.getLogger(__name__)


class ExportedDetector:
    """Making one shows the model an empty picture, and recognises its form from the answer.

    `first` is that picture's size, if the file takes any. Each size is compiled, so the size of real frames saves time.
    """

    def __init__(self, graph: Graph, config: DetectorConfig, callers: int = 1, first: Size = PROBE_SIZE) -> None:
        self._graph = graph
        self._network = Network(graph.model, callers, exact=bool(NEED_PRECISION & operations(graph)))
        if (graph.width is None) != (graph.height is None) or graph.frames:
            raise unknown_form(graph)
        self.size: Size | None = (graph.width, graph.height) if graph.width and graph.height else None
        self._stride = max(int(graph.literal("stride") or 0), STRIDE_PX)
        names = _class_names(graph)
        self._form = self._recognise(self.size or self._in_strides(first), len(names))
        self._people = self._choose_people(names, config.person_class)
        self._pixels = choose_pixels(graph, config, self._form.pixels)
        self._stretches = config.resize == "stretch" if config.resize else self._form.stretches
        if self._form.stretches and not self.size and (trained := graph.literal("imgsz")):
            self.size = trained[1], trained[0]  # Ultralytics' RT-DETR knows only the square that it was trained on

    def __str__(self) -> str:
        fitting = "stretched" if self._stretches else "letterboxed"
        size = f"{fitting} to {self.size[0]}x{self.size[1]}" if self.size else "any size"
        return f"{self._form.name}, {size}, {self._pixels}, people are class {' and '.join(map(str, self._people))}"

    def __call__(self, frame: Frame, long_side: int) -> sv.Detections:
        """`long_side` counts only if the file takes any size."""
        if self.size:
            size, scale = self.size, min(self.size[0] / frame.width, self.size[1] / frame.height)
            shown = fit(frame, round(scale * max(frame.width, frame.height)))
            shown = min(shown[0], size[0]), min(shown[1], size[1])
        else:
            shown = fit(frame, long_side)
            size = self._in_strides(shown)
        picture, to_frame = letterbox(frame, size if self._stretches else shown, size)
        xyxy, scores = self._form.read(self._run(picture, self._pixels), size, self._people)
        kept = (scores >= self._form.min_score) & np.isfinite(xyxy).all(1)
        found = sv.Detections(to_frame(xyxy[kept]), confidence=scores[kept].astype(np.float32))
        return found.with_nms(NMS_IOU, class_agnostic=True)

    def _in_strides(self, size: Size) -> Size:
        width, height = (self._stride * math.ceil(side / self._stride) for side in size)
        return width, height

    def _run(self, picture: np.ndarray, pixels: Pixels) -> Outputs:
        """A fixed batch is filled with copies of the picture."""
        graph, (height, width) = self._graph, picture.shape[:2]
        fed = pixels.feed(graph, np.broadcast_to(picture, (graph.batch, *picture.shape)))
        inputs = [fed if port == graph.picture else self._beside(port, width, height) for port in graph.model.inputs]
        with graph.running(width, height):
            return self._network.outputs(*inputs)

    def _beside(self, port: Any, width: int, height: int) -> np.ndarray:
        """Returns an input other than the picture. Sizes are square, so it does not matter which side comes first."""
        name, shape, dtype = name_of(port), shape_of(port), port.get_element_type().to_dtype()
        if name == SIZES_INPUT:
            return np.full((self._graph.batch, 2), max(width, height), dtype)
        if name == "pixel_mask" and len(shape) == 3:
            return np.ones((self._graph.batch, shape[1] or height, shape[2] or width), dtype)
        raise unknown_form(self._graph, f'has an input, "{name}", that no known form of detector has')

    def _recognise(self, size: Size, names: int) -> Form:
        graph = self._graph
        if graph.metadata.get("task", "detect") in ("obb", "classify", "semantic"):
            raise unknown_form(graph, "gives no upright boxes")
        outputs = self._run(
            np.full((*size[::-1], 3), PADDING_GREY, np.uint8), UNIT if graph.dtype.kind == "f" else BYTES
        )
        form = (
            detr.recognise(graph, outputs, names)
            or labelled.recognise(graph, outputs, any(name_of(port) == SIZES_INPUT for port in graph.model.inputs))
            or yolo.recognise(graph, outputs, size, names)
        )
        if form is None:
            raise unknown_form(graph)
        if names and form.classes not in (None, names):
            raise graph.refusal(f"scores {form.classes} classes, but has names for {names}", "export it again")
        return form

    def _choose_people(self, names: dict[int, str], wanted: tuple[str, ...] | None) -> list[int]:
        graph = self._graph
        if names or wanted:
            return chosen_classes(str(graph.path), names, wanted, self._form.classes)
        classes = self._form.classes or labelled.hidden_classes(graph)
        if classes is None:
            log.warning("%s names no classes, so people are taken to be class 0; set detector.person_class", graph.path)
        elif classes not in COCO_PERSON:
            remedy = "give the number of its class for people in detector.person_class"
            raise graph.refusal(f"does not name its {classes} classes", remedy)
        return [COCO_PERSON[classes or 1]]


def _class_names(graph: Graph) -> dict[int, str]:
    """Ultralytics and YOLOv5 call them `names`, and Hugging Face `id2label`."""
    names = graph.literal("names") or graph.literal("id2label")
    pairs = names.items() if isinstance(names, dict) else enumerate(names) if isinstance(names, list) else ()
    return {int(index): str(name) for index, name in pairs}
