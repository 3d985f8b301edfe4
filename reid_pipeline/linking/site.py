"""The half of a run that sees no video: outbox -> store -> linker -> events -> replica."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from functools import cached_property

from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.linker import Linker
from reid_pipeline.linking.follower import Replica, advance, erased_in, join
from reid_pipeline.linking.outbox import Outbox
from reid_pipeline.linking.service import LinkService
from reid_pipeline.store.protocol import READ_AT_ONCE, Head, Store
from reid_pipeline.types import Event, Observation

STANDBY_POLL_S = 0.1
LEASE_WAIT_S = 10.0  # long enough for the lease of a killed linker to run out
SENT_AT_ONCE = 64
MOST_BACKLOG = 20_000  # observations in the store that are not linked; beyond it live ones stay in the outbox


class Site:
    """One thread at a time may use it. The store is opened when it is first needed.

    Args:
        replica: follows the store's events, whichever process links. With none, the site only sends.
        is_live: the cameras cannot be played again, so they outlast a store that loses its data.
        wait_s: how long an observation may wait for earlier ones from other cameras.
    """

    def __init__(
        self,
        connect: Callable[[], Store],
        config: SiteConfig,
        outbox: Outbox,
        replica: Replica | None,
        *,
        is_live: bool,
        wait_s: float = 0.0,
    ) -> None:
        self._connect, self._config, self._is_live, self._wait_s = connect, config, is_live, wait_s
        self.outbox, self.replica, self.head = outbox, replica, Head()
        self.survives_loss = is_live
        self.announce: Callable[[], bool] = bool  # tells of what the replica has got, and is True while more is left
        self._kept = 0  # the outbox's position up to which the replica has its observations
        self._events: deque[Event] = deque()

    @cached_property
    def store(self) -> Store:
        return self._connect()

    @cached_property
    def linking(self) -> LinkService:
        return LinkService(self.store, self._config, self._wait_s)

    def add(self, observation: Observation) -> list[Event]:
        """Links an observation at once, and returns the events since the last call."""
        self.outbox.put(observation)
        while self.step() and self.linking.is_behind:
            pass
        return self.take_events()

    def step(self) -> bool:
        """Takes one round. Returns False if there was nothing to do."""
        self.keep()
        self.follow()  # first, since a store that has lost data must not link, nor a forgotten person be sent
        if self.replica is None:
            return self._send()
        is_busy = any([self.replica.mirror(self.store, self.head), self._send(), self.linking.step(self.head)])
        self.follow()
        self.announce()
        return is_busy

    def follow(self) -> None:
        """Brings the replica up to date."""
        before, self.head = self.head, self.store.head()
        if self.replica is None:
            if self.head.events != before.events:
                self.outbox.erase(erased_in(self.store))
            return
        if (cursor := join(self.store, self.head, self.replica.cursor, self.survives_loss)) != self.replica.cursor:
            self.replica.follow([], cursor, ())
            self.head = self.store.head()
        while cursor.position < self.head.events:
            batch = self.store.events(cursor.position, READ_AT_ONCE)
            cursor, events = advance(cursor, self.head, batch), [event for _, event in batch]
            if erased := erased_in(self.store) if any(event.kind == "forgotten" for event in events) else ():
                self.outbox.erase(erased)
            self._events += self.replica.follow(events, cursor, erased)

    def amend(self, change: Callable[[Linker], list[Event]]) -> bool:
        """Commits a change that no observation caused. Returns False if another process has the lease."""
        self.follow()
        is_done = self.linking.amend(self.head, change)
        self.follow()
        return is_done

    def take_events(self) -> list[Event]:
        """Any thread may call this."""
        return [self._events.popleft() for _ in range(len(self._events))]

    def drain(self, stop: threading.Event, wait_s: float = math.inf) -> None:
        """Waits until all that is in the outbox, queued or requested now is done, here or by the lease's holder."""
        deadline, last = time.monotonic() + wait_s, None
        while not stop.is_set() and time.monotonic() < deadline:
            is_busy = self.step()
            if last is None and not len(self.outbox):
                last = self.head.appended
            if last is not None and self.replica is None:
                return
            if last is not None and self.head.position >= min(last, self.head.appended) and not self.store.requests():
                break
            if not is_busy:
                stop.wait(STANDBY_POLL_S)
        while self.replica and time.monotonic() < deadline and self.replica.mirror(self.store, self.head):
            pass
        self.follow()

    def close(self) -> None:
        """Gives up the lease, so that a standby takes over at once."""
        self.outbox.close()
        if "store" in vars(self):
            self.store.close()

    def keep(self) -> None:
        """The replica gets its own observations also while the store is away."""
        while self.replica and (batch := self.outbox.observations(self._kept, SENT_AT_ONCE)):
            self.replica.keep([observation for _, observation in batch])
            self._kept = batch[-1][0]

    def _send(self) -> bool:
        """They leave the outbox only once the store has them. After a kill between the two, it drops the repeats."""
        if self._is_live and self.head.backlog > MOST_BACKLOG:
            return False
        waiting = self.outbox.observations(0, SENT_AT_ONCE)
        if batch := [entry for entry in waiting if self.replica is None or entry[0] <= self._kept]:
            for _, observation in batch:
                self.store.append(observation)
            self.outbox.remove(batch[-1][0])
        return bool(batch)
