"""A user's own detector or tracker, passed in or named by an entry point."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np
import supervision as sv

from maf_core import InputError
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.classes import SeenClasses
from reid_pipeline.detection.given import check_pixels
from reid_pipeline.tracking.ids import track_ids
from reid_pipeline.tracking.tracker import Tracker
from reid_pipeline.types import Frame


class OwnTracker(Protocol):
    """The shape of Roboflow's `trackers`."""

    def update(self, detections: sv.Detections, frame: np.ndarray, timestamp: float) -> sv.Detections: ...


OwnDetector = Callable[[np.ndarray], sv.Detections]
OwnTrackerFactory = Callable[[], OwnTracker]


def as_detector(own: OwnDetector) -> Detector:
    lock = threading.Lock()  # the cameras' threads share it, and few models allow that
    classes = SeenClasses()

    def detect(frame: Frame) -> sv.Detections:
        with lock:
            found = own(frame.bgr())
            if not isinstance(found, sv.Detections):
                raise InputError(f"detector: returned {type(found).__name__}; it should return sv.Detections")
            check_pixels(found, "detector")
            if "class_name" in found.data:
                found = found.select(np.flatnonzero(classes.are_people(found.data["class_name"])))
        return _with_our_ids(found)

    return detect


def as_tracker(own: OwnTracker) -> Tracker:
    def track(detections: sv.Detections, frame: Frame) -> sv.Detections:
        tracked = own.update(detections, frame=frame.bgr(), timestamp=frame.time_s)
        if not isinstance(tracked, sv.Detections) or (len(tracked) and tracked.tracker_id is None):
            raise InputError("tracker: its update should return sv.Detections with a tracker_id")
        return _with_our_ids(tracked)

    return track


def _with_our_ids(boxes: sv.Detections) -> sv.Detections:
    return boxes if boxes.tracker_id is None else replace(boxes, tracker_id=track_ids(boxes.tracker_id))
