"""Writing a detector that needs torch as an ONNX file that does not."""

import shutil
import tempfile
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from maf_core import InputError
from maf_core.compiled import Network, read_model
from reid_pipeline.detection.hub import load_hub_model
from reid_pipeline.detection.yolo import load_yolo

TRACED_SIZE, TRIED_SIZE = (384, 640), (256, 320)  # height and width
TOLERANCE = 0.05  # of a logit


def yolo_to_onnx(weights: Path, person_class: tuple[str, ...] | None, target: Path) -> None:
    """The file takes any size, so each camera still gets the one that suits its people."""
    load_yolo(weights, person_class)  # so that a message names the user's file, not the copy
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        # Ultralytics exports next to the weights, where we may not write.
        yolo, _ = load_yolo(Path(shutil.copy(weights, Path(folder, "weights.pt"))), person_class)
        shutil.copyfile(yolo.export(format="onnx", dynamic=True, simplify=False, device="cpu"), target)


def hub_to_onnx(name: str, target: Path) -> None:
    """The file carries its classes' names and its normalisation."""
    model, processor = load_hub_model(name)
    import torch

    from maf_core.export import save_onnx

    class Raw(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, pixel_values: Any) -> Any:
            outputs = self.model(pixel_values=pixel_values)
            return outputs.logits, outputs.pred_boxes

    fixed = (processor.size["height"], processor.size["width"]) if processor.size.get("height") else None
    picture = torch.rand(1, 3, *(fixed or TRIED_SIZE), generator=torch.Generator().manual_seed(0))
    failure = f"detector.model: {name} cannot be written as ONNX"
    try:
        with warnings.catch_warnings(action="ignore"), torch.no_grad():
            expected = Raw().eval()(picture)[0].numpy()
            program = torch.onnx.export(
                Raw().eval(),
                (torch.zeros(1, 3, *(fixed or TRACED_SIZE)),),
                input_names=["pixel_values"],
                output_names=["logits", "pred_boxes"],
                dynamic_shapes=None if fixed else ({2: "height", 3: "width"},),
                dynamo=True,
                verbose=False,
            )
        stated = {key: repr(getattr(processor, key, None)) for key in ("do_normalize", "image_mean", "image_std")}
        save_onnx(program, target, stated | {"names": repr(model.config.id2label)})
        logits = Network(read_model(target), exact=True)(picture.numpy())
    except RuntimeError as error:
        raise InputError(f"{failure} ({type(error).__name__}); use its makers' own export") from None
    # Tracing can fix a size without a word. Queries may come in another order.
    if logits.shape != expected.shape or np.abs(np.sort(logits, 1) - np.sort(expected, 1)).mean() > TOLERANCE:
        raise InputError(f"{failure}, since the file's answers differ from the model's; use its makers' own export")
