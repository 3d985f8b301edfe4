"""Where all observations wait for the store, so that no camera ever waits for it."""

import logging
import threading
import time
from pathlib import Path

from reid_pipeline.codec import decode_observation, encode_observation
from reid_pipeline.identity.purge import Purge
from reid_pipeline.sqlite import connect
from reid_pipeline.store.protocol import read_all
from reid_pipeline.types import Interval, Observation

LIMIT = 100_000  # observations: seven hours of four cameras
TEMPORARY = ""  # SQLite's name for a file that goes when it is closed

log = logging.getLogger(__name__)


class Outbox:
    """Any thread may use it. When it is full, the oldest observation makes room."""

    def __init__(self, path: Path | str = TEMPORARY, limit: int = LIMIT) -> None:
        self._db, self._limit, self._lock = connect(path), limit, threading.RLock()
        with self._db as db:
            db.execute("CREATE TABLE IF NOT EXISTS outbox (position INTEGER PRIMARY KEY AUTOINCREMENT, data BLOB)")
        self._erased = Purge()
        self._last_startup = self.dropped = 0

    def __len__(self) -> int:
        with self._lock:
            query = "SELECT (SELECT max(position) FROM outbox) - (SELECT min(position) FROM outbox) + 1"
            return self._db.execute(query).fetchone()[0] or 0

    def begin(self, after: int = 0) -> int:
        """Returns a start-up number. It is the time in milliseconds, so no other process had it."""
        with self._lock:
            self._last_startup = max(self._last_startup + 1, after + 1, time.time_ns() // 1_000_000)
            return self._last_startup

    def put(self, observation: Observation) -> None:
        with self._lock, self._db as db:
            data = encode_observation(self._erased.observation(observation))
            position = db.execute("INSERT INTO outbox VALUES (NULL, ?)", [data]).lastrowid or 0
            dropped = db.execute("DELETE FROM outbox WHERE position <= ?", [position - self._limit]).rowcount
            if dropped and not self.dropped:
                log.warning("More than %d observations wait for the store. The oldest get no ids.", self._limit)
            self.dropped += dropped

    def observations(self, after: int, limit: int) -> list[tuple[int, Observation]]:
        with self._lock:
            rows = self._db.execute("SELECT * FROM outbox WHERE position > ? LIMIT ?", (after, limit)).fetchall()
        return [(position, decode_observation(data)) for position, data in rows]

    def remove(self, up_to: int) -> None:
        with self._lock, self._db as db:
            db.execute("DELETE FROM outbox WHERE position <= ?", [up_to])

    def purge(self, purge: Purge) -> None:
        with self._lock:
            with self._db as db:
                for position, seen in read_all(self.observations):
                    if (left := purge.observation(seen)) is not seen:
                        db.execute(
                            "UPDATE outbox SET data = ? WHERE position = ?", (encode_observation(left), position)
                        )
            self._db.rewrite()
            self._db.empty_log(0)

    def erase(self, intervals: tuple[Interval, ...]) -> None:
        """Takes forgotten footage out of what waits, and out of all that comes later."""
        with self._lock:
            if intervals != self._erased.intervals:
                self._erased = Purge(intervals)
                self.purge(self._erased)

    def close(self) -> None:
        self._db.close()
