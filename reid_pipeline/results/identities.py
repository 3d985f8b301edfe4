"""Who each stretch of each track shows: a fold over the events."""

import math
import sqlite3
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence

from reid_pipeline.codec import decode_event, encode_event
from reid_pipeline.results.corrections import CorrectionTables
from reid_pipeline.results.erasing import NOBODY, erase
from reid_pipeline.results.meta import read_meta, write_meta
from reid_pipeline.types import Event, Stretch, Track

THIS_TRACK = "source = :source AND track = :track"


class IdentityTables:
    def __init__(self, db: sqlite3.Connection, corrections: CorrectionTables) -> None:
        self._db, self._corrections = db, corrections

    def apply(self, events: Sequence[tuple[int, Event]], mirrored: Container[str] = ()) -> None:
        """Take events with their positions. A repeat changes nothing.

        The tracks of `mirrored` cameras are named even if their observations have yet to come.
        """
        last = self.last_position()
        if not (fresh := [(position, event) for position, event in events if position > last]):
            return
        with self._db as db:
            highest = max(self.last_identity(), *(event.identity for _, event in fresh))
            write_meta(db, last_event=fresh[-1][0], last_identity=highest)
            for position, event in fresh:
                if event.track and event.track.camera in mirrored:
                    query = "INSERT OR IGNORE INTO sources (camera, startup, start_s, end_s) VALUES (?1, ?2, ?3, ?3)"
                    db.execute(query, (*event.track[:2], event.start_s))
                self._fold(event)
                row = position, event.time_s, event.identity, encode_event(event)
                db.execute("INSERT INTO events VALUES (?, ?, ?, ?)", row)

    def last_position(self) -> int:
        """This and the highest id outlast the events that they come from."""
        return read_meta(self._db, "last_event", 0)

    def last_identity(self) -> int:
        return read_meta(self._db, "last_identity", 0)

    def event_at(self, position: int) -> Event | None:
        row = self._db.execute("SELECT json FROM events WHERE position = ?", (position,)).fetchone()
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

    def stretches_of(self, identity: int) -> tuple[Stretch, ...]:
        query = "SELECT camera, startup, track, stretches.start_s, until_s FROM stretches JOIN sources ON id = source"
        rows = self._db.execute(f"{query} WHERE identity = ?", (identity,))
        return tuple(Stretch(Track(*row[:3]), *row[3:]) for row in rows)

    def identity_at(self, track: Track, time_s: float) -> int | None:
        row = self._db.execute(
            "SELECT identity FROM sightings WHERE camera = ? AND startup = ? AND track = ? "
            "AND ? BETWEEN start_s AND end_s ORDER BY start_s DESC",
            (*track, time_s),
        ).fetchone()
        return row and row[0]

    def resolve(self, identity: int) -> int:
        """The id that an alias stands for. Any other stands for itself."""
        row = self._db.execute("SELECT identity FROM aliases WHERE alias = ?", (identity,)).fetchone()
        return row[0] if row else identity

    def has_aliases(self, identity: int) -> bool:
        return self._db.execute("SELECT 1 FROM aliases WHERE identity = ?", (identity,)).fetchone() is not None

    def fixtures(self) -> list[int]:
        return [identity for (identity,) in self._db.execute("SELECT * FROM fixtures")]

    def set_fixtures(self, identities: Iterable[int]) -> None:
        with self._db as db:
            db.execute("DELETE FROM fixtures")
            db.executemany("INSERT INTO fixtures VALUES (?)", [(identity,) for identity in identities])

    def count_people(self) -> int:
        query = f"SELECT count(DISTINCT identity) FROM spans WHERE identity != {NOBODY} AND identity NOT IN fixtures"
        return self._db.execute(query).fetchone()[0]

    def count_handovers(self) -> int:
        """How often a person came into view in a camera other than the one that last picked them up."""
        before = "lag(camera) OVER (PARTITION BY identity ORDER BY start_s, camera) AS before"
        query = f"SELECT count(*) FROM (SELECT camera, {before} FROM sightings) WHERE camera != before"
        return self._db.execute(query).fetchone()[0]

    def _fold(self, event: Event) -> None:
        if event.kind == "forgotten":
            erase(self._db, event.identity)
        elif event.kind == "undone":
            self._corrections.mark_undone(event.correction)
            self._revive(event.identity)
        else:
            if event.track:
                self._assign(event.track, event)
            if event.correction:
                self._corrections.record(event)
            if event.kind == "merged":
                self._merge(event)

    def _merge(self, event: Event) -> None:
        for table in "spans", "aliases":
            self._db.execute(f"UPDATE {table} SET identity = ? WHERE identity = ?", (event.identity, event.previous))
        self._db.execute("REPLACE INTO aliases VALUES (?, ?)", (event.previous, event.identity))

    def _revive(self, identity: int) -> None:
        """An alias stands for itself again, and so do the ids that had been merged into it."""
        self._db.execute(
            "UPDATE aliases SET identity = ?1 WHERE alias IN (WITH RECURSIVE own(id) AS (VALUES (?1) UNION "
            "SELECT json_extract(json, '$.previous') FROM own JOIN events ON events.identity = id "
            "WHERE json_extract(json, '$.kind') = 'merged') SELECT id FROM own) "
            "AND identity = (SELECT identity FROM aliases WHERE alias = ?1) AND alias != ?1",
            (identity,),
        )
        self._db.execute("DELETE FROM aliases WHERE alias = ?", (identity,))

    def _assign(self, track: Track, event: Event) -> None:
        source = self._db.execute("SELECT id FROM sources WHERE camera = ? AND startup = ?", track[:2]).fetchone()
        if source is None:  # another process's camera
            return
        end_s = math.inf if event.end_s is None else event.end_s
        values = {"source": source[0], "track": track.number, "start": event.start_s, "end": end_s}
        query = f"SELECT start_s, until_s FROM stretches WHERE {THIS_TRACK} AND +identity = {NOBODY} ORDER BY start_s"
        erased = self._db.execute(query, values).fetchall()
        # What was forgotten stays so. The stretch is whatever lies between such spans.
        for start_s, until_s in [*erased, (math.inf, math.inf)]:
            if values["start"] < (end := min(start_s, end_s)):
                self._overwrite(values | {"end": end, "id": event.identity})
            values["start"] = max(values["start"], until_s)

    def _overwrite(self, values: dict) -> None:
        if values["end"] < math.inf:  # whoever the track showed at the end goes on from there
            self._db.execute(
                f"REPLACE INTO spans SELECT source, track, :end, identity FROM spans "
                f"WHERE {THIS_TRACK} AND start_s <= :end ORDER BY start_s DESC LIMIT 1",
                values,
            )
        self._db.execute(f"DELETE FROM spans WHERE {THIS_TRACK} AND start_s >= :start AND start_s < :end", values)
        self._db.execute("INSERT INTO spans VALUES (:source, :track, :start, :id)", values)
