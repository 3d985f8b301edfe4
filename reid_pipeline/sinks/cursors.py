"""How far each sink has got in the log. The cursors lie in the results, so they begin anew with them."""

import sqlite3
from collections.abc import Sequence

from reid_pipeline.results.activity import last_position
from reid_pipeline.results.meta import read_meta, write_meta

KEY = "sink_cursors"


def take_cursors(db: sqlite3.Connection, keys: Sequence[str], is_live: bool) -> dict[str, int]:
    """Returns where each sink goes on, and drops the cursors of sinks that the config no longer has.

    A new sink gets all of a recording. Live, it gets no old alerts, but it does get what was owed to a sink that it
    replaces, since that is how a corrected address looks.
    """
    with db:
        kept = read_meta(db, KEY, {})
        owed = [position for key, position in kept.items() if key not in keys]
        start = min(owed, default=last_position(db)) if is_live else 0
        cursors = {key: kept.get(key, start) for key in keys}
        write_meta(db, **{KEY: cursors})
    return cursors


def write_cursor(db: sqlite3.Connection, key: str, position: int) -> None:
    with db:
        write_meta(db, **{KEY: read_meta(db, KEY, {}) | {key: position}})
