"""One live camera, for as long as it takes: connect, watch, and connect again. It knows nothing of the store."""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.gate import MotionGate
from reid_pipeline.health import CameraHealth, Snapshot
from reid_pipeline.runner.pipeline import CameraStages
from reid_pipeline.types import Frame, Observation
from reid_pipeline.video.decode import Unauthorised, Unreadable
from reid_pipeline.video.stream import PATIENCE_S, Arrival, connect

FIRST_PAUSE_S = 0.25
LONGEST_PAUSE_S = 3.0
REFUSED_PAUSE_S = 30.0  # cameras lock an account after a few wrong passwords in a row
STEADY_S = 10.0  # after a connection that lasted this long, the pauses start from the shortest
REMINDER_S = 600.0  # between two warnings about dropped frames
DROPS_WORTH_A_WARNING = 25
PRESSED_S = 5.0  # after a dropped frame

log = logging.getLogger(__name__)


class LiveCamera:
    """`begin` gives a start-up number that the camera has never had. Any thread may read `health` and `snapshot`."""

    def __init__(self, stages: CameraStages, detector: Detector, begin: Callable[[str], int]) -> None:
        self._stages, self._embed = replace(stages, embed=self._embed_in_time, hurry=True), stages.embed
        self._detector, self._begin = detector, begin
        self._camera, self._rate_fps = stages.camera, stages.config.pace.rate_fps
        self._extra = {"camera": self._camera.id}
        self._size: tuple[int, int] | None = None
        self._reminded_s, self._reminded_of = -REMINDER_S, 0
        self._pressed_until_s = self._due_s = 0.0
        self._lock = threading.Lock()
        self.health = CameraHealth(self._camera.id, "connecting", None, None, 0.0, 0, 0, 0)
        self.snapshot: Snapshot | None = None

    def observations(self, stop: threading.Event) -> Iterator[Observation]:
        """Until `stop` is set. When a connection ends, for whatever reason, its tracks end too."""
        pause_s = FIRST_PAUSE_S
        while not stop.is_set():
            opened_s, frames = time.monotonic(), self.health.frames
            try:
                yield from self._connection(stop)
            except Unreadable as error:
                if self.health.frames > frames and time.monotonic() - opened_s > STEADY_S:
                    pause_s = FIRST_PAUSE_S
                self._went_down(str(error))
                stop.wait(REFUSED_PAUSE_S if isinstance(error, Unauthorised) else pause_s * random.uniform(0.5, 1))
                pause_s = min(2 * pause_s, LONGEST_PAUSE_S)

    def _connection(self, stop: threading.Event) -> Iterator[Observation]:
        with connect(self._camera.source, self._rate_fps, self._stages.config.hwaccel, self._dropped) as connection:
            arrivals = map(self._taken, connection.arrivals(stop, self._camera.offset_s))
            following = next(arrivals, None)
            while following:
                self._prepare(following.frame)
                stretch = _Stretch((following.frame.width, following.frame.height), arrivals, self._looked)
                yield from self._watch(stretch)
                if stretch.error:
                    raise stretch.error
                following = stretch.following

    def _watch(self, stretch: "_Stretch") -> Iterator[Observation]:
        startup = self._begin(self._camera.id)
        for observation in self._stages.observe(stretch, MotionGate(self._detector), self._rate_fps, startup):
            frame = next(frame for frame in stretch.recent if frame.time_s == observation.time_s)
            self.snapshot = Snapshot(frame, startup, observation.boxes[observation.boxes["time_s"] == frame.time_s])
            yield observation

    def _embed_in_time(self, clips: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """Dropping frames spares no clip, so a camera that is short of time embeds only the middle crop of each."""
        rows: list[np.ndarray] = []
        for done, crops in enumerate(clips):
            if not self._pressed_until_s < time.monotonic() < self._due_s:
                return np.concatenate([*rows, self._embed([[rest[len(rest) // 2]] for rest in clips[done:]])])
            rows.append(self._embed([crops]))
        return np.concatenate(rows) if rows else self._embed([])

    def _taken(self, arrival: Arrival) -> Arrival:
        self._due_s = arrival.arrived_s + PATIENCE_S
        if (size := self._camera.size) is None:
            return arrival
        return replace(arrival, frame=replace(arrival.frame, width=size[0], height=size[1]))

    def _prepare(self, frame: Frame) -> None:
        """A detector may compile itself for a new size. That is no part of any frame's delay."""
        camera, size = self._camera, (frame.width, frame.height)
        if size != self._size:
            if self._size and (camera.homography or camera.ignore or camera.zones or camera.lines):
                message = "%s is now %dx%d, so its pixels in the config no longer fit; give it size: [%d, %d]"
                log.warning(message, camera.id, *size, *self._size, extra=self._extra)
            self._size = size
            self._detector(frame)
        log.info("%s is up, at %dx%d.", camera.id, *size, extra=self._extra)
        self._update(state="up", problem=None, connections=self.health.connections + 1)

    def _looked(self, arrival: Arrival) -> None:
        now_s, dropped = time.monotonic(), self.health.dropped - self._reminded_of
        self._update(seen_s=arrival.frame.time_s, delay_s=now_s - arrival.arrived_s, frames=self.health.frames + 1)
        if dropped >= DROPS_WORTH_A_WARNING and now_s - self._reminded_s > REMINDER_S:
            self._reminded_s, self._reminded_of = now_s, self._reminded_of + dropped
            message = "%s: there was no time for %d frames; run fewer cameras here, or their substreams, or speed: fast"
            log.warning(message, self._camera.id, dropped, extra=self._extra)

    def _dropped(self, count: int) -> None:
        with self._lock:
            if count and self.health.state == "up":
                self._pressed_until_s = time.monotonic() + PRESSED_S
                self.health = replace(self.health, dropped=self.health.dropped + count)

    def _went_down(self, problem: str) -> None:
        if problem != self.health.problem:
            log.warning("%s is down, and will be tried again: %s", self._camera.id, problem, extra=self._extra)
        self.snapshot = None
        self._update(state="down", problem=problem)

    def _update(self, **changes: Any) -> None:
        with self._lock:
            self.health = replace(self.health, **changes)


class _Stretch:
    """The next frames, while they have this size. They end quietly, so that the stages can end their tracks."""

    def __init__(self, size: tuple[int, int], rest: Iterator[Arrival], on_done: Callable[[Arrival], None]) -> None:
        self._size, self._rest, self._on_done = size, rest, on_done
        self.recent: deque[Frame] = deque(maxlen=2)  # an observation ends on one of these
        self.following: Arrival | None = None  # of another size
        self.error: Unreadable | None = None

    def __iter__(self) -> Iterator[Frame]:
        try:
            for arrival in self._rest:
                if (arrival.frame.width, arrival.frame.height) != self._size:
                    self.following = arrival
                    return
                self.recent.append(arrival.frame)
                yield arrival.frame
                self._on_done(arrival)
        except Unreadable as error:
            self.error = error
