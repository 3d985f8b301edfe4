"""The half of a run that sees no video: store -> linker -> events -> results."""

import logging
import math
import threading
import time
import uuid
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.identity.corrections import within
from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.offline import link_all
from reid_pipeline.identity.reconcile import announced, announced_as
from reid_pipeline.identity.sighting import Sighting
from reid_pipeline.linking.replica import Replica
from reid_pipeline.linking.service import LinkService
from reid_pipeline.maintenance.retention import Expiry
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.results.exports import wipe, write_events, write_mot
from reid_pipeline.results.static_objects import find_static_objects
from reid_pipeline.store.protocol import Store
from reid_pipeline.types import Event, Observation, Request

STANDBY_POLL_S = 0.1
LEASE_WAIT_S = 10.0  # long enough for the lease of a killed linker to run out
ORDER_WAIT_S = 1.0
SENT_AT_ONCE = 64
MOST_BACKLOG = 20_000  # observations in the store that are not linked; beyond it they stay in the spool
UNHEARD_IDS = 1000  # that a store may have given before it lost its data, without these results hearing of them

log = logging.getLogger(__name__)


class Site:
    """The results follow the store's events, whichever process linked them, so they are safe to replay."""

    def __init__(self, config: Config, output: Path, database: ResultsDatabase, store: Store) -> None:
        self.config, self.database, self.store = config, database, store
        self._output, self._is_live = output, bool(database.meta().get("live"))
        self.linking = LinkService(store, config, ORDER_WAIT_S if self._is_live else 0)
        self._replica = Replica(config, output, database, store)
        self._events: list[Event] = []
        self._check_store()
        write_events(output, database)
        wipe(config, output, database)
        self._follow()

    def add(self, observation: Observation) -> list[Event]:
        """Store a recording's observation, link it, and return the events that are new."""
        self.database.observations.add(observation)
        self.store.append(observation)
        while self._link() and self.linking.is_behind:
            pass
        return self.take_events()

    def step(self) -> bool:
        """One round of a live run, whose observations come through the spool. False if there was nothing to do."""
        self._check_store()
        self._follow()
        return any([self._replica.mirror(), self._send(), self._link()])

    def take_events(self) -> list[Event]:
        events, self._events = self._events, []
        return events

    def drain(self, stop: threading.Event, wait_s: float = math.inf) -> list[Event]:
        """Wait until all that is spooled, queued or requested now is done, here or by the holder of the lease."""
        deadline, last = time.monotonic() + wait_s, None
        while not stop.is_set() and time.monotonic() < deadline:
            if last is None and not self.database.observations.count_spooled():
                last = self.store.last_observation()
            pending = self.store.pending(1)
            if last is not None and not (pending and pending[0][0] <= last) and not self.store.requests():
                break
            if not self.step():
                stop.wait(STANDBY_POLL_S)
        while self._replica.mirror() and time.monotonic() < deadline:
            pass
        self._follow()
        return self.take_events()

    def relink(self, stop: threading.Event) -> list[Event]:
        """Link all of these results' tracks at once, and commit what that changes."""
        self.drain(stop)
        regrouped = link_all(self.config, self.database.observations.all(), self._pinned)
        deadline = time.monotonic() + LEASE_WAIT_S
        while not stop.is_set():
            self._follow()
            self.take_events()
            before = announced(regrouped, self.database.identities.all_spans())
            if self.linking.amend(partial(Linker.adopt, regrouped=regrouped, before=before)):
                break
            if time.monotonic() > deadline:
                raise InputError("store: another process is linking in this Redis; relink these results once it ends")
            stop.wait(STANDBY_POLL_S)
        self._follow()
        self.mark_fixtures()
        return self.take_events()

    def mark_fixtures(self) -> None:
        """Leave posters and mannequins out of the counts and the exports."""
        cameras = [] if self.config.results.fixtures else [camera.id for camera in self.config.cameras]
        self.database.identities.set_fixtures(find_static_objects(self.database, cameras))

    def close(self) -> None:
        """Write the MOTChallenge files, however the run ended. A recording's retention waits until all is read."""
        sources = (source for camera in self.config.cameras for source in self.database.sources(camera.id))
        if not self._is_live and all(source.frames is not None for source in sources):
            expiry = Expiry(self.config, self._output, self.database)
            expiry.work()
            expiry.expire_gallery(self.linking)
        write_mot(self.config, self._output, self.database)

    def _send(self) -> bool:
        """They leave the spool only once the store has them. After a kill between the two, it drops the repeats."""
        spooled = self.database.observations.spooled(SENT_AT_ONCE)
        if not spooled or self.store.backlog() > MOST_BACKLOG:
            return False
        for observation in spooled:
            self.store.append(observation)
        self.database.observations.unspool(spooled)
        return True

    def _link(self) -> bool:
        linked = self.linking.step()
        self._follow()
        return linked

    def _follow(self) -> None:
        self._events += self._replica.follow()

    def _pinned(self, sightings: Sequence[Sighting]) -> dict[Sighting, int]:
        """Those that users have corrected, and all of anybody some of whose embeddings have expired."""
        spans = self.database.identities.all_spans()
        shown = {sighting: identity for sighting in sightings if (identity := announced_as(sighting, spans))}
        expired_s = self.database.meta().get("embeddings_from_s", -math.inf)
        faded = {identity for sighting, identity in shown.items() if sighting.start_s < expired_s}
        corrected = set(within(sightings, self.database.corrections.pinned()))
        return {s: identity for s, identity in shown.items() if s in corrected or identity in faded}

    def _check_store(self) -> None:
        """A store that has lost its data would give its ids again, and the results would mix people up."""
        if not self._replica.is_ahead():
            return
        if not self._is_live:
            raise InputError(
                f"{self._output}: the store no longer holds the events of these results; "
                "use the store that they were made with, or process the footage again with --overwrite"
            )
        log.warning("The store has lost data. The people whom it no longer knows get new ids.")
        taken = self.database.identities.last_identity() + UNHEARD_IDS
        self.store.submit(Request("reserved", uuid.uuid4().hex, taken))
        self.linking.reset()
        self._replica.rewind()
