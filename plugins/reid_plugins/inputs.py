"""What a caller hands to the identity hook, checked and in one form."""

import math
import time
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np
import supervision as sv

from maf_core import InputError
from reid_plugins.encoder import check_frame


def unpack(frame: Any, tracked: Any) -> tuple[np.ndarray, sv.Detections, sv.Detections]:
    """The picture, the detections, and the same rows with the tracker id -1 on whatever is no person."""
    if tracked is None and _is_ultralytics_result(frame):
        frame, tracked = frame.orig_img, frame
    if not (isinstance(tracked, sv.Detections) or _is_ultralytics_result(tracked)):
        raise InputError("tracked: give a frame and its sv.Detections, or one ultralytics result, such as results[0]")
    check_frame(frame)
    detections = tracked if isinstance(tracked, sv.Detections) else sv.Detections.from_ultralytics(tracked)
    ids = _whole_numbers(np.full(len(detections), -1) if detections.tracker_id is None else detections.tracker_id)
    if detections is not tracked and "person" in tracked.names.values() and len(detections):
        ids = np.where(np.asarray(detections.data["class_name"]) == "person", ids, -1)
    return frame, detections, sv.Detections(detections.xyxy, confidence=detections.confidence, tracker_id=ids)


def with_data(detections: sv.Detections, **columns: list[int]) -> sv.Detections:
    """A shallow copy: the caller's own `data` stays as it was."""
    return replace(detections, data=detections.data | {name: np.array(rows, int) for name, rows in columns.items()})


def seconds(time_s: float | None) -> float:
    if time_s is None:
        return time.time()
    if not isinstance(time_s, Real) or not math.isfinite(time_s):
        raise InputError(f"time_s: {time_s!r} is no number of seconds; give the frame's time, or leave it out")
    return float(time_s)


def _is_ultralytics_result(value: Any) -> bool:
    return hasattr(value, "orig_img") and hasattr(value, "boxes")


def _whole_numbers(ids: np.ndarray) -> np.ndarray:
    try:
        return np.nan_to_num(ids, nan=-1).astype(int)
    except (TypeError, ValueError):
        raise InputError("tracker_id: should be whole numbers, with -1 for a box that is on no track") from None
