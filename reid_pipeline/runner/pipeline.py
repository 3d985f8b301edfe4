"""One camera's stages: video -> detect -> track -> clips -> embed."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import supervision as sv

from reid_pipeline.config import CameraConfig, Pace
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.masks import Masks
from reid_pipeline.detection.sized import scores
from reid_pipeline.runner.extensions import OwnTrackerFactory, as_tracker
from reid_pipeline.tracking.ids import UNTRACKED
from reid_pipeline.tracking.observer import Embed, Observer
from reid_pipeline.tracking.tracker import BoxTracker
from reid_pipeline.types import Frame, Observation

DETECTOR_LEAD = 8  # frames
SAME_BOX_IOU = 0.9  # a user's tracker may smooth the boxes that it returns


@dataclass(frozen=True)
class CameraStages:
    camera: CameraConfig
    pace: Pace
    embed: Embed
    keep_crops: bool = True
    hwaccel: str | None = None
    own_tracker: OwnTrackerFactory | None = None
    hurry: bool = False  # live: a first clip does not wait for good crops, nor any clip for the end of its second

    def watch(
        self,
        frames: Iterable[Frame],
        detector: Detector,
        rate_fps: float,
        startup: int,
        skip: int = 0,
        first_s: float | None = None,
    ) -> Iterator[Observation]:
        """`observe` the frames that the rate asks for."""
        return self.observe(at_rate(frames, rate_fps, first_s), detector, rate_fps, startup, skip)

    def observe(
        self, frames: Iterable[Frame], detector: Detector, rate_fps: float, startup: int, skip: int = 0
    ) -> Iterator[Observation]:
        """The observations of one start-up, after the first `skip`. Boxes that come with ids keep them."""
        masks = Masks(self.camera.ignore)
        tracker = as_tracker(self.own_tracker()) if self.own_tracker else BoxTracker(rate_fps)
        observer = Observer(self.camera.id, startup, self.embed, self.pace, self.keep_crops, skip, self.hurry)
        for frame, found in detected(frames, detector, 0 if self.hurry else DETECTOR_LEAD):
            people = masks.outside(found := _tidy(found, frame))
            if people.tracker_id is None:
                people = tracker(people, frame)
            if observation := observer.see(frame, _with_the_rest(people, found)):
                yield observation
            if self.hurry and (observation := observer.hurry()):
                yield observation
        if observation := observer.finish():
            yield observation


def at_rate(frames: Iterable[Frame], rate_fps: float, first_s: float | None = None) -> Iterator[Frame]:
    """The first frame of every 1/rate of a second from `first_s`, and the very last, so that tracks reach the end."""
    slot, skipped = -1, None
    for frame in frames:
        first_s = frame.time_s if first_s is None else first_s
        now = slot_of(frame.time_s - first_s, rate_fps)
        skipped = frame if now == slot else None
        if now != slot:
            slot = now
            yield frame
    if skipped:
        yield skipped


def slot_of(elapsed_s: float, rate_fps: float) -> int:
    """The allowance covers timestamps that a container rounded to milliseconds."""
    return math.floor((elapsed_s + 0.002) * rate_fps)


def detected(frames: Iterable[Frame], detector: Detector, lead: int) -> Iterator[tuple[Frame, sv.Detections]]:
    """The detector works up to `lead` frames ahead, so that it need not rest while a clip is embedded."""
    waiting: deque[tuple[Frame, Future[sv.Detections]]] = deque()
    with ThreadPoolExecutor(1) as worker:
        for frame in frames:
            waiting.append((frame, worker.submit(detector, frame)))
            if len(waiting) > lead:
                oldest, found = waiting.popleft()
                yield oldest, found.result()
        yield from ((frame, found.result()) for frame, found in waiting)


def _with_the_rest(tracked: sv.Detections, found: sv.Detections) -> sv.Detections:
    """Adds, on no track, the boxes that a mask or the tracker dropped. They are stored so that blur covers them."""
    rest = found.select(sv.box_iou_batch(found.xyxy, tracked.xyxy).max(1, initial=0) < SAME_BOX_IOU)
    if not len(rest):
        return tracked
    ids = np.empty(0, int) if tracked.tracker_id is None else tracked.tracker_id
    return sv.Detections(
        np.vstack([tracked.xyxy, rest.xyxy]),
        confidence=np.hstack([scores(tracked), scores(rest)]),
        tracker_id=np.hstack([ids, np.full(len(rest), UNTRACKED)]),
    )


def _tidy(people: sv.Detections, frame: Frame) -> sv.Detections:
    """In the precision of stored boxes and in a fixed order, so that replaying those gives the same tracks."""
    xyxy = sv.clip_boxes(people.xyxy, (frame.width, frame.height)).astype(np.float32)
    confidence = scores(people).astype(np.float32)
    rows = np.lexsort((*xyxy.T, -confidence))
    rows = rows[(xyxy[rows, 2:] - xyxy[rows, :2] >= 2).all(1)]
    ids = None if people.tracker_id is None else people.tracker_id[rows]
    return sv.Detections(xyxy[rows], confidence=confidence[rows], tracker_id=ids)
