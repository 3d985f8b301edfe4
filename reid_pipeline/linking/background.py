"""A site that runs in a thread of its own, so that cameras never wait for it and it can wait for the store."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from maf_core import InputError
from reid_pipeline.linking.site import LEASE_WAIT_S, Site
from reid_pipeline.store.protocol import StoreAway
from reid_pipeline.types import Event, Observation

POLL_S = 0.05
RETRY_S = 0.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class SiteHealth:
    """Counts are since the process started."""

    problem: str | None  # why the store is away; it holds no password
    is_linker: bool
    spooled: int  # observations in the outbox
    spool_dropped: int  # pushed out of the full outbox
    backlog: int  # in the store, and not yet linked
    events: int
    stepped_s: float  # when the thread last showed that it is not stuck


class Background:
    """Any thread may use it. `chore` does a little other work in each round, and returns True while more is left."""

    def __init__(self, site: Site, chore: Callable[[], bool] = bool) -> None:
        """A store that refuses us is an error. One that is away is waited for."""
        self._site, self._chore = site, chore
        self._wake, self._ending, self._closing = threading.Event(), threading.Event(), threading.Event()
        self._crash: Exception | None = None
        self._problem: str | None = None
        self._event_count, self._stepped_s = 0, time.time()
        try:
            site.follow()
        except StoreAway as error:
            self._note(str(error))
        self._thread = threading.Thread(target=self._work, name="site", daemon=True)
        self._thread.start()

    def begin(self, camera: str) -> int:
        return self._site.outbox.begin()

    def add(self, observation: Observation) -> list[Event]:
        """Returns the events since the last call, once the outbox has the observation."""
        self._site.outbox.put(observation)
        self._wake.set()
        return self.take_events()

    def take_events(self) -> list[Event]:
        """Raises whatever ended the thread."""
        if self._crash:
            raise self._crash
        self._event_count += len(events := self._site.take_events())
        return events

    def drain(self) -> list[Event]:
        """Has the outbox linked, and ends the thread. What a store that is away leaves stays in the outbox."""
        self._ending.set()
        self._wake.set()
        self._thread.join()
        return self.take_events()

    def health(self) -> SiteHealth:
        site = self._site
        counts = len(site.outbox), site.outbox.dropped, site.head.backlog, self._event_count
        stepped_s = time.time() if site.replica and site.replica.is_wiping else self._stepped_s
        return SiteHealth(self._problem, not self._problem and site.linking.is_linker, *counts, stepped_s)

    def close(self) -> None:
        for event in self._closing, self._ending, self._wake:
            event.set()
        self._thread.join()

    def _work(self) -> None:
        try:
            while not self._ending.is_set():
                self._wake.clear()
                is_busy = any([self._try(self._site.step), self._chore()])
                self._stepped_s = time.time()
                if not is_busy:
                    (self._ending if self._problem else self._wake).wait(RETRY_S if self._problem else POLL_S)
            self._try(lambda: self._site.drain(self._closing, LEASE_WAIT_S))
            if left := len(self._site.outbox):
                log.warning("%d observations have not reached the store.", left)
        except Exception as error:
            self._crash = error

    def _try(self, work: Callable[[], bool | None]) -> bool:
        """Whatever a store says once the run is under way, it may be put right, so the outbox holds on."""
        try:
            is_busy = work()
        except InputError as error:
            self._note(str(error))
            return False
        self._note(None)
        return bool(is_busy)

    def _note(self, problem: str | None) -> None:
        if problem and problem != self._problem:
            log.warning("%s. Observations wait, and new tracks get no id until it is back.", problem)
        elif self._problem and not problem:
            log.warning("The store is back.")
        self._problem = problem
