"""The one way to open the site of a results folder, for a run and for later work alike."""

import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path

from maf_core import InputError
from reid_pipeline.addresses import redact
from reid_pipeline.config import Config
from reid_pipeline.linking.background import Background
from reid_pipeline.linking.outbox import Outbox
from reid_pipeline.linking.replica import ResultsReplica
from reid_pipeline.linking.site import LEASE_WAIT_S, Site
from reid_pipeline.maintenance.activity import ActivityWriter
from reid_pipeline.maintenance.retention import Expiry
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.exports import write_mot
from reid_pipeline.store import open_store
from reid_pipeline.store.protocol import OtherModel, Store

ORDER_WAIT_S = 1.0  # how long live observations wait for earlier ones from other cameras
EXPIRY_S = 0.1  # of the processor's time in one round


@contextmanager
def open_site(
    config: Config, output: Path, database: ResultsDatabase, store: Store | None = None, wait_s: float = ORDER_WAIT_S
) -> Iterator[Site]:
    """Needs the folder's lock. It closes the store that it is given, and writes the MOT files however it ends."""
    replica = ResultsReplica(config, output, database)
    sources = [source for camera in config.cameras for source in database.sources(camera.id)]
    outbox = Outbox(output / folder.OUTBOX if replica.is_live else ":memory:")  # a recording can be read again
    outbox.begin(after=max((source.startup for source in sources), default=0))
    database.observations.take_spooled(outbox.put)
    place = config.store, output / folder.DATABASE, database.fingerprint, config.store_prefix
    connect = (lambda: store) if store else partial(open_store, *place)
    wait_s = wait_s if replica.is_live else 0
    with closing(Site(connect, config, outbox, replica, is_live=replica.is_live, wait_s=wait_s)) as site:
        try:
            site.announce = (activity := ActivityWriter(config, database)).work
            yield site
            activity.finish()
            if not replica.is_live and database.is_all_read():
                Expiry(config, output, database, site).work()
                if site.store.requests():
                    site.drain(threading.Event(), LEASE_WAIT_S)
        finally:
            write_mot(config, output, database)


@contextmanager
def live_site(config: Config, output: Path, database: ResultsDatabase) -> Iterator[Background]:
    """Runs the site and its retention in a thread, which has the database from then on."""
    database.set_meta(live=True)
    with (
        open_site(config, output, database) as site,
        closing(Background(site, live_chore(config, output, database, site))) as background,
    ):
        yield background


def live_chore(config: Config, output: Path, database: ResultsDatabase, site: Site) -> Callable[[], bool]:
    """Known tracks raise alerts also while the store is away, when the site's own rounds fail."""
    expiry = Expiry(config, output, database, site)
    return lambda: any([site.announce(), expiry.work(EXPIRY_S)])


@contextmanager
def reopen_site(results: Path, config: Config) -> Iterator[tuple[Site, ResultsDatabase]]:
    """Opens a run's results again, with no video and no model."""
    with (
        folder.locked(results),
        closing(ResultsDatabase(results / folder.DATABASE)) as database,
        open_site(config, results, database, reopen_store(results, config, database)) as site,
    ):
        stored = database.meta()["settings"]
        if (config.store and redact(config.store), config.store_prefix) != (stored["store"], stored["store_prefix"]):
            site.survives_loss = False  # a slip in its name must not pass for a store that has lost its data
        site.follow()
        yield site, database


def reopen_store(results: Path, config: Config, database: ResultsDatabase, fingerprint: str | None = None) -> Store:
    try:
        return open_store(
            config.store, results / folder.DATABASE, fingerprint or database.fingerprint, config.store_prefix
        )
    except InputError as error:
        if isinstance(error, OtherModel) or not config.store or config.store != database.meta()["settings"]["store"]:
            raise
        hint = "Results keep no password or option: give the whole URL with --set store=URL"
        raise InputError(f"{error}. {hint}") from None
