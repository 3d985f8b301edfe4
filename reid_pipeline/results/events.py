"""The `events` table, inside the caller's transaction. Replaying it always gives the ids that the results have."""

import math
import sqlite3
from collections.abc import Callable, Iterator

from reid_pipeline.codec import decode_event, encode_event
from reid_pipeline.identity.purge import Purge
from reid_pipeline.results.meta import read_meta, write_meta
from reid_pipeline.sqlite import among
from reid_pipeline.types import Event, Interval

FIRST_SPAN = (
    "SELECT min(spans.start_s) FROM spans JOIN sources ON id = source WHERE camera = ? AND startup = ? AND track = ?"
)


def add(db: sqlite3.Connection, event: Event, position: int | None = None) -> None:
    since_s = min([event.time_s, *(interval.start_s for interval in event.moved)])
    if position is None:  # it counts on, also past events that are gone
        write_meta(db, last_event=(position := read_meta(db, "last_event", 0) + 1))
    query = "INSERT INTO events VALUES (?, ?, ?, ?, ?)"
    db.execute(query, (position, event.time_s, event.identity, encode_event(event), since_s))


def lines(db: sqlite3.Connection) -> Iterator[str]:
    return (line for (line,) in db.execute("SELECT json FROM events ORDER BY position, rowid"))


def purge(db: sqlite3.Connection, purge: Purge) -> None:
    """Takes forgotten people out by their footage, whatever ids it has had."""
    tracks = f"json_extract(json, '$.track') {among(interval.track.number for interval in purge.intervals)}"
    rewrite(db, f"identity {among(purge.identities)} OR instr(json, '\"intervals\"') OR {tracks}", purge.event)


def expire(db: sqlite3.Connection, before_s: float) -> None:
    """An old event stays as long as it is needed to name footage that is left, and a late one loses what is not."""

    def gone(interval: Interval) -> Interval:
        (first_s,) = db.execute(FIRST_SPAN, interval.track).fetchone()
        return Interval(interval.track, -math.inf, math.inf if first_s is None else first_s)

    def left(event: Event) -> list[Event]:
        is_needed = event.track or db.execute("SELECT 1 FROM events WHERE identity = ?", [event.previous]).fetchone()
        if event.time_s < before_s and not is_needed:
            return []
        return event.without([gone(interval) for interval in event.moved if interval.start_s < before_s])

    rewrite(db, f"since_s < {before_s!r}", left)


def rewrite(db: sqlite3.Connection, clause: str, left: Callable[[Event], list[Event]]) -> None:
    for position, row, line in sorted(db.execute(f"SELECT position, rowid, json FROM events WHERE {clause}")):
        if (pieces := left(event := decode_event(line))) != [event]:
            db.execute("DELETE FROM events WHERE rowid = ?", [row])
            for piece in pieces:
                add(db, piece, position)
