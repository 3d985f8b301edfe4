"""A results folder as a replica of the ledger."""

import logging
import uuid
from pathlib import Path

from reid_pipeline.config import Config
from reid_pipeline.linking.follower import Cursor
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.exports import append_events, wipe, write_events
from reid_pipeline.results.meta import write_meta
from reid_pipeline.store.protocol import READ_AT_ONCE, Head, Store
from reid_pipeline.types import Event, Interval, Observation

log = logging.getLogger(__name__)


class ResultsReplica:
    """A recording's results hold its own cameras. A live run's mirror all of the site's, from any process."""

    def __init__(self, config: Config, output: Path, database: ResultsDatabase) -> None:
        self.config, self.output, self.database = config, output, database
        meta = database.meta()
        self.is_live: bool = meta.get("live", False)
        self.cursor = Cursor(**meta.get("cursor", {})) if self.is_live or "cursor" in meta else None
        self._mirrored = {camera.id for camera in config.cameras} if self.is_live and config.store else set()
        self._reader: str = meta.get("reader") or uuid.uuid4().hex
        self._epoch, self._observed = meta.get("mirrored", ("", 0))
        self.is_wiping = False
        write_events(output, database)
        wipe(config, output, database)

    def keep(self, observations: list[Observation]) -> None:
        self.database.observations.add(*observations)

    def mirror(self, store: Store, head: Head) -> bool:
        if head.epoch != self._epoch or head.appended < self._observed:
            self._epoch, self._observed = head.epoch, 0
        if not self._mirrored or not (batch := store.observations(self._observed, READ_AT_ONCE)):
            return False
        if self._observed and (missed := batch[0][0] - self._observed - 1):
            log.warning("These results lack %d observations of other processes, which Redis no longer has.", missed)
        self.keep([seen for _, seen in batch if seen.camera in self._mirrored])
        self._observed = batch[-1][0]
        self.database.set_meta(mirrored=(self._epoch, self._observed), reader=self._reader)
        store.bookmark(self._reader, self._observed)
        return True

    def follow(self, events: list[Event], cursor: Cursor, erased: tuple[Interval, ...]) -> list[Event]:
        with self.database.connection as db:
            write_meta(db, cursor=cursor._asdict())
            for event in events:
                self.database.identities.apply(event, self._mirrored, erased if event.kind == "forgotten" else ())
        self.cursor = cursor
        append_events(self.output / folder.EVENTS, events)
        if any(event.kind == "forgotten" for event in events):
            self.is_wiping = True
            wipe(self.config, self.output, self.database)
            self.is_wiping = False
        return events
