"""The numbers that a model wants for a picture's colours."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from maf_core.compiled import Network, import_openvino
from reid_pipeline.config.models import PixelsConfig
from reid_pipeline.modelfiles.graph import Graph

Triple = tuple[float, float, float]

PROBE_PX = 64  # the sides of a flat picture, for a model that leaves them open
# The first of these ends the preprocessing. Dynamic quantisation begins with the last two.
WEIGHTED = {"Convolution", "GroupConvolution", "MatMul", "FakeQuantize", "ReduceMin", "ReduceMax"}


@dataclass(frozen=True)
class Pixels:
    """A colour from 0 to 255 becomes (colour * pixel_max / 255 - mean) / std."""

    colour_order: str = "rgb"
    pixel_max: float = 1
    mean: Triple = (0, 0, 0)
    std: Triple = (1, 1, 1)

    def __str__(self) -> str:
        text = f"{self.colour_order.upper()} from 0 to {self.pixel_max:g}"
        mean, std = (" ".join(f"{value:g}" for value in values) for values in (self.mean, self.std))
        return text if (mean, std) == ("0 0 0", "1 1 1") else f"{text}, mean {mean}, std {std}"

    def ordered(self, colour_order: str) -> "Pixels":
        if colour_order == self.colour_order:
            return self
        return replace(self, colour_order=colour_order, mean=self.mean[::-1], std=self.std[::-1])

    def feed(self, graph: Graph, pictures: np.ndarray) -> np.ndarray:
        """Returns RGB uint8 pictures (..., H, W, 3) as the model's input."""
        fed = graph.arranged(pictures if self.colour_order == "rgb" else pictures[..., ::-1]).astype(np.float32, "C")
        mean, std = (graph.arranged(np.array(values, np.float32).reshape(1, 1, 3)) for values in (self.mean, self.std))
        fed *= self.pixel_max / 255 / std
        if any(self.mean):
            fed -= mean / std
        return fed.astype(graph.dtype, copy=False)


UNIT, BYTES, BGR_BYTES = Pixels(), Pixels(pixel_max=255), Pixels("bgr", 255)
IMAGENET = Pixels(mean=(0.485, 0.456, 0.406), std=(0.229, 0.224, 0.225))


def choose_pixels(graph: Graph, given: PixelsConfig, usual: Pixels) -> Pixels:
    """The config outranks what the graph shows, and that outranks what is usual for such a model."""
    if given.mean and given.std:
        pixel_max = given.pixel_max or (255 if max(given.mean) > 1 else 1)
        chosen = Pixels(given.colour_order or usual.colour_order, pixel_max, given.mean, given.std)
    elif given.pixel_max:
        chosen = Pixels(usual.colour_order, given.pixel_max)
    else:
        chosen = _built_in(graph, usual) or usual
    chosen = chosen.ordered(given.colour_order or chosen.colour_order)
    if graph.dtype.kind != "f" and chosen != BYTES.ordered(chosen.colour_order):
        section = graph.key.partition(".")[0]
        raise graph.refusal(f"takes whole numbers, not {chosen}", f"leave pixel_max, mean and std out of {section}")
    return chosen


def first_layer(graph: Graph) -> Any:
    """Returns the first operation with weights that the picture reaches, or None."""
    reached = {graph.picture.get_node().get_name()}
    for node in graph.model.get_ordered_ops():
        if node.get_type_name() != "ShapeOf" and any(s.get_node().get_name() in reached for s in node.input_values()):
            if node.get_type_name() in WEIGHTED:
                return node
            reached.add(node.get_name())
    return None


def _built_in(graph: Graph, usual: Pixels) -> Pixels | None:
    """Returns the pixels that suit the graph's own preprocessing, if it has any.

    FastReID and many hand-made exports normalise inside. The colour that they turn into zero is their mean, which
    tells the range, and if it is ImageNet's the order too.
    """
    as_bytes = BYTES.ordered(usual.colour_order) if graph.dtype.kind != "f" else None
    if (response := _response(graph)) is None:
        return as_bytes
    gains, offset = response
    mean, gain = np.linalg.solve(gains, -offset), np.abs(gains).max()
    has_mean = mean.min() > 0.1
    if has_mean and (orders := [order for order in ("rgb", "bgr") if _is_imagenets(mean, order)]):
        order = orders[0]
    elif abs(gains[0, 2]) > abs(gains[0, 0]):  # it swaps red and blue itself
        order = "bgr" if usual.colour_order == "rgb" else "rgb"
    else:
        order = usual.colour_order
    if as_bytes or mean.min() > 16 or gain < 1 / 16:
        return Pixels(order, 255)
    if (has_mean and mean.max() < 1) or gain > 128:
        return Pixels(order, 1)
    return usual.ordered(order)


def _is_imagenets(mean: np.ndarray, order: str) -> bool:
    """CLIP's and Caffe's means are as good as ImageNet's."""
    known = np.array(IMAGENET.ordered(order).mean)
    return np.allclose(mean / mean[1], known / known[1], atol=0.03)


def _response(graph: Graph) -> tuple[np.ndarray, np.ndarray] | None:
    """Returns the (3, 3) gains and the (3,) offset by which a flat colour reaches the first layer."""
    if (layer := first_layer(graph)) is None:
        return None
    frames = (graph.frames,) if graph.frames else ()
    shape = graph.batch, *frames, graph.height or PROBE_PX, graph.width or PROBE_PX, 3
    try:
        stem = Network(import_openvino().Model([layer.input_value(0)], [graph.picture.get_node()]).clone(), exact=True)
        seen = [
            stem(np.ascontiguousarray(graph.arranged(np.full(shape, colour, graph.dtype)))).astype(float)
            for colour in (np.zeros(3), *np.eye(3))
        ]
    except RuntimeError:  # the stem needs another input too
        return None
    if seen[0].ndim != 4:
        return None
    colours_last = [each if each.shape[-1] == 3 else np.moveaxis(each, 1, -1) for each in seen]
    black, *primaries = (np.median(each[0, ..., :3], axis=(0, 1)) for each in colours_last)
    gains = np.transpose(primaries - black)
    return (gains, black) if np.isfinite(gains).all() and np.linalg.matrix_rank(gains) == 3 else None
