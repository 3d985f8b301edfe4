"""Any ReID model that comes as an ONNX or OpenVINO file."""

import hashlib
import math
import re
from dataclasses import astuple

import numpy as np

from maf_core.compiled import Network
from maf_core.tracklets import resize
from reid_pipeline.config.models import ModelConfig
from reid_pipeline.embedding.protocol import Tracklets, unit_rows
from reid_pipeline.modelfiles.graph import Graph, name_of, shape_of
from reid_pipeline.modelfiles.pixels import BGR_BYTES, BYTES, IMAGENET, UNIT, Pixels, choose_pixels

USUAL_SIZE = 128, 256  # width and height, as nearly all ReID models are trained
EMBEDDING = re.compile(r"emb|feat|pool|reid|descriptor", re.IGNORECASE)
DEAF = 0.005  # the cosine distance between people in other colours, below which a model hardly sees its input
LOUDER = 20  # times that distance with other pixels, which shows that those are what it was made for


class ExportedModel:
    """Knows how a file is fed and read. Making one compiles nothing but the file's own preprocessing."""

    def __init__(self, graph: Graph, config: ModelConfig) -> None:
        if len(graph.model.inputs) > 1:
            raise graph.refusal("needs more than a picture", "export it with the picture as its only input")
        self.graph, self.output = graph, _embedding_output(graph, config.output)
        width, height = config.size or USUAL_SIZE
        self.width, self.height = graph.width or width, graph.height or height
        if config.size and config.size != (self.width, self.height):
            raise graph.refusal(f"has {self.width}x{self.height} built in", "leave model.size out")
        self.pixels = choose_pixels(graph, config, self._usual_pixels())
        self.is_guessed = not (config.mean or config.pixel_max)
        numbers = np.hstack([*astuple(self.pixels)[1:], self.width, self.height, self.output]).astype(float).tolist()
        recipe = graph.digest, self.pixels.colour_order, numbers
        self.fingerprint = hashlib.sha256(repr(recipe).encode()).hexdigest()[:16]

    def __str__(self) -> str:
        return f"{self.width}x{self.height}, {self.pixels}"

    def _usual_pixels(self) -> Pixels:
        if name_of(self.graph.model.outputs[self.output]) == "reid_embedding":  # Open Model Zoo's
            return BGR_BYTES
        if name_of(self.graph.picture) == "pixels" and "fingerprint" in self.graph.metadata:  # by `maf export`
            return UNIT
        return IMAGENET


class ExportedEmbedder:
    """Embeds each frame, or each clip if the file takes clips, and averages a tracklet's unit vectors."""

    def __init__(self, model: ExportedModel, callers: int = 1) -> None:
        self.fingerprint, self._model = model.fingerprint, model
        self._network = Network(model.graph.model, callers)
        with model.graph.running(model.width, model.height):
            self.dimension = self._embed(_figures(), model.pixels).shape[1]
        if model.is_guessed:
            self._check_pixels()

    def embed_tracklets(self, tracklets: Tracklets) -> np.ndarray:
        means = [self._embed(list(crops), self._model.pixels).mean(0) for crops in tracklets]
        return unit_rows(np.reshape(means, (len(means), self.dimension)))

    def _embed(self, crops: list[np.ndarray], pixels: Pixels) -> np.ndarray:
        """Returns a unit row for each crop or clip. A file's fixed batch and clip are filled with repeats."""
        model, graph = self._model, self._model.graph
        items = np.stack([resize(crop, (model.height, model.width)) for crop in crops])
        if graph.frames:
            items = _in_groups(items, graph.frames)
        answers = [self._network.outputs(pixels.feed(graph, batch)) for batch in _in_groups(items, graph.batch)]
        rows = np.vstack([answer[model.output].reshape(graph.batch, -1) for answer in answers])[: len(items)]
        if not np.isfinite(rows).all():
            raise graph.refusal(f"gives NaN or infinity for {pixels}", "check model.pixel_max, mean and std")
        return unit_rows(rows)

    def _check_pixels(self) -> None:
        """Refuses a model that was made for 0 to 255 and does not show it, since the scale is in its weights."""

        def distance(pixels: Pixels) -> float:
            rows = self._embed(_figures(), pixels)
            return float(1 - (rows @ rows.T).min())

        pixels = self._model.pixels
        if pixels.pixel_max == 1 and (own := distance(pixels)) < DEAF and distance(BYTES) > max(LOUDER * own, DEAF):
            raise self._model.graph.refusal(
                f"gives everybody nearly the same embedding for {pixels}",
                "it seems to want model.pixel_max: 255, so set that and model.colour_order, or model.mean and std",
            )


def _embedding_output(graph: Graph, wanted: str | None) -> int:
    """Returns the place of the output that has one vector for each picture."""
    ports = dict(enumerate(graph.model.outputs))
    vectors = {place: port for place, port in ports.items() if _is_vector(shape_of(port), graph.batch)}
    if wanted:
        vectors = {place: port for place, port in vectors.items() if wanted in port.get_names()}
    elif len(vectors) > 1:
        vectors = {place: port for place, port in vectors.items() if EMBEDDING.search(name_of(port))} or vectors
    if len(vectors) == 1:
        return next(iter(vectors))
    if wanted or vectors:
        cause = f'has no vector named "{wanted}"' if wanted else "gives several vectors"
        raise graph.refusal(cause, "name the embedding in model.output")
    raise graph.refusal("gives no vector for each picture", "export a ReID model whose output is (batch, D)")


def _is_vector(shape: tuple[int | None, ...], batch: int) -> bool:
    sides = shape if batch == 1 and len(shape) == 1 else shape[1:]
    return sum(side != 1 for side in sides) == 1


def _in_groups(items: np.ndarray, size: int) -> np.ndarray:
    return items[np.arange(size * math.ceil(len(items) / size)).reshape(-1, size) % len(items)]


def _figures() -> list[np.ndarray]:
    """Returns crops that no ReID model would confuse: light over dark and dark over light, in several colours."""
    clothes = [(250, 250, 250), (20, 20, 20)], [(20, 20, 20), (250, 250, 250)], [(220, 30, 30), (30, 60, 220)]
    return [np.repeat(np.array(colours, np.uint8)[:, None], 8, 0) for colours in clothes for _ in range(4)]
