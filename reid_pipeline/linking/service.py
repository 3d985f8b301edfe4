"""The linker over the store: observations or a request in, one commit out."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import NamedTuple

from maf_core import InputError
from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.linker import Linker
from reid_pipeline.linking.ordering import Waiting
from reid_pipeline.store.protocol import Commit, LeaseLost, Store
from reid_pipeline.types import Event, Request

BATCH = 64
EVENTS_AT_ONCE = 1000
RENEW_S = 1.0


class Held(NamedTuple):
    """What the holder of the lease has in memory. It is true only as long as the token is the newest."""

    token: int
    linker: Linker
    waiting: Waiting


class LinkService:
    """Every process that feeds a store has one. Whichever holds the lease links; the others stand by."""

    def __init__(self, store: Store, site: SiteConfig, wait_s: float = 0.0) -> None:
        """`wait_s` is how long an observation may wait for earlier ones from other cameras."""
        self._store, self._site, self._wait_s = store, site, wait_s
        self._held: Held | None = None
        self.is_behind = False  # the last step answered a request, and left the observations waiting

    @property
    def is_linker(self) -> bool:
        return self._held is not None

    def step(self) -> bool:
        """Answer a request, or link some of what is waiting. False if there was nothing to do here."""
        with self._holding() as held:
            if held is None:
                return False
            requests = self._store.requests()
            self.is_behind = bool(requests)
            if requests:
                return self._commit(held, held.linker.answer(self._up_to_date(requests[0])), requests[0].key)
            pending = self._store.pending(BATCH, held.waiting.read_to)
            if not pending and self._store.last_observation() < held.waiting.read_to:
                self.reset()  # it has lost its data, and counts its tokens from 1 again
                return True
            held.waiting.add(pending, time.monotonic())
            if due := held.waiting.take(time.monotonic()):
                return self._commit(held, [event for observation in due for event in held.linker.link(observation)])
            return bool(pending)

    def amend(self, change: Callable[[Linker], list[Event]]) -> bool:
        """Commit a change to the gallery that no observation caused. False if another process has the lease."""
        with self._holding() as held:
            return held is not None and self._commit(held, change(held.linker))

    def reset(self) -> None:
        """Read the gallery again, as the store may no longer hold what was committed."""
        self._held = None

    @contextmanager
    def _holding(self) -> Iterator[Held | None]:
        """The linker is kept only while its commits land. After any failure it is rebuilt from the store."""
        try:
            if (token := self._store.acquire()) is None:
                self._held = None
            elif self._held is None or self._held.token != token:
                self._held = None  # or two galleries would be in memory
                with self._renewing():
                    records = self._store.load()
                    self._held = Held(token, Linker(self._site, records), Waiting(records, self._wait_s))
            yield self._held
        except BaseException:
            self._held = None
            raise

    def _commit(self, held: Held, events: list[Event], answered: str | None = None) -> bool:
        position, ahead = held.waiting.take_position()
        changes = held.linker.take_changes() | ahead
        try:
            self._store.commit(
                Commit(held.token, position or None, changes, events, answered, held.linker.take_erased())
            )
        except LeaseLost:
            self._held = None
        return self._held is not None

    def _up_to_date(self, request: Request) -> Request:
        """The linker may have merged its ids away since it was made."""
        position = request.after
        while position is not None and (batch := self._store.events(position, EVENTS_AT_ONCE)):
            position = batch[-1][0]
            for _, event in batch:
                if event.kind == "merged" and event.previous == request.identity:
                    request = replace(request, identity=event.identity)
                elif event.kind == "merged" and event.previous == request.previous:
                    request = replace(request, previous=event.identity)
        return request

    @contextmanager
    def _renewing(self) -> Iterator[None]:
        """A large gallery takes longer to read than the lease lasts, and standbys would take it from each other."""
        done = threading.Event()

        def renew() -> None:
            while not done.wait(RENEW_S):
                with suppress(InputError):  # the reading fails too, and reports it
                    self._store.acquire()

        (thread := threading.Thread(target=renew, name="lease", daemon=True)).start()
        try:
            yield
        finally:
            done.set()
            thread.join()
