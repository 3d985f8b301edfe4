"""One camera of the identity hook: somebody else's frames and tracks -> observations."""

import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import supervision as sv
from PIL import Image

from reid_pipeline.config import CameraConfig, Pace
from reid_pipeline.detection.classes import SeenClasses
from reid_pipeline.detection.masks import Masks
from reid_pipeline.tracking.ids import UNTRACKED
from reid_pipeline.tracking.observer import LOST_S, Embed, Observer
from reid_pipeline.types import NO_TRACK, Frame, Observation

EARLY_SHARE = 0.75  # of the step between two looks; it lets through every frame of a camera that jitters at our rate
REWIND_S = 1.0  # a shorter step back is a clock being set
PAUSE_STEPS = 4  # a wait of this many times the one before is no slow camera, but frames that were left out


class HookCamera:
    """Looks at the pipeline's rate however fast it is fed, so that a clip's crops differ as much as they do there.

    Boxes are kept in the pixels of `size`. `begin` gives a start-up number that the camera has never had.
    """

    def __init__(
        self,
        camera: CameraConfig,
        size: tuple[int, int],
        embed: Embed,
        pace: Pace,
        keep_crops: bool,
        begin: Callable[[str], int],
    ) -> None:
        self._begin, self._size, self._masks = partial(begin, camera.id), size, Masks(camera.ignore)
        self.lock = threading.Lock()
        self._observer = Observer(camera.id, 0, embed, pace, keep_crops, hurry=True)
        self._step_s = EARLY_SHARE / pace.rate_fps
        self._startup, self._frames, self._looked_s = 0, 0, -math.inf
        self._waited_s = math.inf  # between the last two looks
        self._classes = SeenClasses()

    def see(self, bgr: np.ndarray, tracked: sv.Detections, time_s: float) -> Iterator[Observation]:
        if time_s < self._looked_s - REWIND_S:
            yield from self.finish()
        self._frames += 1
        if time_s < self._looked_s + self._step_s:
            return
        waited_s = time_s - self._looked_s
        if math.inf > waited_s > max(LOST_S, PAUSE_STEPS * self._waited_s):
            # Many loops skip the frames with no boxes. Their tracks must end, since the ids may be given out again.
            yield from self._look(bgr, sv.Detections.empty(), self._looked_s + self._step_s)
        self._looked_s, self._waited_s = time_s, waited_s
        yield from self._look(bgr, tracked, time_s)

    def finish(self) -> Iterator[Observation]:
        """End the start-up. Track numbers go on counting, so that they never name two tracks of this camera."""
        yield from self._stamped(self._observer.finish())
        self._startup, self._frames, self._looked_s = 0, 0, -math.inf

    def track_numbers(self, tracked: sv.Detections) -> list[int]:
        return [self._observer.track_number(key) or NO_TRACK for key in self._ids_of_people(tracked).tolist()]

    def _look(self, bgr: np.ndarray, tracked: sv.Detections, time_s: float) -> Iterator[Observation]:
        xyxy = tracked.xyxy * np.tile(np.divide(self._size, (bgr.shape[1], bgr.shape[0])), 2)
        rows = sv.Detections(xyxy, data={"row": np.arange(len(xyxy))})
        is_watched = np.isin(rows.data["row"], self._masks.outside(rows).data["row"])
        ids = np.where(is_watched, self._ids_of_people(tracked), UNTRACKED)
        people = sv.Detections(xyxy, confidence=tracked.confidence, tracker_id=ids)
        frame = Frame(self._frames, time_s, *self._size, partial(_as_rgb, bgr))
        yield from self._stamped(self._observer.see(frame, people))
        yield from self._stamped(self._observer.hurry())

    def _ids_of_people(self, tracked: sv.Detections) -> np.ndarray:
        ids = np.full(len(tracked), UNTRACKED) if tracked.tracker_id is None else tracked.tracker_id
        names = tracked.data.get("class_name")
        return ids if names is None else np.where(self._classes.are_people(names), ids, UNTRACKED)

    def _stamped(self, observation: Observation | None) -> Iterator[Observation]:
        if observation:
            self._startup = self._startup or self._begin()
            yield replace(observation, startup=self._startup)


def _as_rgb(bgr: np.ndarray, width: int, height: int) -> np.ndarray:
    if (height, width) != bgr.shape[:2]:
        bgr = np.asarray(Image.fromarray(bgr).resize((width, height), Image.Resampling.BILINEAR))
    return bgr[..., ::-1]
