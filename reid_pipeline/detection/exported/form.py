"""What is known about a detector once its outputs have been recognised."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from maf_core import InputError
from reid_pipeline.modelfiles.graph import Graph
from reid_pipeline.modelfiles.pixels import Pixels

Outputs = Sequence[np.ndarray]
Size = tuple[int, int]  # width and height
Read = Callable[[Outputs, Size, list[int]], tuple[np.ndarray, np.ndarray]]
"""Takes the outputs, the input's size and the classes of people. Returns corners (N, 4) in its pixels, and scores."""

LARGEST_SHARE = 2  # of the picture; boxes that all stay below it are not in pixels
COCO_CLASSES = 80


@dataclass(frozen=True)
class Form:
    name: str
    read: Read
    pixels: Pixels  # as its family is trained
    stretches: bool  # or else it is trained on letterboxed pictures
    min_score: float
    classes: int | None = None  # how many, if the outputs have a column for each


def unknown_form(graph: Graph, cause: str = "fits no known form of detector") -> InputError:
    return graph.refusal(cause, "export it as docs/models.md lists, or wrap it in a detector.plugin")


def are_scores(values: np.ndarray) -> bool:
    return bool(((values >= 0) & (values <= 1.001)).all())  # 16-bit arithmetic may round up


def are_whole(values: np.ndarray) -> bool:
    return bool((values == values.round()).all())


def are_shares(boxes: np.ndarray) -> bool:
    return bool(0 < np.abs(boxes).max(initial=0) < LARGEST_SHARE)


def are_corners(boxes: np.ndarray) -> bool:
    return bool((boxes[:, 2:] >= boxes[:, :2]).all())


def operations(graph: Graph) -> set[str]:
    return {node.get_type_name() for node in graph.model.get_ops()}


def nearest(graph: Graph, output: int, wanted: Callable[[Any], bool]) -> Any:
    """Returns the wanted operation that is the fewest steps before an output, or None."""
    queue, seen = [graph.model.outputs[output].get_node()], set()
    for node in queue:
        if wanted(node):
            return node
        for source in (value.get_node() for value in node.input_values()):
            if source.get_name() not in seen and source.get_type_name() != "ShapeOf":
                seen.add(source.get_name())
                queue.append(source)
    return None
