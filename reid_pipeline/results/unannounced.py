"""Noting whose activity may have changed, inside the transaction that changes it, so that a kill loses no message."""

import sqlite3
from collections.abc import Iterable

from reid_pipeline.sqlite import among

NOW = "-1e999"
MARK = "INSERT INTO activity_due {} ON CONFLICT DO UPDATE SET since_s = min(since_s, excluded.since_s), due_s = " + NOW


def mark(db: sqlite3.Connection, identities: Iterable[int], since_s: float) -> None:
    db.executemany(MARK.format(f"VALUES (?, ?, {NOW})"), [(identity, since_s) for identity in identities if identity])


def mark_whole(db: sqlite3.Connection, identities: Iterable[int] | None = None) -> None:
    """Marks these people, or else everybody, from their first footage or message on."""
    chosen = "> 0" if identities is None else among(identities)
    for identity, time, table in ("identity", "start_s", "spans"), ("subject", "time_s", "activity"):
        db.execute(
            MARK.format(f"SELECT {identity}, min({time}), {NOW} FROM {table} WHERE {identity} {chosen} GROUP BY 1")
        )


def mark_boxes(db: sqlite3.Connection, source: int, starts_s: dict[int, float], gap_s: float) -> None:
    """Marks the people of some tracks that get new boxes from these times on. Call it before `tracks` has them.

    The frames back to a track's last box are filled in, and those of `gap_s` may show its earlier person.
    """
    shown = (
        f"SELECT identity, min(?3, coalesce(end_s, ?3)), {NOW} FROM intervals LEFT JOIN tracks USING (source, track) "
        f"WHERE source = ?1 AND track = ?2 AND identity > 0 AND until_s > ?3 - {gap_s}"
    )
    db.executemany(MARK.format(shown), [(source, track, start_s) for track, start_s in starts_s.items()])
