"""The ledger's corrections as rows, with the intervals that they pin."""

import json
import math
import sqlite3

from reid_pipeline.identity.ledger import Correction, Ledger
from reid_pipeline.results.erasing import LATE_S
from reid_pipeline.types import Interval, Track

PINS = "SELECT camera, startup, track, pins.start_s, until_s FROM pins JOIN sources ON id = source"
ANCHOR = f"""
UPDATE corrections SET (camera, time_s, x1, y1, x2, y2) = (
    SELECT camera, boxes.time_s, boxes.x1, boxes.y1, boxes.x2, boxes.y2
    FROM (SELECT * FROM pins WHERE correction = ?1 ORDER BY NOT moved, start_s LIMIT 1) AS pin
    JOIN sources ON sources.id = pin.source
    CROSS JOIN observations ON observations.source = pin.source
        AND observations.time_s BETWEEN pin.start_s AND pin.start_s + {LATE_S}
    CROSS JOIN boxes ON observation = observations.id AND boxes.track = pin.track
    WHERE boxes.time_s >= pin.start_s ORDER BY observations.time_s, boxes.time_s LIMIT 1
) WHERE id = ?1
"""


def read(db: sqlite3.Connection, ledger: Ledger, clause: str = "1") -> None:
    """Loads the corrections that an SQL clause selects. Results of format 1 lack the last two columns."""
    rows = db.execute(f"SELECT * FROM corrections WHERE {clause} ORDER BY id")
    for row in [dict(zip((column[0] for column in rows.description), row, strict=True)) for row in rows]:
        found = (db.execute(f"{PINS} WHERE correction = ? AND moved = ?", (row["id"], flag)) for flag in (True, False))
        moved, stayed = (tuple(Interval(Track(*pin[:3]), *pin[3:]) for pin in pins) for pins in found)
        made = row["kind"], row["identity"], row["previous"], row["made_s"], row.get("pinned_to_s", math.inf)
        aliases = tuple(json.loads(row.get("aliases", "[]")))
        ledger.put("corrections", row["name"], Correction(*made, moved, stayed, aliases, bool(row["undone"])))


def write(db: sqlite3.Connection, name: str, made: Correction | None) -> None:
    db.execute("DELETE FROM pins WHERE correction IN (SELECT id FROM corrections WHERE name = ?)", [name])
    if made is None:
        db.execute("DELETE FROM corrections WHERE name = ?", [name])
        return
    row = db.execute(
        "REPLACE INTO corrections (id, name, kind, identity, previous, made_s, undone, pinned_to_s, aliases) "
        "VALUES ((SELECT id FROM corrections WHERE name = ?1), ?1, ?, ?, ?, ?, ?, ?, ?)",
        (
            name,
            made.kind,
            made.identity,
            made.previous,
            made.made_s,
            made.undone,
            made.pinned_to_s,
            json.dumps(made.aliases),
        ),
    ).lastrowid
    db.executemany(
        "INSERT INTO pins SELECT ?4, id, ?3, ?5, ?6, ?7 FROM sources WHERE camera = ?1 AND startup = ?2",
        [(*pin.track, row, pin.start_s, pin.end_s, n < len(made.moved)) for n, pin in enumerate(made.pins)],
    )
    db.execute(ANCHOR, [row])
