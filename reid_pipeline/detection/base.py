"""What the pipeline asks of a detector."""

from typing import Protocol

import numpy as np
import supervision as sv

from reid_pipeline.types import Frame

STRIDE_PX = 32  # a network's input is a multiple of this
MIN_SCORE = 0.1  # weak boxes start no track, but carry one through an occlusion


class Detector(Protocol):
    def __call__(self, frame: Frame) -> sv.Detections:
        """The people in a frame, in its own pixels. Each camera's thread calls this."""


def blank(width: int, height: int) -> Frame:
    """Returns a black frame. A detector that is shown one compiles itself for that shape."""
    return Frame(0, 0, width, height, lambda w, h: np.zeros((h, w, 3), np.uint8))


def fit(frame: Frame, long_side: int) -> tuple[int, int]:
    """The frame's width and height, scaled to this long side."""
    scale = long_side / max(frame.width, frame.height)
    return max(round(scale * frame.width), 1), max(round(scale * frame.height), 1)
