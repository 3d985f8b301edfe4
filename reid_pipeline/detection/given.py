"""Boxes that are known already: the user's own, or an earlier run's."""

import numpy as np
import supervision as sv

from maf_core import InputError
from reid_pipeline.types import Frame


class GivenBoxes:
    """A detector that looks its answer up. `detections` has a row for each of `frames`."""

    def __init__(self, frames: np.ndarray, detections: sv.Detections) -> None:
        order = np.argsort(frames, kind="stable")
        self._frames, self._detections = frames[order], detections.select(order)

    def __call__(self, frame: Frame) -> sv.Detections:
        return self._detections.select(slice(*np.searchsorted(self._frames, [frame.number, frame.number + 1])))


def check_pixels(boxes: sv.Detections, giver: str) -> None:
    """Refuses boxes in shares of the picture, which would all be dropped as too small."""
    sizes = boxes.xyxy[:, 2:] - boxes.xyxy[:, :2]
    if (np.abs(boxes.xyxy) < 2).all() and ((sizes > 0) & (sizes < 1)).all(1).any():
        raise InputError(f"{giver}: no box is larger than a pixel; give pixels, and not shares of the picture")
