"""Observations as rows that users can query."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from reid_pipeline.results import sketches
from reid_pipeline.results.unannounced import mark_boxes
from reid_pipeline.results.vectors import decode_embedding, encode_embedding
from reid_pipeline.sqlite import among, has_table
from reid_pipeline.types import BOX, NO_TRACK, NOBODY, Clip, Interval, Observation, Track

BOX_COLUMNS = "track, frame, boxes.time_s, x1, y1, x2, y2, score, cut, feet"
FLAT_BOX = np.dtype("<i8, <i8, <f8, <f4, <f4, <f4, <f4, <f4, ?, ?")  # the bytes of BOX, one field to a column
NEIGHBOUR_S = 2.0  # a track that is missing for longer has ended


class ObservationTables:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def add(self, *observations: Observation) -> None:
        """A repeat changes nothing."""
        with self._db:
            for observation in observations:
                self._insert(observation)

    def take_spooled(self, put: Callable[[Observation], None]) -> None:
        """Hands over what results of format 1 had yet to send to the store."""
        if has_table(self._db, "spool"):
            clause = "WHERE observations.id IN (SELECT observation FROM spool) ORDER BY 1"
            for observation in self._read(clause, crops=True):
                put(observation)
            with self._db:
                self._db.execute("DROP TABLE spool")

    def newest_s(self) -> float | None:
        return self._db.execute("SELECT max(time_s) FROM observations").fetchone()[0]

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

    def _insert(self, observation: Observation) -> None:
        """A file's source is added before it is read, and a live one is made here."""
        db, name = self._db, (observation.camera, observation.startup)
        db.execute(
            "INSERT INTO sources (camera, startup, start_s, end_s) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (camera, startup) DO UPDATE "
            "SET start_s = min(start_s, ?3), end_s = max(end_s, ?4) WHERE path IS NULL",
            (*name, min(observation.boxes["time_s"][:1].tolist(), default=observation.time_s), observation.time_s),
        )
        (source,) = db.execute("SELECT id FROM sources WHERE camera = ? AND startup = ?", name).fetchone()
        added = db.execute(
            "INSERT OR IGNORE INTO observations VALUES (NULL, ?, ?, ?, ?)",
            (source, observation.sequence, observation.time_s, json.dumps(observation.ended)),
        )
        if not added.rowcount:
            return
        row = added.lastrowid
        seen = list(zip(observation.boxes["track"].tolist(), observation.boxes["time_s"].tolist(), strict=True))
        mark_boxes(db, source, dict(reversed(seen)), NEIGHBOUR_S)
        db.executemany(
            "INSERT INTO tracks VALUES (?1, ?2, ?3) ON CONFLICT (source, track) DO UPDATE SET end_s = max(end_s, ?3)",
            [(source, track, end_s) for track, end_s in dict(seen).items() if track != NO_TRACK],
        )
        erased = db.execute(
            "SELECT track, start_s, until_s FROM intervals WHERE identity = ? AND source = ?", (NOBODY, source)
        )
        observation = observation.without(Interval(Track(*name, track), *times_s) for track, *times_s in erased)
        boxes = observation.boxes.view(FLAT_BOX).tolist()
        db.executemany("INSERT INTO boxes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", [(row, *box) for box in boxes])
        for clip in observation.clips:
            values = row, source, clip.track, clip.time_s, clip.quality, encode_embedding(clip.embedding)
            clip_row = db.execute("INSERT INTO clips VALUES (NULL, ?, ?, ?, ?, ?, ?)", values).lastrowid
            db.executemany("INSERT INTO crops VALUES (?, ?, ?)", [(clip_row, clip.time_s, jpeg) for jpeg in clip.crops])
            if clip_row and clip_row % sketches.BLOCK == 0:
                sketches.fill(db)

    def _read(self, clause: str, *values: int, crops: bool = False) -> Iterator[Observation]:
        columns = "observations.id, camera, startup, sequence, time_s, ended"
        query = f"SELECT {columns} FROM observations JOIN sources ON source = sources.id {clause}"
        for row, camera, startup, sequence, time_s, ended in self._db.execute(query, values):
            boxes = self._db.execute(f"SELECT {BOX_COLUMNS} FROM boxes WHERE observation = ? ORDER BY rowid", (row,))
            rows = self._db.execute(
                "SELECT id, track, time_s, quality, embedding FROM clips "
                "WHERE observation = ? AND embedding NOT NULL ORDER BY id",
                (row,),
            )
            clips = tuple(
                Clip(track, clip_s, decode_embedding(embedding), quality, self._crops(clip) if crops else ())
                for clip, track, clip_s, quality, embedding in rows
            )
            yield Observation(camera, startup, sequence, time_s, _as_boxes(boxes), clips, tuple(json.loads(ended)))

    def _crops(self, clip: int) -> tuple[bytes, ...]:
        return tuple(
            jpeg for (jpeg,) in self._db.execute("SELECT jpeg FROM crops WHERE clip = ? ORDER BY rowid", [clip])
        )


def boxes_around(
    db: sqlite3.Connection, source: int, from_s: float, to_s: float, tracks: Iterable[int] | None = None
) -> np.ndarray:
    """Returns the boxes between two times and their neighbours on each track, however far apart frames are."""
    edge = "coalesce((SELECT {}(time_s) FROM observations WHERE source = ?1 AND time_s {}), {})"
    query = (
        f"SELECT {BOX_COLUMNS} FROM observations CROSS JOIN boxes ON observation = id WHERE source = ?1 "
        f"AND observations.time_s BETWEEN {edge.format('max', '< ?2', '?2')} AND {edge.format('min', '> ?3', '?3')} "
        f"AND track {f'!= {NO_TRACK}' if tracks is None else among(tracks)} ORDER BY sequence, boxes.rowid"
    )
    return _as_boxes(db.execute(query, (source, from_s - NEIGHBOUR_S, to_s + NEIGHBOUR_S)))


def _as_boxes(rows: Iterable[tuple]) -> np.ndarray:
    return np.fromiter(rows, FLAT_BOX).view(BOX)
