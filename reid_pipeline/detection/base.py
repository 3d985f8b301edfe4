"""What the pipeline asks of a detector."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
import supervision as sv

from reid_pipeline.types import Frame

STRIDE_PX = 32  # a network's input is a multiple of this
MIN_SCORE = 0.1  # weak boxes start no track, but carry one through an occlusion
NMS_IOU = 0.7
# The first DETR's softmax is too sure of itself: people use it from 0.9, and this power puts that where a track starts.
SOFTMAX_POWER = 6
PADDING_GREY = 114  # as in YOLO's training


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


def letterbox(
    frame: Frame, shown: tuple[int, int], size: tuple[int, int]
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """Returns an RGB picture with the frame in its middle, and what maps its boxes back. Sizes are width and height."""
    left, top = (size[0] - shown[0]) // 2, (size[1] - shown[1]) // 2
    picture = np.full((size[1], size[0], 3), PADDING_GREY, np.uint8)
    picture[top : top + shown[1], left : left + shown[0]] = frame.pixels(*shown)
    scale = [frame.width / shown[0], frame.height / shown[1]] * 2
    return picture, lambda xyxy: sv.clip_boxes((xyxy - [left, top] * 2) * scale, (frame.width, frame.height))
