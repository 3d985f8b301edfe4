"""Live cameras on a cluster: each group is an actor that feeds Redis, and this process links and keeps the results."""

import logging
import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import ray

from maf_core import InputError
from reid_pipeline.addresses import VARIABLE, scrub
from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.health import CameraHealth, Snapshot
from reid_pipeline.linking.background import Background
from reid_pipeline.linking.outbox import Outbox
from reid_pipeline.linking.site import Site
from reid_pipeline.runner.cluster.workers import Setup, cpus
from reid_pipeline.runner.live.watch import GOODBYE_S, TICK_S, Watch
from reid_pipeline.store import open_store
from reid_pipeline.types import Event

REPORT_S = 0.5
SILENT_S = 5.0  # a group that takes longer to answer is down
KEPT_LINES = 100
FILLED = 0.5  # of the cluster that the groups claim, so that they all still find a place once half of it is gone

log = logging.getLogger(__name__)


class Report(NamedTuple):
    health: list[CameraHealth] | None  # None until the models are loaded
    lines: list[tuple[int, str, str | None]]  # of the log: level, message and camera
    error: str | None


class Groups:
    """It stands in for a `Watch`. No picture leaves a node, so there are no snapshots."""

    def __init__(self, setup: Setup, cameras: Sequence[CameraConfig], size: int, site: Background) -> None:
        self._site, self.ticked_s = site, time.monotonic()
        groups = [cameras[first : first + size] for first in range(0, len(cameras), size)]
        cpu, gpu = (min(math.floor(1000 * FILLED * all_ / len(groups)) / 1000, 1) for all_ in (cpus(), setup.gpus()))
        actor = ray.remote(num_cpus=cpu, num_gpus=gpu, max_restarts=-1, scheduling_strategy="SPREAD")(_Group)
        self._groups = [_Placed(actor.remote(setup, group, _secrets(group)), group) for group in groups]

    def events(self, stop: threading.Event) -> Iterator[Event]:
        try:
            while not stop.wait(TICK_S):
                self.ticked_s = time.monotonic()
                for group in self._groups:
                    group.ask(self.ticked_s)
                yield from self._site.take_events()
        finally:
            endings = [group.actor.end.remote() for group in self._groups]
            for ending in ray.wait(endings, num_returns=len(endings), timeout=GOODBYE_S + SILENT_S)[0]:
                _read(ending)
            last = self._site.drain()
        yield from last

    def health(self) -> list[CameraHealth]:
        return [camera for group in self._groups for camera in group.health]

    def snapshot(self, camera: str) -> Snapshot | None:
        return None


class _Placed:
    """What this process knows of one actor."""

    def __init__(self, actor: Any, cameras: Sequence[CameraConfig]) -> None:
        self.actor = actor
        self.health = [CameraHealth(camera.id, "connecting", None, None, 0.0, 0, 0, 0) for camera in cameras]
        self._answer: Any = None
        self._asked_s = 0.0

    def ask(self, now_s: float) -> None:
        """It never waits."""
        if now_s - self._asked_s < REPORT_S:
            return
        if self._answer is not None and ray.wait([self._answer], timeout=0)[0]:
            report, self._answer = _read(self._answer), None
            if report is None:
                self._lost()
            elif report.error:
                raise InputError(f"on a node of the cluster: {report.error}")
            else:
                self.health = report.health or self.health
        if self._answer is None:
            self._answer, self._asked_s = self.actor.report.remote(), now_s
        elif now_s - self._asked_s > SILENT_S:
            self._lost()

    def _lost(self) -> None:
        if up := [camera.camera for camera in self.health if camera.state == "up"]:
            log.warning("The node of %s does not answer. Ray moves its cameras to another.", ", ".join(up))
            self.health = [replace(camera, state="down", problem="its node does not answer") for camera in self.health]


def _read(answer: Any) -> Report | None:
    """Pass a report's lines on to this process's log. None if the actor is gone."""
    try:
        report: Report = ray.get(answer)
    except ray.exceptions.RayActorError:
        return None
    for level, message, camera in report.lines:
        log.log(level, "%s", message, extra={"camera": camera})
    return report


def feeder(config: Config, fingerprint: str) -> Background:
    """Returns a site that only sends. While Redis is away, observations wait in a file that goes with the process."""
    connect = partial(open_store, config.store, "", fingerprint, config.store_prefix)
    return Background(Site(connect, config, Outbox(), None, is_live=True))


def _secrets(cameras: Sequence[CameraConfig]) -> dict[str, str]:
    """They travel as an argument, since Ray shows and logs a runtime environment."""
    return {name: os.environ[name] for camera in cameras for name in VARIABLE.findall(camera.source)}


class _Lines(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._lines: deque[tuple[int, str, str | None]] = deque(maxlen=KEPT_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        self._lines.append((record.levelno, scrub(self.format(record)), getattr(record, "camera", None)))

    def take(self) -> list[tuple[int, str, str | None]]:
        return [self._lines.popleft() for _ in range(len(self._lines))]


class _Group:
    """Ray makes it anew, from the same arguments, wherever it moves it."""

    def __init__(self, setup: Setup, cameras: Sequence[CameraConfig], secrets: Mapping[str, str]) -> None:
        os.environ.update(secrets)
        self._lines, own = _Lines(), logging.getLogger("reid_pipeline")
        own.handlers, own.propagate = [self._lines], False
        own.setLevel(logging.INFO)
        self._watch: Watch | None = None
        self._error: str | None = None
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, args=(setup, cameras), daemon=True)
        self._thread.start()

    def report(self) -> Report:
        return Report(self._watch.health() if self._watch else None, self._lines.take(), self._error)

    def end(self) -> Report:
        self._stop.set()
        self._thread.join()
        return self.report()

    def _work(self, setup: Setup, cameras: Sequence[CameraConfig]) -> None:
        try:
            models = setup.load(len(cameras))
            self._watch = Watch(setup.config, cameras, models, feeder(setup.config, setup.fingerprint))
            deque(self._watch.events(self._stop), maxlen=0)
        except InputError as error:
            self._error = scrub(str(error))
        except Exception as error:
            log.exception("A group of cameras failed.")
            self._error = scrub(repr(error))
