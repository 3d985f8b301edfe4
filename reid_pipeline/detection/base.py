"""What the pipeline asks of a detector."""

from typing import Protocol

import supervision as sv

from reid_pipeline.types import Frame

MIN_SCORE = 0.1  # weak boxes start no track, but carry one through an occlusion


class Detector(Protocol):
    def __call__(self, frame: Frame) -> sv.Detections:
        """The people in a frame, in its own pixels. Each camera's thread calls this."""


def fit(frame: Frame, long_side: int) -> tuple[int, int]:
    """The frame's width and height, scaled to this long side."""
    scale = long_side / max(frame.width, frame.height)
    return max(round(scale * frame.width), 1), max(round(scale * frame.height), 1)
