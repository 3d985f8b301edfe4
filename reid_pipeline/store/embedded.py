"""The store as tables in the run's own SQLite file."""

from pathlib import Path

from maf_core import InputError
from reid_pipeline.codec import (
    decode_event,
    decode_observation,
    decode_request,
    encode_event,
    encode_observation,
    encode_request,
)
from reid_pipeline.sqlite import PRAGMAS, connect
from reid_pipeline.store.protocol import FORMAT_VERSION, Commit, LeaseLost, Reembedding, check_origin
from reid_pipeline.types import Event, Observation, Request

KEPT_EVENTS = 1000  # besides the last commit's; the one reader follows each commit
KEPT_STARTUPS = 1000  # of each camera, by which repeats are known

SCHEMA = """
CREATE TABLE IF NOT EXISTS store (version INTEGER, fingerprint TEXT, token INTEGER);
CREATE TABLE IF NOT EXISTS store_sources (
    camera TEXT, startup INTEGER, sequence INTEGER, PRIMARY KEY (camera, startup)
);
CREATE TABLE IF NOT EXISTS store_queue (position INTEGER PRIMARY KEY AUTOINCREMENT, observation BLOB);
CREATE TABLE IF NOT EXISTS store_requests (key TEXT PRIMARY KEY, request TEXT);
CREATE TABLE IF NOT EXISTS store_gallery (key TEXT PRIMARY KEY, record BLOB);
CREATE TABLE IF NOT EXISTS store_events (position INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT);
"""


class EmbeddedStore:
    """The lease goes to whoever asks last: only the holder of the folder's lock does, so there is no standby."""

    def __init__(self, path: Path | str, fingerprint: str) -> None:
        self._db = connect(path)
        self._db.executescript(PRAGMAS + SCHEMA)
        with self._db:
            self._db.execute(
                "INSERT INTO store SELECT ?, ?, 0 WHERE NOT EXISTS (SELECT * FROM store)", (FORMAT_VERSION, fingerprint)
            )
        version, stored = self._db.execute("SELECT version, fingerprint FROM store").fetchone()
        try:
            check_origin(str(path), version, stored, fingerprint, "in another file or --output folder")
        except InputError:
            self._db.close()
            raise
        self._token: int | None = None
        self._last_commit: str | None = None

    def begin(self, camera: str) -> int:
        with self._db:
            return self._db.execute(
                "INSERT INTO store_sources SELECT :camera, coalesce(max(startup), 0) + 1, 0 FROM store_sources "
                "WHERE camera = :camera RETURNING startup",
                {"camera": camera},
            ).fetchone()[0]

    def append(self, observation: Observation) -> None:
        with self._db:
            is_new = self._db.execute(
                "INSERT INTO store_sources VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET sequence = excluded.sequence WHERE sequence < excluded.sequence",
                (observation.camera, observation.startup, observation.sequence),
            ).rowcount
            if is_new:
                self._db.execute("INSERT INTO store_queue (observation) VALUES (?)", (encode_observation(observation),))
            if observation.sequence == 1:
                self._db.execute(
                    "DELETE FROM store_sources WHERE camera = ?1 AND startup <= (SELECT startup FROM store_sources "
                    "WHERE camera = ?1 AND startup < ?2 ORDER BY startup DESC LIMIT 1 OFFSET ?3)",
                    (observation.camera, observation.startup, KEPT_STARTUPS),
                )

    def pending(self, limit: int, after: int = 0) -> list[tuple[int, Observation]]:
        rows = self._db.execute("SELECT * FROM store_queue WHERE position > ? ORDER BY 1 LIMIT ?", (after, limit))
        return [(position, decode_observation(data)) for position, data in rows]

    def backlog(self) -> int:
        return self._db.execute("SELECT count(*) FROM store_queue").fetchone()[0]

    def observations(self, after: int, limit: int) -> list[tuple[int, Observation]]:
        return self.pending(limit, after)

    def bookmark(self, reader: str, position: int) -> None:
        """Nothing is kept once it is linked: the one reader put it there."""

    def submit(self, request: Request) -> None:
        with self._db:
            self._db.execute("REPLACE INTO store_requests VALUES (?, ?)", (request.key, encode_request(request)))

    def requests(self) -> list[Request]:
        return [decode_request(row[0]) for row in self._db.execute("SELECT request FROM store_requests ORDER BY rowid")]

    def last_observation(self) -> int:
        return self._last("store_queue")

    def acquire(self) -> int | None:
        if self._db.execute("SELECT token FROM store").fetchone()[0] != self._token:
            with self._db:
                self._token = self._db.execute("UPDATE store SET token = token + 1 RETURNING token").fetchone()[0]
        return self._token

    def load(self) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT * FROM store_gallery"))

    def commit(self, commit: Commit) -> None:
        changes = commit.changes.items()
        with self._db as db:
            # An update and not a select, so that the check holds the write lock.
            if not db.execute("UPDATE store SET token = token WHERE token = ?", (commit.token,)).rowcount:
                raise LeaseLost
            if commit.name == self._last_commit:
                return
            db.execute("DELETE FROM store_queue WHERE position <= ?", (commit.position,))
            db.execute("DELETE FROM store_requests WHERE key = ?", (commit.answered,))
            for position, queued in self.pending(-1) if commit.erased else ():
                data = encode_observation(queued.without(commit.erased))
                db.execute("UPDATE store_queue SET observation = ? WHERE position = ?", (data, position))
            if commit.events:
                kept = 0 if commit.erased else KEPT_EVENTS
                db.execute("DELETE FROM store_events WHERE position <= ?", (self.last_event() - kept,))
            db.executemany("DELETE FROM store_gallery WHERE key = ?", [(key,) for key, data in changes if data is None])
            db.executemany("REPLACE INTO store_gallery VALUES (?, ?)", [row for row in changes if row[1] is not None])
            db.executemany("INSERT INTO store_events (event) VALUES (?)", [(encode_event(e),) for e in commit.events])
        self._last_commit = commit.name

    def reembed(self, change: Reembedding) -> None:
        queue = [(encode_observation(observation), position) for position, observation in change.observations]
        with self._db as db:
            held = db.execute("UPDATE store SET fingerprint = ? WHERE token = ?", (change.fingerprint, change.token))
            if not held.rowcount or self.last_observation() != change.last_observation:
                raise LeaseLost
            db.execute("DELETE FROM store_gallery")
            db.executemany("INSERT INTO store_gallery VALUES (?, ?)", change.records.items())
            db.executemany("UPDATE store_queue SET observation = ? WHERE position = ?", queue)

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        rows = self._db.execute(
            "SELECT * FROM store_events WHERE position > ? ORDER BY position LIMIT ?", (after, limit)
        )
        return [(position, decode_event(line)) for position, line in rows]

    def last_event(self) -> int:
        return self._last("store_events")

    def close(self) -> None:
        self._db.close()

    def _last(self, table: str) -> int:
        query = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?"
        return self._db.execute(query, (table,)).fetchone()[0]
