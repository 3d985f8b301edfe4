"""What each person did in each visit to the site, packed so that a day's can be read at once.

Whatever writes does so inside the caller's transaction.
"""

import sqlite3
from collections.abc import Iterable, Sequence
from functools import cache, partial
from io import BytesIO
from operator import itemgetter
from typing import NamedTuple

import numpy as np

from reid_pipeline.sqlite import among

COMPLETE = "site_visits_complete"  # in meta: everybody who is not in `activity_due` has their rows
LONG_S = 3600.0
DEED = np.dtype(
    [("key", "<u4"), ("identity", "<u4"), ("start_s", "<f8"), ("end_s", "<f8"), ("source", "<u4"), ("track", "<u4")]
)
Key = tuple[str, str, str]  # a kind, a camera and a name
SHOWN = "end_s >= ?1 AND identity NOT IN staff AND identity NOT IN (SELECT identity FROM activity_due)"
DURING = f"""
SELECT deeds FROM site_visits WHERE is_long = 0 AND start_s BETWEEN ?1 - {LONG_S} AND ?2 AND {SHOWN} UNION ALL
SELECT deeds FROM site_visits WHERE is_long = 1 AND start_s <= ?2 AND {SHOWN}"""


class Deed(NamedTuple):
    """A stay, a move or a crossing, as counts need it."""

    key: Key
    identity: int
    start_s: float
    end_s: float
    source: int = 0
    track: int = 0


def read(db: sqlite3.Connection, from_s: float, to_s: float) -> tuple[dict[Key, int], np.ndarray]:
    """Returns the keys' numbers, and a DEED array of a period's visits, without staff's and stale ones."""
    keys = {row[1:]: row[0] for row in db.execute("SELECT * FROM deed_keys")}
    (data := BytesIO()).writelines(map(itemgetter(0), db.execute(DURING, (from_s, to_s))))
    return keys, np.frombuffer(data.getbuffer(), DEED)


def replace(
    db: sqlite3.Connection, identity: int, visits: Sequence[tuple[float, float]], deeds: Iterable[Deed]
) -> None:
    """Stores all that a person did, each deed with the visit in which it ended. The visits are in order."""
    db.execute("DELETE FROM site_visits WHERE identity = ?", [identity])
    number = cache(partial(_number, db))
    packed = np.array([(number(deed.key), *deed[1:]) for deed in deeds], DEED)
    owners = np.searchsorted([start_s for start_s, _ in visits[1:]], packed["end_s"], "right")
    for n, (start_s, end_s) in enumerate(visits):
        row = end_s - start_s > LONG_S, start_s, identity, end_s, packed[owners == n].tobytes()
        db.execute("INSERT INTO site_visits VALUES (?, ?, ?, ?, ?)", row)


def forget(db: sqlite3.Connection, gone: Iterable[int]) -> None:
    """Stale rows go too, since they may be of these people's footage under an id that it had before."""
    due = "identity IN (SELECT identity FROM activity_due)"
    db.execute(f"DELETE FROM site_visits WHERE identity {among(gone)} OR {due}")


def expire(db: sqlite3.Connection, before_s: float) -> None:
    """A move is kept with the visit in which it ends, but tells where and when an earlier one was."""
    old = "FROM site_visits WHERE is_long IN (0, 1) AND start_s < ?1"
    people = among({identity for (identity,) in db.execute(f"SELECT identity {old}", [before_s])})
    moves = [key for (key,) in db.execute("SELECT id FROM deed_keys WHERE kind IN ('moves', 'zone_moves')")]
    db.execute(f"DELETE {old} AND end_s < ?1", [before_s])
    for row, data in db.execute(f"SELECT rowid, deeds FROM site_visits WHERE identity {people}").fetchall():
        deeds = np.frombuffer(data, DEED)
        is_old = np.where(np.isin(deeds["key"], moves), deeds["start_s"], deeds["end_s"]) < before_s
        if is_old.any():
            db.execute("UPDATE site_visits SET deeds = ? WHERE rowid = ?", (deeds[~is_old].tobytes(), row))


def _number(db: sqlite3.Connection, key: Key) -> int:
    db.execute("INSERT OR IGNORE INTO deed_keys VALUES (NULL, ?, ?, ?)", key)
    return db.execute("SELECT id FROM deed_keys WHERE (kind, camera, name) = (?, ?, ?)", key).fetchone()[0]
