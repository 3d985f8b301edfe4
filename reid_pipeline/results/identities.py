"""Who each stretch of each track shows: a fold over the events."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from reid_pipeline.codec import decode_event, encode_event
from reid_pipeline.types import Event, Track


class IdentityTables:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def apply(self, events: Sequence[tuple[int, Event]]) -> None:
        """Take events with their positions in the store. A repeat changes nothing."""
        with self._db as db:
            for position, event in events:
                if db.execute("INSERT OR IGNORE INTO events VALUES (?, ?)", (position, encode_event(event))).rowcount:
                    (self._merge if event.kind == "merged" else self._assign)(event)

    def last_position(self) -> int:
        return self._db.execute("SELECT coalesce(max(position), 0) FROM events").fetchone()[0]

    def last_event(self) -> Event | None:
        row = self._db.execute("SELECT json FROM events ORDER BY position DESC LIMIT 1").fetchone()
        return row and decode_event(row[0])

    def event_lines(self) -> Iterator[str]:
        return (line for (line,) in self._db.execute("SELECT json FROM events ORDER BY position"))

    def spans(self, source: int) -> dict[int, list[tuple[float, int]]]:
        """For each track, when each of its identities begins."""
        spans = defaultdict(list)
        query = "SELECT track, start_s, identity FROM spans WHERE source = ? ORDER BY track, start_s"
        for track, start_s, identity in self._db.execute(query, (source,)):
            spans[track].append((start_s, identity))
        return dict(spans)

    def all_spans(self) -> dict[Track, list[tuple[float, int]]]:
        sources = self._db.execute("SELECT id, camera, startup FROM sources").fetchall()
        return {
            Track(camera, startup, track): own
            for source, camera, startup in sources
            for track, own in self.spans(source).items()
        }

    def fixtures(self) -> list[int]:
        return [identity for (identity,) in self._db.execute("SELECT * FROM fixtures")]

    def set_fixtures(self, identities: Iterable[int]) -> None:
        with self._db as db:
            db.execute("DELETE FROM fixtures")
            db.executemany("INSERT INTO fixtures VALUES (?)", [(identity,) for identity in identities])

    def count_people(self) -> int:
        query = "SELECT count(DISTINCT identity) FROM spans WHERE identity NOT IN fixtures"
        return self._db.execute(query).fetchone()[0]

    def count_handovers(self) -> int:
        """How often a person came into view in a camera other than the one that last picked them up."""
        before = "lag(camera) OVER (PARTITION BY identity ORDER BY start_s, camera) AS before"
        query = f"SELECT count(*) FROM (SELECT camera, {before} FROM sightings) WHERE camera != before"
        return self._db.execute(query).fetchone()[0]

    def _merge(self, event: Event) -> None:
        for table in "spans", "aliases":
            self._db.execute(f"UPDATE {table} SET identity = ? WHERE identity = ?", (event.identity, event.previous))
        self._db.execute("REPLACE INTO aliases VALUES (?, ?)", (event.previous, event.identity))

    def _assign(self, event: Event) -> None:
        assert event.track is not None
        source = self._db.execute("SELECT id FROM sources WHERE camera = ? AND startup = ?", event.track[:2]).fetchone()
        if source is None:  # another process's camera
            return
        end_s = math.inf if event.end_s is None else event.end_s
        values = {"source": source[0], "track": event.track.number, "start": event.start_s, "end": end_s}
        this_track = "source = :source AND track = :track"
        if event.end_s is not None:  # whoever the track showed at the end goes on from there
            self._db.execute(
                f"REPLACE INTO spans SELECT source, track, :end, identity FROM spans "
                f"WHERE {this_track} AND start_s <= :end ORDER BY start_s DESC LIMIT 1",
                values,
            )
        self._db.execute(f"DELETE FROM spans WHERE {this_track} AND start_s >= :start AND start_s < :end", values)
        self._db.execute("INSERT INTO spans VALUES (:source, :track, :start, :id)", values | {"id": event.identity})
