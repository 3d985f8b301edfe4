"""Observations as rows that users can query."""

import json
import sqlite3
from collections.abc import Iterable, Iterator

import numpy as np

from reid_pipeline.types import BOX, NO_TRACK, Clip, Observation

BOX_COLUMNS = "track, frame, boxes.time_s, x1, y1, x2, y2, score, cut, feet"
FLAT_BOX = np.dtype("<i8, <i8, <f8, <f4, <f4, <f4, <f4, <f4, ?, ?")  # the bytes of BOX, one field to a column


class ObservationTables:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, observation: Observation) -> None:
        """Its source must have been added. A repeat changes nothing."""
        name = observation.camera, observation.startup
        with self._db as db:
            added = db.execute(
                "INSERT OR IGNORE INTO observations (source, sequence, time_s, ended) "
                "SELECT id, ?, ?, ? FROM sources WHERE camera = ? AND startup = ? RETURNING id, source",
                (observation.sequence, observation.time_s, json.dumps(observation.ended), *name),
            ).fetchone()
            if added is None:
                return
            row, source = added
            boxes = observation.boxes.view(FLAT_BOX).tolist()
            db.executemany("INSERT INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", [(row, *box) for box in boxes])
            ends = {track: time_s for track, _, time_s, *_ in boxes if track != NO_TRACK}
            db.executemany("REPLACE INTO tracks VALUES (?, ?, ?)", [(source, *end) for end in ends.items()])
            for clip in observation.clips:
                values = row, clip.track, clip.time_s, clip.quality, clip.embedding.astype("<f4").tobytes()
                clip_row = db.execute("INSERT INTO clips VALUES (NULL, ?, ?, ?, ?, ?)", values).lastrowid
                db.executemany("INSERT INTO crops VALUES (?, ?)", [(clip_row, jpeg) for jpeg in clip.crops])

    def any(self) -> bool:
        return self._db.execute("SELECT 1 FROM observations LIMIT 1").fetchone() is not None

    def all(self) -> Iterator[Observation]:
        """In order of time and then camera, without their crops."""
        return self._read("ORDER BY time_s, camera, startup, sequence")

    def last(self, source: int) -> Observation | None:
        return next(self._read("WHERE source = ? ORDER BY sequence DESC LIMIT 1", source), None)

    def boxes(self, source: int) -> np.ndarray:
        """Every box of a source, in order of time."""
        query = f"SELECT {BOX_COLUMNS} FROM observations JOIN boxes ON observation = id WHERE source = ?"
        return _as_boxes(self._db.execute(f"{query} ORDER BY sequence, boxes.rowid", (source,)))

    def _read(self, clause: str, *values: int) -> Iterator[Observation]:
        columns = "observations.id, camera, startup, sequence, time_s, ended"
        query = f"SELECT {columns} FROM observations JOIN sources ON source = sources.id {clause}"
        for row, camera, startup, sequence, time_s, ended in self._db.execute(query, values):
            boxes = self._db.execute(f"SELECT {BOX_COLUMNS} FROM boxes WHERE observation = ? ORDER BY rowid", (row,))
            rows = self._db.execute("SELECT * FROM clips WHERE observation = ? ORDER BY id", (row,))
            clips = tuple(
                Clip(track, clip_s, np.frombuffer(embedding, "<f4"), quality)
                for _, _, track, clip_s, quality, embedding in rows
            )
            yield Observation(camera, startup, sequence, time_s, _as_boxes(boxes), clips, tuple(json.loads(ended)))


def _as_boxes(rows: Iterable[tuple]) -> np.ndarray:
    return np.fromiter(rows, FLAT_BOX).view(BOX)
