"""The identity hook's dealings with the store: observations go in, and events come back to the roster."""

import logging
import threading
import time
import uuid
from collections import deque
from dataclasses import replace

from maf_core import InputError
from reid_pipeline.config import SiteConfig
from reid_pipeline.linking.service import LinkService
from reid_pipeline.store.protocol import Store
from reid_pipeline.types import Observation, Request
from reid_plugins.roster import Roster

EVENTS_AT_ONCE = 1000
BACKLOG = 5000  # observations: about an hour of one camera, and a few kB each
POLL_S = 0.05
RETRY_S = 1.0
CLOSE_S = 10.0  # long enough for the lease of a killed linker to run out

log = logging.getLogger(__name__)


class Exchange:
    """Links in the caller's thread, so the same calls always give the same ids. For a store that is no network away."""

    def __init__(self, store: Store, site: SiteConfig, roster: Roster) -> None:
        self._store, self._linking, self._roster = store, LinkService(store, site), roster
        self._position, self._last_identity = store.last_event(), 0
        self._startups: dict[tuple[str, int], int] = {}  # a camera and its own count -> the store's number
        self._sources: set[tuple[str, int]] = set()  # a camera and the store's number
        self._lock = threading.Lock()

    def post(self, observation: Observation) -> None:
        with self._lock:
            self._send(observation)
            self._link()

    def close(self) -> None:
        with self._lock:
            self._store.close()

    def _send(self, observation: Observation) -> None:
        if (key := (observation.camera, observation.startup)) not in self._startups:
            self._startups[key] = self._store.begin(observation.camera)
            self._sources.add((observation.camera, self._startups[key]))
        self._store.append(replace(observation, startup=self._startups[key]))

    def _link(self) -> bool:
        """False if nothing was waiting, or if another process links it. That one's events come back all the same."""
        linked = self._linking.step()
        while batch := self._store.events(self._position, EVENTS_AT_ONCE):
            self._position = batch[-1][0]
            for _, event in batch:
                self._last_identity = max(self._last_identity, event.identity)
                if event.track is None or event.track[:2] in self._sources:
                    self._roster.apply(event)
        return linked


class BackgroundExchange(Exchange):
    """Talks to the store from a thread of its own. While the store is away, the newest observations wait."""

    def __init__(self, store: Store, site: SiteConfig, roster: Roster) -> None:
        super().__init__(store, site, roster)
        self._backlog: deque[Observation] = deque(maxlen=BACKLOG)
        self._in_hand: Observation | None = None  # taken from the backlog, and not yet known to be stored
        self._wake, self._closing = threading.Event(), threading.Event()
        self._is_away = False
        self._crash: Exception | None = None
        self._thread = threading.Thread(target=self._work, name="identity-hook", daemon=True)
        self._thread.start()

    def post(self, observation: Observation) -> None:
        if self._crash:
            raise self._crash
        self._backlog.append(observation)
        self._wake.set()

    def close(self) -> None:
        self._closing.set()
        self._wake.set()
        self._thread.join()
        super().close()
        if self._crash:
            raise self._crash

    def _work(self) -> None:
        try:
            while not self._closing.is_set():
                self._wake.clear()
                linked = self._try_round()
                if self._is_away:
                    self._closing.wait(RETRY_S)
                elif not linked:
                    self._wake.wait(POLL_S)
            self._drain()
        except Exception as error:
            self._crash = error

    def _try_round(self) -> bool:
        try:
            linked = self._round()
        except InputError as error:
            if not self._is_away:
                log.warning("%s. Until it is back, new tracks get no id.", error)
            self._is_away = True
            return False
        if self._is_away:
            log.warning("The store is back.")
        self._is_away = False
        return linked

    def _round(self) -> bool:
        if self._store.last_event() < self._position:  # it restarted without its data
            self._store.submit(Request("reserved", uuid.uuid4().hex, self._last_identity))
            self._linking.reset()
            self._position = 0
        while self._in_hand or self._backlog:
            self._in_hand = self._in_hand or self._backlog.popleft()
            self._send(self._in_hand)
            self._in_hand = None
        return self._link()

    def _drain(self) -> None:
        """Send the backlog and wait until it is linked, here or by the holder of the lease."""
        deadline = time.monotonic() + CLOSE_S
        try:
            self._round()
            last = self._store.last_observation()
            while (pending := self._store.pending(1)) and pending[0][0] <= last and time.monotonic() < deadline:
                if not self._link():
                    time.sleep(POLL_S)
            self._link()
        except InputError as error:
            log.warning("%s. %d observations were not stored.", error, len(self._backlog) + bool(self._in_hand))
