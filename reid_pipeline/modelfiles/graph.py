"""What an exported model says about itself: its picture's shape, its outputs and its metadata."""

import ast
import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from maf_core import InputError
from maf_core.compiled import read_model
from reid_pipeline.modelfiles.files import digest

Shape = tuple[int | None, ...]  # None stands for a length that the file leaves open

HUB_SIDECARS = "config.json", "preprocessor_config.json"
SIDECARS = {".onnx": HUB_SIDECARS, ".xml": (*HUB_SIDECARS, "metadata.yaml")}  # the last is Ultralytics'
DESCRIBING = {"names", "id2label", "do_normalize"}


class Graph:
    """An ONNX or OpenVINO file that takes colour pictures.

    `key` is the config's, for messages. `model` is for a file of another kind, which has been converted already.
    """

    def __init__(self, path: Path, key: str, model: Any = None) -> None:
        if not path.is_file():
            raise InputError(f"{key}: {path}: no such file; give the path of the model")
        self.path, self.key, self.digest = path, key, digest(path)
        try:
            self.model = read_model(path) if model is None else model
        except RuntimeError as error:
            raise InputError(
                f"{key}: {path} is no whole ONNX or OpenVINO model, or OpenVINO lacks one of its operations "
                f"({_cause(error)}); export it again"
            ) from None
        pictures = [port for port in self.model.inputs if _is_picture(shape_of(port))]
        if len(pictures) != 1:
            raise self.refusal("does not take one colour picture", "export it with an input such as (1, 3, H, W)")
        self.picture = pictures[0]
        if self.dtype == np.int8:
            raise self.refusal("takes signed bytes, whose scale it does not say", "export it with a float input")
        shape = shape_of(self.picture)
        self.is_channels_last = shape[-3] != 3
        self.batch = shape[0] or 1
        self.frames = (shape[1] or 1) if len(shape) == 5 else None  # of a clip
        self.height, self.width = shape[-3:-1] if self.is_channels_last else shape[-2:]

    @cached_property
    def metadata(self) -> dict[str, Any]:
        """What the exporter wrote into an ONNX file, or else into the files beside a model."""
        found = {key: value for values in self.sidecars().values() for key, value in values.items()}
        entries = self.model.get_rt_info("framework").astype(dict) if self.model.has_rt_info("framework") else {}
        own = {key: entry.value for key, entry in entries.items()}
        return own if "names" in own else found | own

    def sidecars(self) -> dict[Path, dict[str, Any]]:
        """Returns the files beside the model that describe it. Files of such names may also be another program's."""
        found = {}
        for path in map(self.path.with_name, SIDECARS.get(self.path.suffix.lower(), ())):
            with suppress(OSError, ValueError, TypeError, yaml.YAMLError):
                values = dict((json.loads if path.suffix == ".json" else yaml.safe_load)(path.read_bytes()))
                if DESCRIBING & values.keys():
                    found[path] = values
        return found

    def literal(self, key: str) -> Any:
        """Returns a number, list or mapping from the metadata, which in ONNX is all text, or None."""
        value = self.metadata.get(key)
        try:
            return ast.literal_eval(value) if isinstance(value, str) else value
        except (ValueError, SyntaxError):
            return None

    @property
    def dtype(self) -> np.dtype:
        return self.picture.get_element_type().to_dtype()

    def arranged(self, pictures: np.ndarray) -> np.ndarray:
        """Returns pictures (..., H, W, 3) as a view in the order of the model's axes."""
        return pictures if self.is_channels_last else np.moveaxis(pictures, -1, -3)

    def refusal(self, cause: str, remedy: str) -> InputError:
        inputs, outputs = (", ".join(map(_describe, ports)) for ports in (self.model.inputs, self.model.outputs))
        return InputError(f"{self.key}: {self.path} {cause} (it takes {inputs} and gives {outputs}); {remedy}")

    @contextmanager
    def running(self, width: int, height: int) -> Iterator[None]:
        """Turns OpenVINO's failure to compile or run the model into a message."""
        try:
            yield
        except RuntimeError as error:
            remedy = "export it again, with a fixed size"
            raise self.refusal(f"does not run on a picture of {width}x{height}: {_cause(error)}", remedy) from None


def shape_of(port: Any) -> Shape:
    shape = port.get_partial_shape()
    return tuple(side.get_length() if side.is_static else None for side in shape) if shape.rank.is_static else ()


def name_of(port: Any) -> str:
    """Returns the name that the exporter gave an input or output. Its tensor may have inner names too."""
    names, node = port.get_names(), port.get_node().get_friendly_name().removesuffix("/sink_port_0")
    return node if node in names or not names else min(names, key=lambda name: (name.isdigit(), len(name), name))


def _is_picture(shape: Shape) -> bool:
    return len(shape) in (4, 5) and 3 in (shape[-3], shape[-1])


def _describe(port: Any) -> str:
    return f"{name_of(port)} ({', '.join(str(side or '?') for side in shape_of(port))})"


def _cause(error: RuntimeError) -> str:
    """OpenVINO's messages begin with the places in its source that passed them on."""
    lines = [line.strip(" -") for line in str(error).splitlines() if line.strip() and " src/" not in line]
    return lines[-1][:200].rstrip(".") if lines else type(error).__name__
