"""Taking a person out of the results."""

import json
import sqlite3
import time

from reid_pipeline.results.meta import read_meta, write_meta
from reid_pipeline.types import NO_TRACK

NOBODY = 0  # the identity of a forgotten span, which stays so that what comes late for it is dropped
UNWIPED = "unwiped"  # in meta: the cameras that saw somebody whose rows are gone, but not yet their bytes and files
LATE_S = 60  # a box lies in an observation that is at most this much later
IDS = "(SELECT value FROM json_each(:ids))"


def erase(db: sqlite3.Connection, identity: int) -> None:
    """Their boxes stay as detections on no track, or they would be the one person whom `results.blur` misses."""
    query = "SELECT source, track, start_s, until_s FROM stretches WHERE identity = ?"
    stretches = db.execute(query, (identity,)).fetchall()
    clips = "FROM clips WHERE source = ? AND track = ? AND time_s >= ? AND time_s < ?"
    db.executemany(f"DELETE FROM crops WHERE clip IN (SELECT id {clips})", stretches)
    db.executemany(f"DELETE {clips}", stretches)
    db.executemany(
        f"UPDATE boxes SET track = {NO_TRACK} WHERE track = ?2 AND time_s >= ?3 AND time_s < ?4 AND observation IN "
        f"(SELECT id FROM observations WHERE source = ?1 AND time_s BETWEEN ?3 AND {LATE_S} + "
        "(SELECT end_s FROM tracks WHERE source = ?1 AND track = ?2))",
        stretches,
    )
    cameras = db.execute("SELECT camera FROM spans JOIN sources ON id = source WHERE identity = ?", (identity,))
    write_meta(db, **{UNWIPED: sorted({*(camera for (camera,) in cameras), *(read_meta(db, UNWIPED) or ())})})
    db.execute("UPDATE spans SET identity = ? WHERE identity = ?", (NOBODY, identity))
    drop_identity(db, identity, events=True)


def drop_identity(db: sqlite3.Connection, identity: int, events: bool = False) -> None:
    """Remove the rows that name somebody who has no span left, under any of their ids."""
    aliases = db.execute("DELETE FROM aliases WHERE identity = ? RETURNING alias", (identity,)).fetchall()
    ids = {"ids": json.dumps([identity, *(alias for (alias,) in aliases)])}
    db.execute(f"DELETE FROM pins WHERE correction IN (SELECT id FROM corrections WHERE identity IN {IDS})", ids)
    for table in "corrections", "fixtures", *["events"] * events:
        db.execute(f"DELETE FROM {table} WHERE identity IN {IDS}", ids)


def empty_log(db: sqlite3.Connection, wait_s: float) -> bool:
    """The write-ahead log holds pages as they were. False if a reader still needs it after this long."""
    (before_ms,) = db.execute("PRAGMA busy_timeout").fetchone()
    db.execute("PRAGMA busy_timeout = 50")  # writers wait while a checkpoint does
    try:
        deadline = time.monotonic() + wait_s
        while db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
            if time.monotonic() > deadline:
                return False
            time.sleep(0.05)
        return True
    finally:
        db.execute(f"PRAGMA busy_timeout = {before_ms}")
