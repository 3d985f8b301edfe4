"""A run on recordings: cameras -> observations -> store -> linker -> events -> results."""

import heapq
import logging
import math
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from maf_core import InputError
from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.detection.base import blank
from reid_pipeline.detection.gate import NOBODY_FOUND
from reid_pipeline.detection.sized import SizedDetector
from reid_pipeline.embedding import find_embedder
from reid_pipeline.maintenance.relink import mark_static_objects
from reid_pipeline.maintenance.sites import open_site
from reid_pipeline.results import activity, folder
from reid_pipeline.results.coordinates import read_coordinates, stored_size
from reid_pipeline.results.database import ResultsDatabase, Source
from reid_pipeline.results.resuming import can_resume, open_database, settings_of
from reid_pipeline.runner.cluster.connection import connected
from reid_pipeline.runner.cores import one_blas_thread
from reid_pipeline.runner.models import load_models
from reid_pipeline.runner.recorded.boxes import read_users_boxes, users_boxes
from reid_pipeline.runner.recorded.footage import check_period, find_footage, input_paths
from reid_pipeline.runner.recorded.jobs import Job, Span, open_for_boxes, plan_jobs, replaying
from reid_pipeline.runner.recorded.reading import Finished, read_jobs
from reid_pipeline.runner.recorded.sizes import at_camera_size, first_size, rescaled, settle_size
from reid_pipeline.runner.recorded.threads import Ahead
from reid_pipeline.runner.recorded.zoom import choose_zoom
from reid_pipeline.runner.session import Options
from reid_pipeline.sinks.delivery import delivering, open_outlets
from reid_pipeline.store import open_store
from reid_pipeline.types import Event, Observation
from reid_pipeline.video.segments import Segment

CHANGES_WITH_NOBODY = 10  # of a camera's picture, before a warning says that nobody was found in it

log = logging.getLogger(__name__)


@dataclass
class Progress:
    total_s: float = 0.0  # of footage that this run has to read, over all cameras
    done_s: float = 0.0
    frames: int = 0
    started: float = math.nan  # on the monotonic clock, once the models are ready


class RecordedRun:
    """Opening one checks everything and loads the models. `events` then does the work."""

    def __init__(
        self, config: Config, output: Path, options: Options, resources: ExitStack, stop: threading.Event | None = None
    ) -> None:
        self.config, self.progress = config, Progress()
        self.stop = stop or threading.Event()  # set it to end the run early, in a state that can be resumed
        self._halt = threading.Event()  # ends the cameras' threads
        self._cameras = config.choose(options.cameras)
        outlets = open_outlets(config, output)
        footage = find_footage(config, self._cameras)
        if footage.problems and not (options.skip_damaged and any(footage.segments.values())):
            raise InputError(footage.problems[0])
        self._unreadable = footage.problems
        check_period(config, footage, options.period)
        folder.keep_inputs_out(output, input_paths(config, footage))
        fingerprint = find_embedder(config.model, options.embedder).fingerprint
        if config.store:
            open_store(config.store, output, fingerprint, config.store_prefix).close()
        self._users_boxes = read_users_boxes(config, footage)
        earlier = None
        if options.reuse_boxes:
            earlier = resources.enter_context(closing(open_for_boxes(options.reuse_boxes, config, options.period)))

        resources.enter_context(folder.locked(output))
        settings = settings_of(config, fingerprint, options.period)
        resume = not options.overwrite and can_resume(output, settings, live=False)
        sizes = {first_size(camera, own) for camera in self._cameras if (own := footage.segments[camera.id])}
        if options.ray:
            resources.enter_context(connected(options.ray.address))
            from reid_pipeline.runner.cluster import batch, workers

            setup = workers.Setup(config.model_copy(update={"store": None}), fingerprint, min(sizes)).tried()
            self.detector_name = setup.detector_name
        else:
            self._models = load_models(config, options, sorted(sizes))
            self.detector_name = self._models.detector_name

        database = resources.enter_context(closing(open_database(output, resume, settings, self.detector_name)))
        self.database, self.site = database, resources.enter_context(open_site(config, output, database))
        self.site.follow()  # which refuses a store that is not these results'
        activity.hold(database.connection, False)
        self._sinks = resources.enter_context(delivering(outlets, config, output, is_live=False))
        self.is_delivered = False  # every sink has every message
        for camera in self._cameras:
            settle_size(database, camera, footage.segments[camera.id])
        self._jobs = {
            camera.id: [
                at_camera_size(self._equip(job, camera, earlier), database)
                for job in plan_jobs(camera.id, footage.segments[camera.id], options.period, database, self.site.store)
            ]
            for camera in self._cameras
        }
        every = [job for jobs in self._jobs.values() for job in jobs]
        if not options.ray and database.meta().get("in_pieces") and any(job.done for job in every):
            raise InputError(f"{output}: was interrupted on a cluster; finish it with batch --ray, where local will do")
        database.set_meta(in_pieces=bool(options.ray))
        self._read: Callable[[str, threading.Event], Iterator[Observation | Finished]] = self._read_here
        undetected = [(c, footage.segments[c.id]) for c in self._cameras if self._needs_detector(c, earlier)]
        if options.ray:
            self._zooms = batch.choose_zooms(setup, undetected, options.period)
            self._read = batch.ClusterReader(setup, self._jobs, self._zooms, database, options.ray.piece_s).read
        else:
            with ThreadPoolExecutor(os.cpu_count()) as pool:
                self._zooms = dict(pool.map(lambda each: self._zoom_here(each[0], each[1], options.period), undetected))
        database.set_meta(zooms=database.meta().get("zooms", {}) | self._zooms)
        self.progress.total_s = sum(job.left_s for job in every)

    def events(self, on_progress: Callable[[Progress], None] = lambda progress: None) -> Iterator[Event]:
        """Cameras are merged in order of time, then camera, so the same footage always gives the same events."""
        with one_blas_thread():
            yield from self._events(on_progress)

    def deliver(self) -> None:
        """Announces what is left and waits for the sinks, before retention can take any of it."""
        self.site.announce()
        self.is_delivered = self._sinks.drain(self.stop)

    def problems(self) -> list[str]:
        """One message for each file that was not read to its end, in this run or the ones that it resumes."""
        sources = [source for camera in self.config.cameras for source in self.database.sources(camera.id)]
        return self._unreadable + [source.problem for source in sources if source.problem]

    def _events(self, on_progress: Callable[[Progress], None]) -> Iterator[Event]:
        self.progress.started = time.monotonic()
        for jobs in self._jobs.values():
            for job in jobs:
                if job.done:  # a kill can fall between the results and the store
                    yield from self.site.add(job.done)
        changes: Counter[str] = Counter()
        cameras = [Ahead(self._read(camera.id, self._halt), self._halt) for camera in self._cameras]
        try:
            for item in heapq.merge(*cameras, key=_order):
                if self.stop.is_set():
                    return
                if isinstance(item, Finished):
                    self.database.finish_source(item.source, item.frames, item.problem)
                    self.progress.frames += item.frames
                    changes[item.source.camera] += item.changes
                else:
                    yield from self.site.add(item)
                    self.progress.done_s = min(self.progress.done_s + 1, self.progress.total_s)
                on_progress(self.progress)
            self.site.drain(self.stop)
            yield from self.site.take_events()
            self._name_cameras_without_people(changes)
        finally:
            self._halt.set()
            for camera in cameras:
                camera.join()
            mark_static_objects(self.config, self.database)
        if not self.database.meta().get(activity.HELD):
            self.deliver()

    def _read_here(self, camera: str, stop: threading.Event) -> Iterator[Observation | Finished]:
        (own,) = self.config.choose([camera])
        stages, detector = (
            self._models.stages(self.config, own),
            self._models.detector_of(own, self._zooms.get(camera, 1)),
        )
        return read_jobs(self._jobs[camera], stages, detector, stop)

    def _zoom_here(self, camera: CameraConfig, segments: list[Segment], period: Span) -> tuple[str, float]:
        """Returns a camera's id and its zoom, once the detector is compiled for that."""
        zoom = choose_zoom(self._models.detector_of(camera), camera, segments, period)
        if isinstance(detector := self._models.detector_of(camera, zoom), SizedDetector):
            detector(blank(*first_size(camera, segments)))
        return camera.id, zoom

    def _needs_detector(self, camera: CameraConfig, earlier: ResultsDatabase | None) -> bool:
        sources = (_same_source(earlier, job, camera) if earlier else None for job in self._jobs[camera.id])
        return not camera.boxes and any(source is None or source.frames is None for source in sources)

    def _equip(self, job: Job, camera: CameraConfig, earlier: ResultsDatabase | None) -> Job:
        if camera.boxes:
            return replace(job, users_boxes=users_boxes(self._users_boxes[camera.id, job.segment.path]))
        if earlier and (source := _same_source(earlier, job, camera)) and earlier.observations.last(source.id):
            coordinates = read_coordinates(earlier.connection, camera.id, source.startup)
            size = stored_size(coordinates, job.segment.width, job.segment.height)
            job = replaying(job, earlier, source)
            return replace(job, known=job.known and rescaled(job.known, size))
        return job

    def _name_cameras_without_people(self, changes: Counter[str]) -> None:
        query = "SELECT 1 FROM sources JOIN tracks ON source = id WHERE camera = ?"
        for camera, count in changes.items():
            if count >= CHANGES_WITH_NOBODY and not self.database.connection.execute(query, [camera]).fetchone():
                log.warning(NOBODY_FOUND, camera)


def _same_source(earlier: ResultsDatabase, job: Job, camera: CameraConfig) -> Source | None:
    """Returns a job's file in earlier results, unless they lack the boxes inside `ignore`, which blur needs."""
    for source in earlier.sources(camera.id):
        is_same = (source.path, source.size) == (job.source.path, job.source.size)
        if is_same and (not camera.ignore or read_coordinates(earlier.connection, camera.id, source.startup)):
            return source
    return None


def _order(item: Observation | Finished) -> tuple[float, str]:
    return (-math.inf, "") if isinstance(item, Finished) else (item.time_s, item.camera)
