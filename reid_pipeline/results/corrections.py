"""Users' corrections, and the stretches that they pin. Like the spans, they are a fold over the events."""

import sqlite3
from typing import NamedTuple

from reid_pipeline.results.erasing import LATE_S
from reid_pipeline.types import Event, Stretch, Track


class Correction(NamedTuple):
    id: int
    kind: str
    identity: int
    previous: int | None
    undone: bool


class CorrectionTables:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def record(self, event: Event) -> None:
        """While the spans still tell its two people apart: before a merge, and after a split."""
        added = self._db.execute(
            "INSERT OR IGNORE INTO corrections (name, kind, identity, previous, made_s) VALUES (?, ?, ?, ?, ?)",
            (event.correction, event.kind, event.identity, event.previous, event.made_s),
        )
        if not added.rowcount:
            return
        subject = event.previous if event.kind == "merged" else event.identity
        self._db.execute(
            "INSERT INTO pins SELECT ?, source, track, start_s, until_s, identity IS ? FROM stretches "
            "WHERE identity IN (?, ?)",
            (added.lastrowid, None if event.kind == "staff" else subject, event.identity, event.previous),
        )
        self._db.execute(
            "UPDATE corrections SET (camera, time_s, x1, y1, x2, y2) = ("
            "  SELECT camera, boxes.time_s, boxes.x1, boxes.y1, boxes.x2, boxes.y2"
            "  FROM (SELECT * FROM sightings WHERE identity = ? ORDER BY end_s - start_s DESC LIMIT 1) AS longest"
            "  CROSS JOIN observations ON observations.source = longest.source"
            f"   AND observations.time_s BETWEEN start_s AND end_s + {LATE_S}"
            "  CROSS JOIN boxes ON observation = observations.id AND boxes.track = longest.track"
            "  WHERE boxes.time_s >= start_s ORDER BY observations.time_s, boxes.time_s LIMIT 1"
            ") WHERE id = ?",
            (subject, added.lastrowid),
        )

    def mark_undone(self, name: str | None) -> None:
        self._db.execute("UPDATE corrections SET undone = 1 WHERE name = ?", (name,))
        self._db.execute("DELETE FROM pins WHERE correction = (SELECT id FROM corrections WHERE name = ?)", (name,))

    def named(self, name: str) -> Correction | None:
        query = "SELECT id, kind, identity, previous, undone FROM corrections WHERE name = ?"
        return (row := self._db.execute(query, (name,)).fetchone()) and Correction(*row)

    def is_staff(self, identity: int) -> bool:
        return bool(self._db.execute("SELECT ? IN staff", (identity,)).fetchone()[0])

    def pinned(self) -> list[Stretch]:
        query = "SELECT camera, startup, track, pins.start_s, until_s FROM pins JOIN sources ON id = source"
        return [Stretch(Track(*row[:3]), *row[3:]) for row in self._db.execute(query)]

    def moved(self, correction: Correction, identity: int) -> tuple[Stretch, ...]:
        """What a correction moved, as far as it still shows this identity."""
        rows = self._db.execute(
            "SELECT camera, startup, track, max(pins.start_s, now.start_s) AS from_s, "
            "min(pins.until_s, now.until_s) AS to_s "
            "FROM pins JOIN stretches AS now USING (source, track) JOIN sources ON id = source "
            "WHERE correction = ? AND moved AND identity = ? AND from_s < to_s ORDER BY from_s",
            (correction.id, identity),
        )
        return tuple(Stretch(Track(*row[:3]), *row[3:]) for row in rows)

    def is_built_on(self, correction: Correction) -> bool:
        """Whether a later merge or split has moved any of the stretches that it pins."""
        query = (
            "SELECT 1 FROM pins AS own JOIN pins AS later USING (source, track) WHERE own.correction = ?1 "
            "AND later.correction > ?1 AND later.moved AND own.start_s < later.until_s AND later.start_s < own.until_s"
        )
        return self._db.execute(query, (correction.id,)).fetchone() is not None
