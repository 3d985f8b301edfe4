"""The linker over the store: observations or a request in, one commit out."""

import json
import logging
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass

from maf_core import InputError
from reid_pipeline.config import SiteConfig
from reid_pipeline.identity.linker import Linker
from reid_pipeline.identity.purge import Purge
from reid_pipeline.identity.records import decode_request
from reid_pipeline.identity.upgrade import upgrade_records, upgrade_request
from reid_pipeline.linking.ordering import Waiting
from reid_pipeline.store.protocol import Commit, Head, LeaseLost, Store
from reid_pipeline.types import Event

BATCH = 64
RENEW_S = 1.0
LARGE = 10_000  # sightings; beyond it, making their index anew can take a good part of the lease
ANSWERS = "answers"  # the record of the last few requests by their keys, each with why it was rejected, if it was
KEPT_ANSWERS = 100
EXPIRE = "expire"  # how the keys of retention's requests begin

log = logging.getLogger(__name__)


@dataclass
class Held:
    """What the holder of the lease has in memory. It is true only while the store's last commit is its own."""

    token: int
    commit: str
    linker: Linker
    waiting: Waiting


class LinkService:
    """Every process that follows a store has one. Whichever holds the lease links; the others stand by."""

    def __init__(self, store: Store, site: SiteConfig, wait_s: float = 0.0) -> None:
        """`wait_s` is how long an observation may wait for earlier ones from other cameras."""
        self._store, self._site, self._wait_s = store, site, wait_s
        self._held: Held | None = None
        self.is_behind = False  # the last step answered a request, and left the observations waiting

    @property
    def is_linker(self) -> bool:
        return self._held is not None

    def step(self, head: Head) -> bool:
        """Answers a request, or links some of what is waiting. Returns False if there was nothing to do here."""
        with self._holding(head) as held:
            requests = self._store.requests() if held else {}
            self.is_behind = bool(requests)
            if held is None:
                return False
            if requests:
                return self._answer(held, *min(requests.items()))
            pending = self._store.observations(max(held.waiting.read_to, head.position), BATCH)
            held.waiting.add(pending, time.monotonic())
            if due := held.waiting.take(time.monotonic()):
                with self._renewing() if len(held.linker.gallery.sightings) > LARGE else nullcontext():
                    events = [event for observation in due for event in held.linker.link(observation)]
                return self._commit(held, events)
            return bool(pending)

    def amend(self, head: Head, change: Callable[[Linker], list[Event]]) -> bool:
        """Commits a change that no observation caused. Returns False if another process has the lease."""
        with self._holding(head) as held:
            return held is not None and self._commit(held, change(held.linker))

    def _answer(self, held: Held, key: str, request: str) -> bool:
        """A request that fails is set aside, or it would stop all linking for good."""
        cause = ""
        try:
            if key.startswith(EXPIRE):
                before_s, limits = json.loads(request)
                events = held.linker.expire(before_s, Purge((), (), *limits) if limits else None)
            else:
                events = held.linker.answer(decode_request(upgrade_request(request)))
        except InputError as error:
            cause = str(error)
        except Exception as error:
            log.exception("A request was set aside. This is a fault in reid-pipeline; please report it.")
            cause, self._held = f"the request failed ({type(error).__name__}), and changed nothing; see the log", None
        earlier = list(json.loads(self._store.record(ANSWERS) or b"{}").items())[-KEPT_ANSWERS:]
        answers = {ANSWERS: json.dumps(dict(earlier) | {key: cause}).encode()}
        if cause:
            return self._write(held, Commit(held.token, held.commit, None, answers, [], key))
        return self._commit(held, events, key, answers)

    @contextmanager
    def _holding(self, head: Head) -> Iterator[Held | None]:
        """The linker is kept only while its commits land. After any failure it is rebuilt from the store."""
        try:
            token, held = self._store.acquire(), self._held
            if held and ((held.token, held.commit) != (token, head.commit) or held.waiting.read_to > head.appended):
                held = self._held = None  # or two galleries would be in memory
            # Another linker may have committed after the caller looked, and the replica must follow that first.
            if held is None and token and self._store.head().commit == head.commit:
                with suppress(LeaseLost), self._renewing():
                    held = self._held = self._load(token, head)
            if held:
                held.linker.ledger.position = head.events
                held.linker.ledger.next_identity = max(held.linker.ledger.next_identity, head.reserved + 1)
            yield held
        except BaseException:
            self._held = None
            raise

    def _load(self, token: int, head: Head) -> Held:
        records, name = self._store.load(), head.commit
        if changes := upgrade_records(records, self._site.identity.revise):
            self._store.commit(upgrade := Commit(token, name, None, changes, []))
            records, name = self._store.load(), upgrade.name
        return Held(token, name, Linker(self._site, records), Waiting(records, self._wait_s))

    def _commit(
        self, held: Held, events: list[Event], answered: str | None = None, answers: Mapping[str, bytes] = {}
    ) -> bool:
        (position, ahead), (changes, purge) = held.waiting.take_position(), held.linker.take_changes()
        with self._renewing() if purge else nullcontext():
            commit = Commit(
                held.token, held.commit, position or None, {**changes, **ahead, **answers}, events, answered, purge
            )
            return self._write(held, commit)

    def _write(self, held: Held, commit: Commit) -> bool:
        try:
            self._store.commit(commit)
        except LeaseLost:
            self._held = None
            return False
        held.commit = commit.name
        return True

    @contextmanager
    def _renewing(self) -> Iterator[None]:
        """A large store takes longer to read or index than the lease lasts, and standbys would take turns at it."""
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
