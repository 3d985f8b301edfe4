"""Detectors from Hugging Face, through transformers. No AGPL code is loaded."""

import os
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import supervision as sv

from maf_core.errors import InputError, require
from reid_pipeline.detection.base import NMS_IOU, SOFTMAX_POWER, fit
from reid_pipeline.detection.classes import chosen_classes
from reid_pipeline.detection.exported.detr import MIN_SCORE
from reid_pipeline.types import Frame


def load_hub_model(name: str) -> tuple[Any, Any]:
    """Returns the model and its image processor."""
    require(f"detector.model: {name}", "torch", "transformers")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            processor = transformers.AutoImageProcessor.from_pretrained(name)
            return transformers.AutoModelForObjectDetection.from_pretrained(name).eval(), processor
    except (OSError, ValueError) as error:
        raise InputError(
            f"detector.model: {name} is no file here, and no object detector that transformers could get "
            f"from Hugging Face ({type(error).__name__}); check the name and the network"
        ) from None


class HubDetector:
    def __init__(self, name: str, device: str | None, person_class: Sequence[str] | None = None) -> None:
        self._model, self._processor = load_hub_model(name)
        from maf_core.runtime import choose_device

        self._model.to(choose_device(device))
        self._people = chosen_classes(name, self._model.config.id2label, person_class)
        # Some models take any shape, and say so by giving their size as a shortest edge.
        self.takes_any_size = bool(self._processor.size.get("shortest_edge"))
        self._lock = threading.Lock()

    def __call__(self, frame: Frame, size: int) -> sv.Detections:
        import torch

        width, height = fit(frame, size) if self.takes_any_size else (frame.width, frame.height)
        image = frame.pixels(width, height).copy()  # torch wants an array that it may write to
        with self._lock, torch.inference_mode():
            inputs = self._processor(
                images=image, do_resize=not self.takes_any_size, input_data_format="channels_last", return_tensors="pt"
            )
            outputs = self._model(**inputs.to(self._model.device))
            found = self._processor.post_process_object_detection(outputs, MIN_SCORE, [(frame.height, frame.width)])
        boxes, scores, labels = (found[0][key].cpu().numpy() for key in ("boxes", "scores", "labels"))
        if outputs.logits.shape[-1] > self._model.config.num_labels:  # a class for "nothing"
            scores = scores**SOFTMAX_POWER
        people = np.isin(labels, self._people) & (scores >= MIN_SCORE)
        detections = sv.Detections(sv.clip_boxes(boxes[people], (frame.width, frame.height)), confidence=scores[people])
        return detections.with_nms(NMS_IOU, class_agnostic=True)
