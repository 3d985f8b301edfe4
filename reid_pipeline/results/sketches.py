"""Embeddings at one bit a dimension, in blocks of clips, so that a search can look at all of them in little time."""

import math
import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reid_pipeline.codec import pack, unpack
from reid_pipeline.results.vectors import decode_embedding
from reid_pipeline.sqlite import has_table

BLOCK = 1024  # successive ids of clips; the triggers of stored results have this number too
LEAST_CLIPS = 32  # of a camera in a block, for a centre of its own; or its bits would mostly say which camera it is
CLIP = np.dtype([("id", "<i8"), ("source", "<u4"), ("time_s", "<f8"), ("centre", "u1")])
CLIPS = """
SELECT clips.id, source, time_s, camera, embedding FROM clips CROSS JOIN sources ON sources.id = source
WHERE clips.id >= ? AND clips.id < ? AND +embedding NOT NULL"""


class Sketch(NamedTuple):
    """In each dimension, an embedding is taken to lie `spread` above its centre if its bit is set, and else below."""

    clips: np.ndarray  # (N,) of CLIP
    centres: np.ndarray  # (K, D)
    spread: np.ndarray  # (D,)
    bits: np.ndarray  # (N, D / 8)

    def dot(self, direction: np.ndarray) -> np.ndarray:
        """Returns an estimate (N,) of each embedding's product with a vector."""
        is_above = np.unpackbits(self.bits, axis=1, count=len(self.spread)).astype(np.float32)
        lowest = (self.centres - self.spread) @ direction
        return lowest[self.clips["centre"]] + is_above @ (2 * self.spread * direction).astype(np.float32)


def read(db: sqlite3.Connection, from_s: float = -math.inf, to_s: float = math.inf) -> Iterator[Sketch]:
    """Yields sketches of all the clips of a period, and of some others. Those that are not stored are made now."""
    query = "SELECT first_clip, last_s >= ? AND first_s <= ? FROM sketches"
    is_wanted = dict(db.execute(query, (from_s, to_s))) if has_table(db, "sketches") else {}
    for first in _blocks(db):
        if is_wanted.get(first):
            yield _decoded(*db.execute("SELECT data FROM sketches WHERE first_clip = ?", [first]).fetchone())
        elif first not in is_wanted and (sketch := _sketch(db, first)):
            yield sketch


def fill(db: sqlite3.Connection) -> None:
    """Stores the missing blocks but for the last, which still grows. The caller commits."""
    stored = {first for (first,) in db.execute("SELECT first_clip FROM sketches")}
    for first in _blocks(db)[:-1]:
        if first not in stored and (sketch := _sketch(db, first)):
            times_s, data = sketch.clips["time_s"].tolist(), pack({}, [part.tobytes() for part in sketch])
            db.execute("INSERT INTO sketches VALUES (?, ?, ?, ?)", (first, min(times_s), max(times_s), data))


def _blocks(db: sqlite3.Connection) -> range:
    first, last = db.execute("SELECT (SELECT min(id) FROM clips), (SELECT max(id) FROM clips)").fetchone()
    return range(0) if first is None else range(first - first % BLOCK, last + 1, BLOCK)


def _sketch(db: sqlite3.Connection, first: int) -> Sketch | None:
    if not (rows := db.execute(CLIPS, (first, first + BLOCK)).fetchall()):
        return None
    embeddings = np.array([decode_embedding(row[-1]) for row in rows])
    _, cameras, counts = np.unique([row[-2] for row in rows], return_inverse=True, return_counts=True)
    groups = np.unique(np.where(counts[cameras] < LEAST_CLIPS, -1, cameras), return_inverse=True)[1]
    centres = np.array([embeddings[groups == group].mean(0) for group in range(groups.max() + 1)])
    clips = np.array([(*row[:-2], group) for row, group in zip(rows, groups.tolist(), strict=True)], CLIP)
    rest = embeddings - centres[groups]
    return Sketch(clips, centres, np.abs(rest).mean(0), np.packbits(rest > 0, axis=1))


def _decoded(data: bytes) -> Sketch:
    _, (clips, centres, spread, bits) = unpack(data)
    return Sketch(
        np.frombuffer(clips, CLIP),
        np.frombuffer(centres, "<f4").reshape(-1, len(spread) // 4),
        np.frombuffer(spread, "<f4"),
        np.frombuffer(bits, "u1").reshape(len(clips) // CLIP.itemsize, -1),
    )
