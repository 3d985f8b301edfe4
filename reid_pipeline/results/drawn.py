"""Which ids the annotated videos show, so that one can be known to be out of date."""

import hashlib
import sqlite3
from pathlib import Path

from reid_pipeline.results.folder import VIDEO
from reid_pipeline.results.meta import read_meta, write_meta

KEY = "drawn"


def note_drawn(db: sqlite3.Connection, camera: str) -> None:
    """Notes that the camera's video has just been drawn."""
    with db:
        write_meta(db, **{KEY: read_meta(db, KEY, {}) | {camera: _digest(db, camera)}})


def stale_videos(db: sqlite3.Connection, folder: Path) -> list[str]:
    """Returns the names of the videos whose ids have changed. Version 0.1 took no note, so there any change counts."""
    drawn = read_meta(db, KEY, {})
    is_corrected = db.execute("SELECT 1 FROM corrections WHERE kind != 'staff' AND NOT undone").fetchone()
    return [
        video.name
        for video in sorted((folder / VIDEO).glob("*.mp4"))
        if (drawn[video.stem] != _digest(db, video.stem) if video.stem in drawn else is_corrected)
    ]


def _digest(db: sqlite3.Connection, camera: str) -> str:
    """A track's interval that only goes on with the same id, as after an undo, changes nothing."""
    rows = db.execute(
        "SELECT startup, track, start_s, identity, identity IN fixtures FROM ("
        "SELECT startup, track, spans.start_s, identity, "
        "lag(identity) OVER (PARTITION BY source, track ORDER BY spans.start_s) AS before "
        "FROM sources JOIN spans ON source = sources.id WHERE camera = ?) "
        "WHERE identity IS NOT before ORDER BY 1, 2, 3",
        [camera],
    )
    return hashlib.sha256(repr([tuple(row) for row in rows]).encode()).hexdigest()[:16]
