"""Live cameras in this process: each in a thread of its own -> one queue -> the site."""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from queue import Empty, Queue

from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.health import CameraHealth, Snapshot
from reid_pipeline.linking.background import Background
from reid_pipeline.runner.live.camera import LiveCamera, warm_up
from reid_pipeline.runner.models import Models
from reid_pipeline.types import Event, Observation

TICK_S = 0.05
WAITING_EACH = 8  # observations; if the reader of the events is this slow, cameras drop frames
GOODBYE_S = 12.0  # for a camera to end its tracks; one that is still connecting has none


class Watch:
    def __init__(self, config: Config, cameras: Sequence[CameraConfig], models: Models, site: Background) -> None:
        self._site, self.ticked_s = site, time.monotonic()
        warm_up(models.embed)
        self._cameras: dict[str, LiveCamera] = {}
        for camera in cameras:
            detector = models.detector_of(camera)
            assert detector is not None
            self._cameras[camera.id] = LiveCamera(models.stages(config, camera), detector, site.begin, len(cameras))
        self._queue: Queue[Observation] = Queue(WAITING_EACH * len(cameras))
        self._halt = threading.Event()  # ends the cameras' threads
        self._error: BaseException | None = None

    def events(self, stop: threading.Event) -> Iterator[Event]:
        """However it ends, the cameras end their tracks, and what they saw is stored."""
        threads = [
            threading.Thread(target=self._work, args=(camera,), name=f"camera {name}", daemon=True)
            for name, camera in self._cameras.items()
        ]
        for thread in threads:
            thread.start()
        try:
            while not (stop.is_set() or self._halt.is_set()):
                yield from self._step()
        finally:
            last = self._drain(threads)
        yield from last
        if self._error:
            raise self._error

    def health(self) -> list[CameraHealth]:
        return [camera.health for camera in self._cameras.values()]

    def snapshot(self, camera: str) -> Snapshot | None:
        return self._cameras[camera].snapshot if camera in self._cameras else None

    def _step(self) -> list[Event]:
        self.ticked_s = time.monotonic()
        try:
            observation = self._queue.get(timeout=TICK_S)
        except Empty:
            return self._site.take_events()
        return self._site.add(observation)

    def _drain(self, threads: list[threading.Thread]) -> list[Event]:
        self._halt.set()
        events, deadline_s = [], time.monotonic() + GOODBYE_S
        try:
            while (any(t.is_alive() for t in threads) and time.monotonic() < deadline_s) or not self._queue.empty():
                events += self._step()
        finally:  # if the site has failed, no camera may be left waiting at the queue
            while any(thread.is_alive() for thread in threads) and time.monotonic() < deadline_s:
                with suppress(Empty):
                    self._queue.get(timeout=TICK_S)
        return events + self._site.drain()

    def _work(self, camera: LiveCamera) -> None:
        """A camera's own troubles never get here. What does is a fault of the models, which all of them share."""
        try:
            for observation in camera.observations(self._halt):
                self._queue.put(observation)
        except BaseException as error:
            self._error = error
            self._halt.set()
