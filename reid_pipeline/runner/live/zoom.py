"""Choosing a live camera's zoom as people go by."""

import logging
import random
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace

import supervision as sv

from reid_pipeline.config import CameraConfig
from reid_pipeline.detection.masks import Masks
from reid_pipeline.detection.sized import SizedDetector
from reid_pipeline.detection.zoom import ZoomTrial
from reid_pipeline.types import Frame

APART_S = 1.0  # frames that are further apart do not show where somebody is now
FEWEST_PEOPLE = 10  # before the zoom changes
EAGER_LOOKS = 64
EAGER_SHARE = 0.2  # of the time that goes to looks, over all of a process's cameras, until their zooms are settled
LATER_SHARE = 0.02  # from then on, since the camera may be turned or the crowd may move

log = logging.getLogger(__name__)


class LiveZoom:
    """One camera's detector. Zooms are tried and compiled in a thread of their own, so that no frame waits for that."""

    def __init__(self, detector: SizedDetector, camera: CameraConfig, cameras: int = 1) -> None:
        self._detector, self._camera, self._cameras = detector, camera.id, cameras
        self._trial = ZoomTrial(detector, Masks(camera.ignore))
        self._worker = ThreadPoolExecutor(1, "zoom")
        self._looking: Future[None] | None = None
        self._before: Frame | None = None
        self._due_s = time.monotonic() + random.uniform(0, cameras - 1)  # so that they do not all begin at once

    def __call__(self, frame: Frame) -> sv.Detections:
        found, before, self._before = self._detector(frame), self._before, frame
        if self._looking and self._looking.done():
            self._looking = self._looking.result()  # a fault of the model ends the run, as it would in this thread
        is_due = not self._looking and time.monotonic() >= self._due_s and self._can_zoom(frame)
        if is_due and before and 0 < frame.time_s - before.time_s <= APART_S:
            self._looking = self._worker.submit(self._look, before, frame)
        return found

    def _can_zoom(self, frame: Frame) -> bool:
        return len(self._detector.zooms(frame.width, frame.height)) > 1

    def _look(self, before: Frame, frame: Frame) -> None:
        trial, began_s = self._trial, time.monotonic()
        trial.look(before, frame)
        share = LATER_SHARE if trial.is_settled or trial.looks > EAGER_LOOKS else EAGER_SHARE
        self._due_s = began_s + (time.monotonic() - began_s) * self._cameras / share
        if trial.people >= FEWEST_PEOPLE and (zoom := trial.best(self._detector.zoom)) != self._detector.zoom:
            (detector := replace(self._detector, zoom=zoom))(frame)
            self._detector, size = detector, detector.size(frame.width, frame.height)
            log.info(
                "%s: its people call for a detector size of %d.", self._camera, size, extra={"camera": self._camera}
            )
