"""Keeping a results folder up to date with the store, whichever process links."""

import logging
import uuid
from pathlib import Path

from reid_pipeline.config import Config
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.exports import append_events, wipe
from reid_pipeline.store.protocol import Store
from reid_pipeline.types import Event

EVENTS_AT_ONCE = 1000
OBSERVATIONS_AT_ONCE = 256
LONGEST_REWIND = 10_000  # events; a store that differs further back is read from its start

log = logging.getLogger(__name__)


def store_position(database: ResultsDatabase) -> int:
    """Of the last of the store's events that the results have followed."""
    meta = database.meta()
    return max(meta.get("last_event", 0) - meta.get("events_shift", 0), meta.get("events_after", 0))


class Replica:
    """A recording's results hold its own cameras. A live run's mirror all of the site's, from any process."""

    def __init__(self, config: Config, output: Path, database: ResultsDatabase, store: Store) -> None:
        self._config, self._output, self._database, self._store = config, output, database, store
        meta = database.meta()
        self._mirrored = {camera.id for camera in config.cameras} if meta.get("live") and config.store else set()
        self._reader: str = meta.get("reader") or uuid.uuid4().hex
        self._observed: int = meta.get("last_observation", 0)
        self._shift: int = meta.get("events_shift", 0)  # from the store's positions to ours, once it has lost some
        self._after: int = meta.get("events_after", 0)  # up to here the store's events are not ours to compare
        self._position = store_position(database)

    def is_ahead(self) -> bool:
        """Whether the store has lost events that the results have. It would count on from there, and reuse ids."""
        return self._store.last_event() < self._position or self._agrees_at(self._position) is False

    def rewind(self) -> None:
        """Go on from the last event on which the store and the results agree."""
        start = min(self._position, self._store.last_event())
        self._position = next((at for at in range(start, max(start - LONGEST_REWIND, 0), -1) if self._agrees_at(at)), 0)
        self._observed, self._shift = 0, self._database.identities.last_position() - self._position
        self._after = self._position
        self._database.set_meta(last_observation=0, events_shift=self._shift, events_after=self._after)

    def mirror(self) -> bool:
        """Copy some of the site's observations. False if there were none."""
        if not self._mirrored:
            return False
        if not (batch := self._store.observations(self._observed, OBSERVATIONS_AT_ONCE)):
            if self._store.last_observation() < self._observed:  # it has lost some
                self._observed = 0
            return False
        if self._observed and (missed := batch[0][0] - self._observed - 1):
            log.warning("These results lack %d observations of other processes, which Redis no longer has.", missed)
        self._database.observations.add(*(seen for _, seen in batch if seen.camera in self._mirrored))
        self._observed = batch[-1][0]
        self._database.set_meta(last_observation=self._observed, reader=self._reader)
        self._store.bookmark(self._reader, self._observed)
        return True

    def follow(self) -> list[Event]:
        """Apply the events that are new, and return them."""
        events: list[Event] = []
        while batch := self._store.events(self._position, EVENTS_AT_ONCE):
            if self._position and (missed := batch[0][0] - self._position - 1) and self._config.store:
                log.warning("These results lack %d events, which Redis no longer has. Repeat any `forget`.", missed)
            self._database.identities.apply([(at + self._shift, event) for at, event in batch], self._mirrored)
            self._position, fresh = batch[-1][0], [event for _, event in batch]
            append_events(self._output / folder.EVENTS, fresh)
            if any(event.kind == "forgotten" for event in fresh):
                wipe(self._config, self._output, self._database)
            events += fresh
        return events

    def _agrees_at(self, position: int) -> bool | None:
        """None if either no longer has that event."""
        theirs = dict(self._store.events(position - 1, 1)).get(position) if position > self._after else None
        ours = theirs and self._database.identities.event_at(position + self._shift)
        return ours == theirs if ours else None
