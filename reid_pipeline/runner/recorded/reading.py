"""Reading a camera's recorded files through its stages."""

import math
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from av.container import InputContainer

from maf_core import InputError
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.gate import MotionGate
from reid_pipeline.results.database import Source
from reid_pipeline.runner.pipeline import CameraStages, slot_of
from reid_pipeline.runner.recorded.jobs import Job
from reid_pipeline.types import Frame, Observation
from reid_pipeline.video.decode import decode, open_video
from reid_pipeline.video.pixels import resized, size_like
from reid_pipeline.video.skipping import MAX_AHEAD_S

SHORTFALL_S = 2.0  # a file that ends this long before its header says has been cut off
EVERY_FRAME_FPS = 1000.0


@dataclass(frozen=True)
class Finished:
    """Follows a file's last observation."""

    source: Source
    frames: int
    problem: str | None
    changes: int = 0  # of the picture, between two frames that our detector was given


def read_jobs(
    jobs: Sequence[Job], stages: CameraStages, detector: Detector | None, stop: threading.Event
) -> Iterator[Observation | Finished]:
    """An interrupted file is decoded and tracked again from its start, so that it ends as an unbroken run would."""
    for job in jobs:
        boxes, rate_fps = boxes_and_rate(job, stages, detector)
        frames, skip = WantedFrames(job, stop, stages, rate_fps), job.done.sequence if job.done else 0
        yield from stages.watch(frames, boxes, rate_fps, job.source.startup, skip)
        yield Finished(job.source, frames.decoded, frames.problem, changes_seen(boxes))


def changes_seen(boxes: Detector) -> int:
    return boxes.changes if isinstance(boxes, MotionGate) else 0


def boxes_and_rate(
    job: Job, stages: CameraStages, detector: Detector | None, use_known: bool = True
) -> tuple[Detector, float]:
    """Where a job's boxes come from, and how many frames of each second are looked at."""
    if job.users_boxes:
        return job.users_boxes, min(EVERY_FRAME_FPS, 2 * job.segment.rate_fps)
    assert detector is not None
    gate = MotionGate(_known_or(detector, job) if use_known else detector)
    return gate, min(stages.pace.rate_fps, 2 * job.segment.rate_fps)


def _known_or(detector: Detector, job: Job) -> Detector:
    return lambda frame: (job.known if job.known and frame.time_s < job.known_until_s + 1e-4 else detector)(frame)


class WantedFrames:
    """A job's frames, all at its segment's size. Damage is noted, and what can be decoded is used.

    Frames may be missing that `at_rate` would pass over at this rate, counting from `first_s` or the first frame.
    """

    def __init__(
        self, job: Job, stop: threading.Event, stages: CameraStages, rate_fps: float, first_s: float | None = None
    ) -> None:
        self._job, self._stop, self._stages = job, stop, stages
        self._rate_fps, self._first_s = rate_fps, first_s
        self.decoded = 0
        self.problem: str | None = None

    def __iter__(self) -> Iterator[Frame]:
        source, wanted, time_s = self._job.source, self._job.wanted, self._job.source.start_s
        size = self._job.segment.width, self._job.segment.height
        try:
            with open_video(str(self._job.segment.path), self._stages.hwaccel) as video:
                for frame in self._decode(video):
                    self.decoded, time_s = frame.number, frame.time_s
                    if self._stop.is_set() or time_s >= wanted[-1][1]:
                        return
                    if any(start_s - 1e-3 <= time_s < end_s for start_s, end_s in wanted):
                        self._first_s = time_s if self._first_s is None else self._first_s
                        yield resized(frame, size_like(size, frame.width, frame.height))
        except InputError as error:
            self.problem = f"{error} (what could be decoded of its first {time_s - source.start_s:.0f} s was used)"
        self._check_length(time_s)

    def _check_length(self, time_s: float) -> None:
        source = self._job.source
        if not self.problem and source.end_s - time_s > SHORTFALL_S + 1 / self._job.segment.rate_fps:
            read_s, stated_s = time_s - source.start_s, source.end_s - source.start_s
            self.problem = f"{source.path}: ends after {read_s:.0f} of its {stated_s:.0f} s; export it again"

    def _decode(self, video: InputContainer) -> Iterator[Frame]:
        return decode(video, self._job.source.start_s, self._stages.camera.rate_fps, self._is_needless)

    def _is_needless(self, earlier_s: float, time_s: float) -> bool:
        """The ends of a wanted span are needed too, and each second's first frame, where a piece may begin."""
        return (
            self._first_s is not None
            and slot_of(earlier_s - self._first_s, self._rate_fps) == slot_of(time_s - self._first_s, self._rate_fps)
            and math.floor(earlier_s) == math.floor(time_s)
            and any(start_s <= earlier_s and time_s + MAX_AHEAD_S < end_s for start_s, end_s in self._job.wanted)
        )
