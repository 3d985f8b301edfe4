"""A live run: each camera in a thread of its own -> one queue -> the site."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from queue import Empty, Queue

from maf_core.weights import find_weights
from reid_pipeline.config import Config
from reid_pipeline.results import folder
from reid_pipeline.runner.camera import CameraStages
from reid_pipeline.runner.health import CameraHealth, Snapshot
from reid_pipeline.runner.live_camera import LiveCamera
from reid_pipeline.runner.live_site import LiveSite
from reid_pipeline.runner.opening import Options, can_resume, load_models, open_database, settings_of
from reid_pipeline.runner.streams import check_streams
from reid_pipeline.store import open_store
from reid_pipeline.store.protocol import StoreAway
from reid_pipeline.types import Event, Observation

TICK_S = 0.05
WAITING_EACH = 8  # observations; if the reader of the events is this slow, cameras drop frames
GOODBYE_S = 12.0  # for a camera to end its tracks; one that is still connecting has none
USUAL_SIZE = (1920, 1080)  # cameras may be down now, so the detector is made ready for the commonest shape


class LiveRun:
    """Opening one checks everything and loads the models. `events` then works until `stop` is set."""

    def __init__(
        self, config: Config, output: Path, options: Options, resources: ExitStack, stop: threading.Event
    ) -> None:
        self.stop = stop
        self.ticked_s = time.monotonic()
        own = config.choose(options.cameras)
        check_streams(config, own)
        fingerprint = find_weights(config.model.weights).fingerprint
        if config.store:
            with suppress(StoreAway):
                open_store(config.store, output, fingerprint, config.store_prefix).close()
        resources.enter_context(folder.locked(output))
        settings = settings_of(config, options, fingerprint)
        resume = not options.overwrite and can_resume(output, settings, live=True)
        models = load_models(config, options, {camera.size or USUAL_SIZE for camera in own})
        assert models.detector is not None

        self.database = resources.enter_context(closing(open_database(output, resume, settings, models)))
        self.database.set_meta(live=True)
        self.site = resources.enter_context(closing(LiveSite(config, output, self.database, fingerprint)))
        stages = [CameraStages(config, camera, models.embed, models.tracker) for camera in own]
        self._cameras = {each.camera.id: LiveCamera(each, models.detector, self.site.begin) for each in stages}
        self._queue: Queue[Observation] = Queue(WAITING_EACH * len(own))
        self._halt = threading.Event()  # ends the cameras' threads
        self._error: BaseException | None = None

    def events(self) -> Iterator[Event]:
        """However it ends, the cameras end their tracks, and what they saw is stored."""
        threads = [
            threading.Thread(target=self._work, args=(camera,), name=f"camera {name}", daemon=True)
            for name, camera in self._cameras.items()
        ]
        for thread in threads:
            thread.start()
        try:
            while not (self.stop.is_set() or self._halt.is_set()):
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
            return self.site.tick()
        return self.site.add(observation)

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
        return events + self.site.drain()

    def _work(self, camera: LiveCamera) -> None:
        """A camera's own troubles never get here. What does is a fault of the models, which all of them share."""
        try:
            for observation in camera.observations(self._halt):
                self._queue.put(observation)
        except BaseException as error:
            self._error = error
            self._halt.set()
