"""The series of observations in which none is missing."""

import sqlite3

from reid_pipeline.sqlite import has_table

MISSING_S = 2.5  # observations come every second, and one may be late


def read(db: sqlite3.Connection, source: int, from_s: float, to_s: float) -> list[tuple[float, float]]:
    """Returns the first and the last time of each that reaches into a period. In older results each stands alone."""
    alone = "(SELECT source, time_s AS first_s, time_s AS last_s FROM observations)"
    table = "coverage" if has_table(db, "coverage") else alone
    query = f"SELECT first_s, last_s FROM {table} WHERE source = ? AND last_s >= ? AND first_s <= ?"
    return db.execute(query, (source, from_s, to_s)).fetchall()


def expire(db: sqlite3.Connection, before_s: float) -> None:
    """Follows the deletion of the observations before a time, inside the caller's transaction."""
    db.execute("DELETE FROM coverage WHERE last_s < ?", [before_s])
    first = "SELECT min(time_s) FROM observations WHERE source = coverage.source"
    db.execute(f"UPDATE coverage SET first_s = ({first}) WHERE first_s < ?", [before_s])
