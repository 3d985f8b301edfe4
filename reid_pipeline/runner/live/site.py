"""A live run's site. Cameras write to the spool, and a thread does all that can be kept waiting."""

import logging
import threading
import time
from collections import deque
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

from maf_core import InputError
from reid_pipeline.config import Config
from reid_pipeline.linking.site import LEASE_WAIT_S, Site
from reid_pipeline.maintenance.retention import Expiry
from reid_pipeline.results import folder
from reid_pipeline.results.database import ResultsDatabase
from reid_pipeline.store import open_store
from reid_pipeline.store.protocol import Store, StoreAway
from reid_pipeline.types import Event, Observation

SPOOL = 100_000  # observations: seven hours of four cameras
POLL_S = 0.05
RETRY_S = 0.5
EXPIRY_S = 0.1  # of the processor's time in one round
COUNT_S = 0.5  # between two looks at the spool's length and the backlog

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SiteHealth:
    """Counts are since the process started."""

    problem: str | None  # why the store is away; it holds no password
    is_linker: bool
    spooled: int  # observations that wait on disk
    spool_dropped: int  # pushed out of the full spool; the results have them, with no ids
    backlog: int  # in the store, and not yet linked
    events: int
    stepped_s: float  # when the thread last finished a round


class Startups:
    """Start-up numbers. Each is the time in milliseconds, so no other process had it and no store is asked."""

    def __init__(self, last: int = 0) -> None:
        self._last, self._lock = last, threading.Lock()

    def __call__(self, camera: str) -> int:
        with self._lock:
            self._last = max(self._last + 1, time.time_ns() // 1_000_000)
            return self._last


class LiveSite:
    """`add`, `tick`, `drain` and `close` are for the thread that has `database`, and the rest for any."""

    def __init__(self, config: Config, output: Path, database: ResultsDatabase, fingerprint: str) -> None:
        """A store that refuses us is an error. One that is away is waited for."""
        self._config, self._output, self._database, self._fingerprint = config, output, database, fingerprint
        database.set_meta(live=True)
        self.begin = Startups(max((s.startup for c in config.cameras for s in database.sources(c.id)), default=0))
        self._wake, self._ending, self._closing = threading.Event(), threading.Event(), threading.Event()
        self._events: deque[Event] = deque()
        self._crash: Exception | None = None
        self._problem: str | None = None
        self._spooled = self._dropped = self._backlog = self._event_count = 0
        self._stepped_s, self._counted_s = time.time(), 0.0
        self._store: Store | None = None
        self._site: Site | None = None
        with ExitStack() as self._resources:
            self._own = self._resources.enter_context(closing(ResultsDatabase(output / folder.DATABASE)))
            self._expiry = Expiry(config, output, self._own)
            try:
                with folder.room_in(output):
                    self._connect()
            except StoreAway as error:
                self._note(str(error))
            self._resources = self._resources.pop_all()
        self._thread = threading.Thread(target=self._work, name="site", daemon=True)
        self._thread.start()

    def add(self, observation: Observation) -> list[Event]:
        """Once this returns, the observation outlives the process. Returns the events since the last call."""
        with folder.room_in(self._output):
            dropped = self._database.observations.spool(observation, SPOOL)
        if dropped and not self._dropped:
            log.warning("The spool is full. Its oldest observations stay in the results, but get no ids.")
        self._dropped += dropped
        self._wake.set()
        return self.tick()

    def tick(self) -> list[Event]:
        """The events since the last call. Raises whatever ended the thread."""
        if self._crash:
            raise self._crash
        return [self._events.popleft() for _ in range(len(self._events))]

    def drain(self) -> list[Event]:
        """Have the spool linked, and end the thread. What a store that is away leaves is sent by the next start."""
        self._ending.set()
        self._wake.set()
        self._thread.join()
        return self.tick()

    def health(self) -> SiteHealth:
        is_linker = self._site is not None and self._site.linking.is_linker and not self._problem
        counts = self._spooled, self._dropped, self._backlog, self._event_count
        return SiteHealth(self._problem, is_linker, *counts, self._stepped_s)

    def close(self) -> None:
        """Give up the lease, so that a standby takes over at once."""
        for event in self._closing, self._ending, self._wake:
            event.set()
        self._thread.join()
        self._resources.close()

    def _connect(self) -> Site:
        if self._store is None:
            config, place = self._config, self._output / folder.DATABASE
            store = open_store(config.store, place, self._fingerprint, config.store_prefix)
            self._store = self._resources.enter_context(closing(store))
        self._site = self._site or Site(self._config, self._output, self._own, self._store)
        return self._site

    def _work(self) -> None:
        try:
            with folder.room_in(self._output):
                while not self._ending.is_set():
                    self._wake.clear()
                    is_busy = any([self._exchange(), self._expiry.work(EXPIRY_S)])
                    self._stepped_s = time.time()
                    if self._problem and not is_busy:
                        self._ending.wait(RETRY_S)
                    elif not is_busy:
                        self._wake.wait(POLL_S)
                if not self._problem and not self._closing.is_set():
                    self._exchange(drains=True)
        except Exception as error:
            self._crash = error

    def _exchange(self, drains: bool = False) -> bool:
        """Whatever a store says once the run is under way, it may be put right, so the spool holds on."""
        if is_counting := drains or time.monotonic() - self._counted_s > COUNT_S:
            self._spooled, self._counted_s = self._own.observations.count_spooled(), time.monotonic()
        try:
            site = self._connect()
            is_busy = site.step()
            self._publish(site.drain(self._closing, LEASE_WAIT_S) if drains else site.take_events())
            if site.linking.is_linker:
                self._expiry.expire_gallery(site.linking)
            if is_counting:
                self._backlog = site.store.backlog()
        except InputError as error:
            self._note(str(error))
            return False
        self._note(None)
        return is_busy

    def _publish(self, events: list[Event]) -> None:
        self._event_count += len(events)
        self._events.extend(events)

    def _note(self, problem: str | None) -> None:
        if problem and problem != self._problem:
            log.warning("%s. Observations wait in the spool.", problem)
        elif self._problem and not problem:
            log.warning("The store is back.")
        if problem and self._site:
            self._site.linking.reset()
        self._problem = problem
