"""Boxes that are known already: the user's own, or an earlier run's."""

import numpy as np
import supervision as sv

from reid_pipeline.types import Frame


class GivenBoxes:
    """A detector that looks its answer up. `detections` has a row for each of `frames`."""

    def __init__(self, frames: np.ndarray, detections: sv.Detections) -> None:
        order = np.argsort(frames, kind="stable")
        self._frames, self._detections = frames[order], detections.select(order)

    def __call__(self, frame: Frame) -> sv.Detections:
        return self._detections.select(slice(*np.searchsorted(self._frames, [frame.number, frame.number + 1])))
