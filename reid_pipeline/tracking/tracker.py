"""Following boxes within one camera."""

from collections.abc import Callable

import supervision as sv
from trackers import CBIoUTracker

from reid_pipeline.types import Frame

Tracker = Callable[[sv.Detections, Frame], sv.Detections]
"""Returns a frame's detections with a `tracker_id`, which is -1 for those on no track."""

START_SCORE = 0.5
FOLLOW_SCORE = 0.25  # weaker boxes only continue a track that is not lost
LOST_S = 1.0  # after this long unseen, finding the person again is the linker's job
BUFFER = 0.1  # of a box's size; a wider one lets tracks jump to a neighbour


class BoxTracker:
    """C-BIoU (Yang et al., 2023). It matches enlarged boxes, which suits a few detections a second."""

    def __init__(self, rate_fps: float) -> None:
        self._tracker = CBIoUTracker(
            lost_track_buffer=round(30 * LOST_S),  # counted in 30 fps frames, whatever the rate
            frame_rate=rate_fps,
            track_activation_threshold=START_SCORE,
            high_conf_det_threshold=FOLLOW_SCORE,
            minimum_iou_threshold_first_assoc=0.15,
            minimum_iou_threshold_second_assoc=0.5,
            buffer_ratio_first=BUFFER,
            buffer_ratio_second=BUFFER,
        )

    def __call__(self, detections: sv.Detections, frame: Frame) -> sv.Detections:
        # On what it takes for the first frame it numbers new tracks at once, so that none loses its first box.
        self._tracker.frame_id = 0
        return self._tracker.update(detections, timestamp=frame.time_s)
