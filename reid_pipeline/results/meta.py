"""The `meta` table, inside the caller's transaction."""

import json
import sqlite3
from typing import Any


def read_meta(db: sqlite3.Connection, key: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM meta WHERE key = ?", (key,)).fetchone()
    return default if row is None else json.loads(row[0])


def write_meta(db: sqlite3.Connection, **values: Any) -> None:
    db.executemany("REPLACE INTO meta VALUES (?, ?)", [(key, json.dumps(value)) for key, value in values.items()])


def revision(db: sqlite3.Connection) -> str:
    """Names the store's last event that the results have followed, so that a request can say what its user saw."""
    cursor = read_meta(db, "cursor", {})
    return f"{''.join(cursor.get('epochs', [])[-1:])}-{cursor.get('position', 0)}"
