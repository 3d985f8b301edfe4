"""Deleting the results' oldest rows, inside the caller's transaction."""

import math
import sqlite3

from reid_pipeline.results import activity, coverage, events, site_visits
from reid_pipeline.results.meta import read_meta, write_meta
from reid_pipeline.sqlite import among
from reid_pipeline.types import NOBODY

ROWS_AT_ONCE = 2000


def first_after(db: sqlite3.Connection, time_s: float) -> float | None:
    """The time of the first observation from this one on."""
    return db.execute("SELECT min(time_s) FROM observations WHERE time_s >= ?", (time_s,)).fetchone()[0]


def expire_clips(db: sqlite3.Connection, embeddings_s: float, thumbnails_s: float) -> bool:
    """Some of the embeddings and thumbnails from before these times. False if there were none."""
    some = f"ORDER BY 1 LIMIT {ROWS_AT_ONCE}"
    old_crops = f"SELECT rowid FROM (SELECT taken_s, rowid FROM crops WHERE taken_s < ? {some})"
    if db.execute(f"DELETE FROM crops WHERE rowid IN ({old_crops})", (thumbnails_s,)).rowcount:
        return True
    old = f"SELECT id FROM (SELECT time_s, id FROM clips WHERE (embedding IS NULL) = ? AND time_s < ? {some})"
    both_s = min(embeddings_s, thumbnails_s)
    embedded = db.execute(f"DELETE FROM clips WHERE id IN ({old})", (False, both_s)).rowcount
    embedded += db.execute(f"UPDATE clips SET embedding = NULL WHERE id IN ({old})", (False, embeddings_s)).rowcount
    if embedded:
        note_unembedded(db, embeddings_s)
    return bool(embedded + db.execute(f"DELETE FROM clips WHERE id IN ({old})", (True, both_s)).rowcount)


def expire_results(db: sqlite3.Connection, before_s: float) -> None:
    """All that ended before a time. The sources of files stay, so that they are not read again."""
    old = "observation IN (SELECT id FROM observations WHERE time_s < ?1)"
    db.execute(f"DELETE FROM crops WHERE clip IN (SELECT id FROM clips WHERE {old})", (before_s,))
    for table in "clips", "boxes":
        db.execute(f"DELETE FROM {table} WHERE {old}", (before_s,))
    db.execute("DELETE FROM observations WHERE time_s < ?", (before_s,))
    coverage.expire(db, before_s)

    # A span whose track these results never saw has no end.
    ended = (
        "FROM intervals LEFT JOIN tracks USING (source, track) "
        "WHERE start_s < ?1 AND min(until_s, coalesce(end_s, start_s)) < ?1"
    )
    spans = db.execute(f"SELECT source, track, start_s, identity {ended}", (before_s,)).fetchall()
    db.executemany("DELETE FROM spans WHERE source = ? AND track = ? AND start_s = ? AND identity = ?", spans)
    for identity in {identity for *_, identity in spans} - {NOBODY}:
        if not db.execute("SELECT 1 FROM spans WHERE identity = ?", (identity,)).fetchone():
            _drop_identity(db, identity)
    events.expire(db, before_s)
    activity.expire(db, before_s)
    site_visits.expire(db, before_s)
    db.execute("DELETE FROM tracks WHERE end_s < ?", (before_s,))
    db.execute(
        "DELETE FROM pins WHERE NOT EXISTS (SELECT 1 FROM tracks WHERE (source, track) = (pins.source, pins.track))"
    )
    db.execute(
        "DELETE FROM sources WHERE path IS NULL AND end_s < ? "
        "AND NOT EXISTS (SELECT 1 FROM spans WHERE source = sources.id)",
        (before_s,),
    )


def note_unembedded(db: sqlite3.Connection, before_s: float) -> None:
    """Relinking leaves the ids before this time as they are, having nothing to go by."""
    write_meta(db, embeddings_from_s=max(before_s, read_meta(db, "embeddings_from_s", -math.inf)))


def _drop_identity(db: sqlite3.Connection, identity: int) -> None:
    """Removes the rows that name somebody who has no span left, under any of their ids."""
    ids = among(
        [identity, *(alias for (alias,) in db.execute("SELECT alias FROM aliases WHERE identity = ?", [identity]))]
    )
    db.execute(f"DELETE FROM pins WHERE correction IN (SELECT id FROM corrections WHERE identity {ids})")
    for table in "corrections", "fixtures", "aliases", "activity_due", "site_visits":
        db.execute(f"DELETE FROM {table} WHERE identity {ids}")
