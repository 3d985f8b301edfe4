"""Taking a forgotten person's footage out of the results, inside the caller's transaction."""

import sqlite3
from collections.abc import Sequence

from reid_pipeline.results import sketches
from reid_pipeline.results.meta import read_meta, write_meta
from reid_pipeline.types import NO_TRACK, Interval

UNWIPED = "unwiped"  # in meta: the cameras that saw somebody whose rows are gone, but not yet their bytes and files
LATE_S = 60  # a box lies in an observation that is at most this much later
SOURCE = "(SELECT id FROM sources WHERE camera = ?1 AND startup = ?2)"


def erase(db: sqlite3.Connection, intervals: Sequence[Interval]) -> None:
    """Their boxes stay as detections on no track, or they would be the one person whom `results.blur` misses."""
    rows = [(*track, start_s, end_s) for track, start_s, end_s in intervals]
    within = "track = ?3 AND time_s >= ?4 AND time_s < ?5"
    db.executemany(f"DELETE FROM crops WHERE clip IN (SELECT id FROM clips WHERE source = {SOURCE} AND {within})", rows)
    db.executemany(f"DELETE FROM clips WHERE source = {SOURCE} AND {within}", rows)
    sketches.fill(db)
    db.executemany(
        f"UPDATE boxes SET track = {NO_TRACK} WHERE {within} AND observation IN (SELECT id FROM observations WHERE "
        f"source = {SOURCE} AND time_s BETWEEN ?4 AND {LATE_S} + "
        f"(SELECT end_s FROM tracks WHERE source = {SOURCE} AND track = ?3))",
        rows,
    )
    cameras = {interval.track.camera for interval in intervals}
    write_meta(db, **{UNWIPED: sorted(cameras.union(read_meta(db, UNWIPED) or ()))})
