"""A site for cameras whose results are kept elsewhere: it only gets their observations into Redis."""

import logging
import sqlite3
import threading
import time

from maf_core import InputError
from reid_pipeline.codec import decode_observation, encode_observation
from reid_pipeline.config import Config
from reid_pipeline.runner.live.site import RETRY_S, SPOOL, Startups
from reid_pipeline.store import open_store
from reid_pipeline.store.protocol import Store
from reid_pipeline.types import Event, Observation

log = logging.getLogger(__name__)


class Feeder:
    """While Redis is away, observations wait in a temporary file, which goes with the process."""

    def __init__(self, config: Config, fingerprint: str) -> None:
        self._config, self._fingerprint = config, fingerprint
        self.begin = Startups()
        self._spool = sqlite3.connect("", check_same_thread=False, isolation_level=None)
        self._spool.execute("CREATE TABLE spool (position INTEGER PRIMARY KEY, data BLOB)")
        self._lock, self._wake, self._ending = threading.Lock(), threading.Event(), threading.Event()
        self._store: Store | None = None
        self._problem: str | None = None
        self._thread = threading.Thread(target=self._work, name="feeder", daemon=True)
        self._thread.start()

    def add(self, observation: Observation) -> list[Event]:
        with self._lock:
            added = self._spool.execute("INSERT INTO spool VALUES (NULL, ?)", [encode_observation(observation)])
            self._spool.execute("DELETE FROM spool WHERE position <= ?", [(added.lastrowid or 0) - SPOOL])
        self._wake.set()
        return []

    def tick(self) -> list[Event]:
        return []

    def drain(self) -> list[Event]:
        self._ending.set()
        self._wake.set()
        self._thread.join()
        return []

    def _work(self) -> None:
        while True:
            is_last = self._ending.is_set()
            self._wake.clear()
            problem = self._send()
            if problem and (is_last or problem != self._problem):
                log.warning("%s. Observations %s.", problem, "are lost" if is_last else "wait on their node")
            self._problem = problem
            if is_last:
                return
            if problem:
                time.sleep(RETRY_S)
            else:
                self._wake.wait()

    def _send(self) -> str | None:
        """All that waits. Returns why not, if Redis is away."""
        try:
            while oldest := self._oldest():
                config = self._config
                self._store = self._store or open_store(config.store, "", self._fingerprint, config.store_prefix)
                self._store.append(decode_observation(oldest[1]))
                with self._lock:
                    self._spool.execute("DELETE FROM spool WHERE position = ?", [oldest[0]])
        except InputError as error:
            return str(error)
        return None

    def _oldest(self) -> tuple[int, bytes] | None:
        with self._lock:
            return self._spool.execute("SELECT * FROM spool ORDER BY position LIMIT 1").fetchone()
