"""What a caller hands to the identity hook, checked and in one form."""

import math
import time
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import supervision as sv

from maf_core import InputError
from reid_pipeline.detection.classes import SeenClasses
from reid_pipeline.detection.given import check_pixels
from reid_pipeline.tracking.ids import UNTRACKED, track_ids
from reid_plugins.encoder import check_frame

LATEST_S = 1e11  # the year 5138; today in milliseconds is past it


def unpack(frame: Any, tracked: Any) -> tuple[np.ndarray, sv.Detections, sv.Detections]:
    """Returns the picture, the detections, and the same rows as a `View` takes them.

    An ultralytics result names all of its model's classes, so whatever is no person is taken off its track here.
    """
    if tracked is None and _is_ultralytics_result(frame):
        frame, tracked = frame.orig_img, frame
    if not (isinstance(tracked, sv.Detections) or _is_ultralytics_result(tracked)):
        raise InputError("tracked: give a frame and its sv.Detections, or one ultralytics result, such as results[0]")
    check_frame(frame)
    detections = tracked if isinstance(tracked, sv.Detections) else sv.Detections.from_ultralytics(tracked)
    check_pixels(detections, "tracked")
    ids = track_ids(np.full(len(detections), UNTRACKED) if detections.tracker_id is None else detections.tracker_id)
    people = sv.Detections(detections.xyxy, confidence=_scores(detections), tracker_id=ids)
    names = detections.data.get("class_name")
    if names is not None and detections is not tracked:
        ids[np.logical_not(SeenClasses(tracked.names.values()).are_people(names))] = UNTRACKED
    elif names is not None:
        people.data["class_name"] = names
    return frame, detections, people


def with_data(detections: sv.Detections, **columns: list[int]) -> sv.Detections:
    """A shallow copy: the caller's own `data` stays as it was."""
    return replace(detections, data=detections.data | {name: np.array(rows, int) for name, rows in columns.items()})


def seconds(time_s: float | None) -> float:
    if time_s is None:
        return time.time()
    if not isinstance(time_s, Real) or not math.isfinite(time_s):
        raise InputError(f"time_s: {time_s!r} is no number of seconds; give the frame's time, or leave it out")
    if abs(float(time_s)) > LATEST_S:
        raise InputError(f"time_s: {time_s!r} looks like milliseconds or a finer unit; give seconds")
    return float(time_s)


def _is_ultralytics_result(value: Any) -> bool:
    return hasattr(value, "orig_img") and hasattr(value, "boxes")


def _scores(detections: sv.Detections) -> np.ndarray | None:
    """A box that a tracker only predicted may have NaN for a score, which would spoil its person's embedding."""
    return None if detections.confidence is None else np.nan_to_num(np.asarray(detections.confidence, float))
