"""The store as tables in the run's own SQLite file."""

import uuid
from pathlib import Path

from maf_core import InputError
from reid_pipeline.codec import decode_event, decode_observation, encode_event, encode_observation
from reid_pipeline.sqlite import connect
from reid_pipeline.store.protocol import FORMAT_VERSION, Commit, Head, LeaseLost, Reembedding, check_origin
from reid_pipeline.types import Event, Observation

KEPT_EVENTS = 1000  # besides the last commit's; the one reader follows each commit
KEPT_STARTUPS = 1000  # of each camera, by which repeats are known

SCHEMA = """
CREATE TABLE IF NOT EXISTS store (version INTEGER, fingerprint TEXT, token INTEGER);
CREATE TABLE IF NOT EXISTS store_head (epoch TEXT, since INTEGER, reserved INTEGER, last_commit TEXT);
CREATE TABLE IF NOT EXISTS store_sources (
    camera TEXT, startup INTEGER, sequence INTEGER, PRIMARY KEY (camera, startup)
);
CREATE TABLE IF NOT EXISTS store_queue (position INTEGER PRIMARY KEY AUTOINCREMENT, observation BLOB);
CREATE TABLE IF NOT EXISTS store_requests (key TEXT PRIMARY KEY, request TEXT);
CREATE TABLE IF NOT EXISTS store_gallery (key TEXT PRIMARY KEY, record BLOB);
CREATE TABLE IF NOT EXISTS store_events (position INTEGER PRIMARY KEY AUTOINCREMENT, event TEXT);
"""
LAST = "(SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'store_{}')"
HEAD = f"""
SELECT *, {LAST.format("events")}, 0, {LAST.format("queue")},
       coalesce((SELECT min(position) - 1 FROM store_queue), {LAST.format("queue")})
FROM store_head
"""


class EmbeddedStore:
    """The lease goes to whoever asks last: only the holder of the folder's lock does, so there is no standby."""

    def __init__(self, path: Path | str, fingerprint: str) -> None:
        self._db, self._token = connect(path), 0
        try:
            with self._db as db:
                db.executescript(f"BEGIN IMMEDIATE; {SCHEMA}")
                db.execute("INSERT INTO store SELECT 0, ?, 0 WHERE NOT EXISTS (SELECT * FROM store)", [fingerprint])
                version, stored = db.execute("SELECT version, fingerprint FROM store").fetchone()
                check_origin(str(path), version, stored, fingerprint, "in another file or --output folder")
                if version < FORMAT_VERSION:
                    db.execute("INSERT INTO store_head VALUES (?, 0, 0, '')", [uuid.uuid4().hex])
                    db.execute("UPDATE store SET version = ?", [FORMAT_VERSION])
        except InputError:
            self._db.close()
            raise

    def begin(self, camera: str) -> int:
        following = "SELECT ?1, coalesce(max(startup), 0) + 1, 0 FROM store_sources WHERE camera = ?1"
        with self._db as db:
            row = db.execute(f"INSERT INTO store_sources {following}", [camera]).lastrowid
            return db.execute("SELECT startup FROM store_sources WHERE rowid = ?", [row]).fetchone()[0]

    def append(self, observation: Observation) -> None:
        with self._db:
            is_new = self._db.execute(
                "INSERT INTO store_sources VALUES (?, ?, ?) ON CONFLICT (camera, startup) "
                "DO UPDATE SET sequence = excluded.sequence WHERE sequence < excluded.sequence",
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

    def head(self) -> Head:
        return Head(*self._db.execute(HEAD).fetchone())

    def reserve(self, identity: int, lost: str | None = None) -> Head:
        with self._db as db:
            db.execute("UPDATE store_head SET reserved = max(reserved, ?)", [identity])
            begun = uuid.uuid4().hex, self.head().events, lost
            db.execute("UPDATE store_head SET epoch = substr(epoch, -32) || ?, since = ? WHERE epoch = ?", begun)
        return self.head()

    def observations(self, after: int, limit: int) -> list[tuple[int, Observation]]:
        rows = self._db.execute("SELECT * FROM store_queue WHERE position > ? ORDER BY 1 LIMIT ?", (after, limit))
        return [(position, decode_observation(data)) for position, data in rows]

    def bookmark(self, reader: str, position: int) -> None:
        """Nothing is kept once it is linked: the one reader put it there."""

    def submit(self, key: str, request: str) -> None:
        with self._db:
            self._db.execute("REPLACE INTO store_requests VALUES (?, ?)", (key, request))

    def requests(self) -> dict[str, str]:
        return dict(self._db.execute("SELECT * FROM store_requests"))

    def acquire(self) -> int | None:
        if not self._token or self._db.execute("SELECT token FROM store").fetchone() != (self._token,):
            with self._db as db:
                db.execute("UPDATE store SET token = token + 1")
                (self._token,) = db.execute("SELECT token FROM store").fetchone()
        return self._token

    def load(self) -> dict[str, bytes]:
        return dict(self._db.execute("SELECT * FROM store_gallery"))

    def record(self, key: str) -> bytes | None:
        return self._db.execute("SELECT max(record) FROM store_gallery WHERE key = ?", [key]).fetchone()[0]

    def commit(self, commit: Commit) -> None:
        changes, purge = commit.changes.items(), commit.purge
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            head = self.head()
            if head.commit == commit.name:
                return
            if (head.commit, *db.execute("SELECT token FROM store").fetchone()) != (commit.follows, commit.token):
                raise LeaseLost
            db.execute("UPDATE store_head SET last_commit = ?", [commit.name])
            db.execute("DELETE FROM store_queue WHERE position <= ?", (commit.position,))
            db.execute("DELETE FROM store_requests WHERE key = ?", (commit.answered,))
            if purge:
                queue = [(encode_observation(purge.observation(seen)), at) for at, seen in self.observations(0, -1)]
                db.executemany("UPDATE store_queue SET observation = ? WHERE position = ?", queue)
            db.execute("DELETE FROM store_events WHERE position <= ?", (head.events - (0 if purge else KEPT_EVENTS),))
            db.executemany("DELETE FROM store_gallery WHERE key = ?", [(key,) for key, data in changes if data is None])
            db.executemany("REPLACE INTO store_gallery VALUES (?, ?)", [row for row in changes if row[1] is not None])
            db.executemany("INSERT INTO store_events (event) VALUES (?)", [(encode_event(e),) for e in commit.events])

    def reembed(self, change: Reembedding) -> None:
        queue = [(encode_observation(observation), position) for position, observation in change.observations]
        with self._db as db:
            held = db.execute("UPDATE store SET fingerprint = ? WHERE token = ?", (change.fingerprint, change.token))
            if not held.rowcount or self.head().appended != change.last_observation:
                raise LeaseLost
            db.execute("DELETE FROM store_gallery")
            db.executemany("INSERT INTO store_gallery VALUES (?, ?)", change.records.items())
            db.executemany("UPDATE store_queue SET observation = ? WHERE position = ?", queue)

    def events(self, after: int, limit: int) -> list[tuple[int, Event]]:
        rows = self._db.execute(
            "SELECT * FROM store_events WHERE position > ? ORDER BY position LIMIT ?", (after, limit)
        )
        return [(position, decode_event(line)) for position, line in rows]

    def close(self) -> None:
        self._db.close()
