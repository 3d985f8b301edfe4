"""One camera of the identity hook: somebody else's frames and tracks -> observations."""

import math
import threading
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import supervision as sv

from reid_pipeline.config import Pace
from reid_pipeline.tracking.observer import Embed, Observer
from reid_pipeline.types import NO_TRACK, Frame, Observation

EARLY_SHARE = 0.75  # of the step between two looks; it lets through every frame of a camera that jitters at our rate
REWIND_S = 1.0  # a shorter step back is a clock being set


class View:
    """Looks at the pipeline's rate however fast it is fed, so that a clip's crops differ as much as they do there.

    Its observations count their own start-ups, since asking the store for a number would be a wait.
    """

    def __init__(self, camera: str, embed: Embed, pace: Pace) -> None:
        self.lock = threading.Lock()
        self._observer = Observer(camera, 0, embed, pace.clip_pause_s, keep_crops=False)
        self._step_s = EARLY_SHARE / pace.rate_fps
        self._startup, self._frames, self._looked_s = 1, 0, -math.inf

    def see(self, bgr: np.ndarray, tracked: sv.Detections, time_s: float) -> Iterator[Observation]:
        if time_s < self._looked_s - REWIND_S:
            yield from self.finish()
        self._frames += 1
        if time_s >= self._looked_s + self._step_s:
            self._looked_s = time_s
            frame = Frame(self._frames, time_s, bgr.shape[1], bgr.shape[0], partial(_as_rgb, bgr))
            yield from self._stamped(self._observer.see(frame, tracked))
            yield from self._stamped(self._observer.hurry())

    def finish(self) -> Iterator[Observation]:
        """End the start-up. Track numbers go on counting, so that they never name two tracks of this camera."""
        yield from self._stamped(self._observer.finish())
        self._startup, self._frames, self._looked_s = self._startup + 1, 0, -math.inf

    def track_numbers(self, tracked: sv.Detections) -> list[int]:
        keys = [-1] * len(tracked) if tracked.tracker_id is None else tracked.tracker_id.tolist()
        return [self._observer.track_number(key) or NO_TRACK for key in keys]

    def _stamped(self, observation: Observation | None) -> Iterator[Observation]:
        if observation:
            yield replace(observation, startup=self._startup)


def _as_rgb(bgr: np.ndarray, width: int, height: int) -> np.ndarray:
    assert (height, width) == bgr.shape[:2]  # an observer asks for no other size
    return bgr[..., ::-1]
