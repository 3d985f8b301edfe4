"""Sparing the detector while nothing moves."""

import numpy as np
import supervision as sv

from reid_pipeline.detection.base import Detector, fit
from reid_pipeline.types import Frame

THUMBNAIL_PX = 160
CHANGED_LEVELS = 16  # above sensor noise and compression flicker, once scaled down
CHANGED_PIXELS = 6  # a person too small to change this many is too small to detect
FIRST_RECHECK_S = 1.0
LAST_RECHECK_S = 32.0
NOBODY_FOUND = "%s shows motion, but no people were found. If it has some, try another detector.size or model."


class MotionGate:
    """One camera's detector. While the picture stays as it was, so do the boxes: people who stand still are kept.

    It looks again at doubling intervals, in case the last look missed somebody.
    """

    def __init__(self, detector: Detector) -> None:
        self._detector = detector
        self._seen = np.empty(0, np.int16)
        self._found = sv.Detections.empty()
        self._looked_s, self._recheck_s = 0.0, FIRST_RECHECK_S
        self.changes = 0  # how often the picture has changed

    def __call__(self, frame: Frame) -> sv.Detections:
        thumbnail = frame.pixels(*fit(frame, THUMBNAIL_PX)).astype(np.int16)
        if thumbnail.shape != self._seen.shape or _differs(thumbnail, self._seen):
            self._recheck_s = FIRST_RECHECK_S
            self.changes += 1
        elif frame.time_s - self._looked_s >= self._recheck_s:
            self._recheck_s = min(2 * self._recheck_s, LAST_RECHECK_S)
        else:
            return self._found
        self._seen, self._found, self._looked_s = thumbnail, self._detector(frame), frame.time_s
        return self._found


def _differs(a: np.ndarray, b: np.ndarray) -> bool:
    return int(np.count_nonzero(np.abs(a - b) > CHANGED_LEVELS)) >= 3 * CHANGED_PIXELS
