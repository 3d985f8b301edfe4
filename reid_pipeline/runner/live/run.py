"""A live run: cameras, here or on a cluster -> the site."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.embedding import find_embedder
from reid_pipeline.linking.background import Background
from reid_pipeline.maintenance.sites import live_site
from reid_pipeline.results import folder
from reid_pipeline.results.resuming import can_resume, open_database, settings_of
from reid_pipeline.runner.cluster.connection import connected
from reid_pipeline.runner.cores import one_blas_thread
from reid_pipeline.runner.live.sizes import noting_sizes, with_earlier_sizes
from reid_pipeline.runner.live.streams import check_streams
from reid_pipeline.runner.live.watch import Watch
from reid_pipeline.runner.models import load_models
from reid_pipeline.runner.session import Options
from reid_pipeline.sinks.delivery import delivering, open_outlets
from reid_pipeline.store import open_store
from reid_pipeline.store.protocol import StoreAway
from reid_pipeline.types import Event

if TYPE_CHECKING:
    from reid_pipeline.runner.cluster.live import Groups

USUAL_SIZE = (1920, 1080)  # cameras may be down now, so the detector is made ready for the commonest shape


class LiveRun:
    """Opening one checks everything and loads the models. `events` then works until `stop` is set."""

    def __init__(
        self, config: Config, output: Path, options: Options, resources: ExitStack, stop: threading.Event
    ) -> None:
        self.stop = stop
        own = config.choose(options.cameras)
        check_streams(config, own)
        outlets = open_outlets(config, output)
        if options.ray and not config.store:
            raise InputError("--ray: the nodes' cameras meet in Redis; give a store that every node can reach")
        fingerprint = find_embedder(config.model, options.embedder).fingerprint
        if config.store:
            with suppress(StoreAway):
                open_store(config.store, output, fingerprint, config.store_prefix).close()
        resources.enter_context(folder.locked(output))
        settings = settings_of(config, fingerprint)
        resume = not options.overwrite and can_resume(output, settings, live=True)
        own = with_earlier_sizes(output, own) if resume else own

        def start_site(detector_name: str | None) -> Background:
            database = resources.enter_context(closing(open_database(output, resume, settings, detector_name)))
            self.sinks = resources.enter_context(delivering(outlets, config, output, is_live=True))
            self.site = resources.enter_context(live_site(config, output, database))
            return self.site

        self.cameras: Watch | Groups
        if options.ray:
            resources.enter_context(connected(options.ray.address))
            from reid_pipeline.runner.cluster import live, workers

            setup = workers.Setup(config, fingerprint, own[0].size or USUAL_SIZE).tried()
            self.cameras = live.Groups(setup, own, options.ray.group, start_site(setup.detector_name))
        else:
            models = load_models(config, options, {camera.size or USUAL_SIZE for camera in own})
            self.cameras = Watch(config, own, models, start_site(models.detector_name))
        resources.enter_context(noting_sizes(output, own, self.cameras.health))

    def events(self) -> Iterator[Event]:
        with one_blas_thread():
            yield from self.cameras.events(self.stop)
