"""YOLO's outputs before NMS: a box and a score for each class, from each cell of its grids."""

import math

import numpy as np
import supervision as sv

from reid_pipeline.detection.base import MIN_SCORE
from reid_pipeline.detection.exported import detr
from reid_pipeline.detection.exported.form import COCO_CLASSES, Form, Outputs, Size, are_scores, are_shares
from reid_pipeline.modelfiles.graph import Graph, shape_of
from reid_pipeline.modelfiles.pixels import BGR_BYTES, UNIT, first_layer

STRIDES = (8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32)  # usual, P6, P2 and tiny
ANCHORS = 3  # in each cell of YOLOv3, v5 and v7
COCO_POSE = 17 * 3  # numbers after the score
FOCUS_CHANNELS = 12  # YOLOX begins by stacking each 2x2 pixels


def recognise(graph: Graph, outputs: Outputs, size: Size, names: int) -> Form | None:
    """`names` is how many classes the file names."""
    place = next((place for place, output in enumerate(outputs) if output.ndim == 3), None)
    if place is None:
        return None
    cells = [len(_grid(size, strides)) for strides in STRIDES]
    counts, (first, second) = [*cells, *(ANCHORS * count for count in cells)], outputs[place].shape[1:]
    is_by_column = second in counts or (first not in counts and first < second)
    table = outputs[place][0].T if is_by_column else outputs[place][0]
    count, numbers = len(table), table.shape[1] - 4 - extra_columns(graph, outputs, table.shape[1] - 5)
    if numbers < 1 or not are_scores(table[:, 4 : 4 + numbers]):
        return None

    is_by_cell = not is_by_column and count == cells[0]
    is_undecoded = is_by_cell and table[:, :4].min() < 0 and table[:, :2].max() < min(size) / 4
    is_yolox = is_undecoded or (is_by_cell and _first_channels(graph) == FOCUS_CHANNELS)
    is_anchored = count in counts[len(cells) :]
    has_objectness = numbers > 1 and (
        numbers == names + 1
        if names
        else is_yolox or is_anchored or (not is_by_column and (numbers == COCO_CLASSES + 1 or (table[:, 4] == 1).all()))
    )
    in_shares, classes = not is_undecoded and are_shares(table[:, :4]), numbers - bool(has_objectness)
    if count not in counts and classes not in (names, 1, COCO_CLASSES):
        return None

    def read(outputs: Outputs, size: Size, people: list[int]) -> tuple[np.ndarray, np.ndarray]:
        table = outputs[place][0].T if is_by_column else outputs[place][0]
        scores = table[:, np.add(people, 4 + has_objectness)].max(1) * (table[:, 4] if has_objectness else 1)
        kept = np.flatnonzero(scores >= MIN_SCORE)
        boxes = table[kept, :4].astype(np.float32)
        if is_undecoded:
            grid = _grid(size, STRIDES[0])[kept]
            boxes = np.hstack([boxes[:, :2] + grid[:, :2], np.exp(boxes[:, 2:])]) * grid[:, 2:]
        return sv.xcycwh_to_xyxy(boxes * np.tile(size, 2) if in_shares else boxes), scores[kept]

    if in_shares and count not in counts:  # queries, as Ultralytics' RT-DETR had them before it chose their classes
        return Form("RT-DETR by Ultralytics", read, UNIT, True, detr.MIN_SCORE, classes)
    name = "YOLOX" if is_yolox else "YOLO with objectness" if has_objectness else "YOLO"
    return Form(name, read, BGR_BYTES if is_yolox else UNIT, False, MIN_SCORE, classes)


def extra_columns(graph: Graph, outputs: Outputs, spare: int) -> int:
    """Returns how many of a row's last numbers are key points or a mask's weights. At most `spare` can be."""
    if points := graph.literal("kpt_shape"):
        return math.prod(points)
    masks = [output.shape[1] for output in outputs if output.ndim == 4]
    if len(masks) == 1 and masks[0] <= spare:
        return masks[0]
    return COCO_POSE if spare == COCO_POSE and "names" not in graph.metadata else 0


def _grid(size: Size, strides: tuple[int, ...]) -> np.ndarray:
    """Returns each cell's column, row and stride, as (N, 3)."""
    levels = []
    for stride in strides:
        rows, columns = np.indices((math.ceil(size[1] / stride), math.ceil(size[0] / stride))).reshape(2, -1)
        levels.append(np.stack([columns, rows, np.full_like(rows, stride)], 1))
    return np.vstack(levels)


def _first_channels(graph: Graph) -> int | None:
    shape = shape_of(layer.input_value(0)) if (layer := first_layer(graph)) is not None else ()
    return shape[1] if len(shape) == 4 else None
