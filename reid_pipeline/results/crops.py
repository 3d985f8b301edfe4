"""The stored crops, as what there is to train on and to embed again."""

import math
import sqlite3
from collections.abc import Iterable

import numpy as np

from reid_pipeline.results import sketches
from reid_pipeline.results.expiring import note_unembedded
from reid_pipeline.results.meta import read_meta, write_meta
from reid_pipeline.results.vectors import decode_embedding, encode_embedding
from reid_pipeline.types import Clip, Track

BETWEEN = "source = (SELECT id FROM sources WHERE camera = ? AND startup = ?) AND track = ? AND time_s BETWEEN ? AND ?"
CROPPED = "EXISTS (SELECT 1 FROM crops WHERE clip = id)"

# These last only while `reembed` is unfinished. By the triggers, `forget` and retention reach the new vectors too.
STAGING = (
    "CREATE TABLE IF NOT EXISTS reembedded (id INTEGER PRIMARY KEY, vector BLOB NOT NULL)",
    "CREATE TRIGGER IF NOT EXISTS reembedded_erased AFTER DELETE ON clips "
    "BEGIN DELETE FROM reembedded WHERE id = old.id; END",
    "CREATE TRIGGER IF NOT EXISTS reembedded_expired AFTER UPDATE OF embedding ON clips "
    "BEGIN DELETE FROM reembedded WHERE id = old.id; END",
)


class CropTables:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def any(self) -> bool:
        return self._db.execute("SELECT 1 FROM crops LIMIT 1").fetchone() is not None

    def between(self, track: Track, start_s: float, end_s: float) -> list[bytes]:
        """Returns the crops as they are stored, in order of time."""
        query = f"SELECT jpeg FROM clips JOIN crops ON clip = id WHERE {BETWEEN} ORDER BY time_s, crops.rowid"
        return [jpeg for (jpeg,) in self._db.execute(query, (*track, start_s, end_s))]

    def can_embed(self, track: Track, start_s: float, end_s: float) -> bool:
        """Whether any clip between these times can be embedded again."""
        query = f"SELECT 1 FROM clips WHERE {BETWEEN} AND embedding NOT NULL AND {CROPPED}"
        return self._db.execute(query, (*track, start_s, end_s)).fetchone() is not None

    def count_embedded(self) -> tuple[int, int]:
        """The clips that have an embedding: those with crops, and those without."""
        query = f"SELECT count(*) FILTER (WHERE {CROPPED}), count(*) FROM clips WHERE embedding NOT NULL"
        cropped, total = self._db.execute(query).fetchone()
        return cropped, total - cropped

    def begin_staging(self, fingerprint: str) -> int:
        """Make room for these weights' vectors beside the present ones. Returns how many an earlier try has left."""
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            for statement in STAGING:
                db.execute(statement)
            if read_meta(db, "reembedding") != fingerprint:
                db.execute("DELETE FROM reembedded")
                write_meta(db, reembedding=fingerprint)
            return db.execute("SELECT count(*) FROM reembedded").fetchone()[0]

    def unstaged(self, limit: int) -> dict[int, list[bytes]]:
        """The next clips' crops, by row. An embedding that has expired is not brought back."""
        rows = self._db.execute(
            "SELECT id FROM clips WHERE id > (SELECT coalesce(max(id), 0) FROM reembedded) "
            f"AND +embedding NOT NULL AND {CROPPED} ORDER BY id LIMIT ?",
            (limit,),
        ).fetchall()
        query = "SELECT jpeg FROM crops WHERE clip = ? ORDER BY rowid"
        return {row: [jpeg for (jpeg,) in self._db.execute(query, (row,))] for (row,) in rows}

    def stage(self, rows: Iterable[int], embeddings: np.ndarray) -> None:
        with self._db as db:
            vectors = map(encode_embedding, embeddings)
            db.executemany("INSERT INTO reembedded VALUES (?, ?)", zip(rows, vectors, strict=True))

    def staged(self, track: Track, start_s: float, end_s: float) -> list[Clip]:
        """With their new embeddings."""
        query = f"SELECT time_s, vector, quality FROM clips JOIN reembedded USING (id) WHERE {BETWEEN}"
        rows = self._db.execute(query, (*track, start_s, end_s))
        return [Clip(track.number, time_s, decode_embedding(vector), quality) for time_s, vector, quality in rows]

    def finish_staging(self, fingerprint: str) -> None:
        """All at once, the new vectors take the place of the old. A clip that has no new one is left with none."""
        with self._db as db:
            db.execute("BEGIN IMMEDIATE")
            query = "SELECT max(time_s) FROM clips WHERE embedding NOT NULL AND id NOT IN (SELECT id FROM reembedded)"
            if (lost_s := db.execute(query).fetchone()[0]) is not None:
                note_unembedded(db, math.nextafter(lost_s, math.inf))
            db.execute("DROP TRIGGER reembedded_erased")
            db.execute("DROP TRIGGER reembedded_expired")
            db.execute("UPDATE clips SET embedding = (SELECT vector FROM reembedded WHERE id = clips.id)")
            db.execute("DROP TABLE reembedded")
            sketches.fill(db)
            db.execute("DELETE FROM meta WHERE key = 'reembedding'")
            write_meta(db, settings=read_meta(db, "settings") | {"model": {"weights": fingerprint}})
