"""A run on recordings: cameras -> observations -> store -> linker -> events -> results."""

import heapq
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

from maf_core import InputError
from maf_core.weights import find_weights
from reid_pipeline.config import CameraConfig, Config
from reid_pipeline.linking.site import Site
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.runner.cluster.connection import connected
from reid_pipeline.runner.models import load_models
from reid_pipeline.runner.pipeline import CameraStages
from reid_pipeline.runner.recorded.boxes import read_users_boxes, users_boxes
from reid_pipeline.runner.recorded.footage import check_period, find_footage, input_paths
from reid_pipeline.runner.recorded.jobs import Job, open_for_boxes, plan_jobs, replaying
from reid_pipeline.runner.recorded.reading import Finished, read_jobs
from reid_pipeline.runner.recorded.threads import Ahead
from reid_pipeline.runner.session import Options, can_resume, open_database, settings_of
from reid_pipeline.store import open_store
from reid_pipeline.types import Event, Observation


@dataclass
class Progress:
    total_s: float = 0.0  # of footage that this run has to read, over all cameras
    done_s: float = 0.0
    frames: int = 0
    started: float = math.nan  # on the monotonic clock, once the models are ready


class Run:
    """Opening one checks everything and loads the models. `events` then does the work."""

    def __init__(
        self, config: Config, output: Path, options: Options, resources: ExitStack, stop: threading.Event | None = None
    ) -> None:
        self.config, self.progress = config, Progress()
        self.stop = stop or threading.Event()  # set it to end the run early, in a state that can be resumed
        self._halt = threading.Event()  # ends the cameras' threads
        self._cameras = config.choose(options.cameras)
        footage = find_footage(config, self._cameras)
        if footage.problems and not (options.skip_damaged and any(footage.segments.values())):
            raise InputError(footage.problems[0])
        self._unreadable = footage.problems
        check_period(config, footage, options.period)
        folder.keep_inputs_out(output, input_paths(config, footage))
        fingerprint = find_weights(config.model.weights).fingerprint
        if config.store:
            open_store(config.store, output, fingerprint, config.store_prefix).close()
        self._users_boxes = read_users_boxes(config, footage)
        earlier = None
        if options.reuse_boxes:
            earlier = resources.enter_context(closing(open_for_boxes(options.reuse_boxes, config, options.period)))

        resources.enter_context(folder.locked(output))
        settings = settings_of(config, options, fingerprint)
        resume = not options.overwrite and can_resume(output, settings, live=False)
        sizes = {(segment.width, segment.height) for own in footage.segments.values() for segment in own}
        if options.ray:
            resources.enter_context(connected(options.ray.address))
            from reid_pipeline.runner.cluster import batch, workers

            setup = workers.Setup(config.model_copy(update={"store": None}), fingerprint, min(sizes)).tried()
            self.detector_name = setup.detector_name
        else:
            self._models = load_models(config, options, sorted(sizes))
            self.detector_name = self._models.detector_name

        database = resources.enter_context(closing(open_database(output, resume, settings, self.detector_name)))
        store = open_store(config.store, output / folder.DATABASE, fingerprint, config.store_prefix)
        resources.callback(store.close)
        if not resume:
            database.set_meta(events_after=store.last_event())
        self.site = resources.enter_context(closing(Site(config, output, database, store)))
        self._jobs = {
            camera.id: [
                self._equip(job, camera, earlier)
                for job in plan_jobs(camera.id, footage.segments[camera.id], options.period, database, store)
            ]
            for camera in self._cameras
        }
        every = [job for jobs in self._jobs.values() for job in jobs]
        if not options.ray and database.meta().get("in_pieces") and any(job.done for job in every):
            raise InputError(f"{output}: was interrupted on a cluster; finish it with batch --ray, where local will do")
        database.set_meta(in_pieces=bool(options.ray))
        self._read: Callable[[str, threading.Event], Iterator[Observation | Finished]] = self._read_here
        if options.ray:
            self._read = batch.ClusterReader(setup, self._jobs, database, options.ray.piece_s).read
        self.progress.total_s = sum(job.left_s for job in every)

    def events(self, on_progress: Callable[[Progress], None] = lambda progress: None) -> Iterator[Event]:
        """Cameras are merged in order of time, then camera, so the same footage always gives the same events."""
        self.progress.started = time.monotonic()
        for jobs in self._jobs.values():
            for job in jobs:
                if job.done:  # a kill can fall between the results and the store
                    yield from self.site.add(job.done)
        cameras = [Ahead(self._read(camera.id, self._halt), self._halt) for camera in self._cameras]
        try:
            for item in heapq.merge(*cameras, key=_order):
                if self.stop.is_set():
                    return
                if isinstance(item, Finished):
                    self.site.database.finish_source(item.source, item.frames, item.problem)
                    self.progress.frames += item.frames
                else:
                    yield from self.site.add(item)
                    self.progress.done_s = min(self.progress.done_s + 1, self.progress.total_s)
                on_progress(self.progress)
            yield from self.site.drain(self.stop)
        finally:
            self._halt.set()
            for camera in cameras:
                camera.join()
            self.site.mark_fixtures()

    def problems(self) -> list[str]:
        """One message for each file that was not read to its end, in this run or the ones that it resumes."""
        sources = [source for camera in self.config.cameras for source in self.site.database.sources(camera.id)]
        return self._unreadable + [source.problem for source in sources if source.problem]

    def _read_here(self, camera: str, stop: threading.Event) -> Iterator[Observation | Finished]:
        (own,) = self.config.choose([camera])
        stages = CameraStages(self.config, own, self._models.embed, self._models.tracker)
        return read_jobs(self._jobs[camera], stages, self._models.detector, stop)

    def _equip(self, job: Job, camera: CameraConfig, earlier: ResultsDatabase | None) -> Job:
        if camera.boxes:
            return replace(job, users_boxes=users_boxes(self._users_boxes[camera.id, job.segment.path]))
        for source in earlier.sources(camera.id) if earlier else ():
            if (source.path, source.size) == (job.source.path, job.source.size) and earlier:
                return replaying(job, earlier, source)
        return job


def _order(item: Observation | Finished) -> tuple[float, str]:
    return (-math.inf, "") if isinstance(item, Finished) else (item.time_s, item.camera)
