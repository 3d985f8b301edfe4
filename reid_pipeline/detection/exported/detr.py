"""The DETR family's raw outputs: for each query, a logit for each class and a box in shares of the picture."""

import re

import numpy as np
import supervision as sv
from scipy.special import expit, softmax

from reid_pipeline.detection.base import SOFTMAX_POWER
from reid_pipeline.detection.exported.form import COCO_CLASSES, Form, Outputs, Size, are_scores, are_shares
from reid_pipeline.modelfiles.graph import Graph, name_of, shape_of
from reid_pipeline.modelfiles.pixels import IMAGENET, UNIT, Pixels, first_layer

MIN_SCORE = 0.3  # spare queries score far higher than YOLO's weak boxes


def recognise(graph: Graph, outputs: Outputs, names: int) -> Form | None:
    """The outputs are those for an empty picture. `names` is how many classes the file names."""
    tables = {place: output[0] for place, output in enumerate(outputs) if output.ndim == 3}
    box_place = _one(graph, [place for place, table in tables.items() if table.shape[1] == 4], "box|dets")
    if box_place is None or not are_shares(boxes := tables.pop(box_place)):
        return None
    place = _one(graph, [place for place, table in tables.items() if len(table) == len(boxes)], "logit|label")
    if place is None or are_scores(logits := tables[place]):
        return None
    # The first DETR has a last class for "nothing", which wins here. Its successors score each class on its own.
    columns = logits.shape[1]
    says_nothing = ((logits.argmax(1) == columns - 1) & (logits[:, -1] > 0)).mean() > 0.5
    is_softmax = columns == names + 1 if names else columns == 92 or (columns > 1 and bool(says_nothing))

    def read(outputs: Outputs, size: Size, people: list[int]) -> tuple[np.ndarray, np.ndarray]:
        logits = outputs[place][0].astype(np.float32)
        scores = softmax(logits, 1) ** SOFTMAX_POWER if is_softmax else expit(logits)
        return sv.xcycwh_to_xyxy(outputs[box_place][0] * np.tile(size, 2)), scores[:, people].max(1)

    if is_softmax:
        return Form("DETR with softmax", read, _stated_pixels(graph) or IMAGENET, True, MIN_SCORE, columns - 1)
    pixels = _stated_pixels(graph) or _family_pixels(graph, columns)
    return Form("DETR with sigmoid", read, pixels, True, MIN_SCORE, columns)


def _one(graph: Graph, places: list[int], pattern: str) -> int | None:
    """Returns the only one of these outputs, or the only one with such a name."""
    if len(places) > 1:
        places = [place for place in places if re.search(pattern, name_of(graph.model.outputs[place]))]
    return places[0] if len(places) == 1 else None


def _stated_pixels(graph: Graph) -> Pixels | None:
    """Returns what a Hugging Face image processor's settings say."""
    if (normalises := graph.literal("do_normalize")) is None:
        return None
    mean, std = graph.literal("image_mean") or IMAGENET.mean, graph.literal("image_std") or IMAGENET.std
    return Pixels(mean=(mean[0], mean[1], mean[2]), std=(std[0], std[1], std[2])) if normalises else UNIT


def _family_pixels(graph: Graph, classes: int) -> Pixels:
    """RT-DETR and D-FINE take 0 to 1, and begin with a 3x3 convolution.

    RF-DETR and the DETRs on a plain ResNet take ImageNet's numbers, and begin with patches or a 7x7 convolution.
    """
    layer = first_layer(graph)
    if layer is not None and layer.get_type_name() == "Convolution":
        return UNIT if shape_of(layer.input_value(1))[-1] == 3 else IMAGENET
    return UNIT if classes == COCO_CLASSES else IMAGENET
