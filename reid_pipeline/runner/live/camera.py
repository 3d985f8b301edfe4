"""One live camera, for as long as it takes: connect, watch, and connect again. It knows nothing of the store."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from redis.backoff import EqualJitterBackoff

from maf_core import InputError
from reid_pipeline.config.places import check_places
from reid_pipeline.detection.base import Detector
from reid_pipeline.detection.gate import NOBODY_FOUND, MotionGate
from reid_pipeline.detection.sized import SizedDetector
from reid_pipeline.health import CameraHealth, Snapshot
from reid_pipeline.runner.live.zoom import LiveZoom
from reid_pipeline.runner.pipeline import CameraStages
from reid_pipeline.tracking.observer import Embed
from reid_pipeline.types import NO_TRACK, Frame, Observation
from reid_pipeline.video.decode import Unauthorised, Unreadable
from reid_pipeline.video.pixels import resized
from reid_pipeline.video.stream import PATIENCE_S, Arrival, connect

PAUSES = EqualJitterBackoff(cap=3.0, base=0.25)  # in seconds, before a camera is tried again
REFUSED_PAUSE_S = 30.0  # cameras lock an account after a few wrong passwords in a row
STEADY_S = 10.0  # after a connection that lasted this long, the pauses start from the shortest
REMINDER_S = 600.0  # between two warnings about dropped frames
DROPS_WORTH_A_WARNING = 25
PRESSED_S = 5.0  # after a dropped frame
CHANGES_WITH_NOBODY = 100  # of the picture, before the log says so

log = logging.getLogger(__name__)


def warm_up(embed: Embed) -> None:
    """Has the model compiled for a lone crop, which is what a camera embeds when time is short."""
    embed([[np.zeros((2, 1, 3), np.uint8)]])


class LiveCamera:
    """`begin` gives a start-up number that the camera has never had. Any thread may read `health` and `snapshot`."""

    def __init__(self, stages: CameraStages, detector: Detector, begin: Callable[[str], int], cameras: int = 1) -> None:
        self._stages, self._embed = replace(stages, embed=self._embed_in_time, hurry=True), stages.embed
        self._detector: Detector = detector
        self._begin = begin
        self._camera, self._rate_fps = stages.camera, stages.pace.rate_fps
        self._extra = {"camera": self._camera.id}
        if isinstance(detector, SizedDetector):
            self._detector = LiveZoom(detector, self._camera, cameras)
        self._size = self._camera.size
        self._is_ready = False
        self._changes: int | None = 0  # of the picture, until somebody is found or the log has said that nobody is
        self._reminded_s, self._reminded_of = -REMINDER_S, 0
        self._pressed_until_s = self._due_s = 0.0
        self._lock = threading.Lock()
        self.health = CameraHealth(self._camera.id, "connecting", None, None, 0.0, 0, 0, 0)
        self.snapshot: Snapshot | None = None

    def observations(self, stop: threading.Event) -> Iterator[Observation]:
        """Until `stop` is set. When a connection ends, for whatever reason, its tracks end too."""
        failures = 0
        while not stop.is_set():
            opened_s, frames = time.monotonic(), self.health.frames
            try:
                yield from self._connection(stop)
            except Unreadable as error:
                if self.health.frames > frames and time.monotonic() - opened_s > STEADY_S:
                    failures = 0
                self._went_down(str(error))
                stop.wait(REFUSED_PAUSE_S if isinstance(error, Unauthorised) else PAUSES.compute(failures))
                failures += 1

    def _connection(self, stop: threading.Event) -> Iterator[Observation]:
        with connect(self._camera, self._rate_fps, self._stages.hwaccel, self._dropped) as connection:
            arrivals = connection.arrivals(stop, self._camera.offset_s)
            if first := next(arrivals, None):
                self._prepare(first.frame)
                yield from self.watch(arrivals)

    def watch(self, arrivals: Iterator[Arrival]) -> Iterator[Observation]:
        """Yields one start-up's observations. If the frames end in an error, the tracks end before it is raised."""
        feed = _Feed(map(self._taken, arrivals), self._looked)
        startup, gate = self._begin(self._camera.id), MotionGate(self._detector)
        for observation in self._stages.observe(feed, gate, self._rate_fps, startup):
            frame = next(frame for frame in feed.recent if frame.time_s == observation.time_s)
            # If an observation was hurried out on this frame, it took the frame's boxes with it.
            if not (self.snapshot and self.snapshot.frame is frame):
                self.snapshot = Snapshot(frame, startup, observation.boxes[observation.boxes["time_s"] == frame.time_s])
            self._expect_people(observation, gate)
            yield observation
        if feed.error:
            raise feed.error

    def _expect_people(self, observation: Observation, gate: MotionGate) -> None:
        """Says once if the picture keeps changing and nobody has been found."""
        if self._changes is None or (observation.boxes["track"] != NO_TRACK).any():
            self._changes = None
            return
        self._changes, gate.changes = self._changes + gate.changes, 0
        if self._changes >= CHANGES_WITH_NOBODY:
            self._changes = None
            log.warning(NOBODY_FOUND, self._camera.id, extra=self._extra)

    def _embed_in_time(self, clips: Sequence[Sequence[np.ndarray]]) -> np.ndarray:
        """Dropping frames spares no clip, so a camera that is short of time embeds only the middle crop of each.

        They go one by one, since a batch is a new shape of input, which would be compiled just when time is short.
        """
        rows = [self._embed([crops if self._has_time() else [crops[len(crops) // 2]]]) for crops in clips]
        return np.concatenate(rows) if rows else self._embed([])

    def _has_time(self) -> bool:
        return self._pressed_until_s < time.monotonic() < self._due_s

    def _taken(self, arrival: Arrival) -> Arrival:
        self._due_s = arrival.arrived_s + PATIENCE_S
        return replace(arrival, frame=self._scaled(arrival.frame))

    def _scaled(self, frame: Frame) -> Frame:
        """Returns a frame at the camera's one size, so that the pixels in the config and the results keep a meaning."""
        self._size = self._size or (frame.width, frame.height)
        return resized(frame, self._size)

    def _prepare(self, first: Frame) -> None:
        """A detector may compile itself for a camera's size. That is no part of any frame's delay."""
        frame = self._scaled(first)
        if not self._is_ready:
            try:
                check_places(self._camera, frame.width, frame.height, self._camera.id)
            except InputError as error:  # the other cameras go on
                log.error("%s", error, extra=self._extra)
            self._detector(frame)
            self._is_ready = True
        scaled = "" if (first.width, first.height) == self._size else f", scaled to {frame.width}x{frame.height}"
        log.info("%s is up, at %dx%d%s.", self._camera.id, first.width, first.height, scaled, extra=self._extra)
        self._update(state="up", problem=None, connections=self.health.connections + 1, size=self._size)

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


class _Feed:
    """One connection's frames. They end quietly, so that the stages can end their tracks."""

    def __init__(self, arrivals: Iterator[Arrival], on_done: Callable[[Arrival], None]) -> None:
        self._arrivals, self._on_done = arrivals, on_done
        self.recent: deque[Frame] = deque(maxlen=2)  # an observation ends on one of these
        self.error: Unreadable | None = None

    def __iter__(self) -> Iterator[Frame]:
        try:
            for arrival in self._arrivals:
                self.recent.append(arrival.frame)
                yield arrival.frame
                self._on_done(arrival)
        except Unreadable as error:
            self.error = error
