"""Outputs in which the model has chosen its boxes, each with one class and one score."""

import re
from collections.abc import Callable
from typing import Any

import numpy as np
import supervision as sv

from reid_pipeline.detection.base import MIN_SCORE
from reid_pipeline.detection.exported import detr
from reid_pipeline.detection.exported.form import (
    Form,
    Outputs,
    Size,
    are_corners,
    are_scores,
    are_shares,
    are_whole,
    nearest,
    unknown_form,
)
from reid_pipeline.detection.exported.yolo import extra_columns
from reid_pipeline.modelfiles.graph import Graph, name_of, shape_of
from reid_pipeline.modelfiles.pixels import UNIT

Split = Callable[[Outputs], tuple[np.ndarray, np.ndarray, np.ndarray]]
"""Returns the boxes (N, 4), their scores and their classes."""

MOST_BOXES = 1500  # more rows are a grid's cells


def recognise(graph: Graph, outputs: Outputs, is_told_size: bool) -> Form | None:
    """`is_told_size` says that a second input scales the boxes, and that it was given the input's long side twice."""
    split = _in_three_outputs(graph, outputs) or _in_rows(graph, outputs)
    if split is None:
        return None
    boxes, scores, labels = split(outputs)
    if not (are_whole(labels) and are_scores(scores[labels >= 0])):
        return None
    in_shares = are_shares(boxes)
    are_centres = in_shares and (graph.metadata.get("head") == "RTDETRDecoder" or not are_corners(boxes))
    is_detr = is_told_size or are_centres or len(outputs) == 3
    min_score = detr.MIN_SCORE if is_detr else MIN_SCORE

    def read(outputs: Outputs, size: Size, people: list[int]) -> tuple[np.ndarray, np.ndarray]:
        boxes, scores, labels = split(outputs)
        boxes = sv.xcycwh_to_xyxy(boxes) if are_centres else boxes
        # After NMS an empty picture has no rows, so only a real one shows whether the columns are what they seemed.
        sure = boxes[scores >= min_score]
        is_sound = are_whole(labels) and are_scores(scores[labels >= 0]) and are_corners(sure)
        if not is_sound or (not in_shares and are_shares(sure)):
            raise unknown_form(graph, "gives rows that are not a box's corners in pixels, a score and a class")
        scale = np.tile(size, 2) / (1 if in_shares else max(size)) if in_shares or is_told_size else 1
        return boxes * scale, np.where(np.isin(labels, people), scores, 0)

    name = "DETR with its classes chosen" if is_detr else "YOLO with NMS, or end to end"
    return Form(name, read, UNIT, is_detr, min_score)


def hidden_classes(graph: Graph) -> int | None:
    """Returns how many classes the model chose among, if the sigmoid that makes its scores shows that."""

    def makes_scores(node: Any) -> bool:
        return node.get_type_name() == "Sigmoid" and len(shape_of(node.output(0))) in (3, 5)

    places = [place for place, port in enumerate(graph.model.outputs) if "score" in name_of(port)]
    if (node := nearest(graph, places[0] if places else 0, makes_scores)) is None:
        return None
    shape = shape_of(node.output(0))
    if len(shape) == 5:  # an anchor's box and objectness come first
        return shape[-1] and shape[-1] - 5
    return min(filter(None, shape[1:]), default=None)


def _in_three_outputs(graph: Graph, outputs: Outputs) -> Split | None:
    """RT-DETR and D-FINE give `labels`, `boxes` and `scores`."""
    boxes = [place for place, output in enumerate(outputs) if output.ndim in (2, 3) and output.shape[-1] == 4]
    for box in boxes:
        lists = [place for place, output in enumerate(outputs) if output.shape == outputs[box].shape[:-1]]
        named = [place for place in lists if re.search("label|class", name_of(graph.model.outputs[place]))]
        labels = named or [place for place in lists if outputs[place].dtype.kind != "f"]
        if len(lists) == 2 and len(labels) == 1:
            places, first = (box, *set(lists) - set(labels), *labels), 0 if outputs[box].ndim == 3 else slice(None)
            return lambda outputs: (outputs[places[0]][first], outputs[places[1]][first], outputs[places[2]][first])
    return None


def _in_rows(graph: Graph, outputs: Outputs) -> Split | None:
    first = outputs[0]
    if first.ndim == 2 and first.shape[1] == 7:  # YOLOv7's: the picture's place in the batch, box, class and score
        return lambda outputs: ((rows := outputs[0][outputs[0][:, 0] == 0])[:, 1:5], rows[:, 6], rows[:, 5])
    if first.ndim != 3 or first.shape[1] > MOST_BOXES:
        return None
    if first.shape[2] != 6 + extra_columns(graph, outputs, first.shape[2] - 6):
        return None
    return lambda outputs: (outputs[0][0, :, :4], outputs[0][0, :, 4], outputs[0][0, :, 5])
