"""A network that looks at a camera's frames at the size that suits its people."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import supervision as sv

from reid_pipeline.config import InputSizes
from reid_pipeline.detection.base import STRIDE_PX, Detector
from reid_pipeline.types import Frame

Network = Callable[[Frame, int], sv.Detections]
"""Returns the people in a frame that is scaled to a long side, in the frame's own pixels."""

ZOOMS = (1, 1.5, 2, 3, 4)  # of the usual size; few, since each is compiled on its first use
NEAR_PX = 600  # detectors are trained on pictures of 640, so they miss or cut up people who are larger
SURE_SCORE = 0.5
PART_INSIDE = 0.8  # of a part's area
PART_HEIGHT = 0.3  # of the whole person's; a smaller box there is somebody further back


@dataclass(frozen=True)
class SizedDetector:
    """Looks at each frame at the usual size, enlarged by `zoom` for people who are small in it."""

    network: Network
    sizes: InputSizes
    zoom: float = 1
    can_zoom: bool = True  # an exported model may have one size built in

    def __call__(self, frame: Frame) -> sv.Detections:
        """Returns the frame's people. Those who are too large once it is enlarged come from a second, usual look."""
        found = self.network(frame, size := self.size(frame.width, frame.height))
        near_px = NEAR_PX * max(frame.width, frame.height) / size
        if self.zoom == 1 or frame.height <= near_px:
            return found
        usual = self.network(frame, self.size(frame.width, frame.height, zoom=1))
        return _with_near(found, usual.select((heights(usual) > near_px) & (scores(usual) >= SURE_SCORE)))

    def size(self, width: int, height: int, zoom: float | None = None) -> int:
        """Returns the long side of the network's input for frames of this shape."""
        return input_side(self.sizes, width, height, zoom or self.zoom)

    def zooms(self, width: int, height: int) -> list[float]:
        """Returns the zooms that may be chosen for frames of this shape, from 1 up."""
        if self.sizes.given or not self.can_zoom:
            return [1]
        return [zoom for zoom in ZOOMS if self.size(width, height, zoom) <= self.sizes.largest]


def input_side(sizes: InputSizes, width: int, height: int, zoom: float = 1) -> int:
    own = _in_strides(sizes.upscale * max(width, height))
    return sizes.given or _in_strides(zoom * min(own, sizes.usual))


def with_sizes(detector: Detector, sizes: InputSizes, zoom: float = 1) -> Detector:
    """Returns a shared detector as one camera uses it. A user's own detector sizes its input itself."""
    return replace(detector, sizes=sizes, zoom=zoom) if isinstance(detector, SizedDetector) else detector


def heights(people: sv.Detections) -> np.ndarray:
    return people.xyxy[:, 3] - people.xyxy[:, 1]


def scores(people: sv.Detections) -> np.ndarray:
    return np.ones(len(people)) if people.confidence is None else people.confidence


def _in_strides(side: float) -> int:
    return STRIDE_PX * max(round(side / STRIDE_PX), 2)


def _with_near(found: sv.Detections, near: sv.Detections) -> sv.Detections:
    """Puts the near people in the place of whatever the enlarged look made of them."""
    if not len(near):
        return found
    inside = sv.box_iou_batch(found.xyxy, near.xyxy, sv.OverlapMetric.IOS) >= PART_INSIDE
    rest = found.select(~(inside & (heights(found)[:, None] >= PART_HEIGHT * heights(near))).any(1))
    return sv.Detections(np.vstack([rest.xyxy, near.xyxy]), confidence=np.hstack([scores(rest), scores(near)]))
